"""Fisher's exact test that two sides of a rule occur together more often than by chance."""

import math

from induce.core.kernel import inner

_HALF_LOG_2_PI = 0.5 * math.log(2 * math.pi)


@inner
def p_value(both: int, a: int, b: int, n: int) -> float:
    """The chance that `both` or more of a baskets, drawn from n, are among a given b."""
    if both <= a + b - n:
        return 1.0
    if both * n >= a * b:
        return min(_tail(both, a, b, n), 1.0)
    return max(1.0 - _tail(a - both + 1, a, n - b, n), 0.0)


@inner
def _tail(k: int, a: int, b: int, n: int) -> float:
    """From k up, where the terms of the hypergeometric distribution fall."""
    first = math.exp(_log_term(k, a, b, n))
    if first == 0:
        return 0.0
    both, only_a, only_b, neither = float(k), float(a - k), float(b - k), float(n - a - b + k)
    term = total = 1.0
    while term > 1e-12 * total:
        both += 1
        neither += 1
        term *= only_a * only_b / (both * neither)
        total += term
        only_a -= 1
        only_b -= 1
    return first * total


@inner
def _log_term(k: int, a: int, b: int, n: int) -> float:
    """Stirling's form, with the large parts of the nine factorials cancelled by hand. Differences
    of `lgamma` would lose half of their digits at millions of baskets."""
    total = -_small_part(n)
    for margin in a, n - a, b, n - b:
        total += _small_part(margin)
    cells = (
        (k, a * b),
        (a - k, a * (n - b)),
        (b - k, (n - a) * b),
        (n - a - b + k, (n - a) * (n - b)),
    )
    for cell, product in cells:
        if cell:
            total -= _small_part(cell) + cell * math.log1p((cell * n - product) / product)
    return total


@inner
def _small_part(x: int) -> float:
    """log(x!) - x log(x) + x."""
    if x < 16:
        return math.lgamma(x + 1.0) - x * math.log(max(x, 1)) + x
    r = 1.0 / x
    series = r * (1 / 12 - r * r * (1 / 360 - r * r * (1 / 1260 - r * r / 1680)))
    return _HALF_LOG_2_PI + 0.5 * math.log(x) + series
