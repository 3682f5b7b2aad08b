"""Raw results: one JSON file a benchmark, with the versions and the hardware. Finished cells are not run again."""

import argparse
import json
import os
import platform
from collections.abc import Callable
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import torch
from filelock import FileLock

from recipenet import __version__
from recipenet.system.disk import whole_files

FOLDER = Path(__file__).parent / "results"
_PACKAGES = {"torch", "transformers", "lightgbm", "catboost", "scikit-learn", "xgboost", "xgboost-cpu"}
_PACKAGES |= {"pytorch-tabnet", "pytorch-tabular", "rtdl-revisiting-models", "baybe", "botorch", "optuna"}


class Results:
    """Several processes may add cells to one file. Cells from other versions or hardware are listed under "earlier"."""

    def __init__(self, name: str, fresh: bool = False, folder: Path = FOLDER) -> None:
        self.path = folder / f"{name}.json"
        self._replaces_file = fresh
        self.stored = self._read()

    @property
    def cells(self) -> dict[str, Any]:
        return self.stored["cells"]

    def cell(self, key: str, measure: Callable[[], Any]) -> Any:
        if key not in self.cells:
            self.stored = self._read()
        if key not in self.cells:
            self.record(key, measure())
        return self.cells[key]

    def record(self, key: str, value: Any) -> None:
        """Add or replace one cell."""
        print(key, value, flush=True)
        with FileLock(Path(gettempdir(), f"recipenet-results-{self.path.stem}.lock")):
            self.stored = _with_cell(self._read(), key, value)
            with whole_files(self.path.parent) as new:
                (new / self.path.name).write_text(json.dumps(self.stored, indent=1) + "\n")
        self._replaces_file = False

    def _read(self) -> dict[str, Any]:
        return {"cells": {}} if self._replaces_file or not self.path.exists() else json.loads(self.path.read_text())


def _with_cell(stored: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    cells, earlier, setting = stored.pop("cells"), stored.pop("earlier", []), _setting()
    if stored != setting:
        listed = {name for entry in earlier for name in entry["cells"]}
        earlier.append({**stored, "cells": [name for name in cells if name not in listed]})
    earlier = [{**entry, "cells": kept} for entry in earlier if (kept := [k for k in entry["cells"] if k != key])]
    return {**setting, **({"earlier": earlier} if earlier else {}), "cells": {**cells, key: value}}


@cache
def _versions() -> dict[str, str]:
    installed = {package.name.replace("_", "-"): package for package in distributions()}
    return {"recipenet": __version__} | {name: installed[name].version for name in sorted(_PACKAGES & installed.keys())}


def _setting() -> dict[str, Any]:
    return {
        "versions": _versions(),
        "machine": f"{platform.machine()}, {os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}",
        "threads": torch.get_num_threads(),
    }


def parse_arguments(description: str | None, seeds: int = 3) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(seeds)))
    parser.add_argument("--fresh", action="store_true", help="measure again what benchmarks/results holds")
    return parser.parse_args()


def markdown_table(headers: list[str], rows: list[list[Any]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (headers, ["---"] * len(headers), *rows))


def print_table(headers: list[str], rows: list[list[Any]]) -> None:
    """As Markdown, for docs/benchmarks.md."""
    print(f"\n{markdown_table(headers, rows)}")
