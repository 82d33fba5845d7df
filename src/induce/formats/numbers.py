"""Numbers as people write them: 1,234.5  1.234,5  1 234  (12)  $5  39 mm."""

from typing import NamedTuple

import polars as pl

SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
_BLANKS = ["", "?", "-", "--", ".", "\u2013", "\u2014", "\\n"]
MISSING = frozenset(
    [*_BLANKS, "na", "n/a", "n.a.", "nan", "null", "none", "<na>", *SPREADSHEET_ERRORS]
)

_PARTS = (
    r"^(?<open>[(+-])?\s*(?<currency>\p{Sc})?\s*(?<sign>[+-])?"
    r"(?<digits>[0-9](?:[0-9.,' ]*[0-9.])?|[.,][0-9]+)(?<exponent>[eE][+-]?[0-9]+)?"
    r"\s*(?<unit>[\p{L}\p{Sc}%°][\p{L}/%°]{0,7})?(?<close>[)-])?$"
)
_WITH_POINT = r"^([0-9]*|[1-9][0-9]{0,2}((,[0-9]{2,3})*,[0-9]{3}|([' ][0-9]{3})+))(\.[0-9]*)?$"
_WITH_COMMA = r"^([0-9]*|[1-9][0-9]{0,2}((\.[0-9]{3})+|([' ][0-9]{3})+))(,[0-9]+)?$"
EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


class Numbers(NamedTuple):
    values: pl.Series  # null where missing or not a number
    decimal: str | None = None  # the mark, if the cells show it
    unit: str = ""
    unclear: pl.Series | None = None  # cells such as 1,234 that either mark could explain


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(list(MISSING)).fill_null(True)


def shown_mark(cells: pl.Series) -> str | None:
    """The decimal mark, if some cells allow only one and none only the other."""
    digits = cells.str.strip_chars_start("+-")
    digits = digits.filter(digits.str.contains("[0-9]"))
    point, comma = digits.str.contains(_WITH_POINT), digits.str.contains(_WITH_COMMA)
    marks = [mark for mark, only in [(".", point & ~comma), (",", comma & ~point)] if only.any()]
    return marks[0] if len(marks) == 1 else None


def read_numbers(cells: pl.Series, decimal: str | None) -> Numbers:
    """`decimal` settles cells like 1,234 when the others do not show the mark."""
    plain = cells.cast(pl.Float64, strict=False)
    if decimal == "." and not cells.filter(plain.is_null()).str.contains(r"\d").any():
        return Numbers(plain)
    texts = cells.str.normalize("NFKC").str.replace_many(["\u2212", "\u2019"], ["-", "'"])
    parts = texts.str.extract_groups(_PARTS).struct.unnest()
    digits = parts["digits"]
    own = shown_mark(digits)
    either = digits.str.contains(EITHER).fill_null(False)
    point = digits.str.contains(_WITH_POINT) & ~(either & ((own or decimal) == ","))
    as_point = digits.str.replace_all("[,' ]", "")
    as_comma = digits.str.replace_all("[.' ]", "").str.replace(",", ".", literal=True)
    opened, closed = pl.col("open").fill_null(""), pl.col("close").fill_null("")
    text = pl.when(point).then(as_point).when(digits.str.contains(_WITH_COMMA)).then(as_comma)
    value = (text + pl.col("exponent").fill_null("")).cast(pl.Float64, strict=False)
    negative = opened.is_in(["(", "-"]) | pl.col("sign").eq_missing("-") | (closed == "-")
    value = pl.when((opened == "(") == (closed == ")")).then(
        pl.when(negative).then(-value).otherwise(value)
    )
    units = (parts["currency"].fill_null("") + parts["unit"].fill_null("")).zip_with(
        digits.is_not_null(), digits
    )
    unit = min(units.drop_nulls().mode(), default="")
    # 5k is not 5, but $5 is.
    bare = unit == "" and parts["currency"].drop_nulls().n_unique() == 1
    fits = (
        parts["unit"].is_null() if bare else (units == unit) | ((units == "") & (unit in "$€£¥₹"))
    )
    values = parts.select(pl.when(fits).then(value)).to_series()
    values = values.zip_with(digits.is_not_null(), plain).alias(cells.name)
    return Numbers(values, own, unit, either if not (own or decimal) and either.any() else None)
