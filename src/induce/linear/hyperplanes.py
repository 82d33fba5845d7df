"""The hypothesis of every linear learner: a hyperplane for each class, or one between two."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Self

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blas import one_blas_thread
from induce.core.blocks import Executor, spans
from induce.core.classifier import not_finite
from induce.core.explain.data import Weights
from induce.core.kernel import kernel, unsigned
from induce.core.matrix import SPARSE, Matrix, as_array, frozen, n_entries
from induce.core.state import State, array_of, require
from induce.core.vector import add_scaled, copy
from induce.linear.rows import lies_by_columns, row_dot, row_work

_BLOCK = 1 << 21  # multiplications: enough to be worth waking a thread for
_CACHED = 1 << 16  # entries that BLAS is given at once, so that a float64 copy stays in the cache


@dataclass(frozen=True, eq=False)
class Hyperplanes:
    coef: Floats  # (n_classes, n_columns), or (1, n_columns) for two classes
    intercept: Floats  # (len(coef),)
    spreads: Floats | None = None  # (n_columns,) standard deviations in training

    def __post_init__(self) -> None:
        for name in "coef", "intercept":
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), np.float64))
        planes = self.coef.shape[:1]
        if self.coef.ndim != 2 or planes in ((0,), (2,)) or self.intercept.shape != planes:
            raise ValueError("coef or intercept has the wrong shape")

    @property
    def n_categories(self) -> Ints:
        return np.zeros(self.coef.shape[1], np.int32)

    @property
    def n_classes(self) -> int:
        return max(len(self.coef), 2)

    def scores(self, X: Matrix, executor: Executor) -> Floats:
        n_planes, n_columns = self.coef.shape
        if X.n_columns != n_columns:
            raise ValueError(f"X has {X.n_columns} columns, but the weights have {n_columns}.")
        scores, work = np.empty((X.n_rows, n_planes)), row_work(X) * n_planes
        many = n_planes > 1 and X.n_rows * work > _CACHED
        by_blas = X.layout != SPARSE and (many or lies_by_columns(X))
        fill = self._by_blas if by_blas else self._by_kernel(many and n_entries(X) > n_columns)
        with one_blas_thread() if by_blas else nullcontext():
            blocks = spans(X.n_rows, max(_BLOCK // work, 256))
            if not all(executor.map(lambda block: fill(X, block, scores[block]), blocks)):
                raise not_finite()
        return scores

    def _by_kernel(self, abreast: bool) -> Callable[[Matrix, slice, Floats], bool]:
        """Many sparse rows repay a copy in which each column's weights lie side by side."""
        # Weights from a memory map would be a second type to compile for, unless all were frozen.
        coef = frozen(self.coef.T if abreast else self.coef, np.float64)
        intercept, task = frozen(self.intercept, np.float64), _score_abreast if abreast else _score
        return lambda X, block, out: task(X, block.start, coef, intercept, out)

    def _by_blas(self, X: Matrix, block: slice, out: Floats) -> bool:
        rows = as_array(X)[block]
        at_once = len(rows) if rows.dtype == np.float64 else max(_CACHED // X.n_columns, 64)
        with np.errstate(all="ignore"):
            for part in spans(len(rows), at_once):
                np.matmul(rows[part].astype(np.float64, copy=False), self.coef.T, out[part])
            out += self.intercept
        return bool(np.isfinite(out).all())

    def predict(self, X: Matrix, executor: Executor) -> Ints:
        return self.winners(self.scores(X, executor))

    def winners(self, scores: Floats) -> Ints:
        labels = scores[:, 0] > 0 if len(self.coef) == 1 else scores.argmax(axis=1)
        return labels.astype(np.int32)

    def explanation(self) -> Weights:
        return Weights(self.coef, self.intercept, self.spreads)

    def to_state(self) -> State:
        return {"coef": self.coef, "intercept": self.intercept, "spreads": self.spreads}

    @classmethod
    def from_state(cls, state: State) -> Self:
        coef = array_of(state, "coef", np.float64, None, None)
        intercept = array_of(state, "intercept", np.float64, len(coef))
        require(np.isfinite(coef).all() and np.isfinite(intercept).all(), "a weight is not finite")
        if state["spreads"] is None:
            return cls(coef, intercept)
        spreads = array_of(state, "spreads", np.float64, coef.shape[1])
        require((spreads >= 0) & (spreads < np.inf), "a spread is negative or not finite")
        return cls(coef, intercept, spreads)


@kernel
def _score(X: Matrix, first: int, coef: Floats, intercept: Floats, out: Floats) -> bool:
    """Returns whether every score is finite, which none is for a row that is not."""
    finite = True
    for i in range(len(out)):
        for k in range(len(coef)):
            out[i, k] = score = row_dot(X, first + i, coef[k]) + intercept[k]
            finite &= abs(score) < np.inf
    return finite


@kernel
def _score_abreast(X: Matrix, first: int, columns: Floats, intercept: Floats, out: Floats) -> bool:
    finite = True
    for i in range(len(out)):
        scores = out[i]
        copy(intercept, scores, len(scores))
        for at in range(unsigned(X.indptr[first + i]), unsigned(X.indptr[first + i + 1])):
            add_scaled(scores, X.doubles[at], columns[unsigned(X.indices[at])])
        for score in scores:
            finite &= abs(score) < np.inf
    return finite
