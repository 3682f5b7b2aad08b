"""A raw file at a pinned address, taken from `RECIPENET_DATA` or downloaded, and checked either way."""

import os
from dataclasses import dataclass
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import datasets

from modeling_recipenet import RecipeError

DATA_VARIABLE = "RECIPENET_DATA"
_TIMEOUT = 30  # seconds of silence, not of the whole download


@dataclass(frozen=True)
class SourceFile:
    """Where a file is published, and the sha256 of its bytes."""

    url: str
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def read(self) -> bytes:
        """The bytes of an intact copy. A copy in the user's folder is preferred to the network."""
        folder = os.environ.get(DATA_VARIABLE)
        copies = sorted(filter(Path.is_file, Path(folder).expanduser().rglob(self.name))) if folder else []
        if not copies:
            return self._download(folder)
        for path in copies:
            content = path.read_bytes()
            if (found := sha256(content).hexdigest()) == self.sha256:
                return content
        raise RecipeError(
            f"{path} is damaged or is another release: its sha256 is {found}, not {self.sha256}. "
            f"Replace it with {self.url}"
        )

    def _download(self, folder: str | None) -> bytes:
        place = f"{folder} ({DATA_VARIABLE})" if folder else f"a folder, then set {DATA_VARIABLE} to that folder"
        remedy = f"Get {self.url} another way and put it, still named {self.name}, in {place}."
        if datasets.config.HF_HUB_OFFLINE:
            raise RecipeError(f"{self.name} is needed, but Hugging Face's offline mode is on. {remedy}")
        # Into memory: the download manager would cache the bytes unchecked, and the built rows are cached anyway.
        try:
            with urlopen(self.url, timeout=_TIMEOUT) as response:
                content: bytes = response.read()
        except (OSError, HTTPException) as error:
            raise RecipeError(f"{self.name} could not be downloaded ({error}). {remedy}") from error
        if (found := sha256(content).hexdigest()) != self.sha256:
            raise RecipeError(
                f"The download of {self.name} is damaged and was discarded: its sha256 is {found}, not {self.sha256}. "
                f"Try again. If it happens again: {remedy}"
            )
        return content
