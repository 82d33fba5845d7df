"""Clusters together with all that is needed to find them in a new table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Self, Unpack

import polars as pl

from induce.core.arrays import Floats, Longs
from induce.core.blocks import Threads
from induce.core.errors import plural
from induce.core.features import Feature
from induce.core.matrix import Matrix
from induce.core.state import State, require
from induce.formats.columns import CLOCK, Column, ColumnReader, Kind
from induce.formats.source import Purpose, Reading
from induce.formats.table import Table
from induce.formats.tables import open_table
from induce.mixture.clustering import Clustering
from induce.mixture.evidence import MixtureEvidence
from induce.mixture.numbers import LARGEST, TooLargeError
from induce.mixture.profiles import check_text
from induce.workflows.agreement import Agreement, Labels
from induce.workflows.encoding import encode_new
from induce.workflows.inputs import (
    check_features,
    column_from_state,
    column_to_state,
    kept_columns,
    named_as,
    with_kept,
)
from induce.workflows.preparation import new_weights

_LINES = 100
_SHAPES = {
    "full": "each with its own covariances",
    "tied": "with the same covariances",
    "diag": "with independent columns",
}


@dataclass(frozen=True, eq=False)
class ClusterModel:
    """What `cluster_table` returns. Print it for the report that `induce cluster` gives.

    A `table` is a path, or a Polars or pandas frame. Its columns are matched by name, and read
    with the types that they had in training.
    """

    hypothesis: Clustering
    evidence: MixtureEvidence
    agreement: Agreement | None  # with the labels that it did not see
    rows: int
    inputs: tuple[Column, ...]
    features: tuple[Feature, ...]
    weight: str | None  # the column of weights
    order: tuple[str, ...]  # of the training columns, for a file with no header
    # Each training row's `cluster` and `probability`. It is not saved.
    table: pl.DataFrame | None = field(default=None, repr=False)

    @property
    def n_clusters(self) -> int:
        return self.hypothesis.n_clusters

    @property
    def columns(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in self.inputs}

    def explain(
        self, format: str = "text", *, max_lines: int | None = None, table: str = ""
    ) -> str:
        """Each cluster's share, and the columns in which it stands out."""
        check_text(format)
        units = {c.name: "s" if c.unit == CLOCK else c.unit for c in self.inputs}
        return self.hypothesis.profiles.text(self.features, units, max_lines)

    def __repr__(self) -> str:
        return f"<ClusterModel: {plural(self.n_clusters, 'cluster')}; {self.evidence}>"

    def __str__(self) -> str:
        k, used = len(self.hypothesis.mixture), len(self.hypothesis.used_columns)
        title = f"{plural(self.n_clusters, 'cluster')} in {plural(self.rows, 'row')}"
        mixture = f"A mixture of {plural(k, 'component')}"
        if k > 1:
            mixture += f" {_SHAPES.get(self.hypothesis.shape or '', _SHAPES['diag'])}"
        if k > self.n_clusters:
            mixture += ", joined where no valley of density parts them"
        if self.n_clusters == 1 and (self.evidence.limit or self.evidence.stopped_by):
            mixture += "\nThe search ended early, and may have missed separate groups"
        elif k > self.n_clusters == 1:
            mixture += "\nThe rows show no separate groups. --k N divides them all the same"
        parts = [f"{title}, by {plural(used, 'column')}", self.explain(max_lines=_LINES)]
        parts += [str(self.agreement)] if self.agreement else []
        return "\n\n".join([*parts, f"{mixture}\n{self.evidence}"])

    def _open(self, table: Any, reading: Reading, purpose: Purpose) -> Table:
        optional = [self.agreement.column] if self.agreement else []
        return named_as(open_table(table, reading, purpose), self.order, optional)

    def _encode(self, table: Table) -> Matrix:
        return encode_new(table, self.inputs, self.features, self.hypothesis.used_columns)

    def predict(
        self, table: Any, *, n_jobs: int | None = None, **reading: Unpack[Reading]
    ) -> Longs:
        """Each row's cluster. They are numbered from 0, the largest first."""
        with placing_errors(opened := self._open(table, reading, "predict"), self.features):
            return self.hypothesis.predict(self._encode(opened), Threads(n_jobs))

    def predict_proba(
        self, table: Any, *, n_jobs: int | None = None, **reading: Unpack[Reading]
    ) -> Floats:
        """(n_rows, n_clusters)"""
        with placing_errors(opened := self._open(table, reading, "predict"), self.features):
            return self.hypothesis.predict_proba(self._encode(opened), Threads(n_jobs))

    def predict_table(
        self,
        table: Any,
        keep: Sequence[str] = (),
        *,
        n_jobs: int | None = None,
        **reading: Unpack[Reading],
    ) -> pl.DataFrame:
        """`prediction`, a column `p_N` for each cluster, and last the `keep` columns."""
        kept = kept_columns(opened := self._open(table, reading, "predict"), keep)
        proba = self.predict_proba(opened, n_jobs=n_jobs)
        columns = {f"p_{c}": pl.Series(own) for c, own in enumerate(proba.T)}
        return with_kept({"prediction": pl.Series(proba.argmax(axis=1))} | columns, opened, kept)

    def evaluate(
        self, table: Any, *, n_jobs: int | None = None, **reading: Unpack[Reading]
    ) -> Agreement:
        """Compare new rows' clusters with their labels, in the column that training compared."""
        opened = self._open(table, reading, "train")
        if self.agreement is None:
            raise opened.error(
                "these clusters have no column of labels to be scored by. "
                "Name one with `induce cluster --against`."
            )
        name, reader = opened.find(self.agreement.column, "with the labels"), ColumnReader(opened)
        labels = Labels.read(reader, name, weights := new_weights(reader, self.weight))
        return labels.against(self.predict(opened, n_jobs=n_jobs), self.n_clusters, weights)

    def to_json(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "columns": self.columns,
            "left_out": {column.name: column.why for column in self.inputs if column.why},
            "n_clusters": self.n_clusters,
            "n_components": len(self.hypothesis.mixture),
            "covariance_type": self.hypothesis.shape,
            "clusters": self.hypothesis.profiles.to_json(self.features),
            "against": self.agreement and self.agreement.to_json(),
            "evidence": asdict(self.evidence),
        }

    def to_state(self) -> State:
        return {
            "hypothesis": self.hypothesis.to_state(),
            "evidence": asdict(self.evidence),
            "agreement": self.agreement and vars(self.agreement),
            "rows": self.rows,
            "inputs": list(map(column_to_state, self.inputs)),
            "features": [feature.to_state() for feature in self.features],
            "weight": self.weight,
            "order": self.order,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        features = tuple(map(Feature.from_state, state["features"]))
        inputs, order = tuple(map(column_from_state, state["inputs"])), tuple(state["order"])
        check_features(features, inputs)
        require(features and all(f.word is None for f in features), "the columns are malformed")
        require(all(isinstance(n, str) for n in (*order, state["weight"] or "")), "a bad name")
        hypothesis, agreement = Clustering.from_state(state["hypothesis"], features), None
        if state["agreement"] is not None:
            agreement = Agreement.from_state(state["agreement"], hypothesis.n_clusters)
        evidence, rows = MixtureEvidence.from_state(state["evidence"]), state["rows"]
        self = cls(hypothesis, evidence, agreement, rows, inputs, features, state["weight"], order)
        str(self), self.to_json()  # whatever else is malformed fails here, not in use
        return self


@contextmanager
def placing_errors(table: Table, features: Sequence[Feature]) -> Iterator[None]:
    """Put a place in the matrix as one in the table."""
    try:
        yield
    except TooLargeError as error:
        problem = f"{error.number:g} is beyond the limit of ±{LARGEST:g}. Correct it, or empty it."
        raise table.error(problem, features[error.column].column, error.row) from None
