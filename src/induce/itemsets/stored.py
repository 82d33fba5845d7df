"""Columns of lists of items, in a saved file."""

import numpy as np
import polars as pl

from induce.core.arrays import Ints, Longs
from induce.core.state import State, array_of, require
from induce.itemsets.baskets import starts_of
from induce.itemsets.items import distinct

_TYPES = {"text": pl.String, "whole": pl.Int64, "number": pl.Float64}


def lists_to_state(lists: pl.Series) -> State:
    codes, items = distinct(lists.explode(empty_as_null=False))
    kind = next(name for name, dtype in _TYPES.items() if items.dtype == dtype)
    lengths = lists.list.len().to_numpy().astype(np.int32)
    return {"type": kind, "items": items.to_list(), "lengths": lengths, "codes": codes}


def lists_from_state(state: State) -> tuple[pl.Series, Longs, Ints]:
    items = pl.Series("item", state["items"], _TYPES[state["type"]])
    lengths = array_of(state, "lengths", np.int32, None)
    require(lengths > 0, "a list of items is empty")
    starts = starts_of(lengths)
    codes = array_of(state, "codes", np.int32, starts[-1])
    require((codes >= 0) & (codes < len(items)), "an item is out of range")
    ascends = np.diff(codes, prepend=-1) > 0
    ascends[starts[:-1]] = True
    require(ascends, "an item is repeated")
    return items, starts, codes
