"""scikit-learn's conventions, once, around any hypothesis over numbers and categories."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, fields
from numbers import Integral
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from induce.core import frames
from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor, Threads
from induce.core.classifier import (
    Examples,
    Hypothesis,
    Predictor,
    Separator,
    category_counts,
    check_fits,
    checked_weights,
)
from induce.core.errors import InputError, shown, suggestion
from induce.core.explain import Format, Names, write
from induce.core.features import Category, Feature
from induce.core.matrix import Matrix, as_matrix, is_sparse
from induce.core.state import State, require, settings_from_state, settings_to_state
from induce.core.steps import Callback, Step, Steps

H = TypeVar("H", bound=Predictor)
S = TypeVar("S", bound=Separator)
Options = TypeVar("Options")


class Estimator(BaseEstimator):
    """It is fitted once it has a `hypothesis_`, and then holds new rows to the training columns."""

    n_jobs: int | None
    time_limit: float | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "hypothesis_")

    def _note_columns(self, X: Any, y: Any = "no_validation") -> Any:
        """The first step of a fit. Returns X as a table."""
        self.__dict__.pop("hypothesis_", None)  # a failed fit must not leave parts of two models
        X = as_table(X)
        if y is None or frames.is_frame(X):
            validate_data(self, X, y, skip_check_array=True)
        else:  # its search for column names is a tenth of a small fit
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = X.shape[1]
        return X

    def _column_names(self) -> list[str]:
        names = getattr(self, "feature_names_in_", None)
        return [f"x{j}" for j in range(self.n_features_in_)] if names is None else names.tolist()

    def _features(self) -> tuple[Feature, ...]:
        return tuple(map(Feature, self._column_names()))

    def _new_rows(self, X: Any) -> Any:
        """X as a table, if it has the training columns."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = as_table(X)
        names = getattr(self, "feature_names_in_", None)
        given = list(X.columns) if frames.is_frame(X) else None
        same_names = given == (None if names is None else names.tolist())
        if not same_names or X.shape[1] != self.n_features_in_:
            validate_data(self, X, reset=False, skip_check_array=True)
        return X

    def _settings_to_state(self) -> State:
        check_is_fitted(self)
        return {
            "parameters": settings_to_state(self.get_params(deep=False)),
            "named": hasattr(self, "feature_names_in_"),
            "features": [feature.to_state() for feature in self._features()],
        }

    @classmethod
    def _from_settings(cls, state: State) -> tuple[Self, tuple[Feature, ...]]:
        self = cls(**settings_from_state(state["parameters"]))
        features = tuple(map(Feature.from_state, state["features"]))
        self.n_features_in_ = len(features)
        if state["named"]:
            self.feature_names_in_ = np.array([f.column for f in features], object)
        return self, features


class Classifier(ClassifierMixin, Estimator, Generic[H]):
    """A subclass supplies `fit`, `_matrix`, and the types of the hypothesis and the evidence."""

    hypothesis_: H
    evidence_: Any
    classes_: NDArray[Any]
    _hypothesis_type: type[H]
    _evidence_type: ClassVar[type[Any]]

    def _begin_fit(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Ints, Floats]:
        """Sets `classes_` and the columns' names. Returns the table, the labels and the weights."""
        X = self._note_columns(X, y)
        self.classes_, labels = encode_labels(y, X.shape[0])
        return X, labels, checked_weights(sample_weight, X.shape[0])

    def _matrix(self, X: Any) -> Matrix:
        raise NotImplementedError

    def predict(self, X: Any) -> NDArray[Any]:
        matrix = self._matrix(X)
        return self.classes_.take(self.hypothesis_.predict(matrix, Threads(self.n_jobs)))

    def explain(
        self, format: Format = "text", *, max_lines: int | None = None, table: str = "data"
    ) -> str:
        """The hypothesis as "text", "rules", "dot" or "sql". The SQL reads from `table`."""
        check_is_fitted(self)
        names = Names(self._features(), tuple(self.classes_.tolist()))
        return write(self.hypothesis_.explanation(), names, format, max_lines, table)

    def to_state(self) -> State:
        return self._settings_to_state() | {
            **classes_to_state(self.classes_),
            "hypothesis": self.hypothesis_.to_state(),
            "evidence": asdict(self.evidence_),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        self, features = cls._from_settings(state)
        self.classes_ = classes_from_state(state)
        self.hypothesis_ = self._hypothesis_type.from_state(state["hypothesis"])
        self.evidence_ = cls._evidence_type.from_state(state["evidence"])
        check_fits(self.hypothesis_, features, len(self.classes_))
        return self


class TableClassifier(Classifier[Hypothesis]):
    """For numbers, categories and missing values. A subclass supplies `_learn`."""

    categorical_features: Sequence[int | str] | None

    def _learn(self, examples: Examples, steps: Steps, executor: Executor) -> tuple[Any, Any]:
        """The hypothesis and its evidence."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Self:
        """Learn from an array, a frame or a sparse matrix. A weight of 2 counts a row twice.

        `callback` is given each `Step`, and stops the fit by returning True.
        """
        steps, executor = Steps(callback, self.time_limit), Threads(self.n_jobs)
        X, labels, weights = self._begin_fit(X, y, sample_weight)
        matrix, features = encode_table(X, self._column_names(), self.categorical_features, weights)
        if matrix.n_rows < len(weights):
            labels, weights = labels[weights > 0], weights[weights > 0]
        self.features_ = features
        n_categories = category_counts(features)
        declared = frames.n_declared(y)
        examples = Examples(matrix, n_categories, labels, len(self.classes_), weights, declared)
        self.hypothesis_, self.evidence_ = self._learn(examples, steps, executor)
        return self

    def _features(self) -> tuple[Feature, ...]:
        return self.features_

    def _matrix(self, X: Any) -> Matrix:
        X = self._new_rows(X)
        return encode_like(X, self.features_, self.hypothesis_)

    def predict_proba(self, X: Any) -> Floats:
        """(n_rows, n_classes), in the order of `classes_`."""
        matrix = self._matrix(X)
        return self.hypothesis_.predict_proba(matrix, Threads(self.n_jobs))

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        return self.hypothesis_.importances()

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = super().from_state(state)
        self.features_ = tuple(map(Feature.from_state, state["features"]))
        return self


class VectorClassifier(Classifier[S]):
    """For finite numbers alone."""

    verbose: int
    random_state: Any

    def _options(self, kind: type[Options], **instead: Any) -> Options:
        """The dataclass of settings, from the parameters of the same names."""
        names = [field.name for field in fields(kind) if field.name != "seed"]  # type: ignore[arg-type]
        given = {name: getattr(self, name) for name in names} | instead
        return kind(**given if "seed" in given else given | {"seed": seed_of(self.random_state)})

    def _steps(self, callback: Callback | None) -> Steps:
        return Steps(callback or (_Narrator() if self.verbose else None), self.time_limit)

    def _matrix(self, X: Any) -> Matrix:
        return as_vectors(self._new_rows(X))

    def decision_function(self, X: Any) -> Floats:
        """A score for each class, or with two classes one that is above zero for the second."""
        matrix = self._matrix(X)
        scores = self.hypothesis_.scores(matrix, Threads(self.n_jobs))
        return scores[:, 0] if scores.shape[1] == 1 else scores


def encode_table(
    X: Any, names: list[str], categorical_features: Sequence[int | str] | None, weights: Floats
) -> tuple[Matrix, tuple[Feature, ...]]:
    """If there are categories, the rows of no weight are left out."""
    categorical = _positions(categorical_features, names)
    if not categorical and frames.is_numeric(X):
        return as_matrix(_numbers(X)), tuple(map(Feature, names))
    if is_sparse(X):
        raise InputError("categorical_features needs dense data: pass X.toarray().")
    if not weights.all():  # a category that only absent rows have is absent too
        X = X.filter(weights > 0) if hasattr(X, "get_columns") else X[weights > 0]
    encoded, features = frames.encode(X, names, categorical)
    return as_matrix(encoded), tuple(features)


def encode_like(X: Any, features: Sequence[Feature], hypothesis: Any) -> Matrix:
    """New rows, for a hypothesis with `n_categories` and `used_columns`."""
    if not hypothesis.n_categories.any() and frames.is_numeric(X):
        return as_matrix(_numbers(X))
    if is_sparse(X):
        raise InputError("This model has category columns, so it needs dense data.")
    return as_matrix(frames.encode_as(X, features, hypothesis.used_columns))


def classes_to_state(classes: NDArray[Any]) -> State:
    dtype = classes.dtype.str if classes.dtype.kind != "U" else "U"
    return {"classes": classes.tolist(), "classes_dtype": dtype}


def classes_from_state(state: State) -> NDArray[Any]:
    dtype = np.dtype(state["classes_dtype"])
    require(dtype.kind in "biufOU" and dtype.itemsize <= 16, "the classes have a bad type")
    classes: NDArray[Any] = np.array(state["classes"], dtype)
    require([isinstance(c, Category) for c in state["classes"]], "a class is malformed")
    require(classes.ndim == 1, "the classes are malformed")
    return classes


def seed_of(random_state: Any) -> Any:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, Integral):
        return random_state
    return check_random_state(random_state).randint(2**31 - 1)


class _Narrator:
    """What `verbose` means: a line on standard error for each tenth of a stage."""

    last: tuple[str, int] | None = None

    def __call__(self, step: Step) -> None:
        if self.last != (now := (step.stage, int(10 * step.fraction))):
            self.last = now
            print(f"{step.stage} {step.fraction:.0%}", file=sys.stderr)


def as_users_sparse(array: Any) -> Any:
    """A fitted attribute, as the sparse type that scikit-learn is set to give."""
    return (csr_matrix if get_config()["sparse_interface"] == "spmatrix" else csr_array)(array)


def as_vectors(X: Any) -> Matrix:
    """A table as numbers. Whether they are finite is left to whoever reads them next."""
    if frames.is_frame(X) and not frames.is_numeric(X):
        columns = frames.columns_of(X, range(X.shape[1]))
        numbers = np.empty(X.shape, order="F")
        for j, column in enumerate(columns):
            try:
                numbers[:, j] = frames.numbers_of(column)
            except ValueError:
                raise InputError(
                    f"Column {shown(column.name)} does not hold numbers. Encode it first, "
                    "or use learn(), which does so."
                ) from None
        return as_matrix(numbers)
    if not frames.is_numeric(X):
        X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    return as_matrix(_numbers(X))


def as_table(X: Any) -> Any:
    """A frame, a sparse matrix or a 2-D array, with rows and columns."""
    ready = type(X) is np.ndarray or (is_sparse(X) and getattr(X, "format", None) == "csr")
    plain = ready and X.ndim == 2 and X.dtype.kind in "biuf"
    if (plain or frames.is_frame(X)) and 0 not in X.shape:
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, object)  # or the numbers in these rows would become text
    return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)


def _numbers(X: Any) -> Any:
    return X.to_numpy() if frames.is_frame(X) else X


def _positions(columns: Sequence[int | str] | None, names: list[str]) -> set[int]:
    if columns is None:
        return set()
    if np.asarray(columns).dtype == bool and len(columns) == len(names):
        return set(np.flatnonzero(columns).tolist())
    positions = set()
    for column in [columns] if isinstance(columns, str) else columns:
        if isinstance(column, Integral) and 0 <= int(column) < len(names):
            positions.add(int(column))
        elif isinstance(column, str) and column in names:
            positions.add(names.index(column))
        else:
            advice = suggestion(str(column), names)
            raise InputError(f"categorical_features names no column: {shown(column)}. {advice}")
    return positions


def encode_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's index into them."""
    y = np.asarray(y) if hasattr(y, "codes") else y  # scikit-learn would turn Booleans to floats
    dtype = getattr(y, "dtype", None)
    if not (hasattr(y, "to_frame") and frames.kind_of(y) == "category"):
        y = y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
        dtype = y.dtype
    if len(y) != n_rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {n_rows}, {len(y)}.")
    if isinstance(y, np.ndarray) and y.dtype.kind in "biufU":
        codes, values = _sorted_codes(y)
    else:
        codes, values, _ = frames.factorize(y)
    if codes.min() < 0 or any(label != label for label in values):
        raise InputError("y contains NaN or another missing value. Leave those rows out.")
    if any(isinstance(label, float | complex) and not _whole(label) for label in values):
        raise InputError("Unknown label type: continuous. A classifier needs classes in y.")
    present = np.flatnonzero(np.bincount(codes)).tolist()
    try:
        present.sort(key=values.__getitem__)
    except TypeError:
        raise InputError("Unknown label type: y mixes text with numbers.") from None
    rank = np.zeros(len(values), np.int32)
    rank[present] = np.arange(len(present))
    classes = [values[i] for i in present]
    if not isinstance(dtype, np.dtype) or dtype.kind == "O":
        dtype = object if isinstance(classes[0], str) else None
    return np.array(classes, dtype), rank.take(codes)


def _sorted_codes(y: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
    """A sample usually has every class, and checking that is cheaper than a search of all."""
    values = np.unique(y[:: len(y) // 512 + 1])
    codes = np.searchsorted(values[:-1], y)
    if (unseen := values.take(codes) != y).any():
        values = np.union1d(values, y[unseen])
        codes = np.searchsorted(values[:-1], y)
    return codes, values.tolist()


def _whole(label: complex) -> bool:
    return isinstance(label, float) and label.is_integer()
