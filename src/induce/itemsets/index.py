"""Finding an itemset by its key, the exclusive or of a random number for each of its items."""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Longs, Records, record
from induce.core.errors import InputError
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.vector import part, prefetch
from induce.itemsets.baskets import stretches
from induce.itemsets.found import Sets
from induce.itemsets.rows import random_keys

SLOT = record(key=np.int64, count=np.int32, place=np.int32)


class Index(NamedTuple):
    """No two of the itemsets have the same key, so one that is there is never mistaken."""

    item_keys: Longs
    keys: Longs  # of the itemsets
    slots: Records  # an empty one has the count 0


def index_of(sets: Sets, n_items: int) -> Index:
    n = len(sets.counts)
    for seed in range(8):
        slots = np.zeros(1 << (3 * n // 2).bit_length(), SLOT)
        index = Index(random_keys(n_items, seed), np.empty(n, np.int64), slots)
        if all(_insert(index, sets, *run) for run in stretches(sets.starts)):
            return index
    raise InputError("An itemset is listed twice. Give association_rules the baskets.")


def places_of(index: Index, keys: Longs) -> Longs:
    """-1 for a key that is absent."""
    places = np.empty(len(keys), np.int64)
    _find(index.slots, keys, places)
    return places


@inner
def slot_of(slots: Records, key: int) -> int:
    """The one that has the key, or else the one that would."""
    at = key & len(slots) - 1
    while slots[unsigned(at)].key != key and slots[unsigned(at)].count:
        at = at + 1 & len(slots) - 1
    return at


@kernel
def _insert(index: Index, sets: Sets, first: int, stop: int) -> bool:
    for i in range(first, stop):
        key = 0
        for item in part(sets.codes, sets.starts[i], sets.starts[i + 1] - sets.starts[i]):
            key ^= index.item_keys[unsigned(item)]
        index.keys[i] = key
    for i in range(first, stop):
        prefetch(index.slots, index.keys[min(i + 16, stop - 1)] & len(index.slots) - 1)
        slot = index.slots[slot_of(index.slots, index.keys[i])]
        if slot.count:
            return False
        slot.key, slot.count, slot.place = index.keys[i], sets.counts[i], i
    return True


@kernel
def _find(slots: Records, keys: Longs, places: Longs) -> None:
    for i in range(len(keys)):
        slot = slots[slot_of(slots, keys[i])]
        places[i] = signed(slot.place) if slot.count else -1
