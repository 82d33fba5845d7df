"""A maximum-likelihood estimate from a column of a table."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from induce.core.errors import InputError, listing, warn
from induce.formats.categories import Matcher
from induce.formats.columns import CLOCK, Column, ColumnReader, Kind
from induce.formats.dates import read_clock
from induce.formats.numbers import read_numbers
from induce.formats.table import Table
from induce.mixture.estimate import (
    BadValueError,
    Estimate,
    check_confidence,
    estimate,
    success_among,
)
from induce.workflows.preparation import read_weights

_OF_NUMBERS = "poisson", "exponential", "normal"
_PLAIN = {CLOCK: "in seconds", "%": "shares, so 12% is 0.12"}


def estimate_column(
    table: Table,
    name: str | None,
    family: str | None,
    success: str | None,
    weight: str | None,
    confidence: float,
    n_jobs: int | None,
) -> Estimate:
    """With no family: Bernoulli for yes and no, categorical for other words, or else normal."""
    check_confidence(confidence)
    if name is None and len(table.names) > 1:
        raise table.error(f"name the column with --column: {listing(table.names, 20)}.")
    name = table.find(table.names[0] if name is None else name, "to estimate from")
    reader = ColumnReader(table)
    weights = None if weight is None else read_weights(reader, table.find(weight, "for --weight"))
    column, values = reader.decide(name)
    if family is None and success is None and column.kind == "date":
        raise table.error("it holds dates. Choose another, or add --family categorical.", name)
    kind: Kind = "number" if family in _OF_NUMBERS else "category"
    if column.kind not in ("number", kind):
        column, values = reader.decide(name, kind)
    if column.unit in _PLAIN:
        warn(f"{table.place(name)}: the numbers are {_PLAIN[column.unit]}.")
    if family is None:
        answers = success is not None or success_among(_distinct(values)) is not None
        family = "bernoulli" if answers else "normal" if column.kind == "number" else "categorical"
    wanted = None if success is None else _as_value(success, column)
    try:
        return estimate(
            values,
            family,
            confidence=confidence,
            sample_weight=weights,
            success=wanted,
            n_jobs=n_jobs,
        )
    except BadValueError as error:
        raise table.error(error.problem, name, error.index) from None
    except InputError as error:
        problem = str(error).replace("Name the value", "Name with --success the value")
        raise table.error(problem[0].lower() + problem[1:], name) from None


def _distinct(values: pl.Series) -> Sequence[Any]:
    return values.drop_nulls().unique().head(8).to_list()


def _as_value(text: str, column: Column) -> Any:
    """As the column has it."""
    if column.kind == "number":
        cell = pl.Series([text.strip()])
        number = cell.cast(pl.Float64, strict=False)[0]
        if column.unit == CLOCK and (seconds := read_clock(cell)) is not None:
            number = seconds[0]
        elif number is None:
            number = read_numbers(cell, column.style or ".").values[0]
        return text if number is None else number
    index = Matcher(column.categories, column.spellings).index(text)
    return text if index is None or index < 0 else column.categories[int(index)]
