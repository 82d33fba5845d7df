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
    sparse = s.width < s.columns / 4  # a test then peels few rows off
    return 12 * s.cells * (3 * math.sqrt(s.n) if sparse else math.log2(s.n + 1))


def _stumps(s: Shape) -> float:
    return 300 * (s.cells + 2 * s.n * s.classes + 3 * s.bins * s.classes)


def _newton(s: Shape) -> float:
    return min(300, 50 + math.sqrt(s.n)) * s.scores * (10 * s.cells + 150 * s.bins + 1e5)


def _svm(s: Shape) -> float:
    tuned = min(s.n, 4000)
    values = (s.n**2 + 4 * tuned**2) * (5 + min(s.columns, 10 * s.width) / 50)
    return values + 40 * tuned**2 + 3e5 * s.classes**2


# Work is counted in rough nanoseconds of one core, from the table's shape alone.
Work = Callable[[Shape], float]
CANDIDATES: list[tuple[str, dict[str, Any], Work]] = [
    ("c45", {}, _tree),
    ("linear-svm", {}, lambda s: 100 * (s.cells + 8 * min(s.n, 20_000) * s.width + 3e5) * s.scores),
    ("logitboost", {}, lambda s: 400 * s.scores * (s.cells + 10 * s.bins + 3e4)),
    ("logitboost", {"max_depth": 6}, _newton),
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
    if not takers:
        known = {s.lower() for way in LEARNERS.values() for s in way.settings}
        choose_learner("c45", {k: v for k, v in settings.items() if str(k).lower() not in known}, 0)
        raise InputError(f"No one learner has the settings {listing(settings)}. Name a --learner.")
    found: dict[str, Candidate] = {}
    refusals = [InputError(f"auto does not compare {listing(takers)}. Name the --learner.")]
    for name, own, work in CANDIDATES:
        own = own | {str(setting).lower(): value for setting, value in settings.items()}
        try:
            if name in takers:
                one = Candidate(choose_learner(name, own, seed), own, work)
                found.setdefault(one.name, one)
        except InputError as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[-1]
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


class Size(NamedTuple):
    amount: int
    unit: str
    reading: int | None  # the effort: 1 for a test, and 2 for a number to add. None if opaque


def size_of(model: Hypothesis) -> Size:
    if isinstance(model, Tree):
        return Size(model.n_leaves, "leaves", len(model.column))
    if isinstance(model, RuleSet):
        return Size(len(model.counts) - 1, "rules", len(model.column) + len(model.counts))
    if isinstance(model, Ensemble):
        if isinstance(card := model.explanation(), Scorecard):
            lines = 1 + sum(len(part.points) for part in card.parts)
            return Size(lines, "lines", 2 * lines * len(card.base))
        return Size(len(model.committee), "rounds", None)
    separator: Any = getattr(model, "separator", None)
    if hasattr(separator, "support"):
        return Size(len(separator.support), "vectors", None)
    weights = int(np.count_nonzero(separator.coef)) + len(separator.coef)
    return Size(weights, "weights", 2 * weights)
