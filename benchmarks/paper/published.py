"""The balanced accuracies in Tables 2 and 3 of Huang et al., "RecipeNet" (CIKM 2026, arXiv 2608.14505, CC BY)."""

from .methods import ABLATIONS, CATBOOST, PAPER_PRESET, XGBOOST
from .protocols import TASKS

# The paper does not say which release of the solid-state corpus it used.
_COLUMNS = {"solid-state-2019": 0, "solid-state": 0, "solgel": 1, "solution": 2}
_TABLE_2 = {  # for each corpus, next step and masked step
    XGBOOST: ((0.418, 0.974), (0.359, 0.911), (0.573, 0.882)),
    CATBOOST: ((0.394, 0.993), (0.262, 0.981), (0.550, 0.980)),
    "TabNet": ((0.367, 0.633), (0.363, 0.758), (0.501, 0.739)),
    "NODE": ((0.167, 0.167), (0.167, 0.167), (0.167, 0.167)),
    "Transformer": ((0.439, 0.752), (0.331, 0.939), (0.546, 0.787)),
    "Set Transformer": ((0.173, 0.965), (0.238, 0.167), (0.506, 0.986)),
    "FT-Transformer": ((0.401, 0.595), (0.340, 0.842), (0.536, 0.771)),
    "TabTransformer": ((0.396, 0.682), (0.235, 0.911), (0.535, 0.908)),
    PAPER_PRESET: ((0.453, 0.995), (0.406, 0.999), (0.585, 0.994)),
}
_TABLE_3 = {
    "w/o Hierarchy": (0.398, 0.995),
    "w/o Step Encoder": (0.334, 0.973),
    "w/o Recipe Encoder": (0.351, 0.994),
    "w/o Step Embedding": (0.369, 0.997),
    "w/o Field Embedding": (0.391, 0.994),
}


def published(corpus: str, task: str, method: str) -> float | None:
    if corpus == "solgel" and method in ABLATIONS:
        return _TABLE_3[method][TASKS.index(task)]
    if corpus in _COLUMNS and method in _TABLE_2:
        return _TABLE_2[method][_COLUMNS[corpus]][TASKS.index(task)]
    return None
