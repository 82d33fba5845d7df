"""The smallest ball around the rows of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from induce.core.arrays import Flags, Floats
from induce.core.errors import plural, reasons, shown, warn
from induce.core.matrix import as_array, is_sparse
from induce.formats.columns import ColumnReader, Kind, Typed, checked_kinds, fit_to_learn
from induce.formats.identifiers import is_named_as_key
from induce.formats.table import Table
from induce.geometry.ball import Ball
from induce.geometry.distances import LARGEST
from induce.geometry.enclosing import enclosing_ball
from induce.geometry.points import dense
from induce.workflows.encoding import assemble
from induce.workflows.inputs import note_numbers_as_names, with_kept

_NOT_NUMBERS = {"category": "categories", "date": "dates"}


@dataclass(frozen=True)
class Coordinates:
    """A table's rows as points."""

    table: Table
    columns: tuple[str, ...]
    points: Floats  # of the complete rows
    complete: Flags

    def enclose(self, **options: Any) -> Ball:
        """The ball, with its support counted among all the table's rows."""
        ball = enclosing_ball(self.points, **options)
        support = np.flatnonzero(self.complete)[ball.support]
        return replace(ball, support=support, columns=self.columns)

    def report(self, ball: Ball, keep: Sequence[str], n_jobs: int | None) -> pl.DataFrame:
        """Each row's distance from the centre and weight in it, then the `keep` columns."""
        figures = np.full((2, self.table.n_rows), np.nan)
        figures[0, self.complete] = ball.distances(self.points, n_jobs=n_jobs)
        figures[1, self.complete] = 0
        figures[1, ball.support] = ball.evidence.weights
        distance, weight = (pl.Series(values, nan_to_null=True) for values in figures)
        own = {"distance": distance, "weight": weight}
        return with_kept(own, self.table, keep, "the distances")


def coordinates_of(
    table: Table, columns: Sequence[str], ignore: Sequence[str], types: Mapping[str, str]
) -> Coordinates:
    """From the named `columns`, or else from every column of measurements."""
    ignored = {table.find(name, "to ignore") for name in ignore}
    kinds = checked_kinds(table, types)
    if columns:
        found = _chosen(table, columns, ignored, kinds)
    else:
        found = _measurements(table, ignored | set(table.ignored), kinds)
    names = tuple(found)
    note_numbers_as_names(table, names, "a point")
    read = [(j, found[name]) for j, name in enumerate(names)]
    filled = ((j, cells.cast(pl.Float64).to_numpy()) for j, cells in read if cells is not None)
    sparse = {j: names[j] for j, cells in read if cells is None}
    points = as_array(assemble(table, len(names), filled, sparse, []))
    points = dense(points) if is_sparse(points) else points
    if (huge := abs(points) > LARGEST).any():
        row, j = divmod(int(huge.argmax()), len(names))
        raise table.error(f"{points[row, j]:g} is beyond the limit of ±{LARGEST:g}.", names[j], row)
    complete = _complete_rows(table, names, np.isnan(points))
    return Coordinates(table, names, points if complete.all() else points[complete], complete)


Found = dict[str, pl.Series | None]  # None for a column that the table holds as sparse


def _chosen(
    table: Table, columns: Sequence[str], ignored: set[str], kinds: dict[str, Kind]
) -> Found:
    reader, found = ColumnReader(table), Found()
    for name in (table.find(given, "to enclose") for given in columns):
        if name in ignored or kinds.get(name, "number") != "number":
            raise table.error("it is both chosen and left out. Drop one of the options.", name)
        column, found[name] = reader.decide(name, kinds.get(name))
        if column.kind != "number":
            raise table.error(
                f"it was not read as numbers. Choose another, or insist with --type {name}=number.",
                name,
            )
    return found


def _measurements(table: Table, ignored: set[str], kinds: dict[str, Kind]) -> Found:
    reader, found, unused = ColumnReader(table), Found(), dict[str, str]()
    stored = set() if table.sparse is None else set(np.unique(table.sparse.indices).tolist())
    for name in table.names:
        if name in ignored or kinds.get(name, "number") != "number":
            continue
        # ARFF's target is merely its last column, which may well be a coordinate.
        if name == table.target and table.open_ended and name not in kinds:
            unused[name] = "the class"
        elif name in table.sparse_index and name not in kinds:
            if table.sparse_index[name] in stored:  # the rest are zero in every row
                found[name] = None
        else:
            typed = reader.decide(name, kinds.get(name))
            if name not in kinds and (why := _why_unused(table, typed)):
                unused[name] = why
            else:
                found[name] = typed.values
    if not found:
        why = f" Left out: {reasons(unused)}. --type COLUMN=number takes one in." * bool(unused)
        raise table.error(f"there is no column of numbers to enclose.{why}")
    if unused:
        warn(f"{table.name}: left out {reasons(unused)}.")
    return found


def _why_unused(table: Table, typed: Typed) -> str:
    """Empty for a coordinate. 0, 1, 2... may be one as well as a key, so the name decides."""
    if typed.column.kind != "number":
        return typed.column.why or _NOT_NUMBERS[typed.column.kind]
    column = fit_to_learn(typed)
    nameless = table.has_header and column.name == "column_1"  # as pandas writes its index
    if not column.why or not typed.values.count() or nameless or is_named_as_key(column.name):
        return column.why
    warn(
        f"{table.place(column.name)}: it counts up as an identifier does, but is taken as a "
        "coordinate. --ignore leaves it out."
    )
    return ""


def _complete_rows(table: Table, names: Sequence[str], missing: Flags) -> Flags:
    complete = np.asarray(~missing.any(axis=1))
    if not complete.all():
        counts = missing.sum(axis=0)
        worst = shown(names[int(counts.argmax())])
        if others := int(np.count_nonzero(counts)) - 1:
            worst += f" or {plural(others, 'other column')}"
        if not complete.any():
            raise table.error(f"every row lacks {worst}. --ignore leaves a column out.")
        rows = plural(int((~complete).sum()), "row")
        warn(f"{table.place(row=int(complete.argmin()))}: left out {rows} with no {worst}.")
    return complete
