"""A bucket sort for kernels, which sorts a column of few distinct values in one pass."""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.kernel import inner, unsigned

BUCKETS = 4096  # their write positions stay in the first-level cache
SHORT = 24  # up to here insertion is quicker


class Sorter(NamedTuple):
    values: Floats  # (n,) finite
    rows: Ints  # (n,) moved along with the values
    spare_values: Floats
    spare_rows: Ints
    bucket: Ints  # (n,)
    ends: Ints  # (BUCKETS,)
    pending: Ints  # pairs: the ranges that are still to sort


def new_sorter(n: int) -> Sorter:
    def ints(size: int) -> Ints:
        return np.empty(size, np.int32)

    pending = ints(2 * (n // SHORT + 1))
    return Sorter(np.empty(n), ints(n), np.empty(n), ints(n), ints(n), ints(BUCKETS), pending)


@inner
def sort(s: Sorter, n: int) -> None:
    """Sort the first n values, and their rows with them. The sort is stable."""
    s.pending[0], s.pending[1] = 0, n
    top = 2 if n > SHORT else 0
    while top:
        top -= 2
        lo = s.pending[top]
        start = 0
        for b in range(_scatter(s, lo, s.pending[top + 1])):
            if s.ends[b] - start > SHORT:
                s.pending[top], s.pending[top + 1] = lo + start, lo + s.ends[b]
                top += 2
            start = s.ends[b]
    for i in range(1, n):  # each value is now within SHORT places of its own
        v = s.values[i]
        if v < s.values[i - 1]:
            row, at = s.rows[i], i
            while at > 0 and v < s.values[at - 1]:
                s.values[at], s.rows[at] = s.values[at - 1], s.rows[at - 1]
                at -= 1
            s.values[at], s.rows[at] = v, row


@inner
def _scatter(s: Sorter, lo: int, hi: int) -> int:
    """Order lo..hi by buckets of equal width. Returns how many, or 0 if all values are equal."""
    values, rows = s.values[lo:hi], s.rows[lo:hi]
    n = len(values)
    least = most = values[0]
    differ = False
    for i in range(n):
        differ |= values[i] != least
    if not differ:
        return 0
    for i in range(n):
        least = values[i] if values[i] < least else least
        most = values[i] if values[i] > most else most
    shrink = 0.5 if most > 1e307 or least < -1e307 else 1.0  # or the span would overflow
    span = most * shrink - least * shrink
    n_buckets = BUCKETS if n > BUCKETS else n
    for b in range(n_buckets):
        s.ends[b] = 0
    for i in range(n):
        s.bucket[i] = np.int32((values[i] * shrink - least * shrink) / span * (n_buckets - 1))
        s.spare_values[i], s.spare_rows[i] = values[i], rows[i]
    for i in range(n):
        s.ends[unsigned(s.bucket[i])] += 1
    start = 0
    for b in range(n_buckets):
        start, s.ends[b] = start + s.ends[b], start
    for i in range(n):
        at = s.ends[unsigned(s.bucket[i])]
        s.ends[unsigned(s.bucket[i])] = at + 1
        values[unsigned(at)], rows[unsigned(at)] = s.spare_values[i], s.spare_rows[i]
    return n_buckets
