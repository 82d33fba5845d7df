"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from induce.core.errors import InputError, plural, shown, warn
from induce.formats.layout import SAMPLE_ROWS, Row, find_layout, sample_rows, to_table
from induce.formats.source import Source
from induce.formats.table import Table

if TYPE_CHECKING:
    import _csv

SEPARATORS = "\t;|,"  # of two that fit equally well, the comma is likelier to be part of a value
SAMPLE_CHARACTERS = 1 << 20


class RaggedError(InputError):
    """A row has another number of fields than the table."""


def text_and_separator(source: Source) -> tuple[str, str | None]:
    """The separator is None unless the user or the file names it."""
    text = source.text()
    if text[:1000].count("\0") > len(text[:1000]) // 4:
        raise source.error(
            "this is not text, or not UTF-8. If it is UTF-16, add --encoding utf-16."
        )
    csv.field_size_limit(2**31 - 1)
    # Lines that are no rows are blanked, so that the rest keep their numbers.
    if declared := re.match(r'"?sep=(.)"?.*', text, re.IGNORECASE):
        text = text[declared.end() :]
    if text[:100].lstrip().startswith("```"):
        text = re.sub(r"(?m)^```\w*[ \t]*$", "", text)
    separator = source.reading.get("separator") or (declared[1] if declared else None)
    separator = "\t" if separator in ("\\t", "tab") else separator
    if separator and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"The separator must be one plain character, not {shown(separator)}.")
    return text, separator


def read_delimited(source: Source) -> Table:
    text, separator = text_and_separator(source)
    head = text[: text.find("\n", SAMPLE_CHARACTERS) + 1 or None]
    separator = separator or _separator(head)
    if separator == " ":
        text = head = re.sub(r"(?m)^ +| +$", "", text)
    reader = _reader(head, separator)
    sample: list[Row] = []
    lines = [0]
    for row in islice(reader, sample_rows(source)):
        sample.append([cell.strip() for cell in row])
        lines.append(reader.line_num)
    layout = find_layout(sample, source)
    width = len(layout.header or max(sample[layout.first_row :][:3], key=len))
    skipped = lines[layout.first_row]
    rest = "".join(text.split("\n", skipped)[skipped:])
    del text
    body = _read_regular(rest, separator, width)
    if body is None:
        rows = _checked_rows(rest, separator, width, skipped, source)
        body = pl.DataFrame(list(rows), _schema(width), orient="row")
    return to_table(body, layout, source, separator)


def _reader(text: str, separator: str) -> "_csv.Reader":
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _separator(head: str) -> str:
    """The one that cuts the most rows into the same number of fields."""

    def fit(separator: str) -> float:
        rows = [
            row for row in islice(_reader(head, separator), SAMPLE_ROWS) if "".join(row).strip()
        ]
        widths = Counter(len(row) - (separator == " " and not row[-1]) for row in rows)
        return max((n for width, n in widths.items() if width > 1), default=0) / max(len(rows), 1)

    fits = {separator: fit(separator) for separator in SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if fits[best] < 0.5 and fit(" ") == 1:
        return " "
    return best if fits[best] else ","


def _schema(width: int) -> dict[str, type[pl.String]]:
    return dict.fromkeys(map(str, range(width)), pl.String)


def _read_regular(text: str, separator: str, width: int) -> pl.DataFrame | None:
    """Polars reads on every core, but only well-formed rows. None means that some are not."""
    if separator == " " or (' "' in text and re.search(f'(^|[\n{re.escape(separator)}]) +"', text)):
        return None
    try:
        body = pl.read_csv(
            text.encode(), has_header=False, separator=separator, schema=_schema(width)
        )
    except pl.exceptions.PolarsError:
        return None
    if body.to_series(-1).has_nulls():  # Polars fills up a short row without a word
        n_rows = body.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        quoted = body.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0)
        if text.count(separator) - sum(quoted) != n_rows * (width - 1):
            return None
    return body


def _checked_rows(
    text: str, separator: str, width: int, skipped: int, source: Source
) -> Iterator[Sequence[str | None]]:
    """The rows, as Python's more forgiving reader sees them, or an error that names the line."""

    def misfit(row: list[str], line: int) -> InputError:
        error = source.error(
            f"the row has {plural(len(row), 'field')}, but the table has {width:,}. "
            f"Put quotes around a value that holds {separator!r}, and leave a field empty for a "
            "missing one.",
            line,
        )
        return RaggedError(*error.args)

    # An open quotation mark swallows the last line, which is added to show that.
    reader, last_line = _reader(text + "\n\0", separator), text.count("\n") + 2
    note: tuple[list[str], int] | None = None
    row, line = ["\0"], skipped + 1
    for row in reader:
        if reader.line_num == last_line:
            break
        if len(row) == 1 < width and row[0].strip():  # a note, if no row follows
            note = note or (row, line)
        elif "".join(row).strip():
            if note:
                raise misfit(*note)
            if len(row) < width or "".join(row[width:]).strip():
                raise misfit(row, line)
        yield row[:width] if len(row) >= width else [None] * width
        line = skipped + reader.line_num + 1
    if row != ["\0"]:
        raise source.error("a quotation mark opens here and is never closed.", line)
    if note:
        warn(
            f"{source.name}, line {note[1]}: skipped the note {shown(note[0][0])} under the table."
        )
