"""Everyday words for operations. Where steps keep their verbs, "calcined" tells that Calcination is Heating."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from .errors import nearest_known, quote
from .values import MASK, UNKNOWN

_ENDING = re.compile(r"(?<=\w\w)(?:ions?|ments?|ings?|ed|e)$")
_MOST_LISTED = 20


def stem(word: str) -> str:
    """What the forms of an English verb share.

    >>> [stem(word) for word in ("Calcination", "calcined", "Aging", "aged", "dried", "Dry", "stirred", "Stir")]
    ['calcin', 'calcin', 'ag', 'ag', 'dri', 'dri', 'stir', 'stir']
    """
    bare = _ENDING.sub("", re.sub(r"[\W_]+", "", word.casefold()))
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
    listed = ", ".join(map(quote, known[:_MOST_LISTED]))
    more = f" and {len(known) - _MOST_LISTED:,} more" if len(known) > _MOST_LISTED else ""
    return f"{nearest_known(str(name), known, least_likeness=0.6)} It knows {listed}{more}.".lstrip()
