import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import numpy as np
import polars as pl
import pytest
from helpers import as_frame, random_problem, run_sql
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from induce import C45Classifier, C45RulesClassifier, InputError

ESTIMATORS = [C45Classifier, C45RulesClassifier]
AWKWARD = [
    "a,b",
    "x:y",
    "it's",
    'say "hi"',
    "back\\",
    "'); DROP TABLE data; --",
    "<b>&amp;",
    "\x1b[2Jwipe",
    "two\nlines",
    "nul\0",
    "",
    "東京",
]


def awkward_model(estimator):
    frame = pl.DataFrame({'the "first"\x1b name': AWKWARD * 12})
    y = [AWKWARD[::-1][i % len(AWKWARD)] for i in range(len(frame))]
    return estimator().fit(frame, np.array(y, object)), frame, y


@pytest.mark.parametrize("estimator", ESTIMATORS)
@given(seed=st.integers(0, 2**31))
def test_sql_agrees_with_predict(estimator, seed):
    X, y, weights, n_categories = random_problem(seed, rows=(20, 300))
    model = estimator().fit(as_frame(X, n_categories), y, weights)
    random = np.random.default_rng(seed)
    new = np.where(random.random(X.shape) < 0.2, np.nan, random.permuted(X, axis=0))
    frame = as_frame(new, n_categories).with_columns(
        pl.col(pl.Enum).cast(pl.String).replace("c1", "new")
    )
    assert run_sql(model.explain("sql"), frame) == model.predict(frame).tolist()


def test_sql_routes_values_that_equal_a_threshold():
    x = np.sort(np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250))
    frame, y = pl.DataFrame({"x": x}), np.arange(500) // 2 % 7
    model = C45Classifier().fit(frame, y, np.full(500, 100))
    assert model.get_depth() > 20
    assert run_sql(model.explain("sql"), frame) == y.tolist()


def test_sql_with_columns_named_like_its_own():
    random = np.random.default_rng(0)
    names = ["weight", "node", "child", "class", "share", "x", "t", "prediction"]
    X = random.integers(3, size=(600, len(names))) * 1.0
    y = X.sum(axis=1) > 8
    frame = pl.DataFrame(np.where(random.random(X.shape) < 0.1, np.nan, X), names).fill_nan(None)
    model = C45Classifier().fit(frame, y)
    assert (
        run_sql(model.explain("sql", table='wa"lk'), frame, table='wa"lk')
        == model.predict(frame).tolist()
    )


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_users_text_stays_text(estimator):
    model, frame, y = awkward_model(estimator)
    assert run_sql(model.explain("sql"), frame) == y
    for form in ("text", "rules", "dot"):
        assert not re.search("[\0\x1b]|two\nlines", model.explain(form))


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_graphviz_shows_the_text_as_it_is(estimator):
    model = awkward_model(estimator)[0]
    for most in (4, None):
        dot = model.explain("dot", max_lines=most).encode()
        svg = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, check=True).stdout
    shown = " ".join(ET.fromstring(svg).itertext())
    assert all(text in shown for text in AWKWARD if text.isprintable())


def test_text_and_rules():
    frame = pl.DataFrame({"sky": ["sun"] * 12 + ["rain"] * 4, "heat": [*range(12), *range(4)]})
    frame = frame.cast({"sky": pl.Enum(["sun", "rain", "snow"])})
    y = ["in"] * 3 + ["out"] * 6 + ["in"] * 3 + ["bed"] * 4
    model = C45Classifier().fit(frame, y)
    assert model.explain().splitlines() == [
        "sky = sun",
        "|   heat <= 2: in (3)",
        "|   heat > 2",
        "|   |   heat <= 8: out (6)",
        "|   |   heat > 8: in (3)",
        "sky = rain: bed (4)",
        "any other sky: in (0)",
    ]
    assert model.explain("rules").splitlines()[0] == "if sky = sun and 2 < heat <= 8 then out (6)"


@pytest.mark.parametrize("most", [2, 10, 41])
def test_a_folded_tree_accounts_for_every_leaf(most):
    model = C45Classifier().fit(*load_digits(return_X_y=True))
    text = model.explain(max_lines=most)
    assert most - 1 <= len(text.splitlines()) <= most
    folded = sum(map(int, re.findall(r"\[(\d+) leaves", text)))
    assert folded + len(re.findall(r": \d", text)) == model.get_n_leaves()


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_model_with_no_test(estimator):
    model = estimator().fit([[0]] * 3, ["a", "a", "b"])
    assert (
        model.explain() == model.explain("rules") == model.explain(max_lines=5) == "always a (3/1)"
    )
    assert run_sql(model.explain("sql"), pl.DataFrame({"x0": [1]})) == ["a"]
    assert "a (3/1)" in model.explain("dot", max_lines=5)
    with pytest.raises(InputError, match="Did you mean 'sql'"):
        model.explain("SQL")
