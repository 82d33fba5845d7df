"""The one place where a column's type is decided, and where new rows are read by that type."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from induce.core.arrays import Floats
from induce.core.errors import InputError, listing, plural, shown, suggestion, warn
from induce.core.frames import factorize
from induce.formats import categories
from induce.formats.dates import are_dates_in_digits, may_be_dates, read_dates
from induce.formats.numbers import is_missing, read_numbers, shown_mark
from induce.formats.table import Table, examples

Kind = Literal["number", "category", "date", "text", "ignored"]

MOSTLY = 0.9  # the share of numbers, or of dates, that makes the other cells strays
FEW_VALUES = 12  # 1, 2, 3, "4+" are categories
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(index|row_?(number|id))$)|[a-z]I[dD]$")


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


class Typed(NamedTuple):
    column: Column
    values: pl.Series  # numbers, datetimes, an Enum, or else the cells as they are


def checked_kinds(table: Table, types: Mapping[str, str] | None) -> dict[str, Kind]:
    """A user's overrides, by the table's own names."""
    kinds = {kind: kind for kind in get_args(Kind)}
    for kind in (types or {}).values():
        if (text := str(kind)) not in kinds:
            raise InputError(f"There is no column type {shown(text)}. {suggestion(text, kinds)}")
    return {table.find(name, "to give a type"): kinds[kind] for name, kind in (types or {}).items()}


class ColumnReader:
    def __init__(self, table: Table) -> None:
        self.table = table

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the table as a whole shows, or was said to have."""
        table = self.table
        if given := table.reading.get("decimal"):
            return given
        rows = max(10, 100_000 // table.frame.width)
        texts = [cells.head(rows) for cells in table.frame if cells.dtype == pl.String]
        return shown_mark(pl.concat(texts)) if texts else None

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
        typed = read(self._cells(name), True, column)
        assert typed is not None
        return typed.values

    def codes_as(self, name: str, column: Column) -> Floats:
        """A category column as indices of the learned categories."""
        cells = self._cells(name)
        codes, texts, _ = factorize(_as_text(cells))
        index = categories.Matcher(column.categories, column.spellings).index
        if cells.dtype.is_numeric():  # a reader of numbers has lost the zeros of 007
            numbers = pl.Series(column.categories, dtype=pl.String).cast(pl.Float64, strict=False)
            spelt = dict(zip(_as_text(numbers), column.categories, strict=True))
            texts = [text if text in column.categories else spelt.get(text, text) for text in texts]
        return np.array([*map(index, texts), None], np.float64).take(codes)

    def _cells(self, name: str) -> pl.Series:
        cells = self.table.cells(name)
        if cells.dtype in (pl.String, pl.Categorical, pl.Null) and not self.table.separator:
            return cells.cast(pl.String).str.strip_chars()
        return cells

    def _numbers(self, cells: pl.Series, insist: bool, learned: Column | None) -> Typed | None:
        column = Column(cells.name, "number")
        if cells.dtype.is_numeric():
            return Typed(column, self._finite(cells))
        if cells.dtype in (pl.Time, pl.Duration):
            return Typed(column, cells.cast(pl.Duration("us")).dt.total_seconds(fractional=True))
        if not insist and (cells.dtype != pl.String or not _mostly_figures(cells)):
            return None
        cells = _as_text(cells)
        given = self._decimal_for(cells, learned.style if learned else None)
        numbers = read_numbers(cells, given)
        if not self._accept(cells, numbers.values, "number", insist, learned):
            return None
        if not insist and _are_codes(cells, numbers.values):
            return None
        self._refuse_unclear(
            cells, numbers.unclear, "the decimal mark", "--decimal . or --decimal ,"
        )
        if learned and numbers.unit and learned.unit and numbers.unit != learned.unit:
            problem = (
                f"the unit is {shown(numbers.unit)}, but was {shown(learned.unit)} in training."
            )
            raise self.table.error(problem, cells.name)
        column = replace(column, style=numbers.decimal or given, unit=numbers.unit)
        return Typed(column, self._finite(numbers.values))

    def _decimal_for(self, cells: pl.Series, learned: str | None) -> str | None:
        """How to read 1,234 or 1.234 if the column's other cells do not tell."""
        separator, commas = self.table.separator, cells.str.contains(",", literal=True).any()
        if separator == "," and not commas:
            return self.table.reading.get("decimal") or "."
        if self.decimal:
            return self.decimal
        if separator == ";":  # which is chosen to leave the comma free for decimals
            return None if commas and learned == "." else learned
        return learned or ("." if separator == "," or not commas else None)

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
        cure = "--date-order dmy or --date-order mdy"
        self._refuse_unclear(cells, dates.unclear, "the order of day and month", cure)
        return Typed(Column(cells.name, "date", style=dates.order or given), dates.values)

    def _refuse_unclear(
        self, cells: pl.Series, unclear: pl.Series | None, what: str, cure: str
    ) -> None:
        if unclear is not None:
            i = int(unclear.arg_true()[0])
            problem = f"{shown(cells[i])} can be read in two ways, and nothing shows {what}."
            raise self.table.error(f"{problem} Add {cure}", cells.name, i)

    def _accept(
        self, cells: pl.Series, values: pl.Series, kind: Kind, insist: bool, learned: Column | None
    ) -> bool:
        """Whether the column is of this kind, given the cells that are not: the strays.

        A stray word is a missing value. A stray with digits means something, so it is an error.
        """
        n_read = len(values) - values.null_count()
        failed = (values.is_null() & cells.is_not_null()).arg_true()
        rows = failed.filter(~is_missing(cells.gather(failed)))
        strays = cells.gather(rows)
        if not insist:
            lone = len(strays) == 1 and n_read >= 3
            if not n_read or (n_read < MOSTLY * (n_read + len(strays)) and not lone):
                return False
            if len(strays) > 2 * strays.n_unique() and values.n_unique() <= FEW_VALUES:
                return False
        if not len(strays):
            return True
        figures = strays.str.contains(r"\d").arg_true()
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
                f"{self.table.place(cells.name)}: {apart} differ only in case, and are kept apart."
            )
        if cells.dtype == pl.Boolean:  # as a database holds them
            found.spellings.update({str(int(n == "true")): i for i, n in enumerate(found.names)})
        column = Column(
            cells.name, "category", categories=found.names, spellings=tuple(found.spellings.items())
        )
        return Typed(column, texts.replace(respelt).cast(pl.Enum(found.names), strict=False))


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
    return bool(2 * sample.str.contains(r"^\W{0,3}\d").sum() >= len(sample))


def _are_codes(cells: pl.Series, values: pl.Series) -> bool:
    """Digits that a number would not keep: postal codes with a leading zero, long keys."""
    if not (values == values.floor()).all():
        return False
    if cells.str.contains(r"^[0-9]{16,}$").any():
        return True
    return bool(cells.str.contains(r"^0[0-9]{3,}$").any())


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
    if column.kind == "number" and _is_identifier(values):
        return Column(column.name, "ignored", "an identifier")
    return column


def _is_identifier(values: pl.Series) -> bool:
    """Whole numbers that count the rows, or that are many and are named as a key."""
    head, named = values.head(20), _IDENTIFIER.search(values.name)
    counting = head[0] in (0, 1) and (head.diff() == 1).sum() == 19
    if not (named or counting) or not (values == values.floor()).all():
        return False
    distinct = values.n_unique()
    return distinct == len(values) or bool(named and distinct > 20)
