"""A raw file at a pinned address, taken from `RECIPENET_DATA` or downloaded, and checked either way."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from aiohttp import ClientError
from datasets import DownloadManager

from modeling_recipenet import RecipeError

DATA_VARIABLE = "RECIPENET_DATA"


@dataclass(frozen=True)
class SourceFile:
    """Where a file is published, and the sha256 of its bytes."""

    url: str
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def fetch(self, downloads: DownloadManager) -> Path:
        """The path of an intact copy. A copy in the user's folder is preferred to the network."""
        folder = os.environ.get(DATA_VARIABLE)
        copies = sorted(path for path in Path(folder).expanduser().rglob(self.name) if path.is_file()) if folder else []
        for path in copies:
            if _sha256(path) == self.sha256:
                return path
        if copies:
            raise RecipeError(
                f"{copies[0]} is damaged or is another release: its sha256 is {_sha256(copies[0])}, not {self.sha256}. "
                f"Replace it with {self.url}"
            )
        return self._download(downloads, folder)

    def _download(self, downloads: DownloadManager, folder: str | None) -> Path:
        place = f"{folder} ({DATA_VARIABLE})" if folder else f"a folder, then set {DATA_VARIABLE} to that folder"
        remedy = f"Get {self.url} another way and put it, still named {self.name}, in {place}."
        try:
            path = Path(downloads.download(self.url))
        except (OSError, ClientError) as error:
            raise RecipeError(f"{self.name} could not be downloaded. {remedy}") from error
        if (found := _sha256(path)) != self.sha256:
            path.unlink()  # the download manager checks nothing, and would serve these bytes for ever
            raise RecipeError(
                f"The download of {self.name} is damaged and was deleted: its sha256 is {found}, not {self.sha256}. "
                f"Try again. If it happens again: {remedy}"
            )
        return path


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
