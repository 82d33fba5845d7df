"""Files and folders as named items to compare."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from induce.core.errors import InputError, listing, plural, warn
from induce.formats import fasta, midi
from induce.formats.source import Reading, Source, read_source
from induce.formats.strands import to_one_strand

Per = Literal["file", "record"]
Form = Literal["bytes", "sequence", "notes"]

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__"}  # that systems leave in folders
_EXTENSION = re.compile(r"(?<=.)(\.(?=\d*[a-z])[a-z\d]{1,8})?(\.gz)?\Z", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class File:
    path: str
    named: bool  # by the user, and not just found in a folder


@dataclass(frozen=True)
class Document:
    name: str
    path: str
    form: Form
    parts: tuple[bytes, ...]  # a sequence has one for each record
    headers: tuple[str, ...] = ()  # of its records
    is_record: bool = False

    @property
    def content(self) -> bytes:
        return b"".join(self.parts)


def list_files(paths: Sequence[str], but: Sequence[str] = ()) -> list[File]:
    """Each once, in the order given, and a folder's by name, without its hidden ones."""
    files: dict[str, File] = {}
    passed_over = set(map(os.path.realpath, but))
    for path in paths:
        if path != "-" and Path(path).is_dir():
            found = [File(p, False) for p in _walk(path)]
        else:
            found = [File(path, True)]
        for file in found:
            if not passed_over or os.path.realpath(file.path) not in passed_over:
                files.setdefault(os.path.abspath(file.path), file)  # noqa: PTH100
    return list(files.values())


def would_list(folder: str, path: str) -> bool:
    """Whether a file written at `path` would be among those of `folder`."""
    top, file = Path(os.path.realpath(folder)), Path(os.path.realpath(path))
    inside = folder != "-" and top.is_dir() and top in file.parents
    return inside and all(map(_is_visible, file.relative_to(top).parts))


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _LITTER


def _walk(top: str) -> Iterator[str]:
    def complain(error: OSError) -> None:
        warn(f"{error.filename}: {error.strerror}. It is left out.")

    def visible(names: list[str]) -> list[str]:
        return sorted(filter(_is_visible, names))

    for folder, folders, names in os.walk(top, onerror=complain):
        folders[:] = visible(folders)
        for link in (path for name in folders if (path := Path(folder, name)).is_symlink()):
            warn(f"{link}: a link to a folder is not followed. Name it to take it in.")
        for path in (Path(folder, name) for name in visible(names)):
            if path.is_file() or not path.exists():  # reading a pipe might never end
                yield str(path)


def read_documents(
    files: Sequence[File], per: Per | None, raw: bool, reading: Reading
) -> tuple[list[Document], list[str]]:
    """The items, and the files that could not be read. One that the user named is an error.

    Unless `per` says otherwise, a lone FASTA file is split by record, and any other is one item.
    """
    documents: list[Document] = []
    unread: list[str] = []
    lone = len(files) == 1 and files[0].named
    for file in files:
        try:
            documents += _read(read_source(file.path, reading), per, lone, raw)
        except (OSError, InputError) as error:
            if file.named:
                raise
            cause = f"{file.path}: {error.strerror}." if isinstance(error, OSError) else error
            warn(f"{cause} It is left out.")
            unread.append(file.path)
    return documents, unread


def _read(source: Source, per: Per | None, lone: bool, raw: bool) -> list[Document]:
    name, path, data = stem_of(source.name), source.name, source.data
    if not raw and data and (data.startswith(midi.START) or source.suffix in midi.SUFFIXES):
        return [Document(name, path, "notes", (midi.read_notes(source),))]
    if not raw and (source.suffix in fasta.SUFFIXES or fasta.looks_like_fasta(data[: 1 << 16])):
        records = fasta.read_fasta(source)
        if records and (per == "record" or (per is None and lone)):
            return [
                Document(next(iter(h.split()), f"{name}:{i}"), path, "sequence", (s,), (h,), True)
                for i, (h, s) in enumerate(records, 1)
            ]
        sequences, headers = tuple(r.sequence for r in records), tuple(r.header for r in records)
        return [Document(name, path, "sequence", sequences, headers)]
    if per == "record":
        lines = enumerate(source.text().split("\n"), 1)
        return [
            Document(f"{name}:{i}", path, "bytes", (line.encode(),), (), True)
            for i, line in lines
            if line.strip()
        ]
    return [Document(name, path, "bytes", (data,))]


def stem_of(path: str) -> str:
    """An extension is short, with a letter and no space: NC_1.1 and Mr. Smith have none."""
    return _EXTENSION.sub("", Path(path).name)


def made_comparable(documents: Sequence[Document]) -> list[Document]:
    """With all sequences on one strand, and with a notice of what would mislead."""
    if empty := [d.name for d in documents if not any(d.parts)]:
        warn(
            f"{plural(len(empty), 'item')} with nothing in, and so near nothing: {listing(empty)}."
        )
    examples = {d.form: d.path for d in reversed(documents) if any(d.parts)}
    if len(examples) > 1:
        ways = "; ".join(f"{path} as {form}" for form, path in sorted(examples.items()))
        warn(f"The files are read in different ways, which sets them apart: {ways}.")
    turned = iter(to_one_strand([p for d in documents if d.form == "sequence" for p in d.parts]))
    return [
        replace(d, parts=tuple(next(turned) for _ in d.parts)) if d.form == "sequence" else d
        for d in documents
    ]


def told_apart(documents: Sequence[Document], labels: Sequence[str | None]) -> list[str]:
    """Each item's label or short name, with as much more as it takes to make them differ."""
    names = [label or d.name for d, label in zip(documents, labels, strict=True)]
    fuller = [_fuller_names(d, label) for d, label in zip(documents, labels, strict=True)]
    for attempts in zip(*fuller, strict=True):
        counts, others = Counter(names), Counter(attempts)
        names = [
            attempt if counts[name] > 1 and others[attempt] == 1 else name
            for name, attempt in zip(names, attempts, strict=True)
        ]
    counts, taken = Counter(names), set(names)
    for i, name in enumerate(names):
        if counts[name] > 1:
            names[i] = next(n for k in itertools.count(i + 1) if (n := f"{name} #{k}") not in taken)
            taken.add(names[i])
    return [name.encode(errors="backslashreplace").decode() for name in names]


def _fuller_names(d: Document, label: str | None) -> tuple[str, str, str]:
    path = Path(d.path)
    if d.is_record:
        names = (
            next(iter(d.headers), "") or d.name,
            f"{stem_of(d.path)}:{d.name}",
            f"{path}:{d.name}",
        )
    else:
        names = path.name, f"{path.parent.name}/{d.name}", d.path
    return (
        (f"{label} ({d.name})", f"{label} ({names[1]})", f"{label} ({names[2]})")
        if label
        else names
    )
