"""Render the cards' templates, in which users' text stays text."""

import re
from importlib.resources import files
from typing import Any

import yaml
from jinja2 import Environment, StrictUndefined


def render(template: str, **values: Any) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters.update(text=_as_text, python=_as_python, fenced=_as_fenced)
    return environment.from_string(files("model_cards").joinpath(template).read_text(encoding="utf-8")).render(values)


def front_matter(metadata: dict[str, Any]) -> str:
    """A card's header. It holds no tag, fence or line of a user's, for viewers that show it as Markdown."""
    dumped = yaml.dump(metadata, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)
    return "---\n" + dumped.replace("<", r"\x3C").replace("`", r"\x60") + "---"


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, '"' if re.search("[<`\n]", value) else style)  # which has escapes


def _as_text(text: object) -> str:
    """No link, tag, emphasis or new table cell."""
    return re.sub(
        r"[\\`<>|&$~*]|\b_|_\b|\](?=[(\[:])|:(?=//)", lambda mark: f"&#{ord(mark[0])};", " ".join(str(text).split())
    )


def _as_python(text: str) -> str:
    return repr(text).replace("`", r"\x60")


def _as_fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text.strip()}\n{fence}"
