"""scikit-learn's conventions, once, around any hypothesis over numbers and categories."""

from collections.abc import Sequence
from dataclasses import asdict
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from induce.core import frames
from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor, Threads
from induce.core.classifier import (
    Examples,
    Hypothesis,
    category_counts,
    check_fits,
    checked_weights,
)
from induce.core.errors import InputError, shown, suggestion
from induce.core.explain import Format, Names, write
from induce.core.features import Feature
from induce.core.matrix import Matrix, as_matrix, is_sparse
from induce.core.state import State, require
from induce.core.steps import Callback, Steps


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A subclass supplies `_learn`, and the types of what it returns."""

    categorical_features: Sequence[int | str] | None
    n_jobs: int | None
    time_limit: float | None
    _hypothesis_type: ClassVar[type[Hypothesis]]
    _evidence_type: ClassVar[type[Any]]

    def _learn(self, examples: Examples, steps: Steps, executor: Executor) -> tuple[Any, Any]:
        """The hypothesis and its evidence."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "hypothesis_")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Self:
        """Learn from an array, a frame or a sparse matrix. A weight of 2 counts a row twice.

        `callback` is given each `Step`, and stops the fit by returning True.
        """
        steps, executor = Steps(callback, self.time_limit), Threads(self.n_jobs)
        self.__dict__.pop("hypothesis_", None)  # a failed fit must not leave parts of two models
        X = _as_table(X)
        validate_data(self, X, y, skip_check_array=True)
        self.classes_, labels = encode_labels(y, X.shape[0])
        weights = checked_weights(sample_weight, X.shape[0])
        names = getattr(self, "feature_names_in_", None)
        names = [f"x{j}" for j in range(X.shape[1])] if names is None else names.tolist()
        categorical = _positions(self.categorical_features, names)
        if not categorical and frames.is_numeric(X):
            encoded, features = _numbers(X), list(map(Feature, names))
        elif is_sparse(X):
            raise InputError("categorical_features needs dense data: pass X.toarray().")
        else:
            if not weights.all():  # a category that only absent rows have is absent too
                X = X.filter(weights > 0) if hasattr(X, "get_columns") else X[weights > 0]
                labels, weights = labels[weights > 0], weights[weights > 0]
            encoded, features = frames.encode(X, names, categorical)
        self.features_ = tuple(features)
        n_categories = category_counts(features)
        declared = frames.n_declared(y)
        examples = Examples(
            as_matrix(encoded), n_categories, labels, len(self.classes_), weights, declared
        )
        self.hypothesis_: Hypothesis
        self.hypothesis_, self.evidence_ = self._learn(examples, steps, executor)
        return self

    def _matrix(self, X: Any) -> Matrix:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = _as_table(X)
        names = getattr(self, "feature_names_in_", None)
        given = list(X.columns) if frames.is_frame(X) else None
        if given != (None if names is None else names.tolist()) or X.shape[1] != len(
            self.features_
        ):
            validate_data(self, X, reset=False, skip_check_array=True)
        if not self.hypothesis_.n_categories.any() and frames.is_numeric(X):
            return as_matrix(_numbers(X))
        if is_sparse(X):
            raise InputError("This model has category columns, so it needs dense data.")
        return as_matrix(frames.encode_as(X, self.features_, self.hypothesis_.used_columns))

    def predict(self, X: Any) -> NDArray[Any]:
        matrix = self._matrix(X)
        return self.classes_.take(self.hypothesis_.predict(matrix, Threads(self.n_jobs)))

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

    def explain(
        self, format: Format = "text", *, max_lines: int | None = None, table: str = "data"
    ) -> str:
        """The hypothesis as "text", "rules", "dot" or "sql". The SQL reads from `table`."""
        check_is_fitted(self)
        names = Names(self.features_, tuple(self.classes_.tolist()))
        return write(self.hypothesis_.explanation(), names, format, max_lines, table)

    def to_state(self) -> State:
        check_is_fitted(self)
        return {
            "parameters": self.get_params(),
            "classes": self.classes_.tolist(),
            "classes_dtype": self.classes_.dtype.str if self.classes_.dtype.kind != "U" else "U",
            "named": hasattr(self, "feature_names_in_"),
            "features": [feature.to_state() for feature in self.features_],
            "hypothesis": self.hypothesis_.to_state(),
            "evidence": asdict(self.evidence_),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = cls(**state["parameters"])
        dtype = np.dtype(state["classes_dtype"])
        require(dtype.kind in "biufOU" and dtype.itemsize <= 16, "the classes have a bad type")
        self.classes_ = np.array(state["classes"], dtype)
        require(self.classes_.ndim == 1, "the classes are malformed")
        self.features_ = tuple(map(Feature.from_state, state["features"]))
        self.n_features_in_ = len(self.features_)
        if state["named"]:
            self.feature_names_in_ = np.array([f.column for f in self.features_], object)
        self.hypothesis_ = cls._hypothesis_type.from_state(state["hypothesis"])
        self.evidence_ = cls._evidence_type.from_state(state["evidence"])
        check_fits(self.hypothesis_, self.features_, len(self.classes_))
        return self


def _as_table(X: Any) -> Any:
    """A frame, a sparse matrix or a 2-D array, with rows and columns."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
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
    if isinstance(y, np.ndarray) and y.dtype.kind in "biuf":
        values = np.unique(y).tolist()
        codes = np.searchsorted(values, y)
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


def _whole(label: complex) -> bool:
    return isinstance(label, float) and label.is_integer()
