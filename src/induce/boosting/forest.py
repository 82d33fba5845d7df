"""Binary trees whose leaves hold votes: stumps, and the trees of LogitBoost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from induce.core.arrays import Floats, Ints, Longs, Records, record, totals
from induce.core.blocks import Executor, spans
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.matrix import DOUBLES, SINGLES, Matrix, value
from induce.core.state import State, array_of, require
from induce.core.vector import part

LANES = 128  # cases that descend together, so that their loads overlap
STEPS_PER_BLOCK = 1 << 20

# A case goes left if it is from `low` to `value`: both are the category, or the first is -inf. No
# case is within NaN, which so tests for a gap. The children are side by side, `left` nodes further
# on; a leaf has 0.
NODE = record(value=float, low=float, credit=float, column=np.int32, left=np.int32, gaps_left=int)
_SAVED = dict.fromkeys(["value", "credit"], float) | dict.fromkeys(
    ["column", "left", "gaps_left"], np.int32
)


@inner
def goes_left(node: Any, v: float) -> int:
    """1 or 0, with no branch."""
    return signed((v >= node.low) & (v <= node.value)) | (signed(v != v) & signed(node.gaps_left))


@inner
def _step(X: Matrix, cells: Any, nodes: Records, start: int, n: int, at: Ints) -> bool:
    """Move each case down a level. Returns whether any is still at a test."""
    going = 0
    for lane in range(n):
        node, row = nodes[unsigned(at[lane])], start + lane
        if cells is None:
            v = value(X, row, node.column)
        else:
            v = cells[unsigned(row * X.row_step + node.column * X.column_step)]
        at[lane] = here = at[lane] + node.left + (signed(node.left > 0) & ~goes_left(node, v))
        going |= nodes[unsigned(here)].left
    return going > 0


@kernel
def _add_trees(
    X: Matrix,
    nodes: Records,
    votes: Floats,
    trees: Longs,
    scores: Floats,
    lo: int,
    hi: int,
    at: Ints,
) -> None:
    """Each row of `trees` has a root and the first score that it votes on."""
    for start in range(lo, hi, LANES):
        n = min(LANES, hi - start)
        for t in range(len(trees)):
            for lane in range(n):
                at[lane] = trees[t, 0]
            going = True
            while going:
                if X.layout == DOUBLES:
                    going = _step(X, X.doubles, nodes, start, n, at)
                elif X.layout == SINGLES:
                    going = _step(X, X.singles, nodes, start, n, at)
                else:
                    going = _step(X, None, nodes, start, n, at)
            for k in range(votes.shape[1]):
                score = part(scores[trees[t, 1] + k], start, n)
                for lane in range(n):
                    score[lane] += votes[unsigned(at[lane]), k]


class Sapling(NamedTuple):
    """One tree, before it joins a forest."""

    nodes: Records
    votes: Floats  # (n_nodes, 1), or (n_nodes, n_classes)
    first: int  # of the scores that it votes on

    def add_to(self, scores: Floats, X: Matrix, executor: Executor) -> None:
        tree, at = np.array([[0, self.first]]), np.empty(LANES, np.int32)
        _add_trees(X, self.nodes, self.votes, tree, scores, 0, X.n_rows, at)


@dataclass(frozen=True, eq=False)
class Forest:
    nodes: Records
    votes: Floats
    roots: Longs  # (n_trees + 1,)
    per_round: int  # trees; if several, one for each score

    @classmethod
    def of(cls, trees: Sequence[Sapling], per_round: int) -> Self:
        nodes = np.frombuffer(bytearray().join([tree.nodes.tobytes() for tree in trees]), NODE)
        votes = np.concatenate([tree.votes for tree in trees] or [np.zeros((0, 1))])
        return cls(nodes, votes, np.cumsum([0, *(len(tree.nodes) for tree in trees)]), per_round)

    def __len__(self) -> int:
        return (len(self.roots) - 1) // self.per_round

    def __getitem__(self, rounds: slice) -> Self:
        first, end, _ = rounds.indices(len(self))
        roots = self.roots[first * self.per_round : end * self.per_round + 1]
        some = slice(roots[0], roots[-1])
        return type(self)(self.nodes[some], self.votes[some], roots - roots[0], self.per_round)

    @cached_property
    def trees(self) -> Longs:
        return np.column_stack([self.roots[:-1], np.arange(len(self.roots) - 1) % self.per_round])

    @property
    def tests(self) -> Records:
        return self.nodes[self.nodes["left"] > 0]

    @property
    def used_columns(self) -> list[int]:
        return list(np.unique(self.tests["column"]).tolist())

    def credits(self, n_columns: int) -> Floats:
        return totals(self.tests["column"], self.tests["credit"], n_columns)

    def add_to(self, scores: Floats, X: Matrix, executor: Executor) -> None:
        """`scores` is (n_scores, n_rows)."""
        nodes, votes = (np.require(array, requirements="W") for array in (self.nodes, self.votes))

        def add(rows: slice) -> None:
            at = np.empty(LANES, np.int32)
            _add_trees(X, nodes, votes, self.trees, scores, rows.start, rows.stop, at)

        executor.map(add, spans(X.n_rows, STEPS_PER_BLOCK // (4 * len(self.roots)) + LANES))

    def to_state(self) -> State:
        nodes = {name: self.nodes[name].astype(kind) for name, kind in _SAVED.items()}
        return nodes | {"votes": self.votes, "roots": self.roots, "per_round": self.per_round}

    @classmethod
    def from_state(cls, state: State, n_categories: Ints, n_scores: int) -> Self:
        votes, per_round = array_of(state, "votes", np.float64, None, None), state["per_round"]
        roots, nodes = array_of(state, "roots", np.int64, None), np.zeros(len(votes), NODE)
        for name, kind in _SAVED.items():
            nodes[name] = array_of(state, name, kind, len(votes))
        require(type(per_round) is int and per_round in (1, n_scores), "a round is malformed")
        require(roots[0] == 0 and roots[-1] == len(nodes), "the trees do not add up")
        require((sizes := np.diff(roots)) > 0, "a tree is empty")
        require(len(sizes) % per_round == 0, "a round is incomplete")
        require(not len(nodes) or per_round * votes.shape[1] == n_scores, "the votes do not fit")
        require(abs(votes) < 1e100, "a vote is out of range")
        require((nodes["credit"] >= 0) & (nodes["credit"] < 1e100), "a credit is out of range")
        left, column = nodes["left"], nodes["column"]
        inside = np.arange(len(nodes)) + left + 1 < np.repeat(roots[1:], sizes)
        require((left == 0) | ((left > 0) & inside), "a branch leaves its tree")
        require((column >= 0) & (column < len(n_categories)), "a test names no column")
        nodes["low"] = np.where(n_categories[column] > 0, nodes["value"], -np.inf)
        nodes["gaps_left"] = nodes["gaps_left"] != 0
        self = cls(nodes, votes, roots, per_round)
        sizes, values = n_categories[self.tests["column"]], self.tests["value"]
        known = np.isnan(values) | ((values >= 0) & (values < sizes) & (values == np.rint(values)))
        require((sizes == 0) | known, "a test names no category")
        return self
