"""The paper's claims, each judged by the raw results. A gap within twice its standard error is a tie."""

import math
from collections.abc import Iterable
from statistics import fmean, stdev

from modeling_recipenet.configuration_recipenet import MASKED_STEP, NEXT_STEP

from ..results_file import markdown_table
from .findings import Findings
from .methods import ABLATIONS, CATBOOST, NETWORKS, PAPER_PRESET, XGBOOST
from .protocols import PAPER, TASKS
from .tables import NOT_MEASURED

_BASELINES = [name for name in NETWORKS if name != PAPER_PRESET]
_PUBLISHED_TIME = 0.82  # over the fastest Transformer baseline's

Verdict = tuple[str, str]  # whether a claim holds, and on what figures
_OPEN = NOT_MEASURED, ""


def claims(findings: Findings) -> str:
    plan = findings.plan
    long, short = (f"after {count:,} iterations" for count in (plan.long_iterations, plan.iterations))
    others = [name for name in ABLATIONS if name != "w/o Step Encoder"]
    verdicts = {
        f"It beats the six networks on the next step, {long}": _beats(findings, NEXT_STEP, [PAPER_PRESET], _BASELINES),
        f"It beats them on the masked step, {short}": _beats(findings, MASKED_STEP, [PAPER_PRESET], _BASELINES),
        "It beats XGBoost and CatBoost on the next step, as the paper trains it": _beats_trees(findings, NEXT_STEP),
        "It beats them on the masked step, as the paper trains it": _beats_trees(findings, MASKED_STEP),
        f"Every part helps the next step, {long}": _beats(findings, NEXT_STEP, [PAPER_PRESET], ABLATIONS),
        f"The step encoder helps most, {long}": _beats(findings, NEXT_STEP, others, ["w/o Step Encoder"]),
        f"Its masked-step embeddings are the best separated, {short}": _separates(findings),
        "It trains in 18% less time than the fastest Transformer": _is_quicker(findings),
    }
    return markdown_table(["Claim", "Holds", "Because"], [[claim, *verdict] for claim, verdict in verdicts.items()])


def _score(findings: Findings, task: str, method: str) -> tuple[float, float, str] | None:
    """Balanced accuracy, and its standard error: over the test cases, and over the seeds where there are several."""
    corpus = findings.plan.corpora[0]
    figures, errors = (
        findings.figures(corpus, PAPER, task, method, name) for name in ("balanced_accuracy", "standard_error")
    )
    if not figures:
        return None
    of_seeds = stdev(figures) / math.sqrt(len(figures)) if len(figures) > 1 else 0
    return fmean(figures), math.hypot(fmean(errors), of_seeds), method


def _compare(ours: list[tuple[float, float, str] | None], theirs: list[tuple[float, float, str] | None]) -> Verdict:
    """The worst of `ours` against the best of `theirs`."""
    if None in ours or None in theirs:
        return _OPEN
    (score, error, name), (other, other_error, rival) = min(filter(None, ours)), max(filter(None, theirs))
    is_tie = abs(score - other) <= 2 * math.hypot(error, other_error)
    return "tie" if is_tie else "yes" if score > other else "**no**", f"{name} {score:.3f}, {rival} {other:.3f}"


def _beats(findings: Findings, task: str, ours: Iterable[str], theirs: Iterable[str]) -> Verdict:
    return _compare(*([_score(findings, task, method) for method in side] for side in (ours, theirs)))


def _beats_trees(findings: Findings, task: str) -> Verdict:
    run = findings.of(findings.plan.full_schedule(task))
    ours = (run["balanced_accuracy"], run["standard_error"], PAPER_PRESET) if run else None
    return _compare([ours], [_score(findings, task, method) for method in (XGBOOST, CATBOOST)])


def _separates(findings: Findings) -> Verdict:
    runs = {cell.method: findings.of(cell) for cell in findings.plan.mapped(MASKED_STEP)[: len(NETWORKS)]}
    scores = {method: run["silhouette"] for method, run in runs.items() if run}
    if len(scores) < len(NETWORKS):
        return _OPEN
    ours, rival = scores[PAPER_PRESET], max(_BASELINES, key=scores.__getitem__)
    return "yes" if ours > scores[rival] else "**no**", f"silhouette {ours:.2f}, {rival} {scores[rival]:.2f}"


def _is_quicker(findings: Findings) -> Verdict:
    if not (ratios := [found for task in TASKS if (found := findings.time_ratio(task))]):
        return _OPEN
    rival, ratio = max(ratios, key=lambda found: found[1])
    return "yes" if ratio <= _PUBLISHED_TIME else "**no**", f"at most {ratio:.0%} of {rival}'s time"
