"""Oversized and repetitive input, read in a process that the system stops if it takes much memory or CPU time."""

import json
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

from modeling_recipenet import RecipeNetTokenizer
from recipenet.reading import read, read_recipes

CAPPED = """
import json, resource, sys, time
from pathlib import Path
from modeling_recipenet import RecipeError, RecipeNetTokenizer
from recipenet.reading import read_recipes

tokenizer = RecipeNetTokenizer.fit(["Heating: temperature=80 °C, gas=air"])
data = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (data + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 60,) * 2)
answers = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        tokenizer(path.read_text()) if path.suffix == ".line" else read_recipes(path)
        answers[path.name] = "read"
    except RecipeError as error:
        answers[path.name] = str(error)
print(json.dumps(answers))
"""
MANY = 400_000  # in quadratic time, each of these would take minutes
ACCENTS = "a" + "\u0301\u0316" * MANY
TEXTS = {
    "columns.csv": ("a," * 30_000 + "a\n1", "columns, and the limit is 20,000"),
    "cells.csv": ("a," * 10_000 + "a\n" + "1\r" * 100_000, "cells, and the limit is 500,000,000"),
    "steps.csv": ("run,step\n" + "".join(f"A,{n}\n" for n in range(5000)), "5,000 steps in one recipe"),
    "fields.csv": ("run,field,value\n" + "".join(f"{n},f{n},1\n" for n in range(50_000)), "50,000 fields"),
    "name.csv": (f"run,field,value\nA,{'x' * 2000},1", "2,000 characters"),
    "digits.csv": (f"run,{'1' * MANY}x,load\n,,[kg]\nA,1,2", "400,001 characters"),
    "accents.csv": (f"run,step,gas\nA,1,{ACCENTS}", "800,001 characters"),
    "unclosed list.csv": ("run,step,gas\nA,1,[" + "'Ar' " * 100, "read"),
    "sparse.json": (json.dumps({f"a{n}": {f"b{n}": 1} for n in range(30_000)}), "30,001 columns"),
    "records.jsonl": ("".join(f'{{"a{n}": 1}}\n' for n in range(30_000)), "30,000 columns"),
    "deep.json": ("[" * MANY, "cannot be read"),
    "long.line": ("x" * 2_000_000, "the limit is 1,000,000"),
    "steps.line": ("Heating -> " * 5000 + "Heating", "5,001 steps"),
    "values.line": ("Heating: gas=[" + "air, " * 5000 + "air]", "5,001 values"),
    "accents.line": (f"Heating: gas={ACCENTS}", "read"),
    "spaces.line": (f"{' ' * MANY}Heating{' ' * MANY}=", "expected a value"),
    "quotes.line": ('Heating: gas="' + '\\"' * MANY, "expected a value"),
    "dashes.line": ("-" * MANY, "does not know the operation"),
}
PACKED = {
    "huge.csv": "bytes, and the limit is 2,147,483,648",
    "far cell.xlsx": "reaches as far as",
    "far space.xlsx": "reaches as far as CL1000000",
    "unpacks.xlsx": "unpacked, has",
    "cells.parquet": "cells, and the limit is 500,000,000",
}


@pytest.fixture(scope="module")
def answers(run, tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the cap is set as Linux sets it")
    folder = tmp_path_factory.mktemp("oversized")
    for name, (text, _) in TEXTS.items():
        (folder / name).write_bytes(text.encode())
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(2**31 + 1)  # a hole, which takes no disk
    with xlsxwriter.Workbook(folder / "far cell.xlsx", {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "run")
        sheet.write(100_000, 16_000, 1)
    with xlsxwriter.Workbook(folder / "far space.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["run", "A"])
        sheet.write("CL1000000", " ")
    with zipfile.ZipFile(folder / "unpacks.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = 2**32
    empty = pa.nulls(1_000_000)
    parquet.write_table(pa.table({f"c{n}": empty for n in range(501)}), folder / "cells.parquet")
    return json.loads(run("-X", "utf8", "-c", CAPPED, folder))


@pytest.mark.parametrize("name", [*TEXTS, *PACKED])
def test_oversized_input_is_answered_within_the_caps(answers, name):
    assert (PACKED.get(name) or TEXTS[name][1]) in answers[name]


ROUTE = pd.DataFrame({"run": np.repeat(["A", "B"], 1000), "step": [*range(1, 1001)] * 2, "load": range(2000, 0, -1)})
ROUTE["operation"] = np.where(ROUTE["step"] % 2, "Etch", "Clean")
LONG = ROUTE.melt(["run", "step"], var_name="field")
WIDE = ROUTE.set_index(["run", "step"]).unstack()
LAYOUTS = {
    "row-per-step": ROUTE,
    "row-per-field": LONG,
    "column-per-step": LONG.set_index(["run", "field", "step"])["value"].unstack().add_prefix("Step ").reset_index(),
    "row-per-recipe": WIDE.set_axis([f"Step {step} {name}" for name, step in WIDE], axis=1).reset_index(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_route_of_a_thousand_steps_is_read_and_tokenized(layout, tmp_path):
    LAYOUTS[layout].to_csv(tmp_path / "route.csv", index=False)
    recipes = read_recipes(tmp_path / "route.csv")
    assert recipes[1]["steps"] == ROUTE[1000:][["operation", "load"]].to_dict("records")
    assert max(RecipeNetTokenizer.fit(recipes)(recipes[1])["step_ids"]) == 1001


def test_a_file_read_in_pieces_gives_the_same_recipes(root, monkeypatch):
    whole = read_recipes(root / "examples/simulated-runs.csv")
    monkeypatch.setenv("RECIPENET_CHUNK_VALUES", "200")
    batches = list(read(root / "examples/simulated-runs.csv").batches())
    assert len(batches) > 20
    assert [recipe for batch in batches for recipe in batch] == whole
