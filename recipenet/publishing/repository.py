"""A repository on the Hub. Ours are private unless asked, and changed by one whole commit at a time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from huggingface_hub import CommitOperationAdd, HfApi, get_token, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RepositoryNotFoundError, RevisionResolutionError
from huggingface_hub.utils import httpx, validate_repo_id

from modeling_recipenet.errors import RecipeError, quote

Files = Mapping[str, bytes]

ABOUT_DATA = "about_recipes.json"
# A file that tells our repositories from others, which a mistyped name must not overwrite.
_OWN_FILE = {"model": "recipe_vocabulary.json", "dataset": ABOUT_DATA, "space": "recipenet/__init__.py"}
_IN_A_NEW_REPOSITORY = {".gitattributes", "README.md"}
_LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that may write."


@dataclass(frozen=True)
class Destination:
    """`name` is `owner/name`, or a name under the token's own account."""

    name: str
    kind: str = "model"  # or "dataset" or "space"
    public: bool = False
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        try:
            validate_repo_id(ascii(self.name)[1:-1])  # the client lets other letters pass, and the Hub does not
        except HFValidationError:
            raise RecipeError(
                f"{quote(self.name)} cannot name a repository. Give OWNER/NAME, of A to Z, digits and single - _ or "
                "dots, with --repo (in training, --hub_model_id)."
            ) from None

    def __str__(self) -> str:
        return f"the {'public' if self.public else 'private'} {self.kind} repository {self.name}"


@dataclass(frozen=True)
class Repository:
    api: HfApi
    name: str
    kind: str
    url: str
    replacing: str  # a sentence on what a commit would replace, if anything

    @classmethod
    def open(cls, to: Destination) -> Self:
        """Create it if need be, and make sure that an upload would be allowed, and seen only as was asked."""
        if not (token := to.token or get_token()):
            raise RecipeError(f"There is no Hugging Face token. {_LOG_IN}")
        api = HfApi(token=token)
        with _hub_errors(f"{to.name} cannot be opened"):
            name = to.name if "/" in to.name else f"{api.whoami()['name']}/{to.name}"
            try:
                found: Any = api.repo_info(name, repo_type=to.kind)
            except RepositoryNotFoundError:
                found = None
            files = {file.rfilename for file in found.siblings or ()} if found else set()
            if found is not None:
                _check_existing(name, to, bool(found.private), files)
            url = api.create_repo(
                name,
                private=not to.public,
                repo_type=to.kind,
                exist_ok=found is not None,  # one that has appeared since has not been checked
                space_sdk="gradio" if to.kind == "space" else None,
            )
            api.auth_check(name, repo_type=to.kind, write=True)
        is_used = _OWN_FILE[to.kind] in files
        replacing = f"This replaces its revision {found.sha}, which stays in its history." if is_used else ""
        return cls(api, name, to.kind, str(url), replacing)

    def commit(self, files: Files, message: str) -> None:
        with _hub_errors(f"The upload to {self.name} failed"):
            operations = [CommitOperationAdd(path, content) for path, content in files.items()]
            self.api.create_commit(self.name, operations, commit_message=message, repo_type=self.kind)


def download(name: str, kind: str, patterns: list[str] | None = None) -> Path:
    """The folder in the cache that holds the latest revision, whole, even while a training pushes the next."""
    with _hub_errors(f"{name} is not on this machine, and cannot be downloaded"):
        try:
            return Path(snapshot_download(name, repo_type=kind, allow_patterns=patterns))
        except RepositoryNotFoundError:
            raise RecipeError(
                f"{name} is neither on this machine nor a {kind} on the Hub. For a private one, run `hf auth login`."
            ) from None


@contextmanager
def _hub_errors(failure: str) -> Iterator[None]:
    """Whatever the Hub or the network answers becomes a message."""
    try:
        yield
    except RecipeError:
        raise
    # The client wraps a failed transfer in RuntimeError, and a rejected card in ValueError.
    except (httpx.HTTPError, OSError, RuntimeError, ValueError, RevisionResolutionError) as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            said = f" ({error.server_message})" if error.server_message else ""
            raise RecipeError(f"{failure}: the Hub refused the token{said}. {_LOG_IN}") from None
        raise RecipeError(f"{failure}: {' '.join(str(error).split()).rstrip('.')}.") from None


def _check_existing(name: str, to: Destination, is_private: bool, files: set[str]) -> None:
    if not is_private and not to.public:
        raise RecipeError(f"{name} exists and is public. Add --public to let anyone see this, or choose another name.")
    if is_private and to.public:
        raise RecipeError(
            f"{name} exists and is private, and making it public would show its earlier revisions too. Do that on its "
            "settings page, leave out --public, or choose another name."
        )
    if files - _IN_A_NEW_REPOSITORY and _OWN_FILE[to.kind] not in files:
        raise RecipeError(f"{name} holds something other than a RecipeNet {to.kind}. Choose another name.")
