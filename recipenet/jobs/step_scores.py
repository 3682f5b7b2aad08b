"""The figures of the step tasks, as training and `recipenet evaluate` report them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from accelerate import PartialState

from modeling_recipenet import RecipeError, RecipeNetForPreTraining, RecipeNetTokenizer

from ..recipes.unseen import unseen_names
from ..scores import OURS
from ..scores.tally import Tally
from ..steps.scoring import cases_of, previous_step_table, score_steps
from ..training import TokenizedRecipes


def step_scores(
    model: RecipeNetForPreTraining,
    tokenizer: RecipeNetTokenizer,
    recipes: Sequence[Any],
    training: TokenizedRecipes | None,
    shared: bool = False,
) -> dict[str, Any]:
    """With `training`, a table of how often each operation followed the previous one there is scored too."""
    with PartialState().main_process_first() if shared else nullcontext():  # the others then read its cache
        test = TokenizedRecipes(recipes, tokenizer)
    size, unknown = len(model.config.operations), Counter[str]()
    ours, frequencies = ({task: Tally(size) for task in model.config.step_tasks} for _ in range(2))
    tables = {} if training is None else {task: previous_step_table(training, task, size) for task in ours}
    for part in test.parts():
        asked = {task: cases_of(part, task) for task in ours}
        unknown.update({task: int((cases.operations < 0).sum()) for task, cases in asked.items()})
        if not all(len(cases.operations) for cases in asked.values()):  # recipes of one step
            continue
        for task, probabilities in score_steps(model, part, shared).items():
            ours[task].add(probabilities, asked[task].operations)
            if tables:
                frequencies[task].add(tables[task][asked[task].previous], asked[task].operations)
    if not all(tally.cases.any() for tally in ours.values()):
        raise RecipeError("No held-out recipe has two or more known steps, so nothing can be scored. Add recipes.")
    tasks = {
        task: {
            "cases": int(tally.cases.sum()),
            "cases_with_unseen_operation": unknown[task],
            "methods": {
                OURS: tally.scores(),
                **({"previous step": frequencies[task].scores()} if tables else {}),
            },
        }
        for task, tally in ours.items()
    }
    return {"tasks": tasks, "unseen_in_test": unseen_names(recipes, tokenizer.vocabulary)}
