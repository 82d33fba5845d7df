"""`induce enclose`"""

import io
import json

import numpy as np
import polars as pl
import pytest

from induce import enclosing_ball, read_table

SITES = "site,id,east,north\nmill,1,0,0\nford,2,,5\nfarm,3,6,0\nwell,4,2,2\nkeep,5,0,8\n"
TRIANGLE = pl.DataFrame({"x": [0, 6, 0], "y": [0, 0, 8]})


def enclose(induce, *arguments):
    status, out, notices = induce("enclose", *arguments, "--json")
    assert status == 0, notices
    return json.loads(out), notices


def test_text_keys_and_incomplete_rows_are_left_out_with_a_notice(induce, write):
    ball, notices = enclose(induce, write(SITES))
    assert (ball["center"], ball["radius"], ball["columns"]) == ([3, 4], 5, ["east", "north"])
    assert (ball["support"], ball["evidence"]["n_points"]) == ([2, 4], 4)
    assert "left out 'site' (categories), 'id' (an identifier)." in notices
    assert "row 3: left out 1 row with no 'east'." in notices


@pytest.mark.parametrize(
    ("options", "columns", "center"),
    [
        (["--column", "North", "--column", "east"], ["north", "east"], [4, 3]),
        (["--column", "id"], ["id"], [3]),
        (["--ignore", "east"], ["north"], [4]),
        (["--type", "east=ignored", "--type", "id=number"], ["id", "north"], [3, 4]),
    ],
)
def test_choosing_columns(induce, write, options, columns, center):
    ball, _ = enclose(induce, write(SITES), *options)
    assert (ball["columns"], ball["center"]) == (columns, center)


def test_a_column_that_counts_is_a_coordinate_unless_it_is_a_key(induce, write):
    ball, notices = enclose(induce, write(",x,y\n" + "".join(f"{i},{i},7\n" for i in range(41))))
    assert (ball["center"], ball["radius"]) == ([20, 7], 20)
    assert "'x': it counts up as an identifier does" in notices


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bare.csv", "0,0\n6,0\n0,8\n"),
        ("german.csv", "x;y\n0,0;0,0\n6,0;0,0\n0,0;8,0\n"),
        ("t.arff", "@relation r\n@attribute x real\n@attribute y real\n@data\n0,0\n6,0\n0,8\n"),
        ("t.libsvm", "1 1:6\n-1 900:8\n50 1:1 900:1\n"),
        ("t.parquet", TRIANGLE.write_parquet),
        ("t.xlsx", TRIANGLE.write_excel),
    ],
)
def test_every_format(induce, write, name, content):
    if callable(content):
        content(buffer := io.BytesIO())
        content = buffer.getvalue()
    ball, _ = enclose(induce, write(content, name))
    assert (ball["center"], ball["radius"]) == ([3, 4], 5)


def test_a_point_is_not_taken_for_a_header_without_a_word(induce, write):
    path = write("1,2,3\n4,5,6\n7,8,9\n")
    assert "add --no-header" in enclose(induce, path)[1]
    assert "add --no-header" not in enclose(induce, path, "--header")[1]
    assert enclose(induce, path, "--no-header")[0]["center"] == [4, 5, 6]


def test_out_has_a_row_for_each_row(induce, write):
    arguments = "enclose", write(SITES), "--keep", "site", "--out"
    assert "radius 5\n" in induce(*arguments, "out.csv")[1]
    assert pl.read_csv("out.csv").to_dict(as_series=False) == {
        "distance": [5, None, 5, 5**0.5, 5],
        "weight": [0, None, 0.5, 0, 0.5],
        "site": ["mill", "ford", "farm", "well", "keep"],
    }
    assert pl.read_csv(induce(*arguments, "-")[1].encode()).equals(pl.read_csv("out.csv"))


def test_a_saved_ball_is_shown(induce, write):
    ball, notices = enclose(induce, write(SITES), "--save", "ball")
    assert "holds the coordinates of 2 support points" in notices
    assert induce("show", "ball")[1] in induce("enclose", "table.csv")[1]
    assert json.loads(induce("show", "ball", "--json")[1]).items() >= ball.items()


def test_options_reach_the_search(induce):
    X = np.random.default_rng(0).normal(size=(5000, 4))
    pl.DataFrame(X).write_parquet("t.parquet")
    ball, _ = enclose(induce, "t.parquet", "--seed", 3, "--tol", 0.5, "--jobs", 1)
    assert ball["radius"] == pytest.approx(enclosing_ball(X, seed=3, tol=0.5).radius, rel=1e-14)
    assert "cut short by the time limit" in induce("enclose", "t.parquet", "--time-limit", 1e-9)[1]


def test_a_public_table(induce, tables):
    ball, _ = enclose(induce, tables / "iris.arff")
    X = read_table(tables / "iris.arff").drop("class").to_numpy()
    assert np.linalg.norm(X - ball["center"], axis=1).max() == pytest.approx(ball["radius"])
    np.testing.assert_allclose(ball["evidence"]["weights"] @ X[ball["support"]], ball["center"])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\nx,y\nx,z\n", [], "no column of numbers"),
        ("a,b\n1,\n,2\n", [], "every row lacks 'a' or 1 other column"),
        ("a,b\n1,2\n1e305,2\n", [], "row 3, column 'a': 1e+305 is beyond the limit"),
        (SITES, ["--column", "site"], "column 'site': it was not read as numbers"),
        (SITES, ["--column", "nort"], "Did you mean 'north'?"),
        (SITES, ["--column", "east", "--ignore", "east"], "both chosen and left out"),
        (SITES, ["--keep", "site"], "Add --out"),
        (SITES, ["--out", "table.csv"], "an input of the job"),
        (SITES, ["--out", "a", "--save", "a"], "a file each"),
        (SITES, ["--tol", "2"], "tol must be"),
    ],
)
def test_bad_input(induce, write, content, options, message):
    status, out, notices = induce("enclose", write(content), *options)
    assert (status, out, notices.count("error:")) == (2, "", 1)
    assert message in notices
