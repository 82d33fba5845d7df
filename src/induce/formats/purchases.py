"""Tables that name the items in their cells: one a row, a list a row, or one in each column."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from induce.core.arrays import Ints
from induce.core.errors import listing, plural, shown, warn
from induce.formats import basket_names as names
from induce.formats.categories import MISSING
from induce.formats.delimited import SEPARATORS
from induce.formats.item_cells import BRACKETS, items_in_text, pieces_recur, split_cells
from induce.formats.table import Table
from induce.itemsets.baskets import Baskets, from_pairs
from induce.itemsets.items import distinct

SAMPLE_ROWS = 5000


def named(table: Table, pattern: re.Pattern[str]) -> list[str]:
    return list(filter(pattern.fullmatch, table.frame.columns))


def likely_items(columns: Sequence[str]) -> list[str]:
    """Those that are named as items are, with names before codes."""
    patterns = names.ITEM_NAME, names.DESCRIPTION, names.ITEM_CODE
    return [name for pattern in patterns for name in columns if pattern.fullmatch(name)]


def _holds_numbers(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    return cells[:SAMPLE_ROWS].str.contains(r"^[\d.,-]+$").all()


def _repeats(table: Table, name: str) -> bool:
    cells = table.cells(name)
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        return False
    return any(part.drop_nulls().n_unique() < len(part) for part in (cells[:SAMPLE_ROWS], cells))


def _list_separator(cells: pl.Series, spaces: bool) -> str | None:
    """Words with spaces between are mostly one item, so `spaces` says if they may be several."""
    if cells.dtype != pl.String:
        return None
    sample = cells[:SAMPLE_ROWS].drop_nulls()
    shares = {mark: int(sample.str.contains(mark, literal=True).sum()) for mark in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    if 5 * shares[best] > len(sample):
        return best
    spaces = spaces and 2 * sample.str.contains(" ").sum() > len(sample)
    digits = sample.str.contains(r"^\d+( +\d+)+$").any() and sample.str.contains(r"^[\d ]+$").all()
    return " " if spaces or digits else None


def find_columns(table: Table, keys: list[str], item: str | None) -> tuple[list[str], str] | None:
    """The columns that name the basket and the item, if that is plain. A list needs no key."""
    frame = table.frame
    lists = [name for name, dtype in frame.schema.items() if dtype in (pl.List, pl.Array)]
    items = sorted(likely_items(frame.columns), key=lambda name: _holds_numbers(frame[name]))
    lists.sort(key=lambda name: name not in items)
    key_names = [name for name in named(table, names.BASKET) if name not in items + lists]
    key_names.sort(key=lambda name: name.lower() == "id")  # which may be anything's
    others = [name for name in frame.columns if name not in (keys or key_names)]
    items = [item] if item else [n for n in [*lists, *items] if n not in keys]
    items = items or (others if len(others) == 1 else [])
    if not items:
        return None if keys else _two_columns(table)
    if keys:
        return keys, items[0]
    repeated = [n for n in key_names if _repeats(table, n) and _is_like_a_key(table.cells(n))]
    if repeated and items[0] not in lists:
        return repeated[:1], items[0]
    sample = frame[items[0]][:SAMPLE_ROWS]
    separator = _list_separator(sample, spaces=len(others) == 1 and bool(key_names))
    if items[0] in lists or (separator and pieces_recur(sample, separator)):
        return [], items[0]
    if found := _two_columns(table, item):
        return found
    if not key_names and (buyers := [n for n in named(table, names.BUYER) if _repeats(table, n)]):
        raise table.error(
            f"{shown(items[0])} seems to hold the items, but no column is plainly the basket. "
            f"Name it, as in --basket {shown(buyers[0])}, or several that make it up, such as a "
            "customer and a date. --form table makes each row a basket."
        )
    return None


def _is_like_a_key(cells: pl.Series) -> bool:
    """Unlike a measurement, which has fractions."""
    texts = _plain(cells[:SAMPLE_ROWS]).cast(pl.String).str.replace(",", ".")
    return not (texts.cast(pl.Float64, strict=False) % 1).is_between(0, 1, "none").any()


def _is_in_runs(cells: pl.Series) -> bool:
    """Whether equal values stand together, as a basket's rows usually do."""
    cells = cells[:SAMPLE_ROWS].drop_nulls()
    return len(cells.rle()) <= 1.2 * cells.n_unique() <= len(cells)


def hint_of_long_form(table: Table) -> None:
    """For a table that is about to be read as a basket a row."""
    for name in named(table, names.BASKET)[:1]:
        if _repeats(table, name) and _is_in_runs(table.cells(name)):
            warn(
                f"{table.place(name)}: it repeats as a basket's key would. If each row is one "
                "item, name the columns with --basket and --item."
            )


def _two_columns(table: Table, item: str | None = None) -> tuple[list[str], str] | None:
    """Whatever their names, if the first repeats but the pairs seldom do."""
    frame = table.frame
    if frame.width != 2 or any(dtype.is_nested() for dtype in frame.dtypes):
        return None
    key, item = frame.columns[::-1] if item == frame.columns[0] else frame.columns
    frame = frame[: 100 * SAMPLE_ROWS]
    plain = all(map(_is_like_a_key, frame)) and frame.n_unique() >= 0.7 * frame.height
    repeating = all(2 < cells.n_unique() <= 0.9 * frame.height for cells in frame)
    measured = all(map(_holds_numbers, frame)) and not _is_in_runs(frame[key])
    return ([key], item) if plain and repeating and not measured else None


def read_purchases(table: Table, keys: Sequence[str], item: str) -> Baskets:
    """Rows with the same keys make a basket. With no keys, each row lists one."""
    cells, quotes = table.cells(item), ""
    if keys:
        rows, n = _basket_of_each_row(table, keys)
        how = f"an item a row: the basket is {listing(keys)}, and the item is {shown(item)}"
    else:
        rows, n = np.arange(table.n_rows, dtype=np.int32), table.n_rows
        how = listed_in(item)
    if cells.dtype == pl.String and not keys:
        bracketed = 2 * (cells.str.count_matches(BRACKETS) == 2).sum() > cells.count()
        quotes = "\"'" if bracketed else '"'  # as Python prints a list
        cells = cells.str.replace_all(BRACKETS, "") if bracketed else cells
        cells = split_cells(cells, _list_separator(cells, spaces=True) or ",", quotes)
    if cells.dtype in (pl.List, pl.Array):
        cells = cells.arr.to_list() if cells.dtype == pl.Array else cells
        rows = np.repeat(rows, cells.list.len().fill_null(0).to_numpy())
        cells = cells.explode(empty_as_null=False, keep_nulls=False)
    if len(rows) and rows.min() < 0:
        cells, rows = cells.filter(rows >= 0), rows[rows >= 0]
    return from_pairs(n, rows, *_coded(table, cells.alias(item), quotes)).described(how)


def listed_in(column: object) -> str:
    return f"one basket a row, listed in {shown(column)}"


def read_spread(table: Table, columns: Sequence[str]) -> Baskets:
    """Each cell of a row is an item."""
    cells = table.frame.select(columns).unpivot(variable_name="\0", value_name="\1").to_series(1)
    cells = cells.replace("", None) if cells.dtype == pl.String else cells
    rows = np.tile(np.arange(table.n_rows), len(columns))
    baskets = from_pairs(table.n_rows, rows, *_coded(table, cells.alias(columns[0]), ""))
    return baskets.described("one basket a row, with an item in each cell")


def is_spread(table: Table, columns: Sequence[str]) -> bool:
    """Whether the columns are only numbered, share their values, and seldom agree in a row."""
    if not columns or not all(names.NUMBERED_ITEM.fullmatch(n) or n.isdecimal() for n in columns):
        return False
    sample = table.frame.select(columns)[:SAMPLE_ROWS]
    if any(dtype.is_nested() or dtype == pl.Boolean for dtype in sample.dtypes):
        return False
    if not all(map(_is_like_a_key, sample)):
        return False
    rows = [[cell for cell in row if cell not in (None, "")] for row in sample.rows()]
    n_values, each = (
        len({c for row in rows for c in row}),
        [c.drop_nulls().n_unique() for c in sample],
    )
    repeating = sum(len(set(row)) < len(row) for row in rows)
    return repeating <= 0.3 * len(rows) and n_values < sum(each) and n_values > 2


def _basket_of_each_row(table: Table, keys: Sequence[str]) -> tuple[Ints, int]:
    """-1 for a row that names none."""
    frame = table.frame.select(keys)
    if any(dtype.is_nested() or dtype in (pl.Object, pl.Binary) for dtype in frame.dtypes):
        raise table.error(f"{listing(keys)} must hold plain values to name the baskets.")
    if table.row_numbers is not None:
        text = pl.col(pl.String)
        frame = frame.with_columns(pl.when(~text.is_in(["-", *MISSING])).then(text))
    missing = frame.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()
    if missing.any():
        count, place = plural(int(missing.sum()), "row"), table.place(row=int(missing.argmax()))
        if not missing[0] and (given := frame.drop_nulls()).n_unique() == given.height:
            warn(f"{place}: took {count} with no {listing(keys)} to go on with the basket above.")
            return np.cumsum(~missing, dtype=np.int32) - 1, given.height
        warn(f"{place}: left out {count} with no {listing(keys)}.")
    if missing.all():
        raise table.error(f"no row has a value in {listing(keys)}.")
    frame = frame.filter(~missing) if missing.any() else frame
    rows, values = distinct(_plain(frame.to_series()))
    for cells in frame.get_columns()[1:]:
        codes, others = distinct(_plain(cells))
        rows, values = distinct(pl.Series(rows.astype(np.int64) * len(others) + codes))
    if missing.any():
        rows, given_rows = np.full(table.n_rows, -1, np.int32), rows
        rows[~missing] = given_rows
    return rows, len(values)


def _plain(cells: pl.Series) -> pl.Series:
    """As whole numbers if they all are, or else as floats or text."""
    if cells.dtype.is_float():
        cells = cells.cast(pl.Float64).fill_nan(None)
        whole = ((cells == cells.floor()) & (cells.abs() < 2**53)).all()
        return cells.cast(pl.Int64) if whole else cells
    if cells.dtype.is_integer():
        narrow = cells.cast(pl.Int64, strict=False)
        if narrow.null_count() == cells.null_count():
            return narrow
    return (cells.to_physical() if cells.dtype == pl.Duration else cells).cast(pl.String)


def _coded(table: Table, cells: pl.Series, quotes: str) -> tuple[Ints, Ints, pl.Series]:
    """What `from_pairs` takes. Only a file's text is tidied: a frame's is as its owner made it."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        raise table.error(f"{cells.dtype} values cannot be items.", cells.name)
    codes, values = distinct(_plain(cells))
    if values.dtype == pl.String and (quotes or table.row_numbers is not None):
        return codes, *items_in_text(values, codes[codes >= 0], table.place(cells.name), quotes)
    return codes, np.arange(len(values), dtype=np.int32), values
