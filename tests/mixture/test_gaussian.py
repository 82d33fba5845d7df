"""GaussianMixture: scikit-learn's answers, and right ones where it has none."""

import pickle
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import naive_mixture as naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.mixture import GaussianMixture as Theirs
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from threadpoolctl import threadpool_info

from induce import GaussianMixture, InduceWarning, InputError, TableMixture, read_table
from induce.core.blocks import Threads
from induce.core.matrix import as_matrix
from induce.mixture.em import expect, run_em
from induce.mixture.family import Mixture, Statistics
from induce.mixture.gaussians import SHAPES
from induce.mixture.numbers import Numbers
from induce.mixture.rates import Rates
from induce.mixture.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
shapes = pytest.mark.parametrize("shape", SHAPES)
ATTRIBUTES = "weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"


def blobs(n=600, d=4, k=3, missing=0.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d)) @ (np.eye(d) + random.normal(size=(d, d)) / d)
    X += random.normal(size=(k, d))[random.integers(k, size=n)] * 4 / d**0.5
    return np.where(random.random(X.shape) < missing, np.nan, X)


def start_of(model):
    return {
        f"{part}_init": getattr(model, f"{part}_") for part in ("weights", "means", "precisions")
    }


def assert_same(ours, theirs, tolerance=1e-7):
    for name in ATTRIBUTES:
        assert_allclose(
            getattr(ours, name), getattr(theirs, name), tolerance, tolerance, strict=True
        )


@pytest.mark.filterwarnings("ignore:Most rows are repeated")
@parametrize_with_checks([GaussianMixture(), TableMixture()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [GaussianMixture, TableMixture])
def test_column_names_are_checked(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def test_it_has_every_parameter_of_its_namesake():
    assert Theirs().get_params().items() <= GaussianMixture().get_params().items()


@shapes
@pytest.mark.parametrize(("n", "d", "k"), [(5000, 3, 11), (700, 17, 3), (900, 131, 2)])
def test_each_iteration_is_scikit_learns(shape, n, d, k):
    X = blobs(n, d, k)
    start = start_of(GaussianMixture(k, covariance_type=shape, max_iter=0, random_state=0).fit(X))
    settings = start | {"covariance_type": shape, "tol": 0, "max_iter": 6}
    ours, theirs = GaussianMixture(k, **settings).fit(X), Theirs(k, **settings).fit(X)
    assert_allclose(ours.lower_bounds_, theirs.lower_bounds_, 1e-10)
    assert_same(ours, theirs)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    for method in "score_samples", "predict_proba", "score", "bic", "aic":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-9, 1e-9)
    assert ours.evidence_.bic == pytest.approx(theirs.bic(X))
    assert ours.evidence_.log_likelihood == pytest.approx(n * theirs.score(X))


@shapes
def test_real_data_with_ties(tables, shape):
    X = read_table(tables / "letter.csv.gz").drop("letter").to_numpy()[:4000] * 1.0
    start = GaussianMixture(8, covariance_type=shape, random_state=1, max_iter=0).fit(X)
    settings = start_of(start) | {"covariance_type": shape, "tol": 0, "max_iter": 12}
    ours, theirs = GaussianMixture(8, **settings).fit(X), Theirs(8, **settings).fit(X)
    assert_allclose(ours.lower_bounds_, theirs.lower_bounds_, 1e-6)


@pytest.mark.parametrize("method", ["kmeans", "k-means++", "random", "random_from_data"])
@pytest.mark.parametrize("n_init", [1, 3])
def test_a_seed_gives_scikit_learns_fit(method, n_init):
    X, settings = blobs(), {"init_params": method, "n_init": n_init, "random_state": 3}
    ours, theirs = GaussianMixture(3, **settings).fit(X), Theirs(3, **settings).fit(X)
    assert_same(ours, theirs)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)


@pytest.mark.parametrize("part", ["weights_init", "means_init", "precisions_init"])
def test_part_of_a_start(part):
    X = blobs()
    settings = {part: start_of(Theirs(3, random_state=5).fit(X))[part], "random_state": 0}
    assert_same(GaussianMixture(3, **settings).fit(X), Theirs(3, **settings).fit(X))


@shapes
@pytest.mark.parametrize("missing", [0, 0.25])
def test_the_likelihood_never_falls(shape, missing):
    for seed in range(4):
        model = GaussianMixture(3, covariance_type=shape, reg_covar=0, tol=0, random_state=seed)
        assert np.diff(model.fit(blobs(missing=missing, seed=seed)).lower_bounds_).min() > -1e-13


def test_missing_values_reach_the_maximum_in_closed_form():
    """Anderson (1957): with y missing wherever x is large, regress y on x and extrapolate."""
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    y = np.where(x > 0.3, np.nan, 2 * x + noise)
    model = GaussianMixture(reg_covar=0, tol=1e-15, max_iter=5000).fit(np.c_[x, y])
    line = stats.linregress(x[x <= 0.3], y[x <= 0.3])
    assert_allclose(model.means_[0], [x.mean(), line.intercept + line.slope * x.mean()], atol=1e-5)
    assert model.covariances_[0, 0, 1] == pytest.approx(line.slope * x.var(), rel=1e-5)


@shapes
def test_rows_and_columns_with_no_values(shape):
    X = blobs(missing=0.1)
    X[:, 2] = X[5] = np.nan
    model = GaussianMixture(2, covariance_type=shape, random_state=0).fit(X)
    assert all(np.isfinite(getattr(model, name)).all() for name in ATTRIBUTES)
    assert model.score_samples(X)[5] == pytest.approx(0, abs=1e-9)
    assert_allclose(model.predict_proba(X)[5], model.weights_)


def test_wide_rows_with_gaps():
    X = blobs(400, 70, 2, missing=0.1)
    model = GaussianMixture(2, max_iter=3, random_state=0).fit(X)
    joint = naive.log_joint(X[:20], model.weights_, model.means_, model.covariances_)
    assert_allclose(model.score_samples(X[:20]), naive.posterior(joint)[0])


@shapes
def test_a_weight_means_repetition(shape):
    X, weights = blobs(200, missing=0.1), np.random.default_rng(0).integers(0, 4, 200)
    weighted, repeated = (GaussianMixture(3, covariance_type=shape, random_state=0) for _ in "ab")
    assert_same(weighted.fit(X, sample_weight=weights), repeated.fit(X.repeat(weights, axis=0)))
    assert weighted.bic(X, weights) == pytest.approx(repeated.evidence_.bic)


@pytest.mark.parametrize("kind", [GaussianMixture, TableMixture])
@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1]])
def test_bad_weights(kind, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        kind().fit([[0], [1], [2]], sample_weight=weights)


@shapes
@pytest.mark.filterwarnings("ignore::induce.InduceWarning")
@pytest.mark.parametrize("scale", [1, 1e4, 1e9])
def test_degenerate_data_leave_the_covariances_definite(shape, scale):
    X = blobs(60, 2)
    awkward = [
        np.c_[X, np.full(60, 7)],
        X[:2].repeat(30, 0),
        np.r_[X, [[99, 99]]],
        np.c_[X, X.sum(1)],
    ]
    for rows in awkward:
        model = GaussianMixture(3, covariance_type=shape, random_state=0).fit(rows * scale)
        np.linalg.cholesky(naive.as_matrices(model.covariances_, shape, 3, rows.shape[1]))
        assert np.isfinite(model.score_samples(rows * scale)).all()


@shapes
def test_a_collapse_with_no_floor_is_an_error(shape):
    with pytest.raises(InputError, match="ill-defined empirical covariance"):
        GaussianMixture(2, covariance_type=shape, reg_covar=0).fit([[0, 1], [5, 5]] * 9)


@shapes
def test_an_offset_moves_the_means_and_nothing_else(shape):
    X = (blobs() + 1e8) - 1e8
    near, far = (
        GaussianMixture(3, covariance_type=shape, random_state=0).fit(X + c) for c in (0, 1e8)
    )
    assert_allclose(far.means_ - 1e8, near.means_, atol=1e-6)
    assert_allclose(far.covariances_, near.covariances_, atol=1e-6)
    apart = GaussianMixture(2, covariance_type=shape, random_state=0).fit(np.r_[X, X + 1e8])
    alone = GaussianMixture(covariance_type=shape).fit(X)
    assert apart.score(X) == pytest.approx(alone.score(X) - np.log(2), abs=1e-7)


def test_everything_belongs_to_the_best_restart():
    X, random = blobs(300, 2, 8), np.random.RandomState(1)
    singles = [GaussianMixture(8, random_state=random, max_iter=14).fit(X) for _ in range(10)]
    model = GaussianMixture(8, n_init=10, random_state=1, max_iter=14)
    assert_array_equal(model.fit_predict(X), model.predict(X))
    best = max(singles, key=lambda single: single.lower_bound_)
    assert best is not singles[-1]
    assert_same(model, best, 0)
    assert (model.lower_bounds_, model.converged_) == (best.lower_bounds_, best.converged_)


def test_a_warm_start_goes_on_from_the_last_fit():
    X, warm = blobs(), GaussianMixture(3, max_iter=2, tol=0, random_state=0, warm_start=True)
    assert_same(
        warm.fit(X).fit(X).fit(X), GaussianMixture(3, max_iter=6, tol=0, random_state=0).fit(X)
    )
    with pytest.raises(InputError, match="warm_start"):
        warm.set_params(n_components=2).fit(X)


def test_it_says_when_it_has_not_converged(capsys):
    model = GaussianMixture(3, max_iter=4, tol=0, verbose=2, verbose_interval=2, random_state=0)
    with pytest.warns(ConvergenceWarning):
        model.fit(blobs())
    assert "not converged after 4 iterations" in str(model.evidence_)
    assert capsys.readouterr().err.count("mean log-likelihood") == 2


def test_empty_and_identical_components_are_reported():
    start = {"means_init": [[0], [0], [1e6]], "weights_init": [0.4, 0.4, 0.2]}
    with pytest.warns(InduceWarning, match="1 component is empty and 1 component is the same"):
        model = GaussianMixture(3, precisions_init=np.ones((3, 1, 1)), **start).fit(blobs(d=1))
    assert (model.evidence_.empty, model.evidence_.repeated) == ((2,), (1,))


@shapes
def test_samples_follow_the_mixture(shape):
    model = GaussianMixture(2, covariance_type=shape, random_state=0).fit(blobs(k=2))
    X, labels = model.sample(60_000)
    assert_allclose(np.bincount(labels) / len(X), model.weights_, atol=0.01)
    for c, matrix in enumerate(naive.as_matrices(model.covariances_, shape, 2, 4)):
        assert_allclose(X[labels == c].mean(axis=0), model.means_[c], atol=0.05)
        assert_allclose(np.cov(X[labels == c].T), matrix, atol=0.1)
    with pytest.raises(InputError, match="n_samples"):
        model.sample(0)


@shapes
def test_attributes_can_be_set_by_hand(shape):
    theirs, ours = (
        Theirs(3, covariance_type=shape).fit(X := blobs()),
        GaussianMixture(covariance_type=shape),
    )
    for name in "weights_", "means_", "precisions_cholesky_":
        setattr(ours, name, getattr(theirs, name))
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))
    before = ours.fit(X).score(X)
    ours.means_ += 1
    assert ours.score(X + 1) == pytest.approx(before)


def test_every_layout_gives_the_same_fit():
    X = (blobs(3000, 9, missing=0.02) * 4).round()
    X.flags.writeable = False
    expected = GaussianMixture(3, random_state=0).fit(X).score_samples(X)
    others = [np.asfortranarray(X), X.astype("f4"), X.astype(">f8"), X.repeat(2, axis=1)[:, ::2]]
    others += [pd.DataFrame(X), pl.DataFrame(X, nan_to_null=True)]
    for other in others:
        found = GaussianMixture(3, random_state=0).fit(other).score_samples(other)
        assert_array_equal(found, expected)


@pytest.mark.parametrize("shape", ["full", "diag"])
def test_threads_do_not_change_the_model(shape):
    X = blobs(40_000, 6, missing=0.01)

    def fit(n_jobs):
        model = GaussianMixture(5, covariance_type=shape, max_iter=3, random_state=0, n_jobs=n_jobs)
        return pickle.dumps([model.fit(X).covariances_, model.lower_bounds_])

    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        assert len({fit(1), fit(64), *pool.map(fit, [None, 8])}) == 1
    assert threadpool_info() == before


def test_statistics_add_across_tasks_that_were_pickled():
    class Elsewhere:
        def map(self, task, blocks):
            self.sizes = [len(pickle.dumps(block)) for block in blocks]
            return [pickle.loads(pickle.dumps(task))(pickle.loads(pickle.dumps(b))) for b in blocks]

    X = blobs(20_000, missing=0.05)
    mixture = GaussianMixture(3, max_iter=1, random_state=0).fit(X).hypothesis_
    away = Elsewhere()
    here, there = (expect(Rows(as_matrix(X)), mixture, e) for e in (Threads(), away))
    assert len(away.sizes) > 1
    assert sum(away.sizes) < 1.1 * X.nbytes
    assert_array_equal(here.sums[0][1], there.sums[0][1])
    parts = [expect(Rows(as_matrix(part)), mixture, Threads()) for part in (X[:777], X[777:])]
    assert_allclose(Statistics.total(parts).sums[0][1], here.sums[0][1], atol=1e-8)


@pytest.mark.parametrize("law", ["poisson", "exponential"])
def test_the_same_loop_fits_other_families(law):
    random = np.random.default_rng(0)
    x = getattr(random, law)(np.repeat([2.0, 30.0], [6000, 2000])) * 1.0
    start = Mixture(np.full(2, 0.5), (Rates(Numbers(np.arange(1)), law, np.array([1.0, 9.0])),))
    run = run_em(Rows(as_matrix(x[:, None])), start, 1e-9, 200, Threads(), lambda _: False)
    assert_allclose(
        [*run.mixture.families[0].means, *run.mixture.weights], [2, 30, 0.75, 0.25], 0.06
    )
    assert np.diff(run.history).min() > -1e-12


@pytest.mark.parametrize(("n", "d", "k", "most"), [(300_000, 2, 60, 30e6), (30, 50_000, 2, 150e6)])
def test_no_large_table_is_held(n, d, k, most):
    """Rows by components would take 144 MB in one, and columns by columns 20 GB in the other."""
    X = np.random.default_rng(0).normal(size=(n, d))
    model = GaussianMixture(
        k, covariance_type="diag", max_iter=1, init_params="k-means++", n_jobs=1
    )
    model.fit(X[:100])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < most


def test_a_small_far_group_in_a_large_table_is_found():
    X = np.random.default_rng(0).normal(size=(200_000, 2))
    X[1234:1237] += 2000
    assert GaussianMixture(2, random_state=0).fit(X).weights_.min() == pytest.approx(3 / len(X))


def test_watching_and_stopping():
    X, steps = blobs(), []

    def watch(step):
        steps.append(step)
        return sum(s.stage == "EM" for s in steps) == 3

    watch.snapshots = True
    model = GaussianMixture(3, tol=0, random_state=0).fit(X, callback=watch)
    assert (model.n_iter_, model.evidence_.stopped_by) == (3, "the callback")
    assert_array_equal(steps[-1].snapshot.families[0].means, model.means_)
    timed = GaussianMixture(3, time_limit=1e-9, random_state=0).fit(X)
    assert "cut short by the time limit" in str(timed.evidence_)


@pytest.mark.parametrize("model", [GaussianMixture(3), TableMixture()], ids=type)
def test_ctrl_c_leaves_no_half_of_a_model(model):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(blobs()).fit(blobs(), callback=lambda _: signal.raise_signal(signal.SIGINT))
    finally:
        signal.signal(signal.SIGINT, before)
    with pytest.raises(NotFittedError):
        model.predict(blobs())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": 601}, "600 samples for 601 components"),
        ({"covariance_type": "round"}, "covariance_type"),
        ({"reg_covar": -1}, "reg_covar"),
        ({"init_params": "best"}, "init_params"),
        ({"verbose_interval": 0}, "verbose_interval"),
        ({"weights_init": [0.5]}, "sum to 1"),
        ({"means_init": [[0, 0]]}, r"shape \(1, 4\)"),
        ({"means_init": [[0, 0, 0, np.nan]]}, "finite"),
        ({"precisions_init": -np.eye(4)[None]}, "positive-definite"),
        ({"precisions_init": [0], "covariance_type": "spherical"}, "above 0"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        GaussianMixture(**settings).fit(blobs())


@pytest.mark.parametrize("kind", [GaussianMixture, TableMixture])
@pytest.mark.parametrize("bad", [np.inf, -1e200])
def test_a_value_out_of_range_is_named(kind, bad):
    model, X = kind().fit(blobs()), blobs()
    X[77, 2] = bad
    for method in model.predict, model.fit:
        with pytest.raises(InputError, match=r"X\[77, 2\] is"):
            method(X)


def test_too_many_columns_for_full_covariances():
    with pytest.raises(InputError, match="Use the covariance type diag"):
        GaussianMixture().fit(np.zeros((2, 50_000)))


def test_samples_follow_covariances_that_were_set():
    model = GaussianMixture(random_state=0).fit(np.random.default_rng(0).normal(size=(99, 2)))
    model.covariances_ = np.array([[[100, 0], [0, 4]]])
    assert_allclose(model.sample(5000)[0].std(axis=0), [10, 2], 0.05)
