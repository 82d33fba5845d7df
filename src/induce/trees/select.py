"""Selecting one class's rules by minimum description length.

Quinlan (1993), section 5.2, with the coding of exceptions of Quinlan (1995), "MDL and categorical
theories (continued)".
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Floats, Ints, Longs
from induce.core.bits import pop_lowest
from induce.core.kernel import inner, kernel, signed, unsigned

THEORY_WEIGHT = 0.5  # rules are coded redundantly, so their bits count half
EXHAUSTIVE = 10  # up to this many rules, every subset is tried
STARTS = 11
WORK_PER_STEP = 1 << 22
TIE = 1e-6


class Selection(NamedTuple):
    """Index 0 of a pair is for the other classes' cases, 1 for this class's."""

    covers: Longs  # (words, n_rules) sets of cases
    bits: Floats  # (n_rules,)
    positive: Flags  # (n_cases,)
    weights: Floats
    totals: Floats  # (2,)
    chosen: Flags  # (n_rules,)
    times: Ints  # (n_cases,) how many chosen rules cover the case
    decisive: Floats  # (n_rules, 2) the cases that a rule covers and no other chosen one does
    covered: Floats  # (2,)


def select_rules(
    covers: Longs, bits: Floats, positive: Flags, weights: Floats, stopped: Callable[[], bool]
) -> Flags:
    """Which rules to keep. `covers[r]` is the set of cases that rule r covers."""
    n = len(bits)
    totals = np.bincount(positive, weights, 2).astype(np.float64)
    state = np.zeros(n, np.bool_), np.zeros(len(weights), np.int32), np.zeros((n, 2)), np.zeros(2)
    s = Selection(np.ascontiguousarray(covers.T), bits, positive, weights, totals, *state)
    _count_covers(s)
    best, shortest = s.chosen.copy(), math.inf
    random = np.random.default_rng(0)  # a fixed schedule of starts, the same for every fit
    for trial in range(2**n if n <= EXHAUSTIVE else STARTS):
        if n <= EXHAUSTIVE:  # in Gray's order, one change apart
            start = (trial ^ trial >> 1) >> np.arange(n) & 1 > 0
        else:
            start = random.random(n) < trial / (STARTS - 1)
        while not _move_to(s, start) and not stopped():
            pass
        while n > EXHAUSTIVE and not _climb(s) and not stopped():
            pass
        if (length := _length(s)) < shortest - TIE:
            best, shortest = s.chosen.copy(), length
        if n > EXHAUSTIVE and stopped():
            break
    return best


@inner
def _add(s: Selection, w: int, cases: int, sign: int, pair: Floats) -> None:
    total = positive = 0.0
    while cases:
        place, cases = pop_lowest(cases)
        i = unsigned(64 * w + place)
        total += s.weights[i]
        positive += s.weights[i] * s.positive[i]
    pair[0] += sign * (total - positive)
    pair[1] += sign * positive


@kernel
def _count_covers(s: Selection) -> None:
    for w in range(len(s.covers)):
        for rule in range(len(s.bits)):
            _add(s, w, s.covers[w, rule], 1, s.decisive[rule])


@kernel
def _flip(s: Selection, rule: int) -> int:
    """Choose or drop a rule. Returns a measure of the work."""
    sign, work = -1 if s.chosen[rule] else 1, len(s.covers)
    s.chosen[rule] = sign > 0
    for pair in range(2):
        s.covered[pair] += sign * s.decisive[rule, pair]
    for w in range(len(s.covers)):
        cases, alone, with_one = s.covers[w, rule], 0, 0
        while cases:
            place, cases = pop_lowest(cases)
            i = unsigned(64 * w + place)
            others = s.times[i] - (sign < 0)
            s.times[i] += sign
            alone |= signed(others == 0) << place
            with_one |= signed(others == 1) << place
            work += 1
        for other in range(len(s.bits) if alone | with_one else 0):
            changed = s.covers[w, other] & (with_one if s.chosen[other] else alone)
            if changed and other != rule:
                _add(s, w, changed, -sign, s.decisive[other])
            work += 1
    return work


@kernel
def _move_to(s: Selection, wanted: Flags) -> bool:
    """Returns False if a step's work was not enough."""
    work = 0
    for rule in range(len(wanted)):
        if work > WORK_PER_STEP:
            return False
        if wanted[rule] != s.chosen[rule]:
            work += _flip(s, rule)
    return True


@kernel
def _climb(s: Selection) -> bool:
    """Make the best single change while one helps. Returns False if there is more to do."""
    work = 0
    while work < WORK_PER_STEP:
        n_chosen, bits = _theory(s)
        best, shortest = -1, _length_after(s, n_chosen, bits, -1)
        for rule in range(len(s.bits)):
            length = _length_after(s, n_chosen, bits, rule)
            if length < shortest - TIE - 1e-12 * abs(shortest):
                best, shortest = rule, length
        if best < 0:
            return True
        work += _flip(s, best) + 20 * len(s.bits)
    return False


@inner
def _theory(s: Selection) -> tuple[int, float]:
    n_chosen, bits = 0, 0.0
    for rule in range(len(s.bits)):
        n_chosen += s.chosen[rule]
        bits += s.bits[rule] * s.chosen[rule]
    return n_chosen, bits - math.lgamma(n_chosen + 1) / math.log(2)  # their order is free


@kernel
def _length(s: Selection) -> float:
    n_chosen, bits = _theory(s)
    return _length_after(s, n_chosen, bits, -1)


@inner
def _length_after(s: Selection, n_chosen: int, bits: float, flipped: int) -> float:
    """Bits for the chosen rules and their exceptions, with one rule flipped unless it is -1."""
    wrong, right = s.covered[0], s.covered[1]
    if flipped >= 0:
        sign = -1 if s.chosen[flipped] else 1
        bits += sign * (s.bits[flipped] - math.log2(n_chosen + (sign > 0)))
        wrong += sign * s.decisive[flipped, 0]
        right += sign * s.decisive[flipped, 1]
    missed, covered = s.totals[1] - right, wrong + right
    uncovered, even = s.totals[0] + s.totals[1] - covered, (wrong + missed) / 2
    # The larger part is coded as if the errors were split evenly, which favours balanced theories.
    mostly_covered = covered > uncovered
    exceptions = _subset_bits(covered, wrong, even if mostly_covered else wrong)
    exceptions += _subset_bits(uncovered, missed, missed if mostly_covered else even)
    return THEORY_WEIGHT * bits + exceptions


@inner
def _subset_bits(n: float, errors: float, expected: float) -> float:
    """Bits to mark `errors` of n cases, with a code made for `expected` of them."""
    if expected <= TIE or expected >= n - TIE:
        return 0.0 if abs(errors - expected) <= 4 * TIE else 1e6 + 2 * n
    return -errors * math.log2(expected / n) - (n - errors) * math.log2(1 - expected / n)
