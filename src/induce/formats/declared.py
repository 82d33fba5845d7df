"""Columns whose types a file declares, as ARFF and C4.5 files do."""

from collections import Counter
from typing import Literal, NamedTuple

import polars as pl

from induce.core.errors import listing, plural, shown
from induce.formats.source import Source


class Attribute(NamedTuple):
    name: str
    kind: Literal["number", "category", "text", "date"]
    values: tuple[str, ...] = ()  # of a category
    pattern: str = ""  # of a date, for strptime


def convert(cells: pl.Series, attribute: Attribute, lines: pl.Series, source: Source) -> pl.Series:
    """`cells` is text, null where missing. `lines` has the line of each."""
    if attribute.kind == "number":
        values, wanted = cells.cast(pl.Float64, strict=False), "a number"
    elif attribute.kind == "category":
        values = cells.cast(pl.Enum(attribute.values), strict=False)
        wanted = f"one of its declared values, {listing(attribute.values)}"
    elif attribute.kind == "date":
        try:
            values = cells.str.to_datetime(attribute.pattern, strict=False)
        except pl.exceptions.PolarsError:
            raise source.error(
                f"the date format of {shown(attribute.name)} is not usable."
            ) from None
        wanted = "a date in its declared format"
    else:
        values = cells
    if values.null_count() > cells.null_count():
        i = int((values.is_null() & cells.is_not_null()).arg_true()[0])
        raise source.error(f"{shown(attribute.name)} is {shown(cells[i])}, not {wanted}.", lines[i])
    return values.alias(attribute.name)


def check_widths(widths: pl.Series, expected: int, lines: pl.Series, source: Source) -> None:
    if len(wrong := (widths != expected).arg_true()):
        i = int(wrong[0])
        raise source.error(
            f"the row has {plural(widths[i], 'value')}, but {expected:,} are declared.", lines[i]
        )


def to_frame(
    cells: pl.Series, attributes: list[Attribute], lines: pl.Series, source: Source
) -> pl.DataFrame:
    """`cells` holds one whole row after another."""
    columns = [cells.gather_every(len(attributes), j) for j in range(len(attributes))]
    return pl.DataFrame(
        [convert(c, a, lines, source) for c, a in zip(columns, attributes, strict=True)]
    )


def check_names(attributes: list[Attribute], source: Source) -> None:
    name, count = Counter(attribute.name for attribute in attributes).most_common(1)[0]
    if count > 1:
        raise source.error(f"the attribute {shown(name)} is declared {count} times.")


def numbered_lines(text: str, first: int) -> pl.DataFrame:
    lines = pl.Series("text", [text]).str.split("\n").explode().str.strip_chars()
    return lines.to_frame().with_row_index("line", first)
