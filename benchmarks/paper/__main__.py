"""Rebuild docs/paper.md and its figures from the raw results, after running the cells that they lack."""

import argparse
import sys
from pathlib import Path

from modeling_recipenet import RecipeError
from recipenet.system.console import quiet_libraries

from ..results_file import FOLDER, Results
from ..steps import corpus
from .page import write_page
from .plan import Plan
from .runner import Runner


def _parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    parser.add_argument("--iterations", type=int, default=Plan.iterations, help="the budget of every network")
    parser.add_argument("--only", nargs="+", default=[], metavar="TEXT", help="run cells whose key has all of these")
    parser.add_argument("--again", action="store_true", help="also measure the finished cells that --only names")
    parser.add_argument("--page-only", action="store_true", help="run nothing")
    parser.add_argument("--results", type=Path, default=FOLDER, help="the folder of raw results")
    parser.add_argument("--docs", type=Path, default=FOLDER.parent.parent / "docs", help="the folder of the page")
    arguments = parser.parse_args(words)
    if arguments.iterations < 1:
        parser.error(f"--iterations is {arguments.iterations}, but must be at least 1.")
    if arguments.again and not arguments.only:
        parser.error("--again replaces results. Name them with --only.")
    return arguments


def main(words: list[str] | None = None) -> None:
    arguments = _parse_arguments(words)
    quiet_libraries()
    plan = Plan(arguments.iterations, max(arguments.iterations, Plan.long_iterations))
    chosen = [cell for cell in plan.cells() if all(text in cell.key for text in arguments.only)]
    if not chosen:
        sys.exit(f'No cell has all of {arguments.only}. A key looks like "{next(plan.cells()).key}".')
    for folder in arguments.results, arguments.docs:
        folder.mkdir(parents=True, exist_ok=True)
    results = Results("paper", folder=arguments.results)
    runner, absent = Runner(plan, results, corpus), set()
    for cell in () if arguments.page_only else chosen:
        if cell.corpus in absent or (cell.key in results.cells and not arguments.again):
            continue
        try:
            corpus(cell.corpus)
        except RecipeError as error:
            print(f"{cell.corpus} is not measured. {error}", file=sys.stderr)
            absent.add(cell.corpus)
            continue
        if arguments.again:
            results.record(cell.key, runner.measure(cell))
        else:
            runner.run(cell)
    write_page(plan, results, arguments.docs)


if __name__ == "__main__":
    main()
