"""Unrooted trees in which three edges meet at each inner node, and sums of distances over them.

A tree is an array (2n - 2, 3) of each node's neighbours. Nodes 0 to n - 1 are the leaves, whose
other two neighbours are -1.
"""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.kernel import inner, kernel, unsigned


class Layout(NamedTuple):
    """A tree hung from leaf 0, with its leaves in an order in which each clade is a range."""

    parent: Longs  # (n_nodes,) -1 for leaf 0
    low: Longs  # (n_nodes,) the clade of a node is leaves[low:high]
    high: Longs
    nodes: Longs  # (n_nodes,) each before its children
    leaves: Longs  # (n,)
    sums: Floats  # (n + 1, n + 1) of the distances from leaves[:i] to leaves[:j]


def empty_layout(n: int) -> Layout:
    parent, low, high, nodes = np.empty((4, 2 * n - 2), np.int64)
    return Layout(parent, low, high, nodes, np.empty(n, np.int64), np.zeros((n + 1, n + 1)))


@kernel
def lay_out(tree: Longs, d: Floats, t: Layout) -> None:
    n = len(d)
    t.parent[0], t.nodes[0], t.leaves[0], t.low[0] = -1, 0, 0, 0
    t.parent[tree[0, 0]], t.high[0] = 0, tree[0, 0]  # `high` is the stack for now
    depth, placed = 1, 1
    for k in range(1, len(tree)):
        depth -= 1
        t.nodes[k] = node = t.high[depth]
        t.low[node] = placed
        if node < n:
            t.leaves[placed] = node
            placed += 1
        for side in range(3 * (node >= n)):
            if tree[node, side] != t.parent[node]:
                t.parent[tree[node, side]], t.high[depth] = node, tree[node, side]
                depth += 1
    for node in range(len(tree)):
        t.high[node] = t.low[node] + 1
    for k in range(len(tree) - 1, 1, -1):
        node = t.nodes[k]
        t.high[t.parent[node]] = max(t.high[t.parent[node]], t.high[node])
    for i in range(n):
        row, total = d[t.leaves[i]], 0.0
        for j in range(n):
            total += row[unsigned(t.leaves[j])]
            t.sums[i + 1, j + 1] = t.sums[i, j + 1] + total


Side = tuple[int, int]  # leaves[low:high]; if high <= low, it wraps around


@inner
def side_of(t: Layout, node: int, towards: int) -> Side:
    """The leaves that are reached from a node by way of one of its neighbours."""
    if t.parent[node] == towards:
        return t.high[node], t.low[node]
    return t.low[towards], t.high[towards]


@inner
def size(t: Layout, side: Side) -> int:
    return side[1] - side[0] + len(t.leaves) * (side[1] <= side[0])


@inner
def _up_to(t: Layout, side: Side, j: int) -> float:
    sums, column = t.sums, unsigned(j)
    wrapped = sums[len(t.leaves), column] if side[1] <= side[0] else 0.0
    return float(sums[unsigned(side[1]), column] - sums[unsigned(side[0]), column] + wrapped)


@inner
def between(t: Layout, a: Side, b: Side) -> float:
    """The sum of the distances from one side to another."""
    wrapped = _up_to(t, a, len(t.leaves)) if b[1] <= b[0] else 0.0
    return _up_to(t, a, b[1]) - _up_to(t, a, b[0]) + wrapped


@inner
def others(tree: Longs, node: int, but: int) -> tuple[int, int]:
    """The other two neighbours of an inner node."""
    a, b, c = tree[node, 0], tree[node, 1], tree[node, 2]
    return c if a == but else a, c if b == but else b


@inner
def _mean(t: Layout, a: Side, b: Side) -> float:
    return between(t, a, b) / (size(t, a) * size(t, b))


@kernel
def fit_lengths(tree: Longs, t: Layout, lengths: Floats) -> None:
    """Of the edge from each node to its parent, by least squares (Rzhetsky and Nei).

    A leaf stands for both of the sides at its end of the edge.
    """
    n = len(t.leaves)
    for node in range(1, len(tree)):
        parent = t.parent[node]
        a = b = side_of(t, parent, node)
        c = d = side_of(t, node, parent)
        within = 0.0
        if node >= n:
            left, right = others(tree, node, parent)
            a, b = side_of(t, node, left), side_of(t, node, right)
            within += _mean(t, a, b)
        if parent >= n:
            left, right = others(tree, parent, node)
            c, d = side_of(t, parent, left), side_of(t, parent, right)
            within += _mean(t, c, d)
        share = size(t, a) * size(t, d) + size(t, b) * size(t, c)
        weight = share / ((size(t, a) + size(t, b)) * (size(t, c) + size(t, d)))
        across = weight * (_mean(t, a, c) + _mean(t, b, d))
        across += (1 - weight) * (_mean(t, a, d) + _mean(t, b, c))
        lengths[node] = (across - within) / 2
