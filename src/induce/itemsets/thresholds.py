"""Finding the minimum count that gives about as many itemsets as are wanted."""

import math

import numpy as np

from induce.core.blocks import Executor
from induce.core.steps import Steps
from induce.itemsets.baskets import Baskets
from induce.itemsets.budget import Budget, OverBudget
from induce.itemsets.descent import ALL
from induce.itemsets.search import Query, search

USUAL = 20_000  # itemsets, when the user names no support
SLACK = 4  # a trial is given up at this many times the reports that are wanted


def count_for(wanted: int, baskets: Baskets, query: Query, executor: Executor, steps: Steps) -> int:
    """The highest count that `wanted` itemsets reach, but no less than the query's.

    One trial with enough itemsets settles it, so bisection has only to land near.
    """
    counts = np.sort(baskets.counts)[::-1]
    low, high = query.min_count, int(counts[0]) + 1 if len(counts) else 0
    if query.kind == ALL and query.lengths.least == 1 and len(counts) >= wanted:
        low = max(low, int(counts[wanted - 1]))
    while high - low > 1 and not steps.stopped:  # too few at `high`
        middle = max(low + 1, math.isqrt(low * high))
        budget, trial = Budget(SLACK * (wanted + 1000), 0, 0, 1), query._replace(min_count=middle)
        try:
            found = search(baskets, trial, budget, executor, steps).found
        except OverBudget:
            low = middle
            continue
        if count := found.kth_count(wanted, query.lengths):
            return count
        high = middle
    return low


def chosen_count(baskets: Baskets, query: Query, executor: Executor, steps: Steps) -> int:
    """The least count that keeps to the usual number of itemsets, and is more than a fluke."""
    n = len(baskets)
    floor = max(1, min(n, max(2, min(5, n // 20))))
    count = count_for(USUAL + 1, baskets, query._replace(min_count=floor - 1 or 1), executor, steps)
    return max(floor, min(count + 1, int(baskets.counts.max(initial=0))))
