"""The one place where a column's type is decided, and where new rows are read by that type."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from induce.core.arrays import Floats
from induce.core.errors import InputError, listing, plural, shown, suggestion, warn
from induce.core.frames import factorize
from induce.formats import categories
from induce.formats.dates import are_dates_in_digits, may_be_dates, read_clock, read_dates
from induce.formats.decimals import Decimals
from induce.formats.identifiers import is_identifier
from induce.formats.numbers import (
    CURRENCY,
    UNKNOWN,
    Numbers,
    is_currency,
    is_missing,
    read_numbers,
    read_plain,
)
from induce.formats.table import Table, examples

Kind = Literal["number", "category", "date", "text", "ignored"]

MOSTLY = 0.9  # the share of numbers, or of dates, that makes the other cells strays
FEW_VALUES = 12  # 1, 2, 3, "4+" are categories
FEW_WORDS = 3  # for a missing number, such as "unknown" and "refused"
CLOCK = "h:mm:ss in seconds"  # the unit of times of day and of durations


@dataclass(frozen=True)
class Column:
    """How a column was read, so that new rows can be read alike."""

    name: str
    kind: Kind
    why: str = ""  # it is left out
    style: str | None = None  # the decimal mark, or the order of day and month
    unit: str = ""
    categories: tuple[str, ...] = ()
    spellings: tuple[tuple[str, int | None], ...] = ()
    size: float = 0.0  # of the numbers, roughly, by which a change of scale shows
    formatted: bool = False  # the numbers were more than plain digits


class Typed(NamedTuple):
    column: Column
    values: pl.Series  # numbers, datetimes, an Enum, or else the cells as they are


def checked_kinds(table: Table, types: Mapping[str, str] | None) -> dict[str, Kind]:
    """A user's overrides, by the table's own names."""
    if not isinstance(types, Mapping | None):
        raise InputError(f"types must map columns to their types, not be {shown(types)}.")
    kinds = {kind: kind for kind in get_args(Kind)}
    for kind in (types or {}).values():
        if (text := str(kind)) not in kinds:
            raise InputError(f"There is no column type {shown(text)}. {suggestion(text, kinds)}")
    return {table.find(name, "to give a type"): kinds[kind] for name, kind in (types or {}).items()}


class ColumnReader:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.decimals = Decimals(table)

    def decide(self, name: str, kind: Kind | None = None) -> Typed:
        """Read a column as `kind`, or as what its cells show it to be."""
        cells = self._cells(name)
        if kind in ("text", "ignored"):
            return Typed(Column(name, kind, "as asked"), cells)
        if kind is None and (cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object)):
            return Typed(Column(name, "ignored", "not plain values"), cells)
        if (
            kind is None
            and (cells.dtype == pl.String or cells.dtype.is_numeric())
            and are_dates_in_digits(cells)
        ):
            warn(
                f"{self.table.place(name)}: read as dates "
                "(YYYYMMDD, or a spreadsheet's count of days)."
            )
            kind = "date"
        if kind != "category":
            if kind != "date" and (typed := self._numbers(cells, kind is not None, None)):
                return typed
            if kind != "number" and (typed := self._dates(cells, kind is not None, None)):
                return typed
        if kind is None and (column := _too_varied(cells)):
            return Typed(column, cells)
        return self._categories(cells)

    def read_as(self, name: str, column: Column) -> pl.Series:
        """A number or date column, as training read it."""
        read = self._numbers if column.kind == "number" else self._dates
        typed = read(self._new_cells(name), True, column)
        assert typed is not None
        return typed.values

    def codes_as(self, name: str, column: Column) -> Floats:
        """A category column as indices of the learned categories."""
        codes, texts, _ = factorize(_as_text(self._new_cells(name)))
        index = categories.Matcher(column.categories, column.spellings).index
        return np.array([*map(index, texts), None], np.float64).take(codes)

    def _new_cells(self, name: str) -> pl.Series:
        cells = self._cells(name)
        if cells.null_count() == len(cells) >= 10:  # more than a gap in a row or two
            warn(f"{self.table.place(name)}: it had values in training, but here it is empty.")
        return cells

    def _cells(self, name: str) -> pl.Series:
        cells = self.table.cells(name)
        if cells.dtype in (pl.String, pl.Categorical, pl.Null) and not self.table.separator:
            return cells.cast(pl.String).str.strip_chars()
        return cells

    def _numbers(self, cells: pl.Series, insist: bool, learned: Column | None) -> Typed | None:
        if cells.dtype.is_numeric():
            numbers = Numbers(cells)
        elif cells.dtype in (pl.Time, pl.Duration):
            seconds = cells.cast(pl.Duration("us")).dt.total_seconds(fractional=True)
            numbers = Numbers(seconds, unit=CLOCK)
        elif not insist and (cells.dtype != pl.String or not _mostly_figures(cells)):
            return None
        else:
            cells = _as_text(cells)
            numbers = self._read_numbers(cells, insist, learned)
            if not self._accept(cells, numbers.values, "number", insist, learned):
                return None
            if not insist and _are_codes(cells, numbers.values):
                return None
            cure = "--decimal '.' or --decimal ','"
            self._refuse_unclear(cells, numbers.unclear, "the decimal mark", cure)
        values = self._finite(numbers.values)
        column = Column(cells.name, "number", style=numbers.decimal, unit=numbers.unit)
        column = replace(column, size=_size(values), formatted=numbers.formatted)
        if learned and values.count() and not _same_scale(column, learned):
            now, then = (shown(c.unit) if c.unit else "absent" for c in (column, learned))
            problem = f"the unit is {now}, but was {then} in training."
            raise self.table.error(f"{problem} Write the numbers as they were then.", cells.name)
        return Typed(column, values)

    def _read_numbers(self, cells: pl.Series, insist: bool, learned: Column | None) -> Numbers:
        written = self.table.written(cells)
        if (numbers := read_plain(written)) is None:
            if (seconds := read_clock(cells)) is not None:
                return Numbers(seconds, unit=CLOCK)
            mark = self.decimals.mark_for(written, learned.style if learned else None)
            numbers = read_numbers(written, mark)
        values = numbers.values
        if self.table.stored is not None:
            stored = self.table.stored[cells.name]
            fits = values.is_not_null() | (numbers.unit == "%")
            values = stored.zip_with(stored.is_not_null() & fits, values)
        if insist and values.null_count() > cells.null_count():
            truths = cells.str.to_lowercase().replace_strict({"true": 1, "false": 0}, default=None)
            values = values.fill_null(truths)
        return numbers._replace(values=values)

    def _finite(self, values: pl.Series) -> pl.Series:
        if not values.dtype.is_float() or values.is_finite().all():
            return values
        if len(infinite := values.is_infinite().arg_true()):
            place = self.table.place(values.name, infinite[0])
            warn(f"{place}: infinity is read as missing ({plural(len(infinite), 'row')}).")
        return values.set(~values.is_finite().fill_null(True), None)

    def _dates(self, cells: pl.Series, insist: bool, learned: Column | None) -> Typed | None:
        if cells.dtype in (pl.Date, pl.Datetime):
            return Typed(Column(cells.name, "date"), cells.dt.epoch("us").cast(pl.Datetime("us")))
        if not insist and (cells.dtype != pl.String or not may_be_dates(cells)):
            return None
        cells = _as_text(cells)
        given = self.table.reading.get("date_order") or (learned.style if learned else None)
        dates = read_dates(cells, given)
        if given and dates.order not in (None, given):
            warn(f"{self.table.place(cells.name)}: these dates are {dates.order}, not {given}.")
        if not self._accept(cells, dates.values, "date", insist, learned):
            return None
        cure = "--date-order dmy, mdy or ymd"
        self._refuse_unclear(cells, dates.unclear, "the order of day and month", cure)
        return Typed(Column(cells.name, "date", style=dates.order or given), dates.values)

    def _refuse_unclear(
        self, cells: pl.Series, unclear: pl.Series | None, what: str, cure: str
    ) -> None:
        if unclear is not None:
            i = int(unclear.arg_true()[0])
            problem = f"{shown(cells[i])} can be read in two ways, and nothing settles {what}."
            raise self.table.error(f"{problem} Add {cure}.", cells.name, i)

    def _accept(
        self, cells: pl.Series, values: pl.Series, kind: Kind, insist: bool, learned: Column | None
    ) -> bool:
        """Whether the column is of this kind, given the cells that are not: the strays.

        A stray word is a missing value. A stray with digits means something, so it is an error.
        """
        n_read = len(values) - values.null_count()
        if values.null_count() == cells.null_count():
            return insist or n_read > 0
        failed = (values.is_null() & cells.is_not_null()).arg_true()
        rows = failed.filter(~is_missing(cells.gather(failed)))
        strays = cells.gather(rows)
        figures = strays.str.contains(r"\d").arg_true()
        if not insist and not _are_strays(strays, values):
            if n_read > len(strays) and values.n_unique() > FEW_VALUES and not _too_varied(cells):
                warn(
                    f"{self.table.place(cells.name, rows[0])}: {examples(strays)} among {kind}s "
                    f"({plural(len(rows), 'row')}) makes the column categories. "
                    f"--type {cells.name}={kind} reads such cells as missing."
                )
            return False
        if not len(strays):
            return True
        forced = insist and not learned
        if (len(figures) and not forced) or (insist and not n_read and len(strays) > 1):
            i = int(rows[int(figures[0]) if len(figures) else 0])
            cure = (
                f"In training the column held {kind}s. Correct the cell, or empty it."
                if learned
                else f"Correct it; or add --type {cells.name}={kind} to read such cells as "
                f"missing, or --type {cells.name}=category."
            )
            cure = "Nor is any other cell." if forced else cure
            raise self.table.error(f"{shown(cells[i])} is not a {kind}. {cure}", cells.name, i)
        place, words = self.table.place(cells.name, rows[0]), examples(strays)
        warn(f"{place}: {words} among {kind}s is read as missing ({plural(len(rows), 'row')}).")
        return True

    def _categories(self, cells: pl.Series) -> Typed:
        if isinstance(cells.dtype, pl.Enum):
            return Typed(
                Column(cells.name, "category", categories=tuple(cells.dtype.categories)), cells
            )
        texts = _as_text(cells)
        counts = dict(texts.drop_nulls().alias("text").value_counts().iter_rows())
        found = categories.find_categories(counts)
        respelt = {t: found.names[i] for t, i in found.spellings.items() if i is not None}
        if respelt:
            text, name = next(iter(respelt.items()))
            more = f", and {len(respelt) - 1} more spellings likewise" if len(respelt) > 1 else ""
            warn(f"{self.table.place(cells.name)}: {shown(text)} is read as {shown(name)}{more}.")
        if found.kept_apart:
            apart = listing(found.kept_apart)
            warn(
                f"{self.table.place(cells.name)}: {apart} differ only in case, and are kept apart. "
                "If they mean the same, spell them alike in the table."
            )
        column = Column(
            cells.name, "category", categories=found.names, spellings=tuple(found.spellings.items())
        )
        return Typed(column, texts.replace(respelt).cast(pl.Enum(found.names), strict=False))


def _are_strays(others: pl.Series, values: pl.Series) -> bool:
    """Whether the cells that gave no value are exceptions, and not signs of another kind."""
    n_read, n_values = values.count(), values.drop_nulls().n_unique()
    if not n_read or not len(others):
        return n_read > 0
    if not others.str.contains(r"\d").any():
        if n_values > FEW_VALUES and others.n_unique() <= FEW_WORDS:
            return True
        if n_values > 2 and others.str.contains(UNKNOWN).all():
            return True
    if len(others) > 2 * others.n_unique() and n_values < FEW_VALUES:
        return False
    return n_read >= MOSTLY * (n_read + len(others)) or (len(others) == 1 and n_read >= 3)


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.Series(
            cells.name, [None if c is None else str(c) for c in cells.to_list()], pl.String
        )
    return cells.cast(pl.String)


def _mostly_figures(cells: pl.Series) -> bool:
    """A cheap test that spares most text columns the full reading of numbers."""
    sample = cells.gather_every(1 + len(cells) // 200)
    if sample.cast(pl.Float64, strict=False).null_count() == sample.null_count():
        return True
    sample = sample.filter(~is_missing(sample))
    figure = rf"^\W{{0,3}}({CURRENCY}\W*)?\d"
    return any(2 * s.str.contains(figure).sum() >= len(s) for s in (sample, sample.unique()))


def _size(values: pl.Series) -> float:
    sample = values.cast(pl.Float64).drop_nulls().to_numpy()[:: 1 + len(values) // 10_000]
    mean = float(abs(sample / max(1, len(sample))).sum())
    return float(f"{mean:.0e}") if math.isfinite(10 * mean) else 0.0


def _same_scale(new: Column, learned: Column) -> bool:
    """A bare number is taken to have the other table's unit, unless its size speaks against it.

    So 0.6 matches 60%, as in a workbook, and 60 does not.
    """
    if new.unit == learned.unit or (new.unit and learned.unit):
        return new.unit == learned.unit
    if is_currency(new.unit or learned.unit):
        return True
    if new.unit:
        return new.unit == "%" and not learned.size > 10 * new.size > 0
    return new.size <= 10 * learned.size


def _are_codes(cells: pl.Series, values: pl.Series) -> bool:
    """Digits that a number would not keep: postal codes with a leading zero, long keys."""
    if not (values == values.floor()).all():
        return False
    if cells.str.contains(r"^[0-9]{16,}$").any():
        return True
    return bool(cells.str.contains(r"^0[0-9]{2,}$").any())


def _nearly_unique(n_values: int, n_rows: int) -> bool:
    return (n_values > 20 and 2 * n_values > n_rows) or 8 <= n_values == n_rows


def _too_varied(cells: pl.Series) -> Column | None:
    """Free text, and categories that hardly ever recur."""
    texts = _as_text(cells).drop_nulls()
    values = texts.unique()
    if len(values) < 8:
        return None
    n_rows = len(texts) - int(texts.is_in(categories.MISSING).sum())
    words = np.mean(texts.head(1000).str.count_matches(r"\S+").to_numpy())
    unique = _nearly_unique(len(values) - int(values.is_in(categories.MISSING).sum()), n_rows)
    if (unique and words >= 3) or (words >= 8 and len(values) > 100):
        return Column(cells.name, "text", "free text")
    return Column(cells.name, "ignored", "nearly unique") if unique else None


def fit_to_learn(typed: Typed) -> Column:
    """The column, or the same as ignored if it is empty or only tells rows apart."""
    column, values = typed
    if column.kind in ("text", "ignored"):
        return column
    if values.null_count() == len(values):
        return Column(column.name, "ignored", "no values")
    if column.kind == "number" and not column.unit and is_identifier(values):
        return Column(column.name, "ignored", "an identifier")
    return column
