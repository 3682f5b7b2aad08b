"""The web page, in a real headless Chromium."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from modeling_recipenet import parse_recipe
from recipenet import RecipeAssistant
from recipenet.app import launch
from recipenet.app.examples import made_up_examples
from recipenet.outcomes.predictor import Predictor

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
START = "Mixing: duration=0.5 h, media=water -> Drying: temperature=110 °C, duration=12 h"
MARKUP = "<img src=x onerror=window.ran=1>${window.ran=1}"

expect.set_options(timeout=60_000)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def visit():
    """Opens a page, and afterwards checks that its script never failed and that it asked no other host."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")

    @contextmanager
    def visit(url):
        page, faults = browser.new_page(viewport={"width": 1360, "height": 900}), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url))
        page.goto(url)
        yield settle(page)
        page.close()
        assert not faults

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*QUIET.split(), "--disable-sync"])
        yield visit
        browser.close()


@pytest.fixture(scope="module")
def served(step_folder):
    """`recipenet app` as a user starts it."""
    command = [sys.executable, "-u", "-m", "recipenet", "app", step_folder, "--port", str(free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def page(visit, served):
    with visit(served) as page:
        yield page


@pytest.fixture
def stored_page(visit, root):
    @contextmanager
    def stored_page(name):
        folder = str(root / "tests/format_version_1" / name)
        app = launch(folder, server_port=free_port(), prevent_thread_lock=True, quiet=True)
        try:
            with visit(app.local_url) as page:
                yield page
        finally:
            app.close(verbose=False)

    return stored_page


def settle(page):
    expect(page.locator(".rn")).to_have_attribute("aria-busy", "false")
    return page


def write(page, text):
    page.get_by_label("Or type it").fill(text)
    settle(page)


def cell(page, name):
    return page.get_by_label(name, exact=True)


def card(page, name):
    return page.get_by_role("region", name=name)


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)
    settle(page)


def download(page, name):
    page.get_by_text("Download results").click()
    with page.expect_download() as saved:
        page.get_by_role("button", name=name).click()
    return saved.value.path()


def test_it_serves_this_computer_alone_without_telemetry(served, page):
    assert served.startswith("http://127.0.0.1:")
    config = page.request.get(f"{served}/config").json()
    assert (config["analytics_enabled"], config["run_history"]) == (False, False)


def test_a_click_adds_a_suggestion_and_undo_takes_it_back(page, step_folder):
    write(page, START)
    best = RecipeAssistant.from_pretrained(step_folder).next_step(START)[0]
    first = card(page, "Next step").get_by_role("button").first
    expect(first).to_contain_text(best.operation)
    first.click()
    for name, value in best.as_step().items():
        expect(cell(page, f"Step 3, {name}")).to_have_value(value)
    expect(page.get_by_role("img", name="with their temperatures")).to_contain_text("110 °C")
    settle(page).get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Or type it")).to_have_value(START)
    settle(page).get_by_role("button", name="Sample whole endings").click()
    page.locator(".ending").first.click()
    expect(page.get_by_label("The recipe ends here")).to_be_checked()


def test_a_finding_is_marked_on_its_cell_and_a_click_corrects_it(page):
    write(page, START)
    temperature = cell(page, "Step 2, temperature")
    temperature.fill("1100")
    expect(temperature).to_have_attribute("data-mark", "finding")
    expect(temperature).to_be_focused()
    expect(page.locator("[data-mark=finding]")).to_have_count(1)
    expect(page.get_by_label("Or type it")).to_have_value(re.compile("temperature=1100 °C"))
    card(page, "Findings").get_by_role("button", name="Use 110 °C").click()
    expect(temperature).to_have_value("110 °C")
    expect(card(page, "Findings")).to_contain_text("Nothing stands out")


def test_rows_are_added_filled_moved_and_removed(page):
    write(page, "precursors=[BaCO3, TiO2] -> Mixing -> Heating")
    page.get_by_role("button", name="Add a step").click()
    expect(cell(page, "Step 3, operation")).to_be_focused()
    cell(page, "Step 3, speed").fill("300")
    card(settle(page), "Gaps").get_by_role("button", name="Milling").click()
    settle(page).get_by_role("button", name="Move step 3 up").click()
    settle(page).get_by_role("button", name="Remove step 1").click()
    typed = re.compile(r"^precursors=\[BaCO3, TiO2\] -> Milling: duration=\d h, speed=300 rpm -> Heating$")
    expect(page.get_by_label("Or type it")).to_have_value(typed)


def test_every_example_is_read(page):
    examples = page.get_by_label("Examples")
    for name, sign in (
        ("One with a digit too many", "[data-mark=finding]"),
        ("One with gaps to fill", "[aria-label=Gaps]"),
    ):
        examples.select_option(label=name)
        expect(settle(page).locator(sign).first).to_be_visible()
    page.get_by_role("button", name="Clear").click()
    expect(card(settle(page), "Next step").get_by_role("button").first).to_contain_text("Mixing")


def test_errors_stand_beside_the_input_and_markup_stays_text(page, tmp_path):
    write(page, "Mixing: duration")
    expect(page.locator("[data-problem=text]")).to_contain_text("expected name=value")
    write(page, f'Mixing: duration=80 °C -> "{MARKUP}"')
    expect(page.locator("[aria-invalid=true]")).to_have_count(2)
    expect(page.locator("[data-part=errors]")).to_contain_text('Step 1, duration: "80 °C" is a temperature')
    expect(page.locator("[data-part=errors]")).to_contain_text(MARKUP)
    expect(page.locator("[data-problem=text]")).to_be_hidden()
    write(page, f'Mixing: media="{MARKUP}"')
    expect(page.locator("[data-part=answers]")).to_contain_text(MARKUP)
    expect(card(page, "Findings")).to_contain_text(f'Read as unknown: media "{MARKUP}"')
    assert page.evaluate("window.ran") is None
    write(page, " -> ".join(["Mixing: duration=1 h"] * 76))
    expect(card(page, "Why")).to_contain_text("up to 150 values")
    write(page, " -> ".join(["Mixing"] * 201))
    expect(page.locator("[data-problem=text]")).to_contain_text("the page takes 200")
    (empty := tmp_path / "empty.csv").touch()
    upload(page, empty)
    expect(page.locator("[data-problem=page]")).to_have_text("empty.csv is empty. Save or export it again.")


def test_a_sheet_is_checked_compared_and_downloaded(page, tmp_path):
    sheet = tmp_path / "runs.csv"
    rows = "good,Mixing,,water\ngood,Drying,110,\n=1+1,Mixing,,water\n=1+1,Drying,1100,\n"
    sheet.write_text(f"run,operation,temperature [degC],media\n{rows}")
    upload(page, sheet)
    expect(page.locator(".sheet")).to_contain_text("runs.csv: 2 recipes, 1 with findings")
    page.get_by_label("Recipe of the sheet").select_option(label="=1+1 ⚠")
    expect(cell(page, "Step 2, temperature")).to_have_attribute("data-mark", "finding")
    expect(card(page, "Similar recipes")).to_contain_text("step 2 temperature 1100 °C → 110 °C")
    whole = pd.read_csv(download(page, "The whole sheet, CSV"), keep_default_na=False)
    assert whole["id"].tolist() == ["good", "'=1+1"]
    assert [text[:24] for text in whole["findings"]] == ["", "Step 2: Drying, 1100 °C:"]
    own = pd.read_excel(download(page, "This recipe, Excel"), engine="openpyxl")
    assert {"recipe", "finding", "next step", "similar"} < set(own["result"])


def test_a_prediction_and_its_explanation_follow_the_edits(stored_page, root):
    model = Predictor.from_pretrained(root / "tests/format_version_1/outcome")
    with stored_page("outcome") as page:
        write(page, text := "Mixing: duration=1 h -> Heating: temperature=900 °C, duration=4 h")
        for temperature in "700", "1600":
            cell(page, "Step 2, temperature").fill(temperature)
            row = model.predict([parse_recipe(text.replace("900", temperature))]).iloc[0]
            shown = card(settle(page), "Prediction").inner_text()
            ends = re.search(r"90% interval: (\S+) to (\S+) %", shown).groups()
            assert list(map(float, ends)) == pytest.approx([row["yield low [%]"], row["yield high [%]"]], abs=0.5)
            assert ("temperature 1600 °C (trained on" in shown) == (temperature == "1600")
            expect(card(page, "Why")).to_contain_text(f"yield: {row['yield [%]']:.4g} %")
            expect(card(page, "Why")).to_contain_text(f"Heating, temperature {temperature} °C")
        page.get_by_role("button", name="Explain grade").click()
        expect(card(page, "Why")).to_contain_text("grade = ")
        upload(page, root / "examples/simulated-new-runs.csv")
        assert len(pd.read_csv(download(page, "The whole sheet, CSV"))["yield [%]"].dropna()) == 5


def test_a_model_that_cannot_check_says_why_and_still_suggests(stored_page):
    with stored_page("paper") as page:
        expect(card(page, "Findings")).to_contain_text("The paper preset")
        expect(card(page, "Next step").get_by_role("button")).to_have_count(4)


def test_an_outcome_models_example_has_its_steps_in_their_usual_order(root):
    assistant = RecipeAssistant.from_pretrained(root / "tests/format_version_1/outcome")
    assistant.model.config.domain["order"] = order = ["Mixing", "Drying", "Milling", "Heating", "Quenching", "Shaping"]
    [example] = made_up_examples(assistant).values()
    assert [step["operation"] for step in example["steps"]] == order
