"""Neighbour joining, after Saitou and Nei."""

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.steps import Steps

_ROWS = 32  # searched at a time


def join_neighbours(distances: Floats, steps: Steps) -> Longs:
    """A tree as in `topology`, of three leaves or more. It always runs to the end.

    The pair to join has the least d[i, j] - u[i] - u[j], where u is a row's sum / (m - 2). Each
    row keeps a lower bound on its d[i, j] - u[j], so that most rows need not be searched.
    """
    n = len(distances)
    tree, node_of = np.full((2 * n - 2, 3), -1), np.arange(n)
    d, sums = distances.copy(), distances.sum(axis=1)
    np.fill_diagonal(d, np.inf)
    bounds, u = np.full(n, -np.inf), sums / (n - 2)
    for m in range(n, 3, -1):
        steps.report("joining neighbours", 1 - m / n)
        i, j = _closest(d[:m, :m], u, bounds[:m])
        _attach(tree, 2 * n - m, node_of[[i, j]])
        # The new node takes the place of i, and the last row that of j.
        d[i, i] = d[j, j] = 0
        joined = (d[i, :m] + d[j, :m] - d[i, j]) / 2
        sums[:m] += joined - d[i, :m] - d[j, :m]
        sums[i], node_of[i], joined[i] = joined.sum(), 2 * n - m, np.inf
        d[i, :m] = d[:m, i] = joined
        last = m - 1
        d[j, :m] = d[:m, j] = d[last, :m].copy()
        d[j, j], sums[j], node_of[j] = np.inf, sums[last], node_of[last]
        bounds[j], u[j] = bounds[last], u[last]
        before, u = u[:last], sums[:last] / (last - 2)
        before[i] = np.inf  # the new node's pairs are searched from its own row
        bounds[:last] -= (u - before).max()
        bounds[i] = -np.inf
    _attach(tree, 2 * n - 3, node_of[:3])
    return tree


def _closest(d: Floats, u: Floats, bounds: Floats) -> tuple[int, int]:
    """The pair to join, the lesser first. It tightens the bounds of the rows that it searches."""
    best, pair, hopes = np.inf, (0, 1), bounds - u
    while len(rows := np.flatnonzero(hopes < best)):
        if len(rows) > _ROWS:
            rows = rows[np.argpartition(hopes[rows], _ROWS)[:_ROWS]]
        gaps = d[rows] - u
        bounds[rows], hopes[rows] = gaps.min(axis=1), np.inf
        k = int((scores := bounds[rows] - u[rows]).argmin())
        if scores[k] < best:
            best, pair = scores[k], (int(rows[k]), int(gaps[k].argmin()))
    return min(pair), max(pair)


def _attach(tree: Longs, node: int, children: Longs) -> None:
    """A node's first neighbour is its parent, and the last node has three children."""
    tree[children, 0] = node
    tree[node, 3 - len(children) :] = children
