"""Numbers as people write them: 1,234.5  1.234,5  1 234  (12)  $5  USD 5  39 mm  12%."""

import re
import unicodedata
from typing import NamedTuple

import polars as pl

SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
_BLANKS = ["", "?", "-", "--", ".", "\u2013", "\u2014", "\\n"]
MISSING = frozenset(
    [*_BLANKS, "na", "n/a", "n.a.", "nan", "null", "none", "<na>", *SPREADSHEET_ERRORS]
)

UNKNOWN = r"(?i)^(unk(nown)?|missing|tb[acd]|pending|refused|(not|don.t) .*|no (answer|data))$"

# Not any three capitals, since INV 1001 is no amount.
_CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL"
    "|MXN|SEK|NOK|DKK|PLN|CZK|HUF|RUB|ZAR|SGD|HKD|KRW|AED"
)
CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|{_CURRENCY_CODES})"
_ACCOUNTING_ZERO = rf"^({CURRENCY})\s*-$|^-\s*({CURRENCY})$"
_PARTS = (
    rf"^(?<open>[(+-])?\s*(?<currency>{CURRENCY})?\s*(?<sign>[(+-])?\s*"
    r"(?<digits>[0-9](?:[0-9.,' ]*[0-9.])?|[.,][0-9]+)(?<exponent>[eE][+-]?[0-9]+)?"
    r"\s*(?<unit>[\p{L}\p{Sc}%°][\p{L}/%°]{0,7})?(?<close>[)-])?$"
)
_WITH_POINT = r"^([0-9]*|[1-9][0-9]{0,2}((,[0-9]{2,3})*,[0-9]{3}|([' ][0-9]{3})+))(\.[0-9]*)?$"
_WITH_COMMA = r"^([0-9]*|[1-9][0-9]{0,2}((\.[0-9]{3})+|([' ][0-9]{3})+))(,[0-9]+)?$"
EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


class Numbers(NamedTuple):
    values: pl.Series  # null where missing or not a number
    decimal: str | None = None  # the mark, if the cells have one
    unit: str = ""
    unclear: pl.Series | None = None  # cells such as 1,234 that either mark could explain
    formatted: bool = False  # with more than plain digits, such as a unit or thousands marks


def is_currency(unit: str) -> bool:
    sign = bool(unit) and unicodedata.category(unit[-1]) == "Sc"
    return sign or bool(re.fullmatch(_CURRENCY_CODES, unit))


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(list(MISSING)).fill_null(True)


def shown_mark(cells: pl.Series) -> str | None:
    """The decimal mark, if some cells allow only one and none only the other."""
    digits = cells.str.strip_chars_start("+-")
    digits = digits.filter(digits.str.contains("[0-9]"))
    point, comma = digits.str.contains(_WITH_POINT), digits.str.contains(_WITH_COMMA)
    marks = [mark for mark, only in [(".", point & ~comma), (",", comma & ~point)] if only.any()]
    return marks[0] if len(marks) == 1 else None


def _is_formatted(cells: pl.Series, plain: pl.Series) -> bool:
    if plain.null_count() == cells.null_count():
        return False
    return cells.filter(plain.is_null()).str.contains(r"[\d\p{Sc}]").any()


def read_plain(cells: pl.Series) -> Numbers | None:
    """The usual column, at a tenth of the cost: digits, and a mark that the first cells show."""
    first = (cell for cell in cells.head(200).to_list() if cell and not re.match(EITHER, cell))
    mark = next((found[0] for cell in first if (found := re.search("[.,](?=[0-9])", cell))), None)
    if mark != "." and cells.str.contains(".", literal=True).any():
        return None
    texts = cells.str.replace(",", ".", literal=True) if mark == "," else cells
    values = texts.cast(pl.Float64, strict=False)
    if _is_formatted(cells, values):
        return None
    return Numbers(values, mark, formatted=mark == ",")


def read_numbers(cells: pl.Series, decimal: str | None) -> Numbers:
    """`decimal` settles cells like 1,234 when the others do not show the mark."""
    plain = cells.cast(pl.Float64, strict=False)
    formatted = _is_formatted(cells, plain)
    if decimal == "." and not formatted:
        return Numbers(plain, "." if (plain != plain.floor()).any() else None)
    texts = cells.str.normalize("NFKC").str.replace_many(["\u2212", "\u2019"], ["-", "'"])
    texts = texts.str.replace(_ACCOUNTING_ZERO, "${1}0${2}")
    parts = texts.str.extract_groups(_PARTS).struct.unnest()
    digits = parts["digits"]
    own = shown_mark(digits)
    either = digits.str.contains(EITHER).fill_null(False)
    point = digits.str.contains(_WITH_POINT) & ~(either & ((own or decimal) == ","))
    as_point = digits.str.replace_all("[,' ]", "")
    as_comma = digits.str.replace_all("[.' ]", "").str.replace(",", ".", literal=True)
    opened = pl.concat_str("open", "sign", ignore_nulls=True)
    closed = pl.col("close").fill_null("")
    text = pl.when(point).then(as_point).when(digits.str.contains(_WITH_COMMA)).then(as_comma)
    # 7.1% is 7.1e-2, which a division could miss by a bit.
    power = pl.col("exponent").str.slice(1).fill_null("0").cast(pl.Int64, strict=False)
    power -= 2 * pl.col("unit").eq_missing("%").cast(pl.Int64)
    value = (text + "e" + power.cast(pl.String)).cast(pl.Float64, strict=False)
    negative = opened.str.contains("[(-]") | (closed == "-")
    value = pl.when((opened == "(") == (closed == ")")).then(
        pl.when(negative).then(-value).otherwise(value)
    )
    singular = parts["unit"].fill_null("").str.replace(r"^(\p{L}{2,})s$", "${1}")
    units = (parts["currency"].fill_null("") + singular).zip_with(digits.is_not_null(), digits)
    unit = min(units.drop_nulls().mode(), default="")
    # 5k is not 5, but $5 is.
    bare = unit == "" and parts["currency"].drop_nulls().n_unique() == 1
    fits = (
        parts["unit"].is_null() if bare else (units == unit) | ((units == "") & is_currency(unit))
    )
    values = parts.select(pl.when(fits).then(value)).to_series()
    values = values.zip_with(digits.is_not_null(), plain).alias(cells.name)
    settled = own or (decimal if either.any() else None)
    return Numbers(
        values, settled, unit, None if settled or not either.any() else either, formatted
    )
