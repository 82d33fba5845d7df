"""The kernels against the definitions. These also run with the compiler off, to check bounds."""

import itertools

import naive
import numpy as np
import pytest
from helpers import as_frame, random_problem
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from induce import C45Classifier, C45RulesClassifier
from induce.core.bits import pack
from induce.trees import grow, prune
from induce.trees.generalise import generalise
from induce.trees.pessimism import confidence_level, pessimistic_errors
from induce.trees.select import select_rules

seeds = st.integers(0, 2**31)


def assert_same_tree(
    X, y, weights, n_categories, confidence=0.25, min_cases=2, pruned=True, raising=True
):
    model = C45Classifier(confidence, min_cases, prune=pruned, subtree_raising=raising)
    tree = model.fit(as_frame(X, n_categories), y, weights).tree_
    twin = naive.C45(X, y, weights, n_categories, confidence, min_cases, pruned, raising)
    nodes = twin.breadth_first()
    assert tree.column.tolist() == [n.column if n.branches else -1 for n in nodes]
    thresholds = [n.threshold if n.branches and n.threshold is not None else np.nan for n in nodes]
    np.testing.assert_array_equal(tree.threshold, thresholds)
    np.testing.assert_allclose(tree.counts, [n.counts for n in nodes], atol=1e-8)
    new = np.random.default_rng(0).permuted(X, axis=0)[:150]
    new[::7, 0] = np.nan
    proba = model.predict_proba(as_frame(new, n_categories))
    np.testing.assert_allclose(proba, [twin.proba(row) for row in new], atol=1e-9)
    estimate = sum(
        naive.pessimistic(n.counts.sum(), n.errors, confidence) for n in twin.root.leaves()
    )
    assert model.evidence_.estimated_errors == pytest.approx(estimate)


@given(seeds, st.sampled_from([0.05, 0.25, 0.5]), st.integers(1, 4), st.booleans(), st.booleans())
def test_small_trees(seed, confidence, min_cases, pruned, raising):
    assert_same_tree(*random_problem(seed), confidence, min_cases, pruned, raising)


@given(seeds)
def test_runs_long_enough_for_strides(seed):
    assert_same_tree(*random_problem(seed, rows=(150, 400)))


@given(seeds)
def test_built_in_many_pieces_and_steps(seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grow, "SUBTREE_SIZES", (10, 60))
        patch.setattr(grow, "MOST_WAITING", 200)
        patch.setattr(grow, "WORK_PER_STEP", 30)
        patch.setattr(prune, "WORK_PER_STEP", 30)
        assert_same_tree(*random_problem(seed, rows=(60, 250)))


def test_a_category_test_too_wide_for_a_table():
    random = np.random.default_rng(0)
    X = np.column_stack([random.choice([3, 150, 299], 90), random.integers(9, size=90)]) * 1.0
    y = (X[:, 0] == 150) ^ (X[:, 1] > 6)
    X[:3, 0] = 7, 8, np.nan
    assert_same_tree(X, y * 1, np.full(90, 20.0), [300, 0])


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(arrays(float, st.integers(2, 300), elements=finite), seeds)
def test_any_two_distinct_values_can_be_told_apart(x, seed):
    boundary = np.random.default_rng(seed).choice(x)
    y = x > boundary
    model = C45Classifier(min_cases=1, prune=False).fit(x[:, None], y, np.full(len(x), 50))
    assert (model.predict(x[:, None]) == y).all()
    assert model.tree_.threshold[0] == boundary or not y.any()


@pytest.mark.parametrize(
    ("n", "errors", "rate"), [(6, 0, 0.206), (9, 0, 0.143), (1, 0, 0.750), (16, 1, 0.157)]
)
def test_the_upper_limits_in_quinlans_book(n, errors, rate):
    estimate = pessimistic_errors(confidence_level(0.25), float(n), float(errors))
    assert estimate / n == pytest.approx(rate, abs=0.003 if errors else 0.001)


@given(seeds)
def test_generalising_a_rule(seed):
    random = np.random.default_rng(seed)
    n = random.integers(5, 200)
    meets = random.random((random.integers(1, 7), n)) < 0.8
    y = (meets[:2].all(axis=0) ^ (random.random(n) < 0.1)).astype(np.int32)
    weights = random.integers(1, 4, n) * 1.0
    kept, _, _ = generalise(np.array(list(map(pack, meets))), y, weights, 1, confidence_level(0.25))
    assert np.flatnonzero(kept).tolist() == naive.generalise(meets, y, weights, 1)


@given(seeds, st.sampled_from([1, 3, 6, 11, 15]))
def test_selecting_rules(seed, n_rules):
    random = np.random.default_rng(seed)
    positive = random.random(150) < 0.4
    precision = random.random((n_rules, 1))
    covers = random.random((n_rules, 150)) < 0.3 * np.where(
        positive, precision, 0.2 * (1 - precision)
    )
    bits, weights = random.random(n_rules) * 20 + 4, random.integers(1, 4, 150) * 1.0
    chosen = select_rules(np.array(list(map(pack, covers))), bits, positive, weights, lambda: False)
    rivals = [chosen ^ (np.arange(n_rules) == rule) for rule in range(n_rules)]
    if n_rules <= 10:  # then the search is exhaustive; above, no one change may help
        rivals = map(np.array, itertools.product([False, True], repeat=n_rules))
    length, *others = (
        naive.description_length(covers, bits, c, positive, weights) for c in [chosen, *rivals]
    )
    assert length <= min(others) + 1e-5


@given(seeds)
def test_the_first_rule_met_decides(seed):
    X, y, weights, n_categories = random_problem(seed)
    frame = as_frame(X, n_categories)
    model = C45RulesClassifier().fit(frame, y, weights)
    rules = model.hypothesis_.explanation()
    compare = {"<=": np.less_equal, ">": np.greater, "=": np.equal}
    decided_by = np.full(len(y), len(rules.rules))
    for r, rule in reversed(list(enumerate(rules.rules))):
        decided_by[np.all([compare[op](X[:, j], v) for j, op, v in rule.conditions], axis=0)] = r
    labels = np.array([*(rule.outcome.label for rule in rules.rules), rules.default.label])
    np.testing.assert_array_equal(model.predict(frame), labels[decided_by])
    evidence = model.evidence_
    assert evidence.training_errors == pytest.approx(weights[labels[decided_by] != y].sum())
    np.testing.assert_allclose(evidence.rule_cases, np.bincount(decided_by, weights, len(labels)))
