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
            first[header] = _percent(prediction.value) if name in proposals.questions else _interval(prediction)
        if proposal.chance is not None:
            first["chance"] = _percent(proposal.chance)
        first["from"] = proposal.nearest
        for index, change in enumerate(proposal.changes or ["nothing"]):
            rows.append((dict.fromkeys(first, "") if index else first) | {"changes": change})
    return rows


def _percent(probability: float) -> str:
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def _interval(prediction: Prediction) -> str:
    return "{:.12g} ({:.12g} to {:.12g})".format(*prediction)
