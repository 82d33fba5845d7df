"""Numbering the items in lists of Python objects.

On dense data this is most of the job, and a kernel does it several times faster than a dict can.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from induce.core import cpython as py
from induce.core.arrays import Ints, Longs, Records, record
from induce.core.blocks import spans
from induce.core.errors import InputError, shown
from induce.core.frames import is_missing
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.itemsets.baskets import Baskets, baskets_from, check_size
from induce.itemsets.items import as_items

SLOT = record(key=np.int64, address=np.int64, code=np.int32, kind=np.int32)
EMPTY, INT, STR, OTHER = range(4)
STRETCH = 1 << 20  # baskets measured, or items numbered, in one call
_PLAIN = list, tuple, set, frozenset  # baskets that the kernels read


class Objects(NamedTuple):
    """Addresses."""

    baskets: int  # a list that only we can change
    met: int  # a list of the items met so far, which keeps them alive
    list_type: int
    tuple_type: int
    set_type: int
    frozenset_type: int
    int_type: int
    str_type: int


def from_objects(given: Iterable[Any]) -> Baskets:
    baskets, met = list(given), list[Any]()
    objects = Objects(*map(id, (baskets, met, *_PLAIN, int, str)))
    starts = np.zeros(len(baskets) + 1, np.int64)
    for span in spans(len(baskets), STRETCH):
        if not _measure(objects, span.start, span.stop, starts):
            baskets[span] = map(_as_list, baskets[span])
            _measure(objects, span.start, span.stop, starts)
    check_size(len(baskets), int(starts[-1]))
    codes, slots = np.empty(starts[-1], np.int32), np.zeros(1 << 11, SLOT)
    done = forgotten = 0
    while done < len(codes):
        if 2 * (len(met) - forgotten) >= len(slots):  # `as_items` joins those that are met again
            slots, forgotten = np.zeros(8 * len(slots), SLOT), len(met)
        basket = int(starts.searchsorted(done, "right")) - 1
        most = forgotten + len(slots) // 2
        if (done := _number(objects, starts, basket, done, codes, slots, most)) < 0:
            raise _unreadable(baskets, -1 - done)
    return baskets_from(starts, codes, *as_items(met))


def _as_list(basket: Any) -> Any:
    if type(basket) in _PLAIN:
        return basket
    if isinstance(basket, np.ndarray) and basket.ndim == 1:
        return basket.tolist()
    if isinstance(basket, str | bytes):
        raise InputError(
            f"The basket {shown(basket)} is one text. Split it into a list of items, as by "
            "basket.split(',')."
        )
    if isinstance(basket, Mapping):
        raise InputError("A basket is a mapping. Give its keys, or make a frame of the records.")
    if isinstance(basket, Iterable):
        return list(basket)
    if not is_missing(basket):
        raise InputError(f"A basket must be a list of items, not {shown(basket)}.")
    return ()


def _unreadable(baskets: list[Any], i: int) -> InputError:
    for item in baskets[i]:
        try:
            hash(item)
        except Exception:
            return InputError(
                f"Basket {i:,} holds the {type(item).__name__} {shown(item)}, which cannot be an "
                "item. Items are text or numbers."
            )
    return InputError(f"Basket {i:,} was changed while it was being read.")


@kernel
def _measure(objects: Objects, first: int, stop: int, starts: Longs) -> bool:
    """Fill in `starts`. False if a basket is not of a plain type."""
    gil = py.take_gil()
    plain = True
    for i in range(first, stop):
        basket = py.item_of(objects.baskets, True, i)
        kind = py.type_of(basket)
        plain = kind == objects.list_type or kind == objects.tuple_type
        plain = plain or kind == objects.set_type or kind == objects.frozenset_type
        if not plain:
            break
        starts[i + 1] = starts[i] + py.size_of(basket)
    py.release_gil(gil)
    return plain


@kernel
def _number(
    objects: Objects, starts: Longs, i: int, at: int, codes: Ints, slots: Records, most: int
) -> int:
    """Go on from `codes[at]`, in basket i, until `most` items are met. Returns the next place,
    or -1 - i if basket i cannot be read."""
    gil = py.take_gil()
    stop, n_met = min(at + STRETCH, len(codes)), py.size_of(objects.met)
    while 0 <= at < stop and n_met < most:
        basket = py.item_of(objects.baskets, True, i)
        is_list = py.type_of(basket) == objects.list_type
        basket = basket if is_list else py.as_tuple(basket)
        start, end = starts[i], min(starts[i + 1], stop)
        if not basket:
            at = -1 - i
            break
        while at < end and n_met < most:
            item = py.item_of(basket, is_list, at - start)
            code = _code_of(objects, item, slots, n_met) if item else -1
            if code < 0:
                at = -1 - i
                break
            codes[unsigned(at)] = code
            n_met += code == n_met
            at += 1
        if not is_list:
            py.let_go(basket)
        i += 1
    py.clear_error()
    py.release_gil(gil)
    return at


@inner
def _code_of(objects: Objects, item: int, slots: Records, new: int) -> int:
    """The code of an equal item that was met, or else `new`; -1 if Python fails."""
    if py.type_of(item) == objects.int_type:
        key = py.value_of_int(item)
        if key != -1:
            return _probe(objects, item, key, INT, slots, new)
        py.clear_error()  # it may be too large to be its own key
    elif py.type_of(item) == objects.str_type:
        return _probe(objects, item, py.hash_of(item), STR, slots, new)
    py.hold(item)  # its own __hash__ or __eq__ might take it from its basket
    key = py.hash_of(item)
    code = -1 if key == -1 else _probe(objects, item, key, OTHER, slots, new)
    py.let_go(item)
    return code


@inner
def _probe(objects: Objects, item: int, key: int, kind: int, slots: Records, new: int) -> int:
    at = key  # so that neighbouring numbers never collide
    while True:
        slot = slots[unsigned(at & len(slots) - 1)]
        if slot.kind == kind and slot.key == key and _is_equal(slot.address, item, kind):
            return signed(slot.code)
        if slot.kind == EMPTY:
            slot.key, slot.address, slot.code, slot.kind = key, item, new, kind
            return -1 if py.list_append(objects.met, item) else new
        at += ((key ^ key >> 31) & 0x7FFFFFFF) * 0x9E3779B1 >> 24 | 1


@inner
def _is_equal(one: int, other: int, kind: int) -> bool:
    """Of two objects with the same key."""
    if kind == INT or one == other:
        return True
    if kind == STR:
        return py.compare_texts(one, other) == 0
    equal = py.compare(one, other, py.EQUAL) > 0
    py.clear_error()
    return equal
