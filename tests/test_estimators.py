"""One contract, for every estimator."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from helpers import as_frame, python, random_problem
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import induce

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class Terms(NamedTuple):
    """What the contract must know of an estimator. Its tags say the rest."""

    bad: dict  # settings that learn far less than the defaults
    lengthy: dict  # settings with which a fit takes many steps, and improves as it goes
    rounding: float = 0  # by how much scores may differ between layouts of the same data
    rows: int = 20_000  # enough to be shared among threads


ESTIMATORS = {
    induce.AdaBoostClassifier: Terms({"n_estimators": 1, "learning_rate": 1e-20}, {}),
    induce.MadaBoostClassifier: Terms({"n_estimators": 1, "learning_rate": 1e-20}, {}),
    induce.LogitBoostClassifier: Terms({"n_estimators": 1, "learning_rate": 1e-20}, {}),
    induce.C45Classifier: Terms({"min_cases": 200}, {}),
    induce.C45RulesClassifier: Terms({"min_cases": 200}, {}),
    induce.LinearSVC: Terms({"max_iter": 0}, {"loss": "hinge", "tol": 1e-9}, rounding=1e-9),
    induce.Perceptron: Terms({"penalty": "l1", "alpha": 1e6}, {"variant": "pocket"}, rounding=1e-9),
    induce.SVC: Terms({"max_iter": 0}, {"C": 30}, rounding=1e-9, rows=8000),
}


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return request.param


def takes_tables(estimator):
    """Whether it takes categories and missing values."""
    return get_tags(estimator()).input_tags.allow_nan


def scores(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)


@pytest.fixture
def large(estimator):
    rows = ESTIMATORS[estimator].rows
    X, y = make_classification(rows, 12, n_informative=8, n_classes=3, flip_y=0.1, random_state=0)
    if takes_tables(estimator):
        X[::9, 2] = np.nan
    return X, y


@parametrize_with_checks([make() for make in ESTIMATORS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(estimator.__name__, estimator())


@pytest.mark.parametrize("seed", range(15))
def test_a_weight_means_repetition(estimator, seed):
    tables = takes_tables(estimator)
    X, y, _, n_categories = random_problem(seed, (60, 300), None if tables else 0)
    frame = as_frame(X, n_categories).with_columns(pl.col(pl.Enum).cast(pl.String))
    weights = np.random.default_rng(seed).integers(0, 4, len(y))
    repeated = np.repeat(np.arange(len(y)), weights)
    for table in [frame, X] if tables else [X]:
        weighted, plain = (
            estimator().fit(table, y, sample_weight=weights),
            estimator().fit(table[repeated], y[repeated]),
        )
        np.testing.assert_allclose(scores(weighted, table), scores(plain, table), atol=1e-9)


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1], [1, np.inf, 1]])
def test_bad_weights(estimator, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        estimator().fit([[0], [1], [2]], [0, 1, 0], sample_weight=weights)


@pytest.mark.parametrize("kind", [np.array, list, pd.Series, pl.Series, pd.Categorical])
@pytest.mark.parametrize("labels", [[7, 3], ["yes", "no"], [True, False]])
def test_labels_come_back_as_given(estimator, labels, kind):
    X, y = np.repeat([[0], [1]], 10, axis=0), [labels[0]] * 10 + [labels[1]] * 10
    model = estimator().fit(X, kind(y))
    assert model.classes_.tolist() == sorted(labels)
    assert list(map(repr, model.predict(X).tolist())) == list(map(repr, y))


@pytest.mark.parametrize(
    "y", [["a", None, "b"], pl.Series(["a", None, "b"]), [0, np.nan, 1], pl.Series([0, None, 1])]
)
def test_a_missing_label_is_refused(estimator, y):
    with pytest.raises(ValueError, match="NaN"):
        estimator().fit([[0], [1], [2]], y)


def test_predict_is_the_argmax(estimator, large):
    model, X = estimator().fit(*large), large[0]
    if takes_tables(estimator):
        X = np.where(np.eye(*X.shape, dtype=bool), np.nan, X)
    best = model.predict(X)
    if hasattr(model, "decision_function"):
        np.testing.assert_array_equal(best, model.classes_[model.decision_function(X).argmax(1)])
    if hasattr(model, "predict_proba"):
        proba = model.predict_proba(X)
        np.testing.assert_array_equal(best, model.classes_[proba.argmax(axis=1)])
        np.testing.assert_allclose(proba.sum(axis=1), 1)


def test_threads_do_not_change_the_model(estimator, large):
    def fit(n_jobs):
        return pickle.dumps(estimator(n_jobs=n_jobs).fit(*large).hypothesis_.to_state())

    with ThreadPoolExecutor(3) as pool:
        assert len({fit(1), fit(8), fit(64), fit(-1), *pool.map(fit, [None, 2, 8])}) == 1


def test_every_layout_gives_the_dense_answer(estimator):
    random = np.random.default_rng(0)
    X = random.integers(-3, 4, (600, 8)) * (random.random((600, 8)) < 0.4) * 1.0
    y = X[:, 0] + X[:, 1] * X[:, 2] > 0
    if takes_tables(estimator):
        X[::11, 1] = np.nan
    X.flags.writeable = False
    unsorted = scipy.sparse.csr_matrix(X[:, ::-1])
    unsorted.indices, unsorted.indptr = (
        7 - unsorted.indices.astype(np.int64),
        unsorted.indptr.astype(np.int64),
    )
    unsorted = scipy.sparse.csr_matrix((unsorted.data, unsorted.indices, unsorted.indptr), X.shape)
    before = unsorted.indices.copy()
    layouts = [unsorted, scipy.sparse.csc_array(X), scipy.sparse.coo_array(X), np.asfortranarray(X)]
    layouts += [
        X.astype(np.float32),
        X.astype(">f8"),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.ma.array(np.nan_to_num(X), mask=np.isnan(X)),
    ]
    expected = scores(estimator().fit(X, y), X)
    for other in layouts:
        found = scores(estimator().fit(other, y), other)
        np.testing.assert_allclose(found, expected, rtol=0, atol=ESTIMATORS[estimator].rounding)
    np.testing.assert_array_equal(unsorted.indices, before)


def test_in_a_pipeline_and_a_grid(estimator):
    X, y = make_classification(300, random_state=0)
    terms = ESTIMATORS[estimator]
    grid = [
        {f"{estimator.__name__.lower()}__{name}": [value] for name, value in settings.items()}
        for settings in (terms.bad, {})
    ]
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator()), grid).fit(X, y)
    assert search.best_params_ == {}
    assert search.best_score_ > 0.8


def test_a_stopped_fit_keeps_what_it_has_and_says_so(estimator, large):
    seen, lengthy = [], ESTIMATORS[estimator].lengthy
    whole = estimator(**lengthy).fit(*large, callback=seen.append)
    assert seen
    assert all(0 <= step.fraction <= 1 for step in seen)
    countdown = iter(range(6, -10_000, -1))
    stopped = estimator(**lengthy, n_jobs=1).fit(*large, callback=lambda _: next(countdown) <= 0)
    assert stopped.evidence_.stopped_by == "the callback"
    assert 0.34 < stopped.score(*large) < whole.score(*large)
    timed = estimator(**lengthy, time_limit=1e-9).fit(*large)
    assert "cut short by the time limit" in str(timed.evidence_)
    assert len(timed.predict(large[0])) == len(large[1])


def test_snapshots_show_a_tree_growing_a_test_at_a_time():
    X, y = make_classification(200, 5, random_state=0, flip_y=0.2)
    steps = []

    def watch(step):
        steps.append(step)

    watch.snapshots = True
    model = induce.C45Classifier().fit(X, y, callback=watch)
    *growing, pruned = (step.snapshot for step in steps)
    assert [tree.n_leaves for tree in growing] == list(range(2, len(growing) + 2))
    assert all(tree.counts[0].sum() == 200 for tree in growing)
    assert (
        pruned.n_leaves == model.get_n_leaves() == induce.C45Classifier().fit(X, y).get_n_leaves()
    )


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_a_fit_at_the_next_step(estimator, n_jobs):
    """Counted in steps, not seconds: after the signal, few more are taken."""
    settings = ESTIMATORS[estimator].lengthy | {"n_jobs": n_jobs}
    steps = python(f"""
        import signal, numpy as np, induce
        signal.signal(signal.SIGINT, signal.default_int_handler)
        random = np.random.default_rng(0)
        X = random.normal(size=(300_000, 20))
        y, steps = X[:, :6].sum(axis=1) > 0, []
        def watch(step):
            steps.append(step)
            if len(steps) == 10:
                signal.raise_signal(signal.SIGINT)
        try:
            induce.{estimator.__name__}(**{settings}).fit(X, y, callback=watch)
        except KeyboardInterrupt:
            print(len(steps))
    """)
    assert 10 <= int(steps) < 15


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fit_then_fork_then_fit():
    assert (
        python("""
        import os, numpy as np, induce
        X = np.random.default_rng(0).normal(size=(20_000, 10))
        fit = lambda: induce.C45Classifier(n_jobs=2).fit(X, X[:, 0] > X[:, 1]).explain()
        tree = fit()
        if os.fork() == 0:
            print("same" if fit() == tree else "different", flush=True)
            os._exit(0)
        os.wait()
    """)
        == "same"
    )


def test_the_callers_thread_settings_are_left_alone(estimator, large):
    from threadpoolctl import threadpool_info

    estimator().fit(large[0][:100], large[1][:100])
    before = threadpool_info(), dict(os.environ)
    estimator(n_jobs=4).fit(*large)
    assert (threadpool_info(), dict(os.environ)) == before
