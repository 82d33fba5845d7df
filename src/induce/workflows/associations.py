"""Itemsets and rules from baskets in any form."""

from typing import Any

from induce.core.blocks import Threads
from induce.core.errors import InputError
from induce.core.steps import Callback, Steps
from induce.formats.baskets import read_baskets
from induce.itemsets.association import rules_of_baskets, rules_of_itemsets
from induce.itemsets.budget import MAX_MEMORY
from induce.itemsets.itemsets import Itemsets
from induce.itemsets.mining import mine
from induce.itemsets.options import ItemsetOptions, RuleOptions
from induce.itemsets.rules import Rules


def frequent_itemsets(
    baskets: Any,
    min_support: float | None = None,
    min_count: int | None = None,
    *,
    kind: str = "all",
    min_length: int = 1,
    max_length: int | None = None,
    top_k: int | None = None,
    method: str = "auto",
    max_memory: float = MAX_MEMORY,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    **reading: Any,
) -> Itemsets:
    """The sets of items that are in at least a share, or a number, of the baskets.

    `kind` is "all", "closed" or "maximal". With no threshold and no `top_k`, one is chosen.
    `method="apriori"` goes level by level. `baskets` and `reading` are as for `read_baskets`.

    >>> frequent_itemsets([["jam", "tea"], ["tea"], ["jam", "tea"]], min_count=2).table.rows()
    [(['tea'], 3, 1.0), (['jam'], 2, 0.6666666666666666), (['jam', 'tea'], 2, 0.6666666666666666)]
    """
    options = ItemsetOptions(
        min_support, min_count, kind, min_length, max_length, top_k, method, max_memory
    )
    executor, steps = Threads(n_jobs), Steps(callback, time_limit)
    read = read_baskets(baskets, **reading)
    sets, evidence = mine(read, options, executor, steps)
    return Itemsets.of(sets, read.items, evidence, executor)


def association_rules(
    baskets_or_itemsets: Any,
    min_confidence: float = 0.5,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    max_length: int | None = None,
    consequent: Any = None,
    max_consequent: int | None = None,
    min_lift: float | None = None,
    significance: float | None = None,
    keep_redundant: bool = True,
    top_k: int | None = None,
    method: str = "auto",
    max_memory: float = MAX_MEMORY,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    **reading: Any,
) -> Rules:
    """The rules "a basket with these items has those too" that hold often enough.

    `consequent` names the items that may be on the right, and `max_consequent` limits how many
    are. `significance` is the highest corrected p-value to keep. A rule is redundant if part of
    its antecedent is as confident or, given a `significance`, not significantly less so.
    `top_k` keeps the rules that are in most baskets.

    >>> rules = association_rules([["jam", "tea"], ["tea"], ["jam", "tea"]], 1, min_count=2)
    >>> rules.table.select("antecedent", "consequent", "count").rows()
    [(['jam'], ['tea'], 2)]
    """
    mining = ItemsetOptions(min_support, min_count, "all", 1, max_length, None, method, max_memory)
    options = RuleOptions(
        min_confidence, consequent, max_consequent, min_lift, significance, keep_redundant, top_k
    )
    if max_length == 1:
        raise InputError("max_length counts the items on both sides of a rule, so it is 2 or more.")
    executor, steps = Threads(n_jobs), Steps(callback, time_limit)
    if not isinstance(baskets_or_itemsets, Itemsets):
        baskets = read_baskets(baskets_or_itemsets, **reading)
        return rules_of_baskets(baskets, mining, options, executor, steps)
    if reading:
        raise TypeError(f"unexpected keyword argument {min(reading)!r}")
    return rules_of_itemsets(baskets_or_itemsets, mining, options, executor, steps)
