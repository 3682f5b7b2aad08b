"""The figures of the step tasks, as training and `recipenet evaluate` report them."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from accelerate import PartialState

from modeling_recipenet import RecipeError, RecipeNetForPreTraining, RecipeNetTokenizer

from ..metrics import ClassScores
from ..steps.scoring import cases_of, previous_step_baseline, score_steps
from ..training import TokenizedRecipes
from ..unseen import unseen_names


def step_scores(
    model: RecipeNetForPreTraining,
    tokenizer: RecipeNetTokenizer,
    recipes: Sequence[Any],
    training: TokenizedRecipes | None,
    shared: bool = False,
) -> dict[str, Any]:
    """With `training`, a table of how often each operation followed the previous one there is scored too."""
    with PartialState().main_process_first() if shared else nullcontext():  # the others then read its cache
        test, tasks = TokenizedRecipes(recipes, tokenizer), {}
    asked = {task: cases_of(test, task) for task in model.config.step_tasks}
    if not all((cases.operations >= 0).any() for cases in asked.values()):
        raise RecipeError("No held-out recipe has two or more known steps, so nothing can be scored. Add recipes.")
    for task, probabilities in score_steps(model, test, shared).items():
        cases, methods = asked[task], {"RecipeNet": probabilities}
        known = cases.operations >= 0
        if training is not None:
            methods["previous step"] = previous_step_baseline(cases_of(training, task), cases, probabilities.shape[1])
        tasks[task] = {
            "cases": int(known.sum()),
            "cases_with_unseen_operation": int((~known).sum()),
            "methods": {
                name: ClassScores().compute(predictions=answers[known], references=cases.operations[known])
                for name, answers in methods.items()
            },
        }
    return {"tasks": tasks, "unseen_in_test": unseen_names(recipes, tokenizer.vocabulary)}
