"""`cluster_table`: the whole job of `induce cluster`."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Unpack

import numpy as np
import polars as pl

from induce.core import settings
from induce.core.blocks import Threads
from induce.core.classifier import category_counts
from induce.core.errors import listing, plural, shown, warn
from induce.core.matrix import SPARSE, Matrix, as_array
from induce.core.steps import Callback, Steps
from induce.formats.columns import ColumnReader, Kind, checked_kinds
from induce.formats.source import Reading
from induce.formats.table import Table
from induce.formats.tables import open_table
from induce.mixture.clustering import Options, find_clusters
from induce.workflows.agreement import Labels
from induce.workflows.clusters import ClusterModel, placing_errors
from induce.workflows.inputs import kept_columns, note_numbers_as_names, with_kept
from induce.workflows.preparation import read_inputs, read_weights

_SEED = settings.Rule(
    "a whole number from 0 to 4,294,967,295", lambda n: settings.whole(0).holds(n) and n < 2**32
)


def cluster_table(
    table: Any,
    k: int | None = None,
    *,
    against: str | None = None,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    weight: str | None = None,
    keep: Sequence[str] = (),
    covariance_type: str = "auto",
    max_components: int = 100,
    merge: bool | str = "auto",
    budget: float = 1.0,
    seed: int = 0,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    **reading: Unpack[Reading],
) -> ClusterModel:
    """Find clusters in a file, or a Polars or pandas frame, as `TableMixture` does.

    Types are worked out as by `learn`, and identifiers and free text are left out. `against` names
    a column of labels, which is not seen, but compared with the clusters afterwards. The result's
    `table` has each row's cluster and its probability, and then the `keep` columns.
    """
    options = Options("auto" if k is None else k, covariance_type, max_components, merge, budget)
    settings.check(SimpleNamespace(seed=seed), seed=_SEED)
    steps, executor = Steps(callback, time_limit), Threads(n_jobs)
    opened = open_table(table, reading)
    reader, kinds = ColumnReader(opened), checked_kinds(opened, types)
    kept, chosen = kept_columns(opened, keep), kept_columns(opened, columns, "to cluster by")
    left_out = dict.fromkeys(opened.ignored, "as declared")
    left_out |= dict.fromkeys(kept_columns(opened, ignore, "to ignore"), "as asked")
    if against is None:
        against = _declared_class(opened, {*chosen, *kinds, *left_out})
    if against is not None:
        left_out[against := opened.find(against, "to compare with")] = "the labels"
    if weight is not None:
        left_out[weight := opened.find(weight, "for --weight")] = "the weight column"
    if chosen:
        left_out = _all_but(opened, chosen, left_out, kinds)
    weights = read_weights(reader, weight)
    labels = None if against is None else Labels.read(reader, against, weights)
    inputs, features, X = read_inputs(reader, None, kinds, left_out, date_parts=False)
    note_numbers_as_names(opened, [feature.column for feature in features], "a row")
    with placing_errors(opened, features):
        random = np.random.RandomState(seed)
        found = find_clusters(
            X, category_counts(features), weights, options, random, steps, executor
        )
    used = {features[j].column for j in found.clustering.used_columns}
    if unused := [feature.column for feature in features if feature.column not in used]:
        sampled = found.evidence.searched_rows < 0.999 * found.evidence.rows
        why = "one value" + " in the sample" * sampled + ", or none that is common"
        warn(f"{opened.name}: left out {listing(unused)} ({why}).")
    _note_empty_rows(opened, X)
    if faults := found.evidence.faults:
        warn(f"{opened.name}: in the fitted mixture, {faults}. Ask for fewer.")
    n_clusters = found.clustering.n_clusters
    agreement = labels.against(found.labels, n_clusters, weights) if labels else None
    own = {"cluster": pl.Series(found.labels), "probability": pl.Series(found.chances)}
    order = () if opened.sparse is not None else tuple(opened.names)
    about = opened.n_rows, inputs, features, weight, order
    return ClusterModel(
        found.clustering, found.evidence, agreement, *about, with_kept(own, opened, kept)
    )


def _note_empty_rows(table: Table, X: Matrix) -> None:
    if X.layout == SPARSE:
        return
    cells = as_array(X)
    rows = np.flatnonzero(np.isnan(cells[:, 0]))
    if len(rows := rows[np.isnan(cells[rows]).all(axis=1)]):
        warn(
            f"{table.place(row=int(rows[0]))}: there is no value to go by, so the likeliest "
            f"cluster is given ({plural(len(rows), 'row')})."
        )


def _declared_class(table: Table, spoken_for: set[str]) -> str | None:
    """ARFF's target is merely its last column, which may well be a measurement."""
    name = table.target
    if name is None or name in spoken_for or len(table.names) == 1:
        return None
    if not table.open_ended and table.cells(name).dtype != pl.Enum:
        return None
    warn(
        f"{table.name}: {shown(name)} is the class, so it is only compared with the clusters. "
        f"--type {name}=category takes it in."
    )
    return name


def _all_but(
    table: Table, chosen: list[str], left_out: dict[str, str], kinds: dict[str, Kind]
) -> dict[str, str]:
    for name in chosen:
        if left_out.get(name, "as declared") != "as declared" or kinds.get(name) == "ignored":
            raise table.error("it is both chosen and left out. Drop one of the options.", name)
    wanted = set(chosen)
    return {name: left_out.get(name, "not chosen") for name in table.names if name not in wanted}
