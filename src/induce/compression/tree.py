"""A tree of items from the distances between them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from induce.compression import drawing, quartets
from induce.compression.evidence import QuartetEvidence
from induce.compression.groups import cut
from induce.compression.joining import join_neighbours
from induce.compression.topology import empty_layout, fit_lengths, lay_out
from induce.core.arrays import Floats, Longs
from induce.core.errors import InputError, listing, shown
from induce.core.state import State, array_of, require
from induce.core.steps import Callback, Steps

MOST_SEARCHED = 300  # leaves; above this, neighbour joining alone
MOST_LEAVES = 10_000


@dataclass(frozen=True, eq=False)
class QuartetTree:
    """What `quartet_tree` returns: an unrooted tree, held as if hung from its middle node.

    Nodes 0 to n - 1 are the leaves, in the order of `names`.
    """

    names: tuple[str, ...]
    distances: Floats  # (n, n)
    parents: Longs  # (n_nodes,) -1 for the root
    lengths: Floats  # (n_nodes,) of the edge to the parent
    evidence: QuartetEvidence

    @property
    def score(self) -> float:
        """S(T), which is 1 if the tree pairs off every four items in the cheapest way."""
        return self.evidence.score

    @cached_property
    def _shape(self) -> drawing.Shape:
        return drawing.shape_of(self.names, self.parents, self.lengths)

    def __repr__(self) -> str:
        return f"<QuartetTree of {len(self.names):,} leaves: {self.evidence}>"

    def __str__(self) -> str:
        return self.explain()

    def to_newick(self) -> str:
        return drawing.newick(self._shape)

    def to_dot(self) -> str:
        return drawing.dot(self._shape)

    def explain(self, format: str = "text", *, max_lines: int | None = None, **_: Any) -> str:
        """The tree as "text", "newick" or "dot". The text is folded to `max_lines`."""
        if format == "text":
            return drawing.text(self._shape, max_lines)
        if format not in ("newick", "dot"):
            raise InputError(
                f"A tree of items is shown as text, newick or dot, not {shown(format)}."
            )
        return self.to_newick() if format == "newick" else self.to_dot()

    @property
    def order(self) -> list[int]:
        """The leaves, from the top of the drawing to the bottom."""
        return [node for node in self._shape.nodes if node < len(self.names)]

    @cached_property
    def splits(self) -> frozenset[frozenset[str]]:
        """For each inner edge, the names on the side without the name that sorts first.

        The Robinson-Foulds distance between two trees is `len(a.splits ^ b.splits)`.
        """
        shape, sides, placed, first = self._shape, set(), 0, min(self.names)
        ordered = [self.names[leaf] for leaf in self.order]
        for node in shape.nodes:
            if 1 < (size := shape.sizes[node]) < len(ordered) - 1:
                side = frozenset(ordered[placed : placed + size])
                sides.add(frozenset(ordered) - side if first in side else side)
            placed += size == 1
        return frozenset(sides)

    def cut(self, k: int) -> Longs:
        """Each item's group, from 0 in the order of the drawing, once k - 1 edges are cut."""
        check_groups(k, len(self.names))
        return cut(self._shape, self.distances, k)

    def to_json(self) -> dict[str, Any]:
        return {
            "names": self.names,
            "newick": self.to_newick(),
            "score": self.score,
            "evidence": asdict(self.evidence),
        }

    def to_state(self) -> State:
        arrays = {name: getattr(self, name) for name in ("distances", "parents", "lengths")}
        return {"names": self.names, **arrays, "evidence": asdict(self.evidence)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        names = tuple(state["names"])
        n, n_nodes = len(names), max(2 * len(names) - 2, 3)
        require(n >= 2 and all(isinstance(name, str) for name in names), "the names are malformed")
        self = cls(
            names,
            array_of(state, "distances", np.float64, n, n),
            parents := array_of(state, "parents", np.int64, n_nodes),
            array_of(state, "lengths", np.float64, n_nodes),
            QuartetEvidence.from_state(state["evidence"]),
        )
        require((parents[:n] >= n).all() and parents.min() == -1, "a leaf has no parent")
        require(np.array_equal(np.unique(parents)[1:], np.arange(n, n_nodes)), "a bad parent")
        require(len(self._shape.nodes) == n_nodes, "the tree is not connected")
        require(np.isfinite(self.distances).all() and np.isfinite(self.lengths).all(), "not finite")
        return self


def quartet_tree(
    matrix: ArrayLike,
    names: Iterable[object] | None = None,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    callback: Callback | None = None,
) -> QuartetTree:
    """The tree that best agrees with a matrix of distances, of those that the search finds.

    It starts from neighbour joining, which above 300 leaves is all that it does. A matrix that is
    not symmetric is averaged with its transpose, and the diagonal is ignored. If `callback`
    returns True or the time runs out, the best tree so far is kept. The names must differ. By
    default they are a pandas frame's labels, or else the numbers from 0.

    >>> tree = quartet_tree([[0, 3, 7, 8], [3, 0, 8, 9], [7, 8, 0, 3], [8, 9, 3, 0]], "abcd")
    >>> tree.score, tree.cut(2).tolist()
    (1.0, [0, 0, 1, 1])
    """
    steps, d = Steps(callback, time_limit), _checked(matrix)
    labels = tuple(map(str, _labels_of(matrix, len(d)) if names is None else names))
    if len(labels) != len(d):
        raise InputError(f"There are {len(labels):,} names for a matrix of {len(d):,} items.")
    if repeated := [name for name, count in Counter(labels).items() if count > 1]:
        raise InputError(
            f"Each item needs a name of its own, but these recur: {listing(repeated)}."
        )
    return grow(d, labels, seed, steps)


def _labels_of(matrix: Any, n: int) -> list[str]:
    numbers = list(map(str, range(n)))
    if not (hasattr(matrix, "index") and hasattr(matrix, "columns")):
        return numbers
    rows, columns = list(map(str, matrix.index)), list(map(str, matrix.columns))
    if rows != columns and sorted(rows) == sorted(columns):
        raise InputError("The rows and columns are in different orders. Pass frame[frame.index].")
    return columns if rows == numbers else rows


def check_groups(k: int, n: int) -> None:
    if not isinstance(k, Integral) or not 1 <= k <= n:
        raise InputError(f"k must be a whole number from 1 to the {n:,} items, not {k!r}.")


def _checked(matrix: ArrayLike) -> Floats:
    try:
        d = np.asarray(matrix, np.float64)
    except (TypeError, ValueError):
        raise InputError("The matrix must hold numbers alone. Pass the names apart.") from None
    if d.ndim != 2 or d.shape[0] != d.shape[1]:
        raise InputError(f"The matrix must be square, but its shape is {d.shape}.")
    if not 2 <= len(d) <= MOST_LEAVES:
        raise InputError(f"A tree takes from 2 to {MOST_LEAVES:,} items, not {len(d):,}.")
    sound = (d >= 0) & (d < 1e100)
    np.fill_diagonal(sound, True)
    if not sound.all():
        i, j = divmod(int(sound.argmin()), len(d))
        raise InputError(f"A distance is a finite number from 0 up, but [{i}, {j}] is {d[i, j]}.")
    mean: Floats = np.add(d, d.T, order="C")
    mean /= 2
    np.fill_diagonal(mean, 0)
    return mean


def grow(d: Floats, names: tuple[str, ...], seed: int, steps: Steps) -> QuartetTree:
    """`d` is symmetric, with a zero diagonal."""
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}.")
    if (n := len(d)) == 2:
        lengths = np.array([d[0, 1] / 2, d[0, 1] / 2, 0])
        return QuartetTree(names, d, np.array([2, 2, -1]), lengths, QuartetEvidence(1.0, 1.0))
    tree, layout, lengths = join_neighbours(d, steps), empty_layout(n), np.zeros(2 * n - 2)
    if n <= MOST_SEARCHED:
        least, most = quartets.extremes(d)
        joined = quartets.exact_score(tree, d, least, most)
        tree = quartets.search(tree, d, least, seed, steps)
        score = quartets.exact_score(tree, d, least, most)
        lay_out(tree, d, layout)
        evidence = QuartetEvidence(score, joined, stopped_by=steps.stopped)
    else:
        lay_out(tree, d, layout)
        score = quartets.sampled_score(layout, d, seed)
        evidence = QuartetEvidence(score, score, searched=False)
    fit_lengths(tree, layout, lengths)
    return QuartetTree(
        names, d, *_hung_from_middle(layout.parent, lengths.clip(0), layout.nodes), evidence
    )


def _hung_from_middle(parents: Longs, lengths: Floats, nodes: Longs) -> tuple[Longs, Floats]:
    """Turn a tree that hangs from leaf 0, so that its root is nearest to its furthest leaf."""
    n, parent, length = len(nodes) // 2 + 1, parents.tolist(), lengths.tolist()
    deepest = [[0.0, 0.0] for _ in parent]  # the two longest ways down from each node
    for node in nodes[:0:-1].tolist():
        ways = [*deepest[parent[node]], deepest[node][0] + length[node]]
        deepest[parent[node]] = sorted(ways, reverse=True)[:2]
    upwards = [0.0] * len(parent)
    for node in nodes[1:].tolist():
        first, second = deepest[parent[node]]
        aside = second if first == deepest[node][0] + length[node] else first
        upwards[node] = length[node] + max(upwards[parent[node]], aside)
    node = min(range(n, len(parent)), key=lambda v: max(upwards[v], deepest[v][0]))
    new_parent, new_length = -1, 0.0
    while node >= 0:
        above = parent[node]
        parent[node], new_parent = new_parent, node
        length[node], new_length = new_length, length[node]
        node = above
    return np.array(parent), np.array(length)
