"""The split by group: one rule for every data set, so that pre-training on one corpus cannot leak into another."""

from hashlib import sha256

SPLITS = ("train", "validation", "test")


def split_of(group: str) -> str:
    """The split that holds all recipes of a group, such as a DOI: 70% train, 10% validation, 20% test.

    >>> split_of("10.1149/1.1572481") in SPLITS
    True
    """
    digit = int(sha256(group.lower().encode()).hexdigest(), 16) % 10
    return "train" if digit < 7 else "validation" if digit == 7 else "test"
