"""The two steps for Gaussians with correlated columns, each half of a matrix product.

Both keep a block of four by eight sums in registers. Rows are taken from each component's own mean
before anything is squared, so that no digits are lost far from the origin. If `roots` or
`scatters` has one matrix, the components share it. `fills` is described in `gaps.py`.
"""

from induce.core.arrays import Floats, Longs
from induce.core.kernel import inner, kernel, unsigned
from induce.core.simd import LANES, Lanes, every, fused, increase, load, spread, store
from induce.mixture.posterior import members

CHUNK = 64  # rows that are multiplied out together
_GROUP = 16  # panels that stay in the cache while each component reads them


@inner
def _four_whitened(roots: Floats, c: int, j: int, d: int, z: Floats) -> tuple[Lanes, ...]:
    """Entries j to j + 3 of root @ z, where root is the inverse of the Cholesky factor."""
    y0 = y1 = y2 = y3 = every(0.0)
    for t in range(min(j + 4, d)):
        x = load(z, (t, 0))
        y0, y1 = fused(spread(roots, (c, j, t)), x, y0), fused(spread(roots, (c, j + 1, t)), x, y1)
        y2 = fused(spread(roots, (c, j + 2, t)), x, y2)
        y3 = fused(spread(roots, (c, j + 3, t)), x, y3)
    return y0, y1, y2, y3


@kernel
def add_mahalanobis(
    panels: Floats,
    d: int,
    means: Floats,
    roots: Floats,
    constants: Floats,
    starts: Longs,
    gap_rows: Longs,
    gap_columns: Longs,
    fills: Floats,
    z: Floats,
    table: Floats,
) -> None:
    """table += constant - |root @ (x - mean)|^2 / 2."""
    for group in range(0, len(panels), _GROUP):
        for c in range(len(means)):
            own = min(c, len(roots) - 1)
            for p in range(group, min(group + _GROUP, len(panels))):
                for j in range(d):
                    store(z, (j, 0), load(panels, (p, j, 0)) - spread(means, (c, j)))
                if len(starts):
                    for g in range(unsigned(starts[p * LANES]), unsigned(starts[(p + 1) * LANES])):
                        z[unsigned(gap_columns[g]), gap_rows[g] & 7] = fills[g, c]
                one = other = every(0.0)
                for j in range(0, d, 4):
                    y0, y1, y2, y3 = _four_whitened(roots, own, j, d, z)
                    one, other = (
                        fused(y0, y0, fused(y1, y1, one)),
                        fused(y2, y2, fused(y3, y3, other)),
                    )
                increase(table, (p, c, 0), fused(one + other, -0.5, spread(constants, (c,))))


@kernel
def whiten(panels: Floats, d: int, means: Floats, roots: Floats, z: Floats, out: Floats) -> None:
    """root @ (x - the first mean). With a shared root, the rest is a Euclidean distance."""
    for p in range(len(panels)):
        for j in range(d):
            store(z, (j, 0), load(panels, (p, j, 0)) - spread(means, (0, j)))
        for j in range(0, d, 4):
            y0, y1, y2, y3 = _four_whitened(roots, 0, j, d, z)
            store(out, (p, j, 0), y0)
            store(out, (p, j + 1, 0), y1)
            store(out, (p, j + 2, 0), y2)
            store(out, (p, j + 3, 0), y3)


@kernel
def add_scatters(
    rows: Floats,
    d: int,
    means: Floats,
    table: Floats,
    starts: Longs,
    gap_columns: Longs,
    fills: Floats,
    listed: Longs,
    shares: Floats,
    chunk: Floats,
    sums: Floats,
    scatters: Floats,
) -> None:
    """With z = x - mean: sums += share * z, and the lower half of scatters += share * z z'.

    `chunk` is (2, width / LANES, CHUNK, LANES): z, and share * z.
    """
    for c in range(len(means)):
        found = members(table, c, listed, shares)
        for first in range(0, found, CHUNK):
            n = min(CHUNK, found - first)
            for b in range(chunk.shape[1]):
                mean = load(means, (c, b * LANES))
                for r in range(n):
                    x = load(rows, (listed[unsigned(first + r)], b * LANES))
                    store(chunk, (0, b, r, 0), x - mean)
            for r in range(n if len(starts) else 0):
                i = listed[first + r]
                for g in range(unsigned(starts[i]), unsigned(starts[i + 1])):
                    chunk[0, unsigned(gap_columns[g] >> 3), r, gap_columns[g] & 7] = fills[g, c]
            for b in range(chunk.shape[1]):
                summed = every(0.0)
                for r in range(n):
                    weighted = load(chunk, (0, b, r, 0)) * spread(shares, (first + r,))
                    store(chunk, (1, b, r, 0), weighted)
                    summed = summed + weighted
                increase(sums, (c, b * LANES), summed)
            _multiply_out(chunk, n, d, scatters, min(c, len(scatters) - 1))


@inner
def _multiply_out(chunk: Floats, n: int, d: int, scatters: Floats, c: int) -> None:
    for b in range(chunk.shape[1]):
        for j in range(b * LANES, d, 4):
            a, i = j >> 3, j & 7
            s0 = s1 = s2 = s3 = every(0.0)
            for r in range(n):
                z = load(chunk, (0, b, r, 0))
                s0 = fused(spread(chunk, (1, a, r, i)), z, s0)
                s1 = fused(spread(chunk, (1, a, r, i + 1)), z, s1)
                s2 = fused(spread(chunk, (1, a, r, i + 2)), z, s2)
                s3 = fused(spread(chunk, (1, a, r, i + 3)), z, s3)
            increase(scatters, (c, j, b * LANES), s0)
            increase(scatters, (c, j + 1, b * LANES), s1)
            increase(scatters, (c, j + 2, b * LANES), s2)
            increase(scatters, (c, j + 3, b * LANES), s3)
