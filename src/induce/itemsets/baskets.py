"""Baskets as numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from induce.core.arrays import Ints, Longs
from induce.core.blocks import spans
from induce.core.errors import InputError, plural
from induce.core.kernel import kernel, signed, unsigned
from induce.core.vector import part

MOST_BOUGHT = 500_000_000  # items and baskets; so that places in a database fit 32 bits
STRETCH = 1 << 22  # items that a pass over the baskets takes in one call


@dataclass(frozen=True, eq=False, repr=False)
class Baskets:
    """Basket i holds `items[codes[starts[i] : starts[i + 1]]]`, and none of them twice."""

    starts: Longs
    codes: Ints
    items: pl.Series
    counts: Longs  # of the baskets that hold each item
    repeats: int = 0  # of an item in a basket, which were dropped
    read_as: str = ""  # in words, if a file or a frame was read

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def n_items(self) -> int:
        """Those that are in any basket."""
        return int(np.count_nonzero(self.counts))

    def __repr__(self) -> str:
        size = f"{plural(len(self), 'basket')} of {plural(self.n_items, 'item')}"
        repeats = f"; {plural(self.repeats, 'repeat')} of an item in a basket counted once"
        return (
            size + f", read as {self.read_as}" * bool(self.read_as) + repeats * (self.repeats > 0)
        )

    def described(self, read_as: str) -> "Baskets":
        return replace(self, read_as=read_as)

    def holding(self, item: int) -> "Baskets":
        """The baskets that hold this item, without it."""
        chosen = self.starts.searchsorted(np.flatnonzero(self.codes == item), "right") - 1
        starts, places = gathered(self.starts, chosen)
        if not len(chosen):  # a column that is declared, but never marked
            starts = np.zeros(2, np.int64)
        rename = np.arange(len(self.items), dtype=np.int32)
        rename[item] = -1
        return baskets_from(starts, self.codes[places], rename, self.items)


def starts_of(lengths: Any) -> Longs:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def gathered(starts: Longs, chosen: Longs) -> tuple[Longs, Longs]:
    """The starts of the chosen lists when put end to end, and where their elements are now."""
    lengths = starts[chosen + 1] - starts[chosen]
    new = starts_of(lengths)
    return new, np.repeat(starts[chosen] - new[:-1], lengths) + np.arange(new[-1])


def check_size(n_baskets: int, n_bought: int) -> None:
    if not n_baskets:
        raise InputError("There are no baskets.")
    if n_baskets + n_bought > MOST_BOUGHT:
        raise InputError(
            f"{n_baskets:,} baskets with {n_bought:,} items are over the limit of "
            f"{MOST_BOUGHT:,} together. Use a sample of the baskets."
        )


def stretches(starts: Longs, size: int = STRETCH) -> list[tuple[int, int]]:
    """Runs of the lists between `starts`, with about `size` elements each."""
    cuts = [0, *starts.searchsorted(np.arange(size, starts[-1], size)).tolist()]
    return list(zip(cuts, [*cuts[1:], len(starts) - 1], strict=True))


def baskets_from(starts: Longs, codes: Ints, rename: Ints, items: pl.Series) -> Baskets:
    """Code c stands for `items[rename[c]]`, or for nothing if that is -1. `codes` is taken over."""
    check_size(len(starts) - 1, len(codes))
    tidy, tally = np.zeros_like(starts), np.zeros((len(items) + 1, 2), np.int32)
    rename = np.array(rename, np.int32) + 1
    repeats = sum(_tidy(starts, codes, rename, *run, tidy, tally) for run in stretches(starts))
    return Baskets(tidy, codes[: tidy[-1]], items, tally[1:, 0].astype(np.int64), repeats)


def from_pairs(n: int, baskets: Any, codes: Any, rename: Ints, items: pl.Series) -> Baskets:
    """From the basket, below n, and the code of each purchase. The code -1 is no item."""
    check_size(n, len(codes))
    pieces = spans(len(codes), max(STRETCH, n))
    sizes = sum((np.bincount(baskets[span], minlength=n) for span in pieces), np.zeros(n, np.int64))
    starts, grouped = starts_of(sizes), np.empty(len(codes), np.int32)
    free = starts.copy()
    for span in pieces:
        _group(baskets[span].astype(np.int32), codes[span].astype(np.int32) + 1, free, grouped)
    return baskets_from(starts, grouped, np.insert(rename, 0, -1), items)


@kernel
def _group(baskets: Ints, codes: Ints, free: Longs, grouped: Ints) -> None:
    for k in range(len(codes)):
        grouped[free[baskets[k]]] = codes[k]
        free[baskets[k]] += 1


@kernel
def _tidy(
    starts: Longs, codes: Ints, rename: Ints, first: int, stop: int, tidy: Longs, tally: Ints
) -> int:
    """Rename in place and drop repeats, which are counted. Row 1 + c of `tally` has the count of
    item c, and the last basket that held it."""
    end, repeats = tidy[first], 0
    for i in range(first, stop):
        for code in part(codes, starts[i], starts[i + 1] - starts[i]):
            row = rename[unsigned(code)]
            if row and tally[unsigned(row), 1] != i + 1:
                tally[unsigned(row), 0] += 1
                tally[unsigned(row), 1] = i + 1
                codes[unsigned(end)] = row - 1
                end += 1
            else:
                repeats += signed(row > 0)
        tidy[i + 1] = end
    return repeats
