"""Itemsets and rules from their definitions, in exact arithmetic."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb


def subsets(items, least=1):
    items = sorted(items)
    return [s for n in range(least, len(items) + 1) for s in combinations(items, n)]


def frequent(baskets, min_count, kind="all"):
    """Each itemset, as a sorted tuple, with its count."""
    counts = Counter(s for basket in baskets for s in subsets(set(basket)))
    found = {s: n for s, n in counts.items() if n >= min_count}
    covered = {
        s[:k] + s[k + 1 :]
        for s, n in found.items()
        for k in range(len(s))
        if kind == "maximal" or (kind == "closed" and found.get(s[:k] + s[k + 1 :]) == n)
    }
    return {s: n for s, n in found.items() if s not in covered}


def levels(baskets, min_count):
    """The length, and the candidates generated, pruned and frequent, of each pass of Apriori.

    Items are in order of rarity, so two itemsets are joined if they differ in their commonest.
    """
    found, counts = frequent(baskets, min_count), Counter(i for b in baskets for i in set(b))
    order = sorted(counts, key=lambda item: (-counts[item], item))[::-1]
    last = [(item,) for item in order if counts[item] >= min_count]
    passes = [(1, len(counts), 0, len(last))] if counts else []
    while joined := [(*a, b[-1]) for a, b in combinations(last, 2) if a[:-1] == b[:-1]]:
        length = len(joined[0])
        kept = [s for s in joined if all(t in found for t in combinations(sorted(s), length - 1))]
        last = [s for s in kept if tuple(sorted(s)) in found]
        passes.append((length, len(joined), len(joined) - len(kept), len(last)))
    return passes


def fisher(both, a, b, n):
    ways = sum(comb(b, k) * comb(n - b, a - k) for k in range(both, min(a, b) + 1))
    return Fraction(ways, comb(n, a))


def rules(baskets, min_count, min_confidence):
    """The measures of each (antecedent, consequent)."""
    found, n, measured = frequent(baskets, min_count), len(baskets), {}

    def confidence(left, right):
        return Fraction(found[tuple(sorted(left + right))], found[left])

    for itemset, both in found.items():
        for right in subsets(itemset)[:-1]:
            left = tuple(item for item in itemset if item not in right)
            a, b, sure = found[left], found[right], confidence(left, right)
            if sure >= min_confidence:
                measured[left, right] = {
                    "count": both,
                    "confidence": sure,
                    "lift": sure / Fraction(b, n),
                    "support": Fraction(both, n),
                    "leverage": Fraction(both, n) - Fraction(a, n) * Fraction(b, n),
                    "conviction": (1 - Fraction(b, n)) / (1 - sure) if sure < 1 else float("inf"),
                    "p_value": fisher(both, a, b, n),
                    "antecedent_count": a,
                    "consequent_count": b,
                    "redundant": any(confidence(s, right) >= sure for s in subsets(left)[:-1]),
                }
    return measured
