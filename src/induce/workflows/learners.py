"""The learners that `learn` and `induce fit` know by name."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from induce.boosting.ensemble import Ensemble
from induce.boosting.evidence import BoostingEvidence
from induce.boosting.options import TableBoostOptions
from induce.compression.evidence import NeighbourEvidence
from induce.compression.options import NCDOptions
from induce.core.arrays import Ints
from induce.core.blocks import Executor
from induce.core.classifier import Hypothesis
from induce.core.errors import InputError, shown, suggestion
from induce.core.steps import Steps
from induce.linear.evidence import LinearSVMEvidence, PerceptronEvidence
from induce.linear.options import LinearSVMOptions, PerceptronOptions
from induce.svm.evidence import SVMEvidence
from induce.svm.options import SVMOptions
from induce.trees.evidence import RulesEvidence, TreeEvidence
from induce.trees.options import C45Options
from induce.trees.ruleset import RuleSet
from induce.trees.tree import Tree
from induce.workflows.coded import Coded
from induce.workflows.compressed import TextNeighbours, prepare_neighbours

if TYPE_CHECKING:
    from induce.workflows.preparation import Prepared

# Learns from some rows, or from all (None). Returns the hypothesis and its evidence.
Fit = Callable[[Ints | None, Steps, Executor], tuple[Hypothesis, Any]]


class Request(NamedTuple):
    """A learner, as the user set it."""

    name: str
    options: Any
    class_weight: str | None
    tuned: tuple[str, ...]  # the settings that were left to tuning
    seed: int

    @property
    def settings(self) -> dict[str, Any]:
        values = vars(self.options) | {"class_weight": self.class_weight}
        return {name: values[name] for name in LEARNERS[self.name].settings}


class Learner(NamedTuple):
    title: str
    options: Callable[..., Any]
    settings: tuple[str, ...]  # those of its options that apply
    prepare: Callable[["Prepared", Request, Executor], Fit]  # does the work that all folds share
    hypothesis: type[Hypothesis]
    evidence: type[Any]
    tuned: tuple[str, ...] = ()  # unless they are set

    @property
    def takes_vectors(self) -> bool:
        return self.hypothesis is Coded

    @property
    def takes_texts(self) -> bool:
        return self.hypothesis is TextNeighbours


def _c45(method: str, data: "Prepared", request: Request, executor: Executor) -> Fit:
    from induce.trees.c45 import C45

    fit: Fit = getattr(C45(data.examples, request.options, executor), method)
    return fit


def _coded(method: str, data: "Prepared", request: Request, executor: Executor) -> Fit:
    from induce.workflows import separators

    return partial(separators.fit_coded, getattr(separators, method), data, request)


def _boosted(data: "Prepared", request: Request, executor: Executor) -> Fit:
    from induce.workflows.boosted import prepare_booster

    return prepare_booster(data, request, executor)


def _booster(title: str, newton: bool) -> Learner:
    settings = _settings(TableBoostOptions, *(["algorithm", "confidence"] if newton else []))
    options = partial(TableBoostOptions.usual, newton)
    return Learner(
        title, options, settings, _boosted, Ensemble, BoostingEvidence, ("n_estimators",)
    )


def _settings(options: type[Any], *but: str) -> tuple[str, ...]:
    return tuple(field.name for field in fields(options) if field.name not in ("seed", *but))


_C45 = _settings(C45Options)

LEARNERS = {
    "c45": Learner("C4.5 tree", C45Options, _C45, partial(_c45, "fit"), Tree, TreeEvidence),
    "c45-rules": Learner(
        "C4.5 rules", C45Options, _C45[:3], partial(_c45, "fit_rules"), RuleSet, RulesEvidence
    ),
    "svm": Learner(
        "SVM",
        SVMOptions,
        (*_settings(SVMOptions, "probability"), "class_weight"),
        partial(_coded, "kernel_machine"),
        Coded,
        SVMEvidence,
        ("C", "gamma"),
    ),
    "linear-svm": Learner(
        "Linear SVM",
        LinearSVMOptions,
        (*_settings(LinearSVMOptions), "class_weight"),
        partial(_coded, "linear_svm"),
        Coded,
        LinearSVMEvidence,
        ("C",),
    ),
    "perceptron": Learner(
        "Perceptron",
        # Few tables are separable, and then the last weights are as good as a random draw.
        partial(PerceptronOptions, variant="averaged", max_iter=50),
        (*_settings(PerceptronOptions), "class_weight"),
        partial(_coded, "perceptron"),
        Coded,
        PerceptronEvidence,
    ),
    "adaboost": _booster("AdaBoost", newton=False),
    "madaboost": _booster("MadaBoost", newton=False),
    "logitboost": _booster("LogitBoost", newton=True),
    "ncd": Learner(
        "Nearest neighbours by compression",
        NCDOptions,
        _settings(NCDOptions),
        prepare_neighbours,
        TextNeighbours,
        NeighbourEvidence,
    ),
}


def choose_learner(name: str, settings: Mapping[str, Any], seed: int) -> Request:
    name = name.lower()
    if name not in LEARNERS:
        advice = suggestion(name, ["auto", *LEARNERS])
        raise InputError(f"There is no learner {shown(name)}. {advice}")
    learner = LEARNERS[name]
    spelt, given = {setting.lower(): setting for setting in learner.settings}, {}
    for setting, value in settings.items():
        if str(setting).lower() not in spelt:
            advice = suggestion(str(setting), learner.settings)
            raise InputError(f"The learner {name} has no setting {shown(setting)}. {advice}")
        given[spelt[setting.lower()]] = value.item() if isinstance(value, np.generic) else value
    if (class_weight := given.pop("class_weight", None)) not in (None, "balanced"):
        raise InputError(
            "class_weight must be 'balanced' or None. A weight column can do the rest."
        )
    if given.get("kernel") == "precomputed":
        raise InputError("A precomputed kernel is for SVC, in Python. Here the table holds rows.")
    options = learner.options(**given)
    options = replace(options, seed=seed) if hasattr(options, "seed") else options
    tuned = tuple(setting for setting in learner.tuned if setting not in given)
    return Request(name, options, class_weight, tuned, seed)
