"""Tables whose columns make the items: by being marked, or as column=value."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from induce.core.arrays import Flags, Floats, Ints
from induce.core.errors import plural, reasons, warn
from induce.core.explain.text import moment, number
from induce.formats.basket_names import BASKET
from induce.formats.categories import MISSING
from induce.formats.columns import CLOCK, Column, ColumnReader, Kind, Typed, fit_to_learn
from induce.formats.identifiers import is_named_as_key
from induce.formats.table import Table, examples
from induce.itemsets.baskets import Baskets, from_pairs, starts_of
from induce.itemsets.items import distinct

MARKS = {"1", "1.0", "true", "t", "x", "✓", "✔"}
BLANKS = {"0", "0.0", "false", "f", "-", *(word.lower() for word in MISSING)}
YES, NO = {"yes", "y"}, {"no", "n"}  # in a survey, "no" is an answer too
FEW_NUMBERS = 6  # values, such as a scale of 1 to 5, which are not binned


class Items(NamedTuple):
    names: list[str]
    rows: Ints
    codes: Ints  # of the name that each of those rows has


def read_attributes(
    table: Table, columns: Sequence[str], kinds: Mapping[str, Kind], one_hot: bool | None, bins: int
) -> Baskets:
    """`one_hot` is None to let the cells decide. `columns` may include sparse ones."""
    reader = ColumnReader(table)
    as_dense = kinds.keys() | (set() if one_hot else _well_filled(table))
    dense = [name for name in columns if name not in table.sparse_index or name in as_dense]
    sparse = set(columns) - set(dense)
    marks = {name: _marks(table.cells(name), bool(one_hot)) for name in dense if name not in kinds}
    flags = {name: rows for name, rows in marks.items() if rows is not None}
    others = _usable(
        reader, [name for name in marks if name not in flags], bool(flags or sparse or kinds)
    )
    present = {} if one_hot is False else _present(flags, others, len(sparse), bool(one_hot))
    values = {name: typed for name, typed in others.items() if name not in present}
    values |= {name: reader.decide(name, "category") for name in flags if name not in present}
    values |= {
        name: reader.decide(name, kind)
        for name, kind in kinds.items()
        if name in dense and kind not in ("text", "ignored")
    }
    binned = {
        name
        for name, (_, cells) in values.items()
        if cells.dtype != pl.Enum and cells.drop_nulls().n_unique() > max(bins, FEW_NUMBERS)
    }
    parts = [
        *_sparse_items(table, sparse),
        *(_marked_item(name, rows) for name, rows in present.items()),
        *(
            _value_items(typed, bins if n in binned else table.n_rows)
            for n, typed in values.items()
        ),
    ]
    if not parts:
        raise table.error("every column is left out.")
    return _baskets(table, parts).described(
        how_read(len(present) + len(sparse), len(values), len(binned), bins)
    )


def how_read(n_marked: int, n_valued: int = 0, n_binned: int = 0, bins: int = 0) -> str:
    how = [f"{plural(n_marked, 'column')} marking an item each"] * (n_marked > 0)
    how += [f"{plural(n_valued, 'column')} as column=value"] * (n_valued > 0)
    ranges = f", with {n_binned:,} of them cut into {bins} ranges" * (n_binned > 0)
    return f"one basket a row: {' and '.join(how)}{ranges}"


def _usable(reader: ColumnReader, names: list[str], has_more: bool) -> dict[str, Typed]:
    typed = {name: reader.decide(name) for name in names}
    unused = {name: why for name in names if (why := _why_unused(typed[name]))}
    if unused:
        table, left_out = reader.table, reasons(unused)
        if len(unused) == len(names) and not has_more:
            raise table.error(
                f"no column gives items. Left out: {left_out}. See --form and --type."
            )
        warn(f"{table.name}: left out {left_out}.")
    return {name: typed[name] for name in names if name not in unused}


def _marked_item(name: str, marks: Flags) -> Items:
    rows = np.flatnonzero(marks).astype(np.int32)
    return Items([name], rows, np.zeros_like(rows))


def _baskets(table: Table, parts: list[Items]) -> Baskets:
    names = pl.Series([name for part in parts for name in part.names], dtype=pl.String)
    if len(twice := names.filter(names.is_duplicated())):
        raise table.error(f"two columns give the item {examples(twice)}. Rename one.")
    firsts = np.cumsum([0, *(len(part.names) for part in parts)])
    rows = np.concatenate([part.rows for part in parts])
    codes = [part.codes + np.int32(first) for part, first in zip(parts, firsts, strict=False)]
    return from_pairs(table.n_rows, rows, np.concatenate(codes), *distinct(names))


def _marks(cells: pl.Series, insist: bool) -> Flags | None:
    """The rows that are ticked, if the column holds only ticks and blanks."""
    if cells.dtype == pl.Boolean:
        return (cells.fill_null(False) if cells.has_nulls() else cells).to_numpy()
    if cells.dtype.is_numeric():
        values = cells.to_numpy() if cells.dtype.is_integer() else cells.cast(pl.Float64).to_numpy()
        ones: Flags = values == 1
        return ones if (ones | (values == 0) | (values != values)).all() else None
    if cells.dtype not in (pl.String, pl.Enum, pl.Categorical):
        return None
    blanks = BLANKS | (NO if insist else set())
    for some in cells[:20], cells:  # the first few rule out most columns
        words = {text: text.strip().lower() for text in some.unique().to_list() if text is not None}
        if not set(words.values()) <= MARKS | YES | blanks:
            return None
    ticked = np.zeros(len(cells), np.bool_)
    for text, word in words.items():
        if word not in blanks:
            ticked |= cells.eq_missing(text).to_numpy()
    return ticked


def _why_unused(typed: Typed) -> str:
    name, values = typed.column.name, typed.values
    keyed = BASKET.fullmatch(name) or is_named_as_key(name)
    why = fit_to_learn(typed).why
    return why or ("an identifier" if keyed and values.n_unique() == len(values) > 1 else "")


def _present(
    flags: dict[str, Flags], others: dict[str, Typed], n_sparse: int, one_hot: bool
) -> dict[str, Flags]:
    """The columns that stand for one item each, and the rows that have it."""
    numbers = {n: t.values for n, t in others.items() if t.column.kind == "number"}
    amounts = {
        name: (values > 0).fill_null(False).to_numpy()
        for name, values in numbers.items()
        if one_hot or _is_amount(values.cast(pl.Float64).to_numpy())
    }
    width, either = len(flags) + len(others) + n_sparse, flags | amounts
    if one_hot or (
        len(either) + n_sparse > 0.8 * width
        and sum(rows.mean() for rows in either.values()) < 0.5 * (len(either) + n_sparse)
    ):
        return either
    return flags if 2 * (len(flags) + n_sparse) > width else {}


def _is_amount(values: Floats) -> bool:
    """Unlike a measurement, it is mostly nothing, or else a small count. A few may be returns."""
    bought = values[values > 0]
    if len(bought) == len(values) or 20 * np.count_nonzero(values < 0) > len(values):
        return False
    return 2 * len(bought) <= len(values) or bool(
        np.median(bought) <= 3 and (bought % 1 == 0).all()
    )


def _well_filled(table: Table) -> set[str]:
    """The sparse columns that may be measurements."""
    if table.sparse is None:
        return set()
    filled = np.bincount(table.sparse.indices[table.sparse.data != 1])
    return {table.sparse_names[j] for j in np.flatnonzero(2 * filled > table.n_rows).tolist()}


def _sparse_items(table: Table, wanted: set[str]) -> Iterator[Items]:
    if table.sparse is not None and wanted:
        entries = table.sparse.tocoo()
        keep = entries.data > 0
        keep &= np.array([name in wanted for name in table.sparse_names])[entries.col]
        used, codes = np.unique(entries.col[keep], return_inverse=True)
        yield Items(
            [table.sparse_names[j] for j in used],
            entries.row[keep].astype(np.int32),
            codes.astype(np.int32),
        )


def _written(x: float, column: Column) -> str:
    if column.kind == "date":
        return str(moment(x)).removesuffix(" 00:00:00")
    if column.unit == CLOCK and x >= 0:
        return f"{int(x // 3600)}:{int(x // 60 % 60):02}:{x % 60:09.6f}".rstrip("0").rstrip(".")
    return number(x)


def _value_items(typed: Typed, bins: int) -> Items:
    column, values = typed
    rows = values.is_not_null().arg_true().to_numpy().astype(np.int32)
    values = values.drop_nulls()
    if isinstance(values.dtype, pl.Enum):
        labels, codes = values.dtype.categories.to_list(), values.to_physical().to_numpy()
    else:
        dated = values.dtype == pl.Datetime
        numbers = (values.dt.epoch("s") if dated else values).cast(pl.Float64).to_numpy()
        lows, highs = ranges(numbers, bins)
        write = partial(_written, column=column)
        labels = [
            write(a) + f"..{write(b)}" * bool(a < b) for a, b in zip(lows, highs, strict=True)
        ]
        codes = highs.searchsorted(numbers)
    return Items([f"{column.name}={label}" for label in labels], rows, codes.astype(np.int32))


def ranges(numbers: Floats, most: int) -> tuple[Floats, Floats]:
    """The least and greatest value of each bin. Bins are as equal in size as ties allow."""
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) <= most:
        return values, values
    total, stops = starts_of(counts), [0]
    for left in range(most, 1, -1):  # a value that fills several shares leaves the rest to divide
        goal = total[stops[-1]] + (total[-1] - total[stops[-1]]) / left
        stop = int(np.searchsorted(total, goal))
        stop -= int(stop - 1 > stops[-1] and goal - total[stop - 1] < total[stop] - goal)
        if stop < len(values):
            stops.append(stop)
    firsts = np.array(stops)
    return values[firsts], values[np.append(firsts[1:], len(values)) - 1]
