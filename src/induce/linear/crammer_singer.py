"""All classes in one problem (Crammer and Singer 2001), by the sequential dual method of
Keerthi et al. (2008).

    minimise over W    |W|^2 / 2 + sum c_i max_k (w_k.x_i + [k != y_i] - w_{y_i}.x_i)

In the dual each row shares its cost among the classes: beta_i is on a simplex, and
w_k = sum c_i ([k = y_i] - beta_ik) x_i.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import spans
from induce.core.kernel import inner, kernel, unsigned
from induce.core.matrix import Matrix
from induce.core.vector import prefetch
from induce.linear.design import BLOCK, Design
from induce.linear.problem import Outcome, Progress
from induce.linear.rows import WORK, fetch_ahead, move, row_work, score

_LEAP = 0.1  # by how much the gap is to fall between two measurements
_MOST_UNCHECKED = 5  # iterations
_SLACK = 0.3  # a class whose gain is this far short of a share is dropped until the next review


class _Dual(NamedTuple):
    y: Ints
    costs: Floats
    norms: Floats
    beta: Floats  # (n_rows, n_classes)
    live: Ints  # (n_rows, n_classes) each row begins with the classes that have or want a share
    n_live: Ints
    W: Floats  # (n_classes, width)


def crammer_singer(
    design: Design, y: Ints, costs: Floats, W: Floats, progress: Progress
) -> Outcome:
    """Fills W. An iteration is as many scores as there are rows times classes."""
    n, n_classes, data = design.n, len(W), (design.X, design.constant)
    own = np.arange(n), y
    beta, live = np.zeros((n, n_classes)), np.empty((n, n_classes), np.int32)
    beta[own] = 1
    dual = _Dual(y, costs, design.norms, beta, live, np.empty(n, np.int32), W)
    random, scores = np.random.default_rng(progress.options.seed), 0
    work = row_work(design.X) * n_classes

    def review(block: slice) -> float:
        return _review(*data, dual, block.start, block.stop, np.empty(n_classes))

    def measure() -> None:
        penalty = float(np.vdot(W, W)) / 2
        progress.primal = penalty + sum(design.executor.map(review, spans(n, BLOCK // work)))
        progress.dual = max(0.0, float(costs.dot(1 - beta[own])) - penalty)

    W.fill(0)
    measure()
    visit = partial(_visit, *data, dual, np.empty(n_classes))
    while not progress.finished():
        active = np.flatnonzero((dual.n_live > 1) & (costs > 0)).astype(np.int32)
        goal, gap = max(_LEAP * progress.gap, progress.options.tol * progress.dual / 2), math.inf
        last = min(progress.iterations + _MOST_UNCHECKED, progress.options.max_iter)
        while gap > goal and progress.iterations < last:
            random.shuffle(active)
            gap, scores = 0.0, scores + int(dual.n_live[active].sum()) + 1
            progress.iterations = min(math.ceil(scores / beta.size), last)
            for part in spans(len(active), WORK // work):
                gap += visit(active[part])
                if progress.interrupted():
                    goal = math.inf
                    break
            active = active[dual.n_live[active] > 1]
        scores += beta.size // 2  # the measurement
        measure()
    return progress.outcome((beta[own] < 1) & (costs > 0))


@inner
def _gain(X: Matrix, constant: float, dual: _Dual, i: int, k: int) -> float:
    return score(X, constant, i, dual.W[unsigned(k)]) + (0.0 if k == dual.y[unsigned(i)] else 1.0)


@kernel
def _review(X: Matrix, constant: float, dual: _Dual, lo: int, hi: int, gains: Floats) -> float:
    """Choose the live classes of these rows afresh. Returns their loss."""
    loss = 0.0
    for i in range(lo, hi):
        beta, live, most, least, count = dual.beta[i], dual.live[i], -np.inf, np.inf, 0
        for k in range(len(gains)):
            gains[k] = gain = _gain(X, constant, dual, i, k)
            most, least = max(most, gain), min(least, gain if beta[k] > 0 else np.inf)
        for k in range(len(gains)):
            live[unsigned(count)] = k
            count += gains[k] >= least
        dual.n_live[i] = count
        loss += dual.costs[i] * (most - gains[dual.y[i]])
    return loss


@inner
def _simplex_level(values: Floats, length: int) -> float:
    """The level above which the values' excesses sum to 1 (Michelot 1986)."""
    level, last_count = -np.inf, length + 1
    while True:
        total, count = 0.0, 0
        for a in range(length):
            above = values[a] > level
            total, count = total + (values[a] if above else 0.0), count + above
        if count == 0 or count >= last_count:
            return level
        level, last_count = (total - 1) / count, count


@kernel
def _visit(X: Matrix, constant: float, dual: _Dual, wanted: Floats, rows: Ints) -> float:
    """Give each row its best shares, given the rest. Returns the gap that the rows had."""
    total, n_classes = 0.0, len(dual.W)
    for at, i in enumerate(rows):
        soon = fetch_ahead(X, rows, at, len(rows))
        prefetch(dual.live, soon * n_classes)
        prefetch(dual.beta, soon * n_classes + dual.y[soon])
        beta, live, length, most, mean = dual.beta[i], dual.live[i], dual.n_live[i], -np.inf, 0.0
        for a in range(length):
            wanted[a] = gain = _gain(X, constant, dual, i, live[a])
            most, mean = max(most, gain), mean + beta[unsigned(live[a])] * gain
        total += dual.costs[i] * (most - mean)
        curvature = max(dual.costs[i] * dual.norms[i], 1e-100)
        for a in range(length):
            wanted[a] = beta[unsigned(live[a])] + (wanted[a] - most) / curvature
        level, kept = _simplex_level(wanted, length), 0
        for a in range(length):
            k, share = unsigned(live[a]), max(wanted[a] - level, 0.0)
            if share != beta[k]:
                move(dual.W[k], dual.costs[i] * (beta[k] - share), X, constant, i)
                beta[k] = share
            live[kept] = k
            kept += (wanted[a] - level) * curvature > -_SLACK
        dual.n_live[i] = kept
    return total
