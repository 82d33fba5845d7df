"""`learn` and `induce fit` with the learners that need their columns coded."""

import json
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from helpers import orders, python, run_sql
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file, make_circles
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import induce as package
from induce import InduceWarning, InputError, learn
from induce.core.features import Feature
from induce.core.matrix import as_array
from induce.workflows.coding import Coding
from induce.workflows.words import count_words

pytestmark = pytest.mark.filterwarnings("ignore:.*(holds|never met):induce.InduceWarning")

LEARNERS = ["svm", "linear-svm", "perceptron"]


def patients(n=300, classes=2, seed=0):
    """Risk is 2 a unit of dose and 0.001 a unit of income, and 3 more for smokers."""
    random = np.random.default_rng(seed)
    dose, income = random.normal(5, 1, n), random.normal(30_000, 1500, n)
    habit = random.choice(["smoker", "never", 'it\'s "over"'], n)
    risk = 2 * dose + income / 1000 + 3 * (habit == "smoker")
    cuts = [41] if classes == 2 else [39.8, 42.2]
    table = {"dose": dose, "income": income, "habit": habit, "noise": random.normal(size=n)}
    return pl.DataFrame(table | {"risk": np.array(["a", "b", "c"])[np.searchsorted(cuts, risk)]})


def with_gaps(table, *names):
    rows = pl.int_range(pl.len())
    return table.with_columns(
        pl.when(rows % (7 + k) > 0).then(name) for k, name in enumerate(names)
    )


def reviews(n=200, seed=0):
    random = np.random.default_rng(seed)
    plain = [f"word{k}" for k in range(300)]
    moods = random.choice(["happy", "sad"], n)
    signs = {"happy": ["Great!", "lovely", "好"], "sad": ["awful,", "BROKEN", "坏"]}
    texts = [" ".join([*random.choice(plain, 8), random.choice(signs[mood])]) for mood in moods]
    return pl.DataFrame({"review": texts, "stars": random.random(n), "mood": moods})


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_table_with_gaps_and_categories(learner, classes):
    model = learn(with_gaps(patients(classes=classes), "noise"), "risk", learner, folds=3)
    new = with_gaps(patients(1000, classes, seed=1), "noise")
    assert min(model.accuracy, model.evaluate(new).accuracy) > 0.88
    chances = model.predict_proba(new)
    assert np.array(model.classes)[chances.argmax(axis=1)].tolist() == model.predict(new).tolist()
    assert chances.max(axis=1).mean() == pytest.approx(model.evaluate(new).accuracy, abs=0.08)
    assert next(iter(model.importances)) == "dose"
    assert model.importances.get("noise", 0) < 0.02


def test_weights_are_in_the_columns_own_units():
    weights = learn(patients(3000), "risk", "linear-svm", folds=0).hypothesis.explanation().weights
    dose, income, noise, _, never, smoker = 2 * weights[0] / weights[0, 0]
    assert (income, smoker - never, noise) == pytest.approx((0.001, 3, 0), rel=0.05, abs=0.05)
    assert (dose, income) == pytest.approx((2, 0.001), rel=0.05)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("learner", "settings"), [("linear-svm", {}), ("perceptron", {}), ("svm", {"kernel": "linear"})]
)
def test_the_sql_agrees_with_predict(learner, settings, classes):
    def table(seed):
        rows = patients(classes=classes, seed=seed).with_columns(seen=orders(300, seed)["ordered"])
        return with_gaps(rows, "dose", "habit", "seen")

    model = learn(table(0), "risk", learner, settings=settings, folds=0)
    new = with_gaps(table(1), "income").with_columns(pl.col("habit").replace("never", "new"))
    for column_type in "", "TEXT":
        assert run_sql(model.explain("sql"), new, column_type) == model.predict(new).tolist()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", ["LinearSVC", "Perceptron", "SVC"])
def test_the_sql_of_a_wide_estimator(estimator, classes):
    X = pl.DataFrame(np.random.default_rng(0).normal(size=(40, 1200)))
    settings = {"kernel": "linear"} if estimator == "SVC" else {}
    model = getattr(package, estimator)(**settings).fit(X[:20], np.arange(20) % classes)
    assert run_sql(model.explain("sql"), X) == model.predict(X).tolist()
    assert run_sql(model.explain("sql"), X[:1].with_columns(column_3=None)) == [None]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_weights_as_a_graph():
    graph = learn(patients(classes=3), "risk", "linear-svm", folds=0).explain("dot")
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=graph, text=True, capture_output=True, check=True
    )
    assert "it&#39;s &quot;over&quot;" in drawn.stdout


def test_support_vectors_are_rows_of_the_table():
    table = patients().with_columns(w=(pl.int_range(pl.len()) % 3 > 0) * 1.0)
    model = learn(table, "risk", "svm", weight="w", folds=0)
    for vector in model.hypothesis.explanation().vectors:
        row = table.row(vector.row, named=True)
        assert (row["w"], row["risk"]) == (1, model.classes[vector.label])
        for j, value in vector.values:
            feature = model.features[j]
            found = feature.categories[int(value)] if feature.categories else pytest.approx(value)
            assert row[feature.column] == found
    with pytest.raises(InputError, match="only as text"):
        model.explain("sql")


@pytest.mark.parametrize("learner", LEARNERS)
def test_free_text(learner, tmp_path):
    with pytest.warns(InduceWarning, match="holds.*words of the training texts"):
        learn(reviews(), "mood", learner, folds=0, save=tmp_path / "m")
    model = package.load(tmp_path / "m")
    assert (model.columns["review"], next(iter(model.importances))) == ("text", "review")
    assert model.evaluate(reviews(seed=1)).accuracy > 0.9
    new = pl.DataFrame({"review": ["it is GREAT", "很坏", None], "stars": 0.5})
    assert model.predict(new)[:2].tolist() == ["happy", "sad"]
    with pytest.raises(InputError, match=r"words of 'review'|only as text"):
        model.explain("sql")


@given(st.lists(st.text("ab c\n-Éé_1"), min_size=1, max_size=5))
def test_words_are_scikit_learns(texts):
    split = TfidfVectorizer().build_analyzer()
    counts = count_words(pl.Series(texts))
    found = sorted((row, word) for row, word, n in counts.iter_rows() for _ in range(n))
    assert found == sorted((row, word) for row, text in enumerate(texts) for word in split(text))


def test_the_coding_is_a_scikit_learn_pipeline_fitted_to_the_fold():
    table = with_gaps(
        patients().with_columns(review=reviews(300)["review"].str.replace(r"\p{Han}", "")),
        "dose",
        "habit",
    )
    model = learn(table, "risk", "perceptron", folds=0)
    X = as_array(model._encode(model._open(table, {})))
    coding = Coding.learn(X[:150], np.ones(150), model.features, False)
    expected = make_column_transformer(
        (make_pipeline(StandardScaler(), SimpleImputer()), ["dose", "income", "noise"]),
        (MissingIndicator(), ["dose"]),
        (OneHotEncoder(), ["habit"]),
        (TfidfVectorizer(min_df=2, sublinear_tf=True), "review"),
    )
    expected = scipy.sparse.csr_array(
        expected.fit(table[:150].to_pandas()).transform(table.to_pandas())
    )
    found = coding.apply(X)  # the same vectors, with their terms in another order
    np.testing.assert_allclose(
        (found @ found.T).toarray(), (expected @ expected.T).toarray(), atol=1e-9
    )


@given(seed=st.integers(0, 10**6), n=st.integers(1, 30))
def test_sparse_and_dense_tables_are_coded_alike(seed, n):
    random = np.random.default_rng(seed)
    X = random.integers(3, size=(n + 5, 5)) * (random.random((n + 5, 5)) < random.random(5)) * 1.0
    X[random.random(X.shape) < random.choice([0, 0.2, 1], 5)] = np.nan
    features, weights = (
        [*map(Feature, "abcd"), Feature("e", ("x", "y", "z"))],
        random.integers(1, 4, n),
    )
    vectors = [
        scipy.sparse.csr_array(
            Coding.learn(layout(X[rows]), counts, features, seed % 2).apply(layout(X))
        ).toarray()
        for layout in (np.asarray, scipy.sparse.csr_array)
        for rows, counts in [
            (np.arange(n), weights * 1.0),
            (np.arange(n).repeat(weights), np.ones(weights.sum())),
        ]
    ]
    assert np.isfinite(vectors[0]).all()
    for other in vectors[1:]:
        np.testing.assert_allclose(other, vectors[0], atol=1e-9)


@pytest.mark.parametrize("learner", LEARNERS)
def test_later_dates_do_not_drown_the_other_columns(learner):
    dates = orders(300)["ordered"]
    model = learn(patients().with_columns(dates), "risk", learner, folds=0)
    assert model.evaluate(patients(seed=1).with_columns(dates.dt.offset_by("40y"))).accuracy > 0.85


def test_a_number_far_out_of_range_does_not_either():
    table = patients().with_columns(noise=pl.int_range(300) * 1e300)
    model = learn(table, "risk", "svm", folds=0)
    assert model.evaluate(patients(seed=1).with_columns(noise=1e306)).accuracy > 0.9


@pytest.mark.parametrize("learner", ["linear-svm", "perceptron"])
def test_the_printed_weights_have_digits_enough(learner):
    table = pl.DataFrame({"lat": np.linspace(40.70, 40.71, 200), "north": np.arange(200) >= 100})
    lines = learn(table, "north", learner, folds=0).explain().splitlines()
    intercept, weight = (float(line.split()[0]) for line in lines[2:])
    assert -intercept / weight == pytest.approx(40.705, abs=5e-5)


def test_a_class_that_is_never_found_draws_advice():
    table = patients(600).with_columns(risk=pl.int_range(600) % 30 == 0)
    assert "--metric balanced-accuracy" in str(learn(table, "risk", "linear-svm", folds=2))
    assert "--metric" not in str(learn(patients(), "risk", "linear-svm", folds=2))


def test_an_svm_that_runs_out_of_time_falls_back_on_fewer_rows():
    X = np.random.default_rng(0).normal(size=(9000, 4))
    table = pl.DataFrame(X).with_columns(y=X[:, 0] * X[:, 1] > 0)
    with pytest.warns(InduceWarning, match="time"):
        model = learn(table, "y", "svm", settings={"C": 100}, time_limit=1e-9)
    assert (model.evidence.converged, model.evaluate(table).accuracy > 0.95) == (False, True)


def test_tuning_finds_what_the_defaults_miss():
    X = np.random.default_rng(0).uniform(0, 6, (1500, 2))
    board = pl.DataFrame(X).with_columns(y=X.astype(int).sum(axis=1) % 2)
    plain = learn(board[:1000], "y", "svm", settings={"c": 1, "gamma": "scale"}, test=board[1000:])
    tuned = learn(board[:1000], "y", "svm", test=board[1000:])
    assert plain.accuracy < 0.65 < 0.85 < tuned.accuracy
    assert (plain.settings["C"], plain.settings["gamma"]) == (1, "scale")
    assert f"tuned to C = {tuned.settings['C']:.4g}, gamma = {tuned.settings['gamma']:.4g}" in str(
        tuned
    )


@pytest.mark.parametrize("learner", LEARNERS)
def test_noise_scores_as_noise(learner):
    """Anything learned before the folds are drawn would show here as accuracy."""
    table = reviews(120).with_columns(mood=np.random.default_rng(1).permutation(120) % 2)
    model = learn(table, "mood", learner, folds=4)
    assert model.accuracy < 0.62
    assert model.predict_proba(reviews(seed=1)).max(axis=1).mean() < 0.66


@pytest.mark.parametrize("learner", LEARNERS)
def test_rare_classes_constant_columns_groups_and_times(learner):
    table = patients(40).with_columns(
        same=1, day=pl.int_range(40) // 2, ward=pl.int_range(40) % 2,
        risk=pl.when(pl.int_range(40) > 0).then("risk").otherwise(pl.lit("rare")),
    )  # fmt: skip
    for roles in {}, {"group": "ward"}, {"time": "day"}, {"settings": {"class_weight": "balanced"}}:
        with pytest.warns(InduceWarning, match="rare"):
            model = learn(table, "risk", learner, **roles)
        assert model.accuracy > 0.5
        assert np.isfinite(model.predict_proba(table)).all()
    assert learn(pl.DataFrame({"x": [1.5] * 4, "y": [0, 1, 0, 1]}), "y", learner).importances == {}


@pytest.mark.parametrize("learner", LEARNERS)
def test_threads_do_not_change_the_model(learner, tmp_path):
    for n_jobs in 1, 3:
        learn(
            patients(600, 3), "risk", learner, folds=2, n_jobs=n_jobs, save=tmp_path / str(n_jobs)
        )
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_time_limit_is_reported(learner):
    with pytest.warns(InduceWarning, match="the time limit"):
        model = learn(patients(3000), "risk", learner, time_limit=1e-9)
    assert "cut short by the time limit" in str(model)
    assert np.isfinite(model.predict_proba(patients())).all()


def test_the_command_on_a_sparse_file(induce):
    X, y = make_circles(200, factor=0.5, noise=0.03, random_state=0)
    dump_svmlight_file(X, y, "rings.svm", zero_based=False)
    status, out, err = induce(
        "fit", "rings.svm", "--learner", "svm", "--set", "C=inf", "--save", "m", "--json"
    )
    result = json.loads(out, parse_constant=pytest.fail)
    assert (status, result["accuracy"], result["settings"]["C"]) == (0, 1, None)
    assert "support vectors" in err
    assert induce("predict", "m", "rings.svm")[1].startswith(f"prediction,p_0,p_1\n{y[0]},")
    for setting, cause in [
        ("kernel=precomputed", "in Python"),
        ("class_weight=x", "balanced"),
        ("gama=1", "'gamma'"),
    ]:
        status, _, err = induce("fit", "rings.svm", "--learner", "svm", "--set", setting)
        assert (status, cause in err) == (2, True)


def test_predicting_does_not_import_scikit_learn(tmp_path):
    learn(patients(), "risk", "svm", folds=0, save=tmp_path / "m")
    patients().write_csv(tmp_path / "new.csv")
    script = """
        import induce, sys
        induce.load(sys.argv[1]).predict(sys.argv[2])
        print("sklearn" in sys.modules)
    """
    assert python(script, tmp_path / "m", tmp_path / "new.csv") == "False"
