"""Comparing files: their distances, their tree, and each one's nearest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from induce.compression.corpus import Compressor, as_bytes, name_of
from induce.compression.distance import distances_among, distances_between
from induce.compression.jobs import Job
from induce.compression.tree import MOST_LEAVES, QuartetTree, check_groups, grow
from induce.core.arrays import Flags, Floats, Longs
from induce.core.blocks import Threads
from induce.core.errors import plural, printable
from induce.core.explain.text import table
from induce.core.files import PathLike
from induce.core.steps import Callback, Steps
from induce.formats.documents import Document
from induce.workflows.gathering import Gathering, gather

if TYPE_CHECKING:
    import polars as pl

MOST_LINES = 200  # of a tree, and of a list of items
MOST_IN_JSON = 2000  # items, for their matrix to be there too
UNRELATED = 0.999  # from here up, one item does not help to compress the other


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare_files` returns. Print it for the report that `induce compare` gives."""

    documents: Sequence[Document]
    compressor: str
    tree: QuartetTree
    self_distances: Floats  # NCD(x, x) of each item
    nearest: list[int | None]  # None for an empty item, and for one that has only those beside it
    groups: Longs | None
    left_out: Sequence[str]  # files that could not be read

    def items(self) -> list[dict[str, Any]]:
        names, d = self.tree.names, self.tree.distances
        return [
            _about(document, names[i])
            | {"nearest": None if j is None else names[j]}
            | {"ncd": None if j is None else float(d[i, j])}
            | ({} if self.groups is None else {"group": int(self.groups[i]) + 1})
            for i, (document, j) in enumerate(zip(self.documents, self.nearest, strict=True))
        ]

    def __repr__(self) -> str:
        return f"<Comparison of {_what_was_read(self.documents)}: {self.tree.evidence}>"

    def matrix(self) -> "pl.DataFrame":
        import polars as pl

        names, corner = self.tree.names, "item"
        while corner in names:
            corner += "_"
        frame = pl.from_numpy(self.tree.distances, schema=list(names), orient="row")
        return frame.insert_column(0, pl.Series(corner, names))

    def to_json(self) -> dict[str, Any]:
        about = self.tree.to_json()
        about["evidence"]["self_distance"] = float(self.self_distances.max())
        return about | {
            "compressor": self.compressor,
            "items": self.items(),
            "left_out": self.left_out,
            "matrix": self.tree.distances.tolist() if len(self.documents) <= MOST_IN_JSON else None,
        }

    def __str__(self) -> str:
        items, order = self.items(), self.tree.order
        grouped = self.groups is not None
        rows = [["item", "nearest", "NCD", *["group"] * grouped]]
        for item in (items[i] for i in order[:MOST_LINES]):
            distance = "-" if item["ncd"] is None else f"{item['ncd']:.3f}"
            rows.append([printable(item["name"]), printable(item["nearest"] or "-"), distance])
            rows[-1] += [str(item["group"])] if grouped else []
        lines = [
            f"Compared {_what_was_read(self.documents)}, with the compressor {self.compressor}; "
            f"NCD(x, x) is at most {self.self_distances.max():.3f}",
            "",
            f"Tree: {self.tree.evidence}",
            *(f"  {line}" for line in self.tree.explain(max_lines=MOST_LINES).split("\n")),
            "",
            table(rows, left=2),
        ]
        if len(order) > MOST_LINES:
            lines.append(f"  and {len(order) - MOST_LINES:,} more; --items FILE writes them all")
        if any((item["ncd"] or 0) > UNRELATED for item in items):
            lines.append("  An NCD of 1 or more shows little in common.")
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class Ranking:
    """What `rank_files` returns."""

    query: str
    documents: Sequence[Document]
    names: Sequence[str]
    compressor: str
    distances: Floats  # in the order of `documents`
    left_out: Sequence[str]

    def items(self) -> list[dict[str, Any]]:
        """The nearest first, and empty ones last."""
        order = np.lexsort((self.distances, _are_empty(self.documents))).tolist()
        return [
            {"rank": rank}
            | _about(self.documents[i], self.names[i])
            | {"ncd": self.distances[i].item()}
            for rank, i in enumerate(order, 1)
        ]

    def __repr__(self) -> str:
        return f"<Ranking of {_what_was_read(self.documents)}>"

    def to_json(self) -> dict[str, Any]:
        return {
            "compressor": self.compressor,
            "query": self.query,
            "items": self.items(),
            "left_out": self.left_out,
        }

    def __str__(self) -> str:
        items = self.items()
        rows = [[printable(item["name"]), f"{item['ncd']:.3f}"] for item in items[:MOST_LINES]]
        lines = [
            f"Ranked {_what_was_read(self.documents)}, by their distance from "
            f"{printable(self.query)}, with the compressor {self.compressor}",
            "",
            table([["item", "NCD"], *rows]),
        ]
        if len(items) > MOST_LINES:
            lines.append(f"  and {len(items) - MOST_LINES:,} more; --out FILE writes them all")
        return "\n".join(lines)


def _about(document: Document, name: str) -> dict[str, Any]:
    path = document.path.encode(errors="backslashreplace").decode()
    size = sum(map(len, document.parts))
    return {"name": name, "file": path, "read_as": document.form, "bytes": size}


def _what_was_read(documents: Sequence[Document]) -> str:
    noun = "record" if all(d.is_record for d in documents) else "file"
    forms = sorted({d.form for d in documents if any(d.parts)}) or ["bytes"]
    return f"{plural(len(documents), noun)} as {' and '.join(forms)}"


def _are_empty(documents: Sequence[Document]) -> Flags:
    return np.array([not any(document.parts) for document in documents])


def _contents(documents: Sequence[Document]) -> list[bytes]:
    return [as_bytes(document.content, document.path) for document in documents]


def compare_files(
    paths: PathLike | Iterable[PathLike],
    compressor: Compressor = "auto",
    *,
    k: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    **gathering: Unpack[Gathering],
) -> Comparison:
    """What `induce compare` does: the distances between files, their tree, and each one's nearest.

    Parameters
    ----------
    paths : files and folders. FASTA is read as sequence, MIDI as notes, and the rest as bytes.
    k : into how many groups to cut the tree.
    time_limit : seconds. It ends the tree's search; before that, it raises `InputError`.
    gathering : `per`, `raw`, `names`, `label` and `encoding`, as for the command.
    """
    job, named = Job(Steps(callback, time_limit), Threads(n_jobs)), name_of(compressor)
    documents, names, left_out = gather(paths, None, MOST_LEAVES, gathering)
    check_groups(1 if k is None else k, len(documents))
    d = distances_among(_contents(documents), compressor, job, diagonal=True)
    self_distances, empty = d.diagonal().copy(), _are_empty(documents)
    np.fill_diagonal(d, np.inf)
    nearest = [
        None if empty[i] or (~empty).sum() < 2 else int(np.where(empty, np.inf, row).argmin())
        for i, row in enumerate(d)
    ]
    np.fill_diagonal(d, 0)
    tree = grow(d, tuple(names), seed, job.steps)
    groups = None if k is None else tree.cut(k)
    return Comparison(documents, named, tree, self_distances, nearest, groups, left_out)


def rank_files(
    query: PathLike,
    paths: PathLike | Iterable[PathLike],
    compressor: Compressor = "auto",
    *,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    **gathering: Unpack[Gathering],
) -> Ranking:
    """What `induce compare --query` does: rank files by their distance from one other."""
    job, named = Job(Steps(callback, time_limit), Threads(n_jobs)), name_of(compressor)
    (*documents, sought), names, left_out = gather(paths, query, None, gathering)
    [distances] = distances_between(_contents([sought]), _contents(documents), compressor, job)
    return Ranking(sought.name, documents, names, named, distances, left_out)
