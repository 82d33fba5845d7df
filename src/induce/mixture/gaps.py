"""Missing values under correlated Gaussians, exactly (Ghahramani and Jordan, 1994).

Let P be the precision, z = x - mean, and M a row's missing columns. Given the rest, z_M is normal
with covariance C = inverse(P_MM) and mean -C P_MO z_O: the fill. The filled row has the
Mahalanobis distance of its known part, and the marginal's determinant is the whole one over
det C. So only a matrix of the size of M is inverted, and the dense kernels do the rest.

Here the lanes are components, which share a row's pattern. `precisions` is (components / LANES,
d, d, LANES), `means` is (components / LANES, d, LANES), and `fills` is (gaps, components).
"""

import math

from induce.core.arrays import Floats, Longs
from induce.core.kernel import inner, kernel
from induce.core.simd import (
    LANES,
    Lanes,
    every,
    fused,
    if_above,
    if_known,
    increase,
    load,
    log,
    spread,
    store,
)

_LOG_TAU = math.log(math.tau)


@inner
def _same_pattern(starts: Longs, columns: Longs, i: int, other: int) -> bool:
    m = starts[i + 1] - starts[i]
    if other < 0 or m != starts[other + 1] - starts[other]:
        return False
    differ = 0
    for a in range(m):
        differ |= columns[starts[i] + a] ^ columns[starts[other] + a]
    return differ == 0


@inner
def _sweep(precisions: Floats, b: int, columns: Longs, first: int, m: int, C: Floats) -> Lanes:
    """Set the lower half of C to -inverse(P_MM), by the sweep operator. Returns log det P_MM.

    Row m of C holds the pivot's column.
    """
    for s in range(m):
        for t in range(s + 1):
            store(C, (s, t, 0), load(precisions, (b, columns[first + s], columns[first + t], 0)))
    log_det = every(0.0)
    for a in range(m):
        j = columns[first + a]
        pivot, least = load(C, (a, a, 0)), load(precisions, (b, j, j, 0)) * 1e-15
        pivot = if_above(pivot, least, pivot, least)
        log_det, inverse = log_det + log(pivot), 1.0 / pivot
        for s in range(m):
            store(C, (m, s, 0), load(C, (max(s, a), min(s, a), 0)))
        for s in range(m):
            ratio = load(C, (m, s, 0)) * inverse
            for t in range(s + 1):
                store(C, (s, t, 0), load(C, (s, t, 0)) - ratio * load(C, (m, t, 0)))
        for s in range(m):
            store(C, (max(s, a), min(s, a), 0), load(C, (m, s, 0)) * inverse)
        store(C, (a, a, 0), 0.0 - inverse)
    return log_det


@kernel
def fill_gaps(
    rows: Floats,
    starts: Longs,
    columns: Longs,
    means: Floats,
    precisions: Floats,
    C: Floats,
    z: Floats,
    fills: Floats,
    table: Floats,
) -> None:
    """Set the fills, and add to the table what turns the whole density into the marginal."""
    d = means.shape[1]
    for b in range(len(means)):
        last, log_det = -1, every(0.0)
        for i in range(len(rows)):
            first, m = starts[i], starts[i + 1] - starts[i]
            if m == 0:
                continue
            if not _same_pattern(starts, columns, i, last):
                last, log_det = i, _sweep(precisions, b, columns, first, m, C)
            for j in range(d):
                x = spread(rows, (i, j))
                store(z, (j, 0), if_known(x, x - load(means, (b, j, 0))))
            for s in range(m):
                pull, gap = every(0.0), columns[first + s]
                for j in range(d):
                    pull = fused(load(precisions, (b, gap, j, 0)), load(z, (j, 0)), pull)
                store(C, (m, s, 0), pull)
            for s in range(m):
                fill = every(0.0)
                for t in range(m):
                    fill = fused(load(C, (max(s, t), min(s, t), 0)), load(C, (m, t, 0)), fill)
                store(fills, (first + s, b * LANES), fill)
            store(z, (0, 0), (m * _LOG_TAU - log_det) * 0.5)
            for lane in range(min(LANES, table.shape[1] - b * LANES)):
                table[i >> 3, b * LANES + lane, i & 7] += z[0, lane]


@kernel
def add_doubts(
    starts: Longs,
    columns: Longs,
    precisions: Floats,
    table: Floats,
    C: Floats,
    z: Floats,
    doubts: Floats,
) -> None:
    """The lower half of doubts += share * C: the scatter that filling in a mean leaves out."""
    for b in range(len(precisions)):
        last = -1
        for i in range(len(starts) - 1):
            first, m = starts[i], starts[i + 1] - starts[i]
            if m == 0:
                continue
            store(z, (0, 0), every(0.0))
            held = 0.0
            for lane in range(min(LANES, table.shape[1] - b * LANES)):
                z[0, lane] = -table[i >> 3, b * LANES + lane, i & 7]
                held += z[0, lane]
            if held == 0:
                continue
            if not _same_pattern(starts, columns, i, last):
                last, _ = i, _sweep(precisions, b, columns, first, m, C)
            for s in range(m):
                for t in range(s + 1):
                    doubt = load(z, (0, 0)) * load(C, (s, t, 0))
                    increase(doubts, (b, columns[first + s], columns[first + t], 0), doubt)
