"""Dates as people write them. A time with an offset is brought to UTC."""

import re
from typing import NamedTuple

import polars as pl

_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<day>.{6,20}?)"
    r"(?:[t ,]+(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt|(?<sign>[+-])(?<zone>[0-9]{2}):?(?<past>[0-9]{2})?)?)?$"
)
_SHAPE = r"^(\p{L}{3,9},? )?([0-9]{1,4}[-/. ]\s?(\p{L}{3}|[0-9]{1,2})|\p{L}{3,9}\.? [0-9]{1,2}\b)"
_SERIAL = r"^[2-7][0-9]{4}(\.[0-9]+)?$"  # a spreadsheet's count of days, from 1954 to 2119
_SERIAL_OF_1970 = 25_569
_CLEAR = {
    r"^[0-9]{4}-[0-9]": ["%Y-%m-%d"],
    r"^[0-9]{4}/": ["%Y/%m/%d"],
    r"^[0-9]{4}\.": ["%Y.%m.%d"],
    r"^[0-9]{8}$": ["%Y%m%d"],
    r"\..*\.[0-9]{4}$": ["%d.%m.%Y"],
    r"\p{L}.*[0-9]{4}$": ["%d %B %Y", "%d-%B-%Y", "%B %d %Y", "%B %d, %Y"],
    r"\p{L}-[0-9]{2}$": ["%d-%B-%y"],
}
_BY_ORDER = {
    order: {
        r"^[0-9]{1,2}[/-][0-9]{1,2}[/-][0-9]{4}$": [f"{a}/{b}/%Y", f"{a}-{b}-%Y"],
        r"^[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}$": [f"{a}/{b}/%y"],
    }
    for order, a, b in [("dmy", "%d", "%m"), ("mdy", "%m", "%d")]
}


class Dates(NamedTuple):
    values: pl.Series  # null where missing or not a date
    order: str | None = None  # of day and month, if the cells show it
    unclear: pl.Series | None = None  # cells such as 01/02/2024 that either order could explain


def may_be_dates(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(1000)
    return bool(2 * sample.str.contains(_SHAPE).sum() > sample.str.contains(r"\d").sum())


def are_dates_in_digits(cells: pl.Series) -> bool:
    """Whether a column that is named as a date holds 45322 or 20240131 in every row."""
    if not re.search(r"(?i:(^|[\W_])date($|[\W_]))|[a-z]Date$", cells.name):
        return False
    digits = cells.cast(pl.String).str.contains(
        f"{_SERIAL}|^(19|20)[0-9]{{2}}(0[1-9]|1[0-2])[0-3][0-9]$"
    )
    return digits.any() and digits.all()


def _days(texts: pl.Series, formats: dict[str, list[str]]) -> pl.Series:
    days = pl.Series(texts.name, dtype=pl.Date).extend_constant(None, len(texts))
    for shape, patterns in formats.items():
        if (fits := texts.str.contains(shape).fill_null(False)).any():
            for pattern in patterns:
                days = days.fill_null(texts.set(~fits, None).str.to_date(pattern, strict=False))
    return days


def read_dates(cells: pl.Series, order: str | None) -> Dates:
    """`order` settles cells like 01/02/2024 when the others do not show it."""
    parts = cells.str.normalize("NFKC").str.extract_groups(_PARTS).struct.unnest()
    dmy, mdy = (_days(parts["day"], _BY_ORDER[name]) for name in ("dmy", "mdy"))
    lead = mdy.null_count() - dmy.null_count()
    own = "dmy" if lead > 0 else "mdy" if lead < 0 else None
    days = _days(parts["day"], _CLEAR).fill_null(mdy if (own or order) == "mdy" else dmy)

    def count(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null())
        .then(count("hour"))
        .otherwise(count("hour") % 12 + 12 * (half == "pm"))
    )
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (
        count("zone") * 60 + count("past")
    )
    seconds = (hour * 60 + count("minute") - east) * 60 + count("second")
    stamps = pl.lit(days).cast(pl.Datetime("us")) + pl.duration(
        microseconds=(seconds * 1e6).round()
    )
    values = parts.select(pl.when(count("hour") <= 24).then(stamps)).to_series().alias(cells.name)
    serial = cells.set(~cells.str.contains(_SERIAL).fill_null(False), None).cast(pl.Float64)
    values = values.fill_null(
        (((serial - _SERIAL_OF_1970) * 86_400).round() * 1e6).cast(values.dtype)
    )
    differ = dmy.ne_missing(mdy)
    return Dates(values, own, differ if not (own or order) and differ.any() else None)
