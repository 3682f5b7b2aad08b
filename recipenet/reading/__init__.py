"""Read people's own files as recipes.

Data flows one way:

    sources    a file, a folder or a frame   ->  grids of cells, or nested recipes
    headers    a grid                        ->  a table of named columns
    layouts    a table (or `nested` recipes) ->  `Steps`, the one common form
    reader     `Steps`                       ->  recipes, with `fields` parsing each column

Names load lazily, so that the command line can list the options without importing pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .options import ReadingOptions

if TYPE_CHECKING:
    from .reader import Reading, read, read_recipes
    from .schema import schema_of

__all__ = ["Reading", "ReadingOptions", "read", "read_recipes", "schema_of"]

_MODULES = {"Reading": "reader", "read": "reader", "read_recipes": "reader", "schema_of": "schema"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
