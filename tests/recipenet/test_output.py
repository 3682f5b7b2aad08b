"""Answers reach a file or another program whole, and with the user's own letters."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from transformers import pipeline

from modeling_recipenet import RecipeError
from recipenet.outcomes.export import as_csv, write_tables

IDS = ["α-400", "Öl 80°", "炉🔥"]


@pytest.fixture
def redirected(cli, monkeypatch):
    """The bytes that a command prints into a file on Windows."""

    def redirected(*words):
        with monkeypatch.context() as patch:
            patch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), "cp1252"))
            cli(*words)
        stdout.flush()
        return stdout.buffer.getvalue()

    return redirected


def test_a_code_page_changes_no_id(redirected, root, recipes, tmp_path):
    source, model = tmp_path / "new.json", root / "tests/format_version_1/outcome"
    plain = ({"id": name, "steps": recipe["steps"]} for name, recipe in zip(IDS, recipes, strict=False))
    source.write_text(json.dumps(list(plain)))
    printed = redirected("predict", model, source)
    assert pd.read_csv(io.BytesIO(printed))["id"].tolist() == IDS
    redirected("predict", model, source, "-o", tmp_path / "out.csv")
    assert printed == (tmp_path / "out.csv").read_bytes()
    assert [row["id"] for row in json.loads(redirected("predict", model, source, "--json").decode("ascii"))] == IDS
    endings = redirected("next", root / "tests/format_version_1/step", source, "--complete").decode("utf-8-sig")
    assert all(name in endings for name in IDS)


@pytest.mark.parametrize(
    ("cell", "is_escaped"),
    [
        *((cell, False) for cell in ("-1_A", "-20C", "-1.5", "a-1")),
        *((cell, True) for cell in ("-A1", "-1+A1", "-1_A(B1)", "-1 A", "-1_A\n=B1", " -1_A", "+1_A", "=1", "@a")),
    ],
)
def test_only_text_that_could_be_a_formula_is_escaped(cell, is_escaped):
    written = "".join(as_csv([pd.DataFrame({"id": [cell]})]))
    assert pd.read_csv(io.StringIO(written), dtype=str)["id"][0] == "'" * is_escaped + cell


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path):
    def tables():
        path.write_text("another run's")
        yield pd.DataFrame({"id": IDS})

    with pytest.raises(RecipeError, match="exists"):
        write_tables(tables(), path := tmp_path / "out.csv", overwrite=False)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["another run's"]


def test_a_table_takes_the_sheets_name_and_the_separator(tmp_path):
    table = pd.DataFrame({"id": IDS, "yield": [1.5, 2.5, 3.5]})
    write_tables([table], tmp_path / "out.xlsx", sheet="Runs")
    write_tables([table], tmp_path / "out.csv", separator=";")
    assert pd.read_excel(tmp_path / "out.xlsx", "Runs", engine="calamine").equals(table)
    assert pd.read_csv(tmp_path / "out.csv", sep=";").equals(table)


@pytest.mark.parametrize(
    ("task", "padding"),
    [
        ("text-classification", {"padding": True}),
        ("fill-mask", {"tokenizer_kwargs": {"padding": True}}),
        ("feature-extraction", {"tokenize_kwargs": {"padding": True}}),
    ],
)
def test_a_pipeline_answers_every_recipe_or_refuses(step_folder, task, padding):
    answer, texts = pipeline(task, step_folder), [f"{first} -> [MASK]" for first in ("Mixing", "Milling", "Heating")]
    columns = {"steps": [[{"operation": "Mixing"}, {"operation": "[MASK]"}]] * 3}
    for many in pd.Series(texts), np.array(texts), tuple(texts), Dataset.from_dict({"text": texts})["text"], columns:
        for options in {}, padding:
            with pytest.raises(RecipeError, match="as a list"):
                answer(many, **options)
    assert len(answer(texts, **padding)) == 3
    assert len(answer.tokenizer(pd.Series(texts), return_tensors="pt")["input_ids"]) == 3
