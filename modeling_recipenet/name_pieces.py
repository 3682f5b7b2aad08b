"""Cut a name into words and runs of three letters, and tell a column of names from one of codes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any
from zlib import crc32

from .grid import LEAST_SHARING
from .values import looks_numeric

MAX_CATEGORIES = 512
_MANY_NAMES = 20
_FEW_NAMES = 4
_MOST_WORDS = 6
_MOSTLY = 0.8
_LEAST_TO_MISSPELL = 5  # letters


def words_of(name: str) -> list[str]:
    """Without case and accents, each once."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return list(dict.fromkeys(re.findall(r"[^\W_]+", plain)))


def runs_of(words: Iterable[str]) -> list[str]:
    """A run may hold a word's start or end. Its mark keeps it apart from a word of three letters."""
    return list(dict.fromkeys(f"~{f' {word} '[start : start + 3]}" for word in words for start in range(len(word))))


def hashed(piece: str) -> int:
    return crc32(piece.encode())


def slips_of(word: str) -> Iterator[str]:
    """The word, and the word without each letter. Two words that share one of these differ by a slip."""
    if word.isalpha() and _LEAST_TO_MISSPELL <= len(word) <= 40:
        yield word
        yield from (word[:place] + word[place + 1 :] for place in range(len(word)))


def are_names(counts: Mapping[Any, int]) -> bool:
    """Whether a column has too many values for labels, many that are spelt out, or a few that share their words.

    Codes such as "Bulk 12" and "P17" differ in their digits alone, and say nothing by their spelling. Notes are no
    names: their words often tell the result.
    """
    words_each = sum(str(value).count(" ") + 1 for value in counts) / len(counts)
    if words_each > _MOST_WORDS or (words_each >= 3 and len(counts) > 0.7 * sum(counts.values())):
        return False
    if len(counts) > MAX_CATEGORIES:
        return 2 * sum(map(looks_numeric, islice(counts, MAX_CATEGORIES))) < MAX_CATEGORIES
    spelt = {tuple(re.findall(r"[^\W\d_]{3,}", str(value).casefold())) for value in counts} - {()}
    if 2 * len(spelt) <= len(counts) or len(spelt) < _FEW_NAMES:
        return False
    words = [word for name in spelt for word in set(name)]
    shares_words = any(1 < words.count(word) < len(spelt) for word in set(words))
    are_common = sum(count for count in counts.values() if count >= LEAST_SHARING) >= _MOSTLY * sum(counts.values())
    return len(spelt) >= _MANY_NAMES or (shares_words and are_common)
