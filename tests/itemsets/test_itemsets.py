"""Itemsets and rules: published counts, thresholds, limits and evidence."""

import doctest
import math
import tracemalloc
from itertools import combinations

import naive_itemsets as naive
import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats

from induce import InduceWarning, InputError, association_rules, frequent_itemsets, read_baskets
from induce.itemsets import index, search
from induce.workflows import associations

METHODS = ["auto", "apriori"]
TWINS = [list(range(50))] * 2


def skewed(n, n_items, size, seed=0):
    random = np.random.default_rng(seed)
    return (n_items ** random.random((n, size))).astype(int).tolist()


def listed(itemsets):
    return {tuple(items): n for items, n, _ in itemsets.table.rows()}


def test_docstrings():
    results = doctest.testmod(associations)
    assert (results.failed, results.attempted > 0) == (0, True)


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        (
            "chess",
            [(0.9, 2877, 622), (0.8, 2557, 8227), (0.6, 1918, 254_944), (0.5, 1598, 1_272_932)],
        ),
        ("mushroom", [(0.1, 813, 574_431)]),
        ("connect", [(0.9, 60_802, 27_127)]),
        ("retail", [(0.01, 882, 159), (0.005, 441, 580)]),
        ("T10I4D100K", [(0.01, 1000, 385)]),
    ],
)
def test_published_counts(name, figures, shops):
    baskets = read_baskets(shops / f"{name}.dat.gz")
    for support, count, n in figures:
        found = frequent_itemsets(baskets, support)
        assert (found.evidence.min_count, len(found)) == (count, n)
    assert len(frequent_itemsets(baskets, figures[0][0], method="apriori")) == figures[0][2]


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize(
    ("n", "n_items", "size", "count"), [(20_000, 5000, 6, 3), (12_000, 12, 7, 2)]
)
def test_many_baskets(n, n_items, size, count, kind):
    """Enough for rows under rows, and for bitsets of many strides with merged baskets."""
    baskets = skewed(n, n_items, size)
    every = naive.frequent(baskets, count, kind)
    for method in METHODS:
        assert listed(frequent_itemsets(baskets, None, count, kind=kind, method=method)) == every


def test_the_threads_change_nothing():
    baskets = skewed(20_000, 2000, 10)
    one, many = (association_rules(baskets, 0.7, min_count=8, n_jobs=n) for n in (1, 8))
    assert one.table.equals(many.table)
    assert one.evidence == many.evidence


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("support", [0.07, np.float32(0.07), 7 / 100, 0.065])
def test_7_of_100_meet_a_support_of_7_percent(support, method):
    baskets = [["a", "b"]] * 6 + [["a"]] + [[]] * 93
    assert listed(frequent_itemsets(baskets, support, method=method)) == {("a",): 7}


def test_confidence_is_compared_in_counts():
    baskets = [["A", "B"]] * 3 + [["A"]] + [["C"]] * 6
    table = association_rules(baskets, 0.75, min_count=1).table
    assert table.select("antecedent", "confidence", "support").rows() == [
        (["B"], 1, 0.3),
        (["A"], 0.75, 0.3),
    ]
    assert association_rules(baskets, 1, min_count=1).table["conviction"].to_list() == [math.inf]


def test_a_single_basket():
    itemsets = frequent_itemsets([{1, 2, 3, 4}])
    rules = association_rules(itemsets)
    assert (len(itemsets), len(rules), sum(rules.evidence.tested)) == (15, 50, 50)
    assert rules.table["consequent"].list.len().max() == 3


@pytest.mark.parametrize("baskets", [[["a"], ["b"]], [[], []]])
def test_nothing_frequent_gives_the_usual_columns(baskets):
    usual = association_rules([["a", "b"]])
    for start in baskets, frequent_itemsets(baskets, 1.0):
        rules = association_rules(start, min_support=1.0)
        assert (len(rules), rules.table.schema) == (0, usual.table.schema)
        assert repr(rules).startswith("0 rules\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 0}, "above 0"),
        ({"min_support": 5}, "use min_count"),
        ({"min_support": math.nan}, "above 0"),
        ({"min_count": 0.5}, "use min_support"),
        ({"min_count": 2.0}, "whole number"),
        ({"min_count": 0}, "from 1 up"),
        ({"min_support": 0.5, "min_count": 1}, "not both"),
        ({"min_confidence": 80}, "from 0 to 1"),
        ({"max_length": 1}, "2 or more"),
        ({"top_k": 0}, "top_k must be"),
        ({"method": "eclat"}, "method must be"),
        ({"consequent": "tee"}, "Did you mean 'tea'"),
        ({"consequent": "tea", "max_consequent": 2}, "stands alone"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        association_rules([["jam", "tea"]], **options)


def test_an_explosion_is_refused_with_advice():
    with pytest.raises(InputError, match=r"1.1e\+15 or more. Ask for fewer, by a limit .* closed"):
        frequent_itemsets(TWINS, min_count=2)
    with pytest.raises(InputError, match="too many itemsets"):
        frequent_itemsets(TWINS, min_count=2, method="apriori", max_memory=1e7)
    all_but_one = [[item for item in range(50) if item != i] for i in range(50)]
    with pytest.raises(InputError, match="too many itemsets"):
        frequent_itemsets(all_but_one, min_count=2, kind="closed", max_memory=1e7)
    with pytest.raises(InputError, match=r"too many rules.*one item on the right"):
        association_rules([range(16)], max_memory=2e7)


def test_the_advice_works():
    assert listed(frequent_itemsets(TWINS, min_count=2, kind="closed")) == {tuple(range(50)): 2}
    short = frequent_itemsets(TWINS, min_count=2, max_length=2)
    assert (len(short), short.evidence.cut_by) == (50 + 1225, ("max_length",))
    assert "more than 2 items are left out" in str(short.evidence)
    top = frequent_itemsets(TWINS, top_k=60)
    assert top.table["items"].list.len().to_list() == [1] * 50 + [2] * 10
    assert top.evidence.cut_by == ("top_k",)
    assert len(association_rules(TWINS, top_k=5)) == 5
    tied = frequent_itemsets(TWINS, top_k=2, min_length=10).table["items"].to_list()
    assert tied == [[*range(10)], [*range(9), 10]]
    assert len(frequent_itemsets([range(3000)], min_count=1, min_length=2999)) == 3001


def test_top_k_rules_keep_what_they_found_within_the_budget():
    with pytest.warns(InduceWarning, match="within max_memory"):
        rules = association_rules(
            skewed(300, 30, 12), 0.99, top_k=2000, min_lift=1e3, max_memory=5e6
        )
    assert (rules.evidence.stopped_by, rules.evidence.complete) == ("max_memory", False)


def test_a_very_long_basket():
    closed = frequent_itemsets([range(3000), [1, 2], [2, 3]], min_count=1, kind="closed")
    assert listed(closed) == {(2,): 3, (1, 2): 2, (2, 3): 2, tuple(range(3000)): 1}


def test_a_support_is_chosen():
    found = frequent_itemsets(baskets := skewed(5000, 300, 12))
    count = found.evidence.min_count
    assert len(found) <= 20_000 < len(frequent_itemsets(baskets, min_count=count - 1))
    assert "chosen to suit the data" in str(found.evidence)


def test_memory_follows_the_items_bought():
    n, n_items = 200_000, 300_000
    items = (n_items ** np.random.default_rng(0).random(5 * n)).astype(np.int32)
    matrix = sparse.csr_array((np.ones(5 * n, bool), items, 5 * np.arange(n + 1)), (n, n_items))
    frequent_itemsets(matrix[:100], min_count=2, method="apriori")
    for method in METHODS:
        tracemalloc.start()
        frequent_itemsets(matrix, min_count=10, method=method, n_jobs=2)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 80 * matrix.nnz


@pytest.mark.parametrize("options", [{"kind": "maximal"}, {"kind": "closed"}, {"min_length": 2}])
def test_rules_need_every_subset(options):
    itemsets = frequent_itemsets([[1, 2], [1, 2, 3]], min_count=1, **options)
    with pytest.raises(InputError, match="Give association_rules the baskets"):
        association_rules(itemsets)
    with pytest.raises(InputError, match="table of itemsets"):
        association_rules(itemsets.table.filter(pl.col("count") > 1))


def test_itemsets_cannot_give_rules_at_a_lower_support():
    with pytest.raises(InputError, match="cannot give the rules at 1"):
        association_rules(frequent_itemsets([[1, 2]] * 2, min_count=2), min_count=1)


def test_a_rare_consequent_in_dense_baskets():
    flags = np.random.default_rng(0).random((3000, 61)) < 0.9
    flags[:, 60] = ~flags[:, :2].any(axis=1)
    table = pl.DataFrame(flags.astype(int).astype(str), orient="row").rename({"column_60": "fault"})
    rules = association_rules(table, consequent="fault=1", form="table", max_length=3)
    best = rules.shortlist().row(0, named=True)
    assert (best["antecedent"], best["confidence"]) == (["column_0=0", "column_1=0"], 1)
    both = association_rules(table, consequent="Fault", form="table", max_length=2)
    assert both.evidence.consequents == ("fault=0", "fault=1")
    with pytest.warns(InduceWarning, match="in only"):
        association_rules(table, consequent="fault=1", form="table", min_support=0.5)


@pytest.mark.parametrize(
    ("both", "a", "b", "n"),
    [
        (30, 100, 200, 1000),
        (5, 100, 200, 1000),
        (100_500, 200_000, 500_000, 10**6),
        (9, 9, 9, 10**6),
        (99_700, 200_000, 500_000, 10**6),
    ],
)
def test_p_values_equal_scipys(both, a, b, n):
    flags = np.zeros((n, 2), bool)
    flags[:a, 0] = flags[a - both : a - both + b, 1] = True
    table = association_rules(flags, 0, min_count=1).table
    expected = stats.fisher_exact(
        [[both, a - both], [b - both, n - a - b + both]], "greater"
    ).pvalue
    assert table["p_value"].to_list() == pytest.approx([expected] * 2, rel=1e-8, abs=0)
    assert table["p_corrected"].to_list() == pytest.approx(
        [min(2 * expected, 1)] * 2, rel=1e-8, abs=0
    )


@pytest.mark.parametrize(("n_items", "density"), [(12, 0.4), (400, 0.01)])
def test_independent_items_seldom_give_a_significant_rule(n_items, density):
    random, alarms, flukes = np.random.default_rng(0), 0, 0
    for _ in range(60):
        table = association_rules(random.random((500, n_items)) < density, 0, min_count=3).table
        alarms += (table["p_corrected"] <= 0.05).any()
        flukes += (table["p_value"] <= 0.05).any()
    assert alarms <= 3 < 30 < flukes


def test_significance_filters_by_the_corrected_value():
    baskets = [[*b, -b[0]] for b in skewed(500, 20, 3)]
    every = association_rules(baskets, 0.2, min_count=3)
    kept = association_rules(baskets, 0.2, min_count=3, significance=0.01)
    assert kept.table.equals(every.table.filter(pl.col("p_corrected") <= 0.01))
    assert 0 < kept.evidence.n_insignificant == len(every) - len(kept) < len(every)
    assert (kept.table["lift"] > 1).all()


def test_an_item_that_only_comes_along_is_redundant():
    flags = np.random.default_rng(0).random((4000, 8)) < 0.5
    flags[:, 0] = (flags[:, 1] & flags[:, 2]) ^ (np.arange(4000) % 10 == 0)
    options = {"consequent": 0, "min_count": 10, "keep_redundant": False}
    assert len(association_rules(flags, 0.4, **options)) > 20
    kept = association_rules(flags, 0.4, significance=0.05, **options)
    assert sorted(kept.table["antecedent"].to_list()) == [[1], [1, 2], [2]]


@pytest.mark.parametrize("method", METHODS)
def test_a_stopped_search_has_every_subset_of_what_it_found(method, monkeypatch):
    monkeypatch.setattr(search, "WORK", 3000)
    monkeypatch.setattr(search, "HEAD_START", 3000)
    baskets, calls = skewed(300, 30, 6), []

    def stop(step):
        calls.append(step)
        return len(calls) == 5

    found = frequent_itemsets(baskets, min_count=2, method=method, callback=stop)
    every, some = naive.frequent(baskets, 2), listed(found)
    assert some.items() < every.items()
    assert all(t in some for s in some if len(s) > 1 for t in combinations(s, len(s) - 1))
    assert found.evidence.cut_by == ("the callback",)
    assert "cut short by the callback" in str(association_rules(found).evidence)


def test_a_time_limit():
    rules = association_rules(skewed(3000, 30, 12), min_count=2, time_limit=1e-9)
    assert not rules.evidence.complete
    assert "cut short by the time limit" in str(rules.evidence)


def test_keys_that_collide_are_drawn_again(monkeypatch):
    real = index.random_keys
    monkeypatch.setattr(index, "random_keys", lambda n, seed: real(n, seed) >> 62 * (seed == 0))
    assert len(association_rules([[1, 2, 3, 4], [1, 2]], 1, min_count=1)) == len(
        naive.rules([[1, 2, 3, 4], [1, 2]], 1, 1)
    )
