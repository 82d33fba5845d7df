"""Clarkson's two sampling algorithms, which make one large problem into a few small ones.

A ball in d dimensions rests on at most d + 1 points, its support. So the ball of a random sample of
r points leaves out, on average, under (d + 1) / r of the rest: its violators. If there are any, one
of them belongs to the support of the whole set.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.blocks import Executor
from induce.core.matrix import as_matrix
from induce.core.steps import Steps
from induce.geometry import welzl
from induce.geometry.distances import Violators, violators_of
from induce.geometry.kept import Kept
from induce.geometry.pivoting import limit_of, pivot
from induce.geometry.simplex import start_at

STAGE = "enclosing"

_CACHED = 1 << 17  # coordinates; pivoting reads a sample many times over
_WORK = 1 << 25  # coordinates that pivoting reads before it returns to Python
_MOST_ROUNDS = 200  # of reweighting, several times what it needs


@dataclass(frozen=True, eq=False)
class Round:
    """A snapshot: the smallest ball around a sample. Points are given by their rows."""

    algorithm: Literal["outer", "inner"]
    center: Floats
    radius: float
    support: Longs
    sample: Longs
    violators: Longs  # among all the points, or in an inner round among the outer sample


class Clarkson:
    """One search. It leaves its answer in `kept`."""

    def __init__(self, kept: Kept, tol: float, seed: int, steps: Steps, executor: Executor) -> None:
        self.kept, self.steps, self.executor = kept, steps, executor
        self.random = np.random.default_rng(seed)
        self.most_support = kept.X.n_columns + 1
        # A share of the squared radius. Each level allows more than the one that it calls, so
        # that rounding cannot have them disagree about a point for ever.
        self.slack = tol / 2
        self.passes, self.progress = 0, 0.0

    def outer(self) -> tuple[Floats, float]:
        """Keep a sample, and the violators of each round, until there are none.

        Each round gains a point of the support, so d + 2 passes suffice. In many dimensions the
        sample is smaller than Clarkson's, and only the farthest violators are kept.
        Returns the centre, and the scaled square of its distance to the farthest point.
        """
        kept, (n, d) = self.kept, (self.kept.X.n_rows, self.kept.X.n_columns)
        size = min(self.most_support * math.isqrt(n), max(4 * self.most_support, _CACHED // d))
        kept.add(np.arange(n) if n <= 3 * size else self.random.integers(n, size=size))
        while True:
            self.inner()
            center = kept.center()
            violators = self._pass(center)
            self.progress = max(self.progress, 1 - math.log1p(len(violators.rows)) / math.log1p(n))
            if self._report("outer", slice(None), violators.rows) or not len(violators.rows):
                return center, violators.reach
            kept.add(_farthest(violators, size))

    def _pass(self, center: Floats) -> Violators:
        """Far from the origin the centre is rounded, so a violator must be beyond all kept points."""
        kept, self.passes = self.kept, self.passes + 1
        near = violators_of(as_matrix(kept.values), center, kept.scale, math.inf, self.executor)
        if len(kept.rows) == kept.X.n_rows and self.passes == 1:
            return near
        rounding = 4 * self.most_support * math.ulp(1.0)
        limit = near.reach * (1 + max(self.slack, rounding))
        return violators_of(kept.X, center, kept.scale, limit, self.executor)

    def inner(self) -> None:
        """Draw small samples of the kept points by weight, and double the weights of violators.

        As in boosting, the points that matter soon outweigh the rest. Each sample also holds the
        last support and its farthest violator, so the ball grows in every round.
        """
        kept, size = self.kept, 6 * self.most_support**2
        points, weights = as_matrix(kept.points), np.ones(len(kept.rows))
        farthest = np.empty(0, np.int64)
        for _ in range(_MOST_ROUNDS if len(weights) > size else 0):
            totals = weights.cumsum()
            drawn = totals[:-1].searchsorted(self.random.random(size) * totals[-1])
            sample = np.concatenate([farthest, kept.vertices, drawn])
            self.solve(sample)
            limit = limit_of(kept.simplex, kept.points, 2 * self.slack)
            violators = violators_of(points, kept.simplex.center, 1.0, limit, self.executor)
            if self._report("inner", sample, violators.rows) or not len(violators.rows):
                return
            if weights[violators.rows].sum() <= totals[-1] / (3 * self.most_support):
                weights[violators.rows] *= 2
            farthest = _farthest(violators, 1)
        self.solve(self.random.permutation(len(weights)))

    def solve(self, sample: Longs) -> None:
        """The ball of a small set: by Welzl's algorithm, or where that is slow or fails, pivots."""
        s, points, slack = self.kept.simplex, self.kept.points, self.slack
        if (d := points.shape[1]) <= welzl.MOST_DIMENSIONS:
            if not welzl.welzl(s, points, sample.copy(), slack):
                start_at(s, points, 0)
        patience = 10 * len(s.vertices)
        batch = max(1, min(_WORK // (d * (len(sample) + 4 * len(s.vertices))), patience))
        best, stalled = 0.0, 0
        while pivot(s, points, sample, slack, batch) == batch:
            if self.steps.report(STAGE, self.progress):
                return
            size = limit_of(s, points, 0.0)
            best, stalled = max(best, size), 0 if size > best else stalled + batch
            if stalled >= patience:  # the ball has stopped growing, so rounding drives the pivots
                slack, stalled = 4 * slack, 0

    def _report(
        self, algorithm: Literal["outer", "inner"], sample: Longs | slice, violators: Longs
    ) -> bool:
        kept, snapshot = self.kept, None
        if self.steps.snapshots:
            ball = kept.center(), kept.lower_bound(), kept.rows[kept.support()[0]]
            outside = violators.copy() if algorithm == "outer" else np.unique(kept.rows[violators])
            snapshot = Round(algorithm, *ball, np.unique(kept.rows[sample]), outside)
        return self.steps.report(STAGE, self.progress, snapshot)


def _farthest(violators: Violators, most: int) -> Longs:
    if len(violators.rows) <= most:
        return violators.rows
    return violators.rows[np.sort(violators.squares.argpartition(-most)[-most:])]
