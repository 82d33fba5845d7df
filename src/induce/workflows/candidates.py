"""The learners that `auto` compares: what each costs to fit, and to read."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from induce.boosting.ensemble import Ensemble
from induce.core.classifier import Hypothesis
from induce.core.errors import InputError, listing
from induce.core.explain.data import Scorecard
from induce.core.explain.sql import MOST_COLUMNS
from induce.core.matrix import n_entries
from induce.trees.ruleset import RuleSet
from induce.trees.tree import Tree
from induce.workflows.leaderboard import name_of
from induce.workflows.learners import LEARNERS, Request, choose_learner
from induce.workflows.preparation import Prepared


class Shape(NamedTuple):
    n: float  # rows
    width: float  # values in a row
    columns: float
    classes: int

    @classmethod
    def of(cls, data: Prepared, n: float) -> "Shape":
        e = data.examples
        return cls(n, n_entries(e.X) / e.X.n_rows + 4, e.X.n_columns, e.n_classes)

    @property
    def cells(self) -> float:
        return self.n * self.width

    @property
    def scores(self) -> int:
        return 1 if self.classes == 2 else self.classes

    @property
    def bins(self) -> float:
        return min(self.cells, 4 * self.columns * math.sqrt(self.cells / self.columns))


def _tree(s: Shape) -> float:
    return 10 * s.cells * math.log2(s.n + 1)


def _stumps(s: Shape) -> float:
    return 300 * (s.cells + 2 * s.n * s.classes + 3 * s.bins * s.classes)


def _svm(s: Shape) -> float:
    tuned = min(s.n, 4000)
    return (s.n**2 + 4 * tuned**2) * (5 + min(s.columns, 10 * s.width) / 50) + 40 * tuned**2


# Work is counted in rough nanoseconds of one core, from the table's shape alone.
Work = Callable[[Shape], float]
CANDIDATES: list[tuple[str, dict[str, Any], Work]] = [
    ("c45", {}, _tree),
    ("linear-svm", {}, lambda s: 100 * (s.cells + 8 * min(s.n, 20_000) * s.width) * s.scores),
    ("logitboost", {}, lambda s: 400 * s.scores * (s.cells + 10 * s.bins)),
    ("logitboost", {"max_depth": 6}, lambda s: 250 * s.scores * (3 * s.cells + 80 * s.bins)),
    ("svm", {}, _svm),
    ("adaboost", {"max_depth": None}, lambda s: 100 * _tree(s)),
    ("c45-rules", {}, lambda s: _tree(s) + 2 * s.n**2),
    ("adaboost", {}, _stumps),
    ("madaboost", {}, _stumps),
    ("perceptron", {}, lambda s: 50 * (s.cells + 4 * min(s.n, 20_000) * s.width) * s.scores),
]


class Candidate(NamedTuple):
    request: Request
    settings: dict[str, Any]
    work: Work

    @property
    def name(self) -> str:
        return name_of(self.request.name, self.settings)


def candidates_for(learner: str, settings: Mapping[str, Any], seed: int) -> list[Candidate]:
    """For "auto", those that have all the settings. C4.5's own settings mean C4.5."""
    if learner.lower() != "auto":
        return [Candidate(choose_learner(learner, settings, seed), {}, _tree)]
    given = {str(name).lower() for name in settings}
    takers = [k for k, way in LEARNERS.items() if given <= set(map(str.lower, way.settings))]
    takers = ["c45"] if given and "c45" in takers else takers
    found: dict[str, Candidate] = {}
    for name, own, work in CANDIDATES:
        if name in takers:
            own = own | {str(setting).lower(): value for setting, value in settings.items()}
            one = Candidate(choose_learner(name, own, seed), own, work)
            found.setdefault(one.name, one)
    if not found:
        known = {s.lower() for way in LEARNERS.values() for s in way.settings}
        choose_learner("c45", {k: v for k, v in settings.items() if str(k).lower() not in known}, 0)
        raise InputError(f"No one learner has the settings {listing(settings)}. Name a --learner.")
    return list(found.values())


def why_no_sql(request: Request, data: Prepared) -> str | None:
    if LEARNERS[request.name].hypothesis is Ensemble:
        return None if request.options.max_depth == 1 else "boosted trees have no SQL"
    if not LEARNERS[request.name].takes_vectors:
        return None if request.name.startswith("c45") else "it has no SQL"
    if getattr(request.options, "kernel", "linear") != "linear":
        return "a kernel machine has no SQL"
    if any(feature.word is not None for feature in data.features):
        return "SQL cannot split free text into words"
    return "SQL cannot read so many columns" if len(data.features) > MOST_COLUMNS else None


def size_of(model: Hypothesis) -> tuple[int, str, int | None]:
    """In its own unit, and as the tests or numbers that a reader must take in."""
    if isinstance(model, Tree):
        return model.n_leaves, "leaves", len(model.column)
    if isinstance(model, RuleSet):
        return len(model.counts) - 1, "rules", len(model.column) + len(model.counts)
    if isinstance(model, Ensemble):
        if isinstance(card := model.explanation(), Scorecard):
            lines = 1 + sum(len(part.points) for part in card.parts)
            return lines, "lines", lines * len(card.base)
        return len(model.committee), "rounds", None
    separator: Any = getattr(model, "separator", None)
    if hasattr(separator, "support"):
        return len(separator.support), "vectors", None
    weights = int(np.count_nonzero(separator.coef)) + len(separator.coef)
    return weights, "weights", weights
