"""SVC against LIBSVM, and on the inputs where such solvers go wrong."""

import pickle
import warnings
from functools import partial

import naive_svm
import numpy as np
import pytest
import scipy.sparse
import sklearn.svm
from helpers import python
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_svmlight_file, make_blobs, make_circles, make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MinMaxScaler

import induce
from induce import SVC, InduceWarning, InputError
from induce.svm import training, workspace


def data(n=600, classes=2, d=10, seed=0):
    X, y = make_classification(
        2 * n, d, n_informative=6, n_classes=classes, flip_y=0.05, random_state=seed
    )
    return X[:n], y[:n], X[n:], y[n:]


def duals(model, X, **kernel):
    vectors = X[model.support_]
    return naive_svm.duals(model, lambda at: naive_svm.gram(vectors[at], vectors[at], **kernel))


def dense(array):
    return array.toarray() if scipy.sparse.issparse(array) else array


@pytest.mark.parametrize(("n", "classes"), [(300, 2), (5000, 2), (1500, 5)])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
def test_as_good_as_libsvm(kernel, n, classes):
    X, y, new, _ = data(n, classes)
    kernel = {"kernel": kernel, "gamma": 0.002 if kernel == "sigmoid" else 0.05, "coef0": 0.1}
    ours, theirs = (make(**kernel, break_ties=False).fit(X, y) for make in (SVC, sklearn.svm.SVC))
    found = duals(ours, X, **kernel)
    assert (found >= duals(theirs, X, **kernel) * (1 - 1e-5)).all()
    assert (ours.predict(new) == theirs.predict(new)).mean() >= 0.995
    np.testing.assert_allclose(ours.evidence_.duals, found, rtol=1e-4)
    assert 0 <= ours.evidence_.gap < 1e-3 * ours.evidence_.primal


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_attributes_are_in_scikit_learns_layout(classes, layout, kernel, shape):
    X, y, new, _ = data(120, classes)
    settings = {
        "kernel": kernel,
        "tol": 1e-8,
        "class_weight": "balanced",
        "decision_function_shape": shape,
    }
    ours, theirs = (make(**settings).fit(layout(X), y) for make in (SVC, sklearn.svm.SVC))
    names = [
        "support_",
        "support_vectors_",
        "n_support_",
        "dual_coef_",
        "intercept_",
        "class_weight_",
    ]
    for name in [*names, "fit_status_", "shape_fit_", "_gamma"] + ["coef_"] * (kernel == "linear"):
        found, expected = getattr(ours, name), getattr(theirs, name)
        assert not scipy.sparse.issparse(expected) or type(found) is type(expected), name
        assert scipy.sparse.issparse(found) == scipy.sparse.issparse(expected), name
        np.testing.assert_allclose(dense(found), dense(expected), atol=2e-3, err_msg=name)
    assert (ours.n_iter_.shape, hasattr(ours, "coef_")) == (
        theirs.n_iter_.shape,
        kernel == "linear",
    )
    np.testing.assert_allclose(
        ours.decision_function(new), theirs.decision_function(new), atol=2e-3
    )
    assert theirs.get_params().keys() <= ours.get_params().keys()


def test_the_evidence_can_be_recomputed():
    X, y, _, _ = data()
    model = SVC(C=3, gamma=0.1).fit(X, y)
    beta, vectors, evidence = model.dual_coef_[0], model.support_vectors_, model.evidence_
    norm = beta @ naive_svm.gram(vectors, vectors, gamma=0.1) @ beta
    loss = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
    expected = norm / 2 + 3 * loss.sum(), abs(beta).sum() - norm / 2, norm**-0.5, len(beta)
    found = evidence.primal, evidence.dual, evidence.margin, evidence.support_vectors
    assert found == pytest.approx(expected, rel=1e-5)
    worst = model.support_[loss[model.support_].argmax()]
    assert (
        f"training row {worst + 1} ({y[worst]}, weight 3, on the wrong side)"
        in model.explain().splitlines()[2]
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_precomputed_and_callable_kernels(classes):
    X, y, new, _ = data(300, classes)
    kernel = partial(naive_svm.gram, gamma=0.05)
    expected = SVC(gamma=0.05, tol=1e-7).fit(X, y).decision_function(new)
    given = SVC(kernel="precomputed", tol=1e-7).fit(kernel(X, X), y)
    np.testing.assert_allclose(given.decision_function(kernel(new, X)), expected, atol=1e-5)
    called = pickle.loads(pickle.dumps(SVC(kernel=kernel, tol=1e-7).fit(X, y)))
    np.testing.assert_allclose(called.decision_function(new), expected, atol=1e-5)
    assert given.support_vectors_.size == 0
    assert cross_val_score(SVC(kernel="precomputed"), kernel(X, X), y).mean() > 0.6
    with pytest.raises(ValueError, match="square"):
        SVC(kernel="precomputed").fit(X, y)
    with pytest.raises(ValueError, match="300 features"):
        given.predict(new)


def test_a_kernel_over_strings():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    model = SVC(kernel=shared_letters).fit(["abc", "bcd", "xyz", "wxy"], [0, 0, 1, 1])
    assert model.predict(["cab", "zw"]).tolist() == [0, 1]


def test_a_hard_margin():
    X, y = make_blobs(700, 2, centers=[[0, 0], [9, 0]], random_state=0)
    model = SVC(C=np.inf, kernel="linear", tol=1e-8).fit(X, y)
    assert ((2 * y - 1) * model.decision_function(X)).min() == pytest.approx(1)
    np.testing.assert_allclose(
        model.coef_, sklearn.svm.SVC(C=1e6, kernel="linear", tol=1e-8).fit(X, y).coef_, atol=1e-4
    )
    assert model.evidence_.margin == pytest.approx(1 / np.linalg.norm(model.coef_))
    assert model.evidence_.gap == pytest.approx(0, abs=1e-6)
    X, y, _, _ = data()
    assert SVC(C=np.inf).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("X", "y", "kernel"),
    [
        ([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], "linear"),
        ([[1], [1], [2]], [0, 1, 1], "rbf"),
        (*make_circles(2000, random_state=0), "linear"),
        (*data(3000)[:2], "linear"),
    ],
)
def test_a_hard_margin_on_inseparable_rows_is_an_error(X, y, kernel):
    with pytest.raises(InputError, match="cannot be separated"):
        SVC(C=np.inf, kernel=kernel).fit(X, y)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(training, "Limits", partial(workspace.Limits, patience=3e8))


@pytest.mark.usefixtures("impatient")
def test_badly_scaled_rows_end_converged_or_with_advice():
    X, y, _, _ = data(200)
    X[:, 0] *= 1e7
    problems = [
        (SVC(kernel="poly", degree=2, gamma=1), [[1, 1e5], [2, 1e5]], [0, 1]),
        (SVC(kernel="linear"), X, y),
        (SVC(kernel="poly", gamma=1), X, y),
    ]
    for model, X, y in problems:
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.fit(X, y)
        assert model.evidence_.converged != any("Scale" in str(w.message) for w in caught)
        assert model.evidence_.dual <= len(y)
        assert not model.evidence_.converged or model.evidence_.gap < 1e-3 * len(y)


@pytest.mark.parametrize("scale", [1e2, 1e3])
def test_an_unscaled_column_costs_few_iterations(scale):
    """Pairs alone take millions."""
    X, y, _, _ = data(200)
    X[:, 0] *= scale
    model, K = SVC(kernel="linear").fit(X, y), X @ X.T
    best = naive_svm.dual_objective(K, naive_svm.solve(K, 2 * y - 1, np.ones(200))[0])
    assert duals(model, X, kernel="linear") == pytest.approx(best, rel=1e-5)
    assert model.n_iter_[0] < 300_000


def test_the_intercept_is_not_penalised():
    model = SVC(kernel="linear").fit([[1000], [1002]], [0, 1])
    assert (model.coef_[0, 0], model.intercept_[0]) == pytest.approx((1, -1001))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_an_offset_changes_nothing(kernel):
    X, y, new, _ = data(400)
    near, far = (SVC(kernel=kernel, gamma=0.1).fit(X + by, y).predict(new + by) for by in (0, 1e7))
    assert (near == far).mean() > 0.995


def test_a_large_cost_with_a_small_gamma_matches_float64():
    X, y, new, _ = data(700)
    model, signs = SVC(C=1e5, gamma=1e-3).fit(X, y), 2 * y - 1
    K = naive_svm.gram(X, X, gamma=1e-3)
    beta, b = naive_svm.solve(K, signs, np.full(len(y), 1e5))
    assert duals(model, X, gamma=1e-3) == pytest.approx(naive_svm.dual_objective(K, beta), rel=1e-6)
    assert (
        model.predict(new) == (naive_svm.gram(new, X, gamma=1e-3) @ beta + b > 0)
    ).mean() >= 0.995


@pytest.mark.parametrize(
    "settings", [{}, {"C": 1e5, "gamma": 1e-3}, {"kernel": "poly"}, {"gamma": 50}]
)
@pytest.mark.parametrize("classes", [2, 4])
def test_predict_follows_float64_even_on_the_boundary(settings, classes):
    X, y, new, _ = data(500, classes)
    model = SVC(**settings).fit(X, y)

    def exact(rows):
        scores = model.decision_function(rows)
        return scores > 0 if classes == 2 else scores.argmax(axis=1)

    a, b = new, X[model.support_[np.arange(len(new)) % len(model.support_)]]
    for _ in range(25):
        same = (exact((a + b) / 2) == exact(a))[:, None]
        a, b = np.where(same, (a + b) / 2, a), np.where(same, b, (a + b) / 2)
    rows = np.vstack([a, b, new * 1e3, new * 1e25])
    np.testing.assert_array_equal(model.predict(rows), exact(rows))


def test_a_tie_in_votes():
    X, y = make_blobs(random_state=27)
    grid = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (5000, 2))
    ours, first = (
        SVC(kernel="linear", break_ties=b, probability=True).fit(X, y) for b in (True, False)
    )
    tied = (ours.decision_function(grid).round() == 1).all(axis=1)
    assert tied.any()
    np.testing.assert_array_equal(ours.predict(grid), ours.decision_function(grid).argmax(axis=1))
    assert (first.predict(grid)[tied] == 0).all()
    for model in ours, first:
        np.testing.assert_array_equal(model.predict(grid), model.predict_proba(grid).argmax(axis=1))


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_calibrated(classes):
    X, y, new, truth = data(1500, classes)
    ours = SVC(probability=True).fit(X, y).predict_proba(new)
    wrapped = CalibratedClassifierCV(SVC(), ensemble=False).fit(X, y).predict_proba(new)
    assert log_loss(truth, ours) < 1.03 * log_loss(truth, wrapped)
    assert ours.max(axis=1).mean() == pytest.approx((ours.argmax(axis=1) == truth).mean(), abs=0.05)


@pytest.mark.parametrize("seed", range(12))
def test_probabilities_from_few_rows_rank_as_the_decision_values_do(seed):
    X = np.random.default_rng(seed).normal(size=(30, 3))
    model = SVC(probability=True).fit(X, np.arange(30) < [15, 2, 1][seed % 3])
    order = np.argsort(model.decision_function(X))
    chances = model.predict_proba(X)[order, 1]
    assert (np.diff(chances) > -1e-9).all()
    assert chances[-1] > chances[0]


def test_probabilities_must_be_asked_for_before_the_fit():
    model = SVC().fit([[0], [1]], [0, 1])
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba([[0]])


def test_weights_mean_repetition_in_gamma_class_weights_and_probabilities():
    X, y, new, _ = data(200, 3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    rows, make = (
        np.repeat(np.arange(len(y)), weights),
        partial(SVC, probability=True, class_weight="balanced"),
    )
    weighted, repeated = make().fit(X, y, weights), make().fit(X[rows], y[rows])
    np.testing.assert_allclose(weighted.predict_proba(new), repeated.predict_proba(new), atol=1e-9)
    assert weighted._gamma == pytest.approx(1 / (10 * X[rows].var()))
    assert (
        abs(repeated.dual_coef_) <= repeated.class_weight_[y[rows][repeated.support_]] + 1e-12
    ).all()


def test_a_class_without_weight():
    X, y, new, _ = data(200, 4)
    model = SVC(probability=True).fit(X, y, y > 1)
    np.testing.assert_array_equal(model.predict(new), SVC().fit(X[y > 1], y[y > 1]).predict(new))
    assert model.predict_proba(new)[:, :2].max() < 1e-4
    with pytest.raises(ValueError, match="one class"):
        SVC().fit(X, y, y == 1)


def test_constant_rows_and_a_huge_cache():
    assert SVC(cache_size=4000).fit(np.ones((5, 2)), [0, 0, 1, 1, 1]).predict([[1, 1]]) == 1
    X, y, new, _ = data(2500)
    huge, tiny = (SVC(cache_size=size).fit(X, y).predict(new) for size in (4000, 0.001))
    assert (huge == tiny).mean() > 0.998


def test_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = SVC(max_iter=7).fit(*data()[:2])
    assert (model.n_iter_.tolist(), model.fit_status_) == ([7], 1)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("n", [3, 600])
def test_values_that_are_not_finite_are_refused(bad, kernel, n):
    X, y, new, _ = data()
    model, new[1, 1] = SVC(kernel=kernel).fit(X, y), bad
    for use in partial(model.predict, new[:n]), partial(SVC(kernel=kernel).fit, new, y):
        with pytest.raises(InputError, match="NaN"):
            use()


@pytest.mark.parametrize(
    "setting",
    [{"C": 0}, {"kernel": "rfb"}, {"gamma": -1}, {"degree": 1.5}, {"decision_function_shape": 1}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} must be"):
        SVC(**setting).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_saving(kernel, layout, tmp_path):
    X, y, new, _ = data(200, 3)
    model = SVC(kernel=kernel, probability=True, class_weight={1: 2}).fit(layout(X), y)
    with pytest.warns(InduceWarning, match=f"holds {len(model.support_)} training rows"):
        induce.save(model, tmp_path / "m")
    loaded = induce.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert (loaded.evidence_, loaded.explain()) == (model.evidence_, model.explain())
    assert loaded.get_params() == model.get_params()


@pytest.mark.parametrize(
    "damage", ["indices", "indptr", "n_support", "dual_coef", "intercept", "degree"]
)
def test_a_damaged_state_is_refused(damage):
    X, y, _, _ = data(60, 3)
    state = SVC().fit(scipy.sparse.csr_array(X), y).to_state()
    machine = state["hypothesis"]
    if damage in ("indices", "indptr"):
        machine["vectors"][damage][3] = 10**6
    elif damage == "degree":
        machine["function"]["degree"] = -1
    else:
        machine[damage] = machine[damage][1:]
    with pytest.raises(ValueError, match=r"must be|wrong shape|overlap|lack"):
        SVC.from_state(state)


def test_workers_and_a_loaded_pickle_compile_nothing(tmp_path):
    script = """
        import logging, sys, joblib
        from sklearn.datasets import load_digits
        from sklearn.model_selection import GridSearchCV
        from induce import SVC

        def score(model, X, y):
            log, seen = logging.getLogger("induce.compile"), []
            log.setLevel(logging.INFO)
            log.addFilter(seen.append)
            type(model)(C=model.C).fit(X, y).score(X, y)
            joblib.dump(model, path := f"{folder}/{id(seen)}-{model.C}")
            joblib.load(path, mmap_mode="r").score(X, y)
            return len(seen)

        folder, (X, y) = sys.argv[1], load_digits(return_X_y=True)
        SVC().fit(X, y).score(X, y)
        with joblib.parallel_config(max_nbytes=1):
            search = GridSearchCV(SVC(), {"C": [1, 3]}, scoring=score, cv=2, n_jobs=2).fit(X, y)
        print(search.cv_results_["mean_test_score"].sum())
    """
    assert python(script, tmp_path) == "0.0"


def test_the_published_accuracy_on_svmguide1(tables):
    """Hsu, Chang and Lin, A Practical Guide to Support Vector Classification, appendix A.1."""
    (X, y), (new, truth) = (
        load_svmlight_file(tables / name) for name in ("svmguide1", "svmguide1.t")
    )
    scale = MinMaxScaler((-1, 1)).fit(X.toarray()).transform
    predicted = SVC(C=2, gamma=2).fit(scale(X.toarray()), y).predict(scale(new.toarray()))
    assert abs((predicted == truth).sum() - 3875) <= 2
    assert (
        induce.learn(tables / "svmguide1", learner="svm", test=tables / "svmguide1.t").accuracy
        >= 0.965
    )
