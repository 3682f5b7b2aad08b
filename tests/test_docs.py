"""The examples in the docs and docstrings run."""

import doctest
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for package in ("modeling_recipenet", "dataset_scripts", "recipenet")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


TRAINED = {}


def run_once(cli, words):
    """Several pages train the same model with the same command."""
    if words[0] != "train" or "--output-dir" not in words:
        return cli(*words)
    folder = Path(words[words.index("--output-dir") + 1]).resolve()
    if known := TRAINED.get(tuple(words)):
        return shutil.copytree(known, folder)
    cli(*words)
    TRAINED[tuple(words)] = folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_on_a_page_run_in_order(page, cli, step_folder, tmp_path, monkeypatch):
    """Python blocks, and the `$ recipenet` lines of console blocks. A page may assume `runs/simulated`."""
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    Path("runs").mkdir()
    Path("runs/simulated").symlink_to(step_folder)
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for command in re.findall(r"^\$ recipenet (.*)", code, re.MULTILINE):
                run_once(cli, shlex.split(command))


@pytest.mark.parametrize("module", MODULES)
def test_examples_in_docstrings_hold(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted
    assert not failed
