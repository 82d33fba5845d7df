"""Rows made ready for a kernel function: centred, scaled, and in one precision and layout."""

import math
from typing import NamedTuple, Self

import numpy as np

from induce.core.arrays import Floats, Ints, Longs
from induce.core.blocks import Executor
from induce.core.classifier import not_finite
from induce.core.kernel import kernel, unsigned
from induce.core.matrix import Matrix, dense_row, entry, frozen, n_entries, row_spans, stored
from induce.core.vector import Reals, dot

LINEAR, POLY, RBF, SIGMOID, PRECOMPUTED = range(5)  # as in options.KINDS
DENSE_SHARE = 0.2  # of values that are not zero, above which BLAS beats skipping the zeros
ROUNDING = 2.0**-24  # of float32


class KernelFunction(NamedTuple):
    kind: int
    gamma: float
    degree: int
    coef0: float

    @property
    def scale(self) -> float:
        """Points are multiplied by this, so that gamma is already in their products."""
        factor = {RBF: 2 / math.log(2), POLY: 1, SIGMOID: 1}.get(self.kind)
        return math.sqrt(factor * self.gamma) if factor else 1.0

    def __str__(self) -> str:
        product = f"{self.gamma:.4g} x.z" + (f" + {self.coef0:g}" if self.coef0 else "")
        radial = f"exp(-{self.gamma:.4g} |x - z|^2)"
        return ("x.z", f"({product})^{self.degree}", radial, f"tanh({product})", "given")[self.kind]


GIVEN = KernelFunction(PRECOMPUTED, 0.0, 0, 0.0)


class Points(NamedTuple):
    """Rows of `width` values each, or CSR if `indptr` has any length.

    If there are no `halves`, row i holds point i's kernel values, ready made.
    """

    width: int
    values: Reals
    indptr: Longs
    indices: Ints
    halves: Reals  # half of each point's squared length


class Frame(NamedTuple):
    """How rows become points. Only points of one frame can be compared."""

    function: KernelFunction
    sparse: bool
    centre: Floats

    @classmethod
    def of(cls, function: KernelFunction, columns: "Columns") -> Self:
        """Centring keeps digits that an offset would cancel. Not every kernel allows it."""
        sparse = columns.filled < DENSE_SHARE and function.kind != PRECOMPUTED
        centred = function.kind in (LINEAR, RBF) and not sparse
        return cls(function, sparse, columns.means if centred else np.zeros(len(columns.means)))

    def points(self, X: Matrix, rows: Ints, dtype: type, executor: Executor) -> Points:
        indptr = np.zeros(len(rows) + 1 if self.sparse else 0, np.int64)
        if self.sparse:
            _count(X, rows, indptr)
        size = indptr[-1] if self.sparse else len(rows) * X.n_columns
        values, indices = np.empty(size, dtype), np.empty(size * self.sparse, np.int32)
        halves: Reals = np.empty(len(rows), dtype)
        points = Points(X.n_columns, values, indptr, indices, halves)
        arguments = X, rows, self.centre, self.function.scale, points
        executor.map(lambda at: _gather(*arguments, at.start, at.stop), row_spans(X, len(rows)))
        if dtype is np.float64 and not np.isfinite(halves).all():
            raise not_finite()
        return points._replace(values=frozen(values, dtype))

    def roughness(self, points: Points) -> Floats:
        """For each point, about how far float32 puts its kernel values out."""
        lengths, (kind, _, degree, coef0) = 2 * points.halves.astype(np.float64), self.function
        if kind in (RBF, SIGMOID):
            return ROUNDING * (2 + lengths)
        degree, coef0 = (degree, abs(coef0)) if kind == POLY else (1, 0)
        with np.errstate(over="ignore", invalid="ignore"):
            selves = (lengths + coef0) ** degree
            typical = np.sqrt(selves @ selves / max(len(selves), 1)) + 1e-30
            return np.asarray(2 * ROUNDING * degree * np.sqrt(np.fmax(selves, 1e-30) * typical))


def entry_cost(points: Points) -> float:
    """About how many nanoseconds one kernel value takes. It only steers the work."""
    if not len(points.halves):
        return 0.6
    terms = (
        2 * len(points.values) / max(len(points.halves), 1) if len(points.indptr) else points.width
    )
    return float(points.values.itemsize * (0.13 + 0.006 * terms))


def given_points(gram: Reals) -> Points:
    nothing = np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, gram.dtype)
    return Points(gram.shape[1], frozen(gram.ravel(), gram.dtype.type), *nothing)


class Columns(NamedTuple):
    means: Floats
    variances: Floats
    filled: float  # the share of values that are not zero

    @classmethod
    def of(cls, X: Matrix, rows: Ints, weights: Floats, executor: Executor) -> Self:
        origin = dense_row(X, rows[0])  # moments about it lose no digits to an offset

        def moments(at: slice) -> tuple[Floats, int]:
            sums = np.zeros((3, X.n_columns))
            return sums, _add_moments(X, rows[at], weights[at], origin, sums)

        most = min(16, 1 + n_entries(X) // (30 * X.n_columns))
        parts = executor.map(moments, row_spans(X, len(rows), most))
        with np.errstate(over="ignore", invalid="ignore"):
            present, shifts, squares = sum(sums for sums, _ in parts) / weights.sum()
            zeros = np.where(present < 1 - 1e-12, 1 - present, 0)
            shifts, squares = shifts - zeros * origin, squares + zeros * origin**2
            variances = np.maximum(squares - shifts**2, 0)
        if not np.isfinite(variances).all():
            raise not_finite()
        filled = sum(count for _, count in parts) / max(len(rows) * X.n_columns, 1)
        return cls(origin + shifts, variances, filled)

    @property
    def variance(self) -> float:
        """Of all the values together."""
        return float(self.variances.mean() + self.means.var())


@kernel
def _count(X: Matrix, rows: Ints, indptr: Longs) -> None:
    for r in range(len(rows)):
        count = indptr[r]
        for k in range(*stored(X, rows[r])):
            count += entry(X, rows[r], k)[1] != 0
        indptr[r + 1] = count


@kernel
def _gather(
    X: Matrix, rows: Ints, centre: Floats, scale: float, to: Points, start: int, stop: int
) -> None:
    for r in range(start, stop):
        first, end = stored(X, rows[r])
        if len(to.indptr):
            at = to.indptr[r]
            for k in range(first, end):
                j, x = entry(X, rows[r], k)
                if x != 0:
                    to.indices[at], to.values[at] = j, scale * x
                    at += 1
            row = to.values[to.indptr[r] : at]
        else:
            row = to.values[r * to.width : (r + 1) * to.width]
            for j in range(to.width if end - first < to.width else 0):
                row[j] = scale * -centre[j]
            for k in range(first, end):
                j, x = entry(X, rows[r], k)
                row[unsigned(j)] = scale * (x - centre[unsigned(j)])
        to.halves[r] = dot(row, row) / 2


@kernel
def _add_moments(X: Matrix, rows: Ints, weights: Floats, origin: Floats, sums: Floats) -> int:
    """Of the values that are not zero: their weight, and two moments about `origin`."""
    count = 0
    for r in range(len(rows)):
        for k in range(*stored(X, rows[r])):
            j, x = entry(X, rows[r], k)
            weight = weights[r] if x != 0 else 0.0
            count += x != 0
            x -= origin[unsigned(j)]
            sums[0, unsigned(j)] += weight
            sums[1, unsigned(j)] += weight * x
            sums[2, unsigned(j)] += weight * x * x
    return count
