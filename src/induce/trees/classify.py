"""Classifying with a tree. An unknown value sends a case down every branch, in fractions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from induce.core.arrays import Floats, Ints, Longs, Records, record
from induce.core.blocks import Executor, spans
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.matrix import DOUBLES, SINGLES, SPARSE, Matrix, lower_bound, value
from induce.trees.tree import LEAF, Tree

MIXED = -1  # the case met an unknown value
LANES = 128  # cases that descend together, so that their loads overlap
ROWS_PER_BLOCK = 1 << 14
CELLS_PER_BLOCK = 1 << 22
NODES_PER_BLOCK = 1 << 24

MOVE = record(threshold=float, column=np.uint32, jumps=np.uint32)
Places = NDArray[np.uint32]


class Tests(NamedTuple):
    column: Ints
    threshold: Floats
    first_child: Ints
    category: Ints


class Automaton(NamedTuple):
    """A tree of n nodes as a table of moves, so that a step of a case needs no branch.

    State i is at test i; state n + i has ended at node i, and state 2n has met an unknown value.
    A state's jumps are for: unknown, `<=`, `>`; or unknown, a new category, then each category.
    Ended states jump to themselves, as does a test with too many categories for a table.
    """

    moves: Records
    jumps: Places


def _automaton(tree: Tree) -> Automaton:
    n = len(tree.column)
    state = np.arange(n) + n * (tree.column == LEAF)
    categories = np.where(tree.column == LEAF, 0, tree.n_categories[tree.column])
    tabled = (categories > 0) & (categories <= 32 + 8 * np.diff(tree.first_child))
    numeric = ~np.isnan(tree.threshold) & (tree.column != LEAF) & (categories == 0)
    sizes, otherwise = np.full(2 * n + 1, 3), np.arange(2 * n + 1)
    sizes[:n][tabled] = 2 + categories[tabled]
    otherwise[:n][tabled] += n
    starts, jumps = np.cumsum(sizes) - sizes, np.repeat(otherwise.astype(np.uint32), sizes)
    jumps[starts[:n]] = 2 * n
    parent = tree.parent
    child = np.arange(1, n)
    offset = np.where(tabled[parent], 2 + tree.category[1:], 1 + child - tree.first_child[parent])
    listed = (tabled | numeric)[parent]
    jumps[(starts[parent] + offset)[listed]] = state[1:][listed]
    moves = np.zeros(2 * n + 1, MOVE)
    moves["threshold"][:n] = np.where(tabled, np.nan, np.nan_to_num(tree.threshold))
    moves["column"][:n], moves["jumps"] = np.maximum(tree.column, 0), starts
    return Automaton(moves, jumps)


class TreeWalker:
    def __init__(self, tree: Tree) -> None:
        arrays = tree.column, tree.threshold, tree.first_child, tree.category
        self.tests, self.automaton = Tests._make(map(np.array, arrays)), _automaton(tree)
        self.weight = tree.counts.sum(axis=1)
        self.proba = tree.counts / self.weight[:, None]
        self.label = self.proba.argmax(axis=1).astype(np.int32)

    def apply(self, X: Matrix, executor: Executor) -> Ints:
        """The node at which each row ends, or MIXED."""
        ends = np.empty(X.n_rows, np.int32)

        def descend(rows: slice) -> None:
            lanes = np.empty((2, LANES), np.uint32)
            _descend(self.tests, self.automaton, X, rows.start, ends[rows], lanes[0], lanes[1])

        # In wide or sparse rows, each value is a trip to memory.
        slow = X.layout == SPARSE or X.n_rows * X.n_columns > CELLS_PER_BLOCK
        executor.map(descend, spans(X.n_rows, ROWS_PER_BLOCK // (4 if slow else 1)))
        return ends

    def predict(self, X: Matrix, executor: Executor) -> Ints:
        ends = self.apply(X, executor)
        labels: Ints = self.label.take(ends)
        if len(mixed := (ends == MIXED).nonzero()[0]):
            labels[mixed] = self._mix(X, mixed, executor).argmax(axis=1)
        return labels

    def predict_proba(self, X: Matrix, executor: Executor) -> Floats:
        ends = self.apply(X, executor)
        proba: Floats = self.proba.take(ends, axis=0)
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


@inner
def _step(a: Automaton, X: Matrix, cells: NDArray[Any], rows: Places, states: Places) -> None:
    for lane in range(len(rows)):
        move = a.moves[states[lane]]
        v = cells[unsigned(rows[lane] * X.row_step + move.column * X.column_step)]
        outcome = 1.0 + (v > move.threshold) if move.threshold == move.threshold else 2.0 + v
        states[lane] = a.jumps[unsigned(move.jumps + signed(outcome if v == v else 0.0))]


@kernel
def _descend(
    t: Tests, a: Automaton, X: Matrix, first_row: int, ends: Ints, rows: Places, states: Places
) -> None:
    n_nodes = len(t.column)
    for start in range(0, len(ends), LANES):
        n = LANES if len(ends) - start > LANES else len(ends) - start
        for lane in range(n):
            rows[lane], states[lane] = first_row + start + lane, n_nodes * (t.column[0] == LEAF)
        while n:
            for _ in range(3):
                if X.layout == DOUBLES:
                    _step(a, X, X.doubles, rows[:n], states)
                elif X.layout == SINGLES:
                    _step(a, X, X.singles, rows[:n], states)
            going = 0
            for lane in range(n):
                row, state = signed(rows[lane]), signed(states[lane])
                stuck = a.jumps[a.moves[unsigned(state)].jumps + 1] == state
                if (state < n_nodes) & (stuck | (X.layout == SPARSE)):
                    state = _slow_step(t, X, row, state)
                ends[unsigned(row - first_row)] = state - n_nodes if state < 2 * n_nodes else MIXED
                rows[unsigned(going)], states[unsigned(going)] = row, state
                going += state < n_nodes
            n = going


@inner
def _slow_step(t: Tests, X: Matrix, row: int, node: int) -> int:
    v = value(X, row, t.column[node])
    if v != v:
        return 2 * len(t.column)
    child = _branch(t, node, v)
    return int(child + len(t.column) * ((child == node) | (t.column[child] == LEAF)))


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
