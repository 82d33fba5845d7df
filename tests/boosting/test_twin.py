"""The kernels against the definitions. These also run with the compiler off, to check bounds."""

import naive_boosting as naive
import numpy as np
import pytest
import scipy.sparse
from helpers import as_frame, random_problem
from hypothesis import given
from hypothesis import strategies as st

from induce import AdaBoostClassifier, C45Classifier, LogitBoostClassifier, MadaBoostClassifier
from induce.boosting import bins, newton, standing

pytestmark = pytest.mark.filterwarnings("ignore:Nothing was learned")
seeds = st.integers(0, 2**31)


def assert_same_stages(model, table, expected):
    staged = list(model.staged_decision_function(table))
    assert len(staged) == len(expected)
    for ours, theirs in zip(staged, expected, strict=True):
        theirs = theirs[:, 1] - theirs[:, 0] if ours.ndim == 1 else theirs
        np.testing.assert_allclose(ours, theirs, atol=1e-7)
    if staged:
        np.testing.assert_allclose(model.decision_function(table), staged[-1], rtol=0, atol=1e-10)


@given(seeds, st.booleans(), st.booleans(), st.sampled_from([1.0, 0.3]))
def test_adaboost_and_madaboost_round_for_round(seed, capped, real, rate):
    X, y, weights, n_categories = random_problem(seed)
    make = MadaBoostClassifier if capped else AdaBoostClassifier
    model = make(None, 8, learning_rate=rate, algorithm="real" if real else "discrete")
    model.fit(table := as_frame(X, n_categories), y, weights)
    rounds = list(naive.adaboost(X, y, weights, n_categories, 8, rate, capped, real))
    assert_same_stages(model, table, [scores for _, _, scores in rounds])
    np.testing.assert_allclose(model.evidence_.says, [say for _, say, _ in rounds], atol=1e-8)
    errors = model.estimator_errors_[: len(rounds)]
    np.testing.assert_allclose(errors, [error for error, _, _ in rounds], atol=1e-9)


@given(seeds, st.sampled_from([1, 2, 4]))
def test_logitboost_round_for_round(seed, depth):
    X, y, weights, n_categories = random_problem(seed, (20, 70))
    tree = C45Classifier(min_cases=3, max_depth=depth) if depth > 1 else None
    model = LogitBoostClassifier(tree, 3, learning_rate=0.7)
    model.fit(table := as_frame(X, n_categories), y, weights)
    expected = list(naive.logitboost(X, y, weights, n_categories, 3, 0.7, depth, 3 * (depth > 1)))
    assert_same_stages(model, table, expected[: model.n_estimators_])
    np.testing.assert_allclose(expected[-1], expected[model.n_estimators_ - 1], atol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_cuts_inside_bins_are_found_when_the_work_is_shared(n_classes, layout, monkeypatch):
    monkeypatch.setattr(bins, "GRAIN", 3.0)
    monkeypatch.setattr(bins, "ENTRIES_PER_BLOCK", 1)
    monkeypatch.setattr(standing, "SCORES_PER_BLOCK", 200)
    monkeypatch.setattr(newton, "WORK_PER_STEP", 1)
    random = np.random.default_rng(n_classes)
    X = random.normal(size=(600, 2)).round(2) * (random.random((600, 2)) < 0.8)
    y = ((X[:, 0] * X[:, 1] + X[:, 0] + random.normal(size=600)) // 1.5 % n_classes).astype(int)
    X[::13, 1] = np.nan
    about, table = (X, y, np.ones(600), [0, 0]), layout(X)
    expected = [scores for _, _, scores in naive.adaboost(*about, 6)]
    assert_same_stages(AdaBoostClassifier(None, 6).fit(table, y), table, expected)
    model = LogitBoostClassifier(C45Classifier(max_depth=3), 1).fit(table, y)
    assert_same_stages(model, table, list(naive.logitboost(*about, 1, 1.0, 3, 2)))
