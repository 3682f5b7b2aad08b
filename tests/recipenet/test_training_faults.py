"""Kills, Ctrl-C and full disks: none costs the last good checkpoint, and `--resume` ends as an unbroken run does."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock, Timeout
from transformers import Trainer

from recipenet.system.disk import LOCK
from recipenet.training.resuming import SIGNATURE

pytestmark = pytest.mark.slow

SMALL = ("--config", "num_members=1", "--config", "hidden_size=16", "--config", "intermediate_size=512")
# It ends within an epoch, and at this rate the loss jumps about.
SCHEDULE = ("--num_train_epochs", 1.5, "--eval_steps", 3, "--learning_rate", 0.5, "--lr_scheduler_type", "constant")

# Python ignores SIGXFSZ, so a write past the limit fails as it does on a full disk. It would cut bytecode short too.
WITH_FULL_DISKS = """
import json, resource, sys
from recipenet.cli import main
for size, words in json.loads(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    try:
        main(words)
    except SystemExit as stop:
        print(stop)
"""

HOLD_LOCK = "import filelock, sys; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(flush=True); input()"


@pytest.fixture(scope="module")
def finished(cli, recipes, tmp_path_factory):
    """A command whose best checkpoint is not its last, which turns on the seed, and its run with all checkpoints."""
    place = tmp_path_factory.mktemp("faults")
    (place / "runs.json").write_text(json.dumps(recipes[:100]))
    for seed in range(2, 10):
        command = [
            str(word) for word in ("train", place / "runs.json", *SMALL, *SCHEDULE, "--seed", seed, "--output-dir")
        ]
        cli(*command, folder := place / f"unbroken{seed}", "--save_total_limit", 9)
        if files(folder)["model.safetensors"] != files(folder / "checkpoint-9")["model.safetensors"]:
            return command, folder
    pytest.fail("The last checkpoint is always the best. Raise the learning rate.")


@pytest.fixture(scope="module")
def command(finished):
    return finished[0]


@pytest.fixture(scope="module")
def unbroken(finished):
    return finished[1]


@pytest.fixture
def folder(unbroken, tmp_path):
    """That run just before its model was saved, moved to another place."""
    for work in unbroken.glob("*-*"):
        shutil.copytree(work, tmp_path / "run" / work.name)
    return tmp_path / "run"


@pytest.fixture
def assert_resumes(cli, command, unbroken, folder):
    def assert_resumes():
        cli(*command, folder, "--resume")
        assert files(folder)["model.safetensors"] == files(unbroken)["model.safetensors"]
        assert json.loads(files(folder)["report.json"])["tasks"] == json.loads(files(unbroken)["report.json"])["tasks"]
        assert {path.name for path in folder.iterdir()} == files(unbroken).keys()

    return assert_resumes


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def checkpoints(folder):
    return sorted(path.name for path in folder.glob("checkpoint-*"))


def cut_the_state_short(folder):
    state = folder / "checkpoint-9/trainer_state.json"
    state.write_bytes(state.read_bytes()[:200])


def half_delete_the_latest(folder):
    shutil.rmtree(folder / "checkpoint-9")
    (folder / "checkpoint-6/optimizer.pt").unlink()


def half_delete_the_best(folder):
    best = json.loads((folder / "checkpoint-9/trainer_state.json").read_text())["best_global_step"]
    (folder / f"checkpoint-{best}/model.safetensors").unlink()


def flip_a_bit_of_each(folder):
    for path in folder.glob("checkpoint-*/model.safetensors"):
        whole = path.read_bytes()
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 64]))


@pytest.mark.parametrize(
    "kill", [cut_the_state_short, half_delete_the_latest, half_delete_the_best, flip_a_bit_of_each]
)
def test_a_run_with_damaged_checkpoints_is_resumed_from(folder, assert_resumes, kill):
    kill(folder)
    assert_resumes()


def test_a_folder_in_use_is_left_alone_and_a_kill_frees_it(cli, command, folder, assert_resumes):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD_LOCK, folder / LOCK], **pipes) as other:
        other.stdout.readline()
        for flags in (), ("--resume",), ("--overwrite",):
            with pytest.raises(SystemExit, match="is in use by another run"):
                cli(*command, folder, *flags)
        other.kill()
    assert len(checkpoints(folder)) == 3
    assert_resumes()


def test_a_run_holds_a_new_folder_while_it_trains_and_leaves_none_if_it_fails(cli, command, tmp_path, monkeypatch):
    def train(*args, **kwargs):
        with pytest.raises(Timeout):
            FileLock(tmp_path / "new/run" / LOCK, blocking=False).acquire()
        raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "__init__", train)
    with pytest.raises(SystemExit, match="130"):
        cli(*command, tmp_path / "new/run")
    assert not list(tmp_path.iterdir())


def test_ctrl_c_leaves_whole_checkpoints_only(cli, command, folder, assert_resumes, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    shutil.rmtree(folder / "checkpoint-9")
    for moment, left in ("torch.save", [3, 6]), ("recipenet.training.saving.rotate_checkpoints", [3, 6, 9]):
        with monkeypatch.context() as patch:
            patch.setattr(moment, interrupt)
            with pytest.raises(SystemExit, match="130"):
                cli(*command, folder, "--resume")
        assert checkpoints(folder) == [f"checkpoint-{step}" for step in left]
    assert_resumes()


def test_a_stop_among_the_last_moves_is_resumed_from(cli, command, folder, assert_resumes, monkeypatch):
    def replace(path, target, move=Path.replace):
        if path.name == "config.json":
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        with pytest.raises(SystemExit, match="130"):
            cli(*command, folder, "--resume")
    with pytest.raises(SystemExit, match="Add --resume"):
        cli(*command, folder)
    assert_resumes()


@pytest.mark.parametrize(
    ("flag", "value", "before"), [("--learning_rate", 0.25, 0.5), ("--per_device_train_batch_size", 8, 16)]
)
def test_a_run_is_not_resumed_with_another_setting(cli, command, folder, flag, value, before):
    with pytest.raises(SystemExit, match=f"with {flag} {before}, and this run has {flag} {value}"):
        cli(*command, folder, "--resume", flag, value)


def test_files_are_on_disk_before_they_count(cli, command, folder, monkeypatch):
    """A checkpoint counts once it has its signature, and a model's file once it has moved into the folder."""
    synced, vouched = set(), []

    def watch(owner, name, files_of):
        act = getattr(owner, name)

        def watched(self, path):
            vouched.extend((file.name, identify(file.stat()) in synced) for file in files_of(self, Path(path)))
            return act(self, path)

        monkeypatch.setattr(owner, name, watched)

    def identify(status):
        return status.st_ino, status.st_mtime_ns

    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(identify(os.fstat(descriptor))))

    def vouched_for(source, target):
        if target.name == SIGNATURE:
            return [source, target.with_name("optimizer.pt"), target.with_name("trainer_state.json")]
        return [source] if target.parent == folder else []

    watch(Path, "replace", vouched_for)
    shutil.rmtree(folder / "checkpoint-9")
    cli(*command, folder, "--resume")
    assert {"optimizer.pt", "model.safetensors", "config.json", "report.json"} <= {name for name, _ in vouched}
    assert all(is_synced for _, is_synced in vouched)


def test_a_full_disk_gets_a_message_and_damages_nothing(run, command, unbroken, folder, assert_resumes, tmp_path):
    shutil.rmtree(folder / "checkpoint-9")
    earlier, latest = shutil.copytree(unbroken, tmp_path / "earlier"), files(folder / "checkpoint-6")
    size = len(latest["model.safetensors"])
    resume = [*command, str(folder), "--resume"]
    replace = [*command, str(earlier), "--overwrite", "--save_strategy", "no", "--seed", "1"]
    build = ["train", "--output-dir", str(tmp_path / "simulated")]
    # Full at the weights, at the optimizer's state, at the finished model, and at a data set's cache.
    tries = [(size // 2, resume), (size + 1, resume), (size // 2, replace), (20_000, build)]
    printed = run("-B", "-c", WITH_FULL_DISKS, json.dumps(tries), HF_DATASETS_CACHE=tmp_path / "cache")
    assert printed.count("If the disk is full") == 3
    assert "File too large" in printed.splitlines()[-1]
    assert not list((tmp_path / "cache").rglob("*.arrow"))
    assert checkpoints(folder) == ["checkpoint-3", "checkpoint-6"]
    assert files(folder / "checkpoint-6") == latest
    assert files(earlier) == files(unbroken)
    assert not list(earlier.glob(".*"))
    assert_resumes()


def test_a_loss_that_diverges_after_the_last_log_is_not_saved(cli, command, tmp_path):
    unwatched = ("--eval_strategy", "no", "--logging_strategy", "no", "--learning_rate", 1e30)
    with pytest.raises(SystemExit, match=r"diverged by step \d+.*--learning_rate below"):
        cli(*command, tmp_path, *unwatched)
    assert not files(tmp_path)
