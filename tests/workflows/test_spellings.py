"""A model on tables that write the same values in other ways."""

import sqlite3
from contextlib import closing

import pandas as pd
import polars as pl
import pytest
from helpers import learn

from induce import InduceWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::induce.InduceWarning")


def halves(write, cells, name="x", separator=","):
    """A model that tells the first half of the cells from the second."""
    rows = [f'"{c}"{separator}{"ab"[2 * i >= len(cells)]}' for i, c in enumerate(cells)]
    return learn(write("\n".join([f"{name}{separator}y", *rows]), "train.csv"), "y", folds=0)


def predictions(model, write, cells, separator=","):
    text = f"x{separator}k\n" + "".join(f"{cell}{separator}z\n" for cell in cells)
    return "".join(model.predict(write(text, "new.csv"), header=True))


PERCENTS = [f"{i}%" for i in range(1, 61)]
FRACTIONS = [i / 100 for i in range(1, 61)]
THOUSANDS = range(1000, 61_000, 1000)


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (PERCENTS, [0.3, 0.31]),
        (FRACTIONS, ["30%", "31%"]),
        (THOUSANDS, ["$30000", "$31000"]),
        (["01001"] * 9 + ["02134"] * 9, [1001, 2134]),
        (["False"] * 9 + ["True"] * 9, [0, 1]),
        (["No"] * 9 + ["Yes"] * 9, ["n", "Y"]),
        ([0] * 9 + [1] * 9, ["FALSE", "TRUE"]),
        ([f"{i} kg" for i in range(1, 61)], [30, 31]),
    ],
)
def test_another_way_to_write_the_same_values(write, trained, new):
    model = halves(write, trained)
    assert predictions(model, write, new) == "ab"
    assert predictions(model, write, new[1:]) == "b"


@pytest.mark.parametrize(
    ("trained", "new", "separator", "message"),
    [
        (PERCENTS, "20", ",", "unit is absent, but was '%'"),
        (range(2, 62), "50%", ",", "unit is '%', but was absent"),
        (THOUSANDS, "50k", ",", "unit is 'k', but was absent"),
        ([f"{i}k" for i in range(60)], "5000", ",", "unit is absent, but was 'k'"),
        (THOUSANDS, "50.000", ";", "--decimal"),
        ([f"{i},25" for i in range(60)], "1.125", "\t", "--decimal"),
    ],
)
def test_a_doubtful_scale_is_refused(write, trained, new, separator, message):
    with pytest.raises(InputError, match=message):
        predictions(halves(write, trained), write, [new], separator)


def test_a_workbook_after_training_on_decimal_commas(write, tmp_path):
    model = halves(write, [f"{i},25" for i in range(60)], separator=";")
    pl.DataFrame({"x": [1.125, 42.375]}).write_excel(tmp_path / "new.xlsx")
    assert model.predict(tmp_path / "new.xlsx").tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("rows", "keys"),
    [
        ("A1,5,a\n,,\n\nA3,7,a\n,,\n", ["A1", None, "A3"]),
        ("A1,unknown,b\nA2,5,a\nA3,7,a\n", ["A1", "A2", "A3"]),
        ("A1,lost,b\nA2,5,a\nA3,7,a\n", ["A1", "A2", "A3"]),
        ("A1,5,\n\nA2,,\nA3,,\n", ["A1", "A2", "A3"]),
    ],
)
def test_a_prediction_for_each_row(write, rows, keys):
    result = halves(write, THOUSANDS).predict_table(write("id,x,k\n" + rows), keep="id")
    assert result["id"].to_list() == keys


@pytest.mark.parametrize(
    "name", ["Customer No", "customer_number", "CUSTOMERID", "Case #", "Unnamed: 0", "Invoice"]
)
def test_names_of_identifiers(write, name):
    with pytest.raises(InputError, match="an identifier"):
        halves(write, range(1001, 1061), name)
    if name != "Invoice":  # which only their order gives away
        with pytest.raises(InputError, match="an identifier"):
            halves(write, range(1060, 1000, -1), name)


def test_a_column_that_has_lost_its_values(write):
    with pytest.warns(InduceWarning, match="column 'x'.*here it is empty"):
        predictions(halves(write, THOUSANDS), write, [""] * 10)


def test_years_are_no_identifiers(write):
    assert halves(write, range(1961, 2021)).columns == {"x": "number"}


@pytest.mark.parametrize("name", ["sales_to_date", "amount_paid"])
def test_names_of_amounts(write, name):
    assert halves(write, range(25_500, 55_500, 500), name).columns == {name: "number"}


def test_odd_targets():
    frame = pl.DataFrame({"x": range(31), "y": ["a", "b"] * 15 + ["c"]})
    with pytest.warns(InduceWarning, match="row 31.*only one row has the class 'c'"):
        learn(frame, "y", types={"x": "number"})
    with pytest.raises(InputError, match="looks like names or codes"):
        learn(frame.with_columns(y="C" + pl.col("x").cast(pl.String)), "y")


def query(model, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database)
        return [row[-1] for row in database.execute(model.explain("sql"))]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", ["0", "1", "2", ""], "category"),
        ("x", ["TRUE", "FALSE"], "category"),
        ("x", ["TRUE", "FALSE", "NA"], "category"),
        ("x", ["01001", "02134"], "category"),
        ("x", ["($5.00)", "$-", "$950", "$1,200", "#DIV/0!"], "number"),
        ("x", ["950,5", "1.200", "1.234,5"], "number"),
        ("x", ["7.1%", "7.2%", "60%"], "number"),
        ("x", ["1 year", "2 years"], "number"),
        ("date", ["20240131", "20240201", ""], "date"),
        ("date", ["45322", "45323"], "date"),
    ],
)
def test_sql_agrees_on_the_training_file_as_pandas_loads_it(write, name, cells, kind):
    path = write(f"{name},y\n" + "".join(f'"{c}",c{i}\n' for i, c in enumerate(cells)) * 9)
    model = learn(path, "y", types={name: kind}, folds=0)
    for frame in pd.read_csv(path), pd.read_csv(path, dtype=str):
        assert query(model, frame) == model.predict(path).tolist()


def test_sql_stops_at_what_it_cannot_read(write):
    model = halves(write, [f"{day}/01/2024" for day in range(1, 29)])
    with pytest.raises(sqlite3.OperationalError, match="column x must hold dates such as"):
        query(model, pd.DataFrame({"x": ["28/01/2024"]}))
