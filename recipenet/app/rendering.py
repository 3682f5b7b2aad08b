"""The screens' templates. Users' text is escaped in all of them."""

import json
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from modeling_recipenet import format_recipe

from ..reports import answers
from .questions import takes_several
from .wording import LABELS, in_page_words

_ENVIRONMENT = Environment(
    loader=PackageLoader(__package__, "screens"), autoescape=True, undefined=StrictUndefined, auto_reload=False
)
_ENVIRONMENT.filters.update(words=in_page_words, json=json.dumps, line=format_recipe, grouped="{:,}".format)
_ENVIRONMENT.globals.update(tables=answers, LABELS=LABELS, takes_several=takes_several)


def parts(template: str) -> Any:
    """A template's macros."""
    return _ENVIRONMENT.get_template(f"{template}.html").module
