"""The solver against an interior-point twin. These run with the compiler off too."""

import naive_svm
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from induce import SVC
from induce.svm import gram, rounds, solver, workspace

# The rows' digests wrap around, of which NumPy warns when the compiler is off.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")

KERNELS = [
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "linear"},
    {"kernel": "poly", "gamma": 0.2, "degree": 3, "coef0": 1.0},
    {"kernel": "poly", "gamma": 0.5, "degree": 2},
]


def problem(seed, n, filled):
    """Small whole numbers, so that rows repeat and tie."""
    random = np.random.default_rng(seed)
    d = random.integers(1, 6) if filled == 1 else 20
    X = random.integers(-2, 3, (n, d)) * (random.random((n, d)) < filled) * 1.0
    y = np.where(X @ random.normal(size=d) + random.normal(size=n) > 0, 1, -1)
    y[:2] = 1, -1
    return X, y, random.choice([0.5, 1, 1, 3], n)


def check_against_the_twin(X, y, weights, C, kernel, layout=np.asarray, tol=1e-5, **settings):
    model = SVC(C=C, tol=tol, **kernel, **settings).fit(layout(X), y, weights)
    K, beta = naive_svm.gram(X, X, **kernel), np.zeros(len(y))
    beta[model.support_] = model.hypothesis_.dual_coef[0]
    assert (y * beta >= 0).all()
    assert (y * beta <= C * weights * (1 + 1e-12)).all()
    assert abs(beta.sum()) < 1e-9 * C * len(y)
    best = naive_svm.dual_objective(K, naive_svm.solve(K, y, C * weights)[0])
    assert naive_svm.dual_objective(K, beta) == pytest.approx(best, rel=10 * tol)
    values = K @ beta + model.intercept_
    np.testing.assert_allclose(model.decision_function(layout(X)), values, atol=1e-7)
    primal = beta @ K @ beta / 2 + C * weights @ np.maximum(1 - y * values, 0)
    assert model.evidence_.primal == pytest.approx(primal, rel=20 * tol)
    assert model.evidence_.dual == pytest.approx(best, rel=10 * tol)
    assert model.evidence_.converged


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(2, 40),
    filled=st.sampled_from([1, 0.1]),
    C=st.sampled_from([0.01, 1, 10]),
    kernel=st.sampled_from(KERNELS),
    layout=st.sampled_from([np.asarray, scipy.sparse.csr_array]),
)
def test_small_problems(seed, n, filled, C, kernel, layout):
    check_against_the_twin(*problem(seed, n, filled), C, kernel, layout)


@pytest.mark.parametrize("filled", [1, 0.1])
@pytest.mark.parametrize("cache_size", [0.0001, 0.05, 200])
def test_with_shrinking_threads_and_a_cache_of_any_size(filled, cache_size, monkeypatch):
    """The thresholds are lowered, so that a small problem goes the way of a large one."""
    for module, name in (
        (solver, "BATCH"),
        (solver, "PAUSE"),
        (solver, "SHARE"),
        (workspace, "SHARE"),
    ):
        monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(rounds, "FEWEST_MEMBERS", 32)
    monkeypatch.setattr(gram, "GATHERED", 1000)
    X, y, weights = problem(3, 290, filled)
    X = X + (X != 0) * np.random.default_rng(0).normal(size=X.shape)
    check_against_the_twin(X, y, weights, 1, KERNELS[0], tol=1e-3, cache_size=cache_size, n_jobs=2)


def test_with_conjugate_gradients():
    X, y, weights = problem(4, 40, 0.1)
    X[:, :5] = np.random.default_rng(0).normal(size=(40, 5)) * [100, 10, 1, 1, 1]
    check_against_the_twin(X[:, :5], y, weights, 1, {"kernel": "linear"})


@pytest.mark.parametrize("kernel", [*KERNELS, {"kernel": "sigmoid", "gamma": 0.05, "coef0": -0.5}])
def test_many_classes_vote_as_defined(kernel):
    random = np.random.default_rng(1)
    X, y, new = random.normal(size=(40, 3)), np.arange(40) % 4, random.normal(size=(30, 3))
    model = SVC(**kernel, decision_function_shape="ovo", break_ties=False).fit(X, y)
    K, label = naive_svm.gram(new, X[model.support_], **kernel), y[model.support_]
    votes, pairs = np.zeros((30, 4)), zip(*np.triu_indices(4, 1), strict=True)
    for (i, j), b, found in zip(
        pairs, model.intercept_, model.decision_function(new).T, strict=True
    ):
        value = (
            K @ (model.dual_coef_[j - 1] * (label == i) + model.dual_coef_[i] * (label == j)) + b
        )
        np.testing.assert_allclose(found, value, atol=1e-10)
        votes[np.arange(30), np.where(value > 0, i, j)] += 1
    np.testing.assert_array_equal(model.predict(new), votes.argmax(axis=1))
