"""Itemsets and rules against brute force. These run with the compiler off too."""

from fractions import Fraction

import naive_itemsets as naive
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from induce import association_rules, frequent_itemsets, read_baskets
from induce.itemsets import descent, search

SEEDS = st.integers(0, 2**32)
KINDS = st.sampled_from(["all", "closed", "maximal"])
METHODS = st.sampled_from(["auto", "apriori"])


def made_up(seed, most=60):
    """Baskets with repeats, twins, items in all of them and empty ones; and a minimum count."""
    random = np.random.default_rng(seed)
    n, m = random.integers(1, most), random.integers(1, 9)
    flags = random.random((n, m)) < random.choice([0.1, 0.3, 0.6, 0.9, 1], m)
    flags[:, random.integers(m)] = flags[:, random.integers(m)]
    flags = flags[random.integers(n, size=n)] if random.integers(2) else flags
    names = random.permutation(1000)[:m] - 2
    baskets = [random.permutation(names[row]).tolist() for row in flags]
    baskets = [basket + basket[: random.integers(2)] for basket in baskets]
    return baskets, int(random.integers(1, 2 + n // random.choice([2, 10])))


def listed(itemsets):
    found = {tuple(items): n for items, n, _ in itemsets.table.rows()}
    assert len(found) == len(itemsets)
    assert itemsets.table["count"].is_sorted(descending=True)
    return found


def by_sides(rules):
    rows = rules.table.to_dicts()
    found = {(tuple(row.pop("antecedent")), tuple(row.pop("consequent"))): row for row in rows}
    assert len(found) == len(rules)
    assert rules.table["count"].is_sorted(descending=True)
    return found


@given(SEEDS, KINDS, METHODS)
def test_itemsets(seed, kind, method):
    baskets, count = made_up(seed)
    found = frequent_itemsets(baskets, min_count=count, kind=kind, method=method)
    assert listed(found) == naive.frequent(baskets, count, kind)
    assert found.evidence.complete


@given(SEEDS, KINDS, METHODS, st.integers(1, 3), st.integers(0, 3))
def test_limits_on_length(seed, kind, method, least, more):
    baskets, count = made_up(seed)
    lengths = {"min_length": least, "max_length": least + more}
    found = frequent_itemsets(baskets, min_count=count, kind=kind, method=method, **lengths)
    every = naive.frequent(baskets, count, kind)
    assert listed(found) == {s: n for s, n in every.items() if least <= len(s) <= least + more}
    assert ("max_length" in found.evidence.cut_by) == any(len(s) > least + more for s in every)


@pytest.mark.skipif(not numba.config.DISABLE_JIT, reason="compiled code cannot be patched")
@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("seed", range(20))
def test_any_mixture_of_rows_and_bitsets(seed, kind, monkeypatch):
    baskets, count = made_up(seed)
    random, most = np.random.default_rng(seed), [None, None, 2, 3][seed % 4]
    for module in search, descent:
        monkeypatch.setattr(module, "prefers_bitsets", lambda *_: random.random() < 0.3)
    found = frequent_itemsets(baskets, min_count=count, kind=kind, max_length=most)
    every = naive.frequent(baskets, count, kind)
    assert listed(found) == {s: n for s, n in every.items() if len(s) <= (most or 9)}


@given(SEEDS, KINDS)
def test_a_search_that_pauses_at_every_step(seed, kind):
    baskets, count = made_up(seed)
    whole = frequent_itemsets(baskets, min_count=count, kind=kind)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "WORK", 1)
        patch.setattr(search, "HEAD_START", 1)
        assert frequent_itemsets(baskets, min_count=count, kind=kind).table.equals(whole.table)


@given(SEEDS, st.sampled_from(["all", "closed"]), METHODS, st.integers(1, 40), st.integers(1, 2))
def test_top_k(seed, kind, method, k, least):
    baskets, _ = made_up(seed)
    found = frequent_itemsets(baskets, top_k=k, kind=kind, method=method, min_length=least)
    every = {s: n for s, n in naive.frequent(baskets, 1, kind).items() if len(s) >= least}
    assert listed(found) == {
        s: every[s] for s in sorted(every, key=lambda s: (-every[s], len(s), s))[:k]
    }


@given(SEEDS)
def test_the_passes_of_apriori(seed):
    baskets, count = made_up(seed)
    found = frequent_itemsets(baskets, min_count=count, method="apriori")
    assert list(found.evidence.levels) == naive.levels(baskets, count)


@given(SEEDS, st.integers(0, 6), st.sampled_from([None, 1, 2]), st.booleans())
def test_rules_and_their_measures(seed, sixths, most, via_itemsets):
    baskets, count = made_up(seed, 30)
    start = frequent_itemsets(baskets, min_count=max(1, count - 1)) if via_itemsets else baskets
    found = by_sides(association_rules(start, sixths / 6, min_count=count, max_consequent=most))
    every = naive.rules(baskets, count, Fraction(sixths, 6))
    assert found.keys() == {sides for sides in every if len(sides[1]) <= (most or 9)}
    for sides, row in found.items():
        assert row.pop("p_corrected") >= row["p_value"]
        assert row.pop("p_value") == pytest.approx(float(every[sides]["p_value"]), rel=1e-9)
        assert row == {name: float(every[sides][name]) for name in row}


@given(SEEDS, st.sampled_from([None, 1, 1.25]))
def test_filters(seed, lift):
    baskets, count = made_up(seed, 30)
    rules = association_rules(baskets, 0.25, min_count=count, min_lift=lift, keep_redundant=False)
    every = naive.rules(baskets, count, Fraction(1, 4))
    strong = {sides: rule for sides, rule in every.items() if rule["lift"] >= (lift or 0)}
    assert by_sides(rules).keys() == {s for s, rule in strong.items() if not rule["redundant"]}
    assert rules.evidence.n_confident == len(every)
    assert rules.evidence.n_weak == len(every) - len(strong)
    assert rules.evidence.n_redundant == len(strong) - len(rules)


@given(SEEDS, st.booleans(), st.sampled_from([None, 2, 3]))
def test_chosen_consequents(seed, via_itemsets, most):
    baskets, _ = made_up(seed, 30)
    baskets[0] += [5000]
    chosen = sorted({item for basket in baskets for item in basket})[: 1 + seed % 2]
    start = frequent_itemsets(baskets, min_count=1) if via_itemsets else baskets
    rules = association_rules(start, 0.5, min_count=1, consequent=chosen, max_length=most)
    found = {s: (r["count"], r["antecedent_count"]) for s, r in by_sides(rules).items()}
    assert found == {
        (left, right): (rule["count"], rule["antecedent_count"])
        for (left, right), rule in naive.rules(baskets, 1, Fraction(1, 2)).items()
        if len(right) == 1 and right[0] in chosen and len(left) < (most or 99)
    }


@given(SEEDS, st.integers(1, 30))
def test_top_k_rules(seed, k):
    baskets, _ = made_up(seed, 20)
    every = naive.rules(baskets, 1, Fraction(3, 4))
    found = by_sides(association_rules(baskets, 0.75, top_k=k))
    assert found.keys() <= every.keys()
    counts = sorted((rule["count"] for rule in every.values()), reverse=True)
    assert [rule["count"] for rule in found.values()] == counts[:k]


ITEMS = st.one_of(
    st.just(st.integers(-3, 3) | st.sampled_from([2**61 - 1, 2**61, 2**63 - 1, -(2**63)])),
    st.just(st.text("aé語 ", max_size=2)),
    st.just(st.integers(0, 4).flatmap(lambda n: st.sampled_from([n, n * 1.0, np.int32(n)]))),
)


@given(
    ITEMS.flatmap(lambda items: st.lists(st.lists(items), min_size=1)),
    st.sampled_from([list, tuple, set, iter]),
)
def test_numbering_objects(baskets, container):
    read = read_baskets(map(container, baskets))
    pieces = np.split(read.codes, read.starts[1:-1])
    assert [sorted(read.items.gather(p)) for p in pieces] == [sorted(set(b)) for b in baskets]
