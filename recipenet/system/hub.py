"""Names on the Hub, downloads from it, and its errors as messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError, RevisionResolutionError
from huggingface_hub.utils import httpx

from modeling_recipenet.errors import RecipeError

ABOUT_DATA = "about_recipes.json"
LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that may write."


def is_hub_name(name: str) -> bool:
    """`owner/name`, unless `owner` is a folder here, or `runs`, where models go by default."""
    owner = Path(name).parent
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII)) and owner.name != "runs" and not owner.exists()


def download(name: str, kind: str, patterns: list[str] | None = None) -> Path:
    """The folder in the cache that holds the latest revision, whole, even while a training pushes the next."""
    with hub_errors(f"{name} is not on this machine, and cannot be downloaded"):
        try:
            return Path(snapshot_download(name, repo_type=kind, allow_patterns=patterns))
        except RepositoryNotFoundError:
            raise RecipeError(
                f"{name} is neither on this machine nor a {kind} on the Hub. For a private one, run `hf auth login`."
            ) from None


@contextmanager
def hub_errors(failure: str, if_unpaid: str = "") -> Iterator[None]:
    """Whatever the Hub or the network answers becomes a message. `if_unpaid` is the advice for a call for payment."""
    try:
        yield
    except RecipeError:
        raise
    # The client wraps a failed transfer in RuntimeError, and a rejected card in ValueError.
    except (httpx.HTTPError, OSError, RuntimeError, ValueError, RevisionResolutionError) as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 402, 403):
            said = f" ({error.server_message})" if error.server_message else ""
            if error.response.status_code == 402:
                raise RecipeError(f"{failure}: the Hub asks for a paid plan{said}. {if_unpaid}".strip()) from None
            raise RecipeError(f"{failure}: the Hub refused the token{said}. {LOG_IN}") from None
        raise RecipeError(f"{failure}: {' '.join(str(error).split()).rstrip('.')}.") from None
