"""Any small input gives a sound model or a clear error, and its evidence holds."""

import warnings

import naive_svm
import numpy as np
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from induce import SVC, InputError


@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([2, 3, 10, 60, 300]),
    classes=st.integers(2, 5),
    scale=st.sampled_from([0, 1e-30, 1e-5, 1, 1, 1e3, 1e25]),
    filled=st.sampled_from([0.1, 1]),
    layout=st.sampled_from([np.asarray, np.asfortranarray, scipy.sparse.csr_array, np.float32]),
    settings=st.fixed_dictionaries(
        {
            "kernel": st.sampled_from(["rbf", "rbf", "linear", "poly", "sigmoid"]),
            "C": st.sampled_from([1e-9, 1, 100, np.inf]),
            "gamma": st.sampled_from(["scale", "scale", "auto", 0]),
            "degree": st.sampled_from([0, 1, 2, 5]),
            "probability": st.booleans(),
            "shrinking": st.booleans(),
            "max_iter": st.sampled_from([0, 5, 200_000, 200_000]),
        }
    ),
)
def test_a_model_or_a_clear_error(seed, n, classes, scale, filled, layout, settings):
    random = np.random.default_rng(seed)
    X = random.integers(-3, 4, (n, 6)) * (random.random((n, 6)) < filled) * float(scale)
    X, y = np.float64(np.float32(X)), random.permutation(n) % classes
    weights = random.choice([0, 0.3, 1, 1, 5], n)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        try:
            model = SVC(**settings).fit(layout(X), y, weights)
            scores = model.decision_function(layout(X))
        except InputError as error:
            causes = [
                "weight",
                *["separated"] * (settings["C"] == np.inf),
                *["large"] * (scale > 1e3),
            ]
            assert any(cause in str(error) for cause in causes)  # noqa: PT017
            return
    predicted = model.predict(layout(X))
    np.testing.assert_array_equal(predicted, scores > 0 if scores.ndim == 1 else scores.argmax(1))
    assert np.bincount(y, weights)[predicted].all()
    if settings["probability"]:
        np.testing.assert_array_equal(model.predict_proba(layout(X)).argmax(axis=1), predicted)
    if model.evidence_.converged:
        vectors, kernel = X[model.support_], (model.kernel, model._gamma, model.degree)
        duals = naive_svm.duals(model, lambda at: naive_svm.gram(vectors[at], vectors[at], *kernel))
        np.testing.assert_allclose(model.evidence_.duals, duals, rtol=1e-3)
    assert model.explain()
