"""From scores to probabilities whose most probable class is the predicted one."""

import numpy as np

from induce.core.arrays import Floats, Ints, totals

FOLDS = 5  # of the cross-validation inside a fit
_LEAST_SLOPE = 1e-3  # of a typical score. Below zero, probabilities would reverse the scores' order


def softmax(scores: Floats) -> Floats:
    """One column is the log-odds of the second of two classes."""
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def fit_slopes(gaps: Floats, weights: Floats, cases: Floats, group: Ints, n_groups: int) -> Floats:
    """For each group of held-out rows, the factor on scores that makes their softmax fit best.

    `gaps` is (n_rivals, n_rows): by how much each rival class outscores the true one. A row of a
    class with few `cases` proves little, so some probability is aimed at its nearest rival.
    With one rival this is Platt's sigmoid (1999), but with no intercept, which would move the
    boundary. With more it is temperature scaling (Guo and others, 2017).
    """

    def total(values: Floats) -> Floats:
        return totals(group, weights * values, n_groups)

    wanted, spread = total(gaps.max(axis=0) / (cases + 2)), total(abs(gaps).max(axis=0))
    highest = gaps.max(axis=0).clip(min=0)
    unit = np.divide(total(np.ones(len(group))), spread, np.ones(n_groups), where=spread > 0)
    low, high, slopes = _LEAST_SLOPE * unit, unit / _LEAST_SLOPE, unit
    for _ in range(40):  # Newton's method on a convex loss, kept within a bracket
        powers = np.exp(slopes[group] * (gaps - highest))
        chances = powers / (powers.sum(axis=0) + np.exp(-slopes[group] * highest))
        means = (chances * gaps).sum(axis=0)
        excess, curvature = total(means) - wanted, total((chances * gaps**2).sum(axis=0) - means**2)
        low, high = np.where(excess > 0, low, slopes), np.where(excess > 0, slopes, high)
        step, before = slopes - excess / curvature.clip(min=1e-100), slopes
        slopes = np.where((low <= step) & (step <= high), step, np.sqrt(low * high))
        if (abs(slopes - before) < 1e-3 * slopes).all():
            break
    return slopes


def held_out_loss(gaps: Floats, weights: Floats) -> float:
    """An error rate that moves smoothly, so that settings can be compared on few rows.

    It is the Brier score of the calibrated chance that a row is right. `gaps` is (1, n_rows).
    """
    cases, group = np.full(len(weights), weights.sum()), np.zeros(len(weights), np.int32)
    wrong = softmax(fit_slopes(gaps, weights, cases, group, 1) * gaps.T)[:, 1]
    return float(np.average(wrong**2, weights=weights))


def agreeing(probabilities: Floats, predicted: Ints) -> Floats:
    """Pool the predicted class with any that is as probable, and put it just ahead."""
    own = probabilities[np.arange(len(predicted)), predicted]
    pooled = probabilities >= own[:, None]
    if len(rows := np.flatnonzero(pooled.sum(axis=1) > 1)):
        pool, some = pooled[rows], probabilities[rows]
        some = np.where(pool, some.mean(axis=1, where=pool, keepdims=True), some)
        some[np.arange(len(rows)), predicted[rows]] *= 1 + 1e-9
        probabilities[rows] = some / some.sum(axis=1, keepdims=True)
    return probabilities
