"""From lists of itemsets to the table of their rules."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from induce.core.arrays import Flags, Records, with_room
from induce.core.blocks import Executor
from induce.core.errors import InputError
from induce.core.steps import Steps
from induce.itemsets.baskets import starts_of, stretches
from induce.itemsets.budget import RULE_BYTES, Budget, OverBudget, TooMany
from induce.itemsets.evidence import ItemsetsEvidence, RulesEvidence
from induce.itemsets.found import Sets
from induce.itemsets.generation import LONGEST, RULE, Wanted, generate, new_room, write_sides
from induce.itemsets.index import index_of
from induce.itemsets.items import bytes_an_item, list_column
from induce.itemsets.options import RuleOptions, as_fraction
from induce.itemsets.rules import Rules, rule_table

BLOCK = 1 << 16  # items of itemsets
_UNSOUND = "These itemsets lack some of their subsets. Give association_rules the baskets."
_OUTCOMES = "confident", "weak", "insignificant", "redundant"


class Source(NamedTuple):
    """Itemsets with all of their subsets, and whether each item may be on the right of a rule."""

    sets: Sets
    may_follow: Flags


class Basis(NamedTuple):
    sources: Sequence[Source]
    items: pl.Series
    evidence: ItemsetsEvidence
    n_frequent: int  # items
    consequents: Sequence[int]  # if they were chosen


def derive(
    basis: Basis, options: RuleOptions, max_memory: float, executor: Executor, steps: Steps
) -> Rules:
    tested = _tested(basis, options)
    confidence = as_fraction(options.min_confidence)
    wanted = Wanted(
        basis.evidence.n_baskets,
        confidence.numerator,
        confidence.denominator,
        min(options.most_on_right or LONGEST, LONGEST),
        basis.sources[0].may_follow,
        float(options.min_lift or 0),
        1.0 if options.significance is None else float(options.significance),
        np.array([0, 0, *tested], np.float64) * len(tested),
        bool(options.keep_redundant),
    )
    budget = Budget(max_memory, RULE_BYTES, bytes_an_item(basis.items))
    try:
        blocks = [
            (sets, *block)
            for sets, may in basis.sources
            for block in _generate(sets, wanted._replace(may_follow=may), budget, executor, steps)
        ]
    except OverBudget as over:
        cures = ["a higher confidence", "a limit on length"]
        cures += ["one item on the right"] * (options.most_on_right != 1)
        cures += ["dropping redundant rules"] * options.keep_redundant
        count, n = basis.evidence.min_count, basis.evidence.n_baskets
        raise TooMany.of(over, "rules", max_memory, count, n, cures) from None
    tables = executor.map(lambda block: _table(*block[:2], basis.items, wanted), blocks)
    table = pl.concat(tables, rechunk=False)
    if len(basis.sources) > 1:
        table = table.sort("count", descending=True, maintain_order=True)
    confident, weak, insignificant, redundant = np.sum([b[2] for b in blocks], 0).tolist()
    evidence = RulesEvidence(
        basis.evidence,
        float(options.min_confidence),
        options.most_on_right,
        tuple(basis.items.gather(list(basis.consequents))),
        confident,
        None if options.min_lift is None else wanted.min_lift,
        weak,
        None if options.significance is None else wanted.significance,
        insignificant,
        None if options.keep_redundant else redundant,
        tested,
        int(options.top_k) if options.top_k and len(table) > options.top_k else None,
        steps.stopped,
    )
    return Rules(table[: evidence.top_k], evidence)


def _tested(basis: Basis, options: RuleOptions) -> tuple[float, ...]:
    """A rule that the support left out was tested all the same, and failed; not to count those
    would make every fluke of rare items significant. This is Webb's layered correction."""
    longest = max(int(np.diff(source.sets.starts).max(initial=0)) for source in basis.sources)
    if longest > LONGEST:
        raise InputError(_UNSOUND)
    m, tested = basis.n_frequent, []
    for length in range(2, longest + 1):
        if basis.consequents:
            tested.append(len(basis.consequents) * math.comb(m - 1, length - 1))
        else:
            rights = range(1, min(options.most_on_right or length, length - 1) + 1)
            tested.append(math.comb(m, length) * sum(math.comb(length, n) for n in rights))
    return tuple(float(min(n, 10**300)) for n in tested)


def _generate(
    sets: Sets, wanted: Wanted, budget: Budget, executor: Executor, steps: Steps
) -> list[tuple[Records, np.ndarray]]:
    """For each block of itemsets, its rules and the tally of what became of the confident ones."""
    index = index_of(sets, len(wanted.may_follow))

    def block(run: tuple[int, int]) -> tuple[Records, np.ndarray]:
        (i, stop), room = run, new_room(run[1] - run[0])
        tally, parts = room.tally[0], [np.empty(0, np.int64)]
        while i < stop and not steps.report("making rules", i / len(sets.counts)):
            reached = generate(sets, index, wanted, room, i, stop)
            if reached == i:  # one itemset has more rules than there is room for
                budget.trial().charge(len(room.rules), 0)
                room = room._replace(rules=with_room(room.rules[:0], len(room.rules)))
            if tally.unsound:
                raise InputError(_UNSOUND)
            rules = room.rules[: tally.rules]
            budget.charge(len(rules), rules["length"].sum())
            parts.append(rules.view(np.int64).copy())  # NumPy copies records field by field
            i, tally.rules = reached, 0
        return np.concatenate(parts).view(RULE), np.array([tally[name] for name in _OUTCOMES])

    return executor.map(block, stretches(sets.starts, BLOCK))


def _table(sets: Sets, rules: Records, items: pl.Series, wanted: Wanted) -> pl.DataFrame:
    starts = starts_of(rules["length"] - rules["on_right"]), starts_of(rules["on_right"])
    codes = [np.empty(side[-1] + 1, np.int32) for side in starts]
    write_sides(sets, rules, *codes)
    sides = [list_column(items, s, c[:-1]) for s, c in zip(starts, codes, strict=True)]
    counts = [sets.counts[rules["itemset"]], *(rules[n].astype(np.int64) for n in ("a", "b"))]
    p = rules["p"].copy()
    corrected = np.minimum(p * wanted.corrections[rules["length"]], 1)
    return rule_table(sides, counts, [p, corrected], wanted.n_baskets)
