"""The counts of given itemsets, on bitsets of the baskets that hold their rarest item.

The other items are commoner, so those bitsets never have more bits than there were purchases.
"""

from itertools import pairwise

import numpy as np

from induce.core.arrays import Ints, Longs, Records
from induce.core.blocks import Executor, check_cancelled, spans
from induce.core.kernel import kernel, unsigned
from induce.itemsets.baskets import Baskets
from induce.itemsets.bitsets import DIGITS, intersect, survey, to_bitsets, weight_of_both
from induce.itemsets.database import database_of
from induce.itemsets.rows import COLUMN, list_occurrences, new_sieve, project

WORK = 1 << 25  # words in one call


def in_order(ranks: Ints) -> tuple[Ints, Longs]:
    """Itemsets as a `Counter` takes them, and the rows that they came from."""
    ranks = np.sort(ranks, axis=1)[:, ::-1]
    order = np.lexsort(ranks.T[::-1])
    return np.ascontiguousarray(ranks[order]), order


class Counter:
    """An itemset is a row of ranks, rarest first. Rank 0 is `items[0]`, the commonest."""

    def __init__(self, baskets: Baskets, items: Longs, executor: Executor) -> None:
        self.database, self.executor = database_of(baskets, items, 2), executor
        list_occurrences(self.database.cells, self.database.end, self.database.columns)

    def count(self, sets: Ints) -> Longs:
        if sets.shape[1] == 1 or not len(sets):
            return self.database.columns["count"][sets[:, 0]].astype(np.int64)
        cuts = [0, *(np.flatnonzero(np.diff(sets[:, 0])) + 1).tolist(), len(sets)]
        groups = [sets[start:stop] for start, stop in pairwise(cuts)]
        return np.concatenate(self.executor.map(self._count_group, groups))

    def _count_group(self, sets: Ints) -> Longs:
        columns, cells, _, keys = self.database
        rarest, n_others = columns[sets[0, 0]], sets.shape[1] - 1
        sieve = new_sieve(len(columns), keys, int(rarest.n_rows))
        others = np.flatnonzero(np.bincount(sets[:, 1:].ravel()))
        sieve.place[others] = np.arange(len(others))
        rows, sizes = np.empty(rarest.volume + 4, np.int32), np.empty(DIGITS, np.int64)
        places = cells[rarest.at : rarest.at + rarest.n_rows]
        end = project(cells, places, sieve, len(others), n_others, rows)
        width, _ = survey(rows, end, sizes)
        bitsets = np.empty(len(others), COLUMN)
        words = np.empty(width * (1 + len(others) + n_others), np.int64)
        top = to_bitsets(rows, end, sizes, width, bitsets, words, 0)
        rest, counts = sieve.place.take(sets[:, 1:]), np.empty(len(sets), np.int64)
        for span in spans(len(sets), WORK // (width * n_others)):
            check_cancelled()
            _count(rest[span], bitsets, words, width, top, counts[span])
        return counts


@kernel
def _count(sets: Ints, bitsets: Records, words: Longs, width: int, top: int, counts: Longs) -> None:
    """Above `top` are the intersections of the last itemset's first 1, 2... items."""
    length = sets.shape[1]
    for i in range(len(sets)):
        shared = 0
        while i and shared < length - 1 and sets[i, shared] == sets[i - 1, shared]:
            shared += 1
        for k in range(shared, length):
            other, out = bitsets[unsigned(sets[i, k])].at, top + k * width
            if k < length - 1:
                intersect(words, width, out - width if k else other, other, out)
            else:
                counts[i] = weight_of_both(words, 0, width, out - width if k else other, other)
