"""Finding the table in a grid of text: under its title, with or without a header, above totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from induce.core.arrays import Flags, Longs
from induce.core.errors import plural, shown, warn
from induce.formats.numbers import MISSING, UNKNOWN
from induce.formats.source import Source
from induce.formats.table import Table, distinct_names
from induce.formats.totals import find_totals

SAMPLE_ROWS = 200
MOST_ABOVE = 40  # rows above the header

_FIGURES = re.compile(r"[^\w]{0,3}\d[\d\W]*([eET][\d\W]+)?[^\d]{0,8}")  # numbers and most dates
_UNKNOWN = re.compile(UNKNOWN + "|other")
CAPTION = re.compile(r"(?i)\b((19|20)[0-9]{2}|report|export(ed)?|generated|printed|page)\b|:( |$)")

Row = Sequence[str]


class Layout(NamedTuple):
    header: Row | None
    first_row: int  # of the data


def _filled(row: Row) -> int:
    """A header may leave the column of row labels unnamed."""
    return sum(map(bool, row)) + (len(row) > 1 and not row[0] and all(row[1:]))


def sample_rows(source: Source) -> int:
    return SAMPLE_ROWS + (source.reading.get("header_row") or 0)


def find_layout(rows: list[Row], source: Source) -> Layout:
    """`rows` are the first of the grid, with their cells stripped."""
    wanted = source.reading.get("header")
    if not any(map(any, rows)):
        raise source.error("there are no rows.")
    if number := source.reading.get("header_row"):
        if number > len(rows) or not any(rows[number - 1]):
            raise source.error(f"row {number} is empty. Give --header-row the row of names.")
        return _under_header(rows, number - 1, source)
    start = _first_full_row(rows)
    if wanted is not False:
        start = _under_titles(rows, start)
    below = [row for row in rows[start + 1 :] if any(row)]
    if wanted is False or (wanted is None and not _is_header(rows[start], below)):
        while start and _has_figures(rows[start - 1]):  # a row of data with many gaps
            start -= 1
        _note_above(rows[:start], source)
        if wanted is None:
            warn(f"{source.name}: there seems to be no header, so the columns are numbered.")
        return Layout(None, start)
    following = rows[start + 1] if start + 1 < len(rows) else []
    if _names_groups(rows[start], following) and _is_header(following, below[1:]):
        start += 1
    _note_above(rows[:start], source)
    return _under_header(rows, start, source)


def _under_header(rows: list[Row], start: int, source: Source) -> Layout:
    below = [row for row in rows[start + 1 :] if any(row)]
    if below and below[0] is rows[start + 1] and _names_units(below[0], below[1:]):
        warn(
            f"{source.name}: row {start + 2} holds units, not data, and was skipped. "
            f"If it names the columns, add --header-row {start + 2}."
        )
        return Layout(rows[start], start + 2)
    return Layout(rows[start], start + 1)


def _under_titles(rows: list[Row], start: int) -> int:
    """A row is a title if the next names every column, and something else sets the two apart."""
    at = [i for i in range(start, len(rows)) if any(rows[i])]
    for k, (top, i) in enumerate(pairwise(at[:MOST_ABOVE])):
        row, below = rows[i], [rows[j] for j in at[k + 2 :]]
        names = {cell for cell in row if cell[:1].isalpha()}
        caption = len(names) == len(row) and any(map(CAPTION.search, rows[top]))
        if not (i > top + 1 or _filled(row) > _filled(rows[top]) or caption) or _has_figures(row):
            break
        if _filled(row) < max(map(_filled, below), default=0):
            break
        if not (_labels_figures(row, below) or _labels_categories(row, below)):
            break
        start = i
    return start


def _first_full_row(rows: list[Row]) -> int:
    filled = list(map(_filled, rows))
    usual = Counter(n for n in reversed(filled) if n).most_common(1)[0][0]
    start = 0
    for i in range(1, min(MOST_ABOVE, len(rows))):  # a block of details, then a blank row
        if not filled[i - 1] and max(filled[:i]) < filled[i]:
            below = [row for row in rows[i + 1 :] if any(row)]
            start = i if _is_header(rows[i], below) else start
    return next(
        i for i in range(start, len(rows)) if 2 * filled[i] > min(usual, max(filled[start:]))
    )


def _note_above(rows: list[Row], source: Source) -> None:
    if texts := [next(filter(None, row)) for row in rows if any(row)]:
        count = plural(len(texts), "row")
        warn(f"{source.name}: skipped {count} above the table, from {shown(texts[0])} on.")


def _has_figures(row: Row) -> bool:
    return any(map(_FIGURES.fullmatch, row))


def _split_columns(top: Row, below: list[Row]) -> tuple[list[str], list[tuple[str, list[str]]]]:
    """The cells of `top` that stand above figures; and the rest, each with the words under it."""
    over_figures, over_words = [], []
    for j, cell in enumerate(top):
        column = [row[j] for row in below if j < len(row) and row[j].lower() not in MISSING]
        if cell.lower() in MISSING or not column:
            continue
        if sum(bool(_FIGURES.fullmatch(value)) for value in column) >= 0.8 * len(column):
            over_figures.append(cell)
        else:
            over_words.append((cell, column))
    return over_figures, over_words


def _is_header(top: Row, below: list[Row]) -> bool:
    if not below:
        return not _has_figures(top)
    over_figures, over_words = _split_columns(top, below)
    worded = sum(not _FIGURES.fullmatch(cell) for cell in over_figures)
    if 2 * worded > len(over_figures):
        return True
    few_values = [(cell, words) for cell, words in over_words if 2 * len(set(words)) <= len(words)]
    if 2 * sum(cell in words for cell, words in few_values) > len(few_values):
        return False
    if worded or not over_figures or (few_values and len(below) >= 20):
        return True
    # Years, or the 0, 1, 2 of a frame that had no names.
    steps = {
        int(b) - int(a) for a, b in pairwise(over_figures) if (a + b).isdecimal() and len(a + b) < 9
    }
    return len(over_figures) > 2 and steps == {1} and all(map(str.isdecimal, over_figures))


def _names_groups(top: Row, following: Row) -> bool:
    names = set(filter(None, following))
    return len(set(filter(None, top))) < len(names) == len(following) - following.count(
        ""
    ) > 2 and (not _has_figures(following) and 2 * len(set(top)) <= len(top) + 2)


def _labels_figures(row: Row, below: list[Row]) -> bool:
    """Whether the row has words over every column of figures, and is like no row of data."""
    over_figures, over_words = _split_columns(row, below)
    if not over_figures or _has_figures(over_figures) or any(map(_UNKNOWN.fullmatch, over_figures)):
        return False
    return not any(cell in words for cell, words in over_words)


def _labels_categories(row: Row, below: list[Row]) -> bool:
    """Whether the row's words never recur, in columns whose other words do."""
    over_words = _split_columns(row, below)[1]
    few_values = sum(4 * len(set(words)) <= len(words) for _, words in over_words)
    return few_values > 1 and not any(cell in words for cell, words in over_words)


def _names_units(row: Row, below: list[Row]) -> bool:
    """Text has no unit, so one word among figures, in a row with other text, is a stray."""
    over_figures, over_words = _split_columns(row, below)
    bare = all(cell[0] in "([" for cell, _ in over_words)
    return (bare or len(set(over_figures)) > 1) and _labels_figures(row, below)


def to_table(
    body: pl.DataFrame,
    layout: Layout,
    source: Source,
    separator: str | None = None,
    stored: pl.DataFrame | None = None,
) -> Table:
    """`body` is the grid from the first row of data on, as text. A blank line is all null."""
    grid, body = body, body.select(pl.all().str.strip_chars())
    body = body.select(pl.when(pl.all() != "").then(pl.all()))
    header = [*(layout.header or ()), *[""] * body.width][: body.width]
    used = [
        bool(name) or cells.null_count() < len(cells)
        for name, cells in zip(header, body, strict=True)
    ]
    header = list(compress(header, used))
    names = distinct_names(
        [" ".join(unicodedata.normalize("NFC", h).split()) for h in header], source.name
    )

    def named(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(names, compress(frame, used), strict=True)))

    table = Table(
        source.name,
        body := named(body),
        source.reading,
        np.arange(body.height) + layout.first_row + 1,
        has_header=bool(layout.header),
        separator=separator,
        stored=None if stored is None else named(stored),
    )
    keep = _count_filled(body) > 0
    blank = ~keep
    for i in _rows_that_are_no_data(body, keep, header, separator):
        keep[i] = False
        cell = next(filter(None, body.row(i)))
        warn(f"{table.place(row=i)}: skipped the row {shown(cell)}, which is not data.")
    if source.purpose == "predict" and blank.any():
        if separator and body.width > 1:  # an empty line is no row, but one of empty fields is
            blank &= _count_filled(grid) > 0
        keep |= _empty_rows_to_predict(table, keep, blank)
    return table.filter(keep)


def _count_filled(frame: pl.DataFrame) -> Longs:
    filled = np.zeros(frame.height, np.int64)
    for cells in frame:
        filled += cells.is_not_null().to_numpy()
    return filled


def _empty_rows_to_predict(table: Table, data: Flags, empty: Flags) -> Flags:
    """Those among the data keep the predictions in line. Those under it are padding."""
    end = np.flatnonzero(data)[-1] if data.any() else len(data)
    among = empty & (np.arange(len(data)) < end)
    for rows, fate in (among, "predicted"), (empty & ~among, "skipped, at the end,"):
        if rows.any():
            count = plural(int(rows.sum()), "row")
            warn(f"{table.place(row=int(rows.argmax()))}: {fate} {count} with no values.")
    return among


def _rows_that_are_no_data(
    body: pl.DataFrame, keep: Flags, header: list[str], separator: str | None
) -> list[int]:
    """Repeats of the header, totals, and the notes under the table."""
    if body.width < 2 or not keep.any():
        return []
    repeats = body.to_series(0).eq_missing(header[0]) & body.to_series(-1).eq_missing(header[-1])
    found = [i for i in repeats.arg_true() if list(body.row(i)) == header and header[0]]
    found += _notes(body, keep) if body.width > 2 else []
    rest = keep.copy()
    rest[found] = False
    totals = find_totals(body if rest.all() else body.filter(rest), separator)
    return sorted([*found, *np.flatnonzero(rest)[totals].tolist()])


def _notes(body: pl.DataFrame, keep: Flags) -> list[int]:
    """Lone cells at the end, after a blank row, that are not like the values above them."""
    if keep.all() or not len(full := np.flatnonzero(_count_filled(body) > 1)):
        return []
    if not len(gaps := np.flatnonzero(~keep[full[-1] :])):
        return []
    start = int(full[-1] + gaps[0])
    above, notes = body[max(0, start - SAMPLE_ROWS) : start], []
    shapes = [set(map(_shape, cells.drop_nulls())) for cells in above]
    for i in (start + np.flatnonzero(keep[start:])).tolist():
        j, cell = next((j, cell) for j, cell in enumerate(body.row(i)) if cell)
        if _shape(cell) not in shapes[j]:
            notes.append(i)
    return notes


def _shape(cell: str) -> str:
    """The same for two names, two keys or two numbers. A sentence has more words than a name."""
    if _FIGURES.fullmatch(cell):
        return "9"
    return "a" if len(cell.split()) < 4 and not re.search(r"[:*©]", cell) else "a a"
