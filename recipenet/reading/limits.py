"""How much the reader takes. Each limit is far above real use, and is checked before the memory is spent."""

from modeling_recipenet.errors import RecipeError
from modeling_recipenet.recipe import MAX_STEPS

LIMITS = {
    "bytes": 2**31,  # of one file, once unpacked
    "cells": 500_000_000,
    "columns": 20_000,
    "fields": 4_096,
    "steps in one recipe": MAX_STEPS,
    "characters in one value": 1_000,
}


def check_limit(what: str, count: int, place: str) -> None:
    if count > LIMITS[what]:
        raise RecipeError(f"{place} has {count:,} {what}, and the limit is {LIMITS[what]:,}. Split it or cut it down.")
