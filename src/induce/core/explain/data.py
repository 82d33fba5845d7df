"""What there is to explain. Columns and classes are indices, which `Names` puts into words."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, cast

from induce.core.arrays import Floats
from induce.core.features import Category, Feature

Operator = Literal["<=", ">", "="]


class Condition(NamedTuple):
    """It is never met by a missing value."""

    feature: int
    operator: Operator
    value: float  # a threshold, or a category's index


class Outcome(NamedTuple):
    """The training cases that came to one place."""

    counts: list[float]  # by class

    @property
    def label(self) -> int:
        return self.counts.index(max(self.counts))

    @property
    def cases(self) -> float:
        return sum(self.counts)

    @property
    def errors(self) -> float:
        return self.cases - max(self.counts)


class Node(NamedTuple):
    condition: Condition | None  # on the branch that leads here
    outcome: Outcome
    children: range
    n_empty: int  # categories with no branch, which get this node's own outcome


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    outcome: Outcome


@dataclass(frozen=True)
class DecisionTree:
    nodes: list[Node]  # the root first, and each node before its children

    def branch(self, child: int) -> Condition:
        """The condition that leads to any node but the root."""
        return cast(Condition, self.nodes[child].condition)

    def leaf_counts(self) -> list[int]:
        leaves = [1] * len(self.nodes)
        for i in reversed(range(len(self.nodes))):
            if (node := self.nodes[i]).children:
                leaves[i] = node.n_empty + sum(leaves[child] for child in node.children)
        return leaves

    def unfolded(self, most: int | None) -> dict[int, list[int]]:
        """The branches to show of each open node: about `most` in all, by weight of cases."""
        if most is None:
            return {i: list(node.children) for i, node in enumerate(self.nodes) if node.children}
        shown: dict[int, list[int]] = {}
        heaviest, room = [(0.0, 0)], most
        while heaviest and (room >= 2 or not shown):
            i = heapq.heappop(heaviest)[1]
            branches = [
                (-self.nodes[child].outcome.cases, child) for child in self.nodes[i].children
            ]
            if len(branches) > room:
                branches = heapq.nsmallest(max(2, room // 2), branches)
            if branches:
                shown[i] = sorted(child for _, child in branches)
                room -= len(branches) + (len(branches) < len(self.nodes[i].children))
                room -= self.nodes[i].n_empty > 0
            elif i == 0:
                break
            for branch in branches:
                heapq.heappush(heaviest, branch)
        return shown


@dataclass(frozen=True)
class RuleList:
    rules: list[Rule]
    default: Outcome | None  # None if the rules are a tree's leaves, and so in no order


@dataclass(frozen=True)
class Weights:
    """Scores that are linear in their terms. A term is a number, or 1 if a category is the row's.

    One score decides between two classes, and is above zero for the second. Otherwise there is a
    score for each class and the highest wins; or, with `duels`, for each pair, and they vote.
    """

    weights: Any  # (n_scores, n_terms): an array, or a CSR array
    intercepts: Floats  # (n_scores,)
    spreads: Floats | None = None  # how much each term varies, to rank them by
    terms: Sequence["Term"] | None = None  # None if they are the features, in order
    duels: bool = False  # (0, 1), (0, 2), ...; above zero for the first of the pair
    break_ties: bool = True  # between equal votes, by the sum of a class's scores

    def row(self, k: int) -> Floats:
        row = self.weights[k]
        return cast(Floats, row.toarray() if hasattr(row, "toarray") else row)

    def term(self, j: int) -> "Term":
        return Term(j) if self.terms is None else self.terms[j]


class Term(NamedTuple):
    feature: int
    category: int | None = None  # MISSING for the term that is 1 if the value is missing
    fill: float | None = None  # stands in for a missing number
    met_missing: bool = False  # in training
    low: float = -math.inf  # a number is held within these
    high: float = math.inf


MISSING = -1


class SupportVector(NamedTuple):
    row: int  # among the training rows, from 0
    label: int
    influence: float  # the sum of its multipliers
    slack: float  # how far it is inside the margin; above 1, it is on the wrong side
    values: list[tuple[int, float]]  # its most distinctive features, and its value of each


@dataclass(frozen=True)
class Support:
    kernel: str  # as a formula
    margin: float  # the narrowest between two classes
    vectors: Sequence[SupportVector]  # the most influential first, and of equals the most slack
    n_vectors: int


class Points(NamedTuple):
    """One column of a scorecard. A missing value gets no points."""

    feature: int
    edges: Floats  # ascending: the upper ends of ranges, or categories
    points: Floats  # (n_edges + 1, n_scores); the last row is for any other value


@dataclass(frozen=True)
class Scorecard:
    """Scores that are sums of points, and decide as those of `Weights` do."""

    base: Floats  # (n_scores,)
    parts: list[Points]  # the most important first


@dataclass(frozen=True)
class Sketch:
    """A tree that imitates a model too large to read."""

    tree: DecisionTree | None
    fidelity: float | None  # how often they agree, on rows that the tree was not drawn from
    rounds: int


class Exemplar(NamedTuple):
    label: int
    cases: float
    text: str


@dataclass(frozen=True)
class Exemplars:
    """A vote of the k nearest training texts."""

    k: int
    distance: str  # in words
    examples: Sequence[Exemplar]  # one of each class, the commonest first


Explanation = DecisionTree | RuleList | Weights | Support | Scorecard | Sketch | Exemplars


class NumberFormat(NamedTuple):
    """How a column wrote its numbers, if not as plain digits."""

    decimal: str
    unit: str


@dataclass(frozen=True)
class Names:
    features: tuple[Feature, ...]
    classes: tuple[Category, ...]
    target: str | None = None
    formats: Mapping[str, NumberFormat] = field(default_factory=dict)  # by column


def paths(tree: DecisionTree) -> Iterator[Rule]:
    """Each leaf's rule, left to right, without conditions that later ones imply."""
    stack: list[tuple[int, dict[tuple[int, Operator], Condition]]] = [(0, {})]
    while stack:
        i, conditions = stack.pop()
        node = tree.nodes[i]
        if node.condition:
            conditions = {**conditions, node.condition[:2]: node.condition}
        if not node.children:
            yield Rule(tuple(conditions.values()), node.outcome)
        stack += [(child, conditions) for child in reversed(node.children)]


def leaf_rules(tree: DecisionTree) -> RuleList:
    return RuleList(sorted(paths(tree), key=lambda rule: -rule.outcome.cases), None)
