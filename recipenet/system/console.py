"""Printing to the terminal."""

import sys
from collections.abc import Iterable

from rich import box
from rich.table import Table
from rich.text import Text


def table(title: str, headers: Iterable[str], rows: Iterable[Iterable[str]]) -> Table:
    shown = Table(title=plain(title), title_justify="left", box=box.SIMPLE_HEAD, min_width=len(title))
    for header in headers:
        shown.add_column(plain(header), overflow="fold", justify="right" if header in ("values", "recipes") else "left")
    for row in rows:
        shown.add_row(*map(plain, row))
    return shown


def plain(text: str) -> Text:
    """A user's text as it is: never markup, never a terminal code, and printable in any locale."""
    encoding = sys.stdout.encoding or "utf-8"
    return Text(visible(text).encode(encoding, "backslashreplace").decode(encoding))


def visible(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def quiet_libraries() -> None:
    """A command shows one progress bar, its own, and turns what a library would only log into its own errors."""
    import datasets
    import transformers

    datasets.disable_progress_bars()
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
