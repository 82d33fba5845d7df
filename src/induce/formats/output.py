"""Writing a result table."""

import gzip
import io
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from induce.core.errors import InputError
from induce.core.files import PathLike, replacing

ROWS = 1 << 18  # that are turned into text at a time

# What a spreadsheet would run as a formula. A signed number, or a sign alone, is harmless.
# A formula that already has apostrophes gets one more, so that different texts stay different.
_FORMULA = r"^'*\s*([=@]|[+-]\s*\S)"


def _defused(texts: pl.Series) -> pl.Series:
    risky = (
        texts.str.contains(_FORMULA)
        & texts.str.replace(",", ".").cast(pl.Float64, strict=False).is_null()
    )
    return ("'" + texts).zip_with(risky.fill_null(False), texts).alias(texts.name)


def _joined(lists: pl.Series) -> pl.Series:
    """A cell is then itself a line of CSV."""
    text = pl.element().cast(pl.String)
    quoted = '"' + text.str.replace_all('"', '""', literal=True) + '"'
    each = pl.when(text.str.contains('[,"]')).then(quoted).otherwise(text)
    return lists.list.eval(each).list.join(", ")


def to_csv(frame: pl.DataFrame, separator: str = ",", header: bool = True) -> bytes:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    names = _defused(pl.Series(frame.columns))
    buffer = io.BytesIO()
    try:
        columns = [
            _defused(c.cast(pl.String)) if c.dtype in (pl.String, pl.Enum, pl.Categorical) else c
            for c in (_joined(c) if c.dtype == pl.List else c for c in frame)
        ]
        pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv(
            buffer, separator=separator, include_header=header
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"The result cannot be written as CSV ({error}). Use --out with .parquet."
        ) from None
    return buffer.getvalue()


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """As Parquet or TSV if the name says so, or else as CSV; gzipped if it ends in .gz."""
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods", ".arff", ".json"):
        raise InputError(f"{path}: tables are written as .csv, .tsv or .parquet, not {suffix}.")
    with replacing(path) as file, ExitStack() as stack:
        out: Any = file
        if name.endswith(".gz"):
            out = stack.enter_context(gzip.GzipFile("", "wb", 6, file))
        if suffix == ".parquet":
            frame.write_parquet(buffer := io.BytesIO())
            out.write(buffer.getbuffer())
            return
        for start in range(0, max(len(frame), 1), ROWS):
            out.write(
                to_csv(frame.slice(start, ROWS), "\t" if suffix == ".tsv" else ",", not start)
            )
