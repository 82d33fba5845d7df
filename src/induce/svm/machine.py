"""The hypothesis: support vectors, and their multiplier in each pair of classes."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from induce.core.arrays import Floats, Ints
from induce.core.blas import one_blas_thread
from induce.core.blocks import Executor, Threads, spans
from induce.core.calibration import agreeing
from induce.core.errors import plural
from induce.core.explain.data import Support, SupportVector, Weights
from induce.core.matrix import (
    Matrix,
    array_from_state,
    array_to_state,
    as_matrix,
    dense_row,
)
from induce.core.state import State, array_of, require
from induce.svm import voting
from induce.svm.evaluation import Expansion, Planes
from induce.svm.expansion import Terms
from induce.svm.gram import SIDE
from induce.svm.options import KINDS, SVMOptions
from induce.svm.pairs import pair_of_entry
from induce.svm.points import LINEAR, PRECOMPUTED, Columns, KernelFunction

_EXPLAINED = 50  # support vectors
_FEATURES_EACH = 4


@dataclass(frozen=True, eq=False)
class Machine:
    """In scikit-learn's layout: vectors in order of class, and the pairs (0, 1), (0, 2)..."""

    function: KernelFunction
    vectors: Any  # an array or a CSR array. With a precomputed kernel, rows of the identity
    support: Ints  # each vector's training row
    n_support: Ints  # by class
    dual_coef: Floats  # (n_classes - 1, n_vectors) against each other class in turn
    intercept: Floats  # by pair
    margin: float  # the narrowest of any pair
    slack: Floats  # by vector: how far it is inside the margin, at most. Above 1 is the wrong side
    break_ties: bool = True
    slopes: Floats | None = None  # by pair, from decision values to log-odds

    def __reduce__(self) -> tuple[Any, ...]:
        """What is derived is left behind."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def n_categories(self) -> Ints:
        return np.zeros(self.vectors.shape[1], np.int32)

    @property
    def n_classes(self) -> int:
        return len(self.n_support)

    @property
    def holds(self) -> str:
        rows = plural(len(self.support), "training row")
        return "" if self.function.kind == PRECOMPUTED else f"{rows} (its support vectors)"

    @property
    def labels(self) -> Ints:
        return np.repeat(np.arange(self.n_classes, dtype=np.int32), self.n_support)

    @cached_property
    def terms(self) -> Terms:
        vector, other = np.nonzero(self.dual_coef.T)
        indptr = np.searchsorted(vector, np.arange(len(self.support) + 1))
        pairs = pair_of_entry(self.n_classes)[other, self.labels[vector]]
        points = np.arange(len(self.support), dtype=np.int32)
        return Terms(points, indptr, pairs, np.asarray(self.dual_coef[other, vector]))

    @cached_property
    def coef(self) -> Any:
        """Each pair's weighted sum of the vectors."""
        from scipy.sparse import csc_array

        _, indptr, pairs, weights = self.terms
        shape = len(self.intercept), len(self.support)
        return csc_array((weights, pairs, indptr), shape).tocsr() @ self.vectors

    @cached_property
    def _sums(self) -> Expansion | Planes:
        if self.function.kind in (LINEAR, PRECOMPUTED) or not len(self.support):
            return Planes(self.coef, self.intercept)
        return Expansion(self.function, as_matrix(self.vectors), self.terms, self.intercept)

    def _by_block(
        self, task: Callable[[slice], NDArray[Any]], X: Matrix, executor: Executor
    ) -> NDArray[Any]:
        if X.n_columns != self.vectors.shape[1]:
            raise ValueError(f"X has {X.n_columns} columns, not {self.vectors.shape[1]}.")
        worthwhile = SIDE * math.ceil(1e6 / (SIDE * self._sums.row_cost(X)))
        size = min(worthwhile, 1 + (1 << 22) // self.n_classes**2)
        with one_blas_thread() if X.n_rows > 2 else nullcontext():
            parts = executor.map(task, spans(X.n_rows, size) or [slice(0, 0)])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def decisions(self, X: Matrix, executor: Executor) -> Floats:
        """(n_rows, n_pairs)"""
        return self._by_block(lambda at: self._sums.values(X, at).T, X, executor)

    def scores(self, X: Matrix, executor: Executor) -> Floats:
        sums, k = self._sums, self.n_classes
        return self._by_block(lambda at: voting.scores_of(sums.values(X, at), k), X, executor)

    def predict(self, X: Matrix, executor: Executor) -> Ints:
        """As `scores` would have it, but in float32 wherever that cannot matter."""
        sums, k = self._sums, self.n_classes

        def exactly(rows: Any) -> Ints:
            return voting.winners(sums.values(X, rows), k, self.break_ties)

        if isinstance(sums, Planes) or X.n_rows * sums.row_cost(X) < 2e5 or X.n_rows < 8:
            return self._by_block(exactly, X, executor)
        labels = self._by_block(
            lambda at: voting.sure_winners(*sums.estimates(X, at), k), X, executor
        )
        if len(doubtful := np.flatnonzero(labels == voting.DOUBTFUL)):
            some = X._replace(n_rows=len(doubtful))
            labels[doubtful] = self._by_block(lambda at: exactly(doubtful[at]), some, executor)
        return labels

    def predict_proba(self, X: Matrix, executor: Executor) -> Floats:
        if (slopes := self.slopes) is None:
            raise AttributeError("This model was fitted with probability=False. Fit it again.")

        def probabilities(at: slice) -> Floats:
            values = self._sums.values(X, at)
            predicted = voting.winners(values, self.n_classes, self.break_ties)
            return agreeing(voting.coupled(values * slopes[:, None], self.n_classes), predicted)

        return self._by_block(probabilities, X, executor)

    def explanation(self) -> Weights | Support:
        if self.function.kind == LINEAR:
            return Weights(
                self.coef,
                self.intercept,
                self._spreads(),
                None,
                self.n_classes > 2,
                self.break_ties,
            )
        influence = abs(self.dual_coef).sum(axis=0)
        order = np.lexsort((-self.slack, -influence))[:_EXPLAINED].tolist()
        vectors = [
            SupportVector(
                int(self.support[v]), int(label), float(influence[v]), float(self.slack[v]), values
            )
            for v, label, values in zip(order, self.labels[order], self._marks(order), strict=True)
        ]
        return Support(str(self.function), self.margin, vectors, len(self.support))

    def _columns(self) -> Columns:
        n = len(self.support)
        return Columns.of(
            as_matrix(self.vectors), np.arange(n, dtype=np.int32), np.ones(n), Threads(1)
        )

    def _spreads(self) -> Floats | None:
        return np.sqrt(self._columns().variances) if len(self.support) else None

    def _marks(self, which: list[int]) -> list[list[tuple[int, float]]]:
        """For each of these vectors, the values that are furthest from the vectors' mean."""
        if self.function.kind == PRECOMPUTED or not which:
            return [[] for _ in which]
        means, matrix = self._columns().means, as_matrix(self.vectors)
        rows = (dense_row(matrix, v) for v in which)
        return [
            [
                (j, float(row[j]))
                for j in np.argsort(-abs(row - means), kind="stable")[:_FEATURES_EACH].tolist()
            ]
            for row in rows
        ]

    def to_state(self) -> State:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        function = self.function._asdict() | {"kind": KINDS[self.function.kind]}
        margin = self.margin if math.isfinite(self.margin) else None
        return state | {
            "function": function,
            "vectors": array_to_state(self.vectors),
            "margin": margin,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        kind, gamma, degree, coef0 = (state["function"][name] for name in KernelFunction._fields)
        SVMOptions(kernel=kind, gamma=float(gamma), degree=degree, coef0=coef0)  # checks them
        vectors = array_from_state(state["vectors"])
        n_support, n = array_of(state, "n_support", np.int32, None), vectors.shape[0]
        k = len(n_support)
        require(k >= 2 and n_support.min() >= 0 and n_support.sum() == n, "vectors lack a class")
        reals = [array_of(state, "dual_coef", np.float64, k - 1, n)]
        for name in ["intercept"] + ["slopes"] * (state["slopes"] is not None):
            reals.append(array_of(state, name, np.float64, k * (k - 1) // 2))
        require([np.isfinite(array).all() for array in reals], "a multiplier is not finite")
        return cls(
            KernelFunction(KINDS.index(kind), float(gamma), degree, float(coef0)),
            vectors,
            array_of(state, "support", np.int32, n),
            n_support,
            reals[0],
            reals[1],
            math.inf if state["margin"] is None else float(state["margin"]),
            array_of(state, "slack", np.float64, n),
            bool(state["break_ties"]),
            *reals[2:],
        )
