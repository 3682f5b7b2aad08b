"""The ways people arrange recipes in a table. Each module turns one of them into `Steps`."""

from dataclasses import replace

from modeling_recipenet.errors import RecipeError, quote

from ..roles import Roles
from ..steps import Steps
from ..table import Column, Table
from . import column_per_step, row_per_field, row_per_recipe, row_per_step

# The first that recognises a table reads it.
_LAYOUTS = {
    "row-per-field": row_per_field,
    "column-per-step": column_per_step,
    "row-per-recipe": row_per_recipe,
    "row-per-step": row_per_step,
}


def arrange(table: Table, roles: Roles) -> Steps:
    """The table's recipes in the common form."""
    left_out = dict(table.left_out)
    table = replace(table, columns=_distinct(roles.drop_ignored(table.columns, left_out), table), left_out=left_out)
    if not table.columns:
        raise RecipeError(f"{table.place} has no named column left to read. Check --header-row and --ignore.")
    name = "row-per-recipe" if roles.by_row else roles.options.layout
    name = name or next((name for name in _LAYOUTS if _LAYOUTS[name].recognises(table, roles)), None)
    if name is None:
        names = ", ".join(quote(column.name) for column in table.columns[:8])
        raise RecipeError(
            f"In {table.place}, no column is named like a recipe, a step or an operation ({names}), so a row could "
            "be a step or a recipe. Pass --recipe-id and --step, or --layout row-per-step or row-per-recipe."
        )
    return replace(_LAYOUTS[name].arrange(table, roles), layout=name)


def _distinct(columns: list[Column], table: Table) -> list[Column]:
    """`amount [g]` and `amount [mL]` keep their units in their names. Two columns of one header are an error."""
    headers = {column.header for column in columns}
    sharing: dict[tuple[str, str], list[Column]] = {}
    for column in columns:
        sharing.setdefault((column.over, column.name.partition(" (")[0]), []).append(column)
    renamed = {}
    for (over, _), same in sharing.items():
        distinct = {column.header for column in same}
        # pandas marks a repeated name with ".1".
        if not over and (len(distinct) < len(same) or f"{same[0].header}.1" in headers):
            raise RecipeError(f"{table.place} has several columns named {quote(same[0].name)}. Rename or number them.")
        # Beside "thickness (max)", the brackets in "thickness (min)" hold no unit.
        qualified = any(column.name.endswith(")") for column in same)
        for column in same if len(distinct) > 1 else ():
            unit = "" if qualified and column.header.endswith(f"({column.unit})") else column.unit
            renamed[column] = replace(column, name=column.header, unit=unit)
    return [renamed.get(column, column) for column in columns]
