import pickle

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from helpers import as_frame, orders, random_problem, run_sql
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import ensemble, svm
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris, make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags

from induce import (
    AdaBoostClassifier,
    C45Classifier,
    InduceWarning,
    InputError,
    LogitBoostClassifier,
    MadaBoostClassifier,
    learn,
    load,
    read_table,
    save,
)
from induce.workflows import boosted

BOOSTERS = [AdaBoostClassifier, MadaBoostClassifier, LogitBoostClassifier]
seeds, boosters = st.integers(0, 2**31), st.sampled_from(BOOSTERS)
quiet = pytest.mark.filterwarnings("ignore:Nothing was learned")


def problem(n=600, n_classes=2, **more):
    X, y = make_classification(n, 8, n_informative=5, n_classes=n_classes, random_state=0, **more)
    return X.astype(np.float32), y


@pytest.mark.parametrize(("n_classes", "rate"), [(2, 1.0), (4, 1.0), (3, 0.3)])
def test_changing_the_import_changes_no_round(n_classes, rate):
    X, y = problem(2000, n_classes, flip_y=0.1)
    ours = AdaBoostClassifier(n_estimators=120, learning_rate=rate).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(n_estimators=120, learning_rate=rate).fit(X, y)
    for name in "estimator_errors_", "estimator_weights_", "feature_importances_", "n_classes_":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    np.testing.assert_allclose(list(ours.staged_score(X, y)), list(theirs.staged_score(X, y)))
    for t in 0, 57, 119:
        np.testing.assert_array_equal(ours[t].predict(X), theirs.estimators_[t].predict(X))
    assert set(theirs.get_params()) <= set(ours.get_params())


@quiet
@given(seeds, boosters, st.booleans())
def test_the_evidence_is_true(seed, make, deep):
    X, y, weights, n_categories = random_problem(seed)
    table = as_frame(X, n_categories)
    model = make(C45Classifier(max_depth=3) if deep else None, 12).fit(table, y, weights)
    e = model.evidence_
    errors = [1 - score for score in model.staged_score(table, y, weights)]
    np.testing.assert_allclose(e.training_errors, errors, atol=1e-9)
    assert e.training_error == pytest.approx(1 - model.score(table, y, weights), abs=1e-9)
    assert all(error <= bound + 1e-12 for error, bound in zip(errors, e.bounds, strict=True))
    assert all(edge > 0 for edge in e.edges)
    assert e.rounds == len(e.edges) == len(model.estimators_)
    assert (e.rounds < 12) == bool(e.ended)
    logs = model.predict_log_proba(table)
    own = logs[np.arange(len(y)), y]
    margins = own - np.where(np.eye(y.max() + 1)[y], -np.inf, logs).max(axis=1)
    np.testing.assert_allclose(e.margins[::20], [margins.min(), margins.max()], atol=1e-7)
    assert weights[margins <= e.margins[10] + 1e-7].sum() >= weights.sum() * 0.4999


def test_the_bound_is_freund_and_schapires():
    e = AdaBoostClassifier(n_estimators=300).fit(*problem()).evidence_
    np.testing.assert_allclose(e.bounds, np.sqrt(1 - 4 * np.array(e.edges) ** 2).cumprod())


@quiet
@given(seeds, boosters)
def test_the_scorecard_and_its_sql_give_the_scores(seed, make):
    X, y, weights, n_categories = random_problem(seed)
    model = make(n_estimators=15).fit(as_frame(X, n_categories), y, weights)
    random = np.random.default_rng(seed)
    X = random.permuted(X, axis=0) + random.normal(size=X.shape) * (n_categories == 0)
    X[random.random(X.shape) < 0.1] = np.nan
    new = as_frame(X, n_categories).with_columns(
        pl.col(pl.Enum).cast(pl.String).replace("c1", "new")
    )
    scores, query = model.decision_function(new).reshape(len(X), -1), model.explain("sql")
    for k in range(scores.shape[1]):
        np.testing.assert_allclose(run_sql(query, new, column=k), scores[:, k], rtol=0, atol=1e-12)
    assert run_sql(query, new) == model.predict(new).tolist()
    *_, last = 0, *model.staged_decision_function(new)
    np.testing.assert_allclose(scores.squeeze(), last, atol=1e-10)


def test_a_reader_can_add_the_card_up():
    table = orders().select("price", "discount", "region", "late")
    model = LogitBoostClassifier(n_estimators=12).fit(table.drop("late"), table["late"])
    lines = [line.rsplit(maxsplit=1) for line in model.explain().splitlines()[3:]]
    for row, score in zip(
        table.to_dicts(), model.decision_function(table.drop("late")), strict=True
    ):

        def applies(test, row=row):
            if " = " in test:
                return test == f"region = {row['region']}"
            return test == "to start" or eval(test, row)

        total = sum(float(points) for test, points in lines if applies(test.strip()))
        assert total == pytest.approx(score, abs=0.003)
    assert "more lines]" in model.explain(max_lines=4)
    assert model.explain("dot").startswith("digraph")


def test_a_column_named_like_a_score_does_not_mislead_the_sql():
    table = pl.DataFrame({"prediction_score": [1.0, 2, 3, 4]})
    model = AdaBoostClassifier().fit(table, ["b", "b", "a", "a"])
    assert run_sql(model.explain("sql"), table) == ["b", "b", "a", "a"]


def test_the_sql_takes_many_classes():
    table, y = pl.DataFrame({"x": np.arange(450.0)}), np.arange(450) // 3
    model = LogitBoostClassifier(n_estimators=3).fit(table, y)
    assert run_sql(model.explain("sql"), table) == model.predict(table).tolist()


@pytest.mark.parametrize("learner", ["adaboost", "logitboost"])
@pytest.mark.parametrize("tick", [1.0, "x"])
def test_a_column_of_ticks_and_blanks(learner, tick):
    table = pl.DataFrame({"ticked": [tick, None] * 30, "n": np.arange(60) // 20, "y": [1, 0] * 30})
    model = learn(table, "y", learner)
    assert (model.accuracy, model.importances) == (1, {"ticked": 1})
    assert learn(table, "y", learner, settings=model.settings).explain() == model.explain()


@quiet
@given(seeds, boosters)
def test_sparse_gaps_give_the_dense_answer(seed, make):
    X, y, weights, _ = random_problem(seed, (6, 30), unknown=0.4)
    dense, sparse = (make(None, 5).fit(t, y, weights) for t in (X, scipy.sparse.csr_array(X)))
    np.testing.assert_allclose(dense.predict_proba(X), sparse.predict_proba(X), atol=1e-9)


def test_an_estimator_sees_the_users_labels():
    X, y = problem(flip_y=0.3)
    tree = DecisionTreeClassifier(max_depth=1, class_weight={1: 2})
    model = AdaBoostClassifier(tree, 1).fit(X, y + 1)
    np.testing.assert_array_equal(model[0].predict(X), tree.fit(X, y + 1).predict(X))
    np.testing.assert_array_equal(model.predict(X), model[0].predict(X))
    forest = ensemble.RandomForestClassifier(2)
    assert AdaBoostClassifier(forest, 1).fit(X, y).estimator_ is forest


def test_many_classes_and_gaps_in_packed_trees(tmp_path):
    X, y = problem(1500, 12, n_clusters_per_class=1)
    model = AdaBoostClassifier(C45Classifier(), 1).fit(X, y)
    save(model, tmp_path / "m")
    for _ in range(2):
        np.testing.assert_array_equal(load(tmp_path / "m").predict(X), model[0].predict(X))
        X[::3, 1] = np.nan


def test_large_tables_are_cut_between_bins():
    X, y = problem(21_000)
    rough, exact = (LogitBoostClassifier(C45Classifier(max_depth=4), 10) for _ in range(2))
    assert rough.fit(X, y).score(X, y) > exact.fit(X[:20_000], y[:20_000]).score(X, y) - 0.005


def test_a_gap_that_training_never_met_is_the_median():
    X, y = problem()
    model, new = LogitBoostClassifier().fit(X, y), X[:20].copy()
    new[:, 3] = np.nan
    filled = np.nan_to_num(new, nan=np.sort(X[:, 3])[299])
    np.testing.assert_array_equal(model.decision_function(new), model.decision_function(filled))


@pytest.mark.parametrize("make", BOOSTERS)
def test_deep_trees_get_a_distilled_tree_and_its_fidelity(make):
    X, y = problem(3000)
    model = make(C45Classifier(max_depth=4), 20).fit(X, y)
    assert f"agrees with them on {model.evidence_.fidelity:.1%}" in model.explain()
    pupil = C45Classifier().fit(X, y)
    pupil.hypothesis_ = model.hypothesis_.distilled
    new = X + np.random.default_rng(0).normal(size=X.shape) * X.std(axis=0) * 0.3
    assert pupil.score(new, model.predict(new)) == pytest.approx(model.evidence_.fidelity, abs=0.06)
    with pytest.raises(InputError, match="no SQL"):
        model.explain("sql")


@pytest.mark.parametrize("make", BOOSTERS)
@pytest.mark.parametrize(
    ("tree", "rate", "rounds"), [(None, 3, 30), (None, 1000, 30), (C45Classifier(), 1, 200)]
)
def test_everything_stays_finite(make, tree, rate, rounds):
    X, y = load_iris(return_X_y=True)
    model = make(tree, rounds, learning_rate=rate).fit(X, y)
    for values in model.predict_proba(X), model.feature_importances_, model.estimator_weights_:
        assert np.isfinite(values).all()
    assert model.n_estimators_ == rounds or model.evidence_.ended in str(model.evidence_)
    np.testing.assert_allclose(model.decision_function(X).sum(axis=1), 0, atol=1e-8)


@pytest.mark.parametrize("make", BOOSTERS)
def test_a_perfect_stump(make):
    X, y = np.arange(10)[:, None], np.arange(10) > 5
    model = make(n_estimators=500).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert (model.score(X, y), model.n_estimators_ < 50) == (1, True)


@pytest.mark.parametrize("make", BOOSTERS)
def test_no_stump_learns_xor(make):
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (5, 1)), np.tile([0, 1, 1, 0], 5)
    with pytest.warns(InduceWarning, match="no weak rule did better than chance"):
        model = make().fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), 0.5)
    assert "0 rounds (no weak rule" in str(model.evidence_)
    assert model.explain()


def test_an_error_of_three_fifths_is_usable_among_three_classes():
    model = AdaBoostClassifier(n_estimators=1).fit(np.zeros((10, 1)), [0] * 4 + [1] * 3 + [2] * 3)
    np.testing.assert_allclose(model.estimator_errors_, 0.6)
    np.testing.assert_allclose(model.estimator_weights_, np.log(4 / 3))


def test_the_link_is_logistic():
    X, y = np.repeat([[0], [1]], 10, axis=0), [0] * 9 + [1, 0] + [1] * 9
    model = AdaBoostClassifier(n_estimators=1).fit(X, y)
    np.testing.assert_allclose(model.predict_proba([[0], [1]]), [[0.9, 0.1], [0.1, 0.9]])
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expit(model.decision_function(X)))
    X, y = problem(n_classes=3)
    *_, last = (model := LogitBoostClassifier().fit(X, y)).staged_predict_proba(X)
    np.testing.assert_allclose(last, softmax(model.decision_function(X), axis=1))


@pytest.mark.parametrize(
    "values", [(0, 1e-7), (1e308, 1.7e308), (1, np.nextafter(1, 2)), (0, 5e-324)]
)
def test_any_two_values_can_be_parted(values):
    X, y = np.repeat(values, 5)[:, None], np.repeat([0, 1], 5)
    for model in AdaBoostClassifier(), LogitBoostClassifier(C45Classifier()):
        assert model.fit(X, y).score(X, y) == 1


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight):
        self.total_, self.weights_ = sample_weight.sum(), sample_weight
        self.tree_ = DecisionTreeClassifier(max_depth=1).fit(X, y, sample_weight)
        return self

    def predict(self, X):
        return self.tree_.predict(X)


def test_an_estimator_gets_weights_that_count_cases():
    X, y = problem(1000)
    for weights in None, np.full(1000, 0.001):
        model = AdaBoostClassifier(Spy(), 5).fit(X, y, weights)
        np.testing.assert_allclose([spy.total_ for spy in model.estimators_], 1000)
    assert AdaBoostClassifier(svm.SVC(), 1).fit(X, y).score(X, y) == svm.SVC().fit(X, y).score(X, y)


def test_madaboost_keeps_wrong_labels_from_taking_over():
    X, y = problem(3000, flip_y=0)
    noisy = y[:1500] ^ (np.random.default_rng(0).random(1500) < 0.2)
    ada, mada = (make(Spy(), 60).fit(X[:1500], noisy) for make in BOOSTERS[:2])
    capped, free = mada[-1].weights_, ada[-1].weights_
    assert np.isclose(capped, capped.max()).mean() > 0.15
    assert free.max() > 1.5 * capped.max()


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_another_librarys_stump_gives_the_same_model(layout):
    X, y = problem(n_classes=3)
    for ours, theirs in [
        (AdaBoostClassifier(), AdaBoostClassifier(DecisionTreeClassifier(max_depth=1))),
        (LogitBoostClassifier(), LogitBoostClassifier(DecisionTreeRegressor(max_depth=1))),
    ]:
        ours, theirs = (m.set_params(n_estimators=10).fit(layout(X), y) for m in (ours, theirs))
        np.testing.assert_allclose(
            ours.predict_proba(X), theirs.predict_proba(layout(X)), atol=1e-8
        )


@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(KNeighborsClassifier(), 5, random_state=0),
        MadaBoostClassifier(LogisticRegression(max_iter=5000), 3, algorithm="SAMME.R"),
        AdaBoostClassifier(C45Classifier(max_depth=2), 10, algorithm="real"),
        LogitBoostClassifier(LinearRegression(), 5),
        LogitBoostClassifier(KNeighborsRegressor(), 5, learning_rate=0.3, random_state=0),
    ],
    ids=str,
)
def test_any_estimator_with_categories(model):
    table = orders().select("region", pl.col("price") / 1000, pl.col("discount") / 10)
    y = (table["region"] == "south") | (table["price"] > 2.5)
    first = model.fit(table, y).predict_proba(table)
    assert model.score(table, y) > 0.93
    np.testing.assert_array_equal(model.fit(table, y).predict_proba(table), first)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(table), first)
    assert "imitates" in model.explain()


def test_gaps_are_taken_if_the_estimator_takes_them():
    X, y = problem()
    X[::5, 0] = np.nan
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), 5).fit(X, y)
    assert get_tags(model).input_tags.allow_nan
    assert model.feature_importances_.sum() == pytest.approx(1)
    model = AdaBoostClassifier(svm.SVC())
    assert not get_tags(model).input_tags.allow_nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AdaBoostClassifier(LinearRegression()), "or a classifier"),
        (AdaBoostClassifier(C45Classifier), "or a classifier"),
        (AdaBoostClassifier("tree"), "or a classifier"),
        (LogitBoostClassifier(svm.SVC()), "or a regressor"),
        (AdaBoostClassifier(svm.LinearSVC(), algorithm="real"), "predict_proba"),
        (AdaBoostClassifier(n_estimators=0), "n_estimators"),
        (AdaBoostClassifier(learning_rate=0), "learning_rate"),
        (AdaBoostClassifier(algorithm="gentle"), "algorithm"),
        (AdaBoostClassifier(n_iter_no_change=2, validation_fraction=1e-9), "too few"),
    ],
    ids=str,
)
def test_bad_settings(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*problem(50))


def test_another_librarys_estimator_is_not_saved(tmp_path):
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), 2).fit(*problem(50))
    with pytest.raises(TypeError, match="joblib"):
        save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_early_stopping_keeps_the_best_round():
    X, y = problem(1500, flip_y=0.3)
    model = LogitBoostClassifier(n_estimators=1000, n_iter_no_change=15, random_state=0).fit(X, y)
    e = model.evidence_
    assert len(e.held_out_errors) == e.rounds + 15 < 200
    assert e.held_out_error == e.held_out_errors[e.rounds - 1]
    wrong = 1350 * e.training_error + 150 * e.held_out_error
    assert wrong == pytest.approx((model.predict(X) != y).sum(), abs=0.5)
    assert "did not help on held-out rows" in str(e)


def test_a_snapshot_for_each_round():
    (X, y), seen = problem(), []

    def watch(step):
        seen.append(step.snapshot)

    watch.snapshots = True
    model = AdaBoostClassifier(C45Classifier(max_depth=2), 5).fit(X, y, callback=watch)
    assert [len(snapshot.committee) for snapshot in seen] == [1, 2, 3, 4, 5]
    assert seen[-1].committee.voters == model.hypothesis_.committee.voters


@pytest.mark.parametrize("learner", ["adaboost", "madaboost", "logitboost"])
def test_the_command(learner, induce):
    orders().drop("order_id").write_csv("t.csv")
    status, out, _ = induce("fit", "t.csv", "--target=late", "--learner", learner, "--save=m")
    assert (status, "held out" in out, "weekday(ordered) > Fri" in out) == (0, True, True)
    predicted = pl.read_csv(induce("predict", "m", "t.csv")[1].encode())["prediction"]
    query = induce("show", "m", "--as=sql")[1]
    assert run_sql(query, pl.read_csv("t.csv", infer_schema=False)) == predicted.to_list()
    status, _, error = induce(
        "fit", "t.csv", "--target=late", "--learner", learner, "--set=min_cases=5"
    )
    assert (status, "Set max_depth" in error) == (2, True)


def test_learn_tunes_the_rounds_unless_they_are_set():
    table = orders().drop("order_id")
    tuned = learn(table, "late", "logitboost", folds=0)
    assert (
        tuned.settings["n_estimators"]
        == tuned.evidence.rounds
        < len(tuned.evidence.held_out_errors)
    )
    given = learn(table, "late", "adaboost", settings={"n_estimators": 70}, folds=0).evidence
    assert given.rounds == len(given.held_out_errors) == 70


def test_a_large_table_is_boosted_once(monkeypatch):
    monkeypatch.setattr(boosted, "MANY_ROWS", 100)
    e = learn(orders().drop("order_id"), "late", "logitboost", folds=0).evidence
    assert all(error * 20 == pytest.approx(round(error * 20)) for error in e.held_out_errors)
    assert e.training_errors[0] * 380 == pytest.approx(round(e.training_errors[0] * 380))


def test_boosted_c45_on_letter(tables):
    """Schapire, Freund, Bartlett and Lee (1998) report 3.3% after 100 rounds."""
    table = read_table(tables / "letter.csv.gz")
    X, y = table.drop("letter"), table["letter"]
    model = AdaBoostClassifier(C45Classifier(), 100).fit(X[:16_000], y[:16_000])
    assert 1 - model.score(X[16_000:], y[16_000:]) <= 0.035
