"""A classifier together with all that is needed to use it on a new table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from induce.core.arrays import Floats
from induce.core.blocks import Threads
from induce.core.classifier import Hypothesis, check_fits
from induce.core.errors import listing, plural, shown, warn
from induce.core.explain import Format, Names, write
from induce.core.explain.data import NumberFormat
from induce.core.features import Category, Feature
from induce.core.state import State, array_of, require
from induce.formats.columns import Column, ColumnReader, Kind
from induce.formats.source import Purpose, Reading
from induce.formats.table import Table, examples
from induce.formats.tables import open_table
from induce.workflows.encoding import encode_new
from induce.workflows.inputs import (
    check_features,
    column_from_state,
    column_to_state,
    kept_columns,
    named_as,
    with_kept,
)
from induce.workflows.leaderboard import Leaderboard
from induce.workflows.learners import LEARNERS
from induce.workflows.metrics import Goal
from induce.workflows.scores import Scores
from induce.workflows.summary import model_text
from induce.workflows.target import MISSING, NEW, Target

if TYPE_CHECKING:
    from induce.core.matrix import Matrix


@dataclass(frozen=True, eq=False)
class Model:
    """What `learn` returns. Print it for the report that `induce fit` gives.

    A `table` is a path, or a Polars or pandas frame. Its columns are matched by name, and read
    with the types that they had in training.
    """

    learner: str
    settings: dict[str, Any]
    hypothesis: Hypothesis
    evidence: Any
    scores: Scores | None  # on rows that it had not seen; None if there was no such test
    rows: int  # learned from
    unlabelled: int  # rows left out for want of a target
    class_weights: Floats  # the training cases of each class
    target_column: Target
    inputs: tuple[Column, ...]
    features: tuple[Feature, ...]
    weight: str | None  # the column of weights
    order: tuple[str, ...]  # of the training columns, for a file with no header
    goal: Goal  # what it is judged by
    emphasis: Floats | None  # the factor on each class's rows that aimed it at the goal
    leaderboard: Leaderboard | None  # from which it was chosen

    @property
    def target(self) -> str:
        return self.target_column.column.name

    @property
    def classes(self) -> tuple[Category, ...]:
        return self.target_column.classes

    @property
    def columns(self) -> dict[str, Kind]:
        """The type of each column but the target."""
        return {column.name: column.kind for column in self.inputs}

    @property
    def accuracy(self) -> float | None:
        return self.scores.accuracy if self.scores else None

    @property
    def holds(self) -> str:
        """What a saved copy gives away of the training data, if anything."""
        return getattr(self.hypothesis, "holds", "")

    @property
    def importances(self) -> dict[str, float]:
        """The columns that the model rests on, and their shares, largest first."""
        shares: dict[str, float] = {}
        for feature, share in zip(
            self.features, self.hypothesis.importances().tolist(), strict=True
        ):
            if share:
                shares[feature.column] = shares.get(feature.column, 0) + share
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    def __str__(self) -> str:
        return model_text(self)

    def __repr__(self) -> str:
        return f"<Model: {LEARNERS[self.learner].title} for {shown(self.target)}; {self.evidence}>"

    def explain(
        self, format: Format = "text", *, max_lines: int | None = None, table: str = "data"
    ) -> str:
        """The hypothesis as "text", "rules", "dot" or "sql". The SQL reads from `table`."""
        formats = {c.name: NumberFormat(c.style or ".", c.unit) for c in self.inputs if c.formatted}
        names = Names(self.features, self.classes, self.target, formats)
        return write(self.hypothesis.explanation(), names, format, max_lines, table)

    def predict(
        self, table: Any, *, n_jobs: int | None = None, **reading: Unpack[Reading]
    ) -> NDArray[Any]:
        """The class of each row."""
        labels = self.hypothesis.predict(
            self._encode(self._open(table, reading, "predict")), Threads(n_jobs)
        )
        return np.array(self.classes, object if isinstance(self.classes[0], str) else None)[labels]

    def predict_proba(
        self, table: Any, *, n_jobs: int | None = None, **reading: Unpack[Reading]
    ) -> Floats:
        """(n_rows, n_classes), in the order of `classes`."""
        return self.hypothesis.predict_proba(
            self._encode(self._open(table, reading, "predict")), Threads(n_jobs)
        )

    def predict_table(
        self,
        table: Any,
        keep: Sequence[str] = (),
        *,
        n_jobs: int | None = None,
        **reading: Unpack[Reading],
    ) -> pl.DataFrame:
        """`prediction`, a column `p_CLASS` for each class, and last the `keep` columns."""
        opened = self._open(table, reading, "predict")
        kept = kept_columns(opened, keep)
        proba = self.hypothesis.predict_proba(self._encode(opened), Threads(n_jobs))
        own = {"prediction": pl.Series(self.classes).gather(proba.argmax(axis=1))}
        for name, chances in zip(self.target_column.column.categories, proba.T, strict=True):
            own[f"p_{name}"] = pl.Series(chances)
        return with_kept(own, opened, kept)

    def evaluate(
        self, table: Any, *, n_jobs: int | None = None, **reading: Unpack[Reading]
    ) -> Scores:
        """Score the model on labelled rows, weighted if the training rows were."""
        from induce.workflows.preparation import new_weights
        from induce.workflows.validation import trial_of

        opened = self._open(table, reading)
        name = opened.find(self.target, "with the true classes")
        y = self.target_column.labels(opened, name)
        if (y < 0).all():
            raise opened.error(
                f"no row has one of the model's classes, {listing(self.classes)}.", name
            )
        if len(new := np.flatnonzero(y == NEW)):
            labels, count = examples(opened.cells(name).gather(new)), plural(len(new), "row")
            warn(f"{opened.place(name)}: training never met {labels}, so {count} must be wrong.")
        if unlabelled := int((y == MISSING).sum()):
            warn(f"{opened.name}: left out {plural(unlabelled, 'row')} with no {shown(name)}.")
            opened, y = opened.filter(y != MISSING), y[y != MISSING]
        rows = self._encode(opened), y, new_weights(ColumnReader(opened), self.weight)
        guess = int(self.class_weights.argmax())
        trial = trial_of(self.hypothesis, *rows, guess, self.goal, Threads(n_jobs))
        return Scores.of(trial, self.classes, f"a test on {plural(len(y), 'row')}", self.goal)

    def _open(self, table: Any, reading: Reading, purpose: Purpose = "train") -> Table:
        return named_as(open_table(table, reading, purpose), self.order, [self.target])

    def _encode(self, table: Table) -> "Matrix":
        return encode_new(table, self.inputs, self.features, self.hypothesis.used_columns)

    def to_json(self) -> dict[str, Any]:
        return {
            "learner": self.learner,
            "settings": _finite(self.settings),
            "rows": self.rows,
            "rows_without_target": self.unlabelled,
            "target": self.target,
            "classes": self.classes,
            "columns": self.columns,
            "left_out": {column.name: column.why for column in self.inputs if column.why},
            "accuracy": self.accuracy,
            "metric": self.goal.metric,
            "score": self.scores.score if self.scores else None,
            "scores": self.scores.to_json() if self.scores else None,
            "emphasis": None if self.emphasis is None else self.emphasis.tolist(),
            **(self.leaderboard.to_json() if self.leaderboard else {}),
            "importances": self.importances,
            "evidence": _finite(
                {k: v for k, v in vars(self.evidence).items() if not isinstance(v, tuple)}
            ),
        }

    def to_state(self) -> State:
        return vars(self) | {
            "hypothesis": self.hypothesis.to_state(),
            "evidence": vars(self.evidence),
            "scores": self.scores.to_state() if self.scores else None,
            "goal": vars(self.goal),
            "leaderboard": self.leaderboard.to_state() if self.leaderboard else None,
            "target_column": asdict(self.target_column),
            "inputs": list(map(column_to_state, self.inputs)),
            "features": [feature.to_state() for feature in self.features],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        learner, target = LEARNERS[state["learner"]], state["target_column"]
        classes = tuple(target["classes"])
        parts = {
            "hypothesis": learner.hypothesis.from_state(state["hypothesis"]),
            "evidence": learner.evidence.from_state(state["evidence"]),
            "scores": None if state["scores"] is None else Scores.from_state(state["scores"]),
            "class_weights": array_of(state, "class_weights", np.float64, len(classes)),
            "target_column": Target(column_from_state(target["column"]), classes),
            "inputs": tuple(map(column_from_state, state["inputs"])),
            "features": tuple(map(Feature.from_state, state["features"])),
            "order": tuple(state["order"]),
            "goal": Goal.from_state(state["goal"], len(classes)),
            "leaderboard": state["leaderboard"] and Leaderboard.from_state(state["leaderboard"]),
        }
        if state["emphasis"] is not None:
            parts["emphasis"] = array_of(state, "emphasis", np.float64, len(classes))
        self = cls(**state | parts)
        check_fits(self.hypothesis, self.features, len(classes))
        require(len({type(label) for label in classes}) == 1, "the classes are of mixed types")
        require(isinstance(classes[0], Category), "the classes are malformed")
        require(len(self.target_column.column.categories) == len(classes), "a class has no name")
        require(all(isinstance(n, str) for n in (*self.order, self.weight or "")), "a bad name")
        check_features(self.features, self.inputs)
        str(self), self.to_json()  # whatever else is malformed fails here, not in use
        return self


def _finite(values: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity."""
    return {name: None if value == np.inf else value for name, value in values.items()}
