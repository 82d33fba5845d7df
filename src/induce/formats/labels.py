"""A table that gives items the names to show them by."""

import os
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import polars as pl

from induce.core.errors import listing, plural, shown, warn
from induce.core.files import PathLike
from induce.formats.documents import Document, stem_of
from induce.formats.source import Reading
from induce.formats.table import Table, name_key
from induce.formats.tables import open_table

_LABEL_COLUMNS = ("name", "label", "title")

Key = tuple[str, ...]  # the parts of a path


class _Way(IntEnum):
    """How a cell names an item, and what that is worth. In another case it is worth 1 less."""

    WHOLE = 10  # the end of a file's path, or a record's header or ID
    MOVED = 8  # the file's name, in another folder
    STEM = 6
    HEADER = 4  # of a file's first record
    CONVERTED = 2  # the stem, in another folder or with another extension


_LOOSE = (_Way.MOVED, _Way.CONVERTED)


class _Match(NamedTuple):
    worth: int
    rows: list[int]


def read_labels(
    path: PathLike, column: str | None, documents: Sequence[Document], reading: Reading
) -> list[str | None]:
    """Each item's label, or None if the table has none for it.

    The keys are the column that matches the items best. The labels are `column`, or else the one
    called name, label or title, or else the first of those with the most different values.
    """
    table = open_table(path, reading)
    cells = {name: _texts(table, name) for name in table.names}
    keys = [list(_keys_of(document)) for document in documents]
    matches = {name: _match(documents, keys, cells[name], Path(path).parent) for name in cells}
    worth = {name: sum(match.worth for match in found) for name, found in matches.items()}
    if not (most := max(worth.values())):
        raise table.error(
            f"no column names the files or records, such as {shown(documents[0].name)}."
        )
    if len(cells) < 2:
        raise table.error("it needs two columns, of files and of labels. Put a tab between them.")
    called = [name for wanted in _LABEL_COLUMNS for name in cells if name_key(name) == wanted]
    if column is not None:
        called = [column := table.find(column, "of labels")]
    best = [name for name in cells if worth[name] == most]
    key, *rivals = [name for name in best if name not in called[:1]] or best
    if column is None:
        others = [name for name in [*called, *cells] if name != key]
        varied = max(others, key=lambda name: len(set(cells[name][1:])))
        column = others[0] if others[0] in called else varied
    given = _labels_of(matches[key], cells[column])
    for rival in rivals:
        if _labels_of(matches[rival], cells[column]) != given:
            raise table.error(
                f"the columns {shown(key)} and {shown(rival)} name the items equally well, but "
                "give them different labels. Remove one, or write the files' names in full."
            )
    for document, own in zip(documents, given, strict=True):
        if len(own) > 1:
            raise table.error(f"{shown(document.name)} has the labels {listing(own)}. Keep one.")
    if lacking := [d.name for d, own in zip(documents, given, strict=True) if not own]:
        warn(f"{table.name}: no label for {plural(len(lacking), 'item')}: {listing(lacking)}.")
    return [own[0] if own else None for own in given]


def _texts(table: Table, name: str) -> list[str]:
    """The header comes first. With only text in a table, it may well be a row like the rest."""
    cells = table.cells(name).cast(pl.String).fill_null("").str.strip_chars()
    return [name if table.has_header else "", *cells]


def _labels_of(matches: Sequence[_Match], texts: Sequence[str]) -> list[list[str]]:
    return [list(dict.fromkeys(texts[i] for i in match.rows if texts[i])) for match in matches]


def _parts(path: str) -> Key:
    return PureWindowsPath(path).parts  # which takes both kinds of slash


def _folded(key: Key) -> Key:
    return tuple(part.casefold() for part in key)


def _keys_of(document: Document) -> Iterator[tuple[_Way, Key]]:
    """What a table may call an item."""
    headers = [text for h in document.headers[:1] if h for text in (h, h.split()[0])]
    if document.is_record:
        for way in _Way.WHOLE, _Way.CONVERTED:
            yield from ((way, _parts(text)) for text in (*headers, document.name))
        return
    parts, stem = _parts(str(Path(document.path).absolute())), stem_of(document.path)
    for way in _Way.WHOLE, _Way.MOVED:
        yield from ((way, parts[i:]) for i in range(len(parts)))
    yield from ((_Way.STEM, _parts(text)) for text in (parts[-1].removesuffix(".gz"), stem))
    yield from ((_Way.HEADER, _parts(text)) for text in headers)
    yield from ((_Way.CONVERTED, _parts(text)) for text in (stem, *headers))


def _index(texts: Sequence[str]) -> dict[tuple[int, Key], list[int]]:
    """The rows that each key finds, by what the match is worth."""
    index: dict[tuple[int, Key], list[int]] = {}
    for i, text in enumerate(texts):
        if parts := _parts(text.removeprefix(">")):
            keys = [(way, parts) for way in _Way if way not in _LOOSE]
            keys += [(_Way.MOVED, parts[j:]) for j in range(1, len(parts))]
            for way, key in [*keys, (_Way.CONVERTED, (stem_of(parts[-1]),))]:
                index.setdefault((way, key), []).append(i)
                index.setdefault((way - 1, _folded(key)), []).append(i)
    return index


def _match(
    documents: Sequence[Document],
    keys: Sequence[Sequence[tuple[_Way, Key]]],
    texts: Sequence[str],
    folder: Path,
) -> list[_Match]:
    """For each item, the rows that name it best. A row serves only the items that it fits best."""
    index = _index(texts)
    takers: dict[tuple[int, Key], set[int]] = {}
    for item, own in enumerate(keys):
        for way, key in own:
            for entry in index.keys() & {(way, key), (way - 1, _folded(key))}:
                takers.setdefault(entry, set()).add(item)
    matches: dict[int, _Match] = {}
    claimed: set[int] = set()
    for worth, key in sorted(takers, key=lambda entry: (-entry[0], -len(entry[1]), entry[1])):
        rows, items = [i for i in index[worth, key] if i not in claimed], takers[worth, key]
        claimed.update(rows)
        if worth in _LOOSE or worth + 1 in _LOOSE:
            taker = documents[min(items)]
            rows = [i for i in rows if len(items) == 1 and not _is_other(texts[i], folder, taker)]
        for item in items if rows else ():
            matches.setdefault(item, _Match(worth, rows))
    return [matches.get(item, _Match(0, [])) for item in range(len(documents))]


def _is_other(text: str, folder: Path, document: Document) -> bool:
    """Whether it is the path of some other file, from here or from the table's folder."""
    files = {os.path.realpath(p) for p in (text, folder / text) if os.path.isfile(p)}  # noqa: PTH113
    return bool(files) and not document.is_record and os.path.realpath(document.path) not in files
