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
from induce.core.kernel import kernel
from induce.core.matrix import as_matrix, lower_bound
from induce.core.steps import Steps
from induce.geometry import welzl
from induce.geometry.distances import Outside, measure, outside_of
from induce.geometry.kept import Kept
from induce.geometry.pivoting import limit_of, pivot
from induce.geometry.simplex import start_at

STAGE = "enclosing"

_CACHED = 1 << 17  # coordinates; pivoting reads a sample many times over
_WORK = 1 << 25  # coordinates that pivoting reads before it returns to Python
_MOST_ROUNDS = 200  # of reweighting, several times what it needs
_NONE = np.empty(0, np.int64)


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
        n, d = kept.X.n_rows, kept.X.n_columns
        self.most_support = d + 1
        self.size = min((d + 1) * math.isqrt(n), max(4 * (d + 1), _CACHED // d))  # of a sample
        self.inner_size = min(6 * (d + 1) ** 2, max(d + 1, _CACHED // 8 // d))
        self.cleared = np.zeros(d), math.inf  # a ball that holds every point that is not kept
        # A share of the squared radius. Each level allows more than the one that it calls, so
        # that rounding cannot have them disagree about a point for ever.
        self.slack = tol / 2
        self.passes, self.progress = 0, 0.0

    def outer(self) -> tuple[Floats, float]:
        """Keep a sample, and the violators of each round, until there are none.

        Each round gains a point of the support, so d + 2 suffice. In many dimensions the sample
        is smaller than Clarkson's, and only the farthest violators are kept.
        Returns the centre, and its distance to the farthest point.
        """
        kept, n, size = self.kept, self.kept.X.n_rows, self.size
        if n <= 3 * size:
            kept.add(np.arange(n))
            self.passes, self.cleared = 1, (kept.values[0], -math.inf)  # no point is left
        else:
            kept.add(self.random.integers(n, size=size))
        while True:
            self.inner()
            center = kept.center()
            violators, outermost, radius = self._check(center)
            self.progress = max(self.progress, 1 - math.log1p(len(violators)) / math.log1p(n))
            if self._report("outer", slice(None), violators) or not len(violators):
                return center, radius
            kept.add(outermost)

    def _check(self, center: Floats) -> tuple[Longs, Longs, float]:
        """The violators, the points to keep, and the distance to the farthest of all.

        A violator is beyond every kept point. The radius would not do as the limit, since far
        from the origin the centre is rounded.
        """
        kept, squares = self.kept, np.empty(len(self.kept.rows))
        measure(as_matrix(kept.values), 0, center, kept.scale, squares)
        reach, rounding = float(squares.max()), 4 * self.most_support * math.ulp(1.0)
        radius, (middle, within) = math.sqrt(reach) / kept.scale, self.cleared
        if math.dist(center, middle) + within <= radius * (1 - rounding):
            return _NONE, _NONE, radius
        found, outermost = self._pass(center, squares)
        inside = found.squares <= reach * (1 + max(self.slack, rounding))
        radius = math.sqrt(found.squares.max(initial=reach)) / kept.scale
        return found.rows[~inside], outermost, radius

    def _pass(self, center: Floats, squares: Floats) -> tuple[Outside, Longs]:
        """The points outside a slightly smaller ball, and those of them to keep.

        The shell between the two holds about a sample's worth. In few dimensions the next ball
        mostly covers all that is within the shell, and then needs no pass of its own.
        """
        kept, rank = self.kept, -1 - self.size**2 // self.kept.X.n_rows
        limit = float(np.partition(squares, rank)[rank])
        found = outside_of(kept.X, center, kept.scale, limit, self.executor)
        outermost = found.farthest(3 * self.size)
        if len(outermost.rows) < len(found.rows):
            limit = float(outermost.squares.min())
        self.passes, self.cleared = self.passes + 1, (center, math.sqrt(limit) / kept.scale)
        return found, outermost.rows

    def inner(self) -> None:
        """Draw small samples of the kept points by weight, and double the weights of violators.

        As in boosting, the points that matter soon outweigh the rest. Each sample also holds the
        last support and its d + 1 farthest violators, so the ball grows in every round.
        """
        kept, size, m = self.kept, self.inner_size, len(self.kept.rows)
        points, weights, totals = as_matrix(kept.points), np.ones(m), np.empty(m)
        farthest = _NONE
        for _ in range(_MOST_ROUNDS if m > size else 0):
            drawn = np.empty(size, np.int64)
            _draw(weights, self.random.random(size), totals, drawn)
            self.solve(sample := np.concatenate([farthest, kept.vertices, drawn]))
            limit = limit_of(kept.simplex, kept.points, 2 * self.slack)
            outside = outside_of(points, kept.simplex.center, 1.0, limit, self.executor)
            violators = outside.rows
            if self._report("inner", sample, violators) or not len(violators):
                return
            if weights[violators].sum() <= totals[-1] / (3 * self.most_support):
                weights[violators] *= 2
            farthest = outside.farthest(self.most_support).rows
        self.solve(self.random.permutation(m))

    def solve(self, sample: Longs) -> None:
        """The ball of a small set. Pivoting checks Welzl's answer, or takes its place."""
        s, points, slack = self.kept.simplex, self.kept.points, self.slack
        d = points.shape[1]
        if d <= welzl.MOST_DIMENSIONS and not welzl.welzl(s, points, sample.copy(), slack):
            start_at(s, points, 0)
        patience = 10 * len(s.vertices)
        batch = max(1, min(_WORK // (d * (len(sample) + 4 * len(s.vertices))), patience))
        best, stalled = 0.0, 0
        while pivot(s, points, sample, slack, batch) == batch:
            if self.steps.report(STAGE, self.progress):
                return
            square = limit_of(s, points, 0.0)
            stalled = 0 if square > best else stalled + batch
            best = max(best, square)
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


@kernel
def _draw(weights: Floats, chances: Floats, totals: Floats, drawn: Longs) -> None:
    """A point for each of `chances`, which are uniform. `totals` gets the running sums."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
        totals[i] = total
    for k in range(len(drawn)):
        drawn[k] = lower_bound(totals, 0, len(totals) - 1, chances[k] * total)
