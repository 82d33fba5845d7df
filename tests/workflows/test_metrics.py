import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from induce import InduceWarning, InputError, learn, load
from induce.workflows.metrics import Goal, Trial


def trial_for(goal, random, n, n_classes, weights=None):
    y = random.choice(n_classes, n, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1)))
    y[:n_classes] = range(n_classes)
    proba = random.integers(1, 6, (n, n_classes)) + 2.0 * np.eye(n_classes)[y]
    proba /= proba.sum(axis=1, keepdims=True)
    weights = np.ones(n) if weights is None else weights
    chances = proba if goal.positive is None else proba[:, [goal.positive]]
    return Trial(y, proba.argmax(axis=1), 0 * y, weights, None, 0 * y, chances), proba


@given(st.integers(0, 2**31), st.integers(3, 5))
def test_the_values_are_scikit_learns(seed, n_classes):
    def measured(goal):
        random = np.random.default_rng(seed)
        trial, proba = trial_for(goal, random, 60, n_classes, random.random(60) + 0.1)
        return pytest.approx(goal.measure(trial).value), trial, proba

    ours, (y, named, _, w, *_), proba = measured(Goal("balanced-accuracy"))
    assert ours == metrics.balanced_accuracy_score(y, named, sample_weight=w)
    f1 = metrics.f1_score(y, named, average=None, sample_weight=w)
    assert (measured(Goal("f1"))[0], measured(Goal("f1", 1))[0]) == (f1.mean(), f1[1])
    auc = [metrics.roc_auc_score(y == k, p, sample_weight=w) for k, p in enumerate(proba.T)]
    assert (measured(Goal("auc"))[0], measured(Goal("auc", 2))[0]) == (np.mean(auc), auc[2])
    costs = np.arange(1.0, n_classes + 1)
    costly = measured(Goal(costs=tuple(costs)))[0]
    assert costly == metrics.accuracy_score(y, named, sample_weight=w * costs[y])


@pytest.mark.parametrize("positive", [None, 0])
@pytest.mark.parametrize("metric", ["accuracy", "balanced-accuracy", "f1", "auc"])
def test_errors_and_intervals_by_simulation(metric, positive):
    goal, random = Goal(metric, positive), np.random.default_rng(0)
    value, error, low, high = np.array(
        [goal.measure(trial_for(goal, random, 400, 3)[0]) for _ in range(400)]
    ).T
    assert error.mean() == pytest.approx(value.std(), rel=0.12)
    assert np.mean((low <= value.mean()) & (value.mean() <= high)) > 0.92


def rare(n=3000, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=n)
    ill = random.random(n) < 1 / (1 + np.exp(3.2 - 1.3 * x))
    return pl.DataFrame({"x": x, "y": np.where(ill, "Ill", "well")})


@pytest.mark.parametrize("learner", ["c45", "linear-svm", "logitboost"])
def test_a_learner_aims_at_its_metric(learner):
    new = rare(10_000, 1)

    def found(**goal):
        model = learn(rare(), "y", learner, folds=0, **goal)
        return model.evaluate(new).by_class["Ill"].recall

    assert found() < 0.15 < found(metric="F1") < 0.6 < found(metric="balanced accuracy")
    assert found(cost=3) == found(cost={"ill": 3}) < found(cost=30)


def test_the_goal_is_saved_and_reported(tmp_path):
    new = rare(1000, 1)
    learn(rare(), "y", "logitboost", metric="auc", save=tmp_path / "m")
    scores = (model := load(tmp_path / "m")).evaluate(new)
    theirs = metrics.roc_auc_score(new["y"] == "Ill", model.predict_proba(new)[:, 0])
    assert (scores.metric, scores.score) == ("AUC of Ill", pytest.approx(theirs))
    assert model.scores.score == pytest.approx(theirs, abs=0.06)
    assert "weighted  well x 0.5" in str(model)
    assert "Baseline 50.0%" in str(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metric": "f1", "positive": "sick"}, "no class 'sick'"),
        ({"metric": "auc", "cost": 2}, "--cost goes with"),
        ({"cost": -1}, "A cost must be"),
        ({"cost": {"Ill": "high"}}, "A cost must be"),
        ({"cost": 2, "settings": {"class_weight": "balanced"}}, "would undo"),
        ({"require": "dot"}, "require must be"),
        ({"budget": 0}, "budget must be"),
    ],
)
def test_bad_goals(options, message):
    with pytest.raises(InputError, match=message):
        learn(rare(200), "y", **options)


def test_the_auc_when_no_fold_has_both_classes():
    patient = np.arange(160) // 20
    x = patient % 2 * 4 + np.random.default_rng(0).normal(size=160)
    table = pl.DataFrame({"patient": patient, "x": x, "y": patient % 2})
    model = learn(table, "y", "logitboost", group="patient", metric="auc")
    assert model.scores.score > 0.9
    with pytest.warns(InduceWarning, match="lack a class"):
        assert model.evaluate(table.filter(y=0)).metric == "accuracy"


def test_the_baseline_is_the_best_guess_for_the_metric():
    table = pl.DataFrame({"x": np.arange(100) % 7, "y": ["good"] * 70 + ["bad"] * 30})
    assert learn(table, "y", "c45", cost=5).scores.score_baseline == pytest.approx(150 / 220)
    assert learn(table, "y", "c45", metric="f1").scores.score_baseline == pytest.approx(60 / 130)


def test_a_class_of_one_row_widens_the_interval():
    y = np.repeat([0, 1, 2], [500, 500, 1])
    found = Goal("balanced-accuracy").measure(Trial(y, y % 2, 0 * y, np.ones(1001)))
    assert found.low < 0.5 < 0.85 < found.high


def test_an_idle_positive_class_draws_a_notice():
    with pytest.warns(InduceWarning, match="--positive matters only"):
        learn(rare(200), "y", "c45", positive="Ill")
