"""C4.5rules (Quinlan 1993, chapter 5): generalise a tree's paths, select, order and polish."""

import math
from functools import cache, lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints, Longs, totals
from induce.core.bits import pack, pop_lowest, unpack
from induce.core.blocks import Executor, spans
from induce.core.classifier import Examples
from induce.core.errors import InputError
from induce.core.explain.data import Condition, Rule, paths
from induce.core.kernel import kernel
from induce.core.matrix import dense_row, transposed
from induce.core.steps import Steps
from induce.trees.generalise import generalise
from induce.trees.pessimism import Confidence
from induce.trees.ruleset import RuleSet
from induce.trees.select import select_rules
from induce.trees.tree import LEAF, Tree, normalised

MOST_PAIRS = 3e10  # leaves times rows: each leaf's rule is tried on every row
CACHE_BYTES = 1 << 27
LEAVES_PER_BLOCK = 64
WORST_RATE = 0.7

_COMPARE = {"<=": np.less_equal, ">": np.greater, "=": np.equal}


class Candidate(NamedTuple):
    label: int
    conditions: tuple[Condition, ...]
    rate: float  # pessimistic


class Cases:
    """The training cases, as sets that meet conditions."""

    def __init__(self, examples: Examples, rows: Ints) -> None:
        self.y, self.weights = examples.y[rows], examples.weights[rows]
        self.by_class = totals(self.y, self.weights, examples.n_classes)
        self.n_categories, self.rows = examples.n_categories, rows
        self.by_column = transposed(examples.X)
        self.column = lru_cache(1 + CACHE_BYTES // (8 * len(rows)))(self._column)
        self.meeting = lru_cache(64 + 8 * CACHE_BYTES // (len(rows) + 4096))(self._meeting)
        self.condition_bits = cache(self._condition_bits)

    def _column(self, j: int) -> Floats:
        return dense_row(self.by_column, j)[self.rows]

    def _meeting(self, condition: Condition) -> Longs:
        return pack(_COMPARE[condition.operator](self.column(condition.feature), condition.value))

    def _condition_bits(self, j: int) -> float:
        """To name the column, and then a value or a threshold with its direction."""
        known = ~np.isnan(column := self.column(j))
        if self.n_categories[j]:
            shares = normalised(np.bincount(column[known].astype(np.intp), self.weights[known]))
            outcome = -float(shares[shares > 0] @ np.log2(shares[shares > 0]))
        else:
            n_cuts = len(np.unique(column[known])) - 1
            outcome = 1 + math.log2(n_cuts) / 2 if n_cuts > 1 else 0.0
        return math.log2(len(self.n_categories)) + outcome

    def covers(self, rules: list[Candidate]) -> Longs:
        covers = np.full((len(rules), -(-len(self.y) // 64)), -1, np.int64)
        for cover, rule in zip(covers, rules, strict=True):
            for condition in rule.conditions:
                cover &= self.meeting(condition)
        return covers

    def bits(self, rule: Candidate) -> float:
        n = len(rule.conditions)
        bits = sum(self.condition_bits(condition.feature) for condition in rule.conditions)
        return bits + math.log2(n) - math.log2(math.factorial(n))  # their order is free


def draw_rules(
    tree: Tree, examples: Examples, rows: Ints, cf: Confidence, steps: Steps, executor: Executor
) -> tuple[RuleSet, Floats, int]:
    """The rule set, the training cases that each rule decides, and the number of candidates."""
    n_leaves = int((tree.column == LEAF).sum())
    if n_leaves * len(rows) > MOST_PAIRS:
        raise InputError(
            f"The tree has {n_leaves:,} leaves for {len(rows):,} rows, and rules can be drawn "
            f"while their product is under {MOST_PAIRS:g}. Raise min_cases or set max_depth."
        )
    cases = Cases(examples, rows)
    candidates = _candidates(list(paths(tree.explanation())), cases, cf, steps, executor)
    by_class: dict[int, list[Candidate]] = {}
    for rule in sorted(candidates, key=lambda rule: (rule.label, round(rule.rate, 12))):
        by_class.setdefault(rule.label, []).append(rule)

    def select(rules: list[Candidate]) -> list[Candidate]:
        fraction = rules[0].label / examples.n_classes
        covers, bits = cases.covers(rules), np.array([cases.bits(rule) for rule in rules])
        positive = cases.y == rules[0].label
        chosen = select_rules(
            covers, bits, positive, cases.weights, lambda: steps.report("selecting rules", fraction)
        )
        return [rule for rule, keep in zip(rules, chosen, strict=True) if keep]

    groups = [group for group in executor.map(select, list(by_class.values())) if group]
    rules, decided = _polish(*_order(groups, cases), cases, steps)
    counts = decided.copy()
    if not counts[-1].any():  # no case is left for the default
        counts[-1] = cases.by_class
    conditions = [rule.conditions for rule in rules]
    return RuleSet.of(conditions, counts, examples.n_categories), decided, len(candidates)


def _candidates(
    leaves: list[Rule], cases: Cases, cf: Confidence, steps: Steps, executor: Executor
) -> list[Candidate]:
    """Each leaf's rule, generalised, if it then beats guessing its class."""
    guessing = 1 - (cases.by_class + 1) / (cases.by_class.sum() + 2)
    leaves = [leaf for leaf in leaves if leaf.conditions]

    def generalise_block(block: slice) -> list[Candidate]:
        found = []
        for leaf in leaves[block]:
            # However soon the fit is stopped, some rules are drawn.
            if steps.report("generalising rules", block.start / len(leaves)) and block.start:
                break
            label = leaf.outcome.label
            meets = np.array([cases.meeting(condition) for condition in leaf.conditions])
            kept, covered, rate = generalise(meets, cases.y, cases.weights, label, cf)
            if kept.any() and covered and rate < min(guessing[label], WORST_RATE):
                found.append(Candidate(label, tuple(compress(leaf.conditions, kept)), rate))
        return found

    distinct: dict[tuple[int, frozenset[Condition]], Candidate] = {}
    for found in executor.map(generalise_block, spans(len(leaves), LEAVES_PER_BLOCK)):
        for rule in found:
            distinct.setdefault((rule.label, frozenset(rule.conditions)), rule)
    return list(distinct.values())


def _order(groups: list[list[Candidate]], cases: Cases) -> tuple[list[Candidate], int]:
    """Next comes the class with the fewest false positives among the cases still uncovered.

    Returns the rules, and the default class: the commonest among those left at the end.
    """
    false_positives, covered = [], []
    for group in groups:
        cover = unpack(np.bitwise_or.reduce(cases.covers(group)), len(cases.y))
        covered.append(np.flatnonzero(cover))
        false_positives.append(np.flatnonzero(cover & (cases.y != group[0].label)))
    uncovered, waiting, rules = cases.weights.copy(), list(range(len(groups))), []
    while waiting:
        best = min(waiting, key=lambda g: uncovered[false_positives[g]].sum())
        waiting.remove(best)
        rules += groups[best]
        uncovered[covered[best]] = 0
    left = np.bincount(cases.y, uncovered, len(cases.by_class))
    return rules, max(range(len(left)), key=lambda k: (left[k], cases.by_class[k]))


def _polish(
    rules: list[Candidate], default: int, cases: Cases, steps: Steps
) -> tuple[list[Candidate], Floats]:
    """Drop, one at a time, rules without which fewer training cases are wrong; then idle ones."""
    covers, n_classes = cases.covers(rules), len(cases.by_class)
    labels = np.array([*(rule.label for rule in rules), default])
    while True:
        first, second = np.full((2, len(cases.y)), len(rules), np.int32)
        _first_two(covers, first, second)
        helps = (labels[first] == cases.y) * 1.0 - (labels[second] == cases.y)
        harmful = np.flatnonzero(np.bincount(first, helps * cases.weights) < -1e-9)
        if not len(harmful) or steps.report("polishing rules", 1.0):
            break
        covers[harmful[0]] = 0
    decided = np.zeros((len(labels), n_classes))
    np.add.at(decided, (first, cases.y), cases.weights)
    used = decided.sum(axis=1) > 0
    used[-1] = True
    return list(compress(rules, used)), decided[used]


@kernel
def _first_two(covers: Longs, first: Ints, second: Ints) -> None:
    """The first and the second rule that cover each case."""
    for w in range(covers.shape[1]):
        once = twice = 0
        for rule in range(len(covers)):
            fresh = covers[rule, w] & ~twice
            twice |= once & fresh
            once |= fresh
            while fresh:
                place, fresh = pop_lowest(fresh)
                (second if twice >> place & 1 else first)[64 * w + place] = rule
