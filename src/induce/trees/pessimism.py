"""The pessimistic error estimate (Quinlan 1993, chapter 4)."""

import math
from statistics import NormalDist
from typing import NamedTuple

from induce.core.arrays import Floats
from induce.core.kernel import inner, kernel


class Confidence(NamedTuple):
    log_level: float
    z: float  # the normal deviate that is exceeded with that probability


def confidence_level(level: float) -> Confidence:
    return Confidence(math.log(level), -NormalDist().inv_cdf(level))


@kernel
def pessimistic_errors(cf: Confidence, n: float, errors: float) -> float:
    """n times the upper confidence limit of the error rate, given `errors` in n cases.

    The limit is exact for no errors, and Wilson's with a continuity correction from one error up.
    """
    if n <= 0:
        return 0.0
    if errors >= 1:
        return _wilson(cf.z, n, errors)
    none = -n * math.expm1(cf.log_level / n)
    return none + errors * (_wilson(cf.z, n, 1.0) - none) if errors > 0 else none


@inner
def _wilson(z: float, n: float, errors: float) -> float:
    e = errors + 0.5
    if e >= n:
        return n if n > errors else errors
    return n * (e + z * z / 2 + z * math.sqrt(e * (1 - e / n) + z * z / 4)) / (n + z * z)


@inner
def weight_and_errors(counts: Floats) -> tuple[float, float]:
    weight = largest = 0.0
    for k in range(len(counts)):
        weight += counts[k]
        largest = counts[k] if counts[k] > largest else largest
    return weight, weight - largest


@kernel
def total_estimate(cf: Confidence, leaves: Floats) -> float:
    """Summed over leaves (n_leaves, n_classes)."""
    total = 0.0
    for i in range(len(leaves)):
        weight, errors = weight_and_errors(leaves[i])
        total += pessimistic_errors(cf, weight, errors)
    return total
