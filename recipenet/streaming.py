"""Answers for any number of recipes, a chunk at a time."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

from modeling_recipenet.errors import RecipeError
from modeling_recipenet.recipe import as_recipes, rows_of
from modeling_recipenet.recipe_text import Recipe

Answer = TypeVar("Answer")

_CHUNK_VALUES = 100_000
_DATASET_ROWS = 100  # a row may be a route of a thousand steps


def each_row(recipes: Any) -> Iterator[Any]:
    """The entries of any iterable. A Dataset gives them far more quickly in batches than one by one."""
    if hasattr(recipes, "features"):
        return chain.from_iterable(map(rows_of, recipes.iter(_DATASET_ROWS)))
    return iter(recipes)


def map_chunks(answer: Callable[[list[Recipe]], Answer], recipes: Iterable[Any]) -> Iterator[Answer]:
    """`answer` for each chunk in turn. No recipes are one empty chunk, so that the answer still has its shape."""
    first = 0
    for chunk in _chunks(recipes):
        try:
            yield answer(chunk)
        except RecipeError as error:
            # A recipe without an id was numbered within its chunk.
            if numbered := re.match(r"Recipe (\d+)", str(error)):
                error.args = (f"Recipe {first + int(numbered[1])}{str(error)[numbered.end() :]}",)
            raise
        first += len(chunk)


def _chunks(recipes: Iterable[Any]) -> Iterator[list[Recipe]]:
    chunk, size = list[Recipe](), 0
    for recipe in as_recipes(each_row(recipes)):
        if size >= _CHUNK_VALUES:
            yield chunk
            chunk, size = [], 0
        chunk.append(recipe)
        size += 1 + len(recipe["fields"]) + len(recipe["steps"]) + sum(map(len, recipe["steps"]))
    yield chunk
