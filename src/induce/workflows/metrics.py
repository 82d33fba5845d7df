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
    places: Floats | None = None  # for the AUC: see `Goal.places`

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

    def places(self, proba: Floats, actual: Ints, weights: Floats) -> Floats:
        """For each judged class, the share of the other side that a row is rightly ranked against.

        They are taken within one fold, since the probabilities of two models are not on one scale.
        """
        judged = range(proba.shape[1]) if self.positive is None else [self.positive]
        return np.column_stack([_places(proba[:, k], actual == k, weights) for k in judged])

    def measure(self, trial: Trial) -> Measure:
        weights = trial.weights
        if self.metric == ACCURACY and self.costs:
            weights = weights * np.append(self.costs, 1)[trial.actual]
        shares = weights / (weights.sum() or 1)
        value, influence = {F1: self._f1, AUC: self._auc}.get(self.metric, self._recall)(
            trial, shares
        )
        sums = influence if trial.groups is None else np.bincount(trial.groups, influence)
        variance = float(sums @ sums)
        # Unequal weights and related rows say less than their number suggests (Kish 1965).
        n = 1 / float(shares @ shares or 1)
        if variance > 1e-20 and (trial.groups is not None or self.metric != ACCURACY):
            n = min(n, value * (1 - value) / variance) or n
        elif trial.groups is not None and round(value, 12) in (0, 1):
            n = min(n, len(np.unique(trial.groups)))
        if variance <= 1e-20 and self.metric != ACCURACY:
            cases = np.unique(trial.actual, return_counts=True)[1]
            n = min(n, len(cases) ** 2 / float((1 / cases).sum()))
        return Measure(value, math.sqrt(variance), *wilson_interval(value, n))

    def _recall(self, trial: Trial, shares: Floats) -> tuple[float, Floats]:
        right = trial.actual == trial.predicted
        if self.metric == ACCURACY:
            value = float(np.average(right, weights=shares)) if shares.any() else 0.0
            return value, shares * (right - value)
        label = trial.actual + 1
        cases = totals(label, shares)
        worth = (cases > 0) * (np.append(1, self.costs)[: len(cases)] if self.costs else 1.0)
        worth, cases = worth / worth.sum(), np.where(cases > 0, cases, 1)
        recall = totals(label, shares * right) / cases
        return min(float(worth @ recall), 1), shares * (worth / cases)[label] * (
            right - recall[label]
        )

    def _f1(self, trial: Trial, shares: Floats) -> tuple[float, Floats]:
        actual, predicted = trial.actual + 1, trial.predicted + 1
        n = max(actual.max(), predicted.max(), (self.positive or 0) + 1) + 1
        right, cases = actual == predicted, totals(actual, shares, n)
        both = cases + totals(predicted, shares, n)
        judged = cases > 0 if self.positive is None else np.arange(n) == self.positive + 1
        both = np.where(both > 0, both, 1)
        f1, worth = 2 * totals(actual, shares * right, n) / both, judged / judged.sum() / both
        influence = (2 * right - f1[actual]) * worth[actual] - (f1 * worth)[predicted]
        return min(float(f1[judged].mean()), 1), shares * influence

    def _auc(self, trial: Trial, shares: Floats) -> tuple[float, Floats]:
        assert trial.places is not None
        values, influence = [], np.zeros(len(shares))
        for k, places in enumerate(trial.places.T, self.positive or 0):
            mine, ranked = trial.actual == k, np.isfinite(places) & (shares > 0)
            if ranked.any():
                values.append(np.average(places[mine & ranked], weights=shares[mine & ranked]))
                for side in mine & ranked, ~mine & ranked:
                    influence[side] += (
                        shares[side] * (places[side] - values[-1]) / shares[side].sum()
                    )
        return min(float(np.mean(values or 0.5)), 1), influence / max(len(values), 1)

    @classmethod
    def from_state(cls, state: State, n_classes: int) -> Self:
        costs = state["costs"] and tuple(map(float, state["costs"]))
        require(state["metric"] in METRICS, "the metric is unknown")
        require(state["positive"] in (None, *range(n_classes)), "the positive class is unknown")
        require(costs is None or len(costs) == n_classes, "the costs do not fit the classes")
        return cls(state["metric"], state["positive"], costs)


def _places(scores: Floats, positive: Flags, weights: Floats) -> Floats:
    rank = np.unique(scores, return_inverse=True)[1]
    ours, theirs = totals(rank, weights * positive), totals(rank, weights * ~positive)
    if not (ours.any() and theirs.any()):
        return np.full(len(scores), np.nan)
    beaten, beating = theirs.cumsum() - theirs / 2, ours.sum() - ours.cumsum() + ours / 2
    places: Floats = np.where(positive, beaten[rank] / theirs.sum(), beating[rank] / ours.sum())
    return places


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    centre = share + _Z**2 / (2 * n)
    margin = _Z * math.sqrt(max(share * (1 - share), 0) / n + _Z**2 / (4 * n * n))
    shrink = 1 + _Z**2 / n
    return max((centre - margin) / shrink, 0.0), min((centre + margin) / shrink, 1.0)
