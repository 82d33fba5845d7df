import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import as_frame, random_problem
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score

from induce import C45Classifier, C45RulesClassifier, InduceWarning, InputError, read_table

# Leaves, nodes and training errors of Weka 3.6.14's J48 at its defaults.
J48 = {
    "weather.nominal.arff": (5, 8, 0),
    "weather.numeric.arff": (5, 8, 0),
    "contact-lenses.arff": (4, 7, 2),
    "iris.arff": (5, 9, 3),
    "labor.arff": (3, 5, 7),
    "vote.arff": (6, 11, 12),
    "soybean.arff": (61, 93, 25),
    "breast-cancer.arff": (4, 6, 69),
    "credit-g.arff": (103, 140, 145),
    "diabetes.arff": (20, 39, 122),
    # J48 will not split values 1e-5 apart, and gives (30, 59, 8). This is its tree for RI * 1000.
    "glass.arff": (26, 51, 13),
    "ionosphere.arff": (18, 35, 1),
    "hypothyroid.arff.gz": (15, 29, 7),
    "mushroom.arff.gz": (25, 30, 0),
    "spambase.arff.gz": (104, 207, 130),
    "pendigits.arff.gz": (195, 389, 79),
    "adult.data.gz": (564, 710, 3954),
    "letter.csv.gz": (1226, 2451, 731),
    "magic04.csv.gz": (315, 629, 1814),
}


@pytest.mark.parametrize("name", J48)
def test_the_tree_is_j48s(tables, name):
    frame = read_table(tables / name)
    target = "letter" if "letter" in name else frame.columns[-1]
    X, y = frame.drop(target), frame[target]
    model = C45Classifier().fit(X, y)
    errors = (model.predict(X) != y.to_numpy()).sum()
    assert (model.get_n_leaves(), model.tree_.node_count, errors) == J48[name]
    assert model.evidence_.training_errors == errors


def test_rules_find_the_concept_of_the_first_monks_problem(tables):
    train, test = (read_table(tables / "c45" / f"monk1.{part}") for part in ("data", "test"))
    rules = C45RulesClassifier().fit(train.drop("class"), train["class"])
    assert rules.score(test.drop("class"), test["class"]) == 1


def test_rules_are_fewer_than_leaves_and_as_accurate():
    X, y = load_digits(return_X_y=True)
    tree, rules = C45Classifier().fit(X, y), C45RulesClassifier().fit(X, y)
    assert len(rules.evidence_.rule_cases) < 0.7 * tree.get_n_leaves()
    assert cross_val_score(rules, X, y).mean() > cross_val_score(tree, X, y).mean() - 0.03


def test_rules_drop_a_condition_that_the_tree_repeats():
    """(a and b) or (c and d) needs a copy of one subtree under each branch of the other."""
    X = np.random.default_rng(0).integers(2, size=(400, 4))
    model = C45RulesClassifier().fit(X, (X[:, 0] & X[:, 1]) | (X[:, 2] & X[:, 3]))
    positive = [r for r in model.hypothesis_.explanation().rules if r.outcome.label == 1]
    assert sorted(sorted(c.feature for c in rule.conditions) for rule in positive) == [
        [0, 1],
        [2, 3],
    ]


def test_an_unknown_value_goes_down_both_branches():
    model = C45Classifier().fit([[0]] * 6 + [[1]] * 4, [0] * 6 + [1] * 4)
    assert model.predict_proba([[np.nan]]).tolist() == [[0.6, 0.4]]


@pytest.mark.parametrize("estimator", [C45Classifier, C45RulesClassifier])
def test_a_new_category_still_gets_a_class(estimator):
    colour = pl.Series("colour", ["red"] * 9 + ["blue"] * 6, pl.Enum(["red", "blue", "declared"]))
    model = estimator().fit(colour.to_frame(), ["warm"] * 9 + ["cold"] * 6)
    for n in (1, 200):  # few rows and many take different paths
        new = pl.DataFrame({"colour": ["declared", "never seen", None] * n})
        assert set(model.predict(new)) == {"warm"}
        np.testing.assert_allclose(model.predict_proba(new), [[0.4, 0.6]] * 3 * n)


@pytest.mark.parametrize(
    ("low", "high"),
    [(0, 1e-7), (1e308, 1.7e308), (-1.7e308, 1.7e308), (0, 5e-324), (1, 1 + 2**-52)],
)
def test_close_and_huge_values(low, high):
    X = np.repeat([[low], [high]], 20, axis=0).astype(float)
    model = C45Classifier().fit(X, np.arange(40) // 20)
    assert model.tree_.threshold[0] == low
    assert model.predict([[low], [high]]).tolist() == [0, 1]
    assert float(model.explain().split()[2].rstrip(":")) == low


def test_depth_is_not_limited_by_recursion():
    x = np.arange(3000)
    model = C45Classifier().fit(x[:, None], x % 2, np.full(len(x), 1000))
    assert model.get_depth() > 1500
    assert model.score(x[:, None], x % 2) == 1
    assert all(model.explain(form) for form in ("text", "rules", "dot", "sql"))


def test_max_depth():
    X, y = load_digits(return_X_y=True)
    assert [C45Classifier(max_depth=d).fit(X, y).get_depth() for d in (1, 2, 5)] == [1, 2, 5]


def test_thousands_of_categories():
    shop = np.random.default_rng(0).integers(5000, size=40_000)
    X = pl.DataFrame({"shop": shop}).cast(pl.String)
    model = C45Classifier().fit(X, shop % 3)
    assert model.get_n_leaves() == len(set(shop))
    assert model.score(X, shop % 3) == 1


def test_importances_are_shares_of_information():
    X = np.array([[0, 0, 5], [0, 1, 5], [1, 0, 5], [1, 1, 5]] * 10)
    model = C45Classifier().fit(X, X[:, 0] & X[:, 1])
    whole = 2 - 0.75 * np.log2(3)
    np.testing.assert_allclose(model.feature_importances_, [1 - 0.5 / whole, 0.5 / whole, 0])


def test_evidence_is_what_the_tree_does():
    X, y, weights, n_categories = random_problem(5, rows=(500, 501), unknown=0)
    frame = as_frame(X, n_categories)
    model = C45Classifier().fit(frame, y, weights)
    evidence = model.evidence_
    assert evidence.cases == pytest.approx(weights.sum()) == pytest.approx(sum(evidence.leaf_cases))
    wrong = weights[model.predict(frame) != y].sum()
    assert (
        evidence.training_errors == pytest.approx(wrong) == pytest.approx(sum(evidence.leaf_errors))
    )
    assert evidence.stopped_by is None


def test_frames_of_both_libraries_give_one_tree():
    X, y, _, n_categories = random_problem(11, rows=(400, 401), unknown=0.1)
    enums = as_frame(X, np.maximum(n_categories, 0)).with_columns(
        flag=pl.Series(y > 1), word=pl.Series(np.array(["a,b", "x:y", "it's"])[np.arange(400) % 3])
    )
    texts = enums.with_columns(pl.col(pl.Enum).cast(pl.String))
    model = C45Classifier().fit(texts, y)
    others = [
        texts.with_columns(pl.col(pl.String).cast(pl.Categorical)),
        texts.to_pandas(),
        texts.to_pandas().convert_dtypes(),
        texts.to_pandas().astype(object),
        texts.to_pandas(use_pyarrow_extension_array=True),
    ]
    for other in others:
        assert C45Classifier().fit(other, y).explain() == model.explain()
    for other in [*others, enums, enums.to_pandas()]:
        np.testing.assert_array_equal(model.predict_proba(other), model.predict_proba(texts))
        np.testing.assert_array_equal(
            model.predict_proba(other[:9]), model.predict_proba(texts)[:9]
        )


def test_lists_with_text_and_columns_of_codes():
    rows = [["sun", 1], ["rain", 2], ["sun", 3], ["rain", 1]] * 3
    assert "x0 = sun" in C45Classifier().fit(rows, [0, 1] * 6).explain()
    codes = pd.DataFrame({"zone": [1, 2, 3] * 6})
    for named in ([0], ["zone"], [True]):
        assert (
            "zone = 2: 1"
            in C45Classifier(categorical_features=named).fit(codes, [0, 1, 0] * 6).explain()
        )
    with pytest.raises(InputError, match="Did you mean 'zone'"):
        C45Classifier(categorical_features=["zones"]).fit(codes, [0, 1, 0] * 6)


def test_dates_in_a_frame():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=20)})
    model = C45Classifier().fit(days, np.arange(20) > 9)
    assert model.explain().startswith("day <= 2024-01-10: False")
    assert model.predict(pl.from_pandas(days).cast(pl.Date)).sum() == 10


def test_a_column_that_changes_type_is_refused():
    model = C45Classifier().fit(pl.DataFrame({"a": ["1", "2"] * 9}), [0, 1] * 9)
    with pytest.raises(InputError, match="held text in training"):
        model.predict(pl.DataFrame({"a": [1, 2]}))
    model.fit(pl.DataFrame({"a": [1, 2] * 9}), [0, 1] * 9)
    with pytest.raises(InputError, match="held numbers in training"):
        model.predict(pl.DataFrame({"a": ["one"]}))


def test_infinity_is_refused():
    with pytest.raises(InputError, match="Column 1 of X holds infinity"):
        C45Classifier().fit([[0, 1], [1, np.inf]], [0, 1])


@pytest.mark.parametrize(
    "setting",
    [
        {"confidence": 0.9},
        {"min_cases": 0},
        {"max_depth": 0},
        {"prune": "no"},
        {"n_jobs": 0},
        {"time_limit": -1},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        C45Classifier(**setting).fit([[0], [1]], [0, 1])


def test_weights_that_sum_to_one_are_not_passed_over():
    X = np.arange(100)[:, None]
    with pytest.warns(InduceWarning, match="average of 1"):
        C45Classifier().fit(X, X[:, 0] > 49, np.full(100, 0.01))
    with warnings.catch_warnings(action="error"):
        assert C45Classifier().fit(X, X[:, 0] > 49, np.full(100, 1e12)).get_n_leaves() == 2


def test_fitting_writes_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    C45Classifier().fit([[0], [1]] * 4, [0, 1] * 4)
    assert not list(tmp_path.iterdir())
