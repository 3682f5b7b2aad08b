"""Files on their way from the browser and back to it."""

import base64
import hashlib
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import pandas as pd

from modeling_recipenet import RecipeError

from ..outcomes.export import check_destination, write_tables
from .shelf import Scratch

MAX_UPLOAD_BYTES = 20_000_000
NO_SUCH_LIMIT = "The command line has no such limit."


class Upload:
    """`content` is None for a file that was too large to send. A file's key follows from its name and content."""

    def __init__(self, name: str, content: bytes | None, taken: Collection[str] = ()) -> None:
        self._scratch, self.name = Scratch(), _file_name(name)
        while self.name in taken:
            self.name = f"{Path(self.name).stem}+{Path(self.name).suffix}"
        self.key = hashlib.sha256(f"{self.name}/".encode() + (content or b"")).hexdigest()
        if content is not None and len(content) <= MAX_UPLOAD_BYTES:
            (self._scratch.path / self.name).write_bytes(content)

    @classmethod
    def of(cls, file: dict[str, Any], taken: Collection[str] = ()) -> "Upload":
        return cls(file["name"], None if file["content"] is None else base64.b64decode(file["content"]), taken)

    @property
    def path(self) -> Path:
        if not (path := self._scratch.path / self.name).exists():
            raise RecipeError(f"{self.name} is larger than {MAX_UPLOAD_BYTES // 10**6} MB. {NO_SUCH_LIMIT}")
        return path


def download(name: str, write: Callable[[Path], Any]) -> dict[str, Any]:
    """The answer that makes the browser save a file."""
    scratch = Scratch()
    write(path := scratch.path / _file_name(name))
    return {"file": {"name": path.name, "content": base64.b64encode(path.read_bytes()).decode()}}


def download_table(name: str, table: pd.DataFrame, title: str, separator: str = ",") -> dict[str, Any]:
    def write(path: Path) -> None:
        check_destination(path, overwrite=False)
        write_tables([table], path, title, separator)

    return download(name, write)


def _file_name(name: str) -> str:
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", name)[-60:].strip(". ") or "file"
