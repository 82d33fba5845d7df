"""What the two linear estimators share."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.datasets import make_classification

from induce import InputError, LinearSVC, Perceptron, load, save

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)


@pytest.fixture(params=[LinearSVC, partial(Perceptron, variant="averaged", max_iter=10)])
def estimator(request):
    return request.param


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "layout", [np.array, np.float32, np.asfortranarray, scipy.sparse.csr_array, pl.DataFrame]
)
def test_scores_are_the_product_in_every_layout(estimator, layout, classes):
    new = np.random.default_rng(0).integers(-3, 4, (100_000, 6)) * 1.0
    model = estimator().fit(layout(X), y % classes)
    expected = (new @ model.coef_.T + model.intercept_).squeeze()
    np.testing.assert_allclose(model.decision_function(layout(new)), expected, atol=1e-9)
    for bad in np.nan, np.inf:
        new[-1, 2] = bad
        with pytest.raises(InputError, match="NaN, infinity"):
            model.predict(layout(new))


def test_entries_in_one_place_are_added(estimator):
    halves = np.hstack([X, X]).ravel() / 2, np.tile(np.arange(6), 300), 12 * np.arange(151)
    doubled = scipy.sparse.csr_array(halves, X.shape)
    plain, other = estimator().fit(X, y), estimator().fit(doubled, y)
    np.testing.assert_allclose(other.decision_function(doubled), plain.decision_function(X))
    np.testing.assert_allclose(other.hypothesis_.spreads, X.std(axis=0))
    assert doubled.nnz == 2 * X.size


@pytest.mark.parametrize("bad", [np.nan, -np.inf, 1e200])
def test_rows_that_cannot_be_multiplied_are_refused(estimator, bad):
    with pytest.raises(InputError, match="NaN, infinity or a value too large"):
        estimator().fit(np.where(np.eye(150, 6), bad, X), y)


def test_a_text_column_is_named(estimator):
    with pytest.raises(InputError, match="'sky' does not hold numbers"):
        estimator().fit(pd.DataFrame({"heat": [1, 2], "sky": ["sun", "rain"]}), [0, 1])


def test_weights_that_leave_one_class_are_refused(estimator):
    with pytest.raises(InputError, match="Only one class"):
        estimator().fit(X, y, sample_weight=y == 1)
    with pytest.raises(InputError, match="Only one class"):
        estimator(class_weight={0: 0, 1: 0}).fit(X, y)


@pytest.mark.parametrize("intercept", [True, False])
def test_rows_of_zeros(estimator, intercept):
    for zeros in np.zeros((150, 80)), scipy.sparse.csr_array((150, 80)):
        assert not estimator(fit_intercept=intercept).fit(zeros, y).coef_.any()


def test_coefficients_can_be_made_sparse_and_set(estimator):
    model = estimator().fit(X, y)
    expected = model.decision_function(X)
    assert scipy.sparse.issparse(model.sparsify().coef_)
    np.testing.assert_array_equal(model.decision_function(X), expected)
    model.coef_, model.intercept_ = -model.densify().coef_, -model.intercept_
    np.testing.assert_array_equal(model.decision_function(X), -expected)
    with pytest.raises(InputError, match="coef_ has shape"):
        model.coef_ = model.coef_[:, 1:]


def test_the_explanation_has_the_weighted_spreads(estimator):
    weights = np.arange(150) % 3
    told = estimator().fit(X, y, sample_weight=weights).hypothesis_.explanation()
    np.testing.assert_allclose(told.spreads, X.repeat(weights, axis=0).std(axis=0))


def test_verbose_tells_of_progress(estimator, capsys):
    estimator(verbose=1).fit(X, y)
    assert "%" in capsys.readouterr().err


def test_save_and_load(estimator, tmp_path):
    frame = pl.DataFrame(X)
    model = estimator(class_weight={"a": 2}).fit(frame, np.array(["a", "b", "c"])[y])
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.decision_function(frame), model.decision_function(frame))
    assert (loaded.get_params(), loaded.evidence_) == (model.get_params(), model.evidence_)


def arrays_in(state):
    for name, value in state.items():
        if isinstance(value, dict):
            yield from arrays_in(value)
        elif isinstance(value, np.ndarray):
            yield state, name


@pytest.mark.parametrize(
    "damage",
    [lambda a: a[1:], lambda a: a[..., 1:], lambda a: a[None], lambda a: a * np.nan, np.int32],
)
def test_a_damaged_state_is_refused(estimator, damage):
    model = estimator().fit(X, y)
    state = model.to_state()
    for part, name in arrays_in(state):
        sound, part[name] = part[name], damage(part[name])
        with pytest.raises(ValueError, match=r"wrong|fit|finite|range|zip"):
            model.from_state(state)
        part[name] = sound
    state["evidence"]["margin"] = "wide"
    with pytest.raises(ValueError, match="evidence"):
        model.from_state(state)
