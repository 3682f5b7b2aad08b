"""What keeps a sheet from being read, as questions that a click settles."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from modeling_recipenet import RecipeError

from ..reading import ReadingOptions
from ..reading.account import Problem, Unsettled, settle
from ..reading.headers import header_names
from ..reading.sources import WORKBOOKS, load
from ..reading.sources.grid import Grid
from .wording import LABELS, options_named

Choice = dict[str, Any]  # options to add to the user's

COLUMN_ROLES = ("outcomes", "group", "ignore", "categorical", "formulas", "text", "lists", "recipe_level", "step_level")
_OPTIONS = {option.name: option for option in fields(ReadingOptions)}
_MOST_SHOWN = 8  # problems of one cause


class Control(NamedTuple):
    """A menu of an option's values, or without any, a box to type one in."""

    option: str
    label: str
    help: str
    values: Sequence[str]


class Question(NamedTuple):
    texts: list[str]
    more: int
    advice: str
    answers: list[tuple[str, Choice]]
    words: list[str]  # cells whose meaning can be typed
    controls: list[Control]


class Questions(NamedTuple):
    each: list[Question]
    all_at_once: Choice


def takes_several(option: str) -> bool:
    return option == "allow" or _OPTIONS[option].default == ()


def controls_for(paths: Sequence[Path], options: ReadingOptions, columns: Sequence[str] = ()) -> dict[str, Control]:
    """A control for every option. Unless a reading has found the `columns`, the likely header gives them."""
    grids = _grids(paths, options) if not columns or paths[0].suffix.lower() in WORKBOOKS else []
    columns = columns or list(dict.fromkeys(name for grid in grids for name in header_names(grid)))
    sheets = [grid.title for grid in grids] if len(grids) > 1 else []
    own = {"sheet": sheets, "outcome_table": [*(path.name for path in paths[1:]), *sheets]}
    found = {}
    for name, option in _OPTIONS.items():
        about = option.metadata
        values = own.get(name, about.get("choices") or (columns if "COLUMN" in about.get("metavar", "COLUMN") else ()))
        if values or name not in own:
            summary = about["help"].removesuffix(" Repeat it for several.")
            found[name] = Control(name, LABELS.get(name, name), summary, values)
    return found


def questions_of(error: RecipeError, controls: dict[str, Control]) -> Questions:
    causes = defaultdict(list)
    for problem in error.problems if isinstance(error, Unsettled) else [Problem(str(error))]:
        causes[problem.advice].append(problem)
    each = [_question(advice, problems, controls) for advice, problems in causes.items()]
    fixes = [problem.fix for problems in causes.values() for problem in problems if problem.fix]
    return Questions(each, _joined(fixes) if len(fixes) > 1 else {})


def answers_in(message: str) -> list[tuple[str, Choice]]:
    """The answers that a message spells out, such as a column to leave out."""
    return [_answer({option: [value]}) for option, value in options_named(message) if value and takes_several(option)]


def _question(advice: str, problems: list[Problem], controls: dict[str, Control]) -> Question:
    shown = problems[:_MOST_SHOWN]
    named = dict.fromkeys(option for option, _ in options_named(f"{shown[0].text} {advice}"))
    choices = [problem.fix for problem in shown if problem.fix]
    columns = [name for fix in choices for role in COLUMN_ROLES if takes_several(role) for name in fix.get(role, ())]
    words = [rule[:-1] for fix in choices for rule in fix.get("replace", ()) if rule.endswith("=")]
    open_ended = []
    for option in named:
        if values := _OPTIONS[option].metadata.get("choices"):
            choices += [
                {option: value} for value in [own for own in values if len(own) > 1 and own in advice] or values
            ]
        elif columns and option in COLUMN_ROLES:
            choices += [{option: [column] if takes_several(option) else column} for column in columns]
        elif option in controls and not (words and option == "replace"):
            open_ended.append(controls[option])
    answers = list(dict(map(_answer, choices)).items())
    texts, words = [problem.text for problem in shown], list(dict.fromkeys(words))[:_MOST_SHOWN]
    return Question(texts, len(problems) - len(shown), advice, answers, words, open_ended)


def _answer(choice: Choice) -> tuple[str, Choice]:
    parts = []
    for option, value in choice.items():
        values = list(map(str, value if isinstance(value, list | tuple) else [value]))
        listed = ", ".join(own.removesuffix("=") for own in values[:3]) + ", …" * (len(values) > 3)
        is_gap = option == "replace" and all(own.endswith("=") for own in values)
        parts.append(f"Read as empty: {listed}" if is_gap else f"{LABELS[option]}: {listed}")
    return "; ".join(parts), choice


def _joined(choices: list[Choice]) -> Choice:
    joined: Choice = {}
    for option, value in (item for choice in choices for item in choice.items()):
        joined[option] = [*joined.get(option, []), *value] if takes_several(option) else joined.get(option, value)
    return joined


def _grids(paths: Sequence[Path], options: ReadingOptions) -> list[Grid]:
    plain = ReadingOptions(separator=options.separator, encoding=options.encoding)
    with suppress(RecipeError):  # the questions say why it does not open
        loaded = settle(lambda tried: load(paths[0], tried), plain, paths[0], is_new=True)
        return loaded if isinstance(loaded, list) else []
    return []
