"""Every interface on a small and a large simulated input, beside a floor from the same run. Times are CPU seconds."""

import argparse
import re
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from recipenet.system.console import quiet_libraries

from ..results_file import Results, print_table
from .commands import commands
from .inputs import Inputs
from .library import assistant, estimators, transformers_classes
from .page import page
from .readers import readers, share_of_predict

_TABLES = {
    "Reader": readers,
    "Reading and tokenizing": share_of_predict,
    "Transformers": transformers_classes,
    "Estimator": estimators,
    "Assistant": assistant,
    "Command": commands,
    "Page": page,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027, help="of the simulated inputs")
    parser.add_argument("--only", default="", metavar="PATTERN", help="measure anew the rows that match, as in Command")
    parser.add_argument("--fresh", action="store_true", help="measure again what benchmarks/results holds")
    parser.add_argument("--folder", type=Path, help="keep the simulated files and models here, for another run")
    arguments = parser.parse_args()

    quiet_libraries()
    # pandas' own call of calamine is deprecated.
    warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
    results = Results("interfaces", arguments.fresh)
    with TemporaryDirectory() as temporary:
        (folder := arguments.folder or Path(temporary)).mkdir(exist_ok=True)
        inputs, tables = Inputs(folder, arguments.seed), {title: dict[str, list[str]]() for title in _TABLES}
        for title, cases in _TABLES.items():
            for case in cases(inputs):
                key = f"{title}: {case.interface}, {case.size}".removesuffix(", ")
                if not re.search(arguments.only, key):
                    continue
                if arguments.only:
                    results.record(key, case.measure())
                ours, floor = results.cell(key, case.measure)
                time = f"{_figure(1000 * ours)} ms" if ours < 1 else f"{_figure(ours)} s"
                row = tables[title].setdefault(case.interface, [case.interface, case.floor])
                row.append(f"{case.size}: {time}, **{_figure(ours / floor)}×**".removeprefix(": "))
    for title, rows in tables.items():
        if width := max(map(len, rows.values()), default=0):
            headers = [title, "Beside", "Input: time, and ratio", *[""] * (width - 3)]
            print_table(headers, [row + [""] * (width - len(row)) for row in rows.values()])


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"


if __name__ == "__main__":
    main()
