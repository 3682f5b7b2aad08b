"""Folders that `datasets` wrote with `save_to_disk`. Its package is slow to import, so a sheet does without it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .grid import unreadable


def is_saved_data_set(folder: Path) -> bool:
    return (folder / "dataset_dict.json").is_file() or all(
        (folder / name).is_file() for name in ("state.json", "dataset_info.json")
    )


def load_saved(folder: Path) -> Any:
    """One Dataset, with all the parts in their order."""
    from datasets import concatenate_datasets, load_from_disk

    with unreadable(folder):
        parts = load_from_disk(folder)
        return concatenate_datasets(list(parts.values())) if isinstance(parts, Mapping) else parts
