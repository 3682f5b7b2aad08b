import datasets
import pytest

from dataset_scripts import BUILDERS, load
from modeling_recipenet import RecipeError


@pytest.fixture
def count_recipes(tmp_path):
    return lambda: sum(load("solgel", cache_dir=tmp_path / "cache").num_rows.values())


@pytest.fixture
def data_folder(tmp_path, publish, monkeypatch):
    (tmp_path / "data" / "nested").mkdir(parents=True)
    monkeypatch.setenv("RECIPENET_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


def test_a_corpus_is_downloaded_once(publish, server, count_recipes):
    path = publish("solgel")
    assert count_recipes() == count_recipes() == 30
    assert server.requests == [f"/{path.name}"]


def test_a_damaged_download_is_refused_and_not_kept(publish, count_recipes, tmp_path):
    path = publish("solgel")
    intact = path.read_bytes()
    path.write_bytes(intact[:-10])
    with pytest.raises(RecipeError, match=f"damaged.*{BUILDERS['solgel'].SOURCE.sha256}"):
        count_recipes()
    assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file() and file.suffix != ".lock"]
    path.write_bytes(intact)
    assert count_recipes() == 30


def test_a_copy_in_a_sub_folder_of_the_data_folder_saves_the_download(publish, server, data_folder, count_recipes):
    path = publish("solgel")
    path.rename(data_folder / "nested" / path.name)
    assert count_recipes() == 30
    assert server.requests == []


def test_a_damaged_local_copy_is_named_and_left_alone_until_an_intact_one_is_found(publish, data_folder, count_recipes):
    path = publish("solgel")
    damaged = data_folder / "nested" / path.name
    damaged.write_bytes(b"another release")
    with pytest.raises(RecipeError, match="sha256") as error:
        count_recipes()
    assert str(damaged) in str(error.value)
    assert damaged.exists()
    path.rename(data_folder / path.name)
    assert count_recipes() == 30


def test_a_file_that_the_data_folder_lacks_is_downloaded(publish, data_folder, count_recipes):
    publish("solgel")
    assert count_recipes() == 30


@pytest.mark.parametrize("obstacle", ["server down", "file gone", "offline mode"])
def test_without_a_download_the_error_says_which_file_to_put_where(
    obstacle, publish, server, data_folder, count_recipes, monkeypatch
):
    path = publish("solgel")
    if obstacle == "server down":
        server.shutdown()
        server.server_close()
    elif obstacle == "file gone":
        path.unlink()
    else:
        monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    with pytest.raises(RecipeError) as error:
        count_recipes()
    assert BUILDERS["solgel"].SOURCE.url in str(error.value)
    assert f"named {path.name}, in {data_folder}" in str(error.value)

    monkeypatch.delenv("RECIPENET_DATA")
    with pytest.raises(RecipeError, match="set RECIPENET_DATA"):
        count_recipes()
