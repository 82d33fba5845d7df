"""The problem that the solver solves, and the arrays in which its kernels keep it.

    maximise   p.beta - beta.K.beta / 2
    subject to low <= beta <= high, and sum(beta) as it was at the start.

For a classifier, beta is y * alpha and p is y (Bottou and Lin, Support Vector Machine Solvers,
2007), so no step needs a branch for each label. The gradient is p - K.beta.
"""

from typing import NamedTuple, Self

import numpy as np

from induce.core.arrays import Flags, Floats, Ints, Longs, Records, record
from induce.core.vector import Reals


class Problems(NamedTuple):
    """Several, end to end, since a small one costs less than a call from Python."""

    ends: Longs  # problem k has the variables ends[k]..ends[k + 1]
    point: Ints  # each variable's point; several may share one
    p: Floats
    low: Floats
    high: Floats

    def span(self, k: int) -> slice:
        return slice(self.ends[k], self.ends[k + 1])

    def part(self, k: int) -> "Problems":
        at = self.span(k)
        ends = np.array([0, at.stop - at.start])
        return Problems(ends, self.point[at], self.p[at], self.low[at], self.high[at])

    def owners(self) -> Longs:
        """Each variable's problem."""
        return np.repeat(np.arange(len(self.ends) - 1), np.diff(self.ends))


class Solutions(NamedTuple):
    beta: Floats
    gradient: Floats
    b: Floats  # by problem: the multiplier of the constraint on the sum, a classifier's intercept
    iterations: Longs
    converged: Flags

    @classmethod
    def at(cls, problems: Problems, beta: Floats, gradient: Floats) -> Self:
        """A start. `beta` must be feasible, and `gradient` its own."""
        n = len(problems.ends) - 1
        return cls(beta, gradient, np.zeros(n), np.zeros(n, np.int64), np.zeros(n, np.bool_))

    @classmethod
    def at_zero(cls, problems: Problems) -> Self:
        return cls.at(problems, np.zeros(len(problems.p)), problems.p.copy())


class Variables(NamedTuple):
    """Those that shrinking has left active."""

    point: Ints
    low: Floats
    high: Floats
    beta: Floats
    gradient: Floats
    slot: Ints  # of its row in the cache, or -1
    round: Ints  # the last in which it was in the working set


class WorkingSet(NamedTuple):
    members: Ints
    gram: Reals
    gradient: Reals  # less its middle value, which spares digits
    diagonal: Reals
    can_rise: Reals  # 0, or minus infinity
    can_fall: Reals  # 1 or 0
    before: Floats  # beta at the start of the round
    priority: Floats  # of the heap that chooses members
    direction: Floats  # of conjugate gradients
    bend: Floats  # the kernel matrix times it
    points: Ints
    missed: Ints  # those with no row in the cache: first of the members, then of the moved


class RowCache(NamedTuple):
    rows: Reals  # a row has a value for each active variable
    owner: Ints  # of each slot that there is room for, or -1


TALLY = record(
    rounds=int,
    iterations=int,
    members=int,
    missed=int,
    hand=int,  # the next slot to consider giving away
    work=float,  # in rough nanoseconds
    due=float,  # the work for each active variable of the round's update
    row_work=float,  # the part of it that each active variable has cost
    top=float,  # the highest gradient of a variable that can rise
    bottom=float,  # the lowest of one that can fall
)
Tally = Records  # one TALLY
