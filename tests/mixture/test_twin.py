"""The kernels against the definitions."""

import naive_mixture as naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from induce import GaussianMixture
from induce.core.blocks import Threads
from induce.core.matrix import as_matrix
from induce.mixture import scoring
from induce.mixture.categoricals import Categoricals, Levels
from induce.mixture.em import expect
from induce.mixture.family import Mixture
from induce.mixture.gaussians import SHAPES
from induce.mixture.kmeans import Space
from induce.mixture.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

seeds = st.integers(0, 2**31)
LAYOUTS = [np.ascontiguousarray, np.asfortranarray, np.float32]


@given(seeds, st.sampled_from(SHAPES), st.sampled_from([0, 0.3]))
def test_an_iteration(seed, shape, missing):
    random = np.random.default_rng(seed)
    n, d, k = (
        random.integers(12, 36),
        random.choice([1, 2, 3, 5, 8, 9]),
        random.choice([1, 2, 3, 9]),
    )
    X = random.integers(-4, 5, (n, d)) / 2
    X[2:][random.random((n - 2, d)) < missing] = np.nan
    X[-3:] = X[-1]  # one pattern of gaps, several times running
    row_weights = np.r_[1, 1, random.integers(0, 4, n - 2)]
    weights, means = random.dirichlet([5] * k), random.normal(size=(k, d))
    roots = random.normal(size=(k, d, d)) / d
    full = roots @ roots.transpose(0, 2, 1) + 3 * np.eye(d)
    forms = {
        "full": full,
        "tied": full[0],
        "diag": full.diagonal(0, 1, 2),
        "spherical": full[:, 0, 0],
    }
    precisions = np.linalg.inv(forms[shape]) if shape in ("full", "tied") else 1 / forms[shape]
    start = {"weights_init": weights, "means_init": means, "precisions_init": precisions}
    model = GaussianMixture(k, covariance_type=shape, max_iter=1, reg_covar=0.1, **start)
    model.fit(given := LAYOUTS[seed % 3](X), sample_weight=row_weights)

    matrices = naive.as_matrices(forms[shape], shape, k, d)
    before, after = naive.step(X, row_weights, shape, weights, means, matrices, 0.1)
    found = model.weights_, model.means_, naive.as_matrices(model.covariances_, shape, k, d)
    assert model.lower_bound_ == pytest.approx(before, rel=1e-12)
    for ours, theirs in zip(found, after, strict=True):
        assert_allclose(ours, theirs, atol=1e-9)
    densities, shares = naive.posterior(naive.log_joint(X, *after))
    assert_allclose(model.score_samples(given), densities, atol=1e-9)
    assert_allclose(model.predict_proba(given), shares, atol=1e-9)
    assert_allclose(shares[np.arange(n), model.predict(given)], shares.max(axis=1), atol=1e-9)


@given(seeds)
def test_categories(seed):
    random = np.random.default_rng(seed)
    n, k = random.integers(1, 40), random.choice([1, 2, 8, 11])
    sizes = random.integers(2, 6, random.integers(1, 5))
    codes = random.integers(-1, sizes + 1, (n, len(sizes))) * 1.0
    codes[random.random(codes.shape) < 0.1] = np.nan
    each = [random.dirichlet([1] * size, k).T for size in sizes]
    layout = Levels.of(list(range(len(sizes))), list(map(np.arange, sizes)), [(0, 1)] * len(sizes))
    family = Categoricals(layout, np.vstack(each), np.zeros((sizes.sum(), 1)))
    mixture = Mixture(random.dirichlet([2] * k), (family,))
    rows = Rows(as_matrix(codes), weights := random.integers(1, 4, n) * 1.0)

    densities, shares = naive.posterior(naive.log_categories(codes, each) + np.log(mixture.weights))
    statistics = expect(rows, mixture, Threads())
    assert statistics.log_likelihood == pytest.approx(densities @ weights, abs=1e-10)
    counts = naive.category_counts(codes, shares * weights[:, None], sizes)
    assert_allclose(statistics.sums[0][0][:-1, :k], counts, atol=1e-10)
    groups = np.arange(k) % 2
    pooled = np.transpose([shares[:, groups == g].sum(axis=1) for g in np.unique(groups)])
    assert_allclose(scoring.probabilities(rows, mixture, Threads(), groups), pooled, atol=1e-12)


@given(seeds)
def test_a_step_of_lloyd(seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, 4, (random.integers(5, 40), random.integers(1, 11))) * 1.0
    centres = X[:3]
    nearest = np.square(X[:, None] - centres).sum(axis=2).argmin(axis=1)
    means = [X[nearest == c].mean(axis=0) if c in nearest else centres[c] for c in range(3)]
    assert_allclose(Space(Rows(as_matrix(X)), Threads()).lloyd(centres, 1, bool), means, atol=1e-12)
