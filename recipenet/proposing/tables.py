"""Proposals as rows of text, for the terminal and the page."""

from .forecasts import Prediction
from .proposals import Proposals


def proposal_rows(proposals: Proposals) -> list[dict[str, str]]:
    """A row a change. A proposal's first row also has its predictions and its chance."""
    rows = []
    for number, proposal in enumerate(proposals, 1):
        first = {"proposal": str(proposal.recipe.get("id", f"next-{number}"))}
        for name, prediction in proposal.predictions.items():
            unit = proposals.outcomes.get(name)
            header = proposals.questions.get(name) or (f"{name} [{unit}]" if unit else name)
            first[header] = _interval(prediction, "{:.0%}" if name in proposals.questions else "{:.4g}")
        if proposal.chance is not None:
            first["chance"] = "<1%" if proposal.chance < 0.01 else f"{min(proposal.chance, 0.99):.0%}"
        first["from"] = proposal.nearest
        for index, change in enumerate(proposal.changes or ["nothing"]):
            rows.append((dict.fromkeys(first, "") if index else first) | {"changes": change})
    return rows


def _interval(prediction: Prediction, style: str) -> str:
    value, low, high = (style.format(number) if number < 1e4 else f"{number:.12g}" for number in prediction)
    return f"{value} ({low} to {high})"
