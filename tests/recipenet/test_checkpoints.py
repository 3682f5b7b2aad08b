import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from transformers import PreTrainedModel

from modeling_recipenet import RecipeError, RecipeNetForPreTraining
from recipenet.checkpoints import find_checkpoint, load_checkpoint, save_checkpoint


def test_a_report_stays_as_long_as_its_weights_do(step_folder, tmp_path):
    folder = shutil.copytree(step_folder, tmp_path / "model")
    model, tokenizer = load_checkpoint(RecipeNetForPreTraining, folder)
    save_checkpoint(model, tokenizer, folder, overwrite=True)
    assert (folder / "report.json").exists()
    assert (folder / "README.md").exists()

    next(model.parameters()).detach().add_(1)
    save_checkpoint(model, tokenizer, folder, overwrite=True)
    assert not (folder / "report.json").exists()


def test_at_every_moment_of_a_save_the_folder_gives_one_whole_model(step_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(step_folder, tmp_path / "model")
    model, tokenizer = load_checkpoint(RecipeNetForPreTraining, folder)
    model.config.checking = {}
    next(model.parameters()).detach().add_(1)

    def found():
        return {path.name: path.read_bytes() for path in find_checkpoint(folder).glob("[!.]*") if path.is_file()}

    def watched(change):
        return lambda *args, **kwargs: (moments.append(found()), change(*args, **kwargs))[1]

    moments = [found()]
    for name in "rename", "replace", "unlink":
        monkeypatch.setattr(Path, name, watched(getattr(Path, name)))
    save_checkpoint(model, tokenizer, folder, overwrite=True, texts={"report.json": "{}"})
    old, new = moments[0], found()
    assert old in moments[1:]
    assert new in moments
    assert all(moment in (old, new) for moment in moments)


def test_what_a_killed_save_left_does_not_block_the_next(step_folder, tmp_path):
    (tmp_path / ".saving-abc/new").mkdir(parents=True)
    save_checkpoint(*load_checkpoint(RecipeNetForPreTraining, step_folder), tmp_path, overwrite=False)
    assert all(path.is_file() for path in tmp_path.iterdir())


def test_of_saves_into_one_folder_at_once_only_one_succeeds(step_folder, tmp_path):
    loaded = load_checkpoint(RecipeNetForPreTraining, step_folder)
    with ThreadPoolExecutor(4) as pool:
        saves = [pool.submit(save_checkpoint, *loaded, tmp_path / "model", overwrite=False) for _ in range(4)]
    refusals = [save.exception() for save in saves if save.exception()]
    assert len(refusals) == 3
    assert all("is in use" in str(refusal) or "is not empty" in str(refusal) for refusal in refusals)
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("outcome", [{}, {"name": "y"}, {"name": "y", "labels": 2}, {"center": 0, "spread": 1}])
def test_a_hand_edited_outcome_gets_a_message(step_folder, tmp_path, outcome):
    config = shutil.copytree(step_folder, tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"outcomes": [outcome]}))
    with pytest.raises(RecipeError, match='is in the "outcomes" of the config'):
        load_checkpoint(RecipeNetForPreTraining, config.parent)


@pytest.mark.parametrize("name", ["step", "outcome"])
def test_evaluate_loads_its_checkpoint_once(cli, root, monkeypatch, name):
    loads, load = [], PreTrainedModel.from_pretrained.__func__
    counted = classmethod(lambda cls, *args, **kwargs: (loads.append(cls), load(cls, *args, **kwargs))[1])
    monkeypatch.setattr(PreTrainedModel, "from_pretrained", counted)
    cli("evaluate", root / "tests/format_version_1" / name, root / "examples/simulated-runs.csv")
    assert len(loads) == 1


def test_a_terminal_code_in_a_name_is_shown_as_text(cli):
    with pytest.raises(SystemExit, match=r"no\\x1b\[2Jmodel"):
        cli("next", "no\x1b[2Jmodel", "Mixing")
