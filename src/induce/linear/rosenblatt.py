"""Rosenblatt's rule (1958): when y w.x <= 0, add y x to w.

Several hyperplanes take turns at each stretch of rows, which is fetched once for them all. What
one learns does not depend on which others are beside it.
"""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints, Records, record
from induce.core.kernel import inner, kernel, unsigned
from induce.core.matrix import Matrix, entry, stored
from induce.core.vector import copy, prefetch
from induce.linear.rows import add_row, fetch_ahead, move, row_dot, shuffle

PLAIN, AVERAGED, POCKET = range(3)

PLANE = record(
    positive=np.int64,  # its class
    rise=np.float64,  # the step on a row of its class
    fall=np.float64,  # and on any other, which is below zero
    learning=np.bool_,
    converged=np.bool_,
    passes=np.int64,
    mistakes=np.int64,
    doubt=np.float64,  # the order of its sum cannot move a score by more than this
    scale=np.float64,  # the coefficients are w times this, which makes the L2 penalty cheap
    seen=np.int64,  # rows, up to the start of this pass
    owed=np.float64,  # to the L1 penalty by each weight, up to the start of this pass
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
    rounding: float  # how much doubt a step of 1 adds
    shuffled: bool
    stretch: int  # rows
    pause_at_passes: bool
    pause_at_mistakes: bool


class Group(NamedTuple):
    planes: Records
    W: Floats  # (n_planes, width)
    # Like W. For AVERAGED, each update times the rows seen before it. For POCKET, the weights of
    # this pass's longest run. With an L1 penalty, what it has added to each weight.
    extra: Floats
    order: Ints  # the rows of a pass
    cursor: Records


@kernel
def learn(X: Matrix, y: Ints, shares: Floats, rule: Rule, group: Group, visits: int) -> None:
    """Go on from the cursor for so many visits to rows, or until it is time to pause."""
    cursor, order, n = group.cursor[0], group.order, len(group.order)
    while visits > 0:
        first, end = cursor.at, min(n, cursor.at + min(visits, rule.stretch))
        if first == 0 and rule.shuffled:
            cursor.draw = shuffle(order, n, cursor.draw)
        learning = mistaken = False
        for k in range(len(group.planes)):
            plane, w, extra = group.planes[k], group.W[k], group.extra[k]
            if plane.learning:
                if first == 0:
                    plane.last_mistake, plane.longest_run, plane.loss = -1, -1, 0.0
                _present(X, y, shares, order, first, end, rule, plane, w, extra)
                if end == n:
                    _end_pass(n, rule, plane, w, extra)
                learning |= plane.learning
                mistaken |= plane.last_mistake >= first
        cursor.at, visits = end % n, visits - (end - first)
        if not learning or (mistaken & rule.pause_at_mistakes) | (
            (end == n) & rule.pause_at_passes
        ):
            return


@inner
def _present(
    X: Matrix,
    y: Ints,
    shares: Floats,
    order: Ints,
    first: int,
    end: int,
    rule: Rule,
    plane: np.record,
    w: Floats,
    extra: Floats,
) -> None:
    """Show one hyperplane the rows order[first:end]."""
    last, penalised = unsigned(X.n_columns), (rule.decay != 1) | (rule.toll != 0)
    at = first
    while at < end:
        if rule.toll:
            _truncate_row(X, order[at], w, extra, plane.scale, plane.owed + at * rule.toll)
        # A penalty changes the weights at every row, so no row can be passed over.
        at, margin = _next_doubtful(X, y, order, at, at + 1 if penalised else end, plane, w)
        i = order[unsigned(at)]
        sign = 2.0 * (y[unsigned(i)] == plane.positive) - 1.0
        if abs(margin) <= plane.doubt:
            margin = sign * (plane.scale * _reproducible_dot(X, i, w) + w[last])
        if penalised:
            _decay(plane, w, rule.decay)
        if margin <= 0:
            if rule.variant == POCKET:
                _end_run(plane, w, extra, at)
            step = (plane.rise if sign > 0 else plane.fall) * (shares[i] if len(shares) else 1.0)
            add_row(w, step / plane.scale if penalised else step, X, i)
            w[last] += step * rule.constant
            if rule.variant == AVERAGED:
                move(extra, step * (plane.seen + at), X, rule.constant, i)
            plane.doubt += abs(step) * rule.rounding
            plane.mistakes += 1
            plane.last_mistake = at
            plane.loss -= margin
        at += 1


@inner
def _next_doubtful(
    X: Matrix, y: Ints, order: Ints, at: int, end: int, plane: np.record, w: Floats
) -> tuple[int, float]:
    """The first place before `end` whose row may be wrong, or else the last; and its margin."""
    while True:
        prefetch(y, fetch_ahead(X, order, at, len(order)))
        i = order[unsigned(at)]
        sign = 2.0 * (y[unsigned(i)] == plane.positive) - 1.0
        margin = sign * (plane.scale * row_dot(X, i, w) + w[unsigned(X.n_columns)])
        if not margin > plane.doubt or at + 1 == end:
            return at, margin
        at += 1


@inner
def _decay(plane: np.record, w: Floats, decay: float) -> None:
    plane.scale *= decay
    if plane.scale < 1e-9:
        for j in range(len(w) - 1):
            w[j] *= plane.scale
        plane.scale = 1.0


@inner
def _reproducible_dot(X: Matrix, i: int, w: Floats) -> float:
    """The same to the last bit for a dense row and a sparse one, whatever its columns' order.

    The terms are rounded to a grid on which their sum is exact.
    """
    largest, count, total = 0.0, 0, 0.0
    for k in range(*stored(X, i)):
        j, value = entry(X, i, k)
        largest, count = max(largest, abs(value * w[j])), count + (value * w[j] != 0)
    shift = 4 * count * largest
    for k in range(*stored(X, i)):
        j, value = entry(X, i, k)
        total += (value * w[j] + shift) - shift
    return total


@inner
def _end_pass(n: int, rule: Rule, plane: np.record, w: Floats, extra: Floats) -> None:
    plane.passes += 1
    plane.seen += n
    plane.owed += n * rule.toll
    if rule.variant == POCKET:
        _end_run(plane, w, extra, n)
    if rule.toll:
        for j in range(len(w) - 1):
            _truncate(w, extra, j, plane.scale, plane.owed)
    plane.converged = plane.last_mistake < 0
    plane.learning = not plane.converged


@inner
def _end_run(plane: np.record, w: Floats, longest: Floats, at: int) -> None:
    """Gallant's pocket (1990): keep the weights that have gone longest without a mistake."""
    run = at - plane.last_mistake - 1
    if run > plane.longest_run:
        plane.longest_run = run
        copy(w, longest, len(w))


@inner
def _truncate(w: Floats, paid: Floats, j: int, scale: float, owed: float) -> None:
    """The cumulative L1 penalty (Tsuruoka, Tsujii and Ananiadou 2009), paid when next needed."""
    old = w[j] * scale
    new = max(old - owed - paid[j], 0.0) if old > 0 else min(old + owed - paid[j], 0.0)
    w[j] = new / scale
    paid[j] += new - old


@inner
def _truncate_row(X: Matrix, i: int, w: Floats, paid: Floats, scale: float, owed: float) -> None:
    for k in range(*stored(X, i)):
        j, value = entry(X, i, k)
        if value != 0:
            _truncate(w, paid, j, scale, owed)
