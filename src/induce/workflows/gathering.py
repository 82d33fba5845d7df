"""From the paths that a user gives to the items to compare, and their names."""

import os
from collections.abc import Iterable
from typing import NamedTuple, TypedDict, get_args

from induce.core.errors import InputError, listing, warn
from induce.core.files import PathLike
from induce.formats.documents import (
    Document,
    File,
    Per,
    list_files,
    made_comparable,
    read_documents,
    told_apart,
)
from induce.formats.source import Reading


class Gathering(TypedDict, total=False):
    per: Per | None
    raw: bool
    names: PathLike | None
    label: str | None
    encoding: str | None


class Gathered(NamedTuple):
    documents: list[Document]  # with any query last
    names: list[str]  # without the query
    left_out: list[str]


def gather(
    paths: PathLike | Iterable[PathLike], query: PathLike | None, most: int | None, how: Gathering
) -> Gathered:
    """The query and the table of names are not items, even if `paths` takes them in."""
    _check(how)
    given = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    table, raw, reading = (
        how.get("names"),
        how.get("raw", False),
        Reading(encoding=how.get("encoding")),
    )
    files = list_files(given, but=[os.fspath(path) for path in (table, query) if path])
    _check_count(len(files), most)
    documents, left_out = read_documents(files, how.get("per"), raw, reading)
    _check_count(len(documents), most)
    if not documents or (len(documents) == 1 and not query):
        found = "only one item" if any(any(d.parts) for d in documents) else "nothing"
        raise InputError(
            f"There is {found} to compare in {listing(given)}. Name more files, or add "
            "--per record to compare the records or lines of one."
        )
    labels: list[str | None] = [None] * len(documents)
    if table:
        from induce.formats.labels import read_labels

        labels = read_labels(table, how.get("label"), documents, reading)
    names = told_apart(documents, labels)
    if query:
        documents += read_documents([File(os.fspath(query), True)], "file", raw, reading)[0]
        if not any(documents[-1].parts):
            raise InputError(f"{query}: there is nothing in it to look for.")
        if (n := len(documents[-1].parts)) > 1:
            warn(
                f"{query}: its {n:,} records are joined into one query. To look for one of them, "
                "put it in a file of its own."
            )
    return Gathered(made_comparable(documents), names, left_out)


def _check(how: Gathering) -> None:
    if unknown := how.keys() - Gathering.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if how.get("per") not in (None, *get_args(Per)):
        raise InputError(f"per must be 'file' or 'record', not {how['per']!r}.")
    if how.get("label") and not how.get("names"):
        raise InputError("--label names a column of the table that --names gives. Add --names.")


def _check_count(n: int, most: int | None) -> None:
    if most and n > most:
        raise InputError(
            f"There are {n:,} items, and a tree takes at most {most:,}. Take a sample, or rank "
            "them against one with --query."
        )
