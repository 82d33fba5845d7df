"""From weighted rows to a kernel machine (Cortes and Vapnik, 1995)."""

from functools import partial
from typing import Any

import numpy as np

from induce.core.arrays import Floats, Ints, totals
from induce.core.blas import one_blas_thread
from induce.core.blocks import Executor
from induce.core.calibration import FOLDS
from induce.core.classifier import not_finite
from induce.core.distinct import Distinct, distinct_rows
from induce.core.errors import InputError
from induce.core.matrix import SPARSE, Matrix, as_array, rows_of
from induce.core.sampling import deal
from induce.core.steps import Steps
from induce.svm.batch import find_objectives
from induce.svm.dual import Solutions
from induce.svm.evidence import SVMEvidence
from induce.svm.held_out import HeldOut, pair_slopes
from induce.svm.machine import Machine
from induce.svm.options import KINDS, SVMOptions
from induce.svm.pairs import Pairs, margins_of
from induce.svm.points import GIVEN, LINEAR, Columns, Frame, KernelFunction
from induce.svm.solver import Report, solve
from induce.svm.space import Space
from induce.svm.workspace import Limits, Workspace

MOST_CLASSES = 2000  # two million pairs


class Training:
    """The rows that have weight, as points. Equal rows of one class are one point, so a weight
    means exactly what repetition does."""

    def __init__(
        self,
        X: Matrix,
        y: Ints,
        weights: Floats,
        class_weights: Floats,
        options: SVMOptions,
        executor: Executor,
    ) -> None:
        if (n_classes := len(class_weights)) > MOST_CLASSES:
            raise InputError(
                f"There are {n_classes:,} classes, and a kernel machine takes at most "
                f"{MOST_CLASSES:,}, since it learns each pair. Use a linear SVM."
            )
        self.X, self.y, self.options = X, y, options
        self.costs = weights * class_weights[y]
        self.rows = np.flatnonzero(self.costs).astype(np.int32)
        if options.kernel == "precomputed":
            self.rows = self.rows[np.argsort(y[self.rows], kind="stable")]
            self.distinct = Distinct(self.rows, np.arange(len(self.rows), dtype=np.int32))
            point = self.rows
        else:
            self.distinct = distinct_rows(X, self.rows, y, executor)
            point = np.arange(len(self.distinct.rows), dtype=np.int32)
        firsts, group = self.distinct
        self.cases = totals(group, weights[self.rows])
        if options.kernel != "precomputed":
            self.columns = Columns.of(X, firsts, self.cases, executor)
        self.pairs = Pairs(point, y[firsts], n_classes, self.cases * class_weights[y[firsts]])
        cache_bytes = int(min(options.cache_size, 2**40) * 2**20)
        self.limits = Limits(
            float(options.tol), int(options.max_iter), cache_bytes, bool(options.shrinking)
        )

    def function(self, gamma: float | str) -> KernelFunction:
        options = self.options
        if options.kernel == "precomputed":
            return GIVEN
        if gamma == "scale":
            variance = self.columns.variance * self.X.n_columns
            gamma = 1 / variance if variance > 1e-300 else 1.0
        elif gamma == "auto":
            gamma = 1 / self.X.n_columns
        kind = KINDS.index(options.kernel)
        return KernelFunction(kind, float(gamma), int(options.degree), float(options.coef0))

    def space(self, function: KernelFunction, executor: Executor) -> Space:
        if function is not GIVEN:
            return Space.of(Frame.of(function, self.columns), self.X, self.distinct.rows, executor)
        if self.X.layout == SPARSE or self.X.n_rows != self.X.n_columns:
            raise InputError(
                "A precomputed kernel must be a dense, square matrix, with a row and a column for "
                f"each training row. This one is {self.X.n_rows}x{self.X.n_columns}."
            )
        gram = as_array(self.X)
        if not np.isfinite(gram.sum(dtype=np.float64)):
            raise not_finite()
        return Space.given(gram if gram.flags.c_contiguous else gram.T)

    def fit(
        self, C: float, gamma: float | str, steps: Steps, executor: Executor
    ) -> tuple[Machine, SVMEvidence]:
        pairs, n_pairs = self.pairs, len(self.pairs.classes)
        dual_coef, slack = np.zeros((2, pairs.n_classes - 1, len(pairs.labels)))
        intercept, iterations, converged = (np.empty(n_pairs, t) for t in (float, int, bool))
        objectives = np.empty((n_pairs, 3))

        def learn(some: slice, room: Workspace, report: Report) -> None:
            batch = pairs.batch(some)
            problems = batch.with_cost(C)
            solved = solve(problems, Solutions.at_zero(problems), room, report)
            find_objectives(problems, solved, space.roughness, objectives[some])
            dual_coef[batch.row, batch.member] = solved.beta
            slack[batch.row, batch.member] = 1 - margins_of(problems, solved)
            intercept[some], iterations[some], converged[some] = solved[2:]

        with one_blas_thread():
            space, limits = self._tabulated(self.space(self.function(gamma), executor), executor)
            report = partial(steps.report, "solving")
            pairs.each(learn, pairs.batches(space), space, limits, report, executor)
            if not np.isfinite(objectives[:, 1] + intercept).all():
                raise not_finite()
            slopes = None
            if self.options.probability:
                folds = deal(pairs.labels, FOLDS, np.random.default_rng(self.options.seed))
                trial = HeldOut(pairs, space, limits, folds)
                slopes = pair_slopes(
                    pairs, trial.margins(C, partial(steps.report, "calibrating"), executor)
                )
        support, point, dual_coef = self._spread(dual_coef, C)
        primals, duals, margins = map(tuple, objectives.T.tolist())
        machine = Machine(
            space.function,
            self._vectors(support),
            support,
            np.bincount(self.y[support], minlength=pairs.n_classes).astype(np.int32),
            dual_coef,
            intercept,
            min(margins),
            slack.max(axis=0, initial=0)[point],
            bool(self.options.break_ties),
            slopes,
        )
        if space.function.kind == LINEAR:  # the solver saw the rows centred
            intercept -= machine.coef @ Frame.of(space.function, self.columns).centre
        by_pair = primals, duals, margins, tuple(iterations.tolist())
        in_all = sum(primals), sum(duals), min(margins), len(support), bool(converged.all())
        return machine, SVMEvidence(*in_all, *by_pair, steps.stopped)

    def _tabulated(self, space: Space, executor: Executor) -> tuple[Space, Limits]:
        """A table computes a value once for its two places, and for all pairs and folds.

        That outweighs computing values that are never needed, unless they are many and cheap.
        """
        size, largest = 4 * len(self.pairs.point) ** 2, self.pairs.largest
        shared = self.options.probability or largest < 1200 * space.cost
        if not (shared and 2**18 < size < (cache := self.limits.cache_bytes) / 2):
            return space, self.limits
        return space.tabulated(executor), self.limits._replace(cache_bytes=cache - size)

    def _spread(self, dual_coef: Floats, C: float) -> tuple[Ints, Ints, Floats]:
        """Share a point's multipliers out among its rows, filling each to its bound in turn.

        Returns the rows that get any, the point of each, and their multipliers.
        """
        used = np.asarray(dual_coef.any(axis=0))[self.distinct.group]
        rows, group = self.rows[used], self.distinct.group[used]
        shares = dual_coef[:, group]
        if len(self.rows) > len(self.distinct.rows):
            order = np.argsort(group, kind="stable")
            rows, group, shares = rows[order], group[order], shares[:, order]
            costs = self.costs[rows]
            before = np.cumsum(costs) - costs
            before -= before[np.searchsorted(group, group)]
            left = abs(shares) - np.where(before > 0, C, 0) * before
            left[left < 1e-12 * abs(shares)] = 0
            shares = np.copysign(np.minimum(left, C * costs), shares) + 0.0
        kept = np.flatnonzero(shares.any(axis=0))
        kept = kept[np.lexsort((rows[kept], self.y[rows[kept]]))]
        return rows[kept], group[kept], np.ascontiguousarray(shares[:, kept])

    def _vectors(self, support: Ints) -> Any:
        if self.options.kernel != "precomputed":
            return rows_of(self.X, support)
        from scipy.sparse import eye_array

        return eye_array(self.X.n_rows, format="csr")[support]
