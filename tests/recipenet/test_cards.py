"""What a card says, and that users' text stays text in it."""

import re

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from recipenet.reports.markdown import front_matter, render

MARKUP = [
    "#",
    "-",
    "+",
    "=",
    "1",
    ".",
    ")",
    "[",
    "]",
    "(",
    "<b>",
    "*",
    "_",
    "`",
    "|",
    "\\",
    "&lt;",
    '"',
    " ",
    "\n",
    "a",
]
texts = st.lists(st.sampled_from(MARKUP), min_size=1, max_size=6).map("".join).filter(str.strip)


def data_card(description):
    about = {"description": description, "is_split_by_group": False, "limits": "", "citation": ""}
    return render("data_template.md", header="", name="owner/runs", about=about, parts={}, columns=[])


@given(texts)
@example("# of defects")
@example("1. pass yield")
@example("- drift")
@example("[a](b)")
def test_a_users_text_is_a_plain_paragraph(text):
    opening, paragraph = MarkdownIt().parse(data_card(text))[3:5]
    assert opening.type == "paragraph_open"
    assert [(part.type, part.content) for part in paragraph.children] == [("text", " ".join(text.split()))]


@given(texts)
def test_a_users_text_comes_back_from_a_header(text):
    first, line, last = front_matter({"label": text}).splitlines()
    assert (first, yaml.safe_load(line), last) == ("---", {"label": text}, "---")
    assert not re.search("[<`]", line)


@pytest.mark.parametrize("code", ["0080", "1e3", "0o7"])
def test_a_code_that_newer_yaml_reads_as_a_number_is_quoted(code):
    assert front_matter({"label": code, "score": 0.5}) == f'---\nlabel: "{code}"\nscore: 0.5\n---'


def test_a_card_says_what_its_answers_mean(root, step_folder, cli, tmp_path):
    offered = (step_folder / "README.md").read_text("utf-8")
    assert "`[END]` means that no step follows" in offered
    assert "means nothing" not in offered
    quick = ("--config", "num_members=1", "--config", "hidden_size=16", "--max_steps", 1)
    cli("train", root / "examples/simulated-runs.csv", "--ignore", "yield", *quick, "--output-dir", tmp_path)
    assert "Its answer means nothing" in (tmp_path / "README.md").read_text("utf-8")
