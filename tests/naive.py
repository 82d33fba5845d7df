"""C4.5 and C4.5rules as their definitions read. Nothing here comes from `induce`."""

import itertools
import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

SMALL = 1e-6


def info(counts):
    total = sum(counts)
    return -sum(n * math.log2(n / total) for n in counts if n > 0)


def pessimistic(n, errors, confidence=0.25):
    if n <= 0:
        return 0.0
    if errors < 1:
        none = n * (1 - confidence ** (1 / n))
        return none + errors * (pessimistic(n, 1, confidence) - none)
    if errors + 0.5 >= n:
        return max(n, errors)
    z, f = NormalDist().inv_cdf(1 - confidence), (errors + 0.5) / n
    root = math.sqrt(f / n - f * f / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + z * root) / (1 + z * z / n)


@dataclass
class Node:
    counts: np.ndarray
    column: int | None = None
    threshold: float | None = None
    branches: dict = field(default_factory=dict)

    @property
    def errors(self):
        return self.counts.sum() - self.counts.max()

    def leaves(self):
        return [leaf for b in self.branches.values() for leaf in b.leaves()] or [self]


class C45:
    """A set of cases is a weight for every row, zero for the rows outside it."""

    def __init__(
        self, X, y, weights, n_categories, confidence=0.25, min_cases=2, prune=True, raising=True
    ):
        self.X, self.y, self.n_categories = X, y, n_categories
        self.confidence, self.min_cases, self.raising = confidence, min_cases, raising
        self.n_classes = len(set(y))
        self.averaged = [n == 0 or n < 0.3 * weights.sum() - SMALL for n in n_categories]
        self.averaged = self.averaged if any(self.averaged) else [True] * len(n_categories)
        self.root = self.grow(weights)
        if prune:
            self.prune(self.root, weights)

    def counts(self, cases):
        return np.bincount(self.y, cases, self.y.max() + 1)

    def outcomes(self, node, values):
        return (
            values
            if node.threshold is None
            else np.where(np.isnan(values), np.nan, values > node.threshold)
        )

    def divide(self, node, cases):
        outcome = self.outcomes(node, self.X[:, node.column])
        unknown = np.isnan(outcome)
        return {
            int(o): cases
            * ((outcome == o) + unknown * cases[outcome == o].sum() / cases[~unknown].sum())
            for o in np.unique(outcome[~unknown & (cases > 0)])
        }

    def gain(self, parts):
        return info(self.counts(sum(parts))) - sum(info(self.counts(part)) for part in parts)

    def test(self, j, cases):
        """Gain in bits times cases, the known cases by branch, and the threshold."""
        x = self.X[:, j]
        known = cases * ~np.isnan(x)
        values = np.unique(x[known > 0])
        if self.n_categories[j]:
            parts = [known * (x == value) for value in values]
            allowed = sum(part.sum() > self.min_cases - SMALL for part in parts) >= 2
            return (max(self.gain(parts), 0), parts, None) if allowed else None
        least = 0.1 * known.sum() / self.n_classes
        least = self.min_cases if least <= self.min_cases else min(least, 25)
        cuts = []
        for below, above in itertools.pairwise(values):
            parts = [known * (x <= below), known * (x > below)]
            if min(part.sum() for part in parts) > least - SMALL:
                cuts.append((self.gain(parts), parts, x[x <= (below + above) / 2].max()))
        if not cuts:
            return None
        most = max(cut[0] for cut in cuts)
        gain, parts, threshold = next(cut for cut in cuts if cut[0] > most - 1e-10)
        gain -= math.log2(len(cuts))
        return (gain, parts, threshold) if gain > SMALL * cases.sum() else None

    def grow(self, cases):
        leaf, total = Node(self.counts(cases)), cases.sum()
        if total < 2 * self.min_cases - SMALL or leaf.errors < SMALL:
            return leaf
        tests = {j: test for j in range(self.X.shape[1]) if (test := self.test(j, cases))}
        gains = [test[0] / total for j, test in tests.items() if self.averaged[j]]
        node, best = None, 0
        for j, (gain, parts, threshold) in tests.items() if gains else ():
            sizes = [part.sum() for part in parts]
            ratio = gain / info([*sizes, total - sum(sizes)])
            if gain / total >= np.mean(gains) - 1e-3 and ratio > best + SMALL:
                node, best = Node(leaf.counts, j, threshold), ratio
        if node is None:
            return leaf
        node.branches = {o: self.grow(part) for o, part in self.divide(node, cases).items()}
        return node if sum(n.errors for n in node.leaves()) < leaf.errors - 1e-3 else leaf

    def estimate(self, node, cases):
        if node is None or not node.branches:
            leaf = Node(self.counts(cases))
            return pessimistic(cases.sum(), leaf.errors, self.confidence)
        parts = self.divide(node, cases)
        return sum(self.estimate(node.branches.get(o), part) for o, part in parts.items())

    def prune(self, node, cases):
        node.counts = self.counts(cases)
        if not node.branches:
            return
        parts = self.divide(node, cases)
        for outcome, part in parts.items():
            self.prune(node.branches.setdefault(outcome, Node(None)), part)
        most = max(part.sum() for part in parts.values())
        largest = node.branches[max(o for o, part in parts.items() if part.sum() > most - SMALL)]
        as_tree, as_leaf = self.estimate(node, cases), self.estimate(None, cases)
        as_branch = self.estimate(largest, cases) if self.raising else math.inf
        if as_leaf < min(as_tree, as_branch) + 0.1 + SMALL:
            node.branches = {}
        elif as_branch < as_tree + 0.1 + SMALL:
            node.column, node.threshold, node.branches = (
                largest.column,
                largest.threshold,
                largest.branches,
            )
            self.prune(node, cases)

    def proba(self, row, node=None):
        node = node or self.root
        if node.branches:
            outcome = self.outcomes(node, row[node.column])
            if np.isnan(outcome):
                votes = [b.counts.sum() * self.proba(row, b) for b in node.branches.values()]
                return sum(votes) / node.counts.sum()
            if int(outcome) in node.branches:
                return self.proba(row, node.branches[int(outcome)])
        return node.counts / node.counts.sum()

    def breadth_first(self):
        nodes = [self.root]
        for node in nodes:
            nodes += [node.branches[outcome] for outcome in sorted(node.branches)]
        return nodes


def generalise(meets, y, weights, target):
    """The conditions that stay. `meets[d]` says which cases meet condition d."""

    def rates(conditions):
        covered = weights * np.all(meets[conditions], axis=0)
        n, errors = covered.sum(), covered[y != target].sum()
        return (errors / n, pessimistic(n, errors) / n) if n else (0, 1)

    kept = list(range(len(meets)))
    while kept:
        now = rates(kept)
        without = {d: rates([c for c in kept if c != d]) for d in kept}
        if not any(a <= now[0] + 1e-12 or p <= now[1] + 1e-12 for a, p in without.values()):
            break
        lowest = min(p for _, p in without.values())
        kept.remove(max(d for d, (_, p) in without.items() if p <= lowest + 1e-12))
    return kept


def description_length(covers, bits, chosen, positive, weights):
    def marking(n, errors, expected):
        if not SMALL < expected < n - SMALL:
            return 0 if abs(errors - expected) < 4 * SMALL else 1e6 + 2 * n
        return -errors * math.log2(expected / n) - (n - errors) * math.log2(1 - expected / n)

    covered = np.any(covers[chosen], axis=0)
    fires, silent = weights[covered].sum(), weights[~covered].sum()
    fp, fn = weights[covered & ~positive].sum(), weights[~covered & positive].sum()
    expected = ((fp + fn) / 2, fn) if fires > silent else (fp, (fp + fn) / 2)
    theory = bits[chosen].sum() - math.log2(math.factorial(chosen.sum()))
    return theory / 2 + marking(fires, fp, expected[0]) + marking(silent, fn, expected[1])
