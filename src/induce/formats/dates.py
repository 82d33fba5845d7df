"""Dates as people write them. A time with an offset is brought to UTC."""

import re
from datetime import date
from typing import NamedTuple

import polars as pl

_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<day>.{6,22}?)"
    r"(?:[t ,]+(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt|(?<sign>[+-])(?<zone>[0-9]{2}):?(?<past>[0-9]{2})?)?)?$"
)
_SHAPE = (
    r"^(\p{L}{3,9},? )?([0-9]{1,4}[-/. ]\s?(\p{L}{3}|[0-9]{1,2})|\p{L}{3,9}\.?[ -][0-9]{1,4}\b"
    r"|.*[0-9](st|nd|rd|th)\b.* [0-9]{4}|[0-9]{1,2}\p{L}{3}[0-9]{2})"
)
_CLOCK = (
    r"(?i)^(?<hour>[0-9]{1,4}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r"\s*(?<half>[ap]m)?$"
)
_SERIAL = r"^[2-7][0-9]{4}(\.[0-9]+)?$"  # a spreadsheet's count of days, from 1954 to 2119
_SERIAL_OF_1970 = 25_569
_DIGITS = r"^(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]$"
_VERSION = r"^([0-9]\.[0-9]{1,2}|[0-9]{2}\.[0-9])\.[0-9]{2}$"  # 1.2.10
_ORDINAL = r"([0-9])(st|nd|rd|th)\b"
_LAST_SHORT_YEAR = 2049  # 50 is 1950

# A shape, and its patterns once each separator is a space. A month stands for its first day.
_CLEAR = {
    r"^[0-9]{4}[-/.][0-9]{1,2}[-/.]": ["%Y %m %d"],
    r"^[0-9]{8}$": ["%Y%m%d"],
    r"^(19|20)[0-9]{2}[-/][0-9]{2}$": ["%Y %m"],
    r"^[0-9]{2}[-/](19|20)[0-9]{2}$": ["%m %Y"],
    r"^\p{L}+\.?[ -][0-9]{4}$": ["%B %Y"],
    r"^\p{L}+-[0-9]{2}$": ["%B %y"],
    r"^[0-9]{1,2}\W*\p{L}+\W*[0-9]{4}$": ["%d %B %Y", "%d%B%Y"],
    r"^[0-9]{1,2}\W*\p{L}+\W*[0-9]{2}$": ["%d %B %y", "%d%B%y"],
    r"^\p{L}+\W+[0-9]{1,2}\W+[0-9]{4}$": ["%B %d %Y"],
    r"^\p{L}+\W+[0-9]{1,2}\W+[0-9]{2}$": ["%B %d %y"],
    r"^[0-9]{4}\W\p{L}+\W[0-9]{1,2}$": ["%Y %B %d"],
}
_TWO = r"^[0-9]{1,2}(/[0-9]{1,2}/|-[0-9]{1,2}-|\. ?[0-9]{1,2}\. ?)"
_LONG, _SHORT = _TWO + "[0-9]{4}$", _TWO + "[0-9]{2}$"
_BY_ORDER = {
    "dmy": {_LONG: ["%d %m %Y"], _SHORT: ["%d %m %y"]},
    "mdy": {_LONG: ["%m %d %Y"], _SHORT: ["%m %d %y"]},
    "ymd": {_SHORT: ["%y %m %d"]},
}


class Dates(NamedTuple):
    values: pl.Series  # null where missing or not a date
    order: str | None = None  # of day, month and year, if the cells have one
    unclear: pl.Series | None = None  # cells such as 01/02/2024 that either order could explain


def may_be_dates(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(1000)
    shaped = sample.str.contains(_SHAPE) & ~sample.str.contains(_VERSION)
    return bool(2 * shaped.sum() > sample.str.contains(r"\d").sum())


def are_dates_in_digits(cells: pl.Series) -> bool:
    """Whether a column that is named as a date holds 45322 or 20240131 in every row."""
    if not re.search(r"(?i:(^|[\W_])date($|[\W_])|^(day|datum|dob)$)|[a-z]Date$", cells.name):
        return False
    amount = re.search(r"(?i:[\W_]to[\W_]date)|[a-z]ToDate", cells.name)  # sales to date
    digits = cells.cast(pl.String).str.contains(_DIGITS if amount else f"{_SERIAL}|{_DIGITS}")
    return digits.any() and digits.all()


def _days(texts: pl.Series, formats: dict[str, list[str]], last_year: int) -> pl.Series:
    days = pl.Series(texts.name, dtype=pl.Date).extend_constant(None, len(texts))
    for shape, patterns in formats.items():
        if (fits := texts.str.contains(shape).fill_null(False)).any():
            spaced = texts.set(~fits, None).str.replace_all(r"[-/., ]+", " ")
            for pattern in patterns:
                first = "" if "%d" in pattern else " 1"
                read = (spaced + first).str.to_date(pattern + " %d" * bool(first), strict=False)
                if "%y" in pattern:
                    late = (read.dt.year() > last_year).fill_null(False)
                    read = read.dt.offset_by("-100y").zip_with(late, read)
                days = days.fill_null(read)
    return days


def _read_days(texts: pl.Series, given: str | None, last_year: int) -> Dates:
    texts = texts.str.replace(_ORDINAL, "${1}").str.replace(r"(?i)sept\b", "Sep")
    by_order = {name: _days(texts, formats, last_year) for name, formats in _BY_ORDER.items()}
    dmy, mdy, ymd = by_order.values()
    lead = mdy.null_count() - dmy.null_count()
    order = "dmy" if lead > 0 else "mdy" if lead < 0 else given
    if not order and texts.str.contains(r"\..*\.").any():
        order = "dmy"  # as in the countries that write dates with points
    days, rival = by_order[order or "dmy"], mdy if order is None else None
    if ymd.null_count() <= days.null_count() and given == "ymd":
        order, days, rival = given, ymd, None
    elif ymd.null_count() <= days.null_count() and not given and _span(ymd) < _span(days):
        rival = ymd  # 24-01-05 to 24-01-31 are more likely one month than 26 years
    unclear = None if rival is None else days.ne_missing(rival)
    return Dates(
        _days(texts, _CLEAR, last_year).fill_null(days),
        order if days.count() else None,
        unclear if unclear is not None and unclear.any() else None,
    )


def _span(days: pl.Series) -> int:
    numbers = days.drop_nulls().to_physical().to_numpy()
    return int(numbers.max() - numbers.min()) if len(numbers) else 0


def _count(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64).fill_null(0)


def _seconds() -> pl.Expr:
    half, hour = pl.col("half").str.to_lowercase(), _count("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    return (hour * 60 + _count("minute")) * 60 + _count("second")


def read_clock(cells: pl.Series) -> pl.Series | None:
    """Times of day and durations, such as 08:30, in seconds. None if the cells are not those."""
    sample = cells.drop_nulls().head(1000)
    if 2 * sample.str.contains(_CLOCK).sum() <= sample.str.contains(r"\d").sum():
        return None
    parts = cells.str.extract_groups(_CLOCK).struct.unnest()
    seconds = parts.select(pl.when(pl.col("hour").is_not_null()).then(_seconds()))
    return seconds.to_series().alias(cells.name)


def read_dates(cells: pl.Series, order: str | None) -> Dates:
    """`order` settles cells like 01/02/2024 when the others do not show it."""
    parts = cells.str.normalize("NFKC").str.extract_groups(_PARTS).struct.unnest()
    births = re.search(r"(?i)birth|born|(^|[\W_])dob($|[\W_])", cells.name)
    distinct = parts["day"].unique()  # far fewer than the rows
    read = _read_days(distinct, order, date.today().year if births else _LAST_SHORT_YEAR)
    days = parts["day"].replace_strict(distinct, read.values, return_dtype=pl.Date)
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (
        _count("zone") * 60 + _count("past")
    )
    stamps = pl.lit(days).cast(pl.Datetime("us")) + pl.duration(
        microseconds=((_seconds() - east * 60) * 1e6).round()
    )
    values = parts.select(pl.when(_count("hour") <= 24).then(stamps)).to_series().alias(cells.name)
    serial = cells.set(~cells.str.contains(_SERIAL).fill_null(False), None).cast(pl.Float64)
    values = values.fill_null(
        (((serial - _SERIAL_OF_1970) * 86_400).round() * 1e6).cast(values.dtype)
    )
    if read.unclear is None:
        return Dates(values, read.order)
    return Dates(values, None, parts["day"].is_in(distinct.filter(read.unclear).implode()))
