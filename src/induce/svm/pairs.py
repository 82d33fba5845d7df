"""One against one: a problem for each pair of classes."""

import itertools
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from induce.core.arrays import Flags, Floats, Ints
from induce.core.blocks import Executor
from induce.core.errors import InputError
from induce.svm.dual import Problems, Solutions
from induce.svm.solver import BATCH, Report, UnboundedError
from induce.svm.space import Space
from induce.svm.workspace import Limits, Workspace, cache_wanted

Job = TypeVar("Job")


@cache
def class_pairs(n_classes: int) -> Ints:
    """The class that a positive value speaks for, and the other. The order is scikit-learn's."""
    pairs = [(1, 0)] if n_classes == 2 else np.transpose(np.triu_indices(n_classes, 1))
    return np.array(pairs, np.int32)


@cache
def pair_of_entry(n_classes: int) -> Ints:
    """By row of `dual_coef_` and a vector's class. The rows are the other classes, in order."""
    first, second = np.sort(class_pairs(n_classes)).T
    pairs = np.empty((n_classes - 1, n_classes), np.int32)
    pairs[second - 1, first] = pairs[first, second] = np.arange(len(first))
    return pairs


def margins_of(problems: Problems, solved: Solutions) -> Floats:
    """Each variable's label times its decision value."""
    return 1 - problems.p * (solved.gradient - solved.b[problems.owners()])


class Batch(NamedTuple):
    pairs: slice
    problems: Problems  # with C = 1
    member: Ints  # each variable's place among the training points
    row: Ints  # and its row of `dual_coef_`, which has one for each other class

    def with_cost(self, C: float, held_out: Flags | None = None) -> Problems:
        """Points held out are fixed at zero. Their gradients still give their decision values."""
        y = self.problems.p
        bound = C * (self.problems.low + self.problems.high)
        if held_out is not None:
            bound[held_out] = 0
        return Problems(*self.problems[:2], y, np.minimum(bound, 0), np.maximum(bound, 0))


class Pairs:
    """Training points in order of class. `weights` times C bounds each one's multiplier."""

    def __init__(self, point: Ints, labels: Ints, n_classes: int, weights: Floats) -> None:
        self.point, self.labels, self.n_classes, self.weights = point, labels, n_classes, weights
        self.starts = np.searchsorted(labels, np.arange(n_classes + 1))
        self.classes = class_pairs(n_classes)
        self.sizes = (self.starts[1:] - self.starts[:-1])[self.classes]  # (n_pairs, 2)
        self.largest = int(self.sizes.sum(axis=1).max())

    def batch(self, pairs: slice) -> Batch:
        classes, sizes = self.classes[pairs], self.sizes[pairs].ravel()
        ends = np.concatenate([[0], sizes.cumsum()])
        member = np.arange(ends[-1]) + (self.starts[classes.ravel()] - ends[:-1]).repeat(sizes)
        y = (1.0 - 2 * (np.arange(len(sizes)) & 1)).repeat(sizes)
        bound = y * self.weights[member]
        box = np.minimum(bound, 0), np.maximum(bound, 0)
        problems = Problems(ends[::2].copy(), self.point[member], y, *box)
        others = classes[:, ::-1]
        return Batch(pairs, problems, member, (others - (others > classes)).ravel().repeat(sizes))

    def batches(self, space: Space) -> list[slice]:
        """Each has some milliseconds of work, or else is one pair."""
        if self.n_classes == 2:
            return [slice(0, 1)]
        sizes = self.sizes.sum(axis=1)
        work = np.cumsum(sizes * (sizes * space.cost + 500) + 2000)
        cuts = np.flatnonzero(np.diff(work // min(BATCH, max(work[-1] / 8, 2e6)))) + 1
        return list(itertools.starmap(slice, itertools.pairwise([0, *cuts.tolist(), len(sizes)])))

    def each(
        self,
        task: Callable[[Job, Workspace, Report], None],
        jobs: Sequence[Job],
        space: Space,
        limits: Limits,
        report: Report,
        executor: Executor,
    ) -> None:
        """Do the jobs side by side if the cache has room, or else in turn, each on all threads.

        Either way a problem has the same cache, and so the same solution.
        """
        lanes = limits.cache_bytes // (cache_wanted(space, self.largest) or 1)
        tickets, finished = itertools.count(), list[int]()

        def progress(done: float) -> bool:
            return report((len(finished) + done) / len(jobs))

        def lane(_: int) -> None:
            room = Workspace(space, limits, executor)
            while (k := next(tickets)) < len(jobs):
                task(jobs[k], room, progress)
                finished.append(k)
                progress(0)

        try:
            executor.map(lane, range(min(lanes, len(jobs), 256) if lanes >= 4 else 1))
        except UnboundedError:
            raise InputError(
                "C=inf asks for a hard margin, but with this kernel the classes cannot be "
                "separated. Give C a finite value."
            ) from None
