import pickle
import warnings

import naive_linear as naive
import numpy as np
import pytest
import scipy.sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

from induce import InputError, LinearSVC
from induce.core.blocks import Threads
from induce.core.matrix import as_matrix
from induce.core.steps import Steps
from induce.linear.options import LinearSVMOptions
from induce.linear.svm import fit_linear_svm

SOLVERS = [
    {"dual": False},
    {"dual": True},
    {"loss": "hinge", "dual": False},
    {"loss": "hinge", "dual": True},
    {"penalty": "l1"},
    {"multi_class": "crammer_singer"},
]
each_solver = pytest.mark.parametrize("solver", SOLVERS, ids=str)


def blobs(rows=200, columns=8, classes=3):
    return make_classification(
        rows, columns, n_informative=4, n_redundant=0, n_classes=classes, random_state=0
    )


def fit(X, y, n_classes, start=None, **options):
    options, weights = LinearSVMOptions(**options), np.ones(len(y))
    return fit_linear_svm(as_matrix(X), y, n_classes, weights, options, Steps(), Threads(), start)


@each_solver
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, {0: 3, 1: 0.5}])
def test_the_settings_mean_what_they_do_in_scikit_learn(solver, classes, class_weight):
    X, y = blobs(classes=classes)
    settings = solver | {"C": 0.05, "intercept_scaling": 2, "class_weight": class_weight}
    settings |= {"tol": 1e-8, "max_iter": 100_000, "random_state": 0}
    ours = LinearSVC(**settings).fit(X, y)
    theirs = svm.LinearSVC(**settings | {"dual": "auto"}).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3, strict=True)
    assert set(theirs.get_params()) < set(ours.get_params())
    assert all(hasattr(ours, name) for name in vars(theirs) if name.endswith("_"))


def test_the_intercept_is_penalised_unless_its_constant_is_large():
    X, y = [[1000], [1002]], [0, 1]
    penalised = LinearSVC(loss="hinge", tol=1e-9).fit(X, y)
    assert abs(penalised.coef_.item()) < 0.01
    assert penalised.evidence_.primal == pytest.approx(2 - 2 / 1002, rel=1e-5)
    free = LinearSVC(loss="hinge", intercept_scaling=1e5, tol=1e-6).fit(X, y)
    assert (free.coef_.item(), free.intercept_.item()) == pytest.approx((1, -1001), rel=1e-2)


@each_solver
def test_a_huge_column_ends_converged_or_with_advice(solver):
    X, y = blobs()
    X[:, 0] += 1e7
    with warnings.catch_warnings(record=True, action="always") as seen:
        model = LinearSVC(**solver, random_state=0).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert model.evidence_.converged == (not seen)
    assert all("Scale the columns" in str(warning.message) for warning in seen)


@pytest.mark.parametrize("settings", [{}, {"loss": "hinge"}, {"penalty": "l1"}], ids=str)
def test_a_large_c_and_unequal_columns_are_still_solved(settings):
    X, y = blobs(classes=2)
    model = LinearSVC(C=1e5, **settings).fit(X * np.logspace(-1, 3, 8), y)
    even = LinearSVC(C=1e5, **settings).fit(X, y)
    assert model.evidence_.primal == pytest.approx(even.evidence_.primal, rel=1e-3)


@pytest.mark.parametrize("settings", [{}, {"loss": "hinge"}, {"penalty": "l1"}], ids=str)
@pytest.mark.parametrize("shape", [(9000, 130, 1), (60_000, 200, 0.02), (9000, 9000, 0.01)])
def test_data_in_many_blocks_gives_one_proved_answer_on_any_threads(settings, shape):
    random = np.random.default_rng(0)
    X = scipy.sparse.random_array(shape[:2], density=shape[2], format="csr", rng=random)
    X = X.toarray() if shape[2] == 1 else X
    score = X @ random.normal(size=shape[1]) + random.normal(size=shape[0])
    y = score > np.median(score)
    one, many = (LinearSVC(**settings, C=0.05, n_jobs=n, random_state=0).fit(X, y) for n in (1, 8))
    assert pickle.dumps(one.hypothesis_) == pickle.dumps(many.hypothesis_)
    rows = scipy.sparse.hstack([scipy.sparse.csr_array(X), np.ones((len(y), 1))])
    w, costs = np.append(one.coef_, one.intercept_), np.full(len(y), 0.05)
    reached = naive.objective(w, rows, 2 * y - 1, costs, one.penalty, one.loss)
    assert one.evidence_.primal == pytest.approx(reached, rel=1e-9)
    assert reached * (1 - 1e-4) <= one.evidence_.dual <= reached * (1 + 1e-9)


@each_solver
def test_a_weight_means_repetition_in_balanced_classes_too(solver):
    X, y = blobs(90)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = LinearSVC(**solver, C=0.1, class_weight="balanced", tol=1e-9, max_iter=10_000)
    weighted = model.fit(X, y, weights).coef_
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).coef_
    np.testing.assert_allclose(weighted, repeated, atol=1e-3)


@each_solver
def test_a_class_without_weight_is_never_predicted(solver):
    X, y = blobs(classes=4)
    model = LinearSVC(**solver, C=0.05).fit(X, y, y != 1)
    assert set(model.predict(np.vstack([X, -100 * X]))) == {0, 2, 3}


@each_solver
def test_a_fit_that_runs_out_says_so_and_keeps_its_bounds(solver):
    X, y = blobs()
    with pytest.warns(ConvergenceWarning, match="not converged after 1 iteration"):
        short = LinearSVC(**solver, max_iter=1, random_state=0).fit(X, y).evidence_
    whole = LinearSVC(**solver, max_iter=10_000, random_state=0).fit(X, y).evidence_
    assert short.dual < whole.primal
    assert whole.dual < short.primal


@each_solver
def test_snapshots_and_a_stop(solver):
    seen = []

    def watch(step):
        seen.append(step.snapshot)
        return len(seen) == 2

    watch.snapshots = True
    model = LinearSVC(**solver, tol=1e-12).fit(*blobs(classes=2), callback=watch)
    assert model.evidence_.stopped_by == "the callback"
    assert seen[-1].coef.any()
    assert seen[-1].coef.shape == model.coef_.shape


@pytest.mark.parametrize("solver", SOLVERS[:-1], ids=str)
def test_a_warm_start_reaches_the_same_objective_sooner(solver):
    X, y = blobs(300, 20)
    start = fit(X, y, 3, C=0.05, **solver)[0]
    before = start.coef.copy()
    cold, warm = (fit(X, y, 3, each, C=0.06, **solver)[1] for each in (None, start))
    assert warm.primal == pytest.approx(cold.primal, rel=1e-4)
    assert warm.iterations <= cold.iterations
    np.testing.assert_array_equal(start.coef, before)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_fold_with_one_class_predicts_it(n_classes):
    X = blobs()[0]
    planes = fit(X, np.ones(len(X), np.int32), n_classes)[0]
    assert (planes.predict(as_matrix(X), Threads()) == 1).all()


def test_the_l1_penalty_is_solved_on_nearly_parallel_columns():
    X, y = blobs(classes=2)
    assert LinearSVC("l1", C=100).fit(X + 1000, y).n_iter_ < 50


def test_the_l1_penalty_leaves_exact_zeros():
    X, y = blobs(300, 40, 2)
    assert 0 < np.count_nonzero(LinearSVC("l1", C=0.02).fit(X, y).coef_) < 8


def test_it_can_be_calibrated():
    X, y = blobs(classes=2)
    assert CalibratedClassifierCV(LinearSVC()).fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize(
    "settings",
    [
        {"C": 0},
        {"C": np.inf},
        {"tol": 0},
        {"loss": "log"},
        {"dual": "yes"},
        {"intercept_scaling": 0},
        {"class_weight": "even"},
        {"penalty": "l1", "loss": "hinge"},
        {"penalty": "l1", "dual": True},
        {"penalty": "l1", "multi_class": "crammer_singer"},
    ],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        LinearSVC(**settings).fit(*blobs())
