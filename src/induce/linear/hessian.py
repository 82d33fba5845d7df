"""The curvature of the loss: sigma times the sum of c_i x_i x_i^T over the curved rows."""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dposv

from induce.core.arrays import Flags, Floats, Longs
from induce.core.blocks import spans
from induce.core.kernel import kernel, unsigned
from induce.core.matrix import SPARSE, Matrix
from induce.linear.design import BLOCK, Design
from induce.linear.rows import ROW_COST, move

_BLAS_SPEED = 16  # multiplications that BLAS does in the time that a pass spends on an entry
_SMALL = 64  # a matrix this wide costs less to factorise than to think about
_TINY = 1 << 17  # multiplications that take less time than finding which could be spared
_WIDEST = 4096
_CACHED = 1 << 16  # entries
_MOST_CONJUGATE = 500


def is_tall(design: Design) -> bool:
    """Whether the Hessian is worth storing: it is small, or no larger than the data."""
    return design.width <= _SMALL or design.width**2 <= min(design.entries, _WIDEST**2)


class Gram:
    """The sum of c_i x_i x_i^T over a set of rows, updated by those that join or leave it."""

    def __init__(self, design: Design, costs: Floats, interrupted: Callable[[], bool]) -> None:
        self.design, self.costs, self.interrupted = design, costs, interrupted
        # Each block has a matrix to fill, which should cost little beside its products,
        # and those that are held at once should take little room beside the data.
        size, row = design.width**2, int(_products_work(design)) + ROW_COST
        self.block_rows = max(4 * BLOCK, 16 * size) // row
        self.blocks_at_once = min(max(design.entries // size, 2), 16)
        self.tiny = design.n * design.width**2 < _TINY
        self.members = np.zeros(design.n, np.bool_)
        self.matrix = np.zeros((design.width, design.width))

    def over(self, members: Flags) -> Floats:
        if self.tiny:
            return self._dense_products(members.nonzero()[0])
        changed = (members != self.members).nonzero()[0]
        if len(changed) > np.count_nonzero(members):
            self.matrix.fill(0)
            self._add(members.nonzero()[0], np.add)
        else:
            joining = members[changed]
            self._add(changed[joining], np.add)
            self._add(changed[~joining], np.subtract)
        self.members[:] = members
        return self.matrix

    def _add(self, rows: Longs, operation: np.ufunc) -> None:
        design = self.design
        for first in range(0, len(rows), at_once := self.blocks_at_once * self.block_rows):
            some = rows[first : first + at_once]
            if len(some) <= self.block_rows:
                parts = [self._products(some)]
            else:
                blocks = [some[span] for span in spans(len(some), self.block_rows)]
                parts = design.executor.map(self._products, blocks)
            for products in parts:
                operation(self.matrix, products, out=self.matrix)
            if len(rows) > at_once:
                self.interrupted()  # Ctrl-C is obeyed here, and a stop after the step

    def _products(self, rows: Longs) -> Floats:
        design, width = self.design, self.design.width
        if _is_scattered(design):
            upper = np.zeros((width, width))
            _add_sparse_products(design.X, design.constant, rows, self.costs, upper)
            return upper + upper.T
        first, *others = spans(len(rows), max(_CACHED // width, 512))
        total = self._dense_products(rows[first])
        for span in others:
            total += self._dense_products(rows[span])
        return total

    def _dense_products(self, rows: Longs) -> Floats:
        roots = np.zeros((len(rows), self.design.width))
        _gather(self.design.X, self.design.constant, rows, self.costs, roots)
        return roots.T.dot(roots)  # type: ignore[no-any-return]


def _products_work(design: Design) -> float:
    """What it takes to add a row to a Gram matrix, in entries."""
    length = design.entries / design.n
    return (length**2 if _is_scattered(design) else design.width**2 / _BLAS_SPEED) / 2


def _is_scattered(design: Design) -> bool:
    """Whether a row has so few entries that BLAS would lose by multiplying its zeros."""
    return design.X.layout == SPARSE and 5 * design.entries < design.n * design.width


class NewtonSystem:
    """Solves (I + sigma Gram) s = r.

    Conjugate gradients need no matrix, and few passes if the data is well conditioned. Once they
    have cost as much as building and factorising the matrix would, it is built.
    """

    def __init__(self, design: Design, costs: Floats, interrupted: Callable[[], bool]) -> None:
        self.design, self.costs, self.interrupted = design, costs, interrupted
        self.gram: Gram | None = None
        self.row_work = design.entries / design.n + ROW_COST
        self.allowance = math.inf  # of rows that conjugate gradients may read
        if is_tall(design):
            work = design.n * _products_work(design) + design.width**3 / _BLAS_SPEED
            worthwhile = design.width > _SMALL and work > 10 * design.n * self.row_work
            self.allowance = work / self.row_work if worthwhile else 0

    def solve(self, curved: Flags, sigma: float, r: Floats, accuracy: float) -> Floats:
        if self.allowance > 0:
            return self._conjugate_gradients(curved, sigma, r, accuracy)
        self.gram = self.gram or Gram(self.design, self.costs, self.interrupted)
        return solve_positive(self.gram.over(curved), 1 / sigma, r / sigma)

    def _conjugate_gradients(
        self, curved: Flags, sigma: float, r: Floats, accuracy: float
    ) -> Floats:
        rows, scales = curved.nonzero()[0], sigma * self.costs
        # Part of the diagonal only: the whole would undo the cluster of eigenvalues at 1.
        share = 1.0 if len(rows) > self.design.width else 0.01
        diagonal = 1 + share * self.design.powers(scales * curved)[1]

        def times(v: Floats) -> Floats:
            self.allowance -= len(rows)
            return v + self.design.gram_times(rows, scales, v)

        return conjugate_gradients(
            times, diagonal, r, accuracy, lambda: self.allowance <= 0 or self.interrupted()
        )


def conjugate_gradients(
    times: Callable[[Floats], Floats],
    diagonal: Floats,
    r: Floats,
    accuracy: float,
    enough: Callable[[], bool],
    most: int = _MOST_CONJUGATE,
) -> Floats:
    """Nearly solves times(s) = r (Hestenes and Stiefel 1952). `diagonal` preconditions it."""
    s, residual = np.zeros_like(r), r.copy()
    direction = residual / diagonal
    size = first_size = residual.dot(direction)
    for _ in range(most):
        image = times(direction)
        if not (curvature := direction.dot(image)) > 0:
            break
        s += size / curvature * direction
        residual -= size / curvature * image
        scaled = residual / diagonal
        size, last_size = residual.dot(scaled), size
        if not size > accuracy**2 * first_size or enough():
            break
        direction *= size / last_size
        direction += scaled
    return s


def solve_positive(matrix: Floats, ridge: float | Floats, r: Floats) -> Floats:
    """(matrix + ridge I)^-1 r, by Cholesky. If rounding has swamped the ridge, it is raised."""
    for boost in 0, 1e-13, 1e-10, 1e-6, 1:
        shifted = matrix.copy()
        diagonal = shifted.ravel()[:: len(r) + 1]
        diagonal += ridge + boost * np.abs(diagonal) if boost else ridge
        _, s, failed = dposv(shifted.T, r, 1, 1)  # lower, and in place
        if not failed:
            return s  # type: ignore[no-any-return]
    return np.zeros_like(r)


@kernel
def _gather(X: Matrix, constant: float, rows: Longs, costs: Floats, out: Floats) -> None:
    for k in range(len(rows)):
        move(out[k], math.sqrt(costs[rows[k]]), X, constant, rows[k])


@kernel
def _add_sparse_products(
    X: Matrix, constant: float, rows: Longs, costs: Floats, upper: Floats
) -> None:
    """Adds to the upper triangle, and half as much to the diagonal."""
    last = unsigned(X.n_columns)
    for i in rows:
        end = unsigned(X.indptr[i + 1])
        for at in range(unsigned(X.indptr[i]), end):
            j, scale = unsigned(X.indices[at]), costs[i] * X.doubles[at]
            line = upper[j]
            line[j] += scale * X.doubles[at] / 2
            for later in range(at + unsigned(1), end):
                line[unsigned(X.indices[later])] += scale * X.doubles[later]
            line[last] += scale * constant
        upper[last, last] += costs[i] * constant * constant / 2
