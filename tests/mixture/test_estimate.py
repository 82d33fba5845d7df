"""Maximum-likelihood estimates, and their intervals."""

import math

import naive_mixture as naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from induce import InduceWarning, InputError, estimate

# How to draw a sample, and the true parameters.
LAWS = {
    "bernoulli": (lambda random, n: random.random(n) < 0.3, {"p": 0.3}),
    "categorical": (lambda random, n: random.choice(3, n, p=[0.5, 0.3, 0.2]), {0: 0.5, 1: 0.3}),
    "poisson": (lambda random, n: random.poisson(1.7, n), {"rate": 1.7}),
    "exponential": (lambda random, n: random.exponential(0.5, n), {"rate": 2}),
    "normal": (lambda random, n: random.normal(5, 2, n), {"mean": 5, "sd": 2}),
}


def coin(k, n, **options):
    return estimate([1, 0], sample_weight=[k, n - k], **options)


@given(st.integers(1, 60), st.floats(0, 1), st.sampled_from([0.8, 0.95, 0.999]))
def test_a_chance_is_k_over_n_and_each_end_leaves_its_tail(n, share, confidence):
    k = round(share * n)
    result = estimate([1] * k + [0] * (n - k), confidence=confidence)
    (low, high), tail = result.interval, (1 - confidence) / 2
    assert result.parameters == {"p": k / n}
    assert naive.binomial_tails(k, n, low)[1] == pytest.approx(tail) if k else low == 0
    assert naive.binomial_tails(k, n, high)[0] == pytest.approx(tail) if k < n else high == 1
    assert result == coin(k, n, confidence=confidence)


def test_no_successes_and_no_failures():
    assert estimate([0] * 20).interval == pytest.approx((0, 1 - 0.025 ** (1 / 20)))
    assert estimate([True] * 20).interval == pytest.approx((0.025 ** (1 / 20), 1))
    assert estimate([0] * 20, "poisson").interval == pytest.approx((0, -math.log(0.025) / 20))


@pytest.mark.parametrize("n", [1, 10, 40])
def test_a_chance_is_covered_whatever_it_is(n):
    ends = np.array([coin(k, n).interval for k in range(n + 1)])
    for p in np.linspace(0, 1, 201):
        covers = (ends[:, 0] <= p) & (p <= ends[:, 1])
        assert stats.binom.pmf(np.arange(n + 1), n, p)[covers].sum() >= 0.95


@pytest.mark.parametrize("family", LAWS)
def test_coverage_by_simulation(family):
    (draw, truth), random = LAWS[family], np.random.default_rng(0)
    found = [estimate(draw(random, 25), family, confidence=0.8).intervals for _ in range(500)]
    for name, true in truth.items():
        covered = np.mean([own[name][0] <= true <= own[name][1] for own in found])
        assert 0.75 < covered < (0.85 if family in ("normal", "exponential") else 0.93)


@pytest.mark.parametrize("family", LAWS)
def test_the_error_falls_as_the_root_of_the_sample(family):
    (draw, truth), random = LAWS[family], np.random.default_rng(0)

    def error(n):
        found = [estimate(draw(random, n), family).parameters for _ in range(30)]
        return np.sqrt(np.mean([(own[name] - truth[name]) ** 2 for own in found for name in truth]))

    assert 6 < error(100) / error(10_000) < 16


def test_against_scipy():
    x = np.random.default_rng(0).poisson(4, 50)
    normal, exponential, poisson = (estimate(x, f) for f in ("normal", "exponential", "poisson"))
    assert tuple(normal.parameters.values()) == pytest.approx(fitted := stats.norm.fit(x))
    assert normal.interval == pytest.approx(stats.ttest_1samp(x, 0).confidence_interval())
    assert normal.evidence.log_likelihood == pytest.approx(stats.norm.logpdf(x, *fitted).sum())
    assert exponential.evidence.log_likelihood == pytest.approx(
        stats.expon.logpdf(x, 0, x.mean()).sum()
    )
    assert poisson.evidence.log_likelihood == pytest.approx(stats.poisson.logpmf(x, x.mean()).sum())
    assert stats.poisson.cdf(x.sum(), 50 * poisson.interval[1]) == pytest.approx(0.025)
    assert coin(7, 31).interval == pytest.approx(stats.binomtest(7, 31).proportion_ci())


@pytest.mark.parametrize("family", LAWS)
def test_a_weight_means_repetition(family):
    x, weights = LAWS[family][0](np.random.default_rng(0), 30), np.arange(30) % 3
    weighted, plain = (
        estimate(x, family, sample_weight=weights),
        estimate(x.repeat(weights), family),
    )
    assert weighted.parameters == pytest.approx(plain.parameters)
    assert weighted.interval == pytest.approx(plain.interval)


@pytest.mark.parametrize(
    "kind", [list, iter, pd.Series, pl.Series, lambda cells: np.array(cells, object)]
)
@pytest.mark.parametrize(("yes", "no"), [(1, 0), (1.0, 0.0), (True, False), ("Yes", "no")])
def test_ways_to_write_a_sample(kind, yes, no):
    result = estimate(kind([yes, None, no, yes, yes]))
    assert (result.parameters, result.evidence.missing, result.success) == ({"p": 0.75}, 1, yes)


def test_categories_and_a_named_success():
    sample = ["b", "a", "b", "c", None, "b"]
    assert list(estimate(sample, "categorical").parameters.items()) == [
        ("b", 0.6),
        ("a", 0.2),
        ("c", 0.2),
    ]
    assert estimate(sample, success="a").parameters == {"p": 0.2}
    assert estimate(["tails"] * 3, success="heads").parameters == {"p": 0}


def test_long_keys_stay_apart_beside_a_gap():
    assert len(estimate(pl.Series([2**60, 2**60 + 1, None]), "categorical").parameters) == 2


def test_intervals_that_do_not_hold_draw_a_warning():
    with pytest.warns(InduceWarning, match="not whole"):
        estimate([1, 0], sample_weight=[0.3, 0.7])
    with pytest.warns(InduceWarning, match="too narrow"):
        estimate(np.random.default_rng(0).negative_binomial(1, 0.2, 200), "poisson")


def test_a_normal_sample_at_its_extremes():
    assert estimate(1e12 + np.array([1, 2, 3]), "normal").parameters["sd"] == pytest.approx(
        (2 / 3) ** 0.5
    )
    assert estimate([0.1] * 3, "normal").parameters == {"mean": 0.1, "sd": 0}
    assert estimate([1e-200, 3e-200], "normal").parameters["sd"] * 1e200 == pytest.approx(1)
    assert estimate([4], "normal").interval == (-math.inf, math.inf)
    assert estimate([4], "normal").to_json()["interval"] == [None, None]


@pytest.mark.parametrize(
    ("sample", "options", "message"),
    [
        ([], {}, "empty"),
        ([None, math.nan], {}, "missing"),
        ([None], {"family": "normal"}, "missing"),
        ([0, 1, 2], {}, "holds 0 and 1"),
        (["a", "b"], {"success": "c"}, "No value"),
        (np.ones((3, 2)), {}, "one column"),
        ([[1, 2], [3]], {}, "one column"),
        ([1j, 2], {"family": "normal"}, "complex"),
        (["Yes", "Yes"], {"success": "yes"}, "No value"),
        ([1, 1], {"success": "1"}, "No value"),
        (5, {}, "one column"),
        ([1], {"family": "poison"}, "Did you mean 'poisson'"),
        ([1], {"confidence": 95}, "between 0 and 1"),
        ([1, -2], {"family": "exponential"}, r"sample\[1\]: -2 is negative"),
        ([0, 0], {"family": "exponential"}, "infinite"),
        ([1.5], {"family": "poisson"}, "not a whole number"),
        ([math.inf], {"family": "normal"}, "beyond the limit"),
        (["a"], {"family": "normal"}, "needs numbers"),
        ([1], {"family": "normal", "success": 1}, "Only a Bernoulli"),
    ],
)
def test_bad_input(sample, options, message):
    with pytest.raises(InputError, match=message):
        estimate(sample, **options)
