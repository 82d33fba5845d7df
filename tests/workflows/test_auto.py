import json
import warnings

import numpy as np
import polars as pl
import pytest
from helpers import orders, run_sql
from hypothesis import given
from hypothesis import strategies as st

from induce import InduceWarning, InputError, learn
from induce.workflows import budget, candidates, contest
from induce.workflows.leaderboard import Entry, Leaderboard
from induce.workflows.learners import LEARNERS
from induce.workflows.metrics import Measure

TABLE = orders(300).drop("order_id")


@pytest.fixture
def few(monkeypatch):
    """A quick field: a tree, a linear model, a scorecard and boosted trees."""
    monkeypatch.setattr(candidates, "CANDIDATES", candidates.CANDIDATES[:4])


def noise(n, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(random.normal(size=(n, 4))).with_columns(y=random.integers(2, size=n))


def test_the_default_compares_every_table_learner(induce):
    TABLE.write_csv("t.csv")
    result = json.loads(induce("fit", "t.csv", "--target=late", "--json", "--save=m")[1])
    board = result["leaderboard"]
    assert {entry["learner"] for entry in board} == set(LEARNERS) - {"ncd"}
    assert [e["score"] for e in board] == sorted((e["score"] for e in board), reverse=True)
    assert all(e["interval"][0] <= e["score"] <= e["interval"][1] + 1e-12 for e in board)
    (chosen,) = (entry for entry in board if entry["chosen"])
    assert chosen["score"] >= board[0]["score"] - board[0]["standard_error"]
    assert result["learner"] == chosen["learner"]
    assert (result["metric"], result["scores"]["rows"]) == ("accuracy", 300)


def test_a_leaderboard_score_is_that_of_the_named_learner(few):
    for entry in learn(TABLE, "late").leaderboard.entries:
        alone = learn(TABLE, "late", entry.learner, settings=entry.settings, folds=5)
        assert entry.score.value == pytest.approx(alone.accuracy)


def test_the_one_standard_error_rule():
    def chosen(*rows):
        entries = [
            Entry(name, {}, Measure(v, 0.02, 0, 1), 1, "", size, 0) for name, v, size in rows
        ]
        return Leaderboard(tuple(entries), "", ()).chosen.learner

    assert (
        chosen(("svm", 0.9, None), ("card", 0.89, 40), ("tree", 0.881, 9), ("stump", 0.87, 3))
        == "tree"
    )
    assert chosen(("svm", 0.9, None), ("forest", 0.89, None), ("tree", 0.8, 9)) == "svm"


def test_the_choice_follows_the_data(few):
    table = noise(600)
    a, b, c, d = (pl.nth(j) for j in range(4))
    assert learn(table.with_columns(y=a + b + c + d > 0), "y").learner == "linear-svm"
    table = table.select(pl.all().round(1))
    assert learn(table.with_columns(y=(a > 0) & (b > 0)), "y").learner == "c45"


def test_shuffled_labels_stay_at_chance(few):
    models = [learn(noise(60, seed), "y", seed=seed) for seed in range(12)]
    headline = np.mean([model.accuracy for model in models])
    best = np.mean([model.leaderboard.entries[0].score.value for model in models])
    assert headline == pytest.approx(0.5, abs=0.04)
    assert best > headline + 0.03


@pytest.mark.parametrize(
    "options",
    [{}, {"budget": 0.002}, {"time": "day"}, {"group": "day"}, {"time": "day", "group": "who"}],
)
def test_a_tested_row_has_no_part_in_the_choice_that_it_tests(few, monkeypatch, options):

    table, seen = noise(400).with_columns(day=np.arange(400) // 10), []
    monkeypatch.setattr(budget, "FEWEST_SET_ASIDE", 0)
    monkeypatch.setattr(budget, "FINAL_FIT", np.inf)
    table = table.with_columns(who=np.arange(400) % 7 + np.arange(400) // 90 * 4)
    table = table.drop({"day", "who"} - set(options.values()))
    board, headline = contest.Contest._board, contest.Contest._headline

    def spy_board(self, exams, method):
        sat = [self.exams[i] for i in exams]
        used = [rows for e in sat for rows in (self.lessons[e.lesson], e.folds.fold(e.k).test)]
        seen.append(set(np.concatenate(used).tolist()))
        return board(self, exams, method)

    def spy_headline(self, folds, picks, nested):
        assert len(picks) == (1 if "budget" in options else 5) or "time" in options
        for k, used in zip(picks, seen[1:], strict=True):
            assert used
            assert used <= set(folds.fold(k).train.tolist())
        return headline(self, folds, picks, nested)

    monkeypatch.setattr(contest.Contest, "_board", spy_board)
    monkeypatch.setattr(contest.Contest, "_headline", spy_headline)
    assert learn(table, "y", metric="f1", **options).scores


def test_threads_do_not_change_the_saved_file(few, monkeypatch, tmp_path):
    monkeypatch.setattr(contest, "SMALL", 0)
    for n_jobs in 1, 4:
        learn(TABLE, "late", n_jobs=n_jobs, save=tmp_path / str(n_jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "4").read_bytes()


def test_require_sql(few):
    table = noise(500).with_columns(y=pl.nth(0) * pl.nth(1) > 0)
    model = learn(table, "y", require="sql")
    assert dict(model.leaderboard.cut) == {"logitboost max_depth=6": "boosted trees have no SQL"}
    assert run_sql(model.explain("sql"), table) == model.predict(table).tolist()
    with pytest.raises(InputError, match="rules out svm: a kernel machine has no SQL"):
        learn(table, "y", "svm", require="sql")


def test_settings_narrow_the_field():
    tree = learn(TABLE, "late", settings={"max_depth": 2})
    assert (tree.learner, tree.leaderboard, tree.scores.method[:7]) == ("c45", None, "10-fold")
    entries = learn(TABLE, "late", settings={"C": 2}, folds=0).leaderboard.entries
    assert {entry.learner for entry in entries} == {"svm", "linear-svm"}
    with pytest.raises(InputError, match="Did you mean 'max_depth'"):
        learn(TABLE, "late", settings={"maxdepth": 2})
    with pytest.raises(InputError, match="No one learner"):
        learn(TABLE, "late", settings={"C": 2, "max_depth": 2})


def test_many_folds_are_for_a_named_learner(monkeypatch):
    monkeypatch.setattr(candidates, "CANDIDATES", candidates.CANDIDATES[::6])
    with pytest.warns(InduceWarning, match="compared on 10 folds"):
        assert learn(TABLE, "late", folds=300).scores.rows == 300


def test_a_setting_of_trees_leaves_out_the_stumps():
    board = learn(TABLE, "late", settings={"n_estimators": 3, "min_cases": 3}).leaderboard
    assert {entry.settings["max_depth"] for entry in board.entries} == {6, None}


def test_only_the_winners_notices_are_given(few):
    random = np.random.default_rng(0)
    words = random.choice([f"w{i}" for i in range(40)], (200, 12))
    table = pl.DataFrame({"note": list(map(" ".join, words)), "y": (words == "w1").any(axis=1)})
    model = learn(table, "y")  # a tree would warn that it leaves the text out
    assert (model.learner, model.columns) == ("linear-svm", {"note": "text"})
    assert "not compared: c45, logitboost" in str(model)
    with pytest.raises(InputError, match="--require sql"):
        learn(table, "y", require="sql")


def test_a_rare_class_makes_the_default_balanced(few):
    table = noise(1500)
    x = table[:, 0] + np.random.default_rng(1).normal(size=1500)
    model = learn(table.with_columns(y=x > 1.8), "y")
    assert model.scores.metric == "balanced accuracy"
    assert model.scores.by_class[True].recall > 0.65
    slips = pl.when(pl.int_range(1500) < 2).then(2).otherwise(x > 0)
    assert learn(table.with_columns(y=slips), "y", folds=0).goal.metric == "accuracy"
    assert learn(table.with_columns(y=x > 1.1), "y", folds=0).goal.metric == "accuracy"


def test_what_the_budget_cut_is_reported(few):
    assert learn(noise(400), "y", budget=1e-4).leaderboard.cut
    model = learn(noise(2000), "y", budget=1e-3)
    assert "over the budget" in str(model)
    assert model.scores.method == "a test on 400 rows set aside"


@given(st.integers(10, 10**8), st.lists(st.floats(1, 1e6), min_size=1), st.integers(3, 10))
def test_a_plan_keeps_to_its_budget(n, rates, n_folds):
    costs = [lambda rows, rate=rate: rate * rows for rate in rates]
    plan = budget.plan_for(costs, n, n_folds, 1)
    rows = min(plan.most_rows, n * (1 - 2 / n_folds))
    work = plan.n_inner * sum(costs[i](rows) for i in plan.kept)
    assert len(plan.kept) == 1 or work <= budget.COMPARING * (1 + plan.nested)
    assert rates.index(min(rates)) in plan.kept or rates.count(min(rates)) > 1


def test_a_stop_keeps_the_learners_that_finished(few):
    model = learn(TABLE, "late", callback=lambda step: step.fraction > 0.3, n_jobs=1)
    assert [entry.learner for entry in model.leaderboard.entries] == ["c45"]
    assert model.scores.rows == 300
    assert "(stopped by the callback)" in " ".join(str(model).split())


@pytest.mark.parametrize("n", [2, 3, 6])
def test_tiny_tables(n):
    table = pl.DataFrame({"x": np.arange(n) / 2, "y": ["a", "b"] * (n // 2) + ["a"] * (n % 2)})
    with warnings.catch_warnings(action="ignore"):
        model = learn(table, "y")
    assert len(model.predict(table)) == n
    assert str(model)


def test_bank_marketing(tables):
    model = learn(tables / "bank-additional.csv.gz", "y", ignore=["duration"])
    assert model.scores.by_class["yes"].recall > 0.5
