"""Writes docs/paper.md and its figures. Every measured number in the page comes from the raw results."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ..results_file import Results
from . import figures, tables
from .claims import claims
from .findings import Findings
from .flat_table import LEAST_FILLED
from .plan import Plan
from .published import published
from .separation import SAMPLE
from .timing import TURNS


def page_text(plan: Plan, results: Results) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["figure"] = tables.figure
    settings = [results.stored, *results.stored.get("earlier", ())] if results.cells else []
    return environment.from_string(Path(__file__).with_name("page.md.jinja").read_text(encoding="utf-8")).render(
        plan=plan,
        findings=Findings(plan, results.cells),
        tables=tables,
        claims=claims,
        published=published,
        settings=settings,
        least_filled=LEAST_FILLED,
        sample=SAMPLE,
        turns=TURNS,
    )


def write_page(plan: Plan, results: Results, folder: Path) -> None:
    findings = Findings(plan, results.cells)
    figures.embeddings_figure(findings, results.path.parent).savefig(folder / "paper-embeddings.png", dpi=90)
    figures.time_figure(findings).savefig(folder / "paper-time.png", dpi=110)
    (folder / "paper.md").write_text(page_text(plan, results), encoding="utf-8")
