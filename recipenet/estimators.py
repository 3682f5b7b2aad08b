"""RecipeNet for scikit-learn.

`X` is a data frame with a row a recipe, or a list, a Dataset or any iterable of recipes: dicts, lists of steps or text.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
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
from modeling_recipenet.outcome_types import Outcome
from modeling_recipenet.recipe import as_recipes, slots_of
from modeling_recipenet.spelling import NameIndex, tidy
from modeling_recipenet.values import FAILED, is_absent

from .checkpoints import load_checkpoint, save_checkpoint
from .outcomes.copies import find_copies
from .outcomes.fitting import fit_outcomes
from .outcomes.predictor import Prediction, Predictor
from .outcomes.scales import read_bounds, wild_notes
from .outcomes.targets import encode, read_targets
from .reading import ReadingOptions, is_frame, read_rows
from .reading.roles import name_keys
from .reading.schema import model_schema
from .recipes.splits import clusters_of, find_clusters, hold_out, why_too_few
from .recipes.streaming import Answer, each_row, map_chunks
from .recipes.unseen import unseen_names
from .steps.fitting import VALIDATION_PARTS, fit_steps
from .system.isolation import isolated
from .training import Examples, Settings, TokenizedRecipes, map_batches

_SHOWN_MARKS = 3


class _RecipeNetEstimator(BaseEstimator):
    """What the three estimators share. `RecipeNetRegressor` describes the parameters."""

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

    def _read(self, X: Any) -> tuple[list[Any], list[str], dict[str, Any]]:
        """The recipes to fit, their categorical fields, and how a frame was read."""
        if not is_frame(X):
            recipes = list(as_recipes(each_row(_checked(X))))
            return recipes, self._categorical(recipes), {}
        reading = read_rows(X, ReadingOptions(categorical=self.categorical))
        _warn(_left_out(reading.left_out))
        return list(as_recipes(reading)), list(reading.categorical), dict(reading.schema)

    def _answer_chunks(self, answer: Callable[[list[Any]], Answer], X: Any) -> list[Answer]:
        """Cross-validation meets rare fields and operations that its training fold lacked, so these only warn."""
        check_is_fitted(self)
        unseen, vocabulary = dict[str, None](), self.tokenizer_.vocabulary
        if is_frame(X) and not len(X):
            X = []
        elif is_frame(X):
            known = self.model_.config.reading.get("left_out", {})
            X = read_rows(X, saved=model_schema(self.model_.config, vocabulary))
            _warn(_left_out({name: why for name, why in X.left_out.items() if name not in known}))
            _warn([f"X has no column for {', '.join(map(quote, X.missing))}."] if X.missing else [])

        def noting(recipes: list[Any]) -> Answer:
            found = answer(recipes)  # first, since its errors say where
            unseen.update(dict.fromkeys(unseen_names(recipes, vocabulary)))
            return found

        answers = list(map_chunks(noting, _checked(X)))
        _warn([" ".join(unseen)] if unseen else [])
        return answers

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

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, bounds: Mapping[str, Any] | None = None
    ) -> Self:
        """`y` is one outcome, or a table of several, with NaN or None where one is missing.

        Error bars and probabilities are set on folds that keep `groups` (by default each recipe's "group") together.
        `bounds` replace those that an outcome's unit and values imply: `{"yield": (0, 100), "gain": None}`.
        """
        (recipes, categorical, schema), columns = self._read(X), _columns(y)
        _check_lengths(len(recipes), y=next(iter(columns.values())), groups=groups)
        if self._predicts_classes:
            _refuse_measurements(columns)
        targets = read_targets(columns, sample_weight, **{"classes" if self._predicts_classes else "numbers": columns})
        limits, tokenizer = read_bounds(bounds or {}, targets), RecipeNetTokenizer.fit(recipes, categorical)
        advice = "If it is measured after the recipe has run, leave it out of X, or name it in read_recipes(outcomes=)."
        _warn(f"{sentence} {advice}" for _, sentence in find_copies(recipes, targets, tokenizer))
        clusters = clusters_of(recipes, tokenizer, groups)
        if groups is None and (
            why := why_too_few(recipes, clusters, dict(zip(columns, ~np.isnan(targets.values.T), strict=True)))
        ):
            _warn([f'The recipes\' "group" is not used: {why}. Intervals may not hold for a new one.'])
            clusters = clusters_of(recipes, tokenizer, range(len(recipes)))
        with self._training() as settings:
            fitted, _ = fit_outcomes(recipes, targets, clusters, settings, categorical, limits)
        _warn(wild_notes(fitted.outcomes, targets.values, lambda index: f"recipe {index + 1}"))
        if schema:
            inputs = name_keys(field["name"] for field in schema["fields"])  # a `y` made from a column has its name
            outcomes = [own for own in fitted.schema["outcomes"] if not name_keys([own["name"]]) & inputs]
            fitted.model.config.reading = schema | {"outcomes": outcomes}
        return self._adopt(fitted, is_table=np.ndim(y) == 2 or len(columns) > 1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of numbers or accuracy of classes, averaged over the outcomes. `y` is as in `fit`, and may have gaps.

        Its columns are matched to the outcomes by name, or else by position.
        """
        answers, columns, scores = self._answers(X), self._in_order(_columns(y)), []
        _check_lengths(len(answers[0].values), y=columns[0], sample_weight=sample_weight)
        for (outcome, answer, _), column in zip(answers, columns, strict=True):
            if known := [index for index, value in enumerate(column) if _is_measured(outcome, value)]:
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
        fitted = Predictor.from_pretrained(name)
        estimator = cls._like(fitted.model.config)._adopt(fitted, is_table=False)
        if not estimator.outcome_names_:
            other = "RecipeNetRegressor" if cls._predicts_classes else "RecipeNetClassifier"
            raise RecipeError(f"The outcomes of {name} are of the other kind. Load it with {other}.")
        return estimator

    def _adopt(self, fitted: Predictor, is_table: bool) -> Self:
        self.model_, self.tokenizer_ = fitted.model, fitted.tokenizer
        self._outcomes = [outcome for outcome in fitted.outcomes if bool(outcome.labels) == self._predicts_classes]
        self.outcome_names_ = [outcome.name for outcome in self._outcomes]
        self._is_table = is_table or len(self._outcomes) > 1
        return self

    def _answers(self, X: Any) -> list[Prediction]:
        check_is_fitted(self)
        fitted, notes = Predictor(self.model_, self.tokenizer_), dict[str, None]()

        def answer(recipes: list[Any]) -> tuple[list[Prediction], list[str]]:
            found = fitted.answers(recipes)
            notes.update(dict.fromkeys(fitted.notes(recipes)))
            return found, ["; ".join(marks) for marks in fitted.outside(recipes)]

        chunks, marks = zip(*self._answer_chunks(answer, X), strict=True)
        if outside := [(number, text) for number, text in enumerate(chain(*marks), 1) if text]:
            shown = " ".join(f"Recipe {number}: {text}." for number, text in outside[:_SHOWN_MARKS])
            count = f"{len(outside):,} of {sum(map(len, marks)):,}"
            _warn([f"{count} recipes are outside training, so their answers are guesses. {shown}"])
        _warn(notes)
        return [
            Prediction.joined(parts)
            for parts in zip(*chunks, strict=True)
            if parts[0].outcome.name in self.outcome_names_
        ]

    def outside_training(self, X: Any) -> list[str]:
        """For each recipe, what it holds that training did not cover, as `recipenet predict` says it."""
        check_is_fitted(self)
        chunks = self._answer_chunks(Predictor(self.model_, self.tokenizer_).outside, X)
        return ["; ".join(marks) for marks in chain(*chunks)]

    def sample(self, X: Any, count: int = 1000, seed: int = 0) -> NDArray:
        """[count, recipes], or [count, recipes, outcomes]: possible results of running all these recipes.

        Each row is one possible world: where the model is too high for a recipe there, it is so for those like it.
        """
        random = np.random.default_rng(seed)
        drawn = [(own.outcome.labels, own.samples(count, random).T) for own in self._answers(X)]
        return np.moveaxis(self._shape([np.array(labels)[own] if labels else own for labels, own in drawn]), -1, 0)

    def _shape(self, columns: list[NDArray]) -> NDArray:
        if len({column.dtype.kind for column in columns}) > 1:  # or labels of mixed types would all become text
            columns = [column.astype(object) for column in columns]
        return np.stack(columns, axis=1) if self._is_table else columns[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class RecipeNetRegressor(RegressorMixin, _OutcomeEstimator):
    """Predicts numbers, with intervals. A parameter left at None follows from the amount of data.

    `X` is a data frame with a row for each recipe, or a list, a Dataset, a `Reading` or a generator of recipes. `fit`
    holds them all and leaves no files; the other methods hold a few thousand at a time. A field or an operation that
    training lacked gives a warning, and is passed over or read as unknown.

    Args:
        hidden_size, num_members: The width of a member, and how many are averaged.
        epochs, learning_rate, weight_decay, batch_size: The schedule.
        categorical: Fields whose numbers are labels, such as a tool number.
        init_from: A checkpoint to fine-tune.
        random_state: On a CPU, the same seed gives the same model. Fits in threads take turns.
    """

    _predicts_classes = False
    score = _OutcomeEstimator.score  # the mixin's would come first

    def predict(self, X: Any) -> NDArray:
        """[recipes], or [recipes, outcomes]."""
        return self._shape([own.values for own in self._answers(X)])

    @staticmethod
    def _score_one(outcome: Outcome, truth: list[Any], answer: NDArray, weights: NDArray | None) -> float:
        return r2_score(encode(outcome, truth)[0], answer, sample_weight=weights)

    def predict_interval(self, X: Any, level: float = 0.9) -> NDArray:
        """[recipes, 2], or [recipes, outcomes, 2]: bounds that hold the measured value with probability `level`."""
        return self._shape([np.column_stack(own.interval(level)) for own in self._answers(X)])


class RecipeNetClassifier(ClassifierMixin, _OutcomeEstimator):
    """Predicts classes, with calibrated probabilities. With several outcomes, `classes_` is a list.

    Its parameters and other methods are those of `RecipeNetRegressor`. A number in `y` must be whole.
    """

    _predicts_classes = True
    score = _OutcomeEstimator.score  # the mixin's would come first

    @property
    def classes_(self) -> Any:
        labels = [np.array(outcome.labels) for outcome in self._outcomes]
        return labels if len(labels) > 1 else labels[0]

    def predict(self, X: Any) -> NDArray:
        """The likeliest class of each recipe."""
        return self._shape([np.array(own.outcome.labels)[own.values.argmax(axis=1)] for own in self._answers(X)])

    def predict_proba(self, X: Any) -> Any:
        """[recipes, classes] in the order of `classes_`, or a list of those."""
        answers = [own.values for own in self._answers(X)]
        return answers if len(answers) > 1 else answers[0]

    @staticmethod
    def _score_one(outcome: Outcome, truth: list[Any], answer: NDArray, weights: NDArray | None) -> float:
        # Labels may be of mixed types, which scikit-learn's accuracy refuses, and a sheet's are text.
        pairs = zip(truth, (outcome.labels[index] for index in answer.argmax(axis=1)), strict=True)
        return float(np.average([a == b or tidy(a) == tidy(b) for a, b in pairs], weights=weights))


class RecipeNetEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _RecipeNetEstimator):
    """Turns recipes into vectors for any other estimator. It learns from the step tasks, and needs no outcome.

    Its parameters are those of `RecipeNetRegressor`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train a step model on `X`. `y` is not used."""
        recipes, categorical, schema = self._read(X)
        with self._training() as settings:
            parts = hold_out(find_clusters(recipes, categorical), settings.seed, VALIDATION_PARTS)
            training, validation = ([recipes[index] for index in part] for part in parts)
            fit = fit_steps(training, validation, settings, categorical=categorical)
        self.model_, self.tokenizer_ = fit.model.base_model, fit.tokenizer
        self.model_.config.reading = schema
        return self

    @classmethod
    def from_pretrained(cls, name: str | Path) -> Self:
        """Load any checkpoint. Wrap it in `FrozenEstimator` to keep a `Pipeline` from fitting it anew."""
        model, tokenizer = load_checkpoint(RecipeNetModel, name)
        estimator = cls._like(model.config)
        estimator.model_, estimator.tokenizer_ = model, tokenizer
        return estimator

    def transform(self, X: Any) -> NDArray:
        """[recipes, num_members * hidden_size]."""
        return np.concatenate(self._answer_chunks(self._embed, X))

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


def _warn(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        warnings.warn(sentence, stacklevel=3)


def _left_out(reasons: Mapping[str, str]) -> list[str]:
    return [f"Left out of X: {'; '.join(f'{name} ({why})' for name, why in reasons.items())}."] if reasons else []


def _is_measured(outcome: Outcome, value: Any) -> bool:
    return not is_absent(value) and not (outcome.is_number and value == FAILED)


def _checked(X: Any) -> Iterable[Any]:
    if isinstance(X, str | Path | Mapping):
        raise RecipeError(
            f"X is a {type(X).__name__}, but must be a data frame or a list of recipes. For a file, use read_recipes."
        )
    return X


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
