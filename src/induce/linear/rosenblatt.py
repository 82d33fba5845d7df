"""Rosenblatt's rule (1958): when y w.x <= 0, add y x to w.

Several hyperplanes learn side by side, so that a row is fetched once for them all. What one
learns does not depend on which others are beside it.
"""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints, Records, record
from induce.core.kernel import inner, kernel, unsigned
from induce.core.matrix import Matrix
from induce.linear.rows import entry, fetch_ahead, move, prefetch, row_dot, shuffle, stored

PLAIN, AVERAGED, POCKET = range(3)

PLANE = record(
    positive=np.int64,  # its class
    learning=np.bool_,
    converged=np.bool_,
    passes=np.int64,
    mistakes=np.int64,
    seen=np.int64,  # rows, up to the start of this pass
    owed=np.float64,  # to the L1 penalty by each weight, up to the start of this pass
    scale=np.float64,  # the coefficients are w times this, which makes the L2 penalty cheap
    loudest=np.float64,  # the largest score so far
    # Of this pass:
    last_mistake=np.int64,  # its place, or -1
    longest_run=np.int64,
    loss=np.float64,
)
CURSOR = record(at=np.int64, draw=np.int64)


class Rule(NamedTuple):
    constant: float  # appended to each row
    variant: int
    decay: float  # what the L2 penalty multiplies the coefficients by, at each row
    toll: float  # what the L1 penalty takes from each, at each row
    shuffled: bool
    pause_at_passes: bool
    pause_at_mistakes: bool


class Group(NamedTuple):
    planes: Records
    W: Floats  # (n_planes, width)
    # Like W. For AVERAGED, each update times the rows seen before it. For POCKET, the weights of
    # this pass's longest run. With an L1 penalty, what it has added to each weight.
    memory: Floats
    order: Ints  # the rows of a pass
    cursor: Records


@kernel
def learn(X: Matrix, y: Ints, rates: Floats, rule: Rule, group: Group, visits: int) -> None:
    """Go on from the cursor for so many visits to rows, or until it is time to pause."""
    cursor, order, n = group.cursor[0], group.order, len(group.order)
    penalised = rule.decay != 1 or rule.toll != 0
    while visits > 0:
        if cursor.at == 0:
            if rule.shuffled:
                cursor.draw = shuffle(order, n, cursor.draw)
            for plane in group.planes:
                plane.last_mistake, plane.longest_run, plane.loss = -1, -1, 0.0
        first, end = cursor.at, min(n, cursor.at + visits)
        for at in range(first, end):
            soon = fetch_ahead(X, order, at, n)
            prefetch(y, soon)
            i, mistaken = order[unsigned(at)], False
            for k in range(len(group.planes)):
                if group.planes[k].learning:
                    mistaken |= _present(X, i, y[unsigned(i)], rates, rule, penalised, group, k, at)
            if mistaken and rule.pause_at_mistakes:
                end, visits = at + 1, 0
                break
        cursor.at, visits = end % n, visits - (end - first)
        if end == n and (not _end_pass(rule, group) or rule.pause_at_passes):
            return


@inner
def _present(
    X: Matrix,
    i: int,
    label: int,
    rates: Floats,
    rule: Rule,
    penalised: bool,
    group: Group,
    k: int,
    at: int,
) -> bool:
    """Show row i to hyperplane k. Returns whether it made a mistake."""
    plane, w = group.planes[k], group.W[k]
    sign, bias = 2.0 * (label == plane.positive) - 1.0, w[unsigned(X.n_columns)] * rule.constant
    if rule.toll:
        _truncate_row(X, i, w, group.memory[k], plane.scale, plane.owed + at * rule.toll)
    margin = sign * (plane.scale * row_dot(X, i, w) + bias)
    plane.loudest = max(plane.loudest, abs(margin))
    if abs(margin) < 1e-9 * plane.loudest:  # so close that the order of the sum could decide it
        margin = sign * (plane.scale * _dot_in_order(X, i, w) + bias)
    if penalised:
        plane.scale *= rule.decay
        if plane.scale < 1e-9:
            _rescale(plane, w)
    if margin > 0:
        return False
    if rule.variant == POCKET:
        _end_run(plane, w, group.memory[k], at)
    step = sign * rates[unsigned(i)]
    move(w, step / plane.scale if penalised else step, X, rule.constant * plane.scale, i)
    if rule.variant == AVERAGED:
        move(group.memory[k], step * (plane.seen + at), X, rule.constant, i)
    plane.mistakes += 1
    plane.last_mistake = at
    plane.loss -= margin
    return True


@inner
def _dot_in_order(X: Matrix, i: int, w: Floats) -> float:
    """The same to the last bit for a dense row and a sparse one."""
    (start, length), total = stored(X, i), 0.0
    for place in range(length):
        j, value = entry(X, start, place)
        total += value * w[j]
    return total


@inner
def _end_pass(rule: Rule, group: Group) -> bool:
    """Returns whether any hyperplane is still learning."""
    n, learning = len(group.order), False
    for k in range(len(group.planes)):
        plane, w = group.planes[k], group.W[k]
        if not plane.learning:
            continue
        plane.passes += 1
        plane.seen += n
        plane.owed += n * rule.toll
        if rule.variant == POCKET:
            _end_run(plane, w, group.memory[k], n)
        if rule.toll:
            for j in range(len(w) - 1):
                _truncate(w, group.memory[k], j, plane.scale, plane.owed)
        plane.converged = plane.last_mistake < 0
        plane.learning = not plane.converged
        learning |= plane.learning
    return learning


@inner
def _end_run(plane: np.record, w: Floats, longest: Floats, at: int) -> None:
    """Gallant's pocket (1990): keep the weights that have gone longest without a mistake."""
    run = at - plane.last_mistake - 1
    if run > plane.longest_run:
        plane.longest_run = run
        for j in range(len(w)):
            longest[j] = w[j]


@inner
def _rescale(plane: np.record, w: Floats) -> None:
    for j in range(len(w) - 1):
        w[j] *= plane.scale
    plane.scale = 1.0


@inner
def _truncate(w: Floats, paid: Floats, j: int, scale: float, owed: float) -> None:
    """The cumulative L1 penalty (Tsuruoka, Tsujii and Ananiadou 2009), paid when next needed."""
    old = w[j] * scale
    new = max(old - owed - paid[j], 0.0) if old > 0 else min(old + owed - paid[j], 0.0)
    w[j] = new / scale
    paid[j] += new - old


@inner
def _truncate_row(X: Matrix, i: int, w: Floats, paid: Floats, scale: float, owed: float) -> None:
    start, length = stored(X, i)
    for place in range(length):
        j, value = entry(X, start, place)
        if value != 0:
            _truncate(w, paid, j, scale, owed)
