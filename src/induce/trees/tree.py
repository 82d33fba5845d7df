"""A finished decision tree."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.explain.data import Condition, DecisionTree, Node, Outcome
from induce.core.state import State, array_of, require

if TYPE_CHECKING:
    from induce.core.matrix import Matrix
    from induce.trees.classify import TreeWalker

LEAF = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in breadth-first order. Node i's children are first_child[i]..first_child[i + 1].

    A threshold has two, `<=` then `>`. A category test has one for each category that training
    cases brought to it, in ascending order; any other category ends at the test's own node.
    """

    column: Ints  # that is tested, or LEAF
    threshold: Floats  # NaN unless the test is on a number
    first_child: Ints  # (n_nodes + 1,)
    category: Ints  # that leads here from the parent
    counts: Floats  # (n_nodes, n_classes) training cases
    n_categories: Ints  # (n_columns,) 0 for numbers

    @property
    def n_classes(self) -> int:
        return int(self.counts.shape[1])

    @cached_property
    def used_columns(self) -> list[int]:
        return list(np.unique(self.column[self.column != LEAF]).tolist())

    @property
    def parent(self) -> Ints:
        """Of nodes 1 and up."""
        return np.repeat(np.arange(len(self.column), dtype=np.int32), np.diff(self.first_child))

    @property
    def empty_branches(self) -> Ints:
        """By node. C4.5 counts a leaf for each category, though no case came with it."""
        declared = np.where(self.column == LEAF, 0, self.n_categories[self.column])
        return np.where(declared > 0, declared - np.diff(self.first_child), 0)

    @property
    def n_leaves(self) -> int:
        return int((self.column == LEAF).sum() + self.empty_branches.sum())

    @property
    def node_count(self) -> int:
        return len(self.column) + int(self.empty_branches.sum())

    @property
    def max_depth(self) -> int:
        depth, level = 0, int(self.first_child[0])
        while level < len(self.column):
            depth, level = depth + 1, int(self.first_child[level])
        return depth

    @cached_property
    def walker(self) -> "TreeWalker":
        from induce.trees.classify import TreeWalker  # showing a tree needs no compiler

        return TreeWalker(self)

    def __getstate__(self) -> State:
        return self.to_state()

    def predict(self, X: "Matrix", executor: Executor) -> Ints:
        return self.walker.predict(X, executor)

    def predict_proba(self, X: "Matrix", executor: Executor) -> Floats:
        return self.walker.predict_proba(X, executor)

    def importances(self) -> Floats:
        """Each column's share of the information that the tree's tests gain."""
        shares = self.counts / self.counts.sum(axis=1, keepdims=True)
        info = -(self.counts * np.log2(shares, where=shares > 0, out=shares.copy())).sum(axis=1)
        gain = np.maximum(info - np.bincount(self.parent, info[1:], len(info)), 0)
        tests = self.column != LEAF
        return normalised(np.bincount(self.column[tests], gain[tests], len(self.n_categories)))

    def explanation(self) -> DecisionTree:
        conditions: list[Condition | None] = [None]
        first, categories = self.first_child.tolist(), self.category.tolist()
        for i in np.flatnonzero(self.column != LEAF).tolist():
            j, threshold = int(self.column[i]), float(self.threshold[i])
            if self.n_categories[j]:
                conditions += [Condition(j, "=", c) for c in categories[first[i] : first[i + 1]]]
            else:
                conditions += [Condition(j, "<=", threshold), Condition(j, ">", threshold)]
        outcomes, children = map(Outcome, self.counts.tolist()), map(range, first, first[1:])
        return DecisionTree(
            list(map(Node, conditions, outcomes, children, self.empty_branches.tolist()))
        )

    def to_state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        n = len(column := array_of(state, "column", np.int32, None))
        self = cls(
            column,
            array_of(state, "threshold", np.float64, n),
            first := array_of(state, "first_child", np.int32, n + 1),
            array_of(state, "category", np.int32, n),
            checked_counts(state, n),
            n_categories := array_of(state, "n_categories", np.int32, None),
        )
        require(n > 0 and len(n_categories) > 0, "the tree is empty")
        require((column >= LEAF) & (column < len(n_categories)), "a test names no column")
        require(first[0] == 1 and first[-1] == n, "the branches do not add up")
        require(first[:-1] > np.arange(n), "the tree has a cycle")
        branches, numeric = np.diff(first), n_categories[column] == 0
        by_threshold = (branches == 2) & np.isfinite(self.threshold)
        expected = np.where(numeric, by_threshold, (branches > 0) & np.isnan(self.threshold))
        require(np.where(column == LEAF, branches == 0, expected), "a test is malformed")
        parent, category = self.parent, self.category[1:]
        in_range = (category >= 0) & (category < n_categories[column[parent]])
        in_range[1:] &= (np.diff(category) > 0) | (np.diff(parent) > 0)
        require(numeric[parent] | in_range, "a branch names no category")
        return self


def checked_counts(state: State, n: int) -> Floats:
    counts = array_of(state, "counts", np.float64, n, None)
    require((counts >= 0) & (counts < 1e300), "the counts are out of range")
    require(counts.sum(axis=1) > 0, "an outcome has no cases")
    return counts


def normalised(amounts: NDArray[Any]) -> Floats:
    return np.asarray(amounts / (amounts.sum() or 1.0), np.float64)
