"""The distinct rows of a matrix, in an order that depends on their values alone."""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Ints, Longs
from induce.core.blocks import Executor
from induce.core.kernel import inner, kernel
from induce.core.matrix import Matrix, entry, row_spans, stored, value
from induce.core.vector import word_of


class Distinct(NamedTuple):
    rows: Ints  # one of each group, by ascending label
    group: Ints  # of each row that was asked about


def distinct_rows(X: Matrix, rows: Ints, labels: Ints, executor: Executor) -> Distinct:
    """Group those of `rows` that have the same values and label."""
    digests = np.empty(len(rows), np.int64)
    executor.map(lambda span: _digest(X, rows[span], digests[span]), row_spans(X, len(rows)))
    order = np.argsort(digests)
    order = order[np.argsort(labels[rows[order]].astype(np.uint16), kind="stable")]
    ordered, new = rows[order], np.ones(len(rows), np.bool_)
    _compare_neighbours(X, ordered, labels, digests[order], new)
    group = np.empty(len(rows), np.int32)
    group[order] = np.cumsum(new) - 1
    return Distinct(ordered[new], group)


@kernel
def _digest(X: Matrix, rows: Ints, digests: Longs) -> None:
    """Zeros count for nothing, so every layout gives the same."""
    for r in range(len(rows)):
        total = np.uint64(0)
        for k in range(*stored(X, rows[r])):
            j, x = entry(X, rows[r], k)
            word = word_of(x + 0.0)
            word = (word ^ word >> np.uint64(32)) * np.uint64(
                2 * j * 0x9E3779B1 + 0x5851F42D4C957F2D
            )
            total += (word ^ word >> np.uint64(29)) * np.uint64(0x2545F4914F6CDD1D)
        digests[r] = total >> np.uint64(1)


@kernel
def _compare_neighbours(X: Matrix, rows: Ints, labels: Ints, digests: Longs, new: Flags) -> None:
    for r in range(1, len(rows)):
        a, b = rows[r - 1], rows[r]
        if digests[r - 1] == digests[r] and labels[a] == labels[b]:
            new[r] = not (_is_within(X, a, b) and _is_within(X, b, a))


@inner
def _is_within(X: Matrix, a: int, b: int) -> bool:
    for k in range(*stored(X, a)):
        j, x = entry(X, a, k)
        if word_of(x + 0.0) != word_of(value(X, b, j) + 0.0):
            return False
    return True
