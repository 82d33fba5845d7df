"""All classes in one problem (Crammer and Singer 2001), by the sequential dual method of
Keerthi et al. (2008).

    minimise over W    |W|^2 / 2 + sum c_i max_k (w_k.x_i + [k != y_i] - w_{y_i}.x_i)

In the dual each row shares its cost among the classes: beta_i is on a simplex, and
w_k = sum c_i ([k = y_i] - beta_ik) x_i.
"""

import math
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Floats, Ints
from induce.core.blocks import spans
from induce.core.kernel import inner, kernel
from induce.core.matrix import Matrix
from induce.linear.design import Design
from induce.linear.problem import Outcome, Progress
from induce.linear.rows import WORK, move, row_work, score

_LEAP = 0.1  # by how much the gap is to fall between two measurements
_MOST_UNCHECKED = 5  # iterations


class _Dual(NamedTuple):
    y: Ints
    costs: Floats
    norms: Floats
    beta: Floats  # (n_rows, n_classes)
    live: Flags  # (n_rows, n_classes) the classes that have or want a share
    W: Floats  # (n_classes, width)
    gains: Floats  # (n_classes,) room for one row


def crammer_singer(
    design: Design, y: Ints, costs: Floats, W: Floats, progress: Progress
) -> Outcome:
    """Fills W. An iteration is as many scores as there are rows times classes."""
    n, n_classes = design.n, len(W)
    own = y[:, None] == np.arange(n_classes)
    dual = _Dual(y, costs, design.norms, own * 1.0, own.copy(), W, np.empty(n_classes))
    random, scores = np.random.default_rng(progress.options.seed), 0
    at_once = WORK // (row_work(design.X) * n_classes) + 1

    def measure() -> None:
        blocks = spans(n, at_once)
        loss = sum(_review(design.X, design.constant, dual, b.start, b.stop) for b in blocks)
        penalty = float(np.vdot(W, W)) / 2
        progress.primal = penalty + loss
        progress.dual = max(0.0, float(costs.dot(1 - dual.beta[own])) - penalty)

    W.fill(0)
    measure()
    while not progress.finished():
        n_live = dual.live.sum(axis=1)
        active = np.flatnonzero((n_live > 1) & (costs > 0))
        work, goal = int(n_live[active].sum()) + 1, _LEAP * progress.gap
        last = min(progress.iterations + _MOST_UNCHECKED, progress.options.max_iter)
        gap = math.inf
        while gap > goal and progress.iterations < last:
            random.shuffle(active)
            gap = 0.0
            for part in spans(len(active), at_once):
                gap += _visit(design.X, design.constant, dual, active[part])
                if progress.interrupted():
                    goal = math.inf
                    break
            scores += work
            progress.iterations = max(progress.iterations, math.ceil(scores / own.size))
        scores += own.size // 2  # the measurement
        measure()
    return progress.outcome((dual.beta[own] < 1) & (costs > 0))


@inner
def _gains(X: Matrix, constant: float, dual: _Dual, i: int) -> tuple[float, float]:
    """Fills in each live class's score plus margin. Returns the most, and the row's gap."""
    most, mean = -np.inf, 0.0
    for k in range(len(dual.W)):
        if dual.live[i, k]:
            dual.gains[k] = gain = score(X, constant, i, dual.W[k]) + (k != dual.y[i])
            most, mean = max(most, gain), mean + dual.beta[i, k] * gain
    return most, dual.costs[i] * (most - mean)


@kernel
def _review(X: Matrix, constant: float, dual: _Dual, lo: int, hi: int) -> float:
    """Choose the live classes of these rows afresh. Returns their loss."""
    loss, classes = 0.0, range(len(dual.W))
    for i in range(lo, hi):
        for k in classes:
            dual.live[i, k] = True
        most, least = _gains(X, constant, dual, i)[0], np.inf
        loss += dual.costs[i] * (most - dual.gains[dual.y[i]])
        for k in classes:
            least = min(least, dual.gains[k]) if dual.beta[i, k] > 0 else least
        for k in classes:
            dual.live[i, k] = dual.gains[k] >= least
    return loss


@inner
def _simplex_level(values: Floats, live: Flags) -> float:
    """The level above which the live values' excesses sum to 1 (Michelot 1986)."""
    level, last_count = -np.inf, len(values) + 1
    while True:
        total, count = 0.0, 0
        for k in range(len(values)):
            if live[k] and values[k] > level:
                total, count = total + values[k], count + 1
        if count == 0 or count >= last_count:
            return level
        level, last_count = (total - 1) / count, count


@kernel
def _visit(X: Matrix, constant: float, dual: _Dual, rows: Ints) -> float:
    """Give each row its best shares, given the rest. Returns the gap that the rows had."""
    total, wanted = 0.0, dual.gains
    for i in rows:
        most, gap = _gains(X, constant, dual, i)
        if gap <= 0:
            continue
        total += gap
        beta, live = dual.beta[i], dual.live[i]
        curvature = max(dual.costs[i] * dual.norms[i], 1e-100)
        for k in range(len(beta)):
            if live[k]:
                wanted[k] = beta[k] + (dual.gains[k] - most) / curvature
        level = _simplex_level(wanted, live)
        for k in range(len(beta)):
            share = max(wanted[k] - level, 0.0)
            if live[k] and share != beta[k]:
                move(dual.W[k], dual.costs[i] * (beta[k] - share), X, constant, i)
                beta[k] = share
    return total
