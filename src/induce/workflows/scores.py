"""How well predictions matched the truth, on rows that the model had not seen."""

import math
from dataclasses import dataclass, fields, replace
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from induce.core.arrays import Flags, Floats, Ints, Longs, totals
from induce.core.features import Category
from induce.core.state import State, array_of, require

_Z = NormalDist().inv_cdf(0.975)


class Trial(NamedTuple):
    """Tested rows. A true class that the model does not know is -1."""

    actual: Ints
    predicted: Ints
    guessed: Ints  # by always naming the commonest class of the training rows
    weights: Floats
    groups: Longs | None = None


class ClassScore(NamedTuple):
    cases: float
    precision: float | None  # None if the class was never predicted
    recall: float | None  # None if it never occurred


@dataclass(frozen=True, eq=False)
class Scores:
    method: str
    rows: int
    accuracy: float
    interval: tuple[float, float]  # 95%
    baseline: float  # the accuracy of the commonest class
    classes: tuple[Category, ...]
    # The confusion matrix, as its cells that are not empty. The last row is for new classes.
    cells: Longs  # (n, 2) actual, predicted
    cases: Floats  # (n,)

    @classmethod
    def of(cls, trial: Trial, classes: tuple[Category, ...], method: str) -> Self:
        right, weights, n = trial.actual == trial.predicted, trial.weights, len(classes)
        accuracy = float(np.average(right, weights=weights))
        pairs = np.where(trial.actual < 0, n, trial.actual).astype(np.int64) * n + trial.predicted
        cells, cell_of = np.unique(pairs, return_inverse=True)
        return cls(
            method,
            len(right),
            accuracy,
            wilson_interval(accuracy, _effective_rows(right, accuracy, weights, trial.groups)),
            float(np.average(trial.actual == trial.guessed, weights=weights)),
            classes,
            np.column_stack(np.divmod(cells, n)),
            totals(cell_of, weights),
        )

    @property
    def confusion(self) -> Floats:
        """Actual classes by predicted ones, with one more row if some were new to the model."""
        n = len(self.classes)
        matrix = np.zeros((max(n, self.cells[:, 0].max() + 1), n))
        matrix[self.cells[:, 0], self.cells[:, 1]] = self.cases
        return matrix

    @property
    def by_class(self) -> dict[Category, ClassScore]:
        n, (actual, predicted) = len(self.classes), self.cells.T
        right = np.bincount(predicted, self.cases * (actual == predicted), n).tolist()
        occurred, named = (
            np.bincount(side, self.cases, n).tolist() for side in (actual, predicted)
        )
        return {
            label: ClassScore(
                occurred[k],
                right[k] / named[k] if named[k] else None,
                right[k] / occurred[k] if occurred[k] else None,
            )
            for k, label in enumerate(self.classes)
        }

    def __str__(self) -> str:
        from induce.workflows.summary import scores_text

        return scores_text(self)

    def __repr__(self) -> str:
        return f"<Scores: accuracy {self.accuracy:.1%}, {self.method}>"

    def to_json(self) -> dict[str, Any]:
        small = len(self.classes) <= 1000
        return {
            "method": self.method,
            "rows": self.rows,
            "accuracy": self.accuracy,
            "interval": list(self.interval),
            "baseline": self.baseline,
            "classes": [{"class": c, **score._asdict()} for c, score in self.by_class.items()],
            "confusion": self.confusion.tolist() if small else None,
        }

    def to_state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        cells, classes = array_of(state, "cells", np.int64, None, 2), tuple(state["classes"])
        inside = (cells >= 0) & (cells <= [len(classes), len(classes) - 1])
        require(len(cells) and inside.all(), "the confusion matrix is malformed")
        cases = array_of(state, "cases", np.float64, len(cells))
        return replace(
            cls(**state), interval=tuple(state["interval"]), classes=classes, cases=cases
        )


def _effective_rows(right: Flags, accuracy: float, weights: Floats, groups: Longs | None) -> float:
    """Unequal weights and related rows say less than their number suggests (Kish 1965)."""
    shares = weights / weights.sum()
    n = 1 / float(shares @ shares)
    if groups is None:
        return n
    if accuracy in (0, 1):
        return min(n, len(np.unique(groups)))
    variance = float((np.bincount(groups, shares * (right - accuracy)) ** 2).sum())
    return min(n, accuracy * (1 - accuracy) / variance) if variance else n


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    centre = share + _Z**2 / (2 * n)
    margin = _Z * math.sqrt(max(share * (1 - share), 0) / n + _Z**2 / (4 * n * n))
    shrink = 1 + _Z**2 / n
    return max((centre - margin) / shrink, 0.0), min((centre + margin) / shrink, 1.0)
