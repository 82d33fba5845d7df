"""C4.5 and C4.5rules, from examples to a hypothesis with its evidence."""

from dataclasses import replace

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.classifier import Examples
from induce.core.errors import warn
from induce.core.steps import Steps
from induce.trees.columns import sort_columns
from induce.trees.evidence import RulesEvidence, TreeEvidence
from induce.trees.grow import Builder
from induce.trees.options import C45Options
from induce.trees.pessimism import confidence_level, total_estimate
from induce.trees.ruleset import RuleSet
from induce.trees.tree import LEAF, Tree


class C45:
    """Sorts the columns once, then learns from any of the rows, any number of times."""

    def __init__(self, examples: Examples, options: C45Options, executor: Executor) -> None:
        self.examples, self.options = examples, options
        self.columns = sort_columns(examples.X, examples.n_categories, executor)
        if examples.weights.sum() < 2 * options.min_cases <= np.count_nonzero(examples.weights):
            warn(
                f"The weights add up to {examples.weights.sum():.3g} cases, too few for any test. "
                "A weight is a number of repetitions: scale them to an average of 1."
            )

    def fit(self, rows: Ints | None, steps: Steps, executor: Executor) -> tuple[Tree, TreeEvidence]:
        """A tree for these rows, in ascending order, or for all."""
        columns, e = self.columns.of(rows, self.examples.weights, executor), self.examples
        tree = Builder(columns, e, self.options, steps, executor).build()
        leaves = tree.counts[tree.column == LEAF]
        cases, errors = _cases_and_errors(leaves)
        training_errors = sum(errors)
        if columns.has_unknown[tree.used_columns].any():  # then the leaves hold fractions
            wrong = (tree.predict(e.X, executor) != e.y)[columns.rows]
            training_errors = float(e.weights[columns.rows][wrong].sum())
        return tree, TreeEvidence(
            float(tree.counts[0].sum()),
            training_errors,
            total_estimate(confidence_level(self.options.confidence), leaves),
            tree.n_leaves,
            tree.node_count,
            cases,
            errors,
            steps.stopped,
        )

    def fit_rules(
        self, rows: Ints | None, steps: Steps, executor: Executor
    ) -> tuple[RuleSet, RulesEvidence]:
        """A rule set drawn from the unpruned tree."""
        from induce.trees.rules import draw_rules

        columns = self.columns.of(rows, self.examples.weights, executor)
        unpruned = replace(self.options, prune=False)
        tree = Builder(columns, self.examples, unpruned, steps, executor).build()
        confidence = confidence_level(self.options.confidence)
        rules, decided, n_candidates = draw_rules(
            tree, self.examples, columns.rows, confidence, steps, executor
        )
        cases, errors = _cases_and_errors(decided)
        return rules, RulesEvidence(
            sum(cases), sum(errors), n_candidates, cases, errors, steps.stopped
        )


def _cases_and_errors(counts: Floats) -> tuple[tuple[float, ...], tuple[float, ...]]:
    cases = counts.sum(axis=1)
    return tuple(cases.tolist()), tuple((cases - counts.max(axis=1)).tolist())
