"""The distinct rows of a matrix, in an order that depends on their values alone."""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Ints, Longs
from induce.core.blocks import Executor
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.matrix import DOUBLES, SPARSE, Matrix, entry, row_spans, stored, value
from induce.core.vector import Reals, part, word_of


class Distinct(NamedTuple):
    rows: Ints  # one of each group, by ascending label
    group: Ints  # of each row that was asked about


def distinct_rows(X: Matrix, rows: Ints, labels: Ints, executor: Executor) -> Distinct:
    """Group those of `rows` that have the same values and label."""
    digests = digests_of(X, rows, executor)
    order = np.argsort(digests)
    order = order[np.argsort(labels[rows[order]].astype(np.uint16), kind="stable")]
    ordered, new = rows[order], np.ones(len(rows), np.bool_)
    _compare_neighbours(X, ordered, labels, digests[order], new)
    group = np.empty(len(rows), np.int32)
    group[order] = np.cumsum(new) - 1
    return Distinct(ordered[new], group)


def digests_of(X: Matrix, rows: Ints, executor: Executor) -> Longs:
    digests = np.empty(len(rows), np.int64)
    executor.map(lambda span: _digest(X, rows[span], digests[span]), row_spans(X, len(rows)))
    return digests


@kernel
def _digest(X: Matrix, rows: Ints, digests: Longs) -> None:
    """Zeros count for nothing, so every layout gives the same."""
    for r in range(len(rows)):
        i, total = rows[r], np.uint64(0)
        if X.layout == SPARSE:
            for at in range(unsigned(X.indptr[i]), unsigned(X.indptr[i + 1])):
                total += _mixed(X.indices[at], X.doubles[at])
        elif X.column_step != 1:
            for j in range(X.n_columns):
                total += _mixed(j, value(X, i, j))
        elif X.layout == DOUBLES:
            total = _mixed_row(part(X.doubles, i * X.row_step, X.n_columns))
        else:
            total = _mixed_row(part(X.singles, i * X.row_step, X.n_columns))
        digests[r] = total * np.uint64(0x2545F4914F6CDD1D) >> np.uint64(1)


@inner
def _mixed(j: int, x: float) -> np.uint64:
    word = word_of(x + 0.0)
    word = (word ^ word >> np.uint64(32)) * np.uint64(
        2 * signed(j) * 0x9E3779B1 + 0x5851F42D4C957F2D
    )
    return word ^ word >> np.uint64(29)


@inner
def _mixed_row(row: Reals) -> np.uint64:
    total = np.uint64(0)
    for j in range(len(row)):
        total += _mixed(j, np.float64(row[j]))
    return total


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
