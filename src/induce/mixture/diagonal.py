"""The two steps for Gaussians with independent columns. A missing value is simply left out."""

from induce.core.arrays import Floats, Longs
from induce.core.kernel import kernel, unsigned
from induce.core.simd import LANES, every, fused, if_known, increase, load, spread, total
from induce.mixture.posterior import members

_GROUP = 8  # panels that stay in the cache while each component reads them


@kernel
def add_distances(
    panels: Floats, means: Floats, precisions: Floats, constants: Floats, table: Floats
) -> None:
    """table += constant - (x - mean)^2 . precision / 2, for a tile with no gaps."""
    k, d = precisions.shape
    for group in range(0, len(panels), _GROUP):
        for c in range(k):
            for p in range(group, min(group + _GROUP, len(panels)), 2):
                one = other = every(0.0)
                for j in range(d):
                    mean, precision = spread(means, (c, j)), spread(precisions, (c, j))
                    y, z = load(panels, (p, j, 0)) - mean, load(panels, (p + 1, j, 0)) - mean
                    one, other = fused(y * precision, y, one), fused(z * precision, z, other)
                increase(table, (p, c, 0), fused(one, -0.5, spread(constants, (c,))))
                increase(table, (p + 1, c, 0), fused(other, -0.5, spread(constants, (c,))))


@kernel
def add_known_distances(
    panels: Floats, means: Floats, precisions: Floats, constants: Floats, table: Floats
) -> None:
    """The same over the known values, with a constant for each column."""
    k, d = precisions.shape
    for group in range(0, len(panels), _GROUP):
        for c in range(k):
            for p in range(group, min(group + _GROUP, len(panels))):
                summed = every(0.0)
                for j in range(d):
                    z = load(panels, (p, j, 0)) - spread(means, (c, j))
                    scaled = z * (spread(precisions, (c, j)) * -0.5)
                    summed = summed + if_known(z, fused(scaled, z, spread(constants, (c, j))))
                increase(table, (p, c, 0), summed)


@kernel
def add_moments(
    rows: Floats,
    has_gaps: bool,
    means: Floats,
    table: Floats,
    listed: Longs,
    shares: Floats,
    moments: Floats,
) -> None:
    """moments[m, c, j] += share * (x - mean)^m, for m = 0, 1 and 2."""
    for c in range(len(means)):
        n, held = members(table, c, listed, shares), every(0.0)
        for p in range(0 if has_gaps else len(table)):
            held = held + load(table, (p, c, 0))
        for j in range(0, rows.shape[1], LANES):
            mean, count = load(means, (c, j)), every(total(held))
            first = second = every(0.0)
            for r in range(n):
                z, share = load(rows, (listed[unsigned(r)], j)) - mean, spread(shares, (r,))
                if has_gaps:
                    count, z = count + if_known(z, share), if_known(z, z)
                weighted = share * z
                first, second = first + weighted, fused(weighted, z, second)
            increase(moments, (0, c, j), count)
            increase(moments, (1, c, j), first)
            increase(moments, (2, c, j), second)
