"""The kernels against their naive twins, on small data full of ties. Run with the JIT off too."""

import naive_linear as naive
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from induce import LinearSVC, Perceptron
from induce.core.blocks import Threads
from induce.core.matrix import as_matrix
from induce.linear.hyperplanes import Hyperplanes

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:overflow encountered in scalar multiply",  # the digests of rows wrap round
    "ignore:overflow encountered in scalar add",
)


def backwards(X):
    """CSR with each row's columns in falling order."""
    flipped = scipy.sparse.csr_array(X[:, ::-1])
    return scipy.sparse.csr_array(
        (flipped.data, X.shape[1] - 1 - flipped.indices, flipped.indptr), X.shape
    )


seeds = st.integers(0, 2**32 - 1)
layouts = st.sampled_from(
    [np.array, np.float32, np.asfortranarray, scipy.sparse.csr_array, backwards]
)


def problem(seed, widths=(1, 3, 9, 80), most_rows=30):
    random = np.random.default_rng(seed)
    n, d, n_classes = random.integers(5, most_rows), random.choice(widths), random.integers(2, 5)
    X = random.integers(-2, 4, (n, d)) * (random.random((n, d)) < random.choice([0.1, 0.5, 1]))
    score = X @ random.normal(size=d) + random.normal(size=n) * random.choice([0, 2])
    return X * 1.0, np.argsort(np.argsort(score)) * n_classes // n, random


def appended(X, constant):
    return np.column_stack([X, np.full(len(X), float(constant))])


def weights_of(model, constant=1):
    return np.column_stack([model.coef_, model.intercept_ / (constant or 1)])


@given(seeds, layouts, st.sampled_from(["plain", "averaged", "pocket"]), st.booleans())
def test_rosenblatts_rule(seed, layout, variant, intercept):
    X, y, _ = problem(seed)
    settings = {"shuffle": False, "max_iter": 6, "variant": variant, "fit_intercept": intercept}
    model, rows = Perceptron(**settings).fit(layout(X), y), appended(X, intercept)
    runs = [naive.perceptron(rows, signs, 6) for signs in naive.signs(y)]
    expected = {
        "plain": [history[-1] for history, _ in runs],
        "averaged": [history.mean(axis=0) for history, _ in runs],
        "pocket": [naive.pocket(rows, signs, 6) for signs in naive.signs(y)],
    }[variant]
    np.testing.assert_allclose(weights_of(model), expected, atol=1e-12)
    scores = model.decision_function(layout(X)).reshape(len(X), -1)
    np.testing.assert_allclose(scores, rows @ np.transpose(expected), atol=1e-9)

    evidence, W = model.evidence_, weights_of(model)
    assert evidence.mistakes == sum(len(mistakes) for _, mistakes in runs)
    assert evidence.passes == max(len(history) for history, _ in runs) // len(y)
    assert evidence.converged == all(wrong[-1] < len(run) - len(y) for run, wrong in runs)
    margins = (naive.signs(y) * (W @ rows.T)).min(axis=1) / (np.linalg.norm(W, axis=1) + 1e-300)
    assert evidence.margin == pytest.approx(margins.min(), abs=1e-9)
    assert evidence.radius == pytest.approx(np.linalg.norm(rows, axis=1).max())
    if margins.min() > 1e-9:
        assert evidence.mistake_bound == pytest.approx(np.square(evidence.radius / margins).sum())
        assert evidence.mistakes <= evidence.mistake_bound + 1e-9
    elif margins.min() < -1e-9:
        assert evidence.mistake_bound is None


@given(seeds, layouts, st.sampled_from([("l1", 1), ("l2", 0), ("elasticnet", 0.3)]))
def test_the_perceptrons_penalties(seed, layout, penalty):
    X, y, random = problem(seed, widths=(3, 9))
    X = np.float32(X * random.random(X.shape)).astype(float)  # or rounding would settle ties
    (name, share), alpha = penalty, random.choice([0.003, 0.7])
    model = Perceptron(penalty=name, alpha=alpha, l1_ratio=0.3, eta0=0.5, shuffle=False, max_iter=3)
    expected = [
        naive.perceptron(appended(X, 1), signs, 3, 0.5, alpha * share, alpha * (1 - share))[0][-1]
        for signs in naive.signs(y)
    ]
    np.testing.assert_allclose(weights_of(model.fit(layout(X), y)), expected, atol=1e-9)


@given(seeds, layouts, st.sampled_from([None, "l2", "l1"]))
def test_the_perceptron_is_the_same_to_the_bit_in_any_layout_and_order(seed, layout, penalty):
    X, y, random = problem(seed)
    settings, order = {"eta0": 0.1, "max_iter": 5, "penalty": penalty}, random.permutation(len(y))
    plain, other = Perceptron(**settings).fit(X, y), Perceptron(**settings)
    np.testing.assert_array_equal(
        weights_of(other.fit(layout(X[order]), y[order])), weights_of(plain)
    )


SOLVERS = [
    {"loss": loss, "dual": dual} for loss in ("hinge", "squared_hinge") for dual in (True, False)
] + [{"penalty": "l1"}]


def check_bounds(evidence, reached, least):
    assert evidence.converged
    assert evidence.primal == pytest.approx(reached, rel=1e-9)
    assert evidence.dual <= least * (1 + 1e-6)
    assert evidence.gap <= 1e-4 * reached
    assert reached == pytest.approx(least, rel=1.01e-4)


@pytest.mark.parametrize("solver", SOLVERS, ids=str)
@given(seed=seeds, layout=layouts, constant=st.sampled_from([0, 1, 3]))
def test_each_solver_reaches_the_least_objective(solver, seed, layout, constant):
    X, y, random = problem(seed)
    C, weights = random.choice([0.02, 0.5]), random.choice([0.5, 1, 2], len(y))
    intercept = {"fit_intercept": bool(constant), "intercept_scaling": constant or 1}
    model = LinearSVC(**solver, **intercept, C=C, random_state=0).fit(layout(X), y, weights)
    rows, W, kind = appended(X, constant), weights_of(model, constant), (model.penalty, model.loss)
    each = [(rows, signs, C * weights, *kind) for signs in naive.signs(y)]
    reached = sum(naive.objective(w, *one) for w, one in zip(W, each, strict=True))
    check_bounds(model.evidence_, reached, sum(naive.least_objective(*one) for one in each))
    longest = np.linalg.norm(model.coef_, axis=1).max()
    assert model.evidence_.margin == (pytest.approx(1 / longest) if longest else None)
    nearest = (naive.signs(y) * (W @ rows.T)).min(axis=0)
    assert (nearest < 0.9).sum() <= model.evidence_.support_vectors <= (nearest < 1.1).sum()


@given(seeds, layouts)
def test_crammer_and_singers_problem(seed, layout):
    X, y, random = problem(seed, widths=(1, 4), most_rows=14)
    weights = random.choice([0.1, 0.5], len(y))
    model = LinearSVC(multi_class="crammer_singer", random_state=0).fit(layout(X), y, weights)
    W, data = weights_of(model), (appended(X, 1), y, weights)
    W = np.vstack([-W, W]) / 2 if len(W) == 1 else W
    least = naive.least_crammer_singer_objective(*data)
    check_bounds(model.evidence_, naive.crammer_singer_objective(W, *data), least)


@given(seeds, layouts)
def test_scores_of_many_rows(seed, layout):
    X, _, random = problem(seed, widths=(3, 9))
    X, coef = np.tile(X, (40, 1)), random.normal(size=(25, X.shape[1]))
    scores = Hyperplanes(coef, coef[:, 0]).scores(as_matrix(layout(X)), Threads())
    np.testing.assert_allclose(scores, X @ coef.T + coef[:, 0], atol=1e-12)
