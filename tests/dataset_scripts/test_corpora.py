import pytest

from dataset_scripts import RECIPE_FEATURES, SPLITS, load, split_of

MIXING = {"type": "MixingOperation", "token": "mixed", "conditions": None}


def record(*operations, doi="10.1000/ABC"):
    return {
        "doi": doi,
        "target": {
            "material_formula": "Li1-xCoO2",
            "composition": [{"elements": {"Li": "1-x", "Co": "1", "O": "2"}}, {"elements": {"O": "1"}}],
        },
        "precursors": [{"material_formula": formula} for formula in ("Li2CO3", "Co3O4", "Li2CO3")],
        "operations": operations,
    }


def reading(units, *values, low=None, high=None):
    return {"values": values, "min_value": low, "max_value": high, "units": units}


def heating(**conditions):
    return {"type": "HeatingOperation", "token": "calcined", "conditions": conditions}


@pytest.fixture
def build(publish, tmp_path):
    def build(name, *records):
        publish(name, records)
        return load(name, cache_dir=tmp_path / "cache")

    return build


def first_recipe(splits):
    return splits[split_of("10.1000/abc")][0]


CONDITIONS_2020 = {
    "heating_temperature": [reading("K", 1073.15)],
    "heating_time": [reading("min", 90)],
    "heating_atmosphere": ["air"],
    "mixing_device": None,
    "mixing_media": "water",
}
CONDITIONS_2019 = {
    "heating_temperature": [reading("C", 800)],
    "heating_time": [reading("h", 1.5)],
    "heating_atmosphere": ["air", "air"],
    "mixing_device": [],
    "mixing_media": ["water"],
}
CONDITIONS_SOLUTION = {
    "temperature": reading("°C", 800),
    "time": [reading("hours", 1.5)],
    "atmosphere": ["air"],
    "mixing_device": "",
    "mixing_media": "water",
}


@pytest.mark.parametrize(
    ("name", "operations"),
    [
        ("solgel", [MIXING, heating(**CONDITIONS_2020)]),
        ("solid-state", [MIXING, heating(**CONDITIONS_2020)]),
        ("solid-state-2019", [{**MIXING, "type": "Mixing"}, heating(**CONDITIONS_2019)]),
        (
            "solution",
            [
                {"type": "MixingOperation", "string": "mixed", "conditions": {"temperature": {}, "time": []}},
                {"type": "HeatingOperation", "string": "calcined", "conditions": CONDITIONS_SOLUTION},
            ],
        ),
    ],
)
def test_every_release_gives_the_same_recipe_for_the_same_synthesis(build, name, operations):
    splits = build(name, record(*operations))
    assert splits["train"].features == RECIPE_FEATURES
    assert first_recipe(splits) == {
        "id": f"{name}-0",
        "group": "10.1000/abc",
        "fields": {"target": "Li1-xCoO2", "precursors": ["Li2CO3", "Co3O4"], "elements": ["Li", "Co", "O"]},
        "steps": [
            {"operation": "Mixing", "verb": "mixed"},
            {
                "operation": "Heating",
                "verb": "calcined",
                "temperature": "800 °C",
                "duration": "1.5 h",
                "atmosphere": "air",
                "media": "water",
            },
        ],
        "finished": True,
        "outcomes": {},
    }


def test_a_temperature_is_the_mean_of_the_possible_readings(build):
    cases = [
        ([reading("°C", 700, 800), reading("K", 1173.15)], "800 °C"),
        ([reading("°C", low=600, high=700)], "650 °C"),
        ([reading("°C", high=700)], "700 °C"),
        ([reading("°C", 900, 100011001200)], "900 °C"),
        ([reading("K", 3673.15)], "3400 °C"),
        ([reading("°C", 0)], "0 °C"),
        ([reading("°C", -300)], None),
        ([reading("h", 5)], None),
    ]
    recipe = first_recipe(build("solgel", record(*(heating(heating_temperature=raw) for raw, _ in cases))))
    assert [step.get("temperature") for step in recipe["steps"]] == [expected for _, expected in cases]


def test_several_distinct_categories_become_a_list(build):
    start = {"type": "StartingSynthesis", "token": "prepared"}
    steps = first_recipe(build("solgel", record(start, heating(heating_atmosphere=["H2", "Ar", "H2"]))))["steps"]
    assert steps[0]["operation"] == "Starting"
    assert steps[1]["atmosphere"] == ["H2", "Ar"]


def test_what_was_dropped_is_counted_by_rule_and_stays_with_the_cached_rows(build):
    junk = heating(heating_temperature=[reading("°C", 9000, 8000, 7000), reading(None, 5)])
    records = [record(), record(MIXING), record(MIXING, MIXING, doi=None)]
    records.append(record(junk, heating(heating_time=[reading("day", 300)])))
    for splits in (build("solgel", *records), build("solgel", *records)):
        description = splits["test"].info.description
        assert "31 of 34 recipes" in description
        assert "fewer than 2 steps: 2" in description
        assert "without a DOI: 1" in description
        assert "outside -273 to 3500 °C: 3" in description
        assert "outside 0 to 5000 h: 1" in description
        assert "temperature readings without a usable unit: 1" in description


def test_a_publication_stays_in_one_split_however_its_doi_is_spelt(build):
    dois = [f"10.1000/{letter}" for letter in "abcdefABCDEF"]
    splits = build("solgel", *(record(MIXING, MIXING, doi=doi) for doi in dois))
    assert tuple(splits) == SPLITS
    assert all(split_of(group.upper()) == split for split in SPLITS for group in splits[split]["group"])


def test_a_licence_is_claimed_only_where_the_authors_state_one(build):
    unlicensed, licensed = build("solid-state")["train"].info, build("solution")["train"].info
    assert (unlicensed.license, licensed.license) == ("", "cc-by-4.0")
    assert "Kononova" in unlicensed.citation
    assert "Wang" in licensed.citation


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "recipes", "prefixes", "test_prefixes"),
    [("solgel", 9_221, 62_705, 11_879), ("solid-state-2019", 25_954, 114_091, 22_735)],
)
def test_real_corpora_have_the_documented_sizes(name, recipes, prefixes, test_prefixes):
    cases = {split: [len(steps) - 1 for steps in rows["steps"]] for split, rows in load(name).items()}
    assert sum(map(len, cases.values())) == recipes
    assert sum(map(sum, cases.values())) == prefixes
    assert sum(cases["test"]) == test_prefixes
