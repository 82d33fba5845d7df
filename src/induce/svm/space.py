"""The training points: in float32 for speed, and in float64 once that is needed."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.matrix import Matrix
from induce.core.vector import Reals
from induce.svm.gram import SIDE, Scratch, fill_stripe
from induce.svm.points import (
    GIVEN,
    PRECOMPUTED,
    RBF,
    SIGMOID,
    Frame,
    KernelFunction,
    Points,
    entry_cost,
    given_points,
)


class Space:
    """Points in float32 for speed, and in float64 once that is needed."""

    def __init__(
        self,
        function: KernelFunction,
        rough: Points,
        roughness: Floats,
        refine: Callable[[Executor], Points],
    ) -> None:
        self.function, self.rough, self.roughness = function, rough, roughness
        # Whether float32 has the digits, and the range, to begin with.
        roughest, bounded = roughness.max(initial=0), function.kind in (RBF, SIGMOID, PRECOMPUTED)
        self.is_smooth = bool(roughest < 1e-3 if bounded else 1e-19 < roughest < 1e5)
        self.cost = entry_cost(rough)
        self._refine, self._lock = refine, threading.Lock()
        self._fine: Points | None = None

    @classmethod
    def of(cls, frame: Frame, X: Matrix, rows: Ints, executor: Executor) -> Self:
        rough = frame.points(X, rows, np.float32, executor)
        refine = partial(frame.points, X, rows, np.float64)
        return cls(frame.function, rough, frame.roughness(rough), refine)

    @classmethod
    def given(cls, gram: Reals) -> Self:
        """The points whose kernel matrix this is, taken to be exact."""
        points = given_points(gram)
        return cls(GIVEN, points, np.zeros(len(gram)), lambda _: points)

    def tabulated(self, executor: Executor) -> Self:
        """With each rough kernel value computed once, for all the problems to share."""
        if not len(self.rough.halves) or not self.is_smooth:
            return self
        n = len(self.rough.halves)
        every, gram = np.arange(n, dtype=np.int32), np.empty((n, n), np.float32)
        length = SIDE * (1 + n // (4 * SIDE))

        def fill(corner: tuple[int, int]) -> None:
            stop, scratch = min(corner[1] + length, n), Scratch.of(self.rough)
            fill_stripe(self.function, self.rough, every, *corner, stop, gram.ravel(), scratch)

        executor.map(fill, [(c, r) for c in range(0, n, SIDE) for r in range(c, n, length)])
        return type(self)(self.function, given_points(gram), self.roughness, self.fine)

    def fine(self, executor: Executor) -> Points:
        with self._lock:
            self._fine = self._fine or self._refine(executor)
            return self._fine
