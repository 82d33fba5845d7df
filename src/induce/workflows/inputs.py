"""What any model keeps of its training columns, so as to read a new table alike."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import get_args

import polars as pl

from induce.core.errors import listing, plural, warn
from induce.core.features import Feature
from induce.core.state import State, require
from induce.formats.columns import Column, Kind
from induce.formats.table import Table, distinct_names


def named_as(opened: Table, order: Sequence[str], optional: Collection[str | None]) -> Table:
    """`order` is of the training columns, of which new rows may lack the `optional` ones."""
    if opened.has_header or not order:
        return opened
    # With no names to go by, the columns must be the training file's, with or without those.
    for names in order, [name for name in order if name not in optional]:
        if len(names) == opened.frame.width:
            if order[0] != "column_1":
                warn(f"{opened.name}: its columns are taken to be {listing(names)}.")
            return opened.renamed(names)
    raise opened.error(
        f"it has no header and {plural(opened.frame.width, 'column')}, but the training table "
        f"had {len(order)}. Add a row of names, or --header if the first row is one."
    )


def note_numbers_as_names(table: Table, names: Sequence[str], what: str) -> None:
    """1, 2, 3 may head a table's columns, but may as well be its first row."""
    told = table.reading.get("header") or table.reading.get("header_row")
    numbers = pl.Series(names).cast(pl.Float64, strict=False)
    if table.separator and not told and not numbers.has_nulls():
        warn(f"{table.name}: {listing(names, 3)} are read as names. For {what}, add --no-header.")


def kept_columns(table: Table, names: Sequence[str], role: str = "to keep") -> list[str]:
    """As the table spells them. One name may stand for a list of it."""
    return [table.find(name, role) for name in ([names] if isinstance(names, str | int) else names)]


def with_kept(
    own: Mapping[str, pl.Series], table: Table, kept: Sequence[str], what: str = "the predictions"
) -> pl.DataFrame:
    """A result's own columns, and then some of the table's."""
    names = distinct_names([*own, *kept], what)
    return pl.DataFrame(dict(zip(names, [*own.values(), *map(table.cells, kept)], strict=True)))


def check_features(features: Sequence[Feature], columns: Sequence[Column]) -> None:
    inputs = {column.name: column for column in columns}
    for feature in features:
        kind = "number" if feature.categories is None else "category"
        kind = "date" if feature.part else kind if feature.word is None else "text"
        column = inputs[feature.column]
        same = column.kind == kind and column.categories == (feature.categories or ())
        require(same, "a feature does not fit its column")


def column_to_state(column: Column) -> State:
    return {name: held for name, held in vars(column).items() if held}


def column_from_state(state: State) -> Column:
    feature = Feature.from_state(state | {"column": state["name"]})  # which checks the spellings
    column = replace(
        Column(**state), categories=tuple(state.get("categories", ())), spellings=feature.spellings
    )
    require(column.kind in get_args(Kind), "a column has an unknown type")
    require(column.style in (None, ".", ",", "dmy", "mdy", "ymd"), "a column has an unknown style")
    require(isinstance(column.size, float), "a column has a bad size")
    require(
        all(isinstance(t, str) for t in (column.why, column.unit, *column.categories)), "bad text"
    )
    return column
