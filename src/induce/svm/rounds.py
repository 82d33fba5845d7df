"""A round of decomposition: choose a working set, optimise it, and update every gradient.

The update is most of the work. It is a product with a block of the kernel matrix, so it suits
BLAS and threads, as SMO's two rows at a time do not (Joachims, 1999; Wen and others, 2018).
"""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.kernel import inner, kernel, unsigned
from induce.core.vector import add_scaled, copy
from induce.svm.dual import RowCache, Tally, Variables, WorkingSet
from induce.svm.gram import SIDE, Scratch, fill_block
from induce.svm.points import KernelFunction, Points
from induce.svm.smo import optimise

PAUSED, UPDATE_DUE, CONVERGED, STALLED = range(4)
FEWEST_MEMBERS, MOST_MEMBERS = 128, 512
WHOLE = 256  # variables, up to which the working set is all of them
CACHED_COST = 0.2  # of a value from the cache, in the rough nanoseconds of `entry_cost`


class State(NamedTuple):
    function: KernelFunction
    points: Points
    variables: Variables
    working: WorkingSet
    cache: RowCache
    tally: Tally


class Plan(NamedTuple):
    size: int  # of the working set
    tol: float
    most_iterations: int
    entry_cost: float
    pause_at: float  # work
    share_from: float  # an update of this much work is left to the caller's threads


@kernel
def run_rounds(state: State, plan: Plan, s: Scratch) -> int:
    v, w, t = state.variables, state.working, state.tally[0]
    n = len(v.beta)
    wanted = n if n <= WHOLE else min(plan.size, n)
    while t.work < plan.pause_at and t.iterations < plan.most_iterations:
        t.rounds += 1
        size = t.members = _choose_members(v, w, t.members, wanted, t.rounds)
        t.top, t.bottom = -np.inf, np.inf
        for k in range(size):
            a = w.members[k]
            w.before[k] = v.beta[a]
            t.top = max(t.top, v.gradient[a] if v.beta[a] < v.high[a] else -np.inf)
            t.bottom = min(t.bottom, v.gradient[a] if v.beta[a] > v.low[a] else np.inf)
        if not t.top - t.bottom >= plan.tol:
            return CONVERGED
        computed = _fill_gram(state, size, s)
        # Gradients outside the set are going stale, so it is not worth solving to the end.
        gap = max(0.9 * plan.tol, (t.top - t.bottom) * (0.002 if size == n else 0.03))
        most = min(40 * size, plan.most_iterations - t.iterations)
        iterations = optimise(v, w, size, (t.top + t.bottom) / 2, gap, most)
        moved = _give_slots(state)
        if not moved:
            return STALLED
        t.due = t.missed * plan.entry_cost + moved * CACHED_COST
        t.iterations += iterations
        t.row_work += t.due
        t.work += (t.due + 4) * n + computed * size * plan.entry_cost + iterations * (size + 60)
        if t.due * n >= plan.share_from:
            return UPDATE_DUE
        update_gradient(state, 0, n, s)
    return PAUSED


@inner
def _is_free(v: Variables, a: int) -> bool:
    return bool((v.low[a] < v.beta[a]) & (v.beta[a] < v.high[a]))


@inner
def _choose_members(v: Variables, w: WorkingSet, old: int, size: int, now: int) -> int:
    """The newest free members stay, against zigzagging. The worst violators join them."""
    if size == len(v.beta):
        for k in range(size):
            w.members[k], v.round[k] = k, now
        return size
    first, count = old, 0
    while first and count < 0.4 * size:
        first -= 1
        count += _is_free(v, w.members[first])
    count = 0
    for k in range(first, old):
        a = w.members[k]
        if _is_free(v, a):
            w.members[count], v.round[a] = a, now
            count += 1
    for side in range(2):
        sign, bound = (-1.0, v.low) if side else (1.0, v.high)
        room = w.members[count : count + (size - count) // (2 - side)]
        count += _choose_steepest(v, sign, bound, now, room, w.priority)
    return count


@inner
def _choose_steepest(
    v: Variables, sign: float, bound: Floats, now: int, heap: Ints, priority: Floats
) -> int:
    """Fill `heap` with the outsiders of highest sign * gradient that are not at `bound`."""
    for k in range(len(heap)):
        heap[k], priority[k] = -1, -np.inf
    for a in range(len(v.beta)):
        g = sign * v.gradient[a]
        if (g > priority[0]) & (v.beta[a] != bound[a]) & (v.round[a] != now):
            at, child = 0, 1
            while child < len(heap):
                child += (
                    priority[unsigned(min(child + 1, len(heap) - 1))] < priority[unsigned(child)]
                )
                if priority[unsigned(child)] >= g:
                    break
                heap[unsigned(at)] = heap[unsigned(child)]
                priority[unsigned(at)] = priority[unsigned(child)]
                at, child = child, 2 * child + 1
            heap[unsigned(at)], priority[unsigned(at)] = a, g
    count = 0
    for k in range(len(heap)):
        if heap[k] >= 0:
            heap[count], v.round[heap[k]] = heap[k], now
            count += 1
    return count


@inner
def _fill_gram(state: State, size: int, s: Scratch) -> int:
    """Returns how many rows were not in the cache."""
    v, w, n_missed = state.variables, state.working, 0
    for k in range(size):
        slot = v.slot[w.members[k]]
        if slot < 0:
            w.missed[n_missed], w.points[size + n_missed] = k, v.point[w.members[k]]
            n_missed += 1
        else:
            cached, row = state.cache.rows[slot * len(v.beta) :], w.gram[k * size :]
            for c in range(size):
                row[c] = cached[unsigned(w.members[c])]
        w.points[k] = v.point[w.members[k]]
    for c in range(0, size, SIDE):
        columns = w.points[c : min(c + SIDE, size)]
        for r in range(0, n_missed, SIDE):
            rows = w.points[size + r : size + min(r + SIDE, n_missed)]
            fill_block(state.function, state.points, rows, state.points, columns, s)
            for k in range(len(rows)):
                copy(
                    s.block[k * len(columns) :], w.gram[w.missed[r + k] * size + c :], len(columns)
                )
    return n_missed


@inner
def _give_slots(state: State) -> int:
    """List the moved members that have no row, and find them room. Returns how many moved.

    A free variable keeps its slot. They all recur in turn, so evicting the least recently used
    would evict each just before its turn.
    """
    v, w, owner, t = state.variables, state.working, state.cache.owner, state.tally[0]
    moved, t.missed, untried = 0, 0, len(owner)
    for k in range(t.members):
        a = w.members[k]
        if v.beta[a] == w.before[k]:
            continue
        moved += 1
        if v.slot[a] >= 0:
            continue
        w.missed[t.missed], w.points[t.missed] = k, v.point[a]
        t.missed += 1
        while untried and v.slot[a] < 0:
            b = owner[t.hand]
            if b < 0 or (v.round[b] != t.rounds and not _is_free(v, b)):
                if b >= 0:
                    v.slot[b] = -1
                owner[t.hand], v.slot[a] = a, t.hand
            t.hand, untried = (t.hand + 1) % len(owner), untried - 1
    return moved


@kernel
def update_gradient(state: State, start: int, stop: int, s: Scratch) -> None:
    """Of variables start..stop, for the round's moves. `start` is a multiple of SIDE."""
    v, w, t = state.variables, state.working, state.tally[0]
    n, next_missed = len(v.beta), 0
    for k in range(t.members):
        a = w.members[k]
        if next_missed < t.missed and w.missed[next_missed] == k:
            next_missed += 1
        elif v.beta[a] != w.before[k]:
            row = state.cache.rows[v.slot[a] * n + start : v.slot[a] * n + stop]
            add_scaled(v.gradient[start:], w.before[k] - v.beta[a], row)
    for c in range(start, stop, SIDE):
        columns = v.point[c : min(c + SIDE, stop)]
        for r in range(0, t.missed, SIDE):
            rows = w.points[r : min(r + SIDE, t.missed)]
            fill_block(state.function, state.points, rows, state.points, columns, s)
            for m in range(len(rows)):
                k, row = w.missed[r + m], s.block[m * len(columns) : (m + 1) * len(columns)]
                a = w.members[k]
                add_scaled(v.gradient[c:], w.before[k] - v.beta[a], row)
                if v.slot[a] >= 0:
                    copy(row, state.cache.rows[v.slot[a] * n + c :], len(row))


@kernel
def compact_cache(cache: RowCache, v: Variables, kept: Ints, n_before: int) -> int:
    """After shrinking to `v`, the `kept` of the variables before. Returns the slots in use."""
    for a in range(len(kept)):
        if v.slot[a] >= 0:
            cache.owner[v.slot[a]] = a
    used = 0
    for slot in range(len(cache.owner)):
        a = cache.owner[slot]
        if a >= 0:
            old, new = cache.rows[slot * n_before :], cache.rows[used * len(kept) :]
            for c in range(len(kept)):
                new[c] = old[unsigned(kept[c])]
            cache.owner[slot] = -1
            cache.owner[used], v.slot[a] = a, used
            used += 1
    return used
