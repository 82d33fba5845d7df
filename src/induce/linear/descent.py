"""The L2 penalty, by coordinate descent in the dual, with shrinking (Hsieh et al. 2008).

Each visit to a row also gives its share of the duality gap. Their sum over a sweep says when it
is worth a pass over all the rows to measure the true gap, and to see which should come back.
"""

import math

import numpy as np

from induce.core.arrays import Floats, Ints, Records, record
from induce.core.kernel import inner, kernel, unsigned
from induce.core.matrix import Matrix
from induce.core.vector import prefetch
from induce.linear.problem import Loss, Problem, loss_at
from induce.linear.rows import (
    WORK,
    fetch_ahead,
    first_draw,
    move,
    row_work,
    score,
    shuffle,
)

SWEEP = record(
    draw=np.int64,
    n_active=np.int64,
    at=np.int64,
    kept=np.int64,  # of those visited in this sweep
    gap=np.float64,  # so far in this sweep
    worst=np.float64,  # violation, so far in this sweep
    bar=np.float64,  # a row at a bound is dropped if it is pressed there harder than this
)
_OVERSHOOT = 1.25  # successive over-relaxation: rows have much in common, which shortens steps
_LEAP = 0.01  # by how much the gap is to fall between two measurements


def dual_descent(problem: Problem, most_passes: int) -> None:
    """An iteration is as many visits as there are rows, however few are active."""
    design, progress, n = problem.design, problem.progress, problem.design.n
    if problem.w.any():
        _start_from_weights(problem)
    problem.pull = problem.w  # they are equal throughout
    problem.measure()
    sweep, visits = np.zeros(1, SWEEP), 0
    sweep["draw"], sweep["bar"] = first_draw(progress.options.seed), math.inf
    data = design.X, design.constant, design.norms, problem.signs, problem.costs, problem.loss
    most_visits, at_once = int(most_passes) * n, WORK // row_work(design.X) + 1
    while not progress.finished() and visits < most_visits:
        active = _unsettled(problem, sweep["bar"][0])
        sweep["n_active"], sweep["at"] = len(active), 0
        goal = max(_LEAP * progress.gap, progress.options.tol * progress.dual / 2)
        # Shrinking may have dropped a row wrongly, so the effort is at most doubled unchecked.
        limit = min(most_visits, 2 * visits + 10 * n)
        while visits < limit:
            room = min(limit - visits, at_once)
            reached, made = _descend(*data, problem.alpha, problem.w, active, sweep, goal, room)
            visits += made
            progress.iterations = max(1, math.ceil(visits / n))
            if reached or progress.interrupted():
                break
        visits += n // 2 + 1  # the measurement
        problem.measure(afresh=True)
    problem.pull = problem.w.copy()


def _unsettled(problem: Problem, bar: float) -> Ints:
    slack, alpha = 1 - problem.margins, problem.alpha
    settled = ((alpha == 0) & (slack < -bar)) | ((alpha == problem.loss.top) & (slack > bar))
    return np.flatnonzero(~settled & (problem.costs > 0)).astype(np.int32)


def _start_from_weights(problem: Problem) -> None:
    """Take the multipliers that the margins suggest, at the scale that suits the dual best."""
    design, (softness, top), slack = problem.design, problem.loss, 1 - problem.margins
    alpha = np.maximum(slack, 0) / softness if softness else np.clip(0.5 + 50 * slack, 0, 1)
    multipliers = problem.costs * alpha
    pull = design.combine(np.flatnonzero(multipliers), multipliers * problem.signs)
    curvature = pull.dot(pull) + softness * multipliers.dot(alpha)
    scale = min(multipliers.sum() / curvature, top) if curvature > 0 else 0.0
    problem.alpha, problem.w[:] = scale * alpha, scale * pull
    problem.margins = design.margins(problem.w, problem.signs)


@inner
def _next_alpha(alpha: float, rise: float, curvature: float, top: float) -> float:
    return min(max(alpha + _OVERSHOOT * rise / max(curvature, 1e-300), 0.0), top)


@kernel
def _descend(
    X: Matrix,
    constant: float,
    norms: Floats,
    signs: Floats,
    costs: Floats,
    loss: Loss,
    alpha: Floats,
    w: Floats,
    active: Ints,
    sweep: Records,
    goal: float,
    most: int,
) -> tuple[bool, int]:
    """Visit at most so many active rows. Returns whether a sweep's gap met `goal`; the visits."""
    s, visits = sweep[0], 0
    while visits < most:
        if s.at == 0:
            s.draw = shuffle(active, s.n_active, s.draw)
            s.kept, s.gap, s.worst = 0, 0.0, 0.0
        size, kept, gap, worst, bar = s.n_active, s.kept, s.gap, s.worst, s.bar
        end = min(size, s.at + most - visits)
        for at in range(s.at, end):
            soon = fetch_ahead(X, active, at, size)
            prefetch(alpha, soon)
            prefetch(signs, soon)
            prefetch(costs, soon)
            prefetch(norms, soon)
            i = active[unsigned(at)]
            row = unsigned(i)
            old, slack = alpha[row], 1 - signs[row] * score(X, constant, i, w)
            rise = slack - loss.softness * old  # the slope of the dual
            if (old == 0 and rise <= 0) or (old == loss.top and rise >= 0):
                if abs(rise) > bar:
                    continue
            else:
                worst = max(worst, abs(rise))
                gap += costs[row] * (loss_at(slack, loss.softness) - old * (slack + rise) / 2)
                new = _next_alpha(old, rise, costs[row] * norms[row] + loss.softness, loss.top)
                move(w, (new - old) * costs[row] * signs[row], X, constant, i)
                alpha[row] = new
            active[unsigned(kept)] = i
            kept += 1
        visits += end - s.at
        s.at, s.kept, s.gap, s.worst = end, kept, gap, worst
        if end == size:
            s.n_active, s.at, s.bar = kept, 0, worst
            if not gap > goal:
                return True, visits
    return False, visits
