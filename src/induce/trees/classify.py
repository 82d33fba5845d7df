"""Classifying with a tree. An unknown value sends a case down every branch, in fractions."""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints, Longs
from induce.core.blocks import Executor, spans
from induce.core.kernel import inner, kernel, unsigned
from induce.core.matrix import Matrix, lower_bound, value
from induce.trees.tree import LEAF, Tree

MIXED = -1  # the case met an unknown value
LANES = 128  # cases that descend together, so that their loads overlap
ROWS_PER_BLOCK = 1 << 13
NODES_PER_BLOCK = 1 << 24


class Tests(NamedTuple):
    column: Ints
    threshold: Floats
    first_child: Ints
    category: Ints


class TreeWalker:
    def __init__(self, tree: Tree) -> None:
        arrays = tree.column, tree.threshold, tree.first_child, tree.category
        self.tests = Tests._make(np.array(array) for array in arrays)
        self.weight = tree.counts.sum(axis=1)
        self.proba = tree.counts / self.weight[:, None]
        self.label = self.proba.argmax(axis=1).astype(np.int32)

    def apply(self, X: Matrix, executor: Executor) -> Ints:
        """The node at which each row ends, or MIXED."""
        ends = np.empty(X.n_rows, np.int32)

        def descend(rows: slice) -> None:
            _descend(self.tests, X, rows.start, ends[rows], np.empty(LANES, np.int32))

        executor.map(descend, spans(X.n_rows, ROWS_PER_BLOCK))
        return ends

    def predict(self, X: Matrix, executor: Executor) -> Ints:
        ends = self.apply(X, executor)
        labels = self.label.take(ends)
        if len(mixed := (ends == MIXED).nonzero()[0]):
            labels[mixed] = self._mix(X, mixed, executor).argmax(axis=1)
        return labels

    def predict_proba(self, X: Matrix, executor: Executor) -> Floats:
        ends = self.apply(X, executor)
        proba = self.proba.take(ends, axis=0)
        if len(mixed := (ends == MIXED).nonzero()[0]):
            proba[mixed] = self._mix(X, mixed, executor)
        return proba

    def _mix(self, X: Matrix, rows: Longs, executor: Executor) -> Floats:
        n_nodes = len(self.label)
        mixture = np.zeros((len(rows), self.proba.shape[1]))

        def mix(block: slice) -> None:
            stack = np.empty(n_nodes, np.int32), np.empty(n_nodes)
            _mix(self.tests, self.weight, self.proba, X, rows[block], mixture[block], *stack)

        executor.map(mix, spans(len(rows), min(ROWS_PER_BLOCK, NODES_PER_BLOCK // n_nodes)))
        return mixture.round(12)  # a tie must not hang on the order of the sum


@inner
def _branch(t: Tests, node: int, v: float) -> int:
    """The child for a known value, or `node` itself for a category with no branch."""
    at = unsigned(node)
    first, threshold = t.first_child[at], t.threshold[at]
    if threshold == threshold:
        return int(first + (v > threshold))
    end, code = t.first_child[node + 1], int(v)
    if 0 <= code < end - first and t.category[first + code] == code:
        return int(first + code)
    child = lower_bound(t.category, first, end, code)
    return child if child < end and t.category[child] == code else node


@kernel
def _descend(t: Tests, X: Matrix, first_row: int, ends: Ints, lanes: Ints) -> None:
    for start in range(0, len(ends), LANES):
        n = LANES if len(ends) - start > LANES else len(ends) - start
        for i in range(n):
            lanes[i], ends[start + i] = start + i, 0
        n = n if t.column[0] != LEAF else 0
        while n:
            going = 0
            for lane in range(n):
                i = lanes[lane]
                node = ends[unsigned(i)]
                v = value(X, first_row + i, t.column[unsigned(node)])
                if v == v:
                    child = _branch(t, node, v)
                    ends[unsigned(i)], lanes[unsigned(going)] = child, i
                    going += (child != node) & (t.column[unsigned(child)] != LEAF)
                else:
                    ends[unsigned(i)] = MIXED
            n = going


@kernel
def _mix(
    t: Tests,
    weight: Floats,
    proba: Floats,
    X: Matrix,
    rows: Longs,
    out: Floats,
    nodes: Ints,
    fractions: Floats,
) -> None:
    for i in range(len(rows)):
        nodes[0], fractions[0], top = 0, 1.0, 1
        while top:
            top -= 1
            node, fraction = nodes[top], fractions[top]
            child = node
            if t.column[node] != LEAF:
                v = value(X, rows[i], t.column[node])
                if v != v:
                    for child in range(t.first_child[node], t.first_child[node + 1]):
                        nodes[top], fractions[top] = child, fraction * weight[child] / weight[node]
                        top += 1
                    continue
                child = _branch(t, node, v)
            if child != node:
                nodes[top] = child
                top += 1
            else:
                for k in range(out.shape[1]):
                    out[i, k] += fraction * proba[node, k]
