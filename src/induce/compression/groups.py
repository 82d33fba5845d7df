"""Cutting a tree into groups."""

import heapq

import numpy as np

from induce.compression.drawing import Shape
from induce.core.arrays import Floats, Ints, Longs


def cut(tree: Shape, distances: Floats, k: int) -> Longs:
    """Cut k - 1 edges, each time the one that most lowers the scatter within the groups.

    A group's scatter is the sum of the distances between its items, over their number. Ranks
    stand in for the distances, since by NCD a whole family is hardly closer than strangers are,
    beside a pair of near copies. The longest edges would not do: they lead to single leaves.
    """
    ranks = np.array([np.sort(row).searchsorted(row) for row in distances], np.int32)
    ranks += ranks.T
    leaves = np.array([node for node in tree.nodes if node < len(tree.names)])
    sizes = np.array(tree.sizes)[tree.nodes]
    is_leaf = np.array(tree.nodes) < len(leaves)
    lows = is_leaf.cumsum() - is_leaf
    clades = np.array([lows, lows + sizes])

    def entry(places: Longs) -> tuple[float, int, Longs, int, int]:
        """A group, as places in the order of the leaves, and its best cut."""
        ranges = np.searchsorted(places, clades)
        gain, low, high = _best_cut(ranks[np.ix_(leaves[places], leaves[places])], *ranges)
        return -gain, int(places[0]), places, low, high

    groups = [entry(np.arange(len(leaves)))]
    while len(groups) < k:
        _, _, places, low, high = heapq.heappop(groups)
        heapq.heappush(groups, entry(places[low:high]))
        heapq.heappush(groups, entry(np.r_[places[:low], places[high:]]))
    labels = np.empty(len(leaves), np.int64)
    for label, group in enumerate(sorted(groups, key=lambda group: group[1])):
        labels[leaves[group[2]]] = label
    return labels


def _best_cut(d: Ints, lows: Longs, highs: Longs) -> tuple[float, int, int]:
    """Of the ranges of a group's items, the one to split off."""
    n, proper = len(d), (lows < highs) & (highs - lows < len(d))
    if not proper.any():
        return -np.inf, 0, 0
    lows, highs, sums = lows[proper], highs[proper], np.zeros((n + 1, n + 1))
    d.cumsum(axis=0, out=sums[1:, 1:]).cumsum(axis=1, out=sums[1:, 1:])
    inside = sums[highs, highs] - 2 * sums[lows, highs] + sums[lows, lows]
    outside = sums[n, n] - 2 * (sums[highs, n] - sums[lows, n]) + inside
    gains = sums[n, n] / n - inside / (highs - lows) - outside / (n - highs + lows)
    best = gains.argmax()
    return float(gains[best]), int(lows[best]), int(highs[best])
