"""Exact confidence intervals. Each leaves at most `tail` of the probability beyond either end."""

import math
from typing import Any

import numpy as np
from scipy.special import betainccinv, betaincinv, gammainccinv, gammaincinv, stdtrit

Interval = tuple[float, float]


def of_share(k: Any, n: float, tail: float) -> tuple[Any, Any]:
    """Clopper and Pearson's (1934), for k successes in n trials; k may be an array."""
    rest = np.maximum(n - k, 0)
    low = np.where(k > 0, betaincinv(k, rest + 1, tail), 0.0)
    return low, np.where(rest > 0, betainccinv(k + 1, rest, tail), 1.0)


def of_poisson_rate(events: float, n: float, tail: float) -> Interval:
    """Garwood's (1936)."""
    low = float(gammaincinv(events, tail)) if events else 0.0
    return low / n, float(gammainccinv(events + 1, tail)) / n


def of_exponential_rate(time: float, n: float, tail: float) -> Interval:
    """The rate times the total time has a gamma distribution of shape n."""
    return float(gammaincinv(n, tail)) / time, float(gammainccinv(n, tail)) / time


def of_normal(mean: float, sd: float, n: float, tail: float) -> tuple[Interval, Interval]:
    """Student's for the mean, and the chi-squared one for the deviation. `sd` divides by n."""
    if n <= 1:
        return (-math.inf, math.inf), (0.0, math.inf)
    reach = -float(stdtrit(n - 1, tail)) * sd / math.sqrt(n - 1)
    squares = (2 * float(f((n - 1) / 2, tail)) for f in (gammainccinv, gammaincinv))
    low, high = (sd * math.sqrt(n / square) if square else math.inf for square in squares)
    return (mean - reach, mean + reach), (low, high)
