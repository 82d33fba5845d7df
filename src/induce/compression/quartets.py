"""The minimum quartet tree, after Cilibrasi and Vitanyi's fast heuristic for it.

A tree pairs off any four leaves as uv|wx, at the cost d(u, v) + d(w, x). C_T is the sum over all
quartets, and S(T) = (M - C_T) / (M - m), where m and M sum each quartet's least and greatest cost.

As in the paper, C_T is summed by inner node, and the search tries random k-mutations. Here each
of those is followed by the best subtree transfers, all of which are priced in O(n^2).
"""

import math
from typing import NamedTuple

import numpy as np

from induce.compression.topology import (
    Layout,
    between,
    empty_layout,
    lay_out,
    others,
    side_of,
    size,
)
from induce.core.arrays import Floats, Longs, Records, record
from induce.core.kernel import inner, kernel, unsigned
from induce.core.steps import Steps

PATIENCE = 100  # k-mutations in a row that lead to nothing better
BUDGET = 20_000_000  # no k-mutation is begun after so many n^2 of sweeps
SAMPLE = 1_000_000  # quartets

_VISIT = record(node=np.int64, source=np.int64, change=np.float64)


class Transfer(NamedTuple):
    """The subtree that hangs from `joint` by way of `top` goes to the edge from `a` to `b`."""

    joint: int
    top: int
    a: int
    b: int


@kernel
def _cost(tree: Longs, t: Layout) -> float:
    """C_T. Leaves on two sides of a node are paired against any two on its third side."""
    total = 0.0
    for node in range(len(t.leaves), len(tree)):
        for k in range(3):
            a, b = others(tree, node, tree[node, k])
            third = size(t, side_of(t, node, tree[node, k]))
            total += third * (third - 1) / 2 * between(t, side_of(t, node, a), side_of(t, node, b))
    return total


@inner
def _best_place(
    tree: Longs, t: Layout, joint: int, top: int, stack: Records
) -> tuple[float, int, int]:
    """The least change in C_T by moving one subtree S, and the edge that gives it.

    When S passes a node from its side A into its side B, each quartet with a leaf in S, A, B and
    the third side C turns from sa|bc to sb|ac. No other quartet changes.
    """
    s = side_of(t, joint, top)
    best, best_a, best_b = 0.0, -1, -1
    left, right = others(tree, joint, top)
    stack[0].node, stack[0].source, stack[0].change = left, joint, 0.0
    stack[1].node, stack[1].source, stack[1].change = right, joint, 0.0
    depth, n_s, s_all = 2, size(t, s), between(t, s, side_of(t, top, joint))
    while depth:
        depth -= 1
        node, source, so_far = stack[depth].node, stack[depth].source, stack[depth].change
        if so_far < best:
            best, best_a, best_b = so_far, source, node
        if node < len(t.leaves):
            continue
        left, right = others(tree, node, source)
        behind, b, c = side_of(t, node, source), side_of(t, node, left), side_of(t, node, right)
        n_a, n_b, n_c = size(t, behind) - n_s, size(t, b), size(t, c)
        s_b, s_c = between(t, s, b), between(t, s, c)
        so_far -= (s_all - s_b - s_c) * n_b * n_c + between(t, b, c) * n_s * n_a
        into_b = s_b * n_a * n_c + (between(t, behind, c) - s_c) * n_s * n_b
        into_c = s_c * n_a * n_b + (between(t, behind, b) - s_b) * n_s * n_c
        first, second = stack[depth], stack[depth + 1]
        first.node, first.source, first.change = left, node, so_far + into_b
        second.node, second.source, second.change = right, node, so_far + into_c
        depth += 2
    return best, best_a, best_b


@kernel
def _best_transfer(tree: Longs, t: Layout, stack: Records) -> tuple[float, int, int, int, int]:
    best = (0.0, -1, -1, -1, -1)
    for joint in range(len(t.leaves), len(tree)):
        for k in range(3):
            change, a, b = _best_place(tree, t, joint, tree[joint, k], stack)
            if change < best[0]:
                best = (change, joint, tree[joint, k], a, b)
    return best


def _transfer(tree: Longs, move: Transfer) -> None:
    def relink(node: int, old: int, new: int) -> None:
        tree[node, tree[node].tolist().index(old)] = new

    left, right = (node for node in tree[move.joint].tolist() if node != move.top)
    relink(left, move.joint, right)
    relink(right, move.joint, left)
    relink(move.a, move.b, move.joint)
    relink(move.b, move.a, move.joint)
    tree[move.joint] = move.top, move.a, move.b


def _mutate(tree: Longs, n: int, random: np.random.Generator) -> None:
    """Transfer a random subtree to where a random walk from it ends."""
    joint = int(random.integers(n, len(tree)))
    top, b, _ = random.permutation(tree[joint]).tolist()
    a = joint
    while b >= n and (a == joint or random.random() < 0.8):
        a, b = b, [node for node in tree[b].tolist() if node != a][random.integers(2)]
    if a != joint:
        _transfer(tree, Transfer(joint, top, a, b))


def search(start: Longs, d: Floats, least: float, seed: int, steps: Steps) -> Longs:
    """A tree that costs no more than `start`. None can cost less than `least`."""
    n, random = len(d), np.random.default_rng(seed)
    layout, stack = empty_layout(n), np.empty(len(start), _VISIT)
    rounding = 1e-12 * math.comb(n, 4) * d.max()
    best, best_cost, tree, failures, work = start, math.inf, start.copy(), 0, 0
    while failures < PATIENCE and work < BUDGET and best_cost > least + rounding:
        while True:
            lay_out(tree, d, layout)
            change, *move = _best_transfer(tree, layout, stack)
            work += n * n
            fraction = max(failures / PATIENCE, work / BUDGET)
            if steps.report("searching for a tree", fraction) or change >= -rounding:
                break
            _transfer(tree, Transfer(*move))
        failures += 1
        if (cost := _cost(tree, layout)) < best_cost - rounding:
            best, best_cost, failures = tree, cost, 0
        if steps.stopped:
            break
        tree = best.copy()
        for _ in range(min(int(random.zipf(2)) + 1, n)):  # fat-tailed, to leave any local optimum
            _mutate(tree, n, random)
    return best


@kernel
def _add_extremes(d: Floats, u: int, least: Floats, most: Floats) -> None:
    """Add the costs of the quartets whose last leaf is u, by their first."""
    for v in range(u):
        for w in range(v):
            uv, uw, vw = d[u, v], d[u, w], d[v, w]
            for x in range(unsigned(w)):
                a, b, c = uv + d[w, x], uw + d[v, x], vw + d[u, x]
                least[x] += min(a, min(b, c))
                most[x] += max(a, max(b, c))


def extremes(d: Floats) -> tuple[float, float]:
    """m and M."""
    totals = np.zeros(2)
    for u in range(len(d)):
        sums = np.zeros((2, len(d)))
        _add_extremes(d, u, sums[0], sums[1])
        totals += sums.sum(axis=1)
    return float(totals[0]), float(totals[1])


def exact_score(tree: Longs, d: Floats, least: float, most: float) -> float:
    lay_out(tree, d, layout := empty_layout(len(d)))
    return _score(_cost(tree, layout), least, most)


def _score(cost: float, least: float, most: float) -> float:
    """1 if the cost is the least but for rounding, as it is when all trees cost alike."""
    return 1.0 if cost <= least * (1 + 1e-12) else max(0.0, (most - cost) / (most - least))


def sampled_score(t: Layout, d: Floats, seed: int) -> float:
    """S(T) over a sample of the quartets."""
    n, depth = len(d), np.zeros(len(t.parent), np.int64)
    for node in t.nodes[1:].tolist():
        depth[node] = depth[t.parent[node]] + 1
    # forks[k, i] is the least depth at which any of leaves[i : i + 2^k + 1] part ways.
    forks = np.zeros((n.bit_length(), n), np.int64)
    later = np.flatnonzero(t.low > t.low[t.parent])
    forks[0, t.low[later] - 1] = depth[t.parent[later]]
    for k in range(1, len(forks)):
        forks[k] = np.minimum(forks[k - 1], np.roll(forks[k - 1], -(1 << k - 1)))
    places = np.sort(np.random.default_rng(seed).integers(n, size=(SAMPLE, 4)))
    places = places[np.diff(places).all(axis=1)].T
    level = np.frexp(np.diff(places, axis=0))[1] - 1
    uv, vw, wx = np.minimum(forks[level, places[:-1]], forks[level, places[1:] - (1 << level)])
    u, v, w, x = t.leaves[places]
    costs = np.array([d[u, v] + d[w, x], d[u, x] + d[v, w], d[u, w] + d[v, x]])
    cost = np.where(vw > np.maximum(uv, wx), costs[1], costs[0]).sum()
    return _score(float(cost), float(costs.min(axis=0).sum()), float(costs.max(axis=0).sum()))
