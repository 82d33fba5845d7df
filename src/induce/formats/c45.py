"""C4.5's files: a .names file that declares the columns, and .data and .test files of cases."""

import re
from pathlib import Path

import polars as pl

from induce.core.errors import shown
from induce.formats.declared import Attribute, check_names, check_widths, numbered_lines, to_frame
from induce.formats.source import Source
from induce.formats.table import Table

# A comment; a backslash and what it escapes; a separator; or other text. A period ends an entry
# only before white space.
_PIECE = re.compile(r"\|.*|\\(.)|([,:\n]|\.(?=\s|\||\Z))|([^|\\,:\n.]+|.)")
_ESCAPED_COMMA = "\0"


def sibling(path: Path, suffix: str) -> Path | None:
    """The file of the same stem with this suffix, gzipped or not."""
    stem = Path(re.sub(r"(?i)\.gz$", "", path.name)).stem
    endings = [case(suffix + gz) for case in (str.lower, str.upper) for gz in ("", ".gz")]
    return next((p for ending in endings if (p := path.with_name(stem + ending)).is_file()), None)


def _entries(text: str) -> list[list[tuple[str, str]]]:
    """Each entry as its names, each with the separator that follows it."""
    entries: list[list[tuple[str, str]]] = []
    entry: list[tuple[str, str]] = []
    name = ""
    for escaped, separator, plain in _PIECE.findall(text + "\n"):
        name += escaped + plain
        if separator and (name.strip() or separator != "\n"):
            entry += [(" ".join(name.split()), separator)] if name.strip() else []
            name = ""
            if separator in ".\n" and entry:
                entries.append(entry)
                entry = []
    return [*entries, entry] if entry else entries


def read_names(source: Source) -> list[Attribute]:
    """The attributes, and last the class."""
    classes, *entries = _entries(source.text()) or [[]]
    attributes = []
    for (name, separator), *rest in entries:
        values = tuple(dict.fromkeys(value for value, _ in rest))
        if separator != ":" or not values:
            raise source.error(f"expected 'name: values' at {shown(name)}.")
        if values == ("continuous",):
            attributes.append(Attribute(name, "number"))
        elif len(values) == 1 and re.fullmatch(r"ignore|discrete \d+", values[0]):
            attributes.append(Attribute(name, "text", values))
        else:
            attributes.append(Attribute(name, "category", values))
    if not attributes or len(classes) < 2:
        raise source.error("expected a list of classes, then the attributes.")
    target = "class" if all(a.name != "class" for a in attributes) else "target class"
    attributes.append(Attribute(target, "category", tuple(dict.fromkeys(c for c, _ in classes))))
    check_names(attributes, source)
    return attributes


def read_cases(source: Source, attributes: list[Attribute]) -> Table:
    line = pl.col("text").str.replace(r"^((?:[^|\\]|\\.)*)\|.*$", "${1}").str.strip_chars()
    line = line.str.replace(r"(^|[^\\])\.$", "${1}").str.replace_all(r"\s+", " ")
    line = line.str.replace_many([r"\\", r"\,"], [r"\\", _ESCAPED_COMMA])
    rows = numbered_lines(source.text(), 1).with_columns(line).filter(pl.col("text") != "")
    fields = rows["text"].str.split(",")
    check_widths(fields.list.len(), len(attributes), rows["line"], source)
    cells = fields.explode(empty_as_null=False).str.strip_chars().replace("?", None)
    cells = cells.str.replace_all(r"\\(.)", "${1}").str.replace_all(_ESCAPED_COMMA, ",")
    frame = to_frame(cells, attributes, rows["line"], source)
    ignored = [a.name for a in attributes if a.kind == "text" and a.values == ("ignore",)]
    return Table(source.name, frame, source.reading, target=attributes[-1].name, ignored=ignored)
