"""From a table's typed columns to the matrix that a learner takes."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from induce.core.arrays import Floats
from induce.core.errors import listing, plural, warn
from induce.core.features import WHOLE_TEXT, DatePart, Feature
from induce.core.frames import UNSEEN
from induce.formats.columns import Column, ColumnReader, Typed
from induce.formats.table import Table, examples
from induce.workflows.texts import text_matrix
from induce.workflows.words import Entries, count_words, entries_of

if TYPE_CHECKING:
    from induce.core.matrix import Matrix

_PARTS: dict[DatePart, Callable[[pl.Series], pl.Series]] = {
    "date": lambda dates: dates.dt.epoch("s"),
    "year": lambda dates: dates.dt.year(),
    "month": lambda dates: dates.dt.month(),
    "day": lambda dates: dates.dt.day(),
    "weekday": lambda dates: dates.dt.weekday(),
    "hour": lambda dates: dates.dt.hour(),
}


def features_of(typed: Typed, for_vectors: bool) -> list[Feature]:
    """A date gives itself, and each of its parts that varies.

    In a vector the year stands for the date. The whole date would follow from the other parts in
    training, and contradict them in any later row.
    """
    column, values = typed
    if column.kind == "category":
        return [Feature(column.name, column.categories, spellings=column.spellings)]
    if column.kind == "date":
        parts = [p for p in list(_PARTS)[2:] if _PARTS[p](values).drop_nulls().n_unique() > 1]
        first = Feature(column.name, part="year" if for_vectors else "date")
        return [first, *(Feature(column.name, part=part) for part in parts)]
    return [Feature(column.name)]


def numbers_for(feature: Feature, values: pl.Series) -> Floats:
    values = _PARTS[feature.part](values) if feature.part else values
    return (values.to_physical() if values.dtype == pl.Enum else values).cast(pl.Float64).to_numpy()


def assemble(
    table: Table,
    width: int,
    dense: Iterable[tuple[int, Floats]],
    sparse: dict[int, str],
    words: Sequence[Entries],
) -> "Matrix":
    """By position: columns given as values, those named in the table's sparse part, and words."""
    from induce.core.matrix import as_matrix

    if table.sparse is None and not words:
        X = np.zeros((table.n_rows, width), order="F")
        for j, values in dense:
            X[:, j] = values
        return as_matrix(X)
    from scipy.sparse import csr_array

    parts: list[Any] = list(words)
    if table.sparse is not None:
        position = np.full(len(table.sparse_names), -1)
        position[[table.sparse_index[name] for name in sparse.values()]] = list(sparse)
        stored = table.sparse.tocoo()
        wanted = position[stored.col] >= 0
        data = np.where(np.isinf(stored.data), np.nan, stored.data)
        parts.append((data[wanted], stored.row[wanted], position[stored.col[wanted]]))
    for j, values in dense:
        rows = np.flatnonzero(values)
        parts.append((values[rows], rows, np.full(len(rows), j)))
    data, rows, columns = map(np.concatenate, zip(*parts, strict=True))
    return as_matrix(csr_array((data, (rows, columns)), shape=(table.n_rows, width)))


def encode_new(
    table: Table, columns: Sequence[Column], features: Sequence[Feature], used: Sequence[int]
) -> "Matrix":
    """New rows, read as the training rows were. Only the `used` features are filled in."""
    by_name = {column.name: column for column in columns}
    found = {name: table.lookup(name) for name in dict.fromkeys(f.column for f in features)}
    absent = [name for name, theirs in found.items() if theirs is None]
    if table.open_ended:
        absent = [name for name in absent if not (name[0] == "x" and name[1:].isdecimal())]
    if absent:
        advice = "" if table.has_header else " If the first row holds the names, add --header."
        raise table.error(
            f"the model needs {plural(len(absent), 'column')} that the table lacks: "
            f"{listing(absent)}. Its columns are {listing(table.names, 12)}.{advice}"
        )
    if features[0].word == WHOLE_TEXT:
        return text_matrix(table, [name for name in found.values() if name is not None])
    reader, dense, sparse = ColumnReader(table), [], {}
    read: dict[str, pl.Series] = {}
    texts: dict[str, list[int]] = {}
    for j in used:
        column, name = by_name[features[j].column], found[features[j].column]
        if name is None:
            continue
        if column.kind == "number" and name in table.sparse_index:
            sparse[j] = name
        elif column.kind == "text":
            texts.setdefault(name, []).append(j)
        elif column.kind == "category":
            dense.append((j, codes := reader.codes_as(name, column)))
            _note_new_categories(table, name, codes)
        else:
            read[name] = read[name] if name in read else reader.read_as(name, column)
            dense.append((j, numbers_for(features[j], read[name])))
    words = [
        entries_of(count_words(table.cells(name)), [features[j].word or "" for j in some], some)
        for name, some in texts.items()
    ]
    return assemble(table, len(features), dense, sparse, words)


def _note_new_categories(table: Table, name: str, codes: Floats) -> None:
    if len(rows := np.flatnonzero(codes == UNSEEN)):
        values = examples(table.cells(name).gather(rows))
        warn(
            f"{table.place(name, int(rows[0]))}: training never met {values} "
            f"({plural(len(rows), 'row')}). Such a value is none of the known categories."
        )
