"""Decision values of new rows, as (n_pairs, n_rows)."""

from functools import cached_property
from typing import Any

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Threads
from induce.core.classifier import not_finite
from induce.core.matrix import Matrix, as_array, is_sparse, n_entries
from induce.svm.expansion import Terms, add_terms
from induce.svm.gram import Scratch
from induce.svm.points import Columns, Frame, KernelFunction, Points, entry_cost

_SAFETY = 4  # times the typical error of float32


class Planes:
    """With a linear or a precomputed kernel, a pair's whole sum is one product."""

    def __init__(self, coef: Any, intercept: Floats) -> None:
        small = is_sparse(coef) and coef.shape[0] * coef.shape[1] < max(1 << 22, 8 * coef.nnz)
        self.coef, self.intercept = coef.toarray() if small else coef, intercept

    def row_cost(self, X: Matrix) -> float:
        entries = n_entries(X) / max(X.n_rows, 1)
        return (0.3 + 0.05 * len(self.intercept)) * (entries + 1)

    def values(self, X: Matrix, rows: slice | Ints) -> Floats:
        some = as_array(X)
        some = some if isinstance(rows, slice) and rows == slice(0, X.n_rows) else some[rows]
        with np.errstate(all="ignore"):
            products = self.coef @ some.T
            products = products.toarray() if is_sparse(products) else products
            values = np.add(products, self.intercept[:, None], order="C")
            skipped = some.sum(dtype=np.float64) if is_sparse(self.coef) else 0
            if not np.isfinite(values.sum() + skipped):
                raise not_finite()
        return np.asarray(values)


class Expansion:
    """Sums over the support vectors."""

    def __init__(
        self, function: KernelFunction, vectors: Matrix, terms: Terms, intercept: Floats
    ) -> None:
        self.vectors, self.terms, self.intercept = vectors, terms, intercept
        columns = Columns.of(vectors, terms.points, np.ones(vectors.n_rows), Threads(1))
        self.frame = Frame.of(function, columns)
        self.rough = self.frame.points(vectors, terms.points, np.float32, Threads(1))
        self.cost = len(terms.points) * entry_cost(self.rough) + len(terms.sums) / 4

    def row_cost(self, X: Matrix) -> float:
        return self.cost + X.n_columns * (not self.frame.sparse)

    @cached_property
    def fine(self) -> Points:
        return self.frame.points(self.vectors, self.terms.points, np.float64, Threads(1))

    @cached_property
    def _errors(self) -> tuple[Floats, Floats]:
        """By pair: the error that the vectors bring, and the factor on that of a new row."""
        _, indptr, sums, weights = self.terms
        rough = np.repeat(self.frame.roughness(self.rough), np.diff(indptr))
        with np.errstate(all="ignore"):
            squares = [
                np.bincount(sums, w**2, len(self.intercept)) for w in (weights * rough, weights)
            ]
        return _SAFETY * np.sqrt(squares[0])[:, None], _SAFETY * np.sqrt(squares[1])[:, None]

    def _add_up(self, vectors: Points, X: Matrix, rows: slice | Ints) -> tuple[Floats, Points]:
        which = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        frame, n = self.frame, len(which)
        new = frame.points(X, which.astype(np.int32), vectors.values.dtype.type, Threads(1))
        values = np.repeat(self.intercept[:, None], n, axis=1)
        scratch = Scratch.of(new)
        add_terms(
            frame.function, vectors, self.terms, new, np.arange(n, dtype=np.int32), values, scratch
        )
        return values, new

    def values(self, X: Matrix, rows: slice | Ints) -> Floats:
        values, _ = self._add_up(self.fine, X, rows)
        if not np.isfinite(values).all():
            raise not_finite()
        return values

    def estimates(self, X: Matrix, rows: slice) -> tuple[Floats, Floats]:
        """In float32, with how far out each may be: NaN or infinity if there is no telling."""
        values, new = self._add_up(self.rough, X, rows)
        own, factor = self._errors
        with np.errstate(all="ignore"):
            return values, own + factor * self.frame.roughness(new) + 0 * values
