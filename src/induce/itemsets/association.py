"""The itemsets that a request for rules needs."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from induce.core.blocks import Executor
from induce.core.errors import InputError, plural, shown, suggestion, warn
from induce.core.steps import Steps
from induce.itemsets.baskets import Baskets
from induce.itemsets.budget import TooMany
from induce.itemsets.database import commonest_first
from induce.itemsets.derivation import Basis, Source, derive
from induce.itemsets.descent import ALL
from induce.itemsets.found import Found, Lengths, Sets
from induce.itemsets.itemsets import Itemsets
from induce.itemsets.mining import mine
from induce.itemsets.options import NO_LIMIT, ItemsetOptions, RuleOptions
from induce.itemsets.rules import Rules
from induce.itemsets.search import Query
from induce.itemsets.thresholds import chosen_count, count_for


def rules_of_baskets(
    baskets: Baskets, mining: ItemsetOptions, options: RuleOptions, executor: Executor, steps: Steps
) -> Rules:
    """For a chosen consequent only the baskets that hold it are searched, so it may be rare."""
    consequents = _consequents(options.consequent, baskets.items)
    parts = [baskets.holding(item) for item in consequents] or [baskets]
    given = mining.count_among(len(baskets))
    query = Query(given or 1, ALL, Lengths(1, mining.lengths.most - bool(consequents)))

    def rules_at(count: int, chosen: bool, cap: int | None = None) -> Rules:
        at = replace(
            mining, min_support=None, min_count=count, max_length=query.lengths.most, top_k=cap
        )
        # Half of the time is left for the rules.
        mined = [mine(part, at, executor, steps.part(0.5), for_rules=True) for part in parts]
        evidence = replace(
            mined[0].evidence,
            n_baskets=len(baskets),
            n_items=baskets.n_items,
            chosen=chosen,
            top_k=cap if any(m.evidence.top_k for m in mined) else None,
            max_length=mining.lengths.most if any(m.evidence.max_length for m in mined) else None,
            stopped_by=steps.stopped or max(m.evidence.stopped_by or "" for m in mined) or None,
        )
        sources = [Source(mined[0].sets, np.ones(len(baskets.items), np.bool_))]
        if consequents:
            lefts = [m.sets for m in mined]
            sources = _with_consequents(baskets, count, lefts, consequents, executor)
        n_frequent = int(np.count_nonzero(baskets.counts >= count))
        basis = Basis(sources, baskets.items, evidence, n_frequent, consequents)
        return derive(basis, options, mining.max_memory, executor, steps)

    if options.top_k is None:
        count = given or max(chosen_count(p, query, executor, steps.part(0.3)) for p in parts)
        if consequents and (most := int(baskets.counts[consequents].max())) < count:
            warn(f"The consequent is in only {plural(most, 'basket')}, and a rule needs {count:,}.")
        return rules_at(count, given is None)
    wanted, rules = 4 * options.top_k + 1000, None
    while True:
        count = max(count_for(wanted, part, query, executor, steps) for part in parts)
        try:  # the cap cuts only among the itemsets that tie at that count
            rules = rules_at(count, False, cap=4 * wanted)
        except TooMany:
            if rules is None:
                raise
            warn(f"Only {plural(len(rules), 'rule')} could be found within max_memory.")
            return replace(rules, evidence=replace(rules.evidence, stopped_by="max_memory"))
        exhausted = count == query.min_count and not rules.evidence.itemsets.top_k
        if len(rules) >= options.top_k or exhausted or steps.stopped:
            return rules
        wanted *= 4


def rules_of_itemsets(
    itemsets: Itemsets,
    mining: ItemsetOptions,
    options: RuleOptions,
    executor: Executor,
    steps: Steps,
) -> Rules:
    evidence, sets = itemsets.evidence, itemsets.sets
    if evidence.kind != "all" or evidence.min_length > 1:
        which = evidence.kind if evidence.kind != "all" else "long"
        raise InputError(
            f"Rules need the count of every subset, and these are only the {which} itemsets. "
            "Give association_rules the baskets, or all of the itemsets."
        )
    count = mining.count_among(evidence.n_baskets) or evidence.min_count
    if count < evidence.min_count:
        raise InputError(
            f"These itemsets are in {evidence.min_count:,} baskets or more, so they cannot give "
            f"the rules at {count:,}. Give association_rules the baskets."
        )
    lengths = np.diff(sets.starts)
    frequent, short = sets.counts >= count, lengths <= mining.lengths.most
    if not (frequent & short).all():
        sets = sets.take(np.flatnonzero(frequent & short))
    if count > evidence.min_count:
        evidence = replace(evidence, min_count=count, chosen=False, top_k=None)
    if (frequent & ~short).any():
        evidence = replace(evidence, max_length=mining.lengths.most)
    consequents = _consequents(options.consequent, itemsets.items)
    may_follow = np.full(len(itemsets.items), not consequents)
    may_follow[consequents] = True
    n_frequent = int(np.count_nonzero(frequent & (lengths == 1)))
    basis = Basis([Source(sets, may_follow)], itemsets.items, evidence, n_frequent, consequents)
    return derive(basis, options, mining.max_memory, executor, steps)


def _consequents(asked: Any, items: pl.Series) -> list[int]:
    """The codes of the items that are named. A table's column stands for all of its values."""
    if asked is None:
        return []
    names = list(asked) if isinstance(asked, Iterable) and not isinstance(asked, str) else [asked]
    if not names:
        raise InputError("consequent is empty. Name an item, or give None.")
    texts, codes = items.cast(pl.String), list[int]()
    folded = texts.str.to_lowercase()
    for name in map(str, names):
        loose = name.strip().lower()
        matches = texts == name, folded == loose, folded.str.starts_with(f"{loose}=")
        if (found := next((match for match in matches if match.any()), None)) is None:
            raise InputError(f"There is no item {shown(name)}. {suggestion(name, texts[:50_000])}")
        codes += found.arg_true().to_list()
    return sorted(set(codes))


def _with_consequents(
    baskets: Baskets, count: int, lefts: list[Sets], consequents: list[int], executor: Executor
) -> list[Source]:
    """`lefts` were counted among the baskets of each consequent. Each is counted in all."""
    from induce.itemsets.counting import Counter, in_order

    items = commonest_first(baskets, count)
    counter, rank = Counter(baskets, items, executor), np.empty(len(baskets.items), np.int32)
    rank[items], sources = np.arange(len(items)), []
    for sets, item in zip(lefts, consequents, strict=True):
        found, lengths = (
            [Found.of(np.array([[item]]), baskets.counts[[item]])],
            np.diff(sets.starts),
        )
        for length in np.unique(lengths):
            _, codes, counts = sets.take(np.flatnonzero(lengths == length))
            rows = codes.reshape(-1, length)
            found.append(Found.of(np.insert(rows, 0, item, axis=1), counts))
            ranks, _ = in_order(rank[rows])
            found.append(Found.of(items[ranks], counter.count(ranks)))
        every = Found.joined(found).expand(Lengths(1, NO_LIMIT), executor)
        sources.append(Source(every, np.arange(len(baskets.items)) == item))
    return sources
