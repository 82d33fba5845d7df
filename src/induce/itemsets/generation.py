"""From itemsets to rules: Agrawal and Srikant's ap-genrules, depth first.

Moving an item to the right of a rule cannot raise its confidence. So a consequent is tried only
if it is made of items that pass alone, and is extended only if it passes.
"""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Floats, Ints, Longs, Record, Records, record
from induce.core.bits import pop_lowest
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.vector import part, prefetch
from induce.itemsets.fisher import p_value
from induce.itemsets.found import Sets
from induce.itemsets.index import Index, slot_of

LONGEST = 40  # items; a list that has every subset of so many cannot be held
WORK = 1 << 20  # look-ups in one call

# `right` has a bit for each item of the itemset that is in the consequent.
# a and b are the counts of the two sides.
RULE = record(
    right=np.int64,
    p=np.float64,
    itemset=np.int32,
    a=np.int32,
    b=np.int32,
    length=np.int16,
    on_right=np.int16,
)
TEST = record(both=np.int32, a=np.int32, b=np.int32, p=np.float64)
TALLY = record(
    **dict.fromkeys(
        ["rules", "confident", "weak", "insignificant", "redundant", "unsound", "work"], np.int64
    )
)


class Wanted(NamedTuple):
    n_baskets: int
    numerator: int  # of the least confidence
    denominator: int
    max_consequent: int
    may_follow: Flags  # whether each item may be on the right
    min_lift: float
    significance: float
    corrections: Floats  # of the p-value, by the rule's length
    keep_redundant: bool


class Room(NamedTuple):
    tally: Records  # (1,)
    rules: Records
    tests: Records  # the last p-values; on dense data most rules share their counts with others
    keys: Longs  # of the itemset's items
    passed: Longs  # the places of those that pass as consequents
    stack: Longs  # (LONGEST, 3): a consequent's next candidate, its bits and its key


def new_room(n_sets: int) -> Room:
    size = 1 << min(n_sets.bit_length() + 2, 15)
    longs = (np.empty(shape, np.int64) for shape in (LONGEST, LONGEST, (LONGEST + 1, 3)))
    return Room(np.zeros(1, TALLY), np.empty(size, RULE), np.zeros(size, TEST), *longs)


@kernel
def generate(sets: Sets, index: Index, wanted: Wanted, room: Room, i: int, stop: int) -> int:
    """The rules of itemset i and those after it, while there is room. Returns the next itemset."""
    tally = room.tally[0]
    tally.work = 0
    while i < stop and tally.work < WORK:
        items = part(sets.codes, sets.starts[i], sets.starts[i + 1] - sets.starts[i])
        if i + 1 < stop:
            for at in range(sets.starts[i + 1], sets.starts[i + 2]):
                key = index.keys[i + 1] ^ index.item_keys[unsigned(sets.codes[at])]
                prefetch(index.slots, key & len(index.slots) - 1)
        n_passed = _single_consequents(items, index.keys[i], sets.counts[i], index, wanted, room)
        most, ways = 0, 1
        for size in range(min(n_passed, wanted.max_consequent)):
            ways = ways * (n_passed - size) // (size + 1)
            most += ways
        if tally.rules + most > len(room.rules):
            break
        _consequents(i, len(items), n_passed, sets.counts[i], index, wanted, room)
        tally.work += len(items)
        i += 1
    return i


@inner
def _count_of(index: Index, key: int) -> int:
    return signed(index.slots[unsigned(slot_of(index.slots, key))].count)


@inner
def _is_confident(count: int, n_left: int, wanted: Wanted) -> bool:
    return count * wanted.denominator >= wanted.numerator * n_left


@inner
def _single_consequents(
    items: Ints, key: int, count: int, index: Index, wanted: Wanted, room: Room
) -> int:
    n_passed = 0
    for k in range(len(items)):
        room.keys[k] = index.item_keys[unsigned(items[k])]
        if wanted.may_follow[unsigned(items[k])] and len(items) > 1:
            room.passed[n_passed] = k
            n_passed += _is_confident(count, _count_of(index, key ^ room.keys[k]), wanted)
    return n_passed


@inner
def _consequents(
    i: int, length: int, n_passed: int, count: int, index: Index, wanted: Wanted, room: Room
) -> None:
    stack, most, depth = room.stack, min(wanted.max_consequent, length - 1), 0
    stack[0, 0] = stack[0, 1] = stack[0, 2] = 0
    while depth >= 0:
        candidate = stack[depth, 0]
        if candidate == n_passed:
            depth -= 1
            continue
        stack[depth, 0] += 1
        k = room.passed[candidate]
        right, right_key = stack[depth, 1] | 1 << k, stack[depth, 2] ^ room.keys[k]
        n_left = _count_of(index, index.keys[i] ^ right_key)
        room.tally[0].work += 1
        if _is_confident(count, n_left, wanted):
            rule = room.rules[room.tally[0].rules]
            rule.itemset, rule.right, rule.length, rule.on_right = i, right, length, depth + 1
            rule.a, rule.b = n_left, _count_of(index, right_key)
            _judge(rule, length, count, right_key, index, wanted, room)
            if depth + 1 < most:
                depth += 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = candidate + 1, right, right_key


@inner
def _judge(
    rule: Record, length: int, count: int, right_key: int, index: Index, wanted: Wanted, room: Room
) -> None:
    """Keep the rule, or count the reason why not."""
    tally, a, b = room.tally[0], signed(rule.a), signed(rule.b)
    tally.confident += 1
    if min(a, b) < count or a + b - count > wanted.n_baskets:  # the itemsets came from a bad file
        tally.unsound += 1
        return
    if count * wanted.n_baskets / (a * b) < wanted.min_lift:
        tally.weak += 1
        return
    mixed = (count * 0x3779B1 + a * 0x2BCA77 + b * 0x32AE3D) >> 5
    test = room.tests[unsigned(mixed & len(room.tests) - 1)]
    if test.both != count or test.a != a or test.b != b:
        test.both, test.a, test.b, test.p = count, a, b, p_value(count, a, b, wanted.n_baskets)
        tally.work += 20
    rule.p = test.p
    left = (1 << length) - 1 ^ rule.right
    if not _is_significant(rule.p, length, wanted):
        tally.insignificant += 1
    elif wanted.keep_redundant or not (
        _has_freeloader(rule, left, right_key, count, index, wanted, room)
        or _is_redundant(left, right_key, count, a, index, room)
    ):
        tally.rules += 1
    else:
        tally.redundant += 1


@inner
def _is_significant(p: float, length: int, wanted: Wanted) -> bool:
    return bool(min(p * wanted.corrections[length], 1.0) <= wanted.significance)


@inner
def _has_freeloader(
    rule: Record, left: int, right_key: int, count: int, index: Index, wanted: Wanted, room: Room
) -> bool:
    """Webb's test: among the baskets with the rest of the antecedent, each of its items must go
    with the consequent significantly. Any item at all raises the confidence half the time."""
    items = left if left - 1 & left and wanted.significance < 1 else 0
    while items:
        k, items = pop_lowest(items)
        without = index.keys[rule.itemset] ^ room.keys[k]
        b, n = _count_of(index, without), _count_of(index, without ^ right_key)
        room.tally[0].work += 20
        if count * n <= rule.a * b or b < count:
            return True
        if not _is_significant(p_value(count, rule.a, b, n), rule.length, wanted):
            return True
    return False


@inner
def _is_redundant(
    left: int, right_key: int, count: int, n_left: int, index: Index, room: Room
) -> bool:
    """Whether a part of the antecedent is as confident: Bayardo's improvement is not positive."""
    subset = left - 1 & left
    while subset:
        key, bits = 0, subset
        while bits:
            k, bits = pop_lowest(bits)
            key ^= room.keys[k]
        room.tally[0].work += 2
        if _count_of(index, key ^ right_key) * n_left >= count * _count_of(index, key):
            return True
        subset = subset - 1 & left
    return False


@kernel
def write_sides(sets: Sets, rules: Records, left: Ints, right: Ints) -> None:
    """The codes of the antecedents and of the consequents, end to end. Each needs a spare cell."""
    a = b = 0
    for r in range(len(rules)):
        i, bits = rules[r].itemset, rules[r].right
        for item in part(sets.codes, sets.starts[i], sets.starts[i + 1] - sets.starts[i]):
            left[unsigned(a)] = right[unsigned(b)] = item
            a, b, bits = a + 1 - (bits & 1), b + (bits & 1), bits >> 1
