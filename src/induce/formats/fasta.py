"""FASTA files as bare sequences."""

import re
from typing import NamedTuple

from induce.formats.source import Source

SUFFIXES = (".fasta", ".fa", ".fas", ".fna", ".ffn", ".frn", ".faa", ".fsa", ".mfa")

_START = re.compile(rb"(\xef\xbb\xbf)?\s*(;[^\r\n]*\s+)*>[^\r\n]*\s+[A-Za-z*.-]{10}")
_RESIDUES = re.compile(rb"[A-Za-z*.-]+")
_LAYOUT = b" \t\n0123456789*.-"  # numbering, stops and the gaps of an alignment


class Record(NamedTuple):
    header: str
    sequence: bytes  # in capitals


def looks_like_fasta(head: bytes) -> bool:
    """A quoted message begins with > too, but its other lines are not just letters."""
    lines = (line.strip() for line in head.splitlines()[1:])
    return bool(_START.match(head)) and all(
        _RESIDUES.fullmatch(line) for line in lines if line[:1] not in b">;"
    )


def read_fasta(source: Source) -> list[Record]:
    """A file with no header is one record."""
    records: list[tuple[str, list[bytes]]] = []
    for number, text in enumerate(source.text().split("\n"), 1):
        line = text.strip().lstrip("\ufeff")  # files that were joined keep their marks
        if line.startswith(">"):
            records.append((line[1:].strip(), []))
        elif not line.startswith(";") and (residues := line.encode().translate(None, _LAYOUT)):
            if not residues.isalpha():
                stray = next(
                    c
                    for c in line
                    if not (c.isascii() and c.isalpha()) and c.encode() not in _LAYOUT
                )
                raise source.error(
                    f"{stray!r} is not a letter of a sequence. Mend the line, or add --raw to "
                    "compare the files as bytes.",
                    number,
                )
            if not records:
                records.append(("", []))
            records[-1][1].append(residues)
    return [Record(header, b"".join(lines).upper()) for header, lines in records]
