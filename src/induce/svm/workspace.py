"""The memory and the threads with which problems over one space are solved, one after another."""

import math
import threading
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.svm import rounds
from induce.svm.dual import TALLY, Problems, RowCache, Variables, WorkingSet
from induce.svm.expansion import Terms, add_terms
from induce.svm.gram import SIDE, Scratch
from induce.svm.points import Points
from induce.svm.space import Space

# Amounts of work, in the rough nanoseconds of `entry_cost`.
SHARE = 2e5  # that is worth a thread's while
PATIENCE = 1e10  # after which a small problem is given up


class Limits(NamedTuple):
    tol: float
    max_iter: int  # -1 for none
    cache_bytes: int
    shrinking: bool
    patience: float = PATIENCE

    @property
    def most_iterations(self) -> int:
        return self.max_iter if self.max_iter >= 0 else 2**62


def cache_wanted(space: Space, n: int) -> int:
    """Bytes for n variables. Cheap values are computed faster than a large cache returns them."""
    most = 48 << 20 if space.cost < 1 else 1 << 62
    return min(n * n * 4, most) if n > rounds.WHOLE else 0


def tiles(n: int, work_each: float) -> list[slice]:
    """Spans of whole blocks, so that the cut makes no difference to any value."""
    size = SIDE * math.ceil(SHARE / (SIDE * work_each + 1))
    size = max(size, SIDE * min(n // (8 * SIDE), int(50 * SHARE / (SIDE * work_each + 1))))
    return [slice(at, min(at + size, n)) for at in range(0, n, size)]


class Workspace:
    def __init__(self, space: Space, limits: Limits, executor: Executor) -> None:
        self.space, self.limits, self.executor = space, limits, executor
        self._memory = np.empty(0, np.uint8)
        self._working: WorkingSet | None = None
        self._threads = threading.local()

    def state(
        self, problems: Problems, beta: Floats, gradient: Floats, points: Points
    ) -> rounds.State:
        """With every variable active, and nothing in the cache."""
        n, largest = len(beta), int(np.diff(problems.ends).max())
        places = np.full(n, -1, np.int32), np.zeros(n, np.int32)
        variables = Variables(problems.point, problems.low, problems.high, beta, gradient, *places)
        dtype = points.values.dtype
        working, cache = self._working_set(dtype), self.cache(largest, dtype, largest)
        return rounds.State(
            self.space.function, points, variables, working, cache, np.zeros(1, TALLY)
        )

    def sums(self, points: Points, point: Ints, weights: Floats, at: Ints) -> Floats:
        """K[at, point] @ weights"""
        used, f = np.flatnonzero(weights), self.space.function
        terms, sums = Terms.of_one_sum(point[used], weights[used]), np.zeros(len(at))

        def add(span: slice) -> None:
            add_terms(f, points, terms, points, at[span], sums[None, span], self.scratch(points))

        self.executor.map(add, tiles(len(at), len(used) * self.space.cost))
        return sums

    def scratch(self, points: Points) -> Scratch:
        """The calling thread's."""
        held: dict[str, Scratch] = vars(self._threads)
        if (name := points.values.dtype.char) not in held:
            held[name] = Scratch.of(points)
        return held[name]

    def _working_set(self, dtype: np.dtype) -> WorkingSet:
        if self._working is None or self._working.gram.dtype != dtype:
            q = rounds.MOST_MEMBERS
            members, points, missed = (np.empty(n, np.int32) for n in (q, 2 * q, q))
            reals = np.empty(q * q, dtype), *np.zeros((4, q), dtype)
            self._working = WorkingSet._make([members, *reals, *np.empty((4, q)), points, missed])
        return self._working

    def cache(self, n: int, dtype: np.dtype, n_at_first: int) -> RowCache:
        """For n active variables."""
        size = min(cache_wanted(self.space, n_at_first), self.limits.cache_bytes) // 8 * 8
        if len(self._memory) < size:
            self._memory = np.empty(size, np.uint8)
        rows = self._memory[:size].view(dtype)
        return RowCache(rows, np.full(min(n, len(rows) // max(n, 1)), -1, np.int32))
