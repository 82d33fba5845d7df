"""The exact best test of one column, by weighted least squares, which for classes is Gini's index.

The cuts between bins are tried first. A bin is then opened only if a bound says that a cut inside
it could do better.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from induce.boosting.bins import Bins, stretch, value_at
from induce.core.arrays import Floats, Ints, Records, record
from induce.core.kernel import inner, kernel, unsigned
from induce.core.vector import copy, part

TIE = 1e-8  # of equal tests: the first column, its test for a gap, then its lowest cut or category
LEAST_GAIN = 1e-14  # less than this is rounding
LEAST_SHARE = 1e-9  # of the weight, on each side

# The near side is stream[lo:hi], and the unknown cases if `gaps`. It is the left unless `inverse`.
SPLIT = record(
    gain=float,  # the fall in the sum of squares, as a share of the weight
    rank=float,
    slot=int,
    lo=int,
    hi=int,
    gaps=bool,
    inverse=bool,
)
NODE_AT_HAND = record(node=int, weight=float, least=float, to_beat=float)


class Search(NamedTuple):
    y: Ints
    node_of: Ints  # by case; empty if the node has them all
    splits: Records  # the best, and the one on trial
    at_hand: Records  # (1,)
    shares: Floats  # (n_classes,) of the node's weight
    near: Floats
    inside: Floats
    best_near: Floats


def new_search(y: Ints, node_of: Ints, n_classes: int) -> Search:
    state = np.zeros(2, SPLIT), np.zeros(1, NODE_AT_HAND)
    return Search(y, node_of, *state, *np.zeros((4, n_classes)))


@kernel
def find_split(
    b: Bins, histogram: Floats, weights: Floats, s: Search, node: int, least: float
) -> bool:
    """Leaves the best test that has the weight `least` on each side in `s`, if there is one."""
    here, n_classes = s.at_hand[0], len(s.shares)
    here.node, here.weight, here.to_beat = node, 0.0, LEAST_GAIN
    for k in range(n_classes):
        here.weight += histogram[k]
    for k in range(n_classes):
        s.shares[k] = histogram[k] / here.weight
    here.least = max(least * (1 - TIE), LEAST_SHARE * here.weight)
    s.splits[0].gain, s.splits[0].slot = 0.0, -1
    if n_classes == 2:  # a constant, for the compiler to unroll
        _search(b, histogram, weights, s, 2)
    else:
        _search(b, histogram, weights, s, n_classes)
    return bool(s.splits[0].slot >= 0)


@inner
def _search(b: Bins, histogram: Floats, weights: Floats, s: Search, n_classes: int) -> None:
    trial = s.splits[1]
    for opening in range(2):
        for slot in range(len(b.columns)):
            c, trial.slot = b.columns[slot], slot
            if opening and not c.mixed:
                continue
            gaps = 0.0
            for k in range(n_classes if c.first < c.low else 0):
                gaps += histogram[c.first * n_classes + k]
            has_gaps = gaps > LEAST_SHARE * s.at_hand[0].weight
            if not opening and (has_gaps or c.categorical):
                _try_values(b, c, histogram, s, n_classes)
            for way in range(0 if c.categorical else 4 if has_gaps else 2):
                trial.inverse, trial.gaps = way & 1 > 0, way > 1
                _sweep(b, c, histogram, weights, s, n_classes, opening > 0)


@inner
def _try_values(b: Bins, c: Any, histogram: Floats, s: Search, n_classes: int) -> None:
    """The unknown cases against the rest, and then each category."""
    trial = s.splits[1]
    for k in range(n_classes):
        s.near[k] = 0.0
    end = c.high if c.categorical else c.low
    for one in range(c.first, end + c.categorical):
        counts = part(histogram, one * n_classes, n_classes) if one < end else s.near
        gain = _gain(s, counts, n_classes)
        if gain > 0:
            trial.gaps, trial.inverse = one < c.low or one == end, one == end
            first = c.low if one == end else one
            trial.lo, trial.hi = stretch(b, max(first, c.low), min(one + 1, end))
            trial.rank = c.common if one == end else -1.0
            if not trial.gaps:
                trial.rank = value_at(b, c, trial.lo)
            _keep_if_best(s, gain, counts)
        for k in range(n_classes if one < end else 0):
            s.near[k] += counts[k]


@inner
def _sweep(
    b: Bins, c: Any, histogram: Floats, weights: Floats, s: Search, n_classes: int, opening: bool
) -> None:
    """Along one run: the cut after each bin, or with `opening` those inside the promising bins."""
    trial, near = s.splits[1], s.near
    first, end = (c.high, c.end) if trial.inverse else (c.low, c.high)
    for k in range(n_classes):
        near[k] = histogram[c.first * n_classes + k] if trial.gaps else 0.0
    one = first
    while True:
        one = _skip(histogram, one, end, s, opening) if n_classes == 2 else one
        if one == end:
            return
        counts = part(histogram, one * n_classes, n_classes)
        if opening and b.bins[one].mixed and _promising(s, counts, n_classes):
            _open(b, c, first, one, weights, s, n_classes)
        for k in range(n_classes):
            near[k] += counts[k]
        if not opening:
            gain = _gain(s, near, n_classes)
            if gain > 0:
                _keep_cut(s, c, b.bins[first].start, b.bins[one].end, gain, near)
        one += 1


@inner
def _skip(histogram: Floats, one: int, end: int, s: Search, opening: bool) -> int:
    """For two classes, pass the bins that `_gain` or `_promising` would refuse, in registers."""
    whole, to_beat, p, q = s.at_hand[0].weight, s.at_hand[0].to_beat / 2, s.shares[0], s.shares[1]
    first, second = s.near[0], s.near[1]
    while one < end:
        a, b = first + histogram[unsigned(2 * one)], second + histogram[unsigned(2 * one + 1)]
        room, reach = (a + b) * (whole - (a + b)), a * q - b * p
        if opening:
            before = (first + second) * (whole - (first + second))
            most, least = a * q - second * p, b * p - first * q
            room, reach = room if room < before else before, most if most > least else least
        if reach * reach > to_beat * room:
            break
        first, second, one = a, b, one + 1
    s.near[0], s.near[1] = first, second
    return one


@inner
def _gain(s: Search, near: Floats, n_classes: int) -> float:
    """Of a test with these class weights on one side; 0 if it is clearly not the best."""
    here, weight, squares = s.at_hand[0], near[0], 0.0
    for k in range(1, n_classes):
        weight += near[k]
    for k in range(n_classes if n_classes > 2 else 1):
        squares += (near[k] - s.shares[k] * weight) ** 2
    squares, far = squares if n_classes > 2 else 2 * squares, here.weight - weight
    if squares > here.to_beat * weight * far and weight >= here.least and far >= here.least:
        return float(squares / (weight * far))
    return 0.0


@inner
def _promising(s: Search, counts: Floats, n_classes: int) -> bool:
    """A class departs furthest from its share if all of its cases in the bin come first or last."""
    here, before, inside, squares = s.at_hand[0], s.near[0], counts[0], 0.0
    for k in range(1, n_classes):
        before, inside = before + s.near[k], inside + counts[k]
    for k in range(n_classes if n_classes > 2 else 1):
        excess = s.near[k] - s.shares[k] * before
        most = excess + counts[k] * (1 - s.shares[k])
        least = s.shares[k] * (inside - counts[k]) - excess
        squares += (most if most > least else least) ** 2
    squares, after = squares if n_classes > 2 else 2 * squares, before + inside
    one, other = before * (here.weight - before), after * (here.weight - after)
    if squares <= here.to_beat * (one if one < other else other):
        return False
    allowed = after >= here.least and before <= here.weight - here.least
    return bool(allowed and inside > 1e-13 * here.weight)


@inner
def _open(
    b: Bins, c: Any, first: int, one: int, weights: Floats, s: Search, n_classes: int
) -> None:
    near, node = s.inside, s.at_hand[0].node
    for k in range(n_classes):
        near[k] = s.near[k]
    moved = False
    for at in range(b.bins[one].start, b.bins[one].end):
        entry = b.stream[unsigned(at)]
        if moved and entry & 1:
            gain, moved = _gain(s, near, n_classes), False
            if gain > 0:
                _keep_cut(s, c, b.bins[first].start, at, gain, near)
        case = unsigned(entry >> 1)
        if len(s.node_of) == 0 or s.node_of[case] == node:
            moved = True
            if n_classes == 2:
                near[0] += weights[case + case]
                near[1] += weights[case + case + unsigned(1)]
            else:
                near[unsigned(s.y[case])] += weights[case]


@inner
def _keep_cut(s: Search, c: Any, lo: int, hi: int, gain: float, near: Floats) -> None:
    trial = s.splits[1]
    trial.lo, trial.hi = lo, hi
    below = c.n_known - (hi - lo) if trial.inverse else hi - lo
    trial.rank = below + 0.5 * (trial.gaps != trial.inverse)
    _keep_if_best(s, gain, near)


@inner
def _keep_if_best(s: Search, gain: float, near: Floats) -> None:
    best, trial = s.splits[0], s.splits[1]
    earlier = trial.slot < best.slot or (trial.slot == best.slot and trial.rank < best.rank)
    if earlier or gain > best.gain * (1 + TIE):
        trial.gain = gain
        s.splits[0] = trial
        s.at_hand[0].to_beat = gain * (1 - TIE)
        copy(near, s.best_near, len(s.best_near))


@inner
def write_test(c: Any, split: Any, near: float, far: float, has_gaps: bool, node: Any) -> None:
    """`near` and `far` are the values beside the cut. With no gap to learn from, one is taken as
    the median."""
    node.column, node.low = c.column, -np.inf
    node.gaps_left = split.gaps != split.inverse
    if split.rank < 0:
        node.value = np.nan
    elif c.categorical:
        node.low = node.value = split.rank
    else:
        node.value = _between(far, near) if split.inverse else _between(near, far)
        if not has_gaps:
            node.gaps_left = c.median <= node.value


@inner
def _between(below: float, above: float) -> float:
    """Halfway, in few digits: to a hundredth of the gap."""
    middle = below / 2 + above / 2
    if 1e-20 < above - below < 1e15:
        scale = 10.0 ** max(np.ceil(math.log10(50 / (above - below))), 0.0)
        rounded = np.rint(middle * scale) / scale
        middle = rounded if below < rounded < above else middle
    return middle if middle < above else below
