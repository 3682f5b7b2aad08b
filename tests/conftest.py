import atexit
import gc
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# Before any Hugging Face library is imported: private caches, and no request that a test did not set up.
_CACHE = tempfile.mkdtemp(prefix="recipenet-tests-")
atexit.register(shutil.rmtree, _CACHE, ignore_errors=True)
os.environ.update(
    HF_HOME=_CACHE,
    HF_HUB_OFFLINE="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_EVALUATE_OFFLINE="1",
    COLUMNS="200",
    OMP_NUM_THREADS="1",  # seeded results also depend on the number of threads
)
gc.set_threshold(*gc.get_threshold()[:2], 500)  # the imports make a million lasting objects

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from dataset_scripts import simulate  # noqa: E402
from modeling_recipenet import RecipeNetTokenizer  # noqa: E402
from recipenet.cli import main  # noqa: E402

ROOT = Path(__file__).parent.parent
LONGEST = "test_training", "test_docs", "test_outcomes", "test_publishing", "test_app"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not os.environ.get("RECIPENET_DATA"):
        pytest.skip("RECIPENET_DATA is not set")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Workers take whole files in this order, so the longest must not come last."""
    items.sort(key=lambda item: item.path.stem not in LONGEST)
    for item in items:
        if "run" in item.fixturenames:
            item.add_marker("slow")


def pytest_collection_finish():
    """Each training ends with a full collection, which would walk a million objects of the imported libraries."""
    gc.freeze()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def recipes():
    return list(simulate(300, seed=1))


@pytest.fixture(scope="session")
def cli():
    """Runs the command line in this process. Bad input raises SystemExit with the message."""
    return lambda *words: main([str(word) for word in words])


@pytest.fixture(scope="session")
def run():
    """Runs a Python command in a real process, and returns what it printed."""

    def run(*words, cwd=ROOT, **env):
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr[-4000:]
        return done.stdout

    return run


@pytest.fixture(scope="session")
def step_folder(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("steps") / "model"
    cli("train", "--output_dir", folder, "--num_train_epochs", 5, "--config", "num_members=2")
    return folder


@pytest.fixture(scope="session")
def paper_folder(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("paper") / "model"
    quick = ("--max_steps", 120, "--learning_rate", 1e-3, "--eval_steps", 120)
    cli("train", "--preset", "paper", "--output_dir", folder, *quick)
    return folder


@pytest.fixture(scope="session", params=["step_folder", "paper_folder"])
def any_folder(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def tokenizer(step_folder):
    return RecipeNetTokenizer.from_pretrained(step_folder)


@pytest.fixture(scope="session")
def any_tokenizer(any_folder):
    return RecipeNetTokenizer.from_pretrained(any_folder)
