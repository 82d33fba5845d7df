"""Splitting rows for cross-validation.

scikit-learn has splitters, but importing it would double the time of a small job, and none of
them keeps both groups and equal times together.
"""

import heapq
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints, Longs
from induce.core.blocks import Executor
from induce.core.sampling import deal
from induce.workflows.copies import find_copies
from induce.workflows.preparation import Prepared


class Fold(NamedTuple):
    train: Ints  # ascending
    test: Ints


class Folds(NamedTuple):
    rows: Ints
    fold_of: Ints  # for each of `rows`
    groups: Longs | None
    forward: bool  # train only on the folds before

    @property
    def tested(self) -> list[int]:
        return [int(k) for k in np.unique(self.fold_of)[self.forward :]]

    def fold(self, k: int) -> Fold:
        test = self.fold_of == k
        train = self.fold_of < k if self.forward else ~test
        if self.forward and self.groups is not None:
            train &= ~np.isin(self.groups, self.groups[test])
        return Fold(self.rows[train], self.rows[test])

    def before(self, k: int) -> "Folds":
        """The folds among the rows that fold k trains on."""
        kept = np.isin(self.rows, self.fold(k).train, assume_unique=True)
        groups = None if self.groups is None else self.groups[kept]
        return Folds(self.rows[kept], self.fold_of[kept], groups, self.forward)


def make_folds(
    rows: Ints, y: Ints, groups: Longs | None, times: Floats | None, n: int, seed: int
) -> Folds:
    """At most n folds of `rows`. The other arrays cover the whole table."""
    random = np.random.default_rng(seed)
    groups = None if groups is None else groups[rows]
    if times is not None:
        return Folds(rows, _by_time(times[rows], n + 1), groups, True)
    fold_of = deal(y[rows], n, random) if groups is None else _by_group(groups, n, random)
    return Folds(rows, fold_of, groups, False)


def folds_for(data: Prepared, rows: Ints, n: int, seed: int, executor: Executor) -> Folds:
    """By the table's group and time. With neither, the copies of a row go together."""
    e, groups, times = data.examples, data.group and data.group[1], data.time and data.time[1]
    if data.group or data.time or not (copies := find_copies(e.X, rows, executor)):
        return make_folds(rows, e.y, groups, times, n, seed)
    fold_of = deal(e.y[copies.rows], n, np.random.default_rng(seed))
    return Folds(rows, fold_of[copies.group], copies.group.astype(np.int64), False)


def _by_group(groups: Longs, n: int, random: np.random.Generator) -> Ints:
    """The largest group first, each to the fold that is then smallest."""
    sizes = np.bincount(groups)
    shuffled = random.permutation(np.flatnonzero(sizes))
    fold_of_group, smallest = np.zeros(len(sizes), np.int32), [(0, k) for k in range(n)]
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")].tolist():
        size, fold_of_group[group] = smallest[0]
        heapq.heapreplace(smallest, (size + int(sizes[group]), smallest[0][1]))
    return fold_of_group[groups]


def _by_time(times: Floats, n: int) -> Ints:
    """Periods with about as many rows each. Rows of one time stay together."""
    earlier = np.searchsorted(np.sort(times), times)
    return np.asarray(earlier * n // len(times), np.int32)
