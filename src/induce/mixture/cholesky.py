"""From scatters to covariances, and from those to the roots that whiten a row."""

import math

import numpy as np

from induce.core.arrays import Floats
from induce.core.kernel import kernel
from induce.core.simd import LANES, every, fused, load, spread, store, total

ROUNDING = 1e-12  # a pivot below this share of its variance is noise
_MOST_BY_KERNEL = 128  # columns; LAPACK is quicker beyond


@kernel
def covariances_of(
    counts: Floats,
    shifts: Floats,
    scatters: Floats,
    pooling: Floats,
    floor: Floats,
    covariances: Floats,
) -> None:
    """About the new means, which lie `shifts` from those that the scatters are about.

    Each is joined by its `pooling` rows' worth of the pooled covariance. One scatter is the pool.
    """
    n, shared = 0.0, len(scatters) < len(counts)
    for c in range(len(counts)):
        n += counts[c]
    for i in range(len(floor)):
        for j in range(i + 1):
            pooled = scatters[0, i, j] if shared else 0.0
            for c in range(len(counts)):
                own = -counts[c] * shifts[c, i] * shifts[c, j]
                if not shared:
                    own += scatters[c, i, j]
                    covariances[c, i, j] = own
                pooled += own
            pooled /= n
            for c in range(len(covariances)):
                mixed = (covariances[c, i, j] + pooling[c] * pooled) / (counts[c] + pooling[c])
                mixed = pooled if shared else mixed
                mixed = max(mixed, 0.0) + floor[i] if i == j else mixed
                covariances[c, i, j] = covariances[c, j, i] = mixed


def roots_of(covariances: Floats, width: int) -> tuple[Floats, Floats, bool]:
    """The inverses of the Cholesky factors, padded; their log determinants; whether all existed.

    A covariance that is singular within rounding has its diagonal raised until it is not.
    """
    k, d, _ = covariances.shape
    roots, log_dets = np.zeros((k, width, width)), np.empty(k)
    if d > _MOST_BY_KERNEL and _by_lapack(covariances, roots, log_dets):
        return roots, log_dets, True
    roots[:] = 0
    return roots, log_dets, _factor(covariances, np.empty((d, width)), roots, log_dets)


def _by_lapack(covariances: Floats, roots: Floats, log_dets: Floats) -> bool:
    from scipy.linalg.lapack import dpotrf, dtrtri

    from induce.core.blas import one_blas_thread

    with one_blas_thread():
        for c, covariance in enumerate(covariances):
            upper, failed = dpotrf(covariance.T)
            if failed or (upper.diagonal() ** 2 <= ROUNDING * covariance.diagonal()).any():
                return False
            log_dets[c] = -np.log(upper.diagonal()).sum()
            roots[c, : len(upper), : len(upper)] = dtrtri(upper, overwrite_c=True)[0].T
    return True


@kernel
def _factor(covariances: Floats, L: Floats, roots: Floats, log_dets: Floats) -> bool:
    definite, d = True, covariances.shape[1]
    for c in range(len(covariances)):
        log_dets[c] = 0.0
        for i in range(d):
            for t in range(0, L.shape[1], LANES):
                store(L, (i, t), every(0.0))
            for j in range(i + 1):
                products = every(0.0)
                for t in range(0, j, LANES):
                    products = fused(load(L, (i, t)), load(L, (j, t)), products)
                rest = covariances[c, i, j] - total(products)
                if j < i:
                    L[i, j] = rest * roots[c, j, j]
                    continue
                least = max(ROUNDING * (covariances[c, i, i] - min(rest, 0.0)), 1e-250)
                if not rest > least:
                    covariances[c, i, i] += 2 * least - rest
                    definite, rest = False, 2 * least
                L[i, i] = math.sqrt(rest)
            for t in range(0, i, LANES):
                products = every(0.0)
                for j in range(t, i):
                    products = fused(spread(L, (i, j)), load(roots, (c, j, t)), products)
                store(roots, (c, i, t), products * (-1.0 / L[i, i]))
            roots[c, i, i] = 1.0 / L[i, i]
            log_dets[c] -= math.log(L[i, i])
    return definite
