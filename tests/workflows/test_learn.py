import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import learn, orders, run_sql
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from induce import InduceWarning, InputError, read_table

pytestmark = pytest.mark.filterwarnings("ignore::induce.InduceWarning")


@pytest.fixture(scope="module")
def model():
    return learn(orders(), "late")


def test_the_rule_behind_the_table_is_found(model):
    assert model.columns == {
        "order_id": "ignored",
        "ordered": "date",
        "price": "number",
        "discount": "number",
        "region": "category",
    }
    assert "weekday(ordered) > Fri: yes" in model.explain()
    assert model.accuracy > 0.98
    new = orders(seed=1)
    assert (
        (model.predict(new) == new["late"].to_numpy()).mean() == model.evaluate(new).accuracy > 0.98
    )


def test_files_and_frames_give_one_model(model, tmp_path):
    frame = orders()
    frame.write_csv(tmp_path / "a.csv", separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_excel(tmp_path / "a.xlsx")
    pandas = frame.to_pandas()
    for table in [
        *tmp_path.iterdir(),
        frame.cast(pl.String),
        pandas,
        pandas.convert_dtypes(),
        pd.DataFrame(frame.to_dicts()),
    ]:
        other = learn(table, "LATE")
        assert (other.explain(), other.accuracy) == (model.explain(), model.accuracy)
        np.testing.assert_array_equal(model.predict(table), model.predict(frame))


def test_what_only_tells_rows_apart_is_left_out():
    n = np.arange(400)
    frame = orders().with_columns(
        row=n + 1,
        customerId=n % 97,
        store_id=n % 4,
        ticket=pl.Series([f"T-{i // 3 * 2 + i % 3 // 2}" for i in n]),
        remark=pl.Series([f"call {i} back soon" for i in n]),
        nothing=None,
        items=pl.Series([[1]] * 400),
    )
    with pytest.warns(
        InduceWarning, match="left out 'order_id' \\(an identifier\\).*'remark' \\(free text\\)"
    ):
        kinds = learn(frame, "late").columns
    assert [name for name, kind in kinds.items() if kind == "ignored"] == [
        "order_id",
        "row",
        "customerId",
        "ticket",
        "nothing",
        "items",
    ]
    assert kinds["remark"] == "text"
    kinds = learn(
        frame, "late", types={"ticket": "category", "row": "number"}, ignore="price"
    ).columns
    assert (kinds["ticket"], kinds["row"], kinds["price"]) == ("category", "number", "ignored")


def test_rows_without_a_target_are_counted(model):
    extra = orders(3, seed=1).with_columns(late=pl.Series([None, "?", " "]))
    with pytest.warns(InduceWarning, match="left out 3 rows with no 'late'"):
        other = learn(pl.concat([orders(), extra]), "late")
    assert (other.rows, other.unlabelled, other.explain()) == (400, 3, model.explain())


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([10, 9], (9, 10)),
        (["10", "9.0"], (9, 10)),
        (["+1", "-1"], (-1, 1)),
        ([0.5, 1.5], (0.5, 1.5)),
        ([True, False], (False, True)),
        (["007", "010"], ("007", "010")),
        ([2**60 + 1, 2**60], (2**60, 2**60 + 1)),
    ],
)
def test_classes_keep_their_type(labels, classes):
    frame = pl.DataFrame({"x": [0, 1] * 10, "y": labels * 10})
    model = learn(frame, "y")
    assert repr(model.classes) == repr(classes)
    assert set(model.predict(frame).tolist()) == set(classes)
    assert model.evaluate(frame).accuracy == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "laet"}, "no column 'laet' to predict. Did you mean 'late'"),
        ({"target": None}, "name the column to predict"),
        ({"target": "price"}, "looks continuous"),
        ({"target": "ordered"}, "looks continuous"),
        ({"ignore": ["late"]}, "target cannot also be"),
        ({"ignore": ["prize"]}, "Did you mean 'price'"),
        ({"ignore": ["ordered", "price", "discount", "region"]}, "no column is left"),
        ({"types": {"price": "numeric"}}, "Did you mean 'number'"),
        ({"types": {"region": "number"}}, "is not a number"),
        ({"learner": "c4.5"}, "Did you mean 'c45'"),
        ({"settings": {"depth": 2}}, "Did you mean 'max_depth'"),
        ({"weight": "price"}, "column 'price': a weight cannot be negative"),
        ({"time": "region"}, "dates or numbers"),
        ({"group": ["region", "price"]}, "name one column for --group"),
        ({"types": {"region": str}}, "no column type.*'category'"),
        ({"types": ["region"]}, "types must map"),
        ({"settings": ["max_depth"]}, "settings must map"),
        ({"sheet": 0}, "sheet must be text"),
        ({"header": 1}, "header_row takes"),
        ({"folds": 1}, "folds must be"),
    ],
)
def test_a_message_names_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        learn(orders(), **{"target": "late"} | options)


def test_one_class():
    with pytest.raises(InputError, match="every row has the class 'no'"):
        learn(orders().filter(late="no"), "late")


def test_new_rows_are_matched_by_name(model):
    new = orders(50, seed=1)
    messy = new.with_columns(pl.col("region").str.to_uppercase() + " ", other=1).drop(
        "late", "order_id"
    )
    messy = messy.select(pl.col(c).alias(f" {c.title()}") for c in reversed(messy.columns))
    np.testing.assert_array_equal(model.predict_proba(messy), model.predict_proba(new))
    with pytest.raises(InputError, match="needs 1 column that the table lacks: 'price'"):
        model.predict(new.drop("price"))


def test_new_categories_and_missing_values(model):
    new = pl.DataFrame(
        {"ordered": ["2024-01-01", None], "price": ["9", "n/a"], "discount": None, "region": "moon"}
    )
    with pytest.warns(InduceWarning, match="training never met 'moon'"):
        table = model.predict_table(new, keep="price")
    assert table.columns == ["prediction", "p_no", "p_yes", "price"]
    np.testing.assert_allclose(table["p_no"] + table["p_yes"], 1)
    assert table["price"].to_list() == ["9", "n/a"]


def test_new_rows_are_read_with_the_types_of_training(write):
    rows = [
        f"{day}/01/2024;{day},5;{['007', 'A1'][day % 2]};{day > 9 or day % 2 == 0}"
        for day in range(1, 29)
    ]
    model = learn(write("day;size;code;y\n" + "\n".join(rows * 3)), "y", ignore=["size"])
    # On its own, this file could mean 3 January or 1 March, and its code would be the number 7.
    new = write("day;size;code\n03/01/2024;1;007\n03/01/2024;1;A1\n", "new.csv")
    assert model.predict(new).tolist() == ["True", "False"]
    assert model.predict(pl.DataFrame({"day": ["2024-01-03"], "code": [7]})).tolist() == ["True"]


def test_a_changed_unit_is_refused():
    model = learn(
        pl.DataFrame({"x": [f"{i % 9} mm" for i in range(40)], "y": np.arange(40) % 9 > 4}), "y"
    )
    with pytest.raises(InputError, match="the unit is 'cm', but was 'mm'"):
        model.predict(pl.DataFrame({"x": ["3 cm"]}))


def test_files_with_no_header(write):
    model = learn(write("a,1,5\nb,2,5\n" * 10), "column_1")
    assert model.predict(write("2,5\n1,5\n7,5\n", "new.csv")).tolist() == ["b", "a", "b"]
    with pytest.raises(InputError, match="no header and 1 column"):
        model.predict(write("2\n1\n", "new.csv"))


def test_sparse_files_stay_sparse(write):
    random = np.random.default_rng(0)
    noise = np.sort(random.choice(500_000, (3000, 5), replace=False)) + 10
    rows = [
        f"{i % 2} {'3:1 ' * (i % 2)}" + " ".join(f"{j}:1" for j in row)
        for i, row in enumerate(noise)
    ]
    model = learn(write("\n".join(rows), "train"), folds=2)
    assert model.explain() == "x3 <= 0: 0 (1500)\nx3 > 0: 1 (1500)"
    assert len(model.features) == 15_001
    assert model.predict(write("0 1:1\n0 2:1\n", "narrow")).tolist() == [0, 0]
    assert model.predict(write("0 3:2 900000:1\n", "wide")).tolist() == [1]


@pytest.mark.parametrize("name", ["oh0.wc.arff.gz", "heart_scale"])
def test_a_sparse_file_gives_the_tree_of_its_dense_frame(tables, name):
    sparse, frame = learn(tables / name, folds=0), read_table(tables / name)
    assert learn(frame, sparse.target, folds=0).explain() == sparse.explain()
    np.testing.assert_array_equal(sparse.predict(frame), sparse.predict(tables / name))


@pytest.mark.parametrize("learner", ["c45", "c45-rules"])
def test_sql_agrees_on_a_typed_table_and_on_imported_text(learner, tmp_path):
    random = np.random.default_rng(0)
    frame = orders(900).with_columns(
        pl.col("region").replace("north", "o'hare"),
        rush=pl.Series(random.random(900) < 0.3),
    )
    frame = frame.with_columns(
        late=pl.when(pl.col("rush") ^ (pl.col("ordered").dt.month() > 9))
        .then("late")
        .otherwise(pl.lit("never"))
    )
    frame = frame.with_columns(
        frame[c].set(pl.Series(random.random(900) < 0.1), None) for c in frame.columns[1:5]
    )
    text = frame.cast(pl.String).with_columns(pl.col("price").fill_null("n/a")).fill_null("")
    text = text.with_columns(
        text["region"].scatter(text["region"].eq("south").arg_true()[:9], " SOUTH")
    )
    for table, column_type in [(frame, ""), (text, "TEXT")]:
        model = learn(table, "late", learner, folds=0)
        assert run_sql(model.explain("sql"), table, column_type) == model.predict(table).tolist()


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("titanic.csv", "survived"),
        ("soybean.arff", None),
        ("adult.data.gz", None),
        ("magic04.csv.gz", "label"),
    ],
)
def test_sql_agrees_on_public_tables(tables, name, target):
    model, frame = learn(tables / name, target, folds=0), read_table(tables / name)[:3000]
    assert run_sql(model.explain("sql"), frame) == model.predict(frame).tolist()


def test_scores_are_scikit_learns():
    frame = orders().with_columns(w=pl.Series(np.arange(400) % 3 + 1))
    model = learn(frame, "region", weight="w", folds=0)
    new = orders(seed=2).with_columns(w=frame["w"])
    scores, truth, predicted = model.evaluate(new), new["region"].to_numpy(), model.predict(new)
    np.testing.assert_array_equal(
        scores.confusion, confusion_matrix(truth, predicted, sample_weight=new["w"])
    )
    precision, recall, _, cases = precision_recall_fscore_support(
        truth, predicted, sample_weight=new["w"]
    )
    np.testing.assert_allclose(
        list(scores.by_class.values()), np.column_stack([cases, precision, recall])
    )
    commonest = frame.group_by("region").agg(pl.sum("w")).sort("w")[-1, 0]
    assert scores.baseline == np.average(truth == commonest, weights=new["w"])


def test_a_class_that_training_never_met_is_an_error_of_the_model(model):
    new = orders(10).with_columns(
        late=pl.Series(["lost"] * 3 + [None] + orders(10)["late"].to_list()[4:])
    )
    scores = model.evaluate(new)
    assert (scores.rows, scores.confusion[2].sum()) == (9, 3)
    assert scores.accuracy <= 6 / 9
    assert "(new class)" in str(scores)


def test_a_weight_column_means_repetition():
    frame = orders().with_columns(n=pl.Series(np.arange(400) % 4)).drop("order_id")
    repeated = frame[np.repeat(np.arange(400), frame["n"])].drop("n")
    assert learn(frame, "region", weight="n").explain() == learn(repeated, "region").explain()


def test_a_leak_is_pointed_out():
    model = learn(orders().with_columns(fine=(pl.col("late") == "yes") * 10), "late")
    assert model.importances == {"fine": 1}
    assert "fine all but gives the answer away" in str(model)


def test_a_time_limit_is_reported():
    model = learn(orders(), "late", time_limit=1e-9)
    assert model.accuracy is None
    assert "cut short by the time limit" in str(model)


def test_pandas_categories(model):
    frame = orders().to_pandas().astype({"region": "category", "late": "category"})
    np.testing.assert_array_equal(learn(frame, "late").predict(frame), model.predict(frame))
    assert model.evaluate(frame).accuracy > 0.98


@pytest.mark.parametrize(("whole", "truth"), [("Int64", "boolean"), (object, object)])
def test_pandas_columns_with_gaps_keep_their_type(whole, truth):
    keys = [123456789012345678, None] * 10
    labels = pd.array([True, False] * 9 + [None] * 2, truth)
    frame = pd.DataFrame({"key": pd.array(keys, whole), "x": [0, 1] * 10, "y": labels})
    model = learn(frame, "y", ignore="key")
    assert repr(model.classes) == "(False, True)"
    assert model.predict_table(frame, keep="key")["key"].to_list() == keys


def test_columns_labelled_with_numbers():
    frame = pd.DataFrame([[0, 5, 1], [1, 7, 2]] * 10)
    assert learn(frame, 0, ignore=1, types={2: "category"}).columns == {
        "1": "ignored",
        "2": "category",
    }
