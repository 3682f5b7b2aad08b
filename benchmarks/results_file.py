"""Raw results: one JSON file a benchmark, with the versions and the hardware. Finished cells are not run again."""

import argparse
import json
import os
import platform
from collections.abc import Callable
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import torch

from recipenet import __version__

_FOLDER = Path(__file__).parent / "results"
_PACKAGES = {"torch", "transformers", "lightgbm", "catboost", "scikit-learn"}


class Results:
    def __init__(self, name: str, fresh: bool = False) -> None:
        self.path = _FOLDER / f"{name}.json"
        self.cells: dict[str, Any] = (
            {} if fresh or not self.path.exists() else json.loads(self.path.read_text())["cells"]
        )

    def cell(self, key: str, measure: Callable[[], Any]) -> Any:
        if key not in self.cells:
            self.cells[key] = measure()
            print(key, self.cells[key], flush=True)
            setting = {
                "versions": {"recipenet": __version__}
                | dict(sorted((d.name, d.version) for d in distributions() if d.name in _PACKAGES)),
                "machine": f"{platform.machine()}, {os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}",
                "threads": torch.get_num_threads(),
            }
            staged = self.path.with_suffix(".part")
            staged.write_text(json.dumps({**setting, "cells": self.cells}, indent=1) + "\n")
            staged.replace(self.path)
        return self.cells[key]


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--fresh", action="store_true", help="measure again what benchmarks/results holds")
    return parser.parse_args()


def print_table(headers: list[str], rows: list[list[Any]]) -> None:
    """As Markdown, for docs/benchmarks.md."""
    print()
    for row in headers, ["---"] * len(headers), *rows:
        print("|", " | ".join(map(str, row)), "|")
