"""Frames to arrays. pandas and Polars are used only if the caller has imported them."""

import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.errors import InputError, shown
from induce.core.features import Category, Feature

UNSEEN = -1.0  # the index of a category that training never met
FEW_ROWS = 100  # up to here, plain Python is quicker than a call of a frame library


def _is_from(library: str, thing: Any, kind: str) -> bool:
    return library in sys.modules and isinstance(thing, getattr(sys.modules[library], kind))


def is_frame(X: Any) -> bool:
    return _is_from("polars", X, "DataFrame") or _is_from("pandas", X, "DataFrame")


def columns_of(X: Any, wanted: Sequence[int]) -> list[Any]:
    if _is_from("polars", X, "DataFrame"):
        columns = X.get_columns()
    elif _is_from("pandas", X, "DataFrame"):
        columns = [column for _, column in X.items()]
    else:
        return [X[:, j] for j in wanted]
    return [columns[j] for j in wanted]


def is_numeric(X: Any) -> bool:
    """Whether a frame or an array can be taken as one block of numbers."""
    if _is_from("polars", X, "DataFrame"):
        return all(dtype.is_integer() or dtype.is_float() for dtype in set(X.dtypes))
    if _is_from("pandas", X, "DataFrame"):
        return all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(X.dtypes))
    return X.dtype.kind in "biuf"


def factorize(column: Any) -> tuple[Longs, list[Any], bool]:
    """Each row's index into a list of values (-1 if missing), and whether a dtype declared it."""
    values: Any
    if _is_from("polars", column, "Series"):
        import polars as pl

        if declared := isinstance(column.dtype, pl.Enum):
            values, codes = column.dtype.categories, column.to_physical()
        elif column.dtype in (pl.String, pl.Categorical):
            coded = column.cast(pl.Categorical(pl.Categories.random()))
            values, codes = coded.dtype.categories.to_series(), coded.to_physical()
        elif column.dtype == pl.Boolean:
            values, codes = pl.Series([False, True]), column
        else:
            return factorize(np.fromiter(column.to_list(), object))
        codes = codes.cast(pl.Int64)
        return (
            (codes.fill_null(-1) if codes.has_nulls() else codes).to_numpy(),
            values.to_list(),
            declared,
        )
    if _is_from("pandas", column, "Series"):
        if column.dtype.name == "category":
            return column.array.codes.astype(np.int64), column.array.categories.tolist(), True
        codes, values = column.factorize()
        return codes, values.tolist(), False
    cells = column.tolist()
    index = dict.fromkeys(cells, -1)
    values = [cell for cell in index if not is_missing(cell)]
    index.update({cell: i for i, cell in enumerate(values)})
    return np.fromiter(map(index.__getitem__, cells), np.int64, len(cells)), values, False


def json_rows(frame: Any) -> list[dict[str, Any]]:
    """An object for each row of a Polars frame. JSON has no infinity, so that is null."""
    import polars as pl

    floats = pl.col(pl.Float64)
    return list(frame.with_columns(pl.when(floats.is_finite()).then(floats)).to_dicts())


def n_declared(column: Any) -> int:
    """How many categories an Enum or a pandas categorical lists; 0 for any other column."""
    dtype = getattr(column, "dtype", None)
    listed = _is_from("polars", dtype, "Enum") or _is_from("pandas", dtype, "CategoricalDtype")
    return len(dtype.categories) if listed and dtype is not None else 0


def is_missing(cell: Any) -> bool:
    return cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None) or cell != cell


def _plain(value: Any) -> Category:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, Category) else str(value)


def value_of(text: str) -> Decimal | None:
    """What is left of a category such as 007 or TRUE once a program has taken it for a number."""
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    return Decimal(text) if re.fullmatch(r"[+-]?[0-9]+(\.[0-9]*)?", text) else None


def kind_of(column: Any) -> str:
    """One of "number", "date" and "category"."""
    dtype = column.dtype
    if _is_from("polars", column, "Series"):
        import polars as pl

        if dtype.is_nested():
            raise InputError(f"Column {shown(column.name)} holds {dtype} values. Flatten it.")
        if dtype in (pl.Date, pl.Datetime):
            return "date"
        return "number" if dtype.is_numeric() or dtype.is_temporal() else "category"
    if dtype.kind == "c":
        raise InputError("Complex data not supported.")
    if dtype.name == "object":
        if any(isinstance(cell, str | bool) for cell in column):
            return "category"
        return "date" if _holds_dates(column) else "number"
    return "date" if dtype.kind == "M" else "number" if dtype.kind in "iufm" else "category"


def _holds_dates(objects: Any) -> bool:
    return isinstance(next((cell for cell in objects if not is_missing(cell)), None), date)


def _seconds(cell: Any) -> float:
    if is_missing(cell):
        return np.nan
    if not isinstance(cell, date):
        raise InputError(f"{shown(cell)} stands among dates. Make it a date, or None.")
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() // 1


def numbers_of(column: Any) -> Any:
    """Dates and durations are in seconds."""
    dtype = column.dtype
    if _is_from("polars", column, "Series"):
        import polars as pl

        if dtype in (pl.Date, pl.Datetime):
            column = column.dt.epoch("s")
        elif dtype in (pl.Duration, pl.Time):
            column = column.cast(pl.Duration("us")).dt.total_seconds(fractional=True)
        try:
            return column.cast(pl.Float64).to_numpy()
        except pl.exceptions.PolarsError as error:
            raise ValueError(error) from None
    if dtype.kind == "M":
        stamps = np.asarray(column, "datetime64[us]").astype("datetime64[s]")
        return (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if dtype.name == "object" and _holds_dates(column):
        return np.fromiter(map(_seconds, column), np.float64, len(column))
    if dtype.kind == "m":
        return np.asarray(column, "timedelta64[us]") / np.timedelta64(1, "s")
    if _is_from("pandas", column, "Series"):
        return column.to_numpy(np.float64, na_value=np.nan)
    return column.astype(np.float64)


def _indices(codes: Longs, values: list[Any], feature: Feature) -> Floats:
    index = feature.index
    return np.array([*(index.get(_plain(v), UNSEEN) for v in values), np.nan]).take(codes)


def encode(
    X: Any, names: Sequence[str], categorical: Collection[int]
) -> tuple[Floats, list[Feature]]:
    """Numbers for a frame or an array, and what they stand for.

    Text, Boolean and categorical columns are categories, as are those listed in `categorical`.
    """
    encoded, features = np.empty(X.shape, order="F"), []
    for j, column in enumerate(columns_of(X, range(len(names)))):
        feature, kind = Feature(names[j]), kind_of(column)
        if kind == "category" or j in categorical:
            codes, values, declared = factorize(column)
            categories = list(dict.fromkeys(map(_plain, values)))
            if not declared:
                categories.sort(key=lambda category: (isinstance(category, str), category))
            feature = replace(feature, categories=tuple(categories))
            encoded[:, j] = _indices(codes, values, feature)
        else:
            feature = replace(feature, part="date") if kind == "date" else feature
            encoded[:, j] = numbers_of(column)
        features.append(feature)
    return encoded, features


def encode_as(X: Any, features: Sequence[Feature], wanted: Sequence[int]) -> Floats:
    """Encode new rows as `encode` did the old. Only the `wanted` columns are filled in."""
    encoded = np.zeros(X.shape, order="F")
    few_rows, batch = len(encoded) <= FEW_ROWS, {}
    for j, column in zip(wanted, columns_of(X, wanted), strict=True):
        feature = features[j]
        if feature.categories is None:
            try:
                encoded[:, j] = numbers_of(column)
            except ValueError:
                raise _changed(feature, "dates" if feature.part else "numbers", "text") from None
            if feature.part and kind_of(column) != "date" and not np.isnan(encoded[:, j]).all():
                raise _changed(feature, "dates", "numbers")
        elif not few_rows and feature.category_types == {True} and _is_polars_text(column):
            batch[j] = _index_expression(column, feature)
        else:
            if few_rows and hasattr(column, "to_list"):
                column = np.fromiter(column.to_list(), object)
            codes, values, _ = factorize(column)
            _check_alike(feature, values)
            encoded[:, j] = _indices(codes, values, feature)
    for j, column in zip(batch, X.select(batch.values()) if batch else (), strict=True):
        encoded[:, j] = column.to_numpy()
    return encoded


def _is_polars_text(column: Any) -> bool:
    pl: Any = sys.modules.get("polars")
    return _is_from("polars", column, "Series") and column.dtype in (
        pl.String,
        pl.Enum,
        pl.Categorical,
    )


def _index_expression(column: Any, feature: Feature) -> Any:
    """Polars runs the expressions of one query on every core."""
    import polars as pl

    cells, learned = pl.lit(column), pl.Enum(pl.Series(feature.categories))
    if column.dtype == learned:
        return cells.to_physical()
    indices = cells.cast(pl.String).cast(learned, strict=False).to_physical().cast(pl.Float64)
    return pl.when(cells.is_not_null()).then(indices.fill_null(UNSEEN)).alias(column.name)


def _check_alike(feature: Feature, values: list[Any]) -> None:
    """1 is not "1": every row would pass for a new category."""
    now = {isinstance(_plain(value), str) for value in values}
    if now and feature.category_types and not now & feature.category_types:
        raise _changed(feature, *(("numbers", "text") if True in now else ("text", "numbers")))


def _changed(feature: Feature, held: str, holds: str) -> InputError:
    return InputError(
        f"Column {shown(feature.column)} held {held} in training, but now holds {holds}."
    )
