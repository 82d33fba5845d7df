"""A table that gives items the names to show them by."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import polars as pl

from induce.core.errors import listing, plural, shown, warn
from induce.core.files import PathLike
from induce.formats.documents import Document, stem_of
from induce.formats.source import Reading
from induce.formats.table import Table, name_key
from induce.formats.tables import open_table

_LABEL_COLUMNS = ("name", "label", "title")


def read_labels(
    path: PathLike, column: str | None, documents: Sequence[Document], reading: Reading
) -> list[str | None]:
    """Each item's label, or None if the table has none for it.

    The keys are the column that matches most items. The labels are `column`, or else the one
    called name, label or title, or else the first of those with the most different values.
    """
    table = open_table(path, reading)
    cells = {name: _texts(table, name) for name in table.names}
    keys = [_keys_of(document) for document in documents]
    rows = {name: _rows_of(keys, texts) for name, texts in cells.items()}
    key = max(rows, key=lambda name: sum(map(bool, rows[name])))
    if not any(rows[key]):
        raise table.error(
            f"no column names the files or records, such as {shown(documents[0].name)}."
        )
    others = [name for name in table.names if name != key]
    if not others:
        raise table.error("it needs two columns, of files and of labels. Put a tab between them.")
    if column is None:
        called = [name for wanted in _LABEL_COLUMNS for name in others if name_key(name) == wanted]
        column = called[0] if called else max(others, key=lambda name: len(set(cells[name][1:])))
    texts = cells[table.find(column, "of labels")]
    labels: list[str | None] = []
    for document, found in zip(documents, rows[key], strict=True):
        if len(given := list(dict.fromkeys(texts[i] for i in found if texts[i]))) > 1:
            raise table.error(f"{shown(document.name)} has the labels {listing(given)}. Keep one.")
        labels.append(given[0] if given else None)
    if lacking := [d.name for d, label in zip(documents, labels, strict=True) if label is None]:
        warn(f"{table.name}: no label for {plural(len(lacking), 'item')}: {listing(lacking)}.")
    return labels


def _texts(table: Table, name: str) -> list[str]:
    """The header comes first. With only text in a table, it may well be a row like the rest."""
    cells = table.cells(name).cast(pl.String).fill_null("").str.strip_chars()
    return [name if table.has_header else "", *cells]


def _parts(path: str) -> tuple[str, ...]:
    return PureWindowsPath(path.casefold()).parts  # which takes both kinds of slash


def _keys_of(document: Document) -> list[tuple[str, ...]]:
    """What a table may call an item, the most exact first."""
    parts = _parts(str(Path(document.path).absolute()))
    of_file = [parts[i:] for i in range(len(parts))]
    of_file += [(parts[-1].removesuffix(".gz"),), _parts(stem_of(document.path))]
    headers = [header for header in document.headers[:1] if header]
    of_record = [_parts(text) for header in headers for text in (header, header.split()[0])]
    return [*of_record, _parts(document.name)] if document.is_record else of_file + of_record


def _rows_of(keys: Sequence[Sequence[tuple[str, ...]]], texts: Sequence[str]) -> list[list[int]]:
    """For each item, the rows that name it. Failing all else, their folders are left aside."""
    exact: dict[tuple[str, ...], list[int]] = {}
    loose: dict[tuple[str, ...], list[int]] = {}
    for i, text in enumerate(texts):
        if parts := _parts(text.removeprefix(">")):
            exact.setdefault(parts, []).append(i)
            loose.setdefault(_parts(stem_of(parts[-1])), []).append(i)
    return [
        next((rows[key] for rows in (exact, loose) for key in own if key in rows), [])
        for own in keys
    ]
