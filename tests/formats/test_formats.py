import gzip
import io
import re
import warnings
from contextlib import suppress
from datetime import date, datetime, time, timedelta

import polars as pl
import pytest
import xlsxwriter
from helpers import orders
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from induce import InduceWarning, InputError, read_table
from induce.formats import source
from induce.formats.output import to_csv
from induce.formats.tables import open_table

ARFF = r"""% A comment
@RELATION 'a test'
@attribute 'body mass' REAL
@attribute colour {red, 'light, blue', "?", unused} % another
@attribute note string
@attribute seen date "dd.MM.yyyy'T'HH:mm"
@attribute class {0,1}

@DATA
1.5, red, 'it\'s 5%\nlate', 31.01.2024T10:30, 1
?,'light, blue',"{x}",?,0 % trailing

-2e3	"?"	?	'01.02.2024T00:00'	?
"""
SPARSE = """@relation s
@attribute a numeric
@attribute b {0,1}
@attribute c {x,y}
@attribute class {no,yes}
@data
{0 2.5, 3 yes}
{}
{0 ?, 1 1, 2 y}
4,0,y,yes
"""
NAMES = r"""| A comment. With: punctuation
Play, Don't Play,
  a\,b.
wind speed: continuous.
id: ignore
size: 1.5,
      very   large.  | and one more
town: discrete 20.
"""
CASES = "3.5, 7, 1.5, Oslo, Play.|42\n\n?, 8, very large, ?, a\\,b\n"
LIBSVM = "# made up\n+1 1:0.5 4:2 # why\n-1 qid:3 2:-1\n\n+1\n"


def test_every_public_table_has_its_rows_and_columns(tables):
    listed = re.findall(
        r"^\| `(.+?)` \| ([\d,]+) x ([\d,]+) \| (\w+)", (tables / "SOURCES.md").read_text(), re.M
    )
    assert len(listed) > 50
    for name, *shape, _ in listed:
        table = read_table(tables / name)
        indexed = table.columns[0] == "x1" and table.columns[-1] == "label" and ".csv" not in name
        assert (table.height, table.width - indexed) == tuple(
            int(n.replace(",", "")) for n in shape
        ), name


@pytest.mark.parametrize("name", ["diabetes", "labor", "credit-g"])
def test_arff_as_scipy_reads_it(tables, name):
    from scipy.io.arff import loadarff

    def plain(cell):
        cell = cell.decode().strip("'") if isinstance(cell, bytes) else cell
        return None if cell == "?" or cell != cell else cell

    theirs = [tuple(map(plain, row)) for row in loadarff(tables / f"{name}.arff")[0].tolist()]
    assert read_table(tables / f"{name}.arff").rows() == theirs


@pytest.mark.parametrize(
    ("content", "name"),
    [(ARFF, "t.arff"), (ARFF, "no suffix"), (gzip.compress(ARFF.encode(), mtime=0), "T.ARFF.GZ")],
)
def test_arff(write, content, name):
    table = read_table(write(content, name))
    assert table.rows() == [
        (1.5, "red", "it's 5%\nlate", datetime(2024, 1, 31, 10, 30), "1"),
        (None, "light, blue", "{x}", None, "0"),
        (-2000, "?", None, datetime(2024, 2, 1), None),
    ]
    assert table.schema["colour"] == pl.Enum(["red", "light, blue", "?", "unused"])
    assert table.columns[0] == "body mass"


def test_sparse_arff(write):
    path = write(SPARSE, "s.arff")
    assert read_table(path).rows() == [
        (2.5, 0, "x", "yes"),
        (0, 0, "x", "no"),
        (None, 1, "y", "no"),
        (4, 0, "y", "yes"),
    ]
    assert open_table(path, {}).sparse.shape == (4, 2)


def test_c45(write):
    names = write(NAMES, "t.names")
    write(gzip.compress(CASES.encode()), "t.data.gz")
    expected = [(3.5, "7", "1.5", "Oslo", "Play"), (None, "8", "very large", None, "a,b")]
    assert read_table(names).rows() == read_table(write(CASES, "t.test")).rows() == expected
    assert read_table(names).schema["class"] == pl.Enum(["Play", "Don't Play", "a,b"])
    assert open_table(names, {}).ignored == ["id"]


def test_a_names_file_of_prose(write):
    write("1. Title: Some plants\n\nThis is the best known set.\n", "p.names")
    with pytest.warns(InduceWarning, match="read without it"):
        assert read_table(write("1,a\n2,b\n", "p.data"), header=False).rows() == [
            (1, "a"),
            (2, "b"),
        ]


def test_libsvm(write):
    table = read_table(write(LIBSVM, "no suffix"))
    assert table.columns == ["x1", "x2", "x3", "x4", "label"]
    assert table.rows() == [(0.5, 0, 0, 2, 1), (0, -1, 0, 0, -1), (0, 0, 0, 0, 1)]
    assert read_table(write("1 0:3 1:4\n", "from zero")).to_dicts() == [
        {"x0": 3, "x1": 4, "label": 1}
    ]


def test_parquet(tmp_path):
    orders().write_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read_table(tmp_path / "t.parquet"), orders())


def workbook(**sheets):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"default_date_format": "m/d/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 1, row)
    return content.getvalue()


def test_a_workbook_keeps_every_digit(write):
    rows = [
        [1.234567890123e-12, date(2024, 2, 1), "007x"],
        ["n/a", date(2024, 3, 4), "b"],
        [1 / 3, None, "b"],
    ]
    path = write(
        workbook(notes=[["Read me"]], data=[["Title"], [], ["x", "day", "code"], *rows]), "t.xlsx"
    )
    with pytest.warns(InduceWarning, match="largest sheet|skipped 1 row"):
        table = read_table(path)
    assert table["x"].to_list() == [1.234567890123e-12, None, 1 / 3]
    assert table["day"].to_list() == [row[1] for row in rows]


def test_a_workbooks_numbers_have_no_decimal_mark_to_guess(write):
    rows = [["a", "list", "mixed"], [1.125, "1,2", 1.125], [2.375, "3", "1.200"], [3, "2,4", "2,5"]]
    path = write(workbook(data=rows), "t.xlsx")
    for options in {}, {"decimal": ","}:
        table = read_table(path, **options)
        assert table.select("a", "mixed").rows() == [(1.125, 1.125), (2.375, 1200), (3, 2.5)]


def test_a_workbooks_times_and_durations(write):
    rows = [(time(8, 30), timedelta(hours=20)), (time(23, 0, 5), timedelta(days=70))]
    path = write(workbook(data=[["at", "took"], *rows]), "t.xlsx")
    assert read_table(path).rows() == rows


def test_a_title_of_two_cells(write):
    path = write(workbook(data=[["Report", 2024], [], ["x", "y"], [1, "a"], [2, "b"]]), "t.xlsx")
    with pytest.warns(InduceWarning, match="skipped 1 row above"):
        assert read_table(path).to_dict(as_series=False) == {"x": [1, 2], "y": ["a", "b"]}


def test_two_sheets_of_data_need_a_choice(write):
    path = write(workbook(a=[["x", "y"], *[[1, 2]] * 20], B=[["x", "y"], *[[3, 4]] * 15]), "t.xlsx")
    with pytest.raises(InputError, match=r"'a', 'B'\. Choose one with --sheet"):
        read_table(path)
    assert read_table(path, sheet="b").height == 15


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (
            ARFF.replace("1.5, red", "1.5, pink"),
            "t.arff",
            "line 10: 'colour' is 'pink', not one of",
        ),
        (ARFF.replace("1.5,", "x,"), "t.arff", "line 10: 'body mass' is 'x', not a number"),
        (ARFF.replace("1.5, ", ""), "t.arff", "line 10: the row has 4 values, but 5"),
        (ARFF.replace("10:30, 1", "10:30, 1, {2}"), "t.arff", "line 10: weights in braces"),
        (ARFF.replace("string", "relational"), "t.arff", "line 5.*'relational'"),
        (ARFF.replace("note", "colour"), "t.arff", "declared 2 times"),
        (ARFF.partition("1.5")[0], "t.arff", "no rows"),
        ("a,b\n1,2\n", "t.arff", "no @data"),
        (SPARSE + "{9 1}\n", "t.arff", "line 11: an index"),
        (SPARSE + "{1}\n", "t.arff", "line 11: a sparse row"),
        (LIBSVM + "1 2:x\n", "t.svm", "line 6: expected 'label index:value"),
        ("1 2000000000:1\n", "t.svm", "the limit is 10,000,000"),
        (NAMES, "lonely.names", "no .data file"),
        ("a,b\n", "t.xlsx", "not a workbook"),
        ("a,b\n", "t.parquet", "not Parquet"),
        ("[]", "t.json", "JSON is not read"),
    ],
)
def test_a_message_names_the_cause(write, content, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_table(write(content, name))


def test_a_file_that_unpacks_past_the_limit(write, monkeypatch):
    monkeypatch.setattr(source, "MOST_BYTES", 10_000)
    with pytest.raises(InputError, match="the limit"):
        read_table(write(gzip.compress(b"a,b\n" * 10_000)))


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), min_size=1))
def test_any_string_survives_arff(tmp_path_factory, texts):
    def quoted(text):
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text).replace("\n", "\\n") + "'"

    path = tmp_path_factory.mktemp("arff") / "t.arff"
    path.write_bytes(
        "\n".join(["@relation r", "@attribute s string", "@data", *map(quoted, texts)]).encode()
    )
    assert read_table(path)["s"].to_list() == texts


@pytest.mark.parametrize("broken", ["t.arff", "s.arff", "t.svm", "t.names", "t.data"])
@given(
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 9), st.text("{}'\",:.\\|%?@ \n-1ax", max_size=3)),
        min_size=1,
        max_size=3,
    )
)
def test_damaged_files_give_a_table_or_a_clear_error(tmp_path_factory, broken, edits):
    folder = tmp_path_factory.mktemp("damaged")
    files = {"t.arff": ARFF, "s.arff": SPARSE, "t.svm": LIBSVM, "t.names": NAMES, "t.data": CASES}
    for where, cut, inserted in edits:
        at = int(where * len(files[broken]))
        files[broken] = files[broken][:at] + inserted + files[broken][at + cut :]
    for name, text in files.items():
        (folder / name).write_text(text)
    with warnings.catch_warnings(action="ignore", category=InduceWarning), suppress(InputError):
        assert read_table(folder / broken).height > 0


def test_a_spreadsheet_sees_no_formula():
    texts = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "\t=x", "-1.5", "+", "-", "a=b", None]
    written = to_csv(pl.DataFrame({"=head": texts, "n": -1})).decode().splitlines()
    assert written[0] == "'=head,n"
    assert [line.startswith("'") for line in written[1:]] == [True] * 5 + [False] * 5
