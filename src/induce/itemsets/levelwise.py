"""Apriori level by level, as Agrawal and Srikant gave it: join, prune, count."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Ints, Longs
from induce.core.blocks import Executor
from induce.core.steps import Steps
from induce.itemsets.baskets import Baskets, starts_of, stretches
from induce.itemsets.budget import Budget
from induce.itemsets.counting import Counter, in_order
from induce.itemsets.database import commonest_first
from induce.itemsets.descent import ALL, MAXIMAL
from induce.itemsets.evidence import Level
from induce.itemsets.found import Found, Lengths, Sets
from induce.itemsets.index import Index, index_of, places_of
from induce.itemsets.search import Outcome, Query, search

CANDIDATES = 1 << 18  # at a time


class Frequent(NamedTuple):
    """The itemsets of one length, as rows of ranks, rarest first. The rows are in order."""

    sets: Ints
    counts: Longs

    def indexed(self, n_items: int) -> Index:
        starts = np.arange(len(self.sets) + 1) * self.sets.shape[1]
        return index_of(Sets(starts, self.sets.ravel(), self.counts), n_items)


def apriori(
    baskets: Baskets, query: Query, budget: Budget, executor: Executor, steps: Steps
) -> Outcome:
    items = commonest_first(baskets, query.min_count)
    counter, m = Counter(baskets, items, executor), len(items)
    level = Frequent(np.arange(m, dtype=np.int32)[:, None], baskets.counts[items])
    tally = Level(1, baskets.n_items, 0, m)
    parts, levels = [], []
    while tally.generated and tally.length <= query.lengths.most:
        levels.append(tally)
        budget.charge(len(level.sets), level.sets.size)
        found = Found.of(items[level.sets], level.counts)
        steps.report(f"level {tally.length}", 1, tally if steps.snapshots else None)
        index = level.indexed(m)
        # The level past the limit is counted too: it shows what is closed, and what is cut.
        if tally.length == 1:
            longer = _pairs(baskets, items, query.min_count, budget, executor, steps)
            tally = Level(2, m * (m - 1) // 2, 0, len(longer.sets))
        else:
            longer, tally = _next_level(level, index, counter, query.min_count, budget, steps)
        if query.kind == ALL:
            parts.append(found)
        elif not steps.stopped:
            parts.append(found.where(_is_last(level, index, longer, query.kind == MAXIMAL)))
        if steps.stopped:
            return Outcome(Found.joined(parts), False, tuple(levels))
        level = longer
    return Outcome(Found.joined(parts), len(level.sets) > 0, tuple(levels))


def _pairs(
    baskets: Baskets, items: Longs, min_count: int, budget: Budget, executor: Executor, steps: Steps
) -> Frequent:
    """Nothing prunes a pair, so they are counted directly, with no list of candidates."""
    query = Query(min_count, ALL, Lengths(2, 2))
    pairs = search(baskets, query, budget.trial(), executor, steps).found.expand(
        query.lengths, executor
    )
    rank = np.empty(len(baskets.items), np.int32)
    rank[items] = np.arange(len(items))
    sets, order = in_order(rank[pairs.codes].reshape(-1, 2))
    return Frequent(sets, pairs.counts[order])


def _next_level(
    level: Frequent, index: Index, counter: Counter, min_count: int, budget: Budget, steps: Steps
) -> tuple[Frequent, Level]:
    length, budget = level.sets.shape[1] + 1, budget.trial()
    sets, counts = [np.empty((0, length), np.int32)], [np.empty(0, np.int64)]
    generated = pruned = 0
    for one, other in _join(level.sets):
        candidates = np.column_stack([level.sets[one], level.sets[other, -1]])
        keys = index.keys[one] ^ index.item_keys[candidates[:, -1]]
        for k in range(length - 2):  # the last two subsets are those that were joined
            kept = places_of(index, keys ^ index.item_keys[candidates[:, k]]) >= 0
            if not kept.all():
                candidates, keys = candidates[kept], keys[kept]
        generated, pruned = generated + len(one), pruned + len(one) - len(candidates)
        found = counter.count(candidates)
        sets.append(candidates[found >= min_count])
        counts.append(found[found >= min_count])
        budget.charge(len(sets[-1]), sets[-1].size)
        if steps.report(f"level {length}", one[-1] / len(level.sets)):
            break
    longer = Frequent(np.concatenate(sets), np.concatenate(counts))
    return longer, Level(length, generated, pruned, len(longer.sets))


def _join(sets: Ints) -> Iterator[tuple[Longs, Longs]]:
    """Each itemset with each one before it that differs only in its last item."""
    rows, begins = np.arange(len(sets)), np.ones(len(sets), np.bool_)
    begins[1:] = (sets[1:, :-1] != sets[:-1, :-1]).any(axis=1)
    eldest = np.maximum.accumulate(rows * begins)
    starts = starts_of(rows - eldest)
    for first, stop in stretches(starts, CANDIDATES):
        if len(one := np.repeat(rows[first:stop], (rows - eldest)[first:stop])):
            yield one, eldest[one] + np.arange(starts[first], starts[stop]) - starts[one]


def _is_last(level: Frequent, index: Index, longer: Frequent, maximal: bool) -> Flags:
    """Whether each itemset lacks a frequent superset, or else one with the same count."""
    last = np.ones(len(level.sets), np.bool_)
    item_keys = index.item_keys[longer.sets]
    keys = np.bitwise_xor.reduce(item_keys, axis=1)
    for dropped in item_keys.T:
        subsets = places_of(index, keys ^ dropped)
        last[subsets[maximal | (level.counts[subsets] == longer.counts)]] = False
    return last
