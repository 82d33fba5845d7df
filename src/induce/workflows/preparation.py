"""From a table and the roles of its columns to examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from induce.core.arrays import Floats, Longs
from induce.core.classifier import Examples, category_counts, checked_weights
from induce.core.errors import listing, plural, shown, warn
from induce.core.features import WHOLE_TEXT, Feature
from induce.core.frames import n_declared
from induce.core.matrix import Matrix
from induce.formats.columns import Column, ColumnReader, Kind, checked_kinds, fit_to_learn
from induce.formats.table import Table
from induce.workflows.encoding import assemble, features_of, numbers_for
from induce.workflows.target import MISSING, Target, read_target
from induce.workflows.texts import text_columns, text_matrix
from induce.workflows.words import Entries, count_words, entries_of, vocabulary


@dataclass(frozen=True)
class Roles:
    """Columns, named as the user did."""

    target: str | None
    ignore: Sequence[str]
    types: Mapping[str, str] | None
    group: str | None
    time: str | None
    weight: str | None


@dataclass(frozen=True)
class Prepared:
    target: Target
    columns: tuple[Column, ...]  # in the table's order, without the target
    features: tuple[Feature, ...]
    examples: Examples
    unlabelled: int  # rows left out
    weight: str | None
    group: tuple[str, Longs] | None  # the column, and each row's group
    time: tuple[str, Floats] | None


def prepare(table: Table, roles: Roles, for_vectors: bool, for_texts: bool = False) -> Prepared:
    kinds = checked_kinds(table, roles.types)
    if (name := table.target if roles.target is None else roles.target) is None:
        raise table.error(f"name the column to predict with --target: {listing(table.names, 20)}.")
    name = table.find(name, "to predict")
    target, y = read_target(table, name, insist=kinds.get(name) == "category")
    if unlabelled := int((y == MISSING).sum()):
        warn(f"{table.name}: left out {plural(unlabelled, 'row')} with no {shown(name)}.")
        table, y = table.filter(y != MISSING), y[y != MISSING]
    special = {
        role: table.find(given, f"for --{role}")
        for role in ("group", "time", "weight")
        if (given := getattr(roles, role)) is not None
    }
    left_out = dict.fromkeys(table.ignored, "as declared")
    left_out |= {table.find(given, "to ignore"): "as asked" for given in roles.ignore}
    left_out |= {column: f"the {role} column" for role, column in special.items()}
    if name in left_out:
        raise table.error(
            f"the target cannot also be {left_out[name].replace('as asked', 'ignored')}.", name
        )
    reader = ColumnReader(table)
    weights = read_weights(reader, special.get("weight"))
    if len(np.unique(y[weights > 0])) < 2:
        raise table.error("only one class has weight; at least two are needed.", special["weight"])
    if for_texts:
        columns, features, X = _texts(reader, name, kinds, left_out)
    else:
        columns, features, X = read_inputs(reader, name, kinds, left_out, for_vectors)
    group, time = special.get("group"), special.get("time")
    return Prepared(
        target,
        columns,
        features,
        Examples(
            X,
            category_counts(features),
            y,
            len(target.classes),
            weights,
            n_declared(table.cells(name)),
        ),
        unlabelled,
        special.get("weight"),
        None if group is None else (group, _groups(reader, group)),
        None if time is None else (time, _complete(reader, time, kinds.get(time), "time")),
    )


def read_inputs(
    reader: ColumnReader,
    target: str | None,
    kinds: dict[str, Kind],
    left_out: dict[str, str],
    for_vectors: bool = False,
    date_parts: bool = True,
) -> tuple[tuple[Column, ...], tuple[Feature, ...], Matrix]:
    table = reader.table
    stored = set() if table.sparse is None else set(np.unique(table.sparse.indices).tolist())
    columns: list[Column] = []
    features: list[Feature] = []
    dense: list[tuple[int, pl.Series]] = []
    sparse: dict[int, str] = {}
    words: list[Entries] = []
    for name in table.names:
        if name == target:
            continue
        if name in left_out:
            columns.append(Column(name, "ignored", left_out[name]))
        elif name in table.sparse_index and name not in kinds:
            if table.sparse_index[name] in stored:  # the rest are zero in every row
                sparse[len(features)] = name
                columns.append(Column(name, "number"))
                features.append(Feature(name))
        else:
            typed = reader.decide(name, kinds.get(name))
            if for_vectors and typed.column.kind == "text":
                found = vocabulary(counts := count_words(typed.values))
                columns.append(Column(name, "text", "" if found else "no word recurs"))
                words.append(
                    entries_of(counts, found, range(len(features), len(features) + len(found)))
                )
                features += [Feature(name, word=word) for word in found]
                continue
            columns.append(typed.column if name in kinds else fit_to_learn(typed))
            own = [] if columns[-1].why else features_of(typed, for_vectors)
            for feature in own if date_parts else own[:1]:
                dense.append((len(features), typed.values))
                features.append(feature)
    unused = [c for c in columns if c.why and c.name not in left_out and c.name not in kinds]
    reasons = ", ".join(f"{shown(c.name)} ({c.why})" for c in unused[:8]) + ", ..." * (
        len(unused) > 8
    )
    if not features:
        reasons = f" Left out: {reasons}. --type COLUMN=KIND takes one in." if unused else ""
        raise table.error(f"no column is left to learn from.{reasons}")
    if unused:
        warn(f"{table.name}: left out {reasons}. --type COLUMN=KIND takes one in.")
    values = ((j, numbers_for(features[j], series)) for j, series in dense)
    return tuple(columns), tuple(features), assemble(table, len(features), values, sparse, words)


def _texts(
    reader: ColumnReader, target: str, kinds: dict[str, Kind], left_out: dict[str, str]
) -> tuple[tuple[Column, ...], tuple[Feature, ...], Matrix]:
    table = reader.table
    names = [name for name in table.names if name != target]
    if not (texts := text_columns(reader, [n for n in names if n not in left_out], kinds)):
        raise table.error("no column holds text to compress. --type COLUMN=text takes one in.")
    if unused := [n for n in names if n not in texts and n not in left_out and n not in kinds]:
        warn(
            f"{table.name}: compressing {listing(texts)}, and leaving out {listing(unused)}. "
            "To choose, add --type COLUMN=text for each."
        )
    columns = [
        Column(name, "text")
        if name in texts
        else Column(name, "ignored", left_out.get(name, "not the text"))
        for name in names
    ]
    features = [Feature(name, word=WHOLE_TEXT) for name in texts]
    return tuple(columns), tuple(features), text_matrix(table, texts)


def read_weights(reader: ColumnReader, name: str | None) -> Floats:
    table = reader.table
    if name is None:
        return np.ones(table.n_rows)
    weights = _complete(reader, name, None, "weight")
    if len(negative := np.flatnonzero(weights < 0)):
        raise table.error("a weight cannot be negative.", name, int(negative[0]))
    return checked_weights(weights, table.n_rows, table.place(name))


def new_weights(reader: ColumnReader, name: str | None) -> Floats:
    """For new rows, which may lack the column that weighted the training rows."""
    table = reader.table
    found = table.lookup(name) if name else None
    if name and not found:
        warn(f"{table.name}: there is no column {shown(name)}, so each row counts once.")
    return read_weights(reader, found)


def _complete(reader: ColumnReader, name: str, kind: Kind | None, role: str) -> Floats:
    """A column that must give every row a number, or a time."""
    column, values = reader.decide(name, kind)
    if column.kind not in (("number", "date") if role == "time" else ("number",)):
        wanted = "dates or numbers" if role == "time" else "numbers"
        raise reader.table.error(f"--{role} needs a column of {wanted}.", name)
    if values.has_nulls():
        row = int(values.is_null().arg_true()[0])
        raise reader.table.error(
            f"the row has no {role}. Fill it in, or remove the row.", name, row
        )
    return values.to_physical().cast(pl.Float64).to_numpy()


def _groups(reader: ColumnReader, name: str) -> Longs:
    """A row with no group is a group of its own."""
    typed = reader.decide(name, "category")
    codes = typed.values.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return np.unique(np.where(codes < 0, -1 - np.arange(len(codes)), codes), return_inverse=True)[1]
