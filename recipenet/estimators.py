"""RecipeNet for scikit-learn. `X` is a list, a Dataset or any iterable of recipes: dicts, lists of steps, or text."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from modeling_recipenet import RecipeError, RecipeNetConfig, RecipeNetModel, RecipeNetTokenizer
from modeling_recipenet.errors import nearest_known, quote
from modeling_recipenet.recipe import as_recipes, slots_of
from modeling_recipenet.spelling import NameIndex, tidy
from modeling_recipenet.values import is_absent, read_number

from .checkpoints import load_checkpoint, save_checkpoint
from .isolation import isolated
from .outcomes.calibration import interval
from .outcomes.fitting import fit_outcomes
from .outcomes.model import OutcomeModel
from .outcomes.targets import Outcome, read_targets
from .splits import find_clusters, hold_out
from .steps.fitting import VALIDATION_PARTS, fit_steps
from .streaming import Answer, each_row, map_chunks
from .training import Examples, Settings, TokenizedRecipes, map_batches
from .unseen import unseen_names


class _RecipeNetEstimator(BaseEstimator):
    """The parameters of all three estimators. One left at None follows from the amount of data.

    Args:
        hidden_size, num_members: The width of a member, and how many are averaged.
        epochs, learning_rate, weight_decay, batch_size: The schedule.
        categorical: Fields whose numbers are labels, such as a tool number.
        init_from: A checkpoint to fine-tune.
        random_state: On a CPU, the same seed gives the same model. Fits in threads take turns.
    """

    model_: Any
    tokenizer_: RecipeNetTokenizer

    def __init__(
        self,
        *,
        hidden_size: int | None = None,
        num_members: int | None = None,
        epochs: float | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        batch_size: int | None = None,
        categorical: Sequence[str] = (),
        init_from: str | Path | None = None,
        random_state: Any = None,
    ) -> None:
        self.hidden_size = hidden_size
        self.num_members = num_members
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.categorical = categorical
        self.init_from = init_from
        self.random_state = random_state

    def save_pretrained(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write a checkpoint that the command line and the Auto classes load too."""
        check_is_fitted(self)
        save_checkpoint(self.model_, self.tokenizer_, Path(folder), overwrite)

    @classmethod
    def _like(cls, config: RecipeNetConfig) -> Self:
        return cls(hidden_size=config.hidden_size, num_members=config.num_members)

    def _categorical(self, recipes: list[Any]) -> list[str]:
        names = [self.categorical] if isinstance(self.categorical, str) else list(self.categorical)
        known = {tidy(name) for recipe in recipes for fields in slots_of(recipe) for name in fields}
        for name in names:
            if NameIndex(known).find(name) is None:
                raise RecipeError(f"categorical names {quote(name)}, which no recipe has. {nearest_known(name, known)}")
        return names

    @contextmanager
    def _training(self) -> Iterator[Settings]:
        """Trainer wants a folder and seeds the global generators. Neither outlasts the fit."""
        given_seed = isinstance(self.random_state, int | np.integer)
        model = {"hidden_size": self.hidden_size, "num_members": self.num_members}
        trainer = {
            "seed": self.random_state if given_seed else check_random_state(self.random_state).randint(2**31),
            "num_train_epochs": self.epochs,
            "learning_rate": self.learning_rate,
            "weight_decay": self.weight_decay,
            "per_device_train_batch_size": self.batch_size,
        }
        model, trainer = (
            {name: np.asarray(v).item() for name, v in part.items() if v is not None} for part in (model, trainer)
        )
        with isolated(), TemporaryDirectory() as folder:
            quiet = {"output_dir": folder, "disable_tqdm": True, "save_only_model": True}
            yield Settings(model=model, trainer=trainer | quiet, init_from=self.init_from)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.dict = tags.input_tags.string = True
        return tags


class _OutcomeEstimator(_RecipeNetEstimator):
    _predicts_classes: bool
    _score_one: Callable[[Outcome, list[Any], NDArray, NDArray | None], float]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`y` is one outcome, or a table of several, with NaN or None where one is missing.

        Error bars and probabilities are set on folds that keep `groups` (by default each recipe's "group") together.
        """
        recipes, columns = _recipes(X), _columns(y)
        _check_lengths(len(recipes), y=next(iter(columns.values())), groups=groups)
        if self._predicts_classes:
            _refuse_measurements(columns)
        targets = read_targets(columns, sample_weight, **{"classes" if self._predicts_classes else "numbers": columns})
        categorical = self._categorical(recipes)
        with self._training() as settings:
            clusters = find_clusters(recipes, categorical, groups)
            fitted, _ = fit_outcomes(recipes, targets, clusters, settings, categorical)
        return self._adopt(fitted, is_table=np.ndim(y) == 2 or len(columns) > 1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of numbers or accuracy of classes, averaged over the outcomes. `y` is as in `fit`, and may have gaps."""
        answers, columns, scores = self._answers(X), self._in_order(_columns(y)), []
        _check_lengths(len(answers[0]), y=columns[0], sample_weight=sample_weight)
        for outcome, column, answer in zip(self._outcomes, columns, answers, strict=True):
            if known := [index for index, value in enumerate(column) if not is_absent(value)]:
                weights = None if sample_weight is None else np.asarray(sample_weight)[known]
                scores.append(self._score_one(outcome, [column[index] for index in known], answer[known], weights))
        if not scores:
            raise RecipeError("y has only gaps, so nothing can be scored. Give some measured outcomes.")
        return float(np.mean(scores))

    def _in_order(self, columns: dict[str, list[Any]]) -> list[list[Any]]:
        """A column for each outcome: by name, or else by position, unless a name contradicts that."""
        names = self.outcome_names_
        if columns.keys() >= set(names):
            return [columns[name] for name in names]
        if len(columns) != len(names) or any(a != b and a in names for a, b in zip(columns, names, strict=True)):
            given, wanted = (", ".join(map(quote, each)) for each in (columns, names))
            raise RecipeError(f"y has {given}, but the model predicts {wanted}. Give a column for each of those.")
        return list(columns.values())

    @classmethod
    def from_pretrained(cls, name: str | Path) -> Self:
        """Load a checkpoint. Of one with both numbers and classes, this estimator answers for its own kind."""
        fitted = OutcomeModel.from_pretrained(name)
        estimator = cls._like(fitted.model.config)._adopt(fitted, is_table=False)
        if not estimator.outcome_names_:
            other = "RecipeNetRegressor" if cls._predicts_classes else "RecipeNetClassifier"
            raise RecipeError(f"The outcomes of {name} are of the other kind. Load it with {other}.")
        return estimator

    def _adopt(self, fitted: OutcomeModel, is_table: bool) -> Self:
        self.model_, self.tokenizer_ = fitted.model, fitted.tokenizer
        self._outcomes = [outcome for outcome in fitted.outcomes if ("labels" in outcome) == self._predicts_classes]
        self.outcome_names_ = [outcome["name"] for outcome in self._outcomes]
        self._is_table = is_table or len(self._outcomes) > 1
        return self

    def _answers(self, X: Any) -> list[NDArray]:
        check_is_fitted(self)
        fitted = OutcomeModel(self.model_, self.tokenizer_)
        chunks = _answer_chunks(fitted.answers, X, self.tokenizer_)
        return [
            np.concatenate(parts)
            for outcome, *parts in zip(fitted.outcomes, *chunks, strict=True)
            if outcome["name"] in self.outcome_names_
        ]

    def _shape(self, columns: list[NDArray]) -> NDArray:
        if len({column.dtype.kind for column in columns}) > 1:  # or labels of mixed types would all become text
            columns = [column.astype(object) for column in columns]
        return np.stack(columns, axis=1) if self._is_table else columns[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class RecipeNetRegressor(RegressorMixin, _OutcomeEstimator):
    """Predicts numbers, with intervals."""

    _predicts_classes = False
    score = _OutcomeEstimator.score  # the mixin's would come first

    def predict(self, X: Any) -> NDArray:
        """[recipes], or [recipes, outcomes]."""
        return self._shape(self._answers(X))

    @staticmethod
    def _score_one(outcome: Outcome, truth: list[Any], answer: NDArray, weights: NDArray | None) -> float:
        return r2_score([read_number(value, outcome["unit"]) for value in truth], answer, sample_weight=weights)

    def predict_interval(self, X: Any, level: float = 0.9) -> NDArray:
        """[recipes, 2], or [recipes, outcomes, 2]: bounds that hold the measured value with probability `level`."""
        pairs = zip(self._answers(X), self._outcomes, strict=True)
        return self._shape([np.column_stack(interval(outcome, answer, level)) for answer, outcome in pairs])


class RecipeNetClassifier(ClassifierMixin, _OutcomeEstimator):
    """Predicts classes, with calibrated probabilities. With several outcomes, `classes_` is a list."""

    _predicts_classes = True
    score = _OutcomeEstimator.score  # the mixin's would come first

    @property
    def classes_(self) -> Any:
        labels = [np.array(outcome["labels"]) for outcome in self._outcomes]
        return labels if len(labels) > 1 else labels[0]

    def predict(self, X: Any) -> NDArray:
        pairs = zip(self._answers(X), self._outcomes, strict=True)
        return self._shape([np.array(outcome["labels"])[answer.argmax(axis=1)] for answer, outcome in pairs])

    def predict_proba(self, X: Any) -> Any:
        """[recipes, classes] in the order of `classes_`, or a list of those."""
        answers = self._answers(X)
        return answers if len(answers) > 1 else answers[0]

    @staticmethod
    def _score_one(outcome: Outcome, truth: list[Any], answer: NDArray, weights: NDArray | None) -> float:
        # Labels may be of mixed types, which scikit-learn's accuracy refuses, and a sheet's are text.
        pairs = zip(truth, (outcome["labels"][index] for index in answer.argmax(axis=1)), strict=True)
        return float(np.average([a == b or tidy(a) == tidy(b) for a, b in pairs], weights=weights))


class RecipeNetEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _RecipeNetEstimator):
    """Turns recipes into vectors for any other estimator. It learns from the step tasks, and needs no outcome."""

    def fit(self, X: Any, y: Any = None) -> Self:
        recipes = _recipes(X)
        categorical = self._categorical(recipes)
        with self._training() as settings:
            parts = hold_out(find_clusters(recipes, categorical), settings.seed, VALIDATION_PARTS)
            training, validation = ([recipes[index] for index in part] for part in parts)
            fit = fit_steps(training, validation, settings, categorical=categorical)
        self.model_, self.tokenizer_ = fit.model.base_model, fit.tokenizer
        return self

    @classmethod
    def from_pretrained(cls, name: str | Path) -> Self:
        """Load any checkpoint. Wrap it in `FrozenEstimator` to keep a `Pipeline` from fitting it anew."""
        model, tokenizer = load_checkpoint(RecipeNetModel, name)
        estimator = cls._like(model.config)
        estimator.model_, estimator.tokenizer_ = model, tokenizer
        return estimator

    def transform(self, X: Any) -> NDArray:
        check_is_fitted(self)
        return np.concatenate(_answer_chunks(self._embed, X, self.tokenizer_))

    def _embed(self, recipes: list[Any]) -> NDArray:
        recipes = [{**recipe, "finished": True} for recipe in recipes]
        examples = Examples(TokenizedRecipes(recipes, self.tokenizer_), self.model_.config)
        batches = map_batches(
            lambda batch: self.model_(**batch).pooler_output.cpu().numpy(), examples, self.model_.device
        )
        return np.concatenate([np.empty((0, self._n_features_out), np.float32), *batches])

    @property
    def _n_features_out(self) -> int:
        return int(self.model_.config.num_members * self.model_.config.hidden_size)


def _recipes(X: Any) -> list[Any]:
    return list(as_recipes(each_row(_checked(X))))


def _checked(X: Any) -> Iterable[Any]:
    if isinstance(X, pd.DataFrame | str | Path | Mapping):
        raise RecipeError(f"X is a {type(X).__name__}, but must be a list of recipes. For a sheet, use read_recipes.")
    return X


def _answer_chunks(answer: Callable[[list[Any]], Answer], X: Any, tokenizer: RecipeNetTokenizer) -> list[Answer]:
    """Cross-validation meets rare fields and operations that its training fold lacked, so these only warn."""
    unseen: dict[str, None] = {}

    def noting(recipes: list[Any]) -> Answer:
        found = answer(recipes)  # first, since its errors say where
        unseen.update(dict.fromkeys(unseen_names(recipes, tokenizer.vocabulary)))
        return found

    answers = list(map_chunks(noting, _checked(X)))
    if unseen:
        warnings.warn(" ".join(unseen), stacklevel=2)
    return answers


def _check_lengths(count: int, **rows: Any) -> None:
    for name, sized in rows.items():
        if sized is not None and len(sized) != count:
            raise RecipeError(f"X has {count:,} recipes, but {name} has {len(sized):,} rows.")


def _refuse_measurements(columns: dict[str, list[Any]]) -> None:
    for name, column in columns.items():
        for number, value in enumerate(column, 1):
            if isinstance(value, float | np.floating) and not value.is_integer():
                raise RecipeError(
                    f"Recipe {number}, outcome {quote(name)}: {value:g} is not a class. "
                    "Use RecipeNetRegressor, or give the classes as text."
                )


def _columns(y: Any) -> dict[str, list[Any]]:
    table = pd.DataFrame(y if isinstance(y, pd.DataFrame | pd.Series | np.ndarray | Mapping) else list(y), dtype=object)
    if table.empty:
        raise RecipeError("y is empty. Give an outcome for each recipe.")
    names = [
        name if isinstance(name, str) else "outcome" if table.shape[1] == 1 else f"outcome {name}" for name in table
    ]
    if len(set(names)) < len(names):
        raise RecipeError(f"y has two columns named {quote(max(names, key=names.count))}. Rename one.")
    return dict(zip(names, table.where(table.notna(), None).to_numpy().T.tolist(), strict=True))
