"""Weighted sums of kernel values: decision values, and gradients from scratch."""

from typing import NamedTuple, Self

import numpy as np

from induce.core.arrays import Floats, Ints, Longs
from induce.core.kernel import kernel
from induce.core.vector import add_scaled
from induce.svm.gram import SIDE, Scratch, fill_block
from induce.svm.points import KernelFunction, Points


class Terms(NamedTuple):
    """A point adds to sum `sums[k]`, times `weights[k]`, for each k in its range of `indptr`."""

    points: Ints
    indptr: Longs
    sums: Ints
    weights: Floats

    @classmethod
    def of_one_sum(cls, points: Ints, weights: Floats) -> Self:
        return cls(points, np.arange(len(points) + 1), np.zeros(len(points), np.int32), weights)


@kernel
def add_terms(
    f: KernelFunction, A: Points, terms: Terms, B: Points, columns: Ints, to: Floats, s: Scratch
) -> None:
    """`to` is (n_sums, len(columns)): each sum over points of A, at those points of B."""
    for c in range(0, len(columns), SIDE):
        n = min(SIDE, len(columns) - c)
        for r in range(0, len(terms.points), SIDE):
            rows = terms.points[r : r + SIDE]
            fill_block(f, A, rows, B, columns[c : c + n], s)
            for m in range(len(rows)):
                for k in range(terms.indptr[r + m], terms.indptr[r + m + 1]):
                    add_scaled(to[terms.sums[k], c:], terms.weights[k], s.block[m * n : m * n + n])
