"""What a table learner is given and what it returns, apart from any one interface to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.errors import InputError, listing, shown
from induce.core.explain import Explanation
from induce.core.features import Feature
from induce.core.state import Stateful

if TYPE_CHECKING:
    from induce.core.matrix import Matrix

MOST_CLASSES = 1 << 16
MOST_WEIGHT = 1e15  # in all: past this, one case is lost in the rounding of the sum


@dataclass(frozen=True)
class Examples:
    X: "Matrix"
    n_categories: Ints  # (n_columns,) 0 for numbers
    y: Ints  # (n_rows,) class indices
    n_classes: int
    weights: Floats  # (n_rows,) how many times each row counts
    declared_classes: int = 0  # if a file or a dtype lists them; some may have no rows

    def __post_init__(self) -> None:
        if self.n_classes > MOST_CLASSES:
            raise InputError(
                f"There are {self.n_classes:,} classes; the limit is {MOST_CLASSES:,}."
            )

    def rows(self, some: Ints | None = None) -> Ints:
        """`some`, or else every row that has any weight."""
        return np.flatnonzero(self.weights).astype(np.int32) if some is None else some


class Predictor(Stateful, Protocol):
    """A learned classifier over encoded columns."""

    @property
    def n_categories(self) -> Ints: ...

    @property
    def n_classes(self) -> int: ...

    def predict(self, X: "Matrix", executor: Executor) -> Ints: ...

    def explanation(self) -> Explanation: ...


class Separator(Predictor, Protocol):
    """It takes numbers alone, and refuses any that is not finite with `not_finite`."""

    def scores(self, X: "Matrix", executor: Executor) -> Floats:
        """(n_rows, n_classes), highest for the predicted class.

        With two classes it is (n_rows, 1), and above zero for the second.
        """


class Hypothesis(Predictor, Protocol):
    """It takes categories and missing values, and predicts the first most probable class."""

    @property
    def used_columns(self) -> list[int]: ...

    def predict_proba(self, X: "Matrix", executor: Executor) -> Floats: ...

    def importances(self) -> Floats:
        """By column. They sum to 1 unless no column is used."""


def category_counts(features: Sequence[Feature]) -> Ints:
    return np.array([feature.n_categories for feature in features], np.int32)


def check_fits(hypothesis: Predictor, features: Sequence[Feature], n_classes: int) -> None:
    """For a loaded model: its parts must describe the same columns and classes."""
    same_columns = np.array_equal(hypothesis.n_categories, category_counts(features))
    if not same_columns or hypothesis.n_classes != n_classes:
        raise ValueError("the hypothesis does not fit its columns and classes")


def checked_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> Floats:
    if weights is None:
        return np.ones(n_rows)
    checked = np.asarray(weights, np.float64)
    checked = np.full(n_rows, checked) if checked.ndim == 0 else checked
    if checked.shape != (n_rows,):
        raise InputError(f"{name} has shape {checked.shape}, but there are {n_rows:,} rows.")
    if not (checked >= 0).all() or checked.max() > MOST_WEIGHT or checked.sum() > MOST_WEIGHT:
        raise InputError(f"{name} must hold numbers from 0 up, with a sum under {MOST_WEIGHT:g}.")
    if not checked.any():
        raise InputError(f"{name} is zero for every row; some weight must be above zero.")
    return checked


def class_multipliers(class_weight: Any, classes: Sequence[Any], cases: Floats) -> Floats:
    """From None, "balanced" or a mapping of classes. `cases` is each class's weight of rows."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        even = cases.sum() / np.count_nonzero(cases)
        return np.where(cases > 0, even / np.where(cases > 0, cases, 1), 1.0)
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    # A fold may lack a class that the mapping names; a misspelling also leaves a class unnamed.
    strange = [label for label in class_weight if label not in classes]
    if strange and any(label not in class_weight for label in classes):
        raise InputError(
            f"class_weight names {shown(strange[0])}, but the classes are {listing(classes)}."
        )
    return checked_weights([class_weight.get(c, 1) for c in classes], len(classes), "class_weight")


def require_two_classes(cases: Floats) -> None:
    if np.count_nonzero(cases) < 2:
        raise InputError("Only one class has any weight of rows; at least two classes are needed.")


def not_finite() -> InputError:
    return InputError(
        "X contains NaN, infinity or a value too large to multiply. Impute or scale it first, "
        "or use learn(), which does both."
    )
