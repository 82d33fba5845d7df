"""Sequential minimal optimisation within a working set, whose kernel matrix stays in cache.

Pairs are chosen by second-order information (Fan, Chen and Lin, 2005).
"""

from typing import Any

import numpy as np

from induce.core.kernel import inner, kernel
from induce.core.vector import PLACES, add_scaled, dot, like, multiply_add, ranked
from induce.svm.dual import Variables, WorkingSet

LOWEST: Any = np.int32(-(2**31))
EVERY = 10  # pairs for each member, after which conjugate gradients have a turn
TURN = 100  # its length, in passes over the kernel matrix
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
        if iteration % (EVERY * size) == EVERY * size - 1:
            _step_and_choose_first(w, size, step, i, j)
            _conjugate_steps(v, w, size, gap)
            step = 0.0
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
def _conjugate_steps(v: Variables, w: WorkingSet, size: int, gap: float) -> None:
    """Conjugate gradients over the free members, which begin again when one meets its bound.

    Where the matrix is ill-conditioned, as with a large C or unscaled columns, a few of these do
    the work of thousands of pairs.
    """
    d, bend, last, work = w.direction, w.bend, np.inf, 0
    for k in range(size):
        d[k] = 0
    while work < TURN * size:
        free, mean, drift, norm = 0, np.float64(0), 0.0, 0.0  # or sum(beta) would drift
        for k in range(size):
            if _is_free(w, k):
                free, mean, drift = free + 1, mean + w.gradient[k], drift + d[k]
        for k in range(size):
            norm += (w.gradient[k] - mean / free) ** 2 if _is_free(w, k) else 0.0
            bend[k] = 0
        if free < 3 or norm < gap * gap / 16:
            return
        longest, blocker = np.inf, 0
        for k in range(size):
            if not _is_free(w, k):
                d[k] = 0
                continue
            a = w.members[k]
            d[k] = w.gradient[k] - mean / free + norm / last * (d[k] - drift / free)
            add_scaled(bend, d[k], w.gram[k * size : (k + 1) * size])
            if d[k] != 0:
                room = ((v.high[a] if d[k] > 0 else v.low[a]) - v.beta[a]) / d[k]
                longest, blocker = (room, k) if room < longest else (longest, blocker)
        slope, curvature = dot(d[:size], w.gradient), dot(d[:size], bend)
        step = slope / curvature if slope < longest * curvature else longest
        if not (slope > 0 and step < np.inf):
            return
        for k in range(size):
            a = w.members[k]
            w.gradient[k] -= step * bend[k]
            v.beta[a] = min(max(v.beta[a] + step * d[k], v.low[a]), v.high[a])
            if k == blocker and step == longest:
                v.beta[a] = v.high[a] if d[k] > 0 else v.low[a]
            _mark(v, w, k)
        last, work = np.inf if step == longest else norm, work + free + 30


@inner
def _is_free(w: WorkingSet, k: int) -> bool:
    return bool(w.can_rise[k] + w.can_fall[k] > 0)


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
