"""Sequential minimal optimisation within a working set, whose kernel matrix stays in cache.

Pairs are chosen by second-order information (Fan, Chen and Lin, 2005).
"""

from typing import Any

import numpy as np

from induce.core.kernel import inner, kernel
from induce.core.vector import PLACES, like, multiply_add, ranked
from induce.svm.dual import Variables, WorkingSet

LOWEST: Any = np.int32(-(2**31))
TAU = 1e-12  # the least curvature, as a share of the largest kernel value


@kernel
def optimise(v: Variables, w: WorkingSet, size: int, middle: float, gap: float, most: int) -> int:
    """Move the members' beta until no pair violates optimality by `gap`. Returns the iterations."""
    scale = 1e-300
    for k in range(size):
        w.gradient[k], w.diagonal[k] = v.gradient[w.members[k]] - middle, w.gram[k * size + k]
        scale = max(scale, abs(w.diagonal[k]))
        _mark(v, w, k)
    i = j = 0
    step = 0.0
    for iteration in range(most):
        i = _step_and_choose_first(w, size, step, i, j)
        j, widest = _choose_second(w, size, i, scale)
        if widest < gap or w.can_rise[i] < 0:
            return iteration
        a, b = w.members[i], w.members[j]
        curvature = np.float64(w.diagonal[i]) + w.diagonal[j] - 2.0 * w.gram[i * size + j]
        step = (np.float64(w.gradient[i]) - w.gradient[j]) / max(curvature, TAU * scale)
        rise, fall = v.high[a] - v.beta[a], v.beta[b] - v.low[b]
        step = min(step, rise, fall)
        # A bound is met exactly, and one missed only by rounding is met too.
        v.beta[a] = v.high[a] if rise <= step * (1 + 1e-12) else v.beta[a] + step
        v.beta[b] = v.low[b] if fall <= step * (1 + 1e-12) else v.beta[b] - step
        _mark(v, w, i)
        _mark(v, w, j)
    return most


@inner
def _mark(v: Variables, w: WorkingSet, k: int) -> None:
    a = w.members[k]
    w.can_rise[k] = 0 if v.beta[a] < v.high[a] else -np.inf
    w.can_fall[k] = v.beta[a] > v.low[a]


@inner
def _step_and_choose_first(w: WorkingSet, size: int, step: float, i: int, j: int) -> int:
    """Apply the last step to the gradient, and find its highest value that can rise."""
    risen, fallen, best = w.gram[i * size :], w.gram[j * size :], LOWEST
    for k in range(size):
        w.gradient[k] = g = multiply_add(step, fallen[k] - risen[k], w.gradient[k])
        best = max(best, ranked(g + w.can_rise[k], k))
    return int(best & (PLACES - 1))


@inner
def _choose_second(w: WorkingSet, size: int, i: int, scale: float) -> tuple[int, float]:
    """The partner of i that gains most, and the widest violation that i is part of."""
    row, top, own = w.gram[i * size :], w.gradient[i], w.diagonal[i]
    least, unit = like(row, TAU * scale), like(row, scale)
    best = widest = LOWEST
    for k in range(size):
        violation = (top - w.gradient[k]) * w.can_fall[k]
        curvature = multiply_add(-2, row[k], own + w.diagonal[k])
        gain = violation * abs(violation) * (unit / (curvature if curvature > least else least))
        best, widest = max(best, ranked(gain, k)), max(widest, ranked(violation, k))
    k = widest & (PLACES - 1)
    return best & (PLACES - 1), (top - w.gradient[k]) * w.can_fall[k]
