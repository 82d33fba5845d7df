"""Itemsets as the search reports them, and written out one by one.

A report stands for every itemset made of its required items and any of its optional ones. So the
size of the result is known, and can be refused, before any of it is written.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from induce.core.arrays import Floats, Ints, Longs, Records
from induce.core.blocks import Executor
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.vector import part, prefetch
from induce.itemsets.baskets import gathered, starts_of, stretches
from induce.itemsets.descent import FOUND


class Lengths(NamedTuple):
    least: int
    most: int
    each: int = 2**62  # the most itemsets of one length that a report gives: its first in order


class Sets(NamedTuple):
    """Itemset i is `codes[starts[i] : starts[i + 1]]`, ascending."""

    starts: Longs
    codes: Ints
    counts: Longs

    def take(self, chosen: Longs) -> "Sets":
        starts, places = gathered(self.starts, chosen)
        return Sets(starts, self.codes[places], self.counts[chosen])


class Found(NamedTuple):
    reports: Records
    written: Ints  # for each in turn, twice the code of each item, plus 1 if it is optional

    @classmethod
    def of(cls, sets: Ints | Longs, counts: Longs) -> Self:
        """From a row of codes for each itemset."""
        reports = np.zeros(len(sets), FOUND)
        reports["count"], reports["length"] = counts, sets.shape[1]
        return cls(reports, 2 * np.sort(sets, axis=1).astype(np.int32).ravel())

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> Self:
        # As plain integers, since NumPy copies records one field at a time.
        reports = np.concatenate(
            [np.empty(0, np.int32), *(p.reports.view(np.int32) for p in parts)]
        )
        written = np.concatenate([np.empty(0, np.int32), *(p.written for p in parts)])
        return cls(reports.view(FOUND), written)

    def where(self, keep: np.ndarray) -> "Found":
        return Found(self.reports[keep], self.written[np.repeat(keep, self.reports["length"])])

    def sizes(self, lengths: Lengths) -> Floats:
        """Two rows: the itemsets that each report stands for, and the items in them."""
        sizes = np.empty((2, len(self.reports)))
        _measure(self.reports, *lengths, sizes)
        return sizes

    def kth_count(self, k: int, lengths: Lengths) -> int:
        """The count of the k-th commonest itemset, or 0 if there are fewer."""
        order = np.argsort(-self.reports["count"])
        place = self.sizes(lengths)[0][order].cumsum().searchsorted(k)
        return int(self.reports["count"][order[place]]) if place < len(order) else 0

    def expand(self, lengths: Lengths, executor: Executor) -> Sets:
        """The commonest first."""
        counts = self.reports["count"]
        below = counts.max(initial=0) - counts
        order = np.argsort(below.astype(np.min_scalar_type(below.max(initial=0))), kind="stable")
        first_set, first_code = (starts_of(n.astype(np.int64)[order]) for n in self.sizes(lengths))
        n, places = first_set[-1], starts_of(self.reports["length"])
        sets = Sets(
            np.zeros(n + 1, np.int64), np.empty(first_code[-1], np.int32), np.empty(n, np.int64)
        )
        longest = self.reports["length"].max(initial=0)

        def write(run: tuple[int, int]) -> None:
            first, stop = run
            scratch = np.empty((3, longest + 2), np.int32)
            start = first_set[first], first_code[first]
            _expand(self, places, order[first:stop], *lengths, sets, *start, scratch)

        executor.map(write, stretches(first_code, 1 << 18))
        return sets


@kernel
def _measure(reports: Records, least: int, most: int, each: int, sizes: Floats) -> None:
    for i in range(len(reports)):
        optional = signed(reports[i].n_optional)
        required = reports[i].length - optional
        ways, n_sets, n_codes = 1.0, 0.0, 0.0
        for taken in range(min(optional, most - required) + 1):
            if required + taken >= least:
                n_sets += ways
                n_codes += ways * (required + taken)
            ways = _choose(optional, taken + 1)
            ways = min(ways, each) if each < 2**62 else ways
            if n_sets > 1e30:
                break
        sizes[0, i], sizes[1, i] = n_sets, n_codes


@inner
def _choose(n: int, k: int) -> float:
    """Exact wherever the result could be written out, and never infinite."""
    ways = 1.0
    for j in range(min(k, n - k)):
        ways = ways * (n - j) / (j + 1)
        if ways > 1e30:
            break
    return ways


@kernel
def _expand(
    found: Found,
    places: Longs,
    order: Longs,
    least: int,
    most: int,
    each: int,
    sets: Sets,
    i: int,
    at: int,
    scratch: Ints,
) -> None:
    """Write the itemsets of the reports in `order`, from itemset i and code `at` on."""
    required, optional, chosen = scratch[0], scratch[1], scratch[2]
    for r in range(len(order)):
        prefetch(places, order[min(r + 16, len(order) - 1)])
        prefetch(found.reports, order[min(r + 8, len(order) - 1)])
        prefetch(found.written, places[order[min(r + 8, len(order) - 1)]])
        report, n_required, n_optional = found.reports[order[r]], 0, 0
        for entry in part(found.written, places[order[r]], signed(report.length)):
            required[unsigned(n_required)] = optional[unsigned(n_optional)] = entry >> 1
            n_optional += entry & 1
            n_required += 1 - (entry & 1)
        for taken in range(max(0, least - n_required), min(n_optional, most - n_required) + 1):
            for k in range(taken):
                chosen[k] = k
            for _ in range(each):
                out = part(sets.codes, at, n_required + taken)
                _merge(required, n_required, optional, part(chosen, 0, taken), out)
                at += len(out)
                sets.counts[i], sets.starts[i + 1] = report.count, at
                i += 1
                if not _advance(chosen, taken, n_optional):
                    break


@inner
def _merge(required: Ints, n_required: int, optional: Ints, chosen: Ints, out: Ints) -> None:
    a = 0
    for b in range(len(chosen)):
        item = optional[unsigned(chosen[b])]
        while a < n_required and required[unsigned(a)] < item:
            out[unsigned(a + b)] = required[unsigned(a)]
            a += 1
        out[unsigned(a + b)] = item
    for k in range(a, n_required):
        out[unsigned(k + len(chosen))] = required[unsigned(k)]


@inner
def _advance(chosen: Ints, k: int, n: int) -> bool:
    """To the next combination of k among n. False after the last."""
    j = k - 1
    while j >= 0 and chosen[j] == n - k + j:
        j -= 1
    if j >= 0:
        chosen[j] += 1
        for later in range(j + 1, k):
            chosen[later] = chosen[later - 1] + 1
    return j >= 0
