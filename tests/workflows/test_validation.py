import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from induce import C45Classifier, InduceWarning, learn
from induce.workflows.folds import make_folds
from induce.workflows.scores import wilson_interval


@given(st.integers(0, 2**31), st.integers(2, 10), st.booleans(), st.booleans())
def test_related_rows_stay_out_of_each_others_folds(seed, n, grouped, timed):
    random = np.random.default_rng(seed)
    y, groups, times = (random.integers(most, size=200) for most in (3, 40, 25))
    rows = np.flatnonzero(random.random(200) < 0.9).astype(np.int32)
    folds = make_folds(rows, y, groups if grouped else None, times if timed else None, n, seed)
    splits = [folds.fold(k) for k in folds.tested]
    tested = np.concatenate([test for _, test in splits])
    assert len(set(tested)) == len(tested)
    assert timed or set(tested) == set(rows)
    for train, test in splits:
        assert set(train) <= set(rows) - set(test)
        assert not grouped or not set(groups[train]) & set(groups[test])
        assert not timed or (times[train] < times[test].min()).all()
    if not grouped and not timed:
        assert np.ptp([np.bincount(y[test], minlength=3) for _, test in splits], axis=0).max() <= 1


def test_a_fold_is_a_fit_on_its_training_rows_alone():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 4)).round(2)
    y = (X[:, 0] + X[:, 1] ** 2 + random.normal(size=500) > 1) * 1
    folds, right = make_folds(np.arange(500), y, None, None, 10, 7), 0
    for train, test in map(folds.fold, folds.tested):
        right += (C45Classifier().fit(X[train], y[train]).predict(X[test]) == y[test]).sum()
    frame = pl.DataFrame(X).with_columns(y=y)
    assert (
        learn(frame, "y", seed=7, n_jobs=1).accuracy
        == learn(frame, "y", seed=7, n_jobs=8).accuracy
        == right / 500
    )


def test_groups_take_away_a_false_accuracy():
    """Each patient has a height and a diagnosis, unrelated, and twenty visits."""
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 20)
    frame = pl.DataFrame(
        {
            "patient": patient,
            "height": random.normal(size=60)[patient],
            "ill": (random.random(60) < 0.5)[patient],
        }
    )
    assert learn(frame, "ill", ignore=["patient"]).accuracy > 0.9
    honest = learn(frame, "ill", group="patient")
    low, high = honest.scores.interval
    assert low < 0.5 < high
    assert high - low > 0.2  # as for 60 rows, not 1,200
    assert "not clearly better" in str(honest)


def test_time_takes_away_a_false_accuracy():
    """The class drifts in long spells, and a counter lets a tree look up the spell."""
    day = np.arange(1100)
    frame = pl.DataFrame({"day": day, "counter": day * 1.5, "y": (day + 50) // 50 % 2})
    assert learn(frame, "y", ignore=["day"]).accuracy > 0.9
    assert learn(frame, "y", time="day").accuracy < 0.6


def test_one_group_cannot_be_validated():
    frame = pl.DataFrame({"x": [1, 2] * 9, "y": [0, 1] * 9, "site": "a"})
    with pytest.warns(InduceWarning, match="'site' has too few values"):
        assert learn(frame, "y", group="site").accuracy is None


@pytest.mark.parametrize(("right", "n"), [(0, 10), (10, 10), (81, 263), (1, 1)])
def test_the_interval_is_wilsons(right, n):
    assert wilson_interval(right / n, n) == pytest.approx(
        binomtest(right, n).proportion_ci(method="wilson")
    )
