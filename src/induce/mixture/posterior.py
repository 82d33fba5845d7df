"""Bayes' rule on a tile. Its table is (panels, components, LANES): eight rows abreast."""

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.kernel import inner, kernel, unsigned
from induce.core.simd import (
    LANES,
    any_above,
    every,
    exp,
    fused,
    if_above,
    increase,
    load,
    log,
    spread,
    store,
    total,
)

NEGLIGIBLE = 2.0**-50  # a responsibility that is lost in the rounding of its row's sum
LOG_NEGLIGIBLE = -36.0  # lower still
_LOWEST = -1e300  # in place of log 0, so that differences are never NaN


def as_table(by_row: Floats, table: Floats) -> None:
    """Fill a tile's table from (rows, components)."""
    whole = np.zeros((len(table) * LANES, table.shape[1]))
    whole[: len(by_row)] = by_row
    table[:] = whole.reshape(len(table), LANES, -1).transpose(0, 2, 1)


def by_row(table: Floats) -> Floats:
    return table.transpose(0, 2, 1).reshape(-1, table.shape[1])


@kernel
def begin(table: Floats, log_weights: Floats) -> None:
    for p in range(len(table)):
        for c in range(len(log_weights)):
            store(table, (p, c, 0), spread(log_weights, (c,)))


@kernel
def normalise(table: Floats, log_densities: Floats, least: float) -> None:
    """From log joint densities to responsibilities, and each row's log density.

    A panel's responsibilities that are all below exp(least) are taken to be 0.
    """
    k = table.shape[1]
    for p in range(len(table)):
        top, mass = every(_LOWEST), every(0.0)
        for c in range(k):
            x = load(table, (p, c, 0))
            top = if_above(x, top, x, top)
        for c in range(k):
            x = load(table, (p, c, 0))
            x = if_above(x, _LOWEST, x, _LOWEST) - top
            share = exp(x) if any_above(x, least) else every(0.0)
            store(table, (p, c, 0), share)
            mass = mass + share
        store(log_densities, (p, 0), top + log(mass))
        scale = 1.0 / mass
        for c in range(k):
            store(table, (p, c, 0), load(table, (p, c, 0)) * scale)


@kernel
def find_best(table: Floats, tops: Floats, best: Floats, harden: bool) -> None:
    """Each row's greatest entry, and the first component with it, which may then take the row."""
    for p in range(len(table)):
        top, winner = load(table, (p, 0, 0)), every(0.0)
        for c in range(1, table.shape[1]):
            x = load(table, (p, c, 0))
            winner, top = if_above(x, top, float(c), winner), if_above(x, top, x, top)
        store(tops, (p, 0), top)
        store(best, (p, 0), winner)
        for c in range(table.shape[1] if harden else 0):
            off = winner - float(c)
            store(table, (p, c, 0), if_above(off * off, 0.0, 0.0, 1.0))


@kernel
def weigh(table: Floats, weights: Floats, log_densities: Floats, counts: Floats) -> float:
    """From responsibilities to shares of the rows' weights. Returns the log-likelihood."""
    for c in range(table.shape[1]):
        count = every(0.0)
        for p in range(len(table)):
            share = load(table, (p, c, 0))
            share = if_above(share, NEGLIGIBLE, share * load(weights, (p, 0)), 0.0)
            store(table, (p, c, 0), share)
            count = count + share
        counts[c] += total(count)
    summed = every(0.0)
    for p in range(len(table)):
        weight = load(weights, (p, 0))
        summed = if_above(weight, 0.0, fused(weight, load(log_densities, (p, 0)), summed), summed)
    return total(summed)


@kernel
def pool(table: Floats, groups: Longs, pooled: Floats) -> None:
    """Add up the components of each group."""
    for p in range(len(table)):
        for g in range(pooled.shape[1]):
            store(pooled, (p, g, 0), every(0.0))
        for c in range(len(groups)):
            increase(pooled, (p, groups[c], 0), load(table, (p, c, 0)))


@kernel
def write_rows(table: Floats, out: Floats) -> None:
    """`by_row`, into (rows, components)."""
    for i in range(len(out)):
        for c in range(out.shape[1]):
            out[i, c] = table[i >> 3, c, i & 7]


@inner
def members(table: Floats, c: int, rows: Longs, shares: Floats) -> int:
    """List the rows in which a component has a share, which are often few. Returns how many."""
    found = 0
    for p in range(len(table)):
        for i in range(LANES if any_above(load(table, (p, c, 0)), 0.0) else 0):
            share = table[unsigned(p), unsigned(c), i]
            rows[unsigned(found)], shares[unsigned(found)] = p * LANES + i, share
            found += share > 0
    return found
