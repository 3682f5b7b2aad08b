"""Output that is made a part at a time, and appears whole or not at all."""

import codecs
import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

_IN_MEMORY = 2**24


@contextmanager
def held(parts: Iterable[bytes], marked: bool = False, folder: Path | None = None) -> Iterator[IO[bytes]]:
    """All the parts, ready to read, in a file that has no name, so a kill leaves nothing.

    If `marked`, text that is not ASCII begins with UTF-8's mark, without which Excel garbles "°C".
    """
    with SpooledTemporaryFile(_IN_MEMORY, dir=str(folder) if folder else None) as file:
        start, is_ascii = file.write(codecs.BOM_UTF8), True
        for part in parts:  # `writelines` would hold all in memory
            file.write(part)
            is_ascii &= part.isascii()
        file.seek(0 if marked and not is_ascii else start)
        yield file


def print_whole(parts: Iterable[str]) -> None:
    """Print nothing until the last part is made, so that a pipeline never takes a failed run's start for all of it."""
    with held(part.encode(errors="surrogatepass") for part in parts) as file:
        shutil.copyfileobj(codecs.getreader("utf-8")(file, "surrogatepass"), sys.stdout)


def print_data(parts: Iterable[str]) -> None:
    """As `print_whole`, for text that a program reads. A code page would lose letters, so a redirect gets UTF-8."""
    if sys.stdout.isatty() or not stdout_needs_ascii():
        return print_whole(parts)
    with held((part.encode(errors="backslashreplace") for part in parts), marked=True) as file:
        sys.stdout.flush()
        shutil.copyfileobj(file, sys.stdout.buffer)


def stdout_needs_ascii() -> bool:
    """Whether it has a code page. JSON then escapes all else, and reads the same in any encoding."""
    return "utf" not in (sys.stdout.encoding or "utf-8").lower()


def json_list(entries: Iterable[Any], ensure_ascii: bool = False) -> Iterator[str]:
    """The text of a JSON list, an entry at a time."""
    encoder, before = json.JSONEncoder(indent=1, ensure_ascii=ensure_ascii, default=str), "["
    for entry in entries:
        yield before + encoder.encode([entry])[1:-2]
        before = ","
    yield "[]\n" if before == "[" else "\n]\n"
