"""Render the cards' templates, in which users' text stays text."""

import re
from importlib.resources import files
from typing import Any

import yaml
from jinja2 import Environment, StrictUndefined

_MARKUP = re.compile(
    r"[\\`<>|&$~*#@]|\b_|_\b"
    r"|\](?=[(\[:])|:(?=//)|(?<=www)\."  # links
    r"|^[-+=]|^\d(?=\d*([.)]( |$)|$))"  # at the start of a line, a list or an underline
)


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
        # Double quotes have escapes. PyYAML also leaves 0080 and 1e3 bare, which are numbers since YAML 1.2.
        is_quoted = tag == self.DEFAULT_SCALAR_TAG and re.search(r"[<`\n]|^[-+.\d]", value)
        return super().represent_scalar(tag, value, '"' if is_quoted else style)


def _as_text(text: object) -> str:
    """No link, tag, emphasis, heading, list or new table cell."""
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", " ".join(str(text).split()))


def _as_python(text: str) -> str:
    return repr(text).replace("`", r"\x60")


def _as_fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text.strip()}\n{fence}"
