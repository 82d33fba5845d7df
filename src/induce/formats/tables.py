"""Reading a table in any format."""

import io
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from induce.core import frames
from induce.core.errors import InputError, warn
from induce.core.files import PathLike
from induce.formats import c45
from induce.formats.arff import looks_like_arff, read_arff
from induce.formats.columns import CLOCK, ColumnReader, Kind, Typed, checked_kinds
from induce.formats.declared import Attribute
from induce.formats.delimited import read_delimited
from induce.formats.libsvm import looks_like_libsvm, read_libsvm
from induce.formats.source import Purpose, Reading, Source, check_reading, open_source
from induce.formats.table import Table, distinct_names

MOST_DENSE_CELLS = 1 << 29

_WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(
    path: PathLike, *, types: Mapping[str, str] | None = None, **reading: Unpack[Reading]
) -> pl.DataFrame:
    """Read CSV, TSV, xlsx, Parquet, ARFF, C4.5 or LIBSVM data, gzipped or not.

    Numbers and dates are recognised, and the spellings of a category are made one. `types` maps a
    column to "number", "category", "date" or "text". A column that can be read in two ways stays
    text, with a warning. The frame is dense: give `learn` the path to keep a sparse file sparse.
    """
    table = open_table(path, reading)
    kinds, reader = checked_kinds(table, types), ColumnReader(table)
    columns = _sparse_columns(table)
    for name in dict.fromkeys([*table.frame.columns, *kinds]):
        cells = table.cells(name)
        as_text = cells.dtype == pl.String and table.row_numbers is not None
        columns[name] = (
            _typed_cells(reader, cells, kinds.get(name)) if as_text or name in kinds else cells
        )
    return pl.DataFrame([columns[name] for name in table.names])


def _typed_cells(reader: ColumnReader, cells: pl.Series, kind: Kind | None) -> pl.Series:
    try:
        return _natural(reader.decide(cells.name, kind), kind is not None)
    except InputError as error:
        if kind is not None:
            raise
        warn(f"{error} Until then, the column stays text.")
        return cells


def _natural(typed: Typed, asked: bool) -> pl.Series:
    """Integers as integers, days as dates, and categories as text unless they were asked for."""
    column, values = typed
    if column.unit == CLOCK:
        nanoseconds = (values * 1e6).round().cast(pl.Int64) * 1000
        return nanoseconds.cast(
            pl.Time if values.is_between(0, 86_399).all() else pl.Duration("ns")
        )
    if column.kind == "number" and ((values == values.floor()) & (values.abs() < 2**53)).all():
        return values.cast(pl.Int64)
    if column.kind == "date" and (values == values.dt.truncate("1d")).all():
        return values.dt.date()
    return values.cast(pl.String) if column.kind == "category" and not asked else values


def _sparse_columns(table: Table) -> dict[str, pl.Series]:
    if table.sparse is None:
        return {}
    used = np.unique(table.sparse.indices)
    if table.n_rows * len(used) > MOST_DENSE_CELLS:
        raise table.error(
            f"as a frame it would have {table.n_rows * len(used):,} cells, and the limit is "
            f"{MOST_DENSE_CELLS:,}. Give learn() the path, and it stays sparse."
        )
    zeros = pl.zeros(table.n_rows, eager=True)  # one buffer serves every empty column
    columns = {name: zeros.alias(name) for name in table.sparse_names}
    for j, values in zip(used, table.sparse[:, used].toarray(order="F").T, strict=True):
        name = table.sparse_names[j]
        columns[name] = pl.Series(name, values, nan_to_null=True)
    return columns


def open_table(table: Any, reading: Reading, purpose: Purpose = "train") -> Table:
    """From a path, or a Polars or pandas frame."""
    check_reading(reading)
    if isinstance(table, Table):
        return table
    if isinstance(table, str | os.PathLike):
        source = open_source(table, reading, purpose)
        opened = read_declared(source) or read_grid(source)
    elif frames.is_frame(table):
        opened = Table(
            "the table", table if isinstance(table, pl.DataFrame) else _from_pandas(table), reading
        )
    else:
        raise TypeError(f"Expected a path or a Polars or pandas frame, not {type(table).__name__}.")
    return with_rows(opened)


def with_rows(table: Table) -> Table:
    if not table.n_rows:
        raise table.error("there are no rows of data.")
    return table


def files_of(table: Any) -> list[PathLike]:
    """The files that make up a table. C4.5's come in a set."""
    if not isinstance(table, str | os.PathLike):
        return []
    suffixes = ".names", ".data", ".test"
    if not Path(table).name.lower().removesuffix(".gz").endswith(suffixes):
        return [table]
    return [table, *filter(None, (c45.sibling(Path(table), suffix) for suffix in suffixes))]


def is_workbook(source: Source) -> bool:
    suffixes = ".xlsx", ".xlsm", ".xls", ".ods"
    return source.suffix in suffixes or source.data.startswith(_WORKBOOK_STARTS)


def read_grid(source: Source) -> Table:
    """A workbook or delimited text, in which the table has to be found."""
    if is_workbook(source):
        from induce.formats.excel import read_workbook

        return read_workbook(source)
    return read_delimited(source)


def read_declared(source: Source) -> Table | None:
    """A format that says what its columns are; None for any other."""
    head = source.data[: 1 << 20]
    if is_workbook(source):
        return None
    if source.suffix == ".parquet" or (head.startswith(b"PAR1") and source.data.endswith(b"PAR1")):
        return _read_parquet(source)
    if source.suffix == ".arff" or looks_like_arff(head):
        return read_arff(source)
    if source.path and source.suffix == ".names":
        if (cases := c45.sibling(source.path, ".data")) is None:
            raise source.error("there is no .data file beside it.")
        return c45.read_cases(open_source(cases, source.reading), c45.read_names(source))
    if source.suffix in (".data", ".test") and (attributes := _declared_beside(source)):
        return c45.read_cases(source, attributes)
    if source.suffix in (".libsvm", ".svm") or looks_like_libsvm(head):
        return read_libsvm(source)
    if source.suffix in (".json", ".jsonl", ".ndjson"):
        raise source.error("JSON is not read. Save the table as CSV or Parquet.")
    return None


def _declared_beside(source: Source) -> list[Attribute] | None:
    if source.path and (names := c45.sibling(source.path, ".names")):
        try:
            return c45.read_names(open_source(names, source.reading))
        except InputError as error:  # many a .names file is prose
            warn(f"{error} So {source.name} is read without it.")
    return None


def _read_parquet(source: Source) -> Table:
    try:
        return Table(source.name, pl.read_parquet(io.BytesIO(source.data)), source.reading)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise source.error(f"this is not Parquet, or it is damaged ({error}).") from None


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, since Polars' own conversion needs PyArrow and refuses mixed cells."""
    names = distinct_names([str(name) for name in frame.columns], "the table")
    columns = map(_from_series, frames.columns_of(frame, range(len(names))))
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _from_series(column: Any) -> pl.Series:
    kind = frames.kind_of(column)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if column.dtype.kind in "biu" and hasattr(column.dtype, "numpy_dtype"):  # nullable
        values = pl.Series(column.to_numpy(column.dtype.numpy_dtype, na_value=False))
        return values.set(pl.Series(column.isna().to_numpy()), None)
    if column.dtype == object and {type(cell) for cell in column.dropna()} in ({bool}, {int}):
        return pl.Series(column.where(column.notna(), None).tolist(), strict=False)
    if kind != "category":
        with suppress(TypeError):  # such as Python's times of day, which are read as text
            numbers = pl.Series(frames.numbers_of(column), nan_to_null=True)
            return pl.from_epoch(numbers.cast(pl.Int64)) if kind == "date" else numbers
    codes, cells, declared = frames.factorize(column)
    texts = list(map(str, cells))
    dtype = pl.Enum(list(dict.fromkeys(texts))) if declared else pl.String
    return pl.Series([*texts, None], dtype=dtype).gather(codes)
