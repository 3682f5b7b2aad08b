"""Draw each sheet in `layouts/` for the docs: `python examples/draw_pictures.py`."""

import csv
from html import escape
from itertools import accumulate
from pathlib import Path

_COLOURS = {"h": "#e2e8f0", ".": "#ffffff", "1": "#dbeafe", "2": "#ffedd5", "o": "#dcfce7"}
# A letter a cell: header, plain, step 1, step 2 or outcome.
_PAINT = {
    "row-per-step": "hhhhhh .1111o .2222o .1111o .2222o",
    "row-per-recipe": "hhhhhh hhhhhh .1122o .1122o",
    "row-per-field": "hhhhh .1111 .1111 .1111 .2222 .2222 .2222 ..ooo",
    "column-per-step": "hhh h12 h12",
    "column-per-recipe": "h.. h11 h11 h11 h22 h22 h22 hoo",
    "row-per-reading": "hhhhhh .11111 .11111 .11111 .22222 .22222 .11111 .11111",
    "packed-cells": "hhhhh ....o ....o",
}
_ROW, _LETTER, _MARGIN = 24, 7.2, 8  # pixels


def picture(rows: list[list[str]], paint: list[str]) -> str:
    widths = [round(max(map(len, column)) * _LETTER) + 3 * _MARGIN for column in zip(*rows, strict=True)]
    lefts, cells = list(accumulate(widths, initial=1)), []
    for number, (row, letters) in enumerate(zip(rows, paint, strict=True)):
        top = 1 + number * _ROW
        for text, letter, left, width in zip(row, letters, lefts[:-1], widths, strict=True):
            cells.append(
                f'<rect x="{left}" y="{top}" width="{width}" height="{_ROW}" fill="{_COLOURS[letter]}" '
                f'stroke="#94a3b8"/><text x="{left + _MARGIN}" y="{top + 16}">{escape(text)}</text>'
            )
    size = f'width="{lefts[-1] + 1}" height="{len(rows) * _ROW + 2}"'
    style = 'font-family="Arial, Helvetica, sans-serif" font-size="13" fill="#0f172a"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *cells, "</svg>\n"])


if __name__ == "__main__":
    root = Path(__file__).parent.parent
    for name, paint in _PAINT.items():
        rows = list(csv.reader((root / f"examples/layouts/{name}.csv").read_text("utf-8").splitlines()))
        (root / f"docs/pictures/{name}.svg").write_text(picture(rows, paint.split()), "utf-8")
