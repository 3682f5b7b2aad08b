"""Everyday words for operations. Where steps keep their verbs, "calcined" tells that Calcination is Heating."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .errors import nearest_known, quote
from .values import MASK, UNKNOWN

_ENDING = re.compile(r"(?<=\w\w)(?:ions?|ments?|e?ings?|ed|e)$")
_MOST_LISTED = 20


def run_together(words: str) -> str:
    return re.sub(r"[\W_]+", "", words)


def stem(word: str) -> str:
    """What the forms of an English verb share.

    >>> [stem(word) for word in ("Calcination", "calcined", "Ageing", "aged", "dried", "Dry", "stirred", "Stir")]
    ['calcin', 'calcin', 'ag', 'ag', 'dri', 'dri', 'stir', 'stir']
    """
    bare = _ENDING.sub("", run_together(word).casefold())
    return re.sub(r"(?<=\w{4})at$|(?<=(.))\1$", "", bare).translate(str.maketrans("yz", "is"))


@dataclass
class OperationWords:
    verb_field: str = ""
    operations: dict[str, str] = field(default_factory=dict)  # for one verb of each stem, its usual operation

    @cached_property
    def _verbs(self) -> dict[str, str]:
        return {stem(verb): verb for verb in self.operations}

    def verb_for(self, name: object) -> str | None:
        """The verb that `name` is a form of, or else its last word, as in "Ball milling"."""
        if not (self.operations and isinstance(name, str)) or name in (MASK, UNKNOWN):
            return None
        forms = name, re.split(r"[\s_-]", name.strip())[-1]
        return next((self._verbs[own] for own in map(stem, forms) if own in self._verbs), None)


def known_operations(name: object, operations: Iterable[str]) -> str:
    """What to tell a user whose operation is unknown. `operations` come commonest first."""
    known = list(operations)
    return f"{nearest_known(str(name), known, least_likeness=0.6)} It knows {_listed(map(quote, known))}.".lstrip()


def word_notes(readings: Mapping[str, str]) -> list[str]:
    """What to tell a user whose words were read as these operations: one sentence, or none."""
    return [f"Read {_listed(f'{quote(word)} as {name}' for word, name in readings.items())}."] if readings else []


def _listed(items: Iterable[str]) -> str:
    texts = list(items)
    more = f" and {len(texts) - _MOST_LISTED:,} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(texts[:_MOST_LISTED]) + more
