"""TableMixture."""

import pickle

import naive_mixture as naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as ari

from induce import InduceWarning, InputError, TableMixture, cluster_table, read_table


def rng(seed=0):
    return np.random.default_rng(seed)


def groups(sizes, centres, seed=0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.array(centres, float)
    return centres[labels] + rng(seed).normal(size=(len(labels), centres.shape[1])), labels


def three(n=150):
    return groups([n, n - 30, n - 60], [[0, 0, 0], [8, 1, 0], [3, 9, 2]])


def answers(n, d, k, seed=0):
    """Latent classes, each with its own favourite answers."""
    labels, favourites = rng(seed).integers(k, size=n), rng(seed + 1).integers(4, size=(k, d))
    codes = np.where(
        rng(2).random((n, d)) < 0.7, favourites[labels], rng(3).integers(4, size=(n, d))
    )
    return pl.DataFrame(np.array(list("abcd"))[codes]), labels


def mixed():
    X, labels = three()
    X[rng().random(X.shape) < 0.03] = np.nan
    colour = np.array(["red", "green", "blue"])[np.where(rng(1).random(len(X)) < 0.9, labels, 0)]
    frame = pl.DataFrame(X, nan_to_null=True).with_columns(
        colour=pl.Series(colour).scatter([3, 200], None), flag=rng(2).integers(2, size=len(X)) * 5
    )
    return frame, labels


def cigars():
    X, labels = groups([300, 300], [[0, 0], [0, 8]])
    return X * [25, 1] @ [[1, 1], [-1, 1]], labels


def with_outliers():
    X, labels = three()
    X[0, 0], X[1, 1] = 1e9, -999
    return X, labels


def with_repeats():
    X, labels = three()
    return np.r_[X, X[[0] * 40]], np.r_[labels, [0] * 40]


def with_a_total():
    X, labels = three()
    return np.c_[X, X.sum(axis=1), np.ones(len(X))], labels


def with_heavy_tails():
    labels = np.arange(1500) % 6
    return np.c_[labels // 3, labels % 3] * 14 + rng().standard_t(3, (1500, 2)), labels


SEPARATE = {
    "mixed": mixed,
    "cigars": cigars,
    "outliers": with_outliers,
    "repeats": with_repeats,
    "a total and a constant": with_a_total,
    "heavy tails": with_heavy_tails,
    "whole numbers": lambda: (three()[0].round(), three()[1]),
    "tiny": lambda: groups([6, 6], [[0, 0], [20, 20]]),
    "one column": lambda: groups([200, 100, 50], [[0], [7], [20]]),
    "unequal": lambda: groups([1500, 100, 15], [[0, 0], [9, 0], [0, 9]]),
    "far apart": lambda: groups([50, 50, 50], [[0, 0], [1e5, 0], [0, 1e5]]),
    "among noise": lambda: groups([200, 200], [[0] * 25, [8] + [0] * 24]),
    "wide": lambda: groups([40, 40, 40], rng().normal(size=(3, 200))),
    "a grid": lambda: groups([40] * 25, 8 * np.indices((5, 5)).reshape(2, -1).T),
    "moons": lambda: make_moons(800, noise=0.06, random_state=1),
    "rings": lambda: make_circles(1200, noise=0.04, factor=0.4, random_state=1),
    "categories": lambda: answers(600, 16, 3),
}
SINGLE = {
    "normal": lambda: rng().normal(size=(800, 3)),
    "rounded": lambda: rng().normal(size=(2000, 2)).round(),
    "uniform": lambda: rng().random((1500, 3)),
    "skewed": lambda: rng().lognormal(size=(1000, 2)),
    "six skewed columns": lambda: rng().exponential(size=(3000, 6)),
    "tiers": lambda: np.c_[rng().choice([0, 5, 10, 25], 600), rng(1).normal(size=600)],
    "ratings": lambda: rng().integers(1, 6, (800, 3)),
    "coins": lambda: rng().random((800, 8)) < 0.2,
    "filled in with the mean": lambda: (
        rng().normal(size=(800, 2)) * (rng(1).random((800, 2)) > 0.2)
    ),
    "more columns than rows": lambda: rng().normal(size=(30, 100)),
    "all the same": lambda: np.ones((20, 2)),
    "one row": lambda: [[1.0, 2.0]],
}


@pytest.mark.parametrize("name", SEPARATE)
def test_separate_groups_are_found(name):
    X, labels = SEPARATE[name]()
    model = TableMixture().fit(X)
    assert model.n_clusters_ == len(set(labels))
    assert ari(labels, model.labels_) > 0.94
    assert_array_equal(model.labels_, model.predict(X))
    assert_array_equal(model.labels_, model.predict_proba(X).argmax(axis=1))
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


@pytest.mark.parametrize("name", SINGLE)
def test_one_group_is_left_whole(name):
    assert TableMixture().fit(SINGLE[name]()).n_clusters_ == 1


def test_the_public_tables(tables):
    assert cluster_table(tables / "faithful.csv").n_clusters in (2, 3)
    s1, a3 = (cluster_table(tables / f"{name}.csv", against="label") for name in ("s1", "a3"))
    assert s1.n_clusters == 15 < len(s1.hypothesis.mixture)
    assert s1.agreement.adjusted_rand_index >= 0.98
    assert 48 <= a3.n_clusters <= 52
    assert a3.agreement.adjusted_rand_index >= 0.93
    penguins = read_table(tables / "penguins.csv")
    labels = TableMixture().fit_predict(penguins.drop("species", "island"))
    counts = penguins.group_by("species", pl.Series("cluster", labels)).len()
    assert counts.group_by("cluster").agg(pl.max("len"))["len"].sum() >= 0.95 * len(labels)


def test_faithful_has_its_published_mixture(tables):
    """Three components of one covariance, as Fraley and Raftery's mclust chooses by BIC."""
    model = TableMixture().fit(read_table(tables / "faithful.csv"))
    assert (model.n_components_, model.covariance_type_, model.n_clusters_) == (3, "tied", 2)
    assert (model.evidence_.n_parameters, model.evidence_.bic) == (11, pytest.approx(2314.3, abs=1))


@pytest.mark.parametrize("shape", ["full", "tied", "diag"])
def test_the_shape_is_chosen(shape):
    X, labels = groups([400, 400], [[0] * 3] * 2)
    lean, wide = np.array([[1, 0.9, 0.5], [0, 0.5, 0.7], [0, 0, 0.4]]), np.diag([3, 0.3, 1])
    first, second = {
        "full": (lean, lean[:, ::-1] @ wide),
        "tied": (lean, lean),
        "diag": (np.eye(3), wide),
    }[shape]
    model = TableMixture().fit(np.where(labels[:, None], X @ first, X @ second + 15))
    assert (model.covariance_type_, model.n_components_) == (shape, 2)
    assert min(model.evidence_.tried, key=lambda trial: trial[2])[:2] == (shape, 2)


def test_the_density_and_the_evidence_are_as_defined():
    frame, _ = mixed()
    model = TableMixture(covariance_type="full").fit(frame)
    numbers, categories = model.hypothesis_.mixture.families
    codes = np.c_[
        frame["colour"].cast(pl.Enum(["blue", "green", "red"])).to_physical(), frame["flag"] / 5
    ]
    joint = naive.log_joint(
        frame[:, :3].to_numpy(), model.weights_, numbers.means, numbers.covariances
    )
    joint += naive.log_categories(codes, np.split(categories.probabilities, [3]))
    assert_allclose(model.score_samples(frame), densities := naive.posterior(joint)[0])
    n_parameters = model.n_components_ * (1 + 3 + 6 + 2 + 1) - 1
    bic = -2 * densities.sum() + n_parameters * np.log(len(frame))
    assert model.evidence_.bic == pytest.approx(bic) == model.bic(frame)


def test_units_and_the_order_of_rows_change_nothing():
    X, _ = with_heavy_tails()
    X[::17, 0] = np.nan
    expected, order = TableMixture().fit(X).predict_proba(X), rng().permutation(len(X))
    other = X * [1e-9, 2.54e7] + [1e-7, -3e9]
    assert_allclose(TableMixture().fit(other[order]).predict_proba(other), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Most rows are repeated")
def test_a_weight_means_repetition():
    frame, _ = mixed()
    weights = rng().integers(0, 4, len(frame))
    weighted = TableMixture().fit(frame, sample_weight=weights)
    repeated = TableMixture().fit(frame[np.arange(len(frame)).repeat(weights)])
    assert_allclose(weighted.predict_proba(frame), repeated.predict_proba(frame), atol=1e-9)
    assert weighted.explain() == repeated.explain()
    assert len(weighted.labels_) == len(frame)


@pytest.mark.parametrize("spread", [0, 1.5])
def test_copies_of_a_row_are_no_cluster(spread):
    X, labels = three()
    with pytest.warns(InduceWarning, match="repeated, or weighted, more than chance"):
        model = TableMixture().fit(X, sample_weight=rng().lognormal(7, spread, len(X)))
    assert ari(labels, model.labels_) == 1


def test_rows_with_few_values_recur_in_their_own_right():
    X, labels = groups([5000, 3000, 40], [[0, 0], [90, 70], [0, 30]])
    model = TableMixture().fit(X.round())
    assert model.evidence_.searched_rows == len(X)
    assert ari(labels, model.labels_) == 1


def test_a_tiny_table_has_no_component_for_each_row():
    assert TableMixture().fit(rng().normal(size=(10, 3))).n_components_ <= 3


def test_small_groups_that_the_sample_misses_are_found():
    X, labels = groups([200_000, 16, 12], [[0, 0], [12, 0], [0, -30]])
    assert_array_equal(TableMixture(budget=0.05).fit_predict(X), labels)


def test_the_tails_of_a_large_table_are_no_groups():
    assert TableMixture(budget=0.03).fit(rng().standard_cauchy((60_000, 1))).n_clusters_ == 1


def test_weights_that_sum_to_one_draw_a_warning():
    X, _ = three()
    with pytest.warns(InduceWarning, match="360 rows count as only 1,"):
        TableMixture().fit(X, sample_weight=np.full(len(X), 1 / len(X)))


def test_no_component_collapses_on_a_repeated_value():
    X = rng().normal(size=(600, 2))
    X[:200, 0] = 0.123
    numbers = TableMixture(4).fit(X).hypothesis_.mixture.families[0]
    assert numbers.variances.min() > 0.01


def test_a_given_number_is_kept_unless_merging_is_asked_for():
    X = SINGLE["skewed"]()[:300]
    assert TableMixture(3).fit(X).n_clusters_ == 3
    assert TableMixture(3, merge=True).fit(X).n_clusters_ == 1
    apart = TableMixture(merge=False).fit(X)
    assert apart.n_clusters_ == apart.n_components_ > 1


@pytest.mark.parametrize("seed", range(3))
def test_splitting_and_merging_escape_a_poor_start(seed):
    """k-means cuts the long groups, and leaves the small ones together."""
    X, labels = groups([600, 600, 40, 40, 40], [[0, 0], [0, 12], [0, 30], [0, 38], [0, 46]], seed)
    X[:1200, 0] *= 30
    assert ari(labels, TableMixture(5, random_state=seed).fit_predict(X)) > 0.99


def test_thousands_of_categories_do_not_underflow():
    frame, labels = answers(90, 2000, 2)
    model = TableMixture().fit(frame)
    assert ari(labels, model.labels_) == 1
    assert -np.inf < model.score(frame) < -1000
    assert_allclose(model.predict_proba(frame).sum(axis=1), 1)


def test_a_column_of_many_rare_categories_does_not_hide_the_groups():
    X, labels = three()
    frame = pl.DataFrame(X).with_columns(town=pl.Series(rng().integers(150, size=len(X))).cast(str))
    assert ari(labels, TableMixture().fit_predict(frame)) == 1


def test_a_new_category_is_as_a_missing_one():
    frame, _ = mixed()
    model = TableMixture().fit(frame.to_pandas())
    new, missing = (frame.with_columns(colour=pl.lit(c, pl.String)) for c in ("mauve", None))
    assert_array_equal(model.predict_proba(new), model.predict_proba(missing))


def test_a_large_table_is_searched_on_a_sample_and_fitted_whole():
    X, labels = groups([40_000, 20_000], [[0, 0], [7, 0]])
    X[31_000, 1] = 1e8
    models = [TableMixture(n_jobs=n_jobs, random_state=1).fit(X) for n_jobs in (1, 8)]
    assert len({pickle.dumps(model.hypothesis_.to_state()) for model in models}) == 1
    assert ari(labels, models[0].labels_) > 0.99
    assert "on a sample of 20,000 rows" in str(models[0].evidence_)
    assert models[0].score(X[:100]) > -4  # the stray row has widened no component of the others


def test_the_budget_counts_the_cost_of_missing_values():
    X, labels = groups([250, 250], rng().normal(size=(2, 240)))
    X[rng(1).random(X.shape) < 0.5] = np.nan
    model = TableMixture().fit(X)
    assert {shape for shape, _, _ in model.evidence_.tried} == {"diag"}
    assert ari(labels, model.labels_) == 1


def test_limits_are_reported():
    X, _ = SEPARATE["a grid"]()
    assert "up to the limit of 6 components" in str(TableMixture(max_components=6).fit(X).evidence_)
    assert "up to the budget" in str(TableMixture(budget=0.005).fit(X).evidence_)
    assert "cut short by the time limit" in str(TableMixture(time_limit=1e-9).fit(X).evidence_)
    seen = []
    stopped = TableMixture().fit(X, callback=lambda step: seen.append(step) or len(seen) > 60)
    assert (stopped.evidence_.stopped_by, len(seen)) == ("the callback", 61)
    assert stopped.n_components_ > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": "many"}, "n_components must be 'auto' or"),
        ({"n_components": 4}, "cannot be made of 3 distinct rows"),
        ({"covariance_type": "spherical"}, "covariance_type"),
        ({"max_components": 10**6}, "from 1 to 1,000"),
        ({"categorical_features": ["x9"]}, "names no column"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        TableMixture(**options).fit([[0], [1], [2], [2]])


@settings(max_examples=settings().max_examples * 2 // 3)
@pytest.mark.filterwarnings("ignore::induce.InduceWarning")
@given(st.integers(0, 2**31))
def test_any_small_table_gives_a_sound_model(seed):
    random = rng(seed)
    n, d = random.integers(1, 40), random.integers(1, 5)
    X = random.integers(0, random.choice([1, 2, 3, 9, 999], d), (n, d)) * 10.0 ** random.integers(
        -30, 30, d
    )
    X[random.random((n, d)) < random.choice([0, 0, 0.3, 0.95], d)] = np.nan
    weights = random.choice([0, 1e-6, 1, 50], n) + (np.arange(n) == 0) if seed % 3 == 0 else None
    model = TableMixture(categorical_features=[0] * (seed % 2)).fit(X, sample_weight=weights)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.score_samples(X)).all()
    again = TableMixture.from_state(model.to_state())
    assert_array_equal(again.predict(X), model.labels_)
    assert "nan" not in again.explain()
