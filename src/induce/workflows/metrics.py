"""What a model is judged by, and how sure the judgement is.

Each metric comes with the influence of each row on it, from which its variance follows whatever
the rows' weights and groups. For the AUC this is the method of DeLong and others (1988).
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from induce.core.arrays import Flags, Floats, Ints, Longs, totals
from induce.core.state import State, require

ACCURACY, BALANCED, F1, AUC = METRICS = "accuracy", "balanced-accuracy", "f1", "auc"
_Z = NormalDist().inv_cdf(0.975)


class Trial(NamedTuple):
    """Tested rows. A true class that the model does not know is -1."""

    actual: Ints
    predicted: Ints
    guessed: Ints  # by always naming the commonest class of the training rows
    weights: Floats
    groups: Longs | None = None
    folds: Ints | None = None
    chances: Floats | None = None  # for the AUC: of the positive class, or else of each

    @classmethod
    def joined(cls, trials: "list[Trial]") -> Self:
        fields = zip(*trials, strict=True)
        return cls._make(None if parts[0] is None else np.concatenate(parts) for parts in fields)


class Measure(NamedTuple):
    value: float
    error: float  # standard
    low: float  # the 95% interval
    high: float


@dataclass(frozen=True)
class Goal:
    metric: str = ACCURACY
    positive: int | None = None  # the class that F1 and AUC are about; None for the mean of all
    costs: tuple[float, ...] | None = None  # of getting a row of each class wrong

    @property
    def is_plain(self) -> bool:
        return self.metric == ACCURACY and self.costs is None

    def title(self, classes: tuple[object, ...]) -> str:
        if self.metric in (F1, AUC):
            name = self.metric.upper()
            return (
                f"mean {name}" if self.positive is None else f"{name} of {classes[self.positive]}"
            )
        return "cost-weighted " * (self.costs is not None) + self.metric.replace("-", " ")

    def measure(self, trial: Trial) -> Measure:
        weights = trial.weights
        if self.metric == ACCURACY and self.costs:
            weights = weights * np.append(self.costs, 1)[trial.actual]
        formula = {F1: self._f1, AUC: self._auc}.get(self.metric, self._recall)
        value, influence = formula(trial, weights)
        sums = influence if trial.groups is None else np.bincount(trial.groups, influence)
        variance = float(sums @ sums)
        n = self._effective_rows(trial, weights / weights.sum(), value, variance)
        return Measure(value, math.sqrt(variance), *wilson_interval(value, n))

    def _effective_rows(self, trial: Trial, shares: Floats, value: float, variance: float) -> float:
        """Unequal weights and related rows say less than their number suggests (Kish 1965)."""
        n, spread = 1 / float(shares @ shares), value * (1 - value)
        if self.metric != ACCURACY:
            # A small class that is all right or all wrong shows no variance, but proves little.
            sides = trial.actual if self.positive is None else trial.actual == self.positive
            cases = np.unique(sides, return_counts=True)[1]
            doubt = float(np.linalg.norm(1 / (cases + 1))) / len(cases)
            return min(n, max(spread, min(doubt, 0.25)) / (variance + doubt**2))
        if trial.groups is None:
            return n
        if value in (0, 1):
            return min(n, len(np.unique(trial.groups)))
        return min(n, spread / variance) if variance else n

    def by_guessing(self, trial: Trial) -> float:
        """The score for always naming one class: in plain accuracy the commonest, else the best."""
        guesses = [trial.guessed]
        if not self.is_plain:
            costs = np.append(self.costs, 0)[trial.actual] if self.costs else 1
            heaviest = totals(trial.actual.clip(min=0), trial.weights * costs).argmax()
            named = {heaviest, np.argmax(self.costs or 0), self.positive or 0}
            guesses = [np.full_like(trial.guessed, k) for k in named]
        scores = (self.measure(trial._replace(predicted=guess)).value for guess in guesses)
        return 0.5 if self.metric == AUC else max(scores)

    def can_judge(self, trial: Trial) -> bool:
        present = np.unique(trial.actual[trial.weights > 0])
        if self.metric not in (F1, AUC):
            return True
        judged = present.max() >= 0 if self.positive is None else self.positive in present
        return bool(judged and (self.metric == F1 or len(present) > 1))

    def _recall(self, trial: Trial, weights: Floats) -> tuple[float, Floats]:
        right, shares = trial.actual == trial.predicted, weights / weights.sum()
        if self.metric == ACCURACY:
            value = float(np.average(right, weights=weights))
            return value, shares * (right - value)
        label = trial.actual + 1
        cases = totals(label, shares)
        worth = (cases > 0) * (np.append(1, self.costs)[: len(cases)] if self.costs else 1.0)
        worth, cases = worth / worth.sum(), np.where(cases > 0, cases, 1)
        recall = totals(label, shares * right) / cases
        return min(float(worth @ recall), 1), shares * (worth / cases)[label] * (
            right - recall[label]
        )

    def _f1(self, trial: Trial, weights: Floats) -> tuple[float, Floats]:
        actual, predicted = trial.actual + 1, trial.predicted + 1
        n = max(actual.max(), predicted.max(), (self.positive or 0) + 1) + 1
        right, cases = actual == predicted, totals(actual, weights, n)
        both = cases + totals(predicted, weights, n)
        judged = cases > 0 if self.positive is None else np.arange(n) == self.positive + 1
        both = np.where(both > 0, both, 1)
        f1, worth = 2 * totals(actual, weights * right, n) / both, judged / judged.sum() / both
        influence = (2 * right - f1[actual]) * worth[actual] - (f1 * worth)[predicted]
        return min(float(f1[judged].mean()), 1), weights * influence

    def _auc(self, trial: Trial, weights: Floats) -> tuple[float, Floats]:
        """Within each fold if it can be, since two models' probabilities are not on one scale."""
        assert trial.chances is not None
        assert trial.folds is not None
        values, influence = [], np.zeros(len(weights))
        folds = [trial.folds == fold for fold in np.unique(trial.folds)]
        for k, chances in enumerate(trial.chances.T, self.positive or 0):
            mine, places = trial.actual == k, np.empty(len(weights))
            if not (weights[mine].any() and weights[~mine].any()):
                continue
            apart = all(weights[f & mine].any() and weights[f & ~mine].any() for f in folds)
            for rows in folds if apart else [slice(None)]:
                places[rows] = _places(chances[rows], mine[rows], weights[rows])
            values.append(np.average(places[mine], weights=weights[mine]))
            for side in mine, ~mine:
                centred = places[side] - np.average(places[side], weights=weights[side])
                influence[side] += weights[side] * centred / weights[side].sum()
        return min(float(np.mean(values or 0.5)), 1), influence / max(len(values), 1)

    @classmethod
    def from_state(cls, state: State, n_classes: int) -> Self:
        costs = state["costs"] and tuple(map(float, state["costs"]))
        require(state["metric"] in METRICS, "the metric is unknown")
        require(state["positive"] in (None, *range(n_classes)), "the positive class is unknown")
        require(costs is None or len(costs) == n_classes, "the costs do not fit the classes")
        return cls(state["metric"], state["positive"], costs)


def _places(scores: Floats, positive: Flags, weights: Floats) -> Floats:
    """The share of the other side that each row is rightly ranked against."""
    rank = np.unique(scores, return_inverse=True)[1]
    ours, theirs = totals(rank, weights * positive), totals(rank, weights * ~positive)
    beaten, beating = theirs.cumsum() - theirs / 2, ours.sum() - ours.cumsum() + ours / 2
    places: Floats = np.where(positive, beaten[rank] / theirs.sum(), beating[rank] / ours.sum())
    return places


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    centre = share + _Z**2 / (2 * n)
    margin = _Z * math.sqrt(max(share * (1 - share), 0) / n + _Z**2 / (4 * n * n))
    shrink = 1 + _Z**2 / n
    return max((centre - margin) / shrink, 0.0), min((centre + margin) / shrink, 1.0)
