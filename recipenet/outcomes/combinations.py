"""Pairs of usual values that training never had together, though chance alone would often have paired them.

They are kept as empty boxes with round edges, so they say where no recipe was, and not where one was.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from modeling_recipenet.config_parts import Column, Combination
from modeling_recipenet.grid import Grid

_SHARES = (0.2, 0.35, 0.5)  # of a column's values, from either end, that a range holds
_LEAST_EXPECTED = (6, 9, 14, 20, 30, 50, 80, 130)  # independent recipes that chance would put in a box: the first that
_FALSE_ALARMS = 0.02  # marks no more than this share of recipes that are left out
_MOST_COLUMNS = 100
_MOST_BOXES = 200
_OPEN = 1e30


def candidate_columns(plan: list[Column], first_piece_id: int) -> list[int]:
    """Those that are one value, one category or one operation as a user would write it."""
    return [
        index
        for index, column in enumerate(plan)
        if (column["statistic"] == "last" and "occurrence" not in column)
        or (
            column["statistic"] == "count"
            and not column.keys() & {"field", "after", "occurrence"}
            and len(column.get("tokens", ())) < 2
            and max(column.get("tokens", [0])) < first_piece_id
        )
    ][:_MOST_COLUMNS]


def find_combinations(plan: list[Column], table: NDArray, clusters: NDArray) -> list[Combination]:
    """The surest first."""
    ranges = [(index, *ends) for index, column in enumerate(plan) for ends in _ranges(column, table[:, index])]
    if not ranges:
        return []
    columns, lows, highs = map(np.array, zip(*ranges, strict=True))
    inside, present = (
        ((lows <= table[:, columns]) & (table[:, columns] <= highs)) * 1.0,
        ~np.isnan(table[:, columns]) * 1.0,
    )
    # The recipes of a group are no more evidence than one is.
    _, group, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    weights = 1 / sizes[group, None]
    margins = (inside * weights).T @ present
    expected = margins * margins.T / ((present * weights).T @ present).clip(1e-9) * (columns[:, None] < columns)
    count, total, squares = ((inside * group[:, None] ** power).T @ inside for power in range(3))
    is_of_one_group = (count > 0) & (count * squares == total**2)  # so it would be empty without that group

    for least in _LEAST_EXPECTED:
        marked = ((inside @ (is_of_one_group & (expected >= least))) * inside).any(axis=1)
        if marked.mean() <= _FALSE_ALARMS:
            break
    else:
        return []
    pairs, kept = np.argwhere((count == 0) & (expected >= least)), list[tuple[int, int]]()
    holds = (columns[:, None] == columns) & (lows[:, None] <= lows) & (highs[:, None] >= highs)
    for first, second in pairs[np.argsort(-expected[*pairs.T], kind="stable")].tolist():
        if len(kept) < _MOST_BOXES and not any(holds[a, first] and holds[b, second] for a, b in kept):
            kept.append((first, second))
    return [
        Combination(columns=[ranges[i][0] for i in pair], ranges=[list(ranges[i][1:]) for i in pair]) for pair in kept
    ]


def in_combinations(combinations: list[Combination], table: NDArray) -> NDArray:
    """[recipes, combinations]"""
    values = table[:, np.array([own["columns"] for own in combinations], int).reshape(-1, 2)]
    ends = np.array([own["ranges"] for own in combinations]).reshape(-1, 2, 2)
    return np.asarray(((ends[..., 0] <= values) & (values <= ends[..., 1])).all(axis=-1))


def _ranges(column: Column, values: NDArray) -> Iterator[tuple[float, float]]:
    if "field" not in column:
        yield 0.5, _OPEN
        return
    values = values[~np.isnan(values)].astype(float)
    grid = Grid.of(values)
    for end in np.unique(grid.nearest(np.quantile(values, _SHARES, method="lower"))).tolist():
        yield -_OPEN, end
    for end in np.unique(grid.nearest(np.quantile(values, 1 - np.array(_SHARES), method="higher"))).tolist():
        yield end, _OPEN
