"""The strong LightGBM peer for the step tasks."""

from collections.abc import Mapping
from typing import Literal, Self, get_args

import lightgbm
import numpy as np

from recipenet.scores.tally import log_loss

from .step_features import Recipes, StepFeatures, Steps

Task = Literal["next-step", "masked-step", "temperature", "temperature-given-verb"]
TASKS: tuple[Task, ...] = get_args(Task)

_PARAMETERS = {
    "learning_rate": 0.04,
    "num_leaves": 31,
    "min_data_in_leaf": 60,
    "feature_fraction": 0.4,
    "lambda_l2": 10,
    "cat_smooth": 30,
    "cat_l2": 30,
    "deterministic": True,
    "force_col_wise": True,  # otherwise LightGBM picks a layout by timing both, and runs differ
    "verbosity": -1,
}
# On both corpora's validation parts, Huber's loss gives a lower MAE than L1 or L2 does.
_REGRESSION = {"objective": "huber", "alpha": 100, "metric": "l1"}
_MAX_ROUNDS = 10_000
_PATIENCE = 60


def boost(
    training: lightgbm.Dataset, validation: lightgbm.Dataset, objective: Mapping[str, object], seed: int
) -> lightgbm.Booster:
    """Add trees until `validation` stops improving."""
    return lightgbm.train(
        {**_PARAMETERS, **objective, "seed": seed},
        training,
        _MAX_ROUNDS,
        valid_sets=[validation.set_reference(training)],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )


class StepTrees:
    """LightGBM for one task, on recipes as the builders give them. Cases come in recipe order, then step order.

    - `next-step`: the operation of steps 2 to n, from the steps before.
    - `masked-step`: the operation of steps 1 to n, from all other steps.
    - `temperature`: in °C, of each Heating step that states one, from all other steps.
    - `temperature-given-verb`: the same, also knowing the step's own verb ("calcined", "sintered").
    """

    def __init__(self, task: Task) -> None:
        if task not in TASKS:
            raise ValueError(f"There is no task {task!r}. Choose from {', '.join(TASKS)}.")
        self.task = task
        self._regresses = task.startswith("temperature")

    @property
    def operations(self) -> list[str]:
        """The operations of the training recipes, sorted: the columns of the probabilities."""
        return self._features.operations

    def fit(self, train: Recipes, validation: Recipes, seed: int = 0, extra: Recipes = ()) -> Self:
        """Train until `validation` stops improving. `extra` holds training recipes of another corpus."""
        self._features = StepFeatures(train, extra)
        objective = _REGRESSION if self._regresses else {"objective": "multiclass", "num_class": len(self.operations)}
        training = self._dataset([*train, *extra], own=len(train))
        self.booster = boost(training, self._dataset(validation, own=len(validation)), objective, seed)
        return self

    def predict(self, recipes: Recipes) -> np.ndarray:
        """Probabilities [cases, operations], or temperatures [cases]."""
        steps = self._features.encode(recipes)
        table, _ = self._table(steps, self._cases(steps), own=len(recipes))
        return np.asarray(self.booster.predict(table))

    def targets(self, recipes: Recipes) -> np.ndarray:
        """The right answers [cases]: indices into `operations` (-1 for one never trained on), or temperatures."""
        steps = self._features.encode(recipes)
        return self._targets(steps)[self._cases(steps)]

    def score(self, recipes: Recipes) -> dict[str, float]:
        """`log_loss` by the rule that RecipeNet is scored by, or `mae` for temperatures."""
        predicted, targets = self.predict(recipes), self.targets(recipes)
        if self._regresses:
            return {"mae": float(np.abs(predicted - targets).mean())}
        return {"log_loss": log_loss(predicted, targets)}

    def _cases(self, steps: Steps) -> np.ndarray:
        if self._regresses:
            heating = self.operations.index("Heating")
            return np.flatnonzero((steps.operation == heating) & ~np.isnan(steps.temperature))
        return np.flatnonzero(steps.before >= (1 if self.task == "next-step" else 0))

    def _targets(self, steps: Steps) -> np.ndarray:
        return steps.temperature if self._regresses else np.nan_to_num(steps.operation, nan=-1).astype(int)

    def _table(self, steps: Steps, cases: np.ndarray, own: int) -> tuple[np.ndarray, list[int]]:
        # Corpora differ in their operations and habits, so the trees are told which recipes are from the other one.
        is_extra = np.arange(len(steps.materials)) >= own
        steps = steps._replace(materials=np.column_stack([steps.materials, is_extra]))
        table, categorical = self._features.table(steps, cases, both_sides=self.task != "next-step")
        if self.task == "temperature-given-verb":
            return np.column_stack([table, steps.verb[cases]]), [*categorical, table.shape[1]]
        return table, categorical

    def _dataset(self, recipes: Recipes, own: int) -> lightgbm.Dataset:
        steps = self._features.encode(recipes)
        cases = self._cases(steps)
        cases = cases[~np.isnan(steps.operation[cases])]  # validation may hold an operation that training lacks
        table, categorical = self._table(steps, cases, own)
        return lightgbm.Dataset(table, self._targets(steps)[cases], categorical_feature=categorical)
