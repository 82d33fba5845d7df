"""From baskets to the list of itemsets that was asked for."""

from typing import NamedTuple

import numpy as np

from induce.core.blocks import Executor
from induce.core.steps import Steps
from induce.itemsets.baskets import Baskets
from induce.itemsets.budget import ITEMSET_BYTES, Budget, OverBudget, TooMany
from induce.itemsets.descent import CLOSED, MAXIMAL
from induce.itemsets.evidence import ItemsetsEvidence
from induce.itemsets.found import Found, Lengths, Sets
from induce.itemsets.items import bytes_an_item
from induce.itemsets.options import KINDS, ItemsetOptions
from induce.itemsets.search import Query, search
from induce.itemsets.thresholds import chosen_count, count_for


class Mined(NamedTuple):
    sets: Sets
    evidence: ItemsetsEvidence


def mine(
    baskets: Baskets,
    options: ItemsetOptions,
    executor: Executor,
    steps: Steps,
    for_rules: bool = False,
) -> Mined:
    given, k, lengths = options.count_among(len(baskets)), options.top_k, options.lengths
    query = Query(given or 1, KINDS.index(options.kind), lengths)
    chosen = given is None and (k is None or query.kind == MAXIMAL)
    if chosen:  # maximal itemsets can get fewer as the count falls, so closed ones set it
        trial = query._replace(kind=min(query.kind, CLOSED))
        query = query._replace(min_count=chosen_count(baskets, trial, executor, steps.part(0.5)))
    elif k and query.kind != MAXIMAL:
        query = query._replace(min_count=count_for(k, baskets, query, executor, steps))
    prices = ITEMSET_BYTES, 4 + bytes_an_item(baskets.items)
    budget = Budget(options.max_memory, *prices)
    if options.method == "apriori":
        from induce.itemsets.levelwise import apriori as find
    else:
        find = search
    try:
        # Of the top k, only those that are kept are written out; until then a report costs little.
        lean = Budget(options.max_memory, 0, 0, 400) if k and find is search else budget.trial()
        found, too_long, levels = find(baskets, query, lean, executor, steps)
        top_k = int(k) if k and found.sizes(lengths)[0].sum() > k else None  # if it cuts any
        found = _top(top_k, found, lengths, budget, executor) if top_k else found
        sets = (budget.spend(found, lengths) if k or levels else found).expand(lengths, executor)
    except OverBudget as over:
        cures = ["a limit on length", *["the top k"] * (not k)]
        cures += [f"{kind} itemsets" for kind in KINDS[query.kind + 1 :] if not for_rules]
        raise TooMany.of(
            over, "itemsets", options.max_memory, query.min_count, len(baskets), cures
        ) from None
    evidence = ItemsetsEvidence(
        len(baskets),
        baskets.n_items,
        query.min_count,
        chosen,
        options.kind,
        lengths.least,
        lengths.most if too_long else None,
        top_k,
        steps.stopped,
        levels,
    )
    return Mined(sets, evidence)


def _top(k: int, found: Found, lengths: Lengths, budget: Budget, executor: Executor) -> Found:
    """Ties go to the shorter itemset, so that the subsets of one that is kept are kept."""
    counts = found.reports["count"]
    last = found.kth_count(k, lengths)
    above, tied = found.where(counts > last), found.where(counts == last)
    parts, k = [above], k - int(above.sizes(lengths)[0].sum())
    for length in range(lengths.least, int(tied.reports["length"].max()) + 1):
        if k > 0:
            exactly = Lengths(length, length, k)
            sets = budget.trial().spend(tied, exactly).expand(exactly, executor)
            rows = sets.codes.reshape(-1, length)
            parts.append(Found.of(rows[np.lexsort(rows.T[::-1])[:k]], sets.counts[:k]))
            k -= len(rows)
    return Found.joined(parts)
