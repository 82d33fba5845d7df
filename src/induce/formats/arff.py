"""Weka's ARFF, dense and sparse. Polars cuts the data into values; SciPy's reader, the only
maintained one, takes neither sparse rows nor strings."""

import re

import numpy as np
import polars as pl

from induce.core.errors import shown
from induce.formats.declared import (
    Attribute,
    check_names,
    check_widths,
    convert,
    numbered_lines,
    to_frame,
)
from induce.formats.source import Source
from induce.formats.table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%3f",
    "a": "%p",
    "EEE": "%a",
    "Z": "%z",
    "XXX": "%:z",
}


def looks_like_arff(head: bytes) -> bool:
    return bool(re.match(rb"(?i)(\xef\xbb\xbf)?(?:\s|%.*)*+@relation\s", head))


def read_arff(source: Source) -> Table:
    text = source.text()
    if not (data := re.search(r"(?im)^[ \t]*@data\b", text)):
        raise source.error("there is no @data line, so this is not ARFF.")
    header = text[: data.start()].split("\n")
    declared = [_declaration(line, n, source) for n, line in enumerate(header, 1)]
    if not (attributes := [attribute for attribute in declared if attribute]):
        raise source.error("no @attribute is declared.")
    check_names(attributes, source)
    rows = numbered_lines(text[data.end() :], len(header))
    tokens = pl.col("text").str.extract_all(_TOKEN).list.filter(~pl.element().str.starts_with("%"))
    rows = rows.select("line", tokens=tokens).filter(pl.col("tokens").list.len() > 0)
    if len(weighted := rows.filter(pl.col("tokens").list.slice(1).list.contains("{"))):
        raise source.error(
            "weights in braces are not read. Make them an attribute, and name it with --weight.",
            weighted["line"][0],
        )
    sparse = rows["tokens"].list.first() == "{"
    check_widths(
        rows["tokens"].list.len().filter(~sparse),
        len(attributes),
        rows["line"].filter(~sparse),
        source,
    )
    if sparse.any():
        return _sparse_table(rows, sparse, attributes, source)
    frame = to_frame(
        _values(rows["tokens"].explode(empty_as_null=False)), attributes, rows["line"], source
    )
    return Table(source.name, frame, source.reading, target=attributes[-1].name)


def _unquoted(token: str) -> str:
    if not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _values(tokens: pl.Series) -> pl.Series:
    quoted = tokens.filter(tokens.str.starts_with("'") | tokens.str.starts_with('"')).unique()
    meanings = {token: _unquoted(token) for token in quoted}
    return tokens.replace({**meanings, "?": None})


def _declaration(line: str, number: int, source: Source) -> Attribute | None:
    tokens = [token for token in re.findall(_TOKEN, line) if not token.startswith("%")]
    if not tokens or tokens[0].lower() == "@relation":
        return None
    if tokens[0].lower() != "@attribute" or len(tokens) < 3:
        raise source.error(f"expected '@attribute NAME TYPE', not {shown(line.strip())}.", number)
    name, kind, rest = _unquoted(tokens[1]), tokens[2].lower(), list(map(_unquoted, tokens[3:]))
    if kind == "{" and tokens[-1] == "}":
        return Attribute(name, "category", tuple(dict.fromkeys(rest[:-1])))
    if kind in ("numeric", "real", "integer"):
        return Attribute(name, "number")
    if kind == "string":
        return Attribute(name, "text")
    if kind == "date":
        java = " ".join(rest) or "yyyy-MM-dd'T'HH:mm:ss"
        pattern = re.sub(
            r"'([^']*)'|([A-Za-z])\2*",
            lambda part: part[1] or _JAVA_DATES.get(part[0], part[0]),
            java.replace("%", "%%"),
        )
        return Attribute(name, "date", pattern=pattern)
    raise source.error(
        f"{shown(name)} has the type {shown(' '.join(tokens[2:]))}, which is not read.", number
    )


def _entries(rows: pl.DataFrame, sparse: pl.Series, width: int, source: Source) -> pl.DataFrame:
    """row, line, column and value of each value that is written."""
    rows, tokens = rows.with_row_index("row"), pl.col("tokens")
    inner = tokens.list.slice(1, tokens.list.len() - 2)
    pairs = rows.filter(sparse)
    if len(bad := pairs.filter((tokens.list.last() != "}") | (tokens.list.len() % 2 == 1))):
        raise source.error("a sparse row must be {index value, ...}.", bad["line"][0])
    pairs = pairs.select(
        "row", "line", column=inner.list.gather_every(2), value=inner.list.gather_every(2, 1)
    ).explode("column", "value", empty_as_null=False)
    whole = (
        rows.filter(~sparse)
        .select("row", "line", column=pl.int_ranges(0, tokens.list.len()), value=tokens)
        .explode("column", "value", empty_as_null=False)
    )
    entries = pl.concat([pairs.with_columns(pl.col("column").cast(pl.Int64, strict=False)), whole])
    valid = pl.col("column").is_between(0, width - 1).fill_null(False)
    if len(bad := entries.filter(~valid | ~pl.struct("row", "column").is_first_distinct())):
        raise source.error(
            f"an index is repeated, or is not from 0 to {width - 1}.", bad["line"][0]
        )
    return entries.with_columns(value=_values(entries["value"]))


def _sparse_table(
    rows: pl.DataFrame, sparse: pl.Series, attributes: list[Attribute], source: Source
) -> Table:
    from scipy.sparse import csr_array

    entries = _entries(rows, sparse, len(attributes), source)
    # Word presence is declared {0,1}, and is as sparse as any count. The target stays apart.
    is_number = np.array([a.kind == "number" or a.values == ("0", "1") for a in attributes])
    is_number[-1] = False
    in_matrix = is_number[entries["column"].to_numpy()]
    numbers = entries.filter(in_matrix)
    values = convert(numbers["value"], Attribute("a value", "number"), numbers["line"], source)
    places = numbers["row"].to_numpy(), (np.cumsum(is_number) - 1)[numbers["column"].to_numpy()]
    matrix = csr_array((values.to_numpy(), places), shape=(len(rows), int(is_number.sum())))
    others, columns = entries.filter(~in_matrix).partition_by("column", as_dict=True), []
    for j in np.flatnonzero(~is_number).tolist():
        attribute, written = attributes[j], others.get((j,), entries.clear())
        zero = "0" if attribute.kind == "number" else next(iter(attribute.values), None)
        cells = pl.repeat(zero, len(rows), dtype=pl.String, eager=True)
        cells = cells.scatter(written["row"], written["value"])
        columns.append(convert(cells, attribute, rows["line"], source))
    names = [attribute.name for attribute in attributes]
    return Table(
        source.name,
        pl.DataFrame(columns),
        source.reading,
        target=names[-1],
        sparse=matrix,
        sparse_names=[names[j] for j in np.flatnonzero(is_number)],
        order=names,
    )
