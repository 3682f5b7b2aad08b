"""Output that is made a part at a time, and appears whole or not at all."""

import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Any

_IN_MEMORY = 2**24


def print_whole(parts: Iterable[str]) -> None:
    """Print nothing until the last part is made, so that a pipeline never takes a failed run's start for all of it."""
    with SpooledTemporaryFile(_IN_MEMORY, "w+", encoding="utf-8", errors="surrogatepass", newline="") as held:
        for part in parts:  # `writelines` would hold all in memory
            held.write(part)
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout)


def json_list(entries: Iterable[Any], ensure_ascii: bool = False) -> Iterator[str]:
    """The text of a JSON list, an entry at a time."""
    encoder, before = json.JSONEncoder(indent=1, ensure_ascii=ensure_ascii, default=str), "["
    for entry in entries:
        yield before + encoder.encode([entry])[1:-2]
        before = ","
    yield "[]\n" if before == "[" else "\n]\n"
