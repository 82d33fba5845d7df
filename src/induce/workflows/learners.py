"""The learners that `learn` and `induce fit` know by name."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from induce.core.arrays import Ints
from induce.core.blocks import Executor
from induce.core.classifier import Examples, Hypothesis
from induce.core.errors import InputError, shown, suggestion
from induce.core.steps import Steps
from induce.trees.evidence import RulesEvidence, TreeEvidence
from induce.trees.options import C45Options
from induce.trees.ruleset import RuleSet
from induce.trees.tree import Tree

# Learns from some rows, or from all (None). Returns the hypothesis and its evidence.
Fit = Callable[[Ints | None, Steps, Executor], tuple[Hypothesis, Any]]


class Learner(NamedTuple):
    title: str
    options: type[Any]
    settings: tuple[str, ...]  # those of its options that apply
    prepare: Callable[[Examples, Any, Executor], Fit]  # does the work that all folds share
    hypothesis: type[Hypothesis]
    evidence: type[Any]


def _tree(examples: Examples, options: C45Options, executor: Executor) -> Fit:
    from induce.trees.c45 import C45

    return C45(examples, options, executor).fit


def _rules(examples: Examples, options: C45Options, executor: Executor) -> Fit:
    from induce.trees.c45 import C45

    return C45(examples, options, executor).fit_rules


_C45 = tuple(field.name for field in fields(C45Options))

LEARNERS = {
    "c45": Learner("C4.5 tree", C45Options, _C45, _tree, Tree, TreeEvidence),
    "c45-rules": Learner("C4.5 rules", C45Options, _C45[:3], _rules, RuleSet, RulesEvidence),
}


def choose_learner(name: str, settings: Mapping[str, Any]) -> tuple[str, Any]:
    """The learner's own name, and its options."""
    name = "c45" if name.lower() == "auto" else name.lower()
    if name not in LEARNERS:
        advice = suggestion(name, ["auto", *LEARNERS])
        raise InputError(f"There is no learner {shown(name)}. {advice}")
    learner = LEARNERS[name]
    for setting in settings:
        if setting not in learner.settings:
            advice = suggestion(setting, learner.settings)
            raise InputError(f"The learner {name} has no setting {shown(setting)}. {advice}")
    return name, learner.options(**settings)
