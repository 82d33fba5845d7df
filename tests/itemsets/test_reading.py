"""Every way of holding the same baskets gives the same baskets."""

import csv
import gzip
import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from induce import InduceWarning, InputError, frequent_itemsets, read_baskets

GOODS = ["beer", "bread", "cola", "eggs", "jam", "nuts", "tea", "whole milk"]


def shopping(n, seed=0):
    random = np.random.default_rng(seed)
    return [random.choice(GOODS, 1 + (i + 2) % 4, replace=False).tolist() for i in range(n)]


def contents(data, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InduceWarning)
        read = read_baskets(data, **options)
    pieces = np.split(read.codes, read.starts[1:-1])
    return sorted(sorted(read.items.gather(piece)) for piece in pieces)


def tidy(baskets):
    return sorted(sorted(set(basket)) for basket in baskets)


def lines(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def padded(baskets, blank=""):
    return [basket + [blank] * (4 - len(basket)) for basket in baskets]


def long(baskets):
    return [(f"T{i}", item) for i, basket in enumerate(baskets) for item in basket]


def flags(baskets, yes, no):
    return [[yes if item in basket else no for item in GOODS] for basket in baskets]


def quoted(baskets, write=",".join):
    return [f'"{write(basket)}"' for basket in baskets]


NUMBERED = ["Item 1", "Item 2", "Item 3", "Item 4"]
FILES = {
    "commas": lines,
    "spaces after commas": lambda b: lines(b, ", "),
    "semicolons and CRLF": lambda b: lines(b, ";", "\r\n"),
    "tabs": lambda b: lines(b, "\t"),
    "closing commas": lambda b: lines(b, ",", ",\n"),
    "empty lines": lambda b: "\n" + lines(b, ",", "\n\n"),
    "byte-order mark": lambda b: "\ufeff" + lines(b),
    "quoted items": lambda b: lines([[f'"{i}"' for i in basket] for basket in b]),
    "quoted lines": lambda b: "\n".join(quoted(b)),
    "title": lambda b: "Till export 2024\n" + lines(b),
    "title and gap": lambda b: "Corner shop\n\n" + lines(b),
    "padded title": lambda b: "Values,,,\n" + lines(b),
    "a broken line": lambda b: lines(b).replace("whole milk", '"whole\nmilk"'),
    "keys as floats": lambda b: (
        "order,item,n\n" + lines((f"{int(t[1:]):.1E}", i, 1) for t, i in long(b))
    ),
    "a row of dashes": lambda b: "order,item,n\n-,,\nNaN,,\n" + lines((*r, 1) for r in long(b)),
    "keys and colons": lambda b: "".join(f"T{i}: {', '.join(x)}\n" for i, x in enumerate(b)),
    "keys and spaces": lambda b: (
        "TID Items\n" + "".join(f"T{i}00 {','.join(x)}\n" for i, x in enumerate(b))
    ),
    "keys and tabs": lambda b: "".join(f"{i}\t{', '.join(x)}\n" for i, x in enumerate(b)),
    "days": lambda b: lines([f"2024-01-0{1 + i // 9}", *x] for i, x in enumerate(b)),
    "Python's lists": lambda b: "\n".join(map(repr, b)),
    "braces": lambda b: "".join(f"{i}. {{{', '.join(x)}}}\n" for i, x in enumerate(b)),
    "long, with amounts": lambda b: (
        "Sales,Order ID,Item,Description\n" + lines((len(i), t, 1, i) for t, i in long(b))
    ),
    "long, in German": lambda b: "Bon;Artikel;Preis\n" + lines(((*r, "1,5") for r in long(b)), ";"),
    "comment": lambda b: "# from the till, on Monday\n" + lines(b),
    "header": lambda b: "items\n" + lines(b),
    "padded": lambda b: lines(padded(b)),
    "padded with a header": lambda b: lines([NUMBERED, *padded(b)]),
    "padded under a title": lambda b: "Corner shop,,,\n" + lines([NUMBERED, *padded(b)]),
    "as pandas pads": lambda b: pd.DataFrame(padded(b, None)).to_csv(),
    "sizes": lambda b: lines(
        [["Item(s)", *NUMBERED], *([len(x), *p] for x, p in zip(b, padded(b), strict=True))]
    ),
    "keys": lambda b: lines([100 * i, *basket] for i, basket in enumerate(b, 1)),
    "keys and a header": lambda b: "TID,items\n" + lines([f"T{i}", *x] for i, x in enumerate(b)),
    "lists in cells": lambda b: "order,products\n" + lines(enumerate(quoted(b))),
    "Python's lists in cells": lambda b: "id,items\n" + lines(enumerate(quoted(b, repr))),
    "long": lambda b: "Transaction,Item\n" + lines(long(b)),
    "long, shuffled": lambda b: (
        "order_id;product\n" + lines(sorted(long(b), key=lambda r: r[1]), ";")
    ),
    "long, with more": lambda b: (
        "Invoice No,SKU,Description,Qty\n" + lines((t, len(i), i, 1) for t, i in long(b))
    ),
    "long, any names": lambda b: "wer,was\n" + lines(long(b)),
    "long, no header": lambda b: lines((t[1:], i) for t, i in long(b)),
    "long, keys once": lambda b: (
        "order,item\n"
        + lines((i * (k == 0) or "", x) for i, y in enumerate(b, 1) for k, x in enumerate(y))
    ),
    "one-hot": lambda b: lines([GOODS, *flags(b, 1, 0)]),
    "one-hot words": lambda b: lines([GOODS, *flags(b, "TRUE", "FALSE")], ";"),
    "ticks": lambda b: lines([GOODS, *flags(b, "x", "")]),
    "one-hot with keys": lambda b: lines(
        [["order id", *GOODS], *([i, *r] for i, r in enumerate(flags(b, 1, 0)))]
    ),
    "quantities": lambda b: lines([GOODS, *flags(b, 3, 0)]),
    "ARFF": lambda b: (
        "@relation r\n"
        + "".join(f"@attribute '{g}' {{t}}\n" for g in GOODS)
        + "@data\n"
        + lines(flags(b, "t", "?"))
    ),
}


@pytest.mark.parametrize("n", [8, 60])
@pytest.mark.parametrize("spelling", FILES)
def test_files(spelling, n, write):
    baskets = shopping(n)
    assert contents(write(FILES[spelling](baskets))) == tidy(baskets)


@pytest.mark.parametrize(
    "rows", [lambda b: b, lambda b: [NUMBERED, *b], lambda b: [("order", "item"), *long(b)]]
)
def test_workbooks(rows, tmp_path):
    baskets = shopping(30)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows(baskets)):
            sheet.write_row(i, 0, row)
    assert contents(tmp_path / "a.xlsx") == tidy(baskets)


@pytest.mark.parametrize("title", ["", "Shop data, 2024\n", "@CONVERTED_FROM_TEXT\n"])
@pytest.mark.parametrize(
    "baskets",
    [
        [[1, 2, 3], [2, 3], [3, 4]],
        [[1, 3, 5], [2, 3, 6], [1, 4, 5]],
        [[0, 1, 2], [7, 5, 3], [9]],
        [[7]],
    ],
)
def test_fimi(baskets, title, write):
    if len(baskets) > 1 or not title:
        content = gzip.compress((title + lines(baskets, " ", " \n")).encode())
        assert contents(write(content, "a.dat.gz")) == tidy(baskets)


@pytest.mark.parametrize("n", [5, 10])
def test_a_few_padded_baskets_of_many_items(n, write):
    random = np.random.default_rng(0)
    for _ in range(30):
        names = (3 * 30 ** random.random((n, 4))).astype(int)
        baskets = [
            [f"good {'ab' * i}" for i in set(row[: 1 + k % 4])] for k, row in enumerate(names)
        ]
        baskets = [baskets[i] for i in random.permutation(n)]
        assert contents(write(lines(padded(baskets)))) == tidy(baskets)


def test_baskets_in_order_of_size(write):
    baskets = [["whole milk"]] * 3000 + shopping(3000)
    assert contents(write(lines(baskets))) == tidy(baskets)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("TID,Items\n100,A C D\n200,B C E\n300,A B C E\n400,B E\n", ["ACD", "BCE", "ABCE", "BE"]),
        ("a,b,c\nd,b,e\na,f,c\nd,b,c\n", ["abc", "dbe", "afc", "dbc"]),
        ("w,c\nm,b\nm,j\nb,m\nj,t\nm,t,j\nb,j\n", ["wc", "mb", "mj", "bm", "jt", "mtj", "bj"]),
        ("@A @B\n@ABC\n@B @ABC\n", [["@A", "@B"], ["@ABC"], ["@B", "@ABC"]]),
    ],
)
def test_small_examples_as_they_are_typed(text, expected, write):
    assert contents(write(text)) == tidy(expected)


@pytest.mark.parametrize(
    "text",
    [
        "Date,Product,Sales\n"
        + lines((f"2024-01-{1 + i % 9:02}", GOODS[i % 8], i % 7) for i in range(40)),
        "age,score\n" + lines((20 + i * 7 % 13, i * 5 % 17) for i in range(60)),
        "address,town,note\n"
        + lines((f"{i} High St", "AB"[i % 2] + "ton", "dog" * (i % 3 == 0)) for i in range(30)),
        "home,away\n" + lines((GOODS[i % 3], GOODS[(i + 1) % 3]) for i in range(30)),
    ],
)
def test_tables_are_not_taken_for_other_forms(text, write):
    with warnings.catch_warnings(action="ignore"):
        assert "column=value" in read_baskets(write(text)).read_as


def test_a_key_with_no_plain_item_draws_a_hint():
    frame = pl.DataFrame({"order": [1, 1, 2, 2], "what": list("abac"), "hue": list("xyxx")})
    with pytest.warns(InduceWarning, match="--basket and --item"):
        read_baskets(frame)


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.DataFrame, lambda d: pd.DataFrame(d, dtype="Sparse[int]")]
)
def test_a_return_is_no_purchase(form):
    assert contents(form({"a": [2, 0], "b": [-1, 1]}), form="one-hot") == [["a"], ["b"]]


def test_measurements_with_gaps_are_not_amounts(write):
    marks = {f"flag {j}": np.arange(40) % 8 == j for j in range(8)}
    frame = pl.DataFrame(marks | {"level": [None, *np.arange(39) / 7 + 1]})
    libsvm = write("".join(f"2 1:{i / 7 + 1} {2 + i % 8}:1\n" for i in range(40)), "a.libsvm")
    for data in frame, libsvm:
        assert "8 columns marking" in (how := read_baskets(data).read_as)
        assert "1 of them cut into 4 ranges" in how


def test_times_are_named_as_times(write):
    path = write("at,who,n\n09:00:00,a,1.5\n13:30:10,b,1.5\n09:00:00,a,1.5\n")
    assert read_baskets(path).items.to_list()[:2] == ["at=13:30:10", "at=9:00:00"]


def test_baskets_of_one_size_are_not_a_table(write):
    baskets = [basket for basket in shopping(80) if len(basket) == 3]
    assert contents(write(lines(baskets))) == tidy(baskets)


def test_two_columns_of_numbers_could_be_either(write):
    path = write("1 7\n1 8\n2 7\n2 9\n3 8\n")
    with pytest.raises(InputError, match="--form lines or --form long"):
        read_baskets(path)
    assert contents(path, form="long") == [[7, 8], [7, 9], [8]]
    assert len(read_baskets(path, form="lines")) == 5


def test_a_basket_made_of_two_columns(write):
    path = write("Member_number,Date,itemDescription\n1,a,jam\n1,b,tea\n2,a,tea\n1,a,tea\n")
    with pytest.raises(InputError, match="--basket 'Member_number'"):
        read_baskets(path)
    assert contents(path, basket=["member number", "date"]) == [["jam", "tea"], ["tea"], ["tea"]]


def test_spellings_among_many_items(write):
    baskets = [["Straße", f"sku {i}"] for i in range(1500)] + [
        ["SKU  7.", "STRASSE", "NA", "sku-7"]
    ]
    assert ["SKU  7.", "Straße", "sku-7"] in contents(write(lines(baskets)), form="lines")
    assert contents(write(lines(baskets)), form="lines").count(["SKU  7.", "Straße"]) == 1


def test_spellings_of_an_item_are_one_in_a_file_but_not_in_python(write):
    baskets = [["Milk", "tea"], ["milk "], ["milk", "MILK", "tea"], ["milk", "jam"]]
    with pytest.warns(InduceWarning, match="is read as 'milk'"):
        read = read_baskets(write(lines(baskets)))
    assert (read.items.to_list(), read.counts.tolist(), read.repeats) == (
        ["jam", "milk", "tea"],
        [1, 4, 2],
        1,
    )
    assert read_baskets(baskets).n_items == 6


@given(st.lists(st.lists(st.text('ab,;"é ', min_size=1), min_size=1), min_size=1))
def test_quoted_items(tmp_path_factory, baskets):
    baskets = [[f"x{'_'.join(item)}x" for item in basket] for basket in baskets]
    csv.writer(text := io.StringIO()).writerows(baskets)
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    path.write_bytes(text.getvalue().encode())
    assert contents(path, form="lines", separator=",", header=False) == tidy(baskets)


@given(st.text("ab1 ,;\"\n\t#'[]", max_size=40))
def test_any_text_gives_baskets_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        outcome = len(contents(path)) > 0
    except InputError as error:
        outcome = "any.csv" in str(error)
    assert outcome


OBJECTS = {
    "tuples": lambda b: tuple(map(tuple, b)),
    "arrays": lambda b: map(np.array, b),
    "a dict": lambda b: dict(enumerate(b)),
    "padded lists": lambda b: padded(b, None),
    "a padded array": lambda b: np.array(padded(b, np.nan), object),
    "a padded frame": lambda b: pd.DataFrame(padded(b, None)),
    "a frame padded with text": lambda b: pd.DataFrame(padded(b)),
    "two pandas columns": lambda b: pd.DataFrame({"n": [[1]] * len(b), "product": b}),
    "two Polars columns": lambda b: pl.DataFrame({"n": [[1]] * len(b), "product": b}),
    "sparse floats": lambda b: pd.DataFrame(flags(b, 1, np.nan), columns=GOODS).astype(
        pd.SparseDtype(float)
    ),
    "a pandas series": pd.Series,
    "a Polars series": pl.Series,
    "a pandas column": lambda b: pd.DataFrame({"who": range(len(b)), "what": b}),
    "a Polars column": lambda b: pl.DataFrame({"who": range(len(b)), "what": b}),
    "long pandas": lambda b: pd.DataFrame(long(b), columns=["order", "product"], dtype="category"),
    "long Polars": lambda b: pl.DataFrame(long(b), ["basket", "item"], orient="row"),
    "one-hot pandas": lambda b: pd.DataFrame(flags(b, True, False), columns=GOODS),
    "one-hot floats": lambda b: pd.DataFrame(flags(b, 1.0, np.nan), columns=GOODS),
    "one-hot Polars": lambda b: pl.DataFrame(flags(b, True, None), GOODS, orient="row"),
    "sparse pandas": lambda b: pd.DataFrame(flags(b, 1, 0), columns=GOODS).astype(
        pd.SparseDtype(int, 0)
    ),
}


@pytest.mark.parametrize("form", OBJECTS)
def test_objects(form):
    baskets = shopping(30)
    assert contents(OBJECTS[form](baskets)) == tidy(baskets)


@pytest.mark.parametrize(
    "form", [np.array, np.bool_, sparse.csr_array, sparse.csc_matrix, sparse.coo_array]
)
def test_matrices(form):
    baskets = shopping(30)
    matrix = form(np.array(flags(baskets, 1, 0)))
    assert contents(matrix) == tidy(map(GOODS.index, basket) for basket in baskets)


def test_a_sparse_matrix_is_left_as_it_was():
    matrix = sparse.csr_array(([1, 0, 2, 1], np.int32([2, 1, 0, 0]), np.int32([0, 4, 4])), (2, 3))
    assert contents(matrix) == [[], [0, 2]]
    assert matrix.indices.tolist() == [2, 1, 0, 0]


def test_yes_in_two_columns_is_two_items():
    frame = pl.DataFrame({"A": ["yes", "yes", "no"], "B": ["yes", None, "yes"]})
    assert contents(frame) == [["A=no", "B=yes"], ["A=yes"], ["A=yes", "B=yes"]]
    assert contents(frame, form="one-hot") == [["A"], ["A", "B"], ["B"]]


def test_a_table(write):
    rows = [(i, 20 + i % 40, 100 * i * (i % 10 == 0), i % 3, "ab"[i % 2]) for i in range(80)]
    path = write("Staff, 2024\n\nid,age,bonus,grade,team\n" + lines(rows))
    with pytest.warns(InduceWarning) as notes:
        read = read_baskets(path, ignore="team", bins=2)
    assert "left out 'id' (an identifier)" in str(notes[-1].message)
    assert dict(zip(read.items, read.counts.tolist(), strict=True)) == {
        "age=20..39": 40,
        "age=40..59": 40,
        "bonus=0": 73,
        "bonus=1000..7000": 7,
        "grade=0": 27,
        "grade=1": 27,
        "grade=2": 26,
    }
    assert "3 columns as column=value, with 2 of them cut into 2 ranges" in str(read)


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(2, 6))
def test_each_number_is_in_the_range_that_names_it(numbers, bins):
    read = read_baskets(
        pl.DataFrame({"x": numbers, "y": 0.5}), form="table", types={"x": "number"}, bins=bins
    )
    for x, code in zip(numbers, read.codes.reshape(-1, 2).min(axis=1).tolist(), strict=True):
        ends = read.items[code].removeprefix("x=").split("..")
        assert int(ends[0]) <= x <= int(ends[-1])
    assert read.n_items - 1 <= max(bins, 6)


def test_items_of_other_types():
    assert contents([[1, "a"], [(1, 2), 2**70]]) == [["(1, 2)", str(2**70)], ["1", "a"]]
    assert contents([[1, 2.5, float("nan")], [1.0]]) == [[1.0], [1.0, 2.5]]
    many = [[i, -i, str(i)] for i in range(1, 3000)] * 2
    with pytest.raises(InputError, match="differ, but both are written"):
        read_baskets(many)
    assert read_baskets([[i, -i] for i, _, _ in many]).counts.tolist() == [2] * 5998


class Shy:
    def __init__(self, basket):
        self.basket = basket

    def __hash__(self):
        self.basket.clear()
        return 1


def test_a_basket_that_changes_while_it_is_read():
    basket = []
    basket += [Shy(basket), "tea"]
    with pytest.raises(InputError, match="was changed"):
        read_baskets([basket])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "no baskets"),
        (["jam,tea"], {}, "Split it"),
        ([1, 2], {}, "must be a list"),
        ([{"jam": 0}], {}, "mapping"),
        ([["jam", ["tea"]]], {}, "Basket 0 holds the list"),
        ([[True, False]], {}, "one-hot"),
        ([[1, 0, 1], [0, 1, 1]], {}, "one-hot"),
        (np.array([[2, 0, 0], [0, 0, 1]]), {}, 'form="one-hot"'),
        ([[1]], {"item": "x"}, "no columns"),
        (pl.DataFrame({"a": [1], "b": [2], "c": [3]}), {"form": "long"}, "--basket and --item"),
        (pl.DataFrame({"order": [1], "b": [2]}), {"basket": "ordr"}, "Did you mean 'order'"),
        (pl.DataFrame({"a": [1]}), {"form": "wide"}, "form must be"),
        (pl.DataFrame({"a": ["b=c"], "a=b": ["c"]}), {}, "two columns give the item"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(InputError, match=message):
        frequent_itemsets(data, **options)
