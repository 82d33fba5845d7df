"""Generalising a rule by dropping conditions (Quinlan 1993, section 5.1)."""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Floats, Ints, Longs
from induce.core.bits import pop_lowest
from induce.core.kernel import inner, kernel, unsigned
from induce.trees.pessimism import Confidence, pessimistic_errors

TIE = 1e-12


class Tables(NamedTuple):
    """Row d counts the cases that fail condition d alone; the last row, those that fail none."""

    cases: Floats
    errors: Floats
    kept: Flags  # by condition
    fail_one: Longs  # sets of cases: those that fail at least one kept condition,
    fail_two: Longs  # at least two,
    counted: Longs  # and those that are in the tables


def generalise(
    meets: Longs, y: Ints, weights: Floats, target: int, cf: Confidence
) -> tuple[Flags, float, float]:
    """`meets[d]` is the set of cases that meet condition d.

    Returns which conditions are kept, and the cases and pessimistic error rate of what they cover.
    """
    n, words = meets.shape
    t = Tables._make([*np.zeros((2, n + 1)), np.ones(n, np.bool_), *np.zeros((3, words), np.int64)])
    if len(y) % 64:
        t.counted[-1] = -1 << len(y) % 64  # the padding is no case
    rate = _drop_conditions(meets, y, weights, target, cf, t)
    return t.kept, float(t.cases[-1]), rate


@kernel
def _drop_conditions(
    meets: Longs, y: Ints, weights: Floats, target: int, cf: Confidence, t: Tables
) -> float:
    """While dropping some condition does no harm, drop the one whose absence is estimated best."""
    n = len(meets)
    for _ in range(n):
        _count_newcomers(meets, y, weights, target, t)
        actual, estimated = _rates(cf, t.cases[n], t.errors[n])
        best, lowest, harmless = -1, np.inf, False
        for d in range(n):
            if t.kept[d]:
                without = _rates(cf, t.cases[n] + t.cases[d], t.errors[n] + t.errors[d])
                harmless |= without[0] <= actual + TIE or without[1] <= estimated + TIE
                if without[1] <= lowest + TIE:
                    best, lowest = d, without[1]
        if not harmless:
            return estimated
        t.kept[best] = False
        t.cases[n] += t.cases[best]
        t.errors[n] += t.errors[best]
    return 1.0


@inner
def _rates(cf: Confidence, cases: float, errors: float) -> tuple[float, float]:
    if cases <= 0:
        return 0.0, 1.0
    return errors / cases, pessimistic_errors(cf, cases, errors) / cases


@inner
def _count_newcomers(meets: Longs, y: Ints, weights: Floats, target: int, t: Tables) -> None:
    """Add the cases that now fail at most one condition. Each case is added once."""
    n, words = meets.shape
    for w in range(words):
        t.fail_one[w] = t.fail_two[w] = 0
    for d in range(n):
        for w in range(words if t.kept[d] else 0):
            t.fail_two[w] |= t.fail_one[w] & ~meets[d, w]
            t.fail_one[w] |= ~meets[d, w]
    for w in range(words):
        newcomers = ~(t.fail_two[w] | t.counted[w])
        t.counted[w] |= newcomers
        d = 0
        while newcomers:
            if d == n or t.kept[d]:
                group = newcomers if d == n else newcomers & ~meets[d, w]
                newcomers ^= group
                cases = errors = 0.0
                while group:
                    place, group = pop_lowest(group)
                    i = unsigned(64 * w + place)
                    cases += weights[i]
                    errors += weights[i] * (y[i] != target)
                t.cases[d] += cases
                t.errors[d] += errors
            d += 1
