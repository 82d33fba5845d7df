import numpy as np
import polars as pl
import pytest
import xlsxwriter
from helpers import learn
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from induce import C45Classifier, InduceWarning, InputError
from induce.workflows.folds import make_folds
from induce.workflows.metrics import wilson_interval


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


def noise(n, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(random.normal(size=(n, 4))).with_columns(y=random.integers(2, size=n))


def test_copies_share_a_fold(write):
    frame = pl.concat([noise(300).with_columns(y=pl.col("y") ^ 1)] * 3)
    rows = [f"{y} 1:{a} 2:{b} 3:{c} 4:{d}" for a, b, c, d, y in frame.rows()]
    for model in learn(frame, "y"), learn(write("\n".join(rows), "t.svm")):
        assert "copies" in model.scores.method
        assert model.accuracy < 0.6


def test_copies_among_categories():
    frame = pl.DataFrame(np.random.default_rng(0).integers(3, size=(300, 7)))
    assert learn(pl.concat([frame] * 3), "column_6").accuracy < 0.45


def test_rows_that_are_bound_to_recur_are_no_copies():
    X = np.random.default_rng(0).integers(4, size=(2000, 3))
    model = learn(pl.DataFrame(X).with_columns(y=X.sum(axis=1) % 2), "y")
    assert model.scores.method == "10-fold cross-validation"


def test_the_test_sheet(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        noise(60).write_excel(book, "train")
        noise(30, 1).write_excel(book, "test")
    noise(20, 2).write_excel(other := tmp_path / "other.xlsx")
    assert learn(path, "y", sheet="train", test_sheet="test").scores.rows == 30
    assert learn(path, "y", sheet="train", test=other).scores.rows == 20
    with pytest.raises(InputError, match="Choose one with --test-sheet"):
        learn(path, "y", sheet="train", test=path)
    with pytest.raises(InputError, match="is the training table"):
        learn(other, "y", test=other)


def test_groups_of_training_are_not_tested():
    training = noise(60).with_columns(site=np.arange(60) % 6)
    test = noise(40, 1).with_columns(site=np.arange(40) % 4 + 5)
    with pytest.warns(InduceWarning, match="left out 10 rows whose 'site'"):
        assert learn(training, "y", test=test, group="site").scores.rows == 30
    with pytest.raises(InputError, match="every group is in the training table"):
        learn(training, "y", test=test.filter(site=5), group="site")


def test_time_may_be_a_month():
    frame = noise(120).with_columns(m=pl.Series([f"2024-{i % 12 + 1:02}" for i in range(120)]))
    assert "periods of m" in learn(frame, "y", time="m").scores.method
