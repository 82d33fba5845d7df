"""How well predictions matched the truth, on rows that the model had not seen."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from induce.core.arrays import Floats, Longs, totals
from induce.core.features import Category
from induce.core.state import State, array_of, require
from induce.workflows.metrics import Goal, Trial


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
    metric: str  # what the model was judged by, with its score, 95% interval and baseline
    score: float
    score_interval: tuple[float, float]
    score_baseline: float

    @classmethod
    def of(cls, trial: Trial, classes: tuple[Category, ...], method: str, goal: Goal) -> Self:
        weights, n = trial.weights, len(classes)
        accuracy, score = Goal().measure(trial), goal.measure(trial)
        level = None if trial.places is None else 0 * trial.places + 0.5
        guessing = trial._replace(predicted=trial.guessed, places=level)
        pairs = np.where(trial.actual < 0, n, trial.actual).astype(np.int64) * n + trial.predicted
        cells, cell_of = np.unique(pairs, return_inverse=True)
        return cls(
            method,
            len(weights),
            accuracy.value,
            accuracy[2:],
            Goal().measure(guessing).value,
            classes,
            np.column_stack(np.divmod(cells, n)),
            totals(cell_of, weights),
            goal.title(classes),
            score.value,
            score[2:],
            goal.measure(guessing).value,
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
        return f"<Scores: {self.metric} {self.score:.1%}, {self.method}>"

    def to_json(self) -> dict[str, Any]:
        small = len(self.classes) <= 1000
        return {
            "method": self.method,
            "rows": self.rows,
            "accuracy": self.accuracy,
            "interval": list(self.interval),
            "baseline": self.baseline,
            "metric": self.metric,
            "score": self.score,
            "score_interval": list(self.score_interval),
            "score_baseline": self.score_baseline,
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
        intervals: State = {name: tuple(state[name]) for name in ("interval", "score_interval")}
        return replace(cls(**state | intervals), classes=classes, cases=cases)
