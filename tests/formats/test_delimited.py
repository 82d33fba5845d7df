"""A table as people save it gives the clean table, or a message that names the cause."""

import csv
import gzip
import io
import warnings
from contextlib import suppress
from datetime import date, datetime, time, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from induce import InduceWarning, InputError, read_table

ROWS = [
    ["size", "cost", "town", "sold"],
    ["1", "1234.5", "Oslo", "yes"],
    ["2", "20.25", "New York", "no"],
    ["3", "", "Oslo", "yes"],
    ["4", "-7", "Oslo", "no"],
    ["7", "0.5", "New York", "yes"],
]
CLEAN = pl.DataFrame(
    {
        "size": [1, 2, 3, 4, 7],
        "cost": [1234.5, 20.25, None, -7, 0.5],
        "town": ["Oslo", "New York", "Oslo", "Oslo", "New York"],
        "sold": ["yes", "no", "yes", "no", "yes"],
    }
)


def lines(separator=",", cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + "\n" for row in ROWS)


PLAIN = lines()
SILENT = {
    "plain": PLAIN,
    "semicolons": lines(";"),
    "tabs": lines("\t"),
    "bars": lines("|"),
    "spaces": lines("  ", '"{}"'),
    "quoted": lines(cell='"{}"'),
    "padded": lines(cell=" {} "),
    "space before quotes": lines(", ", '"{}"'),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + PLAIN,
    "no last line end": PLAIN.strip(),
    "blank rows": "\n\n" + PLAIN.replace("\n3", "\n\n  \n,,,\n3") + "\n,,,\n",
    "empty last column": PLAIN.replace("\n", ",\n"),
    "comma after each row": PLAIN.replace("\n", ",\n").replace("sold,", "sold"),
    "sep line": "sep=;\n" + lines(";"),
    "code fence": f"```csv\n{PLAIN}```\n",
    "decimal comma": lines(";").replace(".", ","),
    "quoted decimal comma": lines(cell='"{}"').replace(".", ","),
    "thousands": PLAIN.replace("1234.5", '"1,234.5"'),
    "thousands points": lines(";").replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": lines(";").replace(".", ",").replace("1234", "1\u00a0234"),
    "brackets": PLAIN.replace("-7", "(7)"),
    "minus sign": PLAIN.replace("-7", "\u22127"),
    "one currency sign": PLAIN.replace("20.25", "$20.25"),
    "n/a": PLAIN.replace("3,,", "3,n/a,"),
    "?": PLAIN.replace("3,,", "3,?,"),
    "spreadsheet error": PLAIN.replace("3,,", "3,#DIV/0!,"),
    "gzip": gzip.compress(PLAIN.encode()),
}
WITH_NOTICE = {
    "title": ("Sales, by town\n\n" + PLAIN, "skipped 1 row above"),
    "padded title": ("Sales,,,\n" + PLAIN, "skipped 1 row above"),
    "details": ("Exported by,Ann\nRows,5,of 5\n\n" + PLAIN, "skipped 2 rows above"),
    "groups": ("flat,flat,deal,deal\n" + PLAIN, "skipped 1 row above"),
    "units": (PLAIN.replace("sold\n", "sold\nm2,EUR,,\n"), "holds units"),
    "totals": (PLAIN + "Total,1248.25,,\n", "'Total', which is not data"),
    "total, average": (PLAIN + "Total,1248.25,,\nAverage,312,,\n", "not data"),
    "bare total": (PLAIN + ",1248.25,,\n", "not data"),
    "full title": ("Customers,,Exported,today\n" + PLAIN, "skipped 1 row above"),
    "wide title": ("Sales report,Q1 2024,Ann,Draft\n" + PLAIN, "skipped 1 row above"),
    "title apart": ("Report,2024,by,Ann\n\n" + PLAIN, "skipped 1 row above"),
    "note": (PLAIN + "Source: the shop\n", "under the table"),
    "padded note": (PLAIN + ",,,\nSource: the shop,,,\n", "not data"),
    "header again": (PLAIN.replace("\n3", "\nsize,cost,town,sold\n3"), "not data"),
    "letter case": (PLAIN.replace("-7,Oslo", "-7,OSLO"), "'OSLO' is read as 'Oslo'"),
    "a period": (PLAIN.replace("York,yes", "York,yes."), "'yes.' is read as 'yes'"),
    "a word": (PLAIN.replace("3,,", "3,unknown,"), "row 4, column 'cost': 'unknown'"),
    "infinity": (PLAIN.replace("3,,", "3,inf,"), "infinity is read as missing"),
}


@pytest.mark.parametrize("name", SILENT)
def test_the_clean_table(write, name):
    assert_frame_equal(read_table(write(SILENT[name])), CLEAN)


@pytest.mark.parametrize("name", WITH_NOTICE)
def test_the_clean_table_with_a_notice(write, name):
    text, notice = WITH_NOTICE[name]
    with pytest.warns(InduceWarning, match=notice):
        assert_frame_equal(read_table(write(text)), CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("a,b\n", "no rows of data"),
        (PLAIN + "8,1,Rome,no,maybe\n", "line 7: the row has 5 fields, but the table has 4"),
        (PLAIN.replace("3,,", "3,"), "line 4: the row has 3 fields"),
        (PLAIN + "8,1", "line 7: the row has 2 fields"),
        (PLAIN.replace("-7,Oslo,no", '-7,Oslo,"no'), "line 5: a quotation mark opens"),
        (PLAIN.replace("Oslo", "Tromsø").encode("cp1252"), "line 2: this is not UTF-8.*--encoding"),
        (PLAIN.encode("utf-16"), "--encoding utf-16"),
        (PLAIN.encode("utf-16-le"), "--encoding utf-16"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "gzip data is damaged"),
    ],
)
def test_a_message_names_the_cause(write, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_table(write(content))


def test_options_overrule(write):
    assert_frame_equal(read_table(write(PLAIN.encode("utf-16")), encoding="utf-16"), CLEAN)
    assert_frame_equal(read_table(write(lines("^")), separator="^"), CLEAN)
    assert read_table(write("5,1\n2,3\n"), header=True).columns == ["5", "1"]
    assert read_table(write("a,b\nc,d\n"), header=False).height == 2
    assert read_table(write(PLAIN), types={"SIZE": "text"})["size"].to_list() == list("12347")


@pytest.mark.parametrize("columns", [slice(None), slice(2), slice(2, 4)])
def test_no_header(write, columns):
    text = "".join(",".join(row[columns]) + "\n" for row in ROWS[1:] * 2)
    with pytest.warns(InduceWarning, match="no header"):
        table = read_table(write(text))
    assert table.rows() == CLEAN[:, columns].rows() * 2
    assert table.columns[0] == "column_1"


@pytest.mark.parametrize("header", ["2021,2022,2023", "0,1,2", "a,1,2", ",a,b", "1st,2nd,class"])
def test_headers_that_look_like_data(write, header):
    assert read_table(write(header + "\n5,1,7\n9,2,4\n")).height == 2


def test_repeated_names(write):
    with pytest.warns(InduceWarning, match="repeated"):
        assert read_table(write("a,a,a_2\n1,2,3\n")).columns == ["a", "a_3", "a_2"]


def test_a_quotation_mark_inside_a_value(write):
    assert read_table(write('item,n\n5" pipe,1\n6" pipe,2\n'))["item"].to_list() == [
        '5" pipe',
        '6" pipe',
    ]


def column(write, cells, **options):
    text = "x\ty\n" + "".join(f"{cell}\tz\n" for cell in cells)
    return read_table(write(text), header=True, **options)["x"].to_list()


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2023-02-01"],
        ["2024/01/31", "2023/2/1"],
        ["31/01/2024", "01/02/2023"],
        ["1/31/2024", "2/1/2023"],
        ["31/01/24", "01/02/23"],
        ["31.01.2024", "1.2.2023"],
        ["31.01.24", "01.02.23"],
        ["31-01-24", "01-02-23"],
        ["01.31.2024", "02.01.2023"],
        ["31 Jan 24", "1 Feb 23"],
        ["January 31st, 2024", "1st Feb 2023"],
        ["Jan 31 24", "2023-Feb-01"],
        ["31Jan2024", "01FEB2023"],
        ["31-Jan-24", "01-FEB-23"],
        ["31 January 2024", "Feb 1, 2023"],
        ["Wed, 31 Jan 2024", "2023-02-01T00:00:00Z"],
    ],
)
def test_date_spellings(write, cells):
    assert column(write, [*cells, "n/a"]) == [date(2024, 1, 31), date(2023, 2, 1), None]


def test_times(write):
    cells = [
        "2024-01-31 14:05",
        "2024-01-31T16:05:00+02:00",
        "1/31/2024 2:05 PM",
        "2024-01-31T09:35:00.0-0430",
    ]
    assert column(write, cells) == [datetime(2024, 1, 31, 14, 5)] * 4


def test_dates_that_are_only_digits(write):
    assert column(write, ["20240131", "45322"], types={"x": "date"}) == [date(2024, 1, 31)] * 2
    assert column(write, ["45322", "45323"]) == [45322, 45323]
    for name in "Order date", "day":
        with pytest.warns(InduceWarning, match="spreadsheet's count of days"):
            assert read_table(write(f"{name},n\n45322,1\n"))[0, 0] == date(2024, 1, 31)


@pytest.mark.parametrize(
    ("cells", "option", "values"),
    [
        (["01/02/2024", "03/04/2024"], {"date_order": "dmy"}, [date(2024, 2, 1), date(2024, 4, 3)]),
        (["24-01-05", "24-01-31"], {"date_order": "ymd"}, [date(2024, 1, 5), date(2024, 1, 31)]),
        (["1.200", "950"], {"decimal": ","}, [1200, 950]),
        (["1.200 €", "5.000 €"], {"decimal": ","}, [1200, 5000]),
        (["1,234", "950"], {"decimal": "."}, [1234, 950]),
        (["1,234", "950"], {"decimal": ","}, [1.234, 950]),
    ],
)
def test_what_can_be_read_two_ways_is_not_guessed(write, cells, option, values):
    with pytest.warns(InduceWarning, match="row 2, column 'x'.*two ways.*\\. Until"):
        assert column(write, cells) == cells
    assert column(write, cells, **option) == values


def test_another_column_settles_the_decimal_mark(write):
    assert read_table(write("a;b\n3.750;1,5\n950;2\n"))["a"].to_list() == [3750, 950]
    assert read_table(write("a;b\n3.750;1.5\n950;2\n"))["a"].to_list() == [3.75, 950]


@pytest.mark.parametrize("stray", ["about 5", "5k", "<5", "5-6"])
def test_a_stray_with_digits_is_not_dropped(write, stray):
    cells = [*map(str, range(20)), stray]
    with pytest.warns(InduceWarning, match=f"row 22, column 'x': '{stray}' is not a number"):
        assert column(write, cells) == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "90210"],
        ["12345678901234567890", "12345678901234567891"],
        ["1", "2", "3", "4+"] * 5,
        ["007", "012", "100"],
        ["INV 1001", "INV 1002"],
        ["NA", "SE", "NO", "DK"],
        ["1st", "2nd", "3rd"],
        ["1A", "2B", "3C", "4A"],
        ["none", "some", "-"],
        ["NA", "EU", "APAC"],
        ["1.2.10", "1.3.11"],
        ["10-19", "20-29"],
    ],
)
def test_text_that_only_resembles_something_else(write, cells):
    assert column(write, cells) == cells


def test_units(write):
    assert column(write, ["39.5 mm", "40mm"]) == [39.5, 40]
    assert column(write, ["12%", "7.5 %"]) == [0.12, 0.075]
    assert column(write, ["-$1,200.50", "($3)", "$4"]) == [-1200.5, -3, 4]
    assert column(write, [" $1.50 ", " $-   ", "$(5.00)"]) == [1.5, 0, -5]
    assert column(write, ["USD 12", "USD 3"]) == column(write, ["R$ 12", "R$ 3"]) == [12, 3]
    assert column(write, ["1 year", "2 years"]) == [1, 2]


def test_codes_that_case_tells_apart(write):
    with pytest.warns(InduceWarning, match="kept apart"):
        assert column(write, ["AA", "Aa", "aa"] * 4) == ["AA", "Aa", "aa"] * 4
    with pytest.warns(InduceWarning, match="kept apart"):
        assert column(write, list("aAnNyY") * 4) == list("aAnNyY") * 4


@pytest.mark.parametrize("month", ["Jan-24", "2024-01", "January 2024", "01/2024"])
def test_a_month_is_its_first_day(write, month):
    assert column(write, [month]) == [date(2024, 1, 1)]


def test_september_in_four_letters(write):
    assert column(write, ["3-Sept-24"]) == [date(2024, 9, 3)]


def test_two_digit_years(write):
    assert column(write, ["25/03/55", "25/03/49"]) == [date(1955, 3, 25), date(2049, 3, 25)]
    assert read_table(write("born,n\n25/03/49,1\n"))[0, 0] == date(1949, 3, 25)
    assert column(write, ["2.3.24"], types={"x": "date"}, date_order="mdy") == [date(2024, 2, 3)]


def test_times_with_no_date(write):
    assert column(write, ["08:30", "2:05 PM", "n/a"]) == [time(8, 30), time(14, 5), None]
    assert column(write, ["26:00:05"]) == [timedelta(hours=26, seconds=5)]


def test_thousands_are_not_taken_for_decimals(write):
    assert column(write, ["950 €", "1.200 €", "12.500 €"]) == [950, 1200, 12500]
    assert read_table(write("a;k\n$950;1,5\n$1,200;2,5\n")).rows() == [(950, 1.5), (1200, 2.5)]
    with pytest.warns(InduceWarning, match="'1,200' can be read in two ways"):
        read_table(write('amt,opts\n"1,200","1,2"\n"3,400",3\n950,"2,4"\n'))


@pytest.mark.parametrize(
    "text", ["a\tb\n1.125\t1,2\n2.375\t3\n3\t2,4\n", "a,b\n1.125 €,u\n3.400 €,v\n"]
)
def test_a_point_before_three_digits_needs_firm_evidence(write, text):
    with pytest.warns(InduceWarning, match="'1.125.*two ways"):
        read_table(write(text))
    assert read_table(write("a\tb\n1.125\t7,2\n"))[0, 0] == 1125


def test_numbers_become_categories_only_with_a_notice(write):
    with pytest.warns(InduceWarning, match="'unknown' among numbers is read as missing"):
        assert column(write, [1, 2, 3, "unknown"] * 9) == [1, 2, 3, None] * 9
    with pytest.warns(InduceWarning, match="'<5' among numbers .* makes the column categories"):
        column(write, [*range(5, 20), *["<5"] * 5] * 4)


def test_a_header_that_names_a_year_is_no_title(write):
    with pytest.warns(InduceWarning, match="row 2 holds units.*--header-row 2"):
        table = read_table(write("town,sales 2024,area\n,EUR,ha\nOslo,1,5\nRome,7,2\n"))
    assert table.columns == ["town", "sales 2024", "area"]


def test_a_title_above_columns_of_words(write):
    with pytest.warns(InduceWarning, match="skipped 1 row above"):
        table = read_table(write("Survey,Wave two,\nx,z,y\n" + "u,v,a\nv,u,b\n" * 9))
    assert table.columns == ["x", "z", "y"]


def test_a_recurring_word_among_many_numbers(write):
    with pytest.warns(InduceWarning, match="'unknown' among numbers"):
        assert column(write, [*range(20), *["unknown"] * 30]) == [*range(20), *[None] * 30]


@pytest.mark.parametrize("pair", [["TRUE", "FALSE"], ["YES", "NO"], ["UP", "DOWN"]])
def test_na_as_r_writes_it(write, pair):
    assert column(write, [*pair, "NA"]) == [*pair, None]


def test_initials_in_either_case(write):
    with pytest.warns(InduceWarning, match="is read as"):
        assert column(write, list("YYYyNNNn") * 4) == list("YYYYNNNN") * 4
    with pytest.warns(InduceWarning, match="is read as"):
        assert column(write, ["Yes", "Yes", "y", "N", "N", "no"]) == ["Yes"] * 3 + ["N"] * 3


def test_the_header_row_can_be_named(write):
    path = write("note,of,four,cells\n" * 300 + PLAIN)
    assert_frame_equal(read_table(path, header_row=301), CLEAN)
    with pytest.raises(InputError, match="row 400 is empty"):
        read_table(path, header_row=400)


def sales(start, stop):
    return "".join(f"r{i},{i * 3},{i % 7},{i % 2}\n" for i in range(start, stop))


def total(label, start, stop):
    rows = range(start, stop)
    return f"{label},{3 * sum(rows)},{sum(i % 7 for i in rows)},{sum(i % 2 for i in rows)}\n"


@pytest.mark.parametrize("n", [60, 12_000])
@pytest.mark.parametrize(
    "label", ["", "Total (60)", "Total sales", "All", "Gesamtergebnis", "合計"]
)
def test_a_sum_of_the_rows_above_is_no_data(write, label, n):
    whole = sales(0, n) + total(label, 0, n)
    parts = sales(0, 20) + total(label, 0, 20) + sales(20, n) + total(label, 20, n)
    for text in whole, whole + "Max,1,1,1\n", parts, parts + total(label, 0, n):
        with pytest.warns(InduceWarning, match="not data"):
            assert read_table(write("name,a,b,y\n" + text))["a"].to_list() == [*range(0, 3 * n, 3)]


@pytest.mark.parametrize(
    "rows", ["a,1,10\nb,2,20\nc,3,30\n", "Ann,1,5\nBo,7,2\nMax,4,4\n", "A1,1,2\n\nA2,,\nA3,,\n"]
)
def test_rows_that_only_resemble_totals_or_notes(write, rows):
    assert read_table(write("name,a,b\n" + rows)).height == 3


words = st.text("abc ,;\"\n'é|", max_size=8).map(lambda text: f"w{text}z")
floats = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(floats, words, st.integers(-9, 9)), min_size=1), st.sampled_from(",;\t|"))
def test_whatever_python_writes_comes_back(tmp_path_factory, rows, separator):
    rows = [(x, f"{word}{i}", n) for i, (x, word, n) in enumerate([(0.5, "w", 0), *rows])]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("x", "word", "n"), *rows])
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    path.write_bytes(text.getvalue().encode())
    assert read_table(path).rows() == rows


@given(st.text('a1.,;"\n \t-/:e', max_size=60))
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    path.write_text(text)
    with warnings.catch_warnings(action="ignore", category=InduceWarning), suppress(InputError):
        assert 0 < read_table(path).height <= text.count("\n") + 1
