"""The loss as Newton's methods see it: piecewise quadratic in the margins.

A row's multiplier is the slope of its loss, alpha = clip(centre + sigma (1 - margin), 0, top).
With centre 0 and sigma 2 that is the squared hinge itself. For the hinge it is the augmented
Lagrangian: a hinge with its corner rounded, about the multipliers `centre`.
"""

import math
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Floats, Longs
from induce.core.kernel import inner, kernel, reordered, unsigned
from induce.linear.problem import Problem

_MOST_TRIALS = 30
_FLAT = 1e-3  # a line search ends when the slope is this share of what it was


class _Rows(NamedTuple):
    margins: Floats
    centre: Floats
    sigma: float
    top: float
    costs: Floats


class SmoothLoss:
    def __init__(self, problem: Problem, sigma: float) -> None:
        self.problem, self.sigma = problem, sigma
        n = problem.design.n
        self.centre = np.zeros(n) if problem.loss.softness else problem.alpha.copy()
        self.curved = np.zeros(n, np.bool_)  # the rows whose alpha is not clipped
        self._changed, self._changes = np.empty(n, np.int64), np.empty(n)

    def _rows(self) -> _Rows:
        p = self.problem
        return _Rows(p.margins, self.centre, self.sigma, p.loss.top, p.costs)

    def respond(self) -> None:
        """Bring the multipliers, their pull and the objectives into line with the margins."""
        p = self.problem
        count = _respond(self._rows(), p.signs, p.alpha, self.curved, self._changed, self._changes)
        p.pull += p.design.combine(self._changed[:count], self._changes)
        p.measure()

    def descend(self, step: Floats, linear: float, square: float, longest: float) -> bool:
        """Move w along `step` to where the loss plus linear t + square t^2 / 2 is least.

        Returns whether the objective fell by more than its rounding.
        """
        p = self.problem
        rates = p.design.margins(step, p.signs)
        t, slope = _line_search(self._rows(), rates, linear, square, longest)
        if not 0 < -slope * t < math.inf:
            return False
        p.w += t * step
        rates *= t
        p.margins += rates
        return bool(-slope * t > 1e-22 * p.progress.primal)


@inner
def _clip(value: float, top: float) -> float:
    value = value if value > 0 else 0.0
    return value if value < top else top


@kernel
def _respond(
    rows: _Rows, signs: Floats, alpha: Floats, curved: Flags, changed: Longs, changes: Floats
) -> int:
    """Sets `alpha` and `curved`. Lists the rows whose share of the pull has changed."""
    margins, centre, sigma, top, costs = rows
    for i in range(len(margins)):
        new = _clip(centre[i] + sigma * (1 - margins[i]), top)
        changes[i] = (new - alpha[i]) * costs[i] * signs[i]
        curved[i] = (new > 0) & (new < top) & (costs[i] > 0)
        alpha[i] = new
    count = 0
    for i in range(len(margins)):
        changed[unsigned(count)] = i
        count += changes[i] != 0
    return count


@reordered
def _derivatives(rows: _Rows, rates: Floats, t: float) -> tuple[float, float]:
    """The first two, of the loss at margins + t rates."""
    margins, centre, sigma, top, costs = rows
    first = second = 0.0
    for i in range(len(margins)):
        free = centre[i] + sigma * (1 - margins[i] - t * rates[i])
        alpha, weighted = _clip(free, top), costs[i] * rates[i]
        first -= weighted * alpha
        second += weighted * rates[i] * (alpha == free)
    return first, sigma * second


@kernel
def _line_search(
    rows: _Rows, rates: Floats, linear: float, square: float, longest: float
) -> tuple[float, float]:
    """Newton's method on the slope, kept inside a bracket. Returns t, and the slope at 0."""
    t = low = at_zero = 0.0
    high = longest
    for trial in range(_MOST_TRIALS):
        first, second = _derivatives(rows, rates, t)
        slope = linear + t * square + first
        if trial == 0:
            at_zero, t = slope, 1.0
            if slope < 0:
                continue
            break
        if abs(slope) <= -_FLAT * at_zero or (slope < 0 and t == longest):
            return t, at_zero
        low, high = (t, high) if slope < 0 else (low, t)
        t -= slope / (square + second + 1e-300)
        if not low < t < high:
            t = low + (high - low) / (2 if low else 8)
    return low, at_zero
