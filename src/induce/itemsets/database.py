"""The database that a search starts from."""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Ints, Longs, Records
from induce.itemsets.baskets import Baskets, stretches
from induce.itemsets.rows import COLUMN, HEAD, add_baskets, new_sieve, random_keys


class Database(NamedTuple):
    columns: Records
    cells: Ints  # the rows, and room for their occurrence lists
    end: int  # of the rows
    keys: Longs  # for sieves


def commonest_first(baskets: Baskets, min_count: int) -> Longs:
    """The frequent items."""
    frequent = np.flatnonzero(baskets.counts >= min_count)
    return frequent[np.argsort(-baskets.counts[frequent], kind="stable")]


def database_of(baskets: Baskets, items: Longs, least: int) -> Database:
    """The baskets that hold `least` of `items`, cut down to those."""
    columns = np.zeros(len(items), COLUMN)
    columns["code"], columns["count"] = items, baskets.counts[items]
    sieve = new_sieve(len(baskets.items), random_keys(len(items)), len(baskets))
    sieve.place[items], sieve.slots[:] = np.arange(len(items)), -1
    bought = int(baskets.counts[items].sum())
    cells, end = np.empty(2 * bought + HEAD * (min(len(baskets), bought) + 2), np.int32), 0
    for first, stop in stretches(baskets.starts):
        end = add_baskets(baskets.starts[first : stop + 1], baskets.codes, sieve, least, cells, end)
    return Database(columns, cells, end, sieve.keys)
