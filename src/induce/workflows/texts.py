"""Whole texts as the rows of a matrix, so that they go through folds as any other rows do.

Column j of a row holds its byte j, plus one.
"""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from induce.formats.columns import ColumnReader, Kind
from induce.formats.table import Table

if TYPE_CHECKING:
    from induce.core.matrix import Matrix


def text_columns(reader: ColumnReader, names: Sequence[str], kinds: dict[str, Kind]) -> list[str]:
    """Those typed as text; or else those of free text; or else the one with the most to read.

    Sequences and short names have too few words to pass for free text.
    """
    table = reader.table
    if asked := [name for name in names if kinds.get(name) == "text"]:
        return asked
    free = [name for name in names if name not in kinds and name in table.frame]
    binary = [name for name in free if table.cells(name).dtype == pl.Binary]
    words = [n for n in free if table.cells(n).dtype in (pl.String, pl.Categorical, pl.Enum)]
    found = {name: reader.decide(name).column.kind for name in words}
    if prose := [name for name in free if found.get(name) == "text" or name in binary]:
        return prose
    sizes = {
        name: int(table.cells(name).cast(pl.String).unique().str.len_bytes().sum())
        for name, kind in found.items()
        if kind in ("category", "ignored")
    }
    return [max(sizes, key=sizes.__getitem__)] if any(sizes.values()) else []


def text_matrix(table: Table, names: Sequence[str]) -> "Matrix":
    """Each row's cells, a line each."""
    from induce.core.matrix import sparse_view

    rows = zip(*(_as_bytes(table.cells(name)) for name in names), strict=True)
    texts = [b"\n".join(filter(None, cells)) for cells in rows]
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    indptr = np.r_[0, lengths.cumsum()]
    places = np.arange(indptr[-1]) - indptr[:-1].repeat(lengths)
    values = np.frombuffer(b"".join(texts), np.uint8) + 1.0
    return sparse_view((len(texts), int(lengths.max(initial=1))), values, indptr, places)


def _as_bytes(cells: pl.Series) -> list[bytes | None]:
    """Without what depends on how the table was saved: line ends, outer spaces, Unicode forms."""
    if cells.dtype != pl.Binary:
        cells = cells.cast(pl.String).str.normalize("NFKC").str.strip_chars()
        cells = cells.str.replace_all("\r\n", "\n", literal=True)
    return cells.cast(pl.Binary).to_list()


def texts_of(X: "Matrix") -> list[bytes]:
    text, ends = (X.doubles - 1).astype(np.uint8).tobytes(), X.indptr.tolist()
    return [text[start:end] for start, end in itertools.pairwise(ends)]
