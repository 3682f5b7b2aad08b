from textwrap import dedent

import pytest


@pytest.fixture
def write(tmp_path):
    """Save indented text as a file."""

    def write(text, name="runs.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(dedent(text).lstrip("\n").encode(encoding))
        return path

    return write


@pytest.fixture
def workbook(tmp_path):
    """Save sheets, given as lists of rows, as an Excel file. `merges` are (top, left, bottom, right) in the first."""
    import xlsxwriter

    def workbook(merges=(), **sheets):
        path = tmp_path / "runs.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "[h]:mm:ss", "nan_inf_to_errors": True}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for merge in merges if name == next(iter(sheets)) else ():
                    sheet.merge_range(*merge, "")
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        return path

    return workbook
