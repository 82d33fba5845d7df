"""C4.5 as scikit-learn estimators."""

from collections.abc import Sequence
from typing import Any, cast

from sklearn.utils.validation import check_is_fitted

from induce.core.blocks import Executor
from induce.core.classifier import Examples
from induce.core.estimator import TableClassifier
from induce.core.steps import Steps
from induce.trees.c45 import C45
from induce.trees.evidence import RulesEvidence, TreeEvidence
from induce.trees.options import C45Options
from induce.trees.ruleset import RuleSet
from induce.trees.tree import Tree


class C45Classifier(TableClassifier):
    """A C4.5 (Release 8) decision tree. It takes categories and missing values as they are.

    Parameters
    ----------
    confidence : in (0, 0.5]. Lower values prune more.
    min_cases : a test needs two branches with at least this weight of cases.
    max_depth : the most tests on a path, or None.
    prune : whether to prune by estimated error.
    subtree_raising : whether pruning may replace a subtree by its largest branch.
    categorical_features : names or positions of numeric columns that are categories. Text,
        Boolean and categorical columns always are.
    n_jobs : threads. None is every usable core, or one inside another pool's worker.
    time_limit : seconds, after which the tree so far is pruned and kept.

    Examples
    --------
    >>> tree = C45Classifier().fit([[1], [2], [3], [4]], ["low", "low", "high", "high"])
    >>> print(tree.explain())
    x0 <= 2: low (2)
    x0 > 2: high (2)

    References
    ----------
    J. R. Quinlan, C4.5: Programs for Machine Learning, 1993.
    """

    _hypothesis_type, _evidence_type = Tree, TreeEvidence

    def __init__(
        self,
        confidence: float = 0.25,
        min_cases: float = 2,
        max_depth: int | None = None,
        *,
        prune: bool = True,
        subtree_raising: bool = True,
        categorical_features: Sequence[int | str] | None = None,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.confidence = confidence
        self.min_cases = min_cases
        self.max_depth = max_depth
        self.prune = prune
        self.subtree_raising = subtree_raising
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def options(self) -> C45Options:
        return C45Options(
            self.confidence, self.min_cases, self.max_depth, self.prune, self.subtree_raising
        )

    def _learn(self, examples: Examples, steps: Steps, executor: Executor) -> tuple[Any, Any]:
        return C45(examples, self.options(), executor).fit(None, steps, executor)

    @property
    def tree_(self) -> Tree:
        check_is_fitted(self)
        return cast(Tree, self.hypothesis_)

    def get_n_leaves(self) -> int:
        """As C4.5 counts them: a category that no case brought to a test is a leaf too."""
        return self.tree_.n_leaves

    def get_depth(self) -> int:
        return self.tree_.max_depth


class C45RulesClassifier(TableClassifier):
    """An ordered rule set with a default class, drawn from an unpruned tree as in C4.5rules.

    The parameters are those of `C45Classifier`; `confidence` governs the dropping of conditions.

    Examples
    --------
    >>> X = [[x] for x in range(20)]
    >>> print(C45RulesClassifier().fit(X, [x >= 8 for x in range(20)]).explain())
    if x0 <= 7 then False (8)
    else if x0 > 7 then True (12)
    else True (20/8)
    """

    _hypothesis_type, _evidence_type = RuleSet, RulesEvidence

    def __init__(
        self,
        confidence: float = 0.25,
        min_cases: float = 2,
        max_depth: int | None = None,
        *,
        categorical_features: Sequence[int | str] | None = None,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.confidence = confidence
        self.min_cases = min_cases
        self.max_depth = max_depth
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def _learn(self, examples: Examples, steps: Steps, executor: Executor) -> tuple[Any, Any]:
        options = C45Options(self.confidence, self.min_cases, self.max_depth)
        return C45(examples, options, executor).fit_rules(None, steps, executor)
