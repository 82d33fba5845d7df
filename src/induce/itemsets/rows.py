"""A database as rows: baskets cut down to the items that still matter, with equal ones merged.

Rows lie end to end in one array, each as its weight, its length and its items. The items are
numbered from 0, as the columns of the database are. The *active* ones, which may extend an
itemset, come first; the rest serve only to show that an itemset is not closed or not maximal.
Under the rows are the occurrence lists: for each active item, the places of its rows.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Ints, Longs, Records, record
from induce.core.kernel import inner, kernel, signed, unsigned, view
from induce.core.vector import part, prefetch

HEAD = 2  # cells before a row's items
AHEAD = 8  # rows, by which memory is asked for before it is needed
MOST_SLOTS = 1 << 17  # so that the search for equal rows stays in the cache

# An item's occurrence list or bitset starts `at`. `n_rows` is the length of the one, or the weight
# of the other, which lacks rows that were too short to keep. `volume` is the cells in its rows.
COLUMN = record(code=np.int32, count=np.int32, at=np.int64, n_rows=np.int64, volume=np.int64)


class Sieve(NamedTuple):
    """The means to make one database from another."""

    place: Ints  # each item's new number, or -1 if it is dropped
    keys: Longs  # random, for each new number; a row's key is their exclusive or
    slots: Longs  # the high half of a key, and the place of the last row that had it
    marks: Ints  # zeros, for each new number


def random_keys(n: int, seed: int = 0) -> Longs:
    if n <= 1 << 12 and not seed:
        return _few_keys()[:n]
    return np.random.default_rng(seed).integers(1 << 63, size=n)


@cache
def _few_keys() -> Longs:
    return np.random.default_rng(0).integers(1 << 63, size=1 << 12)


def new_sieve(n_old: int, keys: Longs, n_rows: int) -> Sieve:
    slots = np.empty(min(1 << int(2 * n_rows).bit_length(), MOST_SLOTS), np.int64)
    return Sieve(np.full(n_old, -1, np.int32), keys, slots, np.zeros(len(keys), np.int32))


@view
def items_at(rows: Ints, at: int) -> Ints:
    return part(rows, at + HEAD, signed(rows[unsigned(at + 1)]))


@inner
def _add_row(
    items: Ints,
    weight: int,
    sieve: Sieve,
    slots: Longs,
    n_active: int,
    least: int,
    rows: Ints,
    end: int,
) -> int:
    """Append what the sieve leaves of a row, if `least` active items are left. Returns the end."""
    stop = end + HEAD
    for item in items:
        new = sieve.place[unsigned(item)]
        rows[unsigned(stop)] = new
        stop += signed(new >= 0)
    kept = part(rows, end + HEAD, stop - end - HEAD)
    if len(kept) < least:
        return end
    key = active = 0
    for item in kept:
        key ^= sieve.keys[unsigned(item)]
        active += signed(item < n_active)
    if active < least:
        return end
    slot = unsigned(key & len(slots) - 1)
    other = slots[slot] ^ (key >> 32 << 32)
    if other >> 32 == 0 and _same(kept, items_at(rows, other), sieve.marks):
        rows[unsigned(other)] += weight
        return end
    slots[slot] = key >> 32 << 32 | end
    rows[unsigned(end)], rows[unsigned(end + 1)] = weight, len(kept)
    return stop


@inner
def _same(one: Ints, other: Ints, marks: Ints) -> bool:
    if len(one) != len(other):
        return False
    differ = False
    for k in range(len(one)):
        differ |= one[k] != other[k]
    if not differ:
        return True
    shared = 0  # they may be in another order
    for item in one:
        marks[unsigned(item)] = 1
    for item in other:
        shared += marks[unsigned(item)]
    for item in one:
        marks[unsigned(item)] = 0
    return shared == len(one)


@kernel
def add_baskets(starts: Longs, codes: Ints, sieve: Sieve, least: int, rows: Ints, end: int) -> int:
    """Append the baskets between `starts`, with every item active. Returns the new end."""
    for i in range(len(starts) - 1):
        basket = part(codes, starts[i], starts[i + 1] - starts[i])
        end = _add_row(basket, 1, sieve, sieve.slots, len(sieve.keys), least, rows, end)
    return end


@kernel
def project(old: Ints, places: Ints, sieve: Sieve, n_active: int, least: int, rows: Ints) -> int:
    """Fill `rows` from the old ones at `places`. Returns the cells used."""
    n_slots = 2
    while n_slots < min(2 * len(places), len(sieve.slots)):
        n_slots *= 2
    slots, end = part(sieve.slots, 0, n_slots), 0
    for slot in range(n_slots):
        slots[slot] = -1
    for r in range(len(places)):
        prefetch(old, signed(places[min(r + AHEAD, len(places) - 1)]))
        at = signed(places[r])
        end = _add_row(
            items_at(old, at), old[unsigned(at)], sieve, slots, n_active, least, rows, end
        )
    return end


@inner
def deliver(rows: Ints, places: Ints, min_count: int, counts: Ints, frequent: Ints) -> int:
    """Add the weights of the rows at `places` to the counts of their items: the direct count of
    pairs. Lists the items that reach `min_count`, and returns how many they are."""
    n = 0
    for r in range(len(places)):
        ahead = signed(places[min(r + AHEAD, len(places) - 1)])
        prefetch(rows, ahead)
        prefetch(rows, ahead + 15)
        at = signed(places[r])
        weight = signed(rows[unsigned(at)])
        for item in items_at(rows, at):
            count = counts[unsigned(item)] + weight
            counts[unsigned(item)] = count
            if (count - min_count) & (2**62 - 1) < weight:  # just reached, in one branch
                frequent[n] = item
                n += 1
    return n


@inner
def forget(rows: Ints, places: Ints, volume: int, counts: Ints) -> None:
    """Undo `deliver`, by the shorter way."""
    if len(counts) < 16 * volume:
        for item in range(len(counts)):
            counts[item] = 0
    else:
        for at in places:
            for item in items_at(rows, signed(at)):
                counts[unsigned(item)] = 0


@kernel
def list_occurrences(cells: Ints, end: int, active: Records) -> int:
    """Write the occurrence lists under the rows, which stop at `end`. Returns their own end."""
    for j in range(len(active)):
        active[j].n_rows = active[j].volume = 0
    at = 0
    while at < end:
        items = items_at(cells, at)
        for item in items:
            if item < len(active):
                active[unsigned(item)].n_rows += 1
                active[unsigned(item)].volume += HEAD + len(items)
        at += HEAD + len(items)
    top = end
    for j in range(len(active)):
        active[j].at = top
        top += active[j].n_rows
    at = 0
    while at < end:
        items = items_at(cells, at)
        for item in items:
            if item < len(active):
                column = active[unsigned(item)]
                cells[unsigned(column.at)] = at
                column.at += 1
        at += HEAD + len(items)
    for j in range(len(active)):
        active[j].at -= active[j].n_rows
    return top
