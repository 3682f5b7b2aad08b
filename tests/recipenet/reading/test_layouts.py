import json

import pandas as pd
import pytest

from modeling_recipenet import RecipeError
from recipenet.reading import ReadingOptions, read, read_recipes

RECIPES = [
    {
        "id": "007",
        "finished": True,
        "fields": {"substrate": "glass"},
        "steps": [
            {"operation": "Mixing", "temperature": "25 °C", "duration": "5 min"},
            {"operation": "Heating", "temperature": "80.5 °C", "duration": "20 min"},
        ],
        "outcomes": {"yield": "82 %"},
    },
    {
        "id": "B",
        "finished": True,
        "fields": {"substrate": "silicon"},
        "steps": [{"operation": "Mixing", "temperature": "30 °C"}],
        "outcomes": {},
    },
]
TABLES = {
    "a row a step": """
        recipe_id,step,operation,temperature [degC],duration [min],substrate,yield [%]
        007,1,Mixing,25,5,glass,82
        007,2,Heating,80.5,20,glass,82
        B,1,Mixing,30,,silicon,
    """,
    "ids and outcomes written once": """
        Run,Operation,temperature,duration,substrate,yield
        007,Mixing,25 °C,5 min,glass,
        ,Heating,80.5 °C,20 min,glass,82%
        B,Mixing,30°C,-,silicon,n/a
    """,
    "step 10 after step 9, rows shuffled": """
        batch,step,operation,temperature (C),duration,duration unit,substrate,yield (%)
        007,10,Heating,80.5,20,min,glass,82
        B,9,Mixing,30,,,silicon,
        007,9,Mixing,25,5,min,glass,82
    """,
    "timestamps and a units row": """
        run,started,operation,temperature,duration,substrate,yield
        ,,,°C,[min],,%
        007,13.01.2024 10:00,Heating,80.5,20,glass,82
        007,13.01.2024 9:00,Mixing,25,5,glass,82
        B,01.02.2024 8:00,Mixing,30,,silicon,
    """,
    "operations in the step column": """
        run,step,temperature [C],duration [min],substrate,yield [%]
        007,Step 2: Heating,80.5,20,glass,82
        007,Step 1: Mixing,25,5,glass,82
        B,Step 1: Mixing,30,,silicon,
    """,
    "numbered columns": """
        run,substrate,op_1,temperature_1 [C],duration_1 [min],op_2,temperature_2 [C],duration_2 [min],yield [%]
        007,glass,Mixing,25,5,Heating,80.5,20,82
        B,silicon,Mixing,30,,,,,
    """,
    "columns that say step": """
        run,substrate,Step 1,Step 1 temperature,Step 1 duration,Step 2,Step 2 temperature,Step 2 duration,yield
        007,glass,Mixing,25 C,5 min,Heating,80.5 C,20 min,82 %
        B,silicon,Mixing,30 C,,,,,
    """,
    "two header rows": """
        ,,Step 1: Mixing,,Step 2: Heating,,
        run,substrate,temperature [C],duration [min],temperature [C],duration [min],yield [%]
        007,glass,25,5,80.5,20,82
        B,silicon,30,,,,
    """,
    "operations above names above units": """
        run,substrate,Mixing,,Heating,,yield
        ,,temperature,duration,temperature,duration,
        ,,°C,min,°C,min,%
        007,glass,25,5,80.5,20,82
        B,silicon,30,,,,
    """,
    "a row a field": """
        recipe,step,operation,field,value,unit
        007,,,substrate,glass,
        007,2,Heating,temperature,80.5,°C
        007,2,Heating,duration,20,min
        007,1,Mixing,temperature,25,°C
        007,1,Mixing,duration,5,min
        007,,,yield,82,%
        B,1,Mixing,temperature,30,°C
        B,,,substrate,silicon,
    """,
    "a row a field, with columns beside": """
        recipe,step,parameter,value,substrate,yield [%]
        007,1,operation,Mixing,glass,82
        007,1,temperature [C],25,glass,82
        007,1,duration [min],5,glass,82
        007,2,operation,Heating,glass,82
        007,2,temperature [C],80.5,glass,82
        007,2,duration [min],20,glass,82
        B,1,operation,Mixing,silicon,
        B,1,temperature [C],30,silicon,
    """,
    "steps across, recipes stacked": """
        recipe,Attribute,Unit,Step 1: Mixing,Step 2: Heating
        007,temperature,°C,25,80.5
        007,duration,min,5,20
        007,substrate,,glass,glass
        007,yield,%,,82
        B,temperature,°C,30,–
        B,substrate,,silicon,–
    """,
}


def undated(recipes):
    return [{key: value for key, value in recipe.items() if key != "time"} for recipe in recipes]


@pytest.mark.parametrize("table", TABLES)
def test_every_layout_gives_the_same_recipes(write, table):
    assert undated(read_recipes(write(TABLES[table]), outcomes=["Yield"])) == RECIPES


@pytest.mark.parametrize("table", TABLES)
def test_a_model_trained_on_one_layout_reads_the_others(write, table):
    saved = json.loads(json.dumps(read(RECIPES).schema))
    assert undated(read(write(TABLES[table]), saved=saved)) == RECIPES


@pytest.mark.parametrize("table", TABLES)
def test_a_frame_reads_as_its_file(write, table):
    header = [0, 1] if table in ("two header rows", "operations above names above units") else 0
    frame = pd.read_csv(write(TABLES[table]), header=header, dtype=str)
    assert undated(read_recipes(frame, outcomes="yield")) == RECIPES


@pytest.mark.parametrize(
    "header",
    [
        "Attribute,Step 1: Mixing,Step 2: Heating",
        ",1. Mixing,2. Heating",
        "Parameter,Mixing,Heating",
        "Step,1,2\nOperation,Mixing,Heating",
    ],
)
def test_fields_down_and_steps_across_are_one_recipe(write, header):
    [recipe] = read_recipes(write(f"{header}\nTemperature,25∘C,80∘C\nPressure,–,2.5 bar\n"))
    assert recipe["id"] == "runs"
    assert recipe["steps"] == [
        {"operation": "Mixing", "Temperature": "25 °C"},
        {"operation": "Heating", "Temperature": "80 °C", "Pressure": "2.5 bar"},
    ]


def test_each_step_keeps_its_own_unit_and_formulas_are_not_steps(write):
    [recipe] = read_recipes(write("run,N2,O2,time1 [min],gas1,time2 [h],gas2,bias2\nA,3,4,5,Ar,6,air,7"))
    assert recipe["fields"] == {"N2": 3, "O2": 4}
    assert recipe["steps"] == [{"time": "5 min", "gas": "Ar"}, {"time": "6 h", "gas": "air", "bias": 7}]


@pytest.mark.parametrize("table", ["run,T1,t1,T2,t2\nA,1,2,3,4", "run,Step 1,,Step 2,\n,T,t,T,t\nA,1,2,3,4"])
def test_capital_t_is_not_small_t(write, table):
    assert read_recipes(write(table))[0]["steps"] == [{"T": 1, "t": 2}, {"T": 3, "t": 4}]


def test_columns_that_differ_only_in_brackets_stay_apart(write):
    [recipe] = read_recipes(write("step,gap (min),gap (max),dose [g],dose [mL]\n1,1,2,3,4"))
    assert recipe["steps"] == [{"gap (min)": 1, "gap (max)": 2, "dose [g]": "3 g", "dose [mL]": "4 mL"}]


def test_numbered_heaters_of_a_step_stay_fields(write):
    [recipe] = read_recipes(write("step,H1,H2,T1,T2\n1,1,2,3,4\n2,5,6,7,8"))
    assert recipe["steps"][1] == {"H1": 5, "H2": 6, "T1": 7, "T2": 8}


def test_a_column_after_the_last_step_label_does_not_invent_a_step(write):
    recipes = read_recipes(write(",Step 1,,Step 2,,\nrun,a,b,a,b,purity\nA,1,2,3,4,9\nB,1,2,,,8"))
    assert [(len(recipe["steps"]), recipe["fields"]) for recipe in recipes] == [(2, {"purity": 9}), (1, {"purity": 8})]


def test_a_flat_table_with_outcomes_has_one_step_a_recipe(write):
    recipes = read_recipes(write("speed,load,wear\n4,2,3\n5,5,6"), outcomes="wear")
    assert [(r["id"], r["steps"]) for r in recipes] == [
        ("1", [{"speed": 4, "load": 2}]),
        ("2", [{"speed": 5, "load": 5}]),
    ]


def test_the_column_that_has_each_step_once_names_the_recipes(write):
    reading = read(write("recipe,run,step,load\nstd,1,1,5\nstd,1,2,6\nstd,2,1,7"))
    assert [recipe["id"] for recipe in reading.recipes] == ["1", "2"]
    assert "recipe" in reading.left_out


def test_flags_name_unconventional_columns(write):
    path = write("Los,Scheibe,Nr,Art,was,wert\nL,1,2,Heat,T,80\nL,1,1,Mix,T,20\nL,2,1,Mix,T,25")
    options = {"recipe_id": ["los", "scheibe"], "step": "nr", "operation": "art", "group": "Los"}
    recipes = read_recipes(path, field_column="was", value_column="wert", **options)
    assert [(recipe["id"], recipe["group"]) for recipe in recipes] == [("L/1", "L"), ("L/2", "L")]
    assert recipes[0]["steps"] == [{"operation": "Mix", "T": 20}, {"operation": "Heat", "T": 80}]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("speed,load\n4,2\n5,4", "could be a step or a recipe.*--layout"),
        ("lot,sample,operation\n1,1,Mix\n2,1,Heat", '"sample" or "lot".*--recipe-id'),
        ("run,step,load\nA,1,5\nA,1,6", 'row 3, "step".*"A" has step "1" twice.*row 2'),
        ("run,step,load\nA,1,5\nA,,6", 'row 3, "step": the cell is empty'),
        ("run,step,load\nA,1,5\nA,end,6", '"end" is not a step number'),
        ("run,op_1,op_2\nA,Mix,Heat\nA,Mix,Dry", 'row 3.*"A" has two rows'),
        (",,Step 2,,Step 1,\nwear,gas,power,load,speed,run\n1,2,3,4,5,A", '"gas" has no step above it'),
        (",,Mixing,,,Heating,\nrun,x,y,z,x,y,z\nA,1,2,3,4,5,6", '"x" has no step above it'),
        (",Step 1,,,,Step 2,\n,Salt,,Water,,Salt,\nrun,x,y,x,y,x,y\nA,1,2,3,4,5,6", '"Step 1" over "Salt"'),
        (",Step 1,,Step 2,\nrun,load,,load,\n,set,actual,set,actual\nA,1,2,3,4", '"Step 1" over "load"'),
        ("run,operation\nA,Mix\na,Heat", "row 3.*only in case"),
        ("run,date,time,op\nA,2024-01-31,14:00:00,Heat\nA,2024-01-31,09:00:00,Mix", "time of day.*--step-level"),
        ("run,step,load\nA,2.9,5\nA,2.10,6", "Number the steps"),
        ("run,step,field,value\nA,1,T,5\nA,1,T,6", 'row 3.*"T" twice'),
        ("run,step,field,value\nA,1,T,5\nA,,P,6\nA,2,T,7", 'row 3: "P" has no step'),
        ("run,date,operation\nA,01/02/2024,Mix\nA,02/01/2024,Heat", "--date-order"),
    ],
)
def test_an_ambiguous_table_stops_with_its_cause(write, table, message):
    with pytest.raises(RecipeError, match=message):
        read_recipes(write(table))


def test_date_order_settles_the_order_of_steps(write):
    path = write("run,date,operation\nA,01/02/2024,Mix\nA,02/01/2024,Heat")
    firsts = [
        read_recipes(path, date_order=order)[0]["steps"][0]["operation"] for order in ("day-first", "month-first")
    ]
    assert firsts == ["Heat", "Mix"]


@pytest.mark.parametrize(
    ("table", "field", "row"),
    [
        ("step 10 after step 9, rows shuffled", None, 2),
        ("numbered columns", "duration", 2),
        ("a row a field", "duration", 4),
    ],
)
def test_a_value_can_be_traced_to_its_row(write, table, field, row):
    reading = read(write(TABLES[table]), ReadingOptions(outcomes="yield"))
    assert reading.locate(0, 1, field) == f"runs.csv, row {row}"


MIX_AND_HEAT = [{"operation": "Mixing", "speed": 1, "load": 2}, {"operation": "Heating", "speed": 3, "load": 4}]


@pytest.mark.parametrize(
    "header",
    [
        ",Step 1,,Step 2,,\n,Mixing,,Heating,,\nrun,speed,load,speed,load,wear",
        ",Mixing,,Heating,,\n,Step 1,,Step 2,,\nrun,speed,load,speed,load,wear",
        "run,Step 1,,Step 2,,wear\n,Mixing,,Heating,,\n,speed,load,speed,load,",
        ",Step 1,Step 1,Step 2,Step 2,Results\n,Mixing,Mixing,Heating,Heating,\nrun,speed,load,speed,load,wear",
        "Operator,Ann,Shift,late,,\n,Mixing,,Heating,,\nrun,speed,load,speed,load,wear",
        "Furnace log,,,,,\n\n,Step 1: Mixing,,Step 2: Heating,,\nrun,speed,load,speed,load,wear",
        "run,Mixing_speed,Mixing load,speed_Heating,Heating_load,wear",
    ],
)
def test_headers_that_name_operations_give_steps(write, header):
    [recipe] = read_recipes(write(f"{header}\nA,1,2,3,4,9"), outcomes="wear")
    assert (recipe["id"], recipe["steps"], recipe["outcomes"]) == ("A", MIX_AND_HEAT, {"wear": 9})


def test_operations_are_steps_though_they_share_no_field(write):
    [recipe] = read_recipes(write(",Mixing,,Heating,,Results\nrun,speed,load,power,gas,wear\nA,1,2,3,air,9"))
    assert (recipe["steps"][1], recipe["fields"]) == ({"operation": "Heating", "power": 3, "gas": "air"}, {"wear": 9})


def test_a_frame_may_have_units_as_its_third_level():
    header = [(step, name, unit) for step in ("Step 1", "Step 2") for name, unit in (("load", "kg"), ("hold", "min"))]
    [recipe] = read_recipes(pd.DataFrame([[1, 2, 3, 4]], columns=pd.MultiIndex.from_tuples(header)))
    assert recipe["steps"][1] == {"load": "3 kg", "hold": "4 min"}


def test_a_flag_or_a_saved_model_places_a_column_after_the_last_label(write):
    path = write(",Step 1,,Step 2,,\nrun,speed,load,speed,load,gas\nA,1,2,3,4,air")
    with pytest.raises(RecipeError, match=r'"gas" could belong to "Step 2".*--step-level.*--recipe-level'):
        read(path)
    of_step, of_recipe = (read(path, ReadingOptions(**{flag: "gas"})) for flag in ("step_level", "recipe_level"))
    assert (of_step.recipes[0]["steps"][1]["gas"], of_recipe.recipes[0]["fields"]) == ("air", {"gas": "air"})
    for reading in (of_step, of_recipe):
        assert read(path, saved=reading.schema).recipes == reading.recipes


def test_a_model_keeps_the_order_of_steps_that_only_columns_gave(write):
    saved = read(write("run,mixing_speed,heating_load,inlet_gas\nA,1,2,air")).schema
    assert saved["roles"]["step_order"] == ["mixing", "heating"]
    [recipe] = read(write("inlet_gas,heating_load,mixing_speed\nair,2,1"), saved=saved).recipes
    assert recipe["steps"] == [{"operation": "mixing", "speed": 1}, {"operation": "heating", "load": 2}]
    assert recipe["fields"] == {"inlet_gas": "air"}


def test_labels_above_a_row_a_step_tell_equal_names_apart(write):
    [recipe] = read_recipes(write("step,heat,,load,\n,set,actual,set,actual\n1,1,2,3,4"))
    assert recipe["steps"] == [{"heat set": 1, "heat actual": 2, "load set": 3, "load actual": 4}]


def test_dates_that_lost_their_format_still_order_the_steps(write):
    [recipe] = read_recipes(write("run,started,operation\nA,45304.5,Heat\nA,45304.375,Mix"))
    assert recipe["steps"] == [{"operation": "Mix"}, {"operation": "Heat"}]


def test_statistics_below_a_row_a_recipe_are_no_recipes(write):
    path = write("run,op_1,op_2,wear\nA,Mix,Heat,1\nB,Mix,Dry,3\nAverage,,,2\nStd dev,,,1.4")
    assert [recipe["id"] for recipe in read_recipes(path)] == ["A", "B"]
