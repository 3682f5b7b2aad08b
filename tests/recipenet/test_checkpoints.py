import shutil

import pytest

from modeling_recipenet import RecipeNetForPreTraining
from recipenet.checkpoints import load_checkpoint, save_checkpoint


def test_a_report_stays_as_long_as_its_weights_do(step_folder, tmp_path):
    folder = shutil.copytree(step_folder, tmp_path / "model")
    model, tokenizer = load_checkpoint(RecipeNetForPreTraining, folder)
    save_checkpoint(model, tokenizer, folder, overwrite=True)
    assert (folder / "report.json").exists()
    assert (folder / "README.md").exists()

    next(model.parameters()).detach().add_(1)
    save_checkpoint(model, tokenizer, folder, overwrite=True)
    assert not (folder / "report.json").exists()


def test_a_terminal_code_in_a_name_is_shown_as_text(cli):
    with pytest.raises(SystemExit, match=r"no\\x1b\[2Jmodel"):
        cli("next", "no\x1b[2Jmodel", "Mixing")
