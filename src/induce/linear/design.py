"""The training rows with a constant appended to each, and the passes that learners make over them.

A pass is cut into blocks by the size of the data alone, and its sums are added in their order.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.blocks import Executor, spans
from induce.core.classifier import not_finite
from induce.core.kernel import kernel
from induce.core.matrix import Matrix, n_entries, transposed
from induce.linear.rows import add_moments, by_rows, move, row_work, score

Result = TypeVar("Result")

BLOCK = 1 << 20  # entries: enough to be worth waking a thread for


class Design:
    """Raises `not_finite` unless every row has a finite length.

    Given the rows' `weights`, it measures each column's standard deviation on the way.
    """

    def __init__(
        self, X: Matrix, constant: float, executor: Executor, weights: Floats | None = None
    ) -> None:
        self.X, self.constant, self.executor = by_rows(X), constant, executor
        self.n, self.width = X.n_rows, X.n_columns + 1
        self.entries = n_entries(X) + self.n
        # Each block may have a vector to fill, which should be small beside its rows.
        self.block_rows = max(BLOCK, 16 * self.width) // row_work(X)
        self.norms = np.empty(self.n)  # squared
        with np.errstate(all="ignore"):
            powers = self.powers(None if weights is None else weights / weights.sum())
            self.spreads = None if weights is None else _spreads(*powers[:, :-1])
        if not self.norms.max() < np.inf:
            raise not_finite()

    @cached_property
    def columns(self) -> Matrix:
        return by_rows(transposed(self.X))

    def each_class(self, task: Callable[[int], Result], count: int, passes: int) -> list[Result]:
        """On threads, unless the `passes` that a task makes without the interpreter are short."""
        if self.n * row_work(self.X) * passes < BLOCK // 4:
            return [task(k) for k in range(count)]
        return self.executor.map(task, range(count))

    def _total(self, task: Callable[[slice], Floats], length: int) -> Floats:
        if length <= self.block_rows:
            return task(slice(0, length))
        total, *others = self.executor.map(task, spans(length, self.block_rows))
        for other in others:
            total += other
        return total

    def powers(self, weights: Floats | None) -> Floats:
        """(2, width): the weighted sum of the rows, and of their squares. Sets `norms`."""

        def task(block: slice) -> Floats:
            powers = np.zeros((2, 0 if weights is None else self.width))
            own = np.zeros(block.stop - block.start) if weights is None else weights[block]
            _survey(self.X, self.constant, block.start, own, self.norms[block], powers)
            return powers

        return self._total(task, self.n)

    def margins(self, w: Floats, signs: Floats) -> Floats:
        """signs * (X @ w)"""
        out = np.empty(self.n)
        task = partial(_margins, self.X, self.constant, w, signs, out)
        if self.n <= self.block_rows:
            task(0, self.n)
        else:
            self.executor.map(
                lambda rows: task(rows.start, rows.stop), spans(self.n, self.block_rows)
            )
        return out

    def combine(self, rows: Longs, scales: Floats) -> Floats:
        """scales[rows] @ X[rows]"""

        def task(block: slice) -> Floats:
            total = np.zeros(self.width)
            _combine(self.X, self.constant, rows[block], scales, total)
            return total

        return self._total(task, len(rows))

    def gram_times(self, rows: Longs, scales: Floats, v: Floats) -> Floats:
        """(scales * (X @ v))[rows] @ X[rows], reading each row once."""

        def task(block: slice) -> Floats:
            total = np.zeros(self.width)
            _gram_times(self.X, self.constant, rows[block], scales, v, total)
            return total

        return self._total(task, len(rows))


def _spreads(means: Floats, mean_squares: Floats) -> Floats:
    variances = np.square(means)
    np.subtract(mean_squares, variances, out=variances)
    return np.sqrt(np.maximum(variances, 0, out=variances), out=variances)


@kernel
def _survey(
    X: Matrix, constant: float, first: int, weights: Floats, norms: Floats, powers: Floats
) -> None:
    sums, squares, cases = powers[0], powers[1], 0.0
    for k in range(len(weights)):
        norms[k] = add_moments(sums, squares, weights[k], X, first + k) + constant * constant
        cases += weights[k]
    if cases:
        sums[-1], squares[-1] = cases * constant, cases * constant * constant


@kernel
def _margins(
    X: Matrix, constant: float, w: Floats, signs: Floats, out: Floats, lo: int, hi: int
) -> None:
    for i in range(lo, hi):
        out[i] = signs[i] * score(X, constant, i, w)


@kernel
def _combine(X: Matrix, constant: float, rows: Longs, scales: Floats, total: Floats) -> None:
    for i in rows:
        move(total, scales[i], X, constant, i)


@kernel
def _gram_times(
    X: Matrix, constant: float, rows: Longs, scales: Floats, v: Floats, total: Floats
) -> None:
    for i in rows:
        move(total, scales[i] * score(X, constant, i, v), X, constant, i)
