"""The boosters as scikit-learn estimators."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from induce.boosting.booster import NO_EDGE, Booster, Weak, trees_for
from induce.boosting.ensemble import Ensemble, winners
from induce.boosting.evidence import BoostingEvidence
from induce.boosting.options import REAL_NAMES, BoostOptions
from induce.boosting.reweighting import ADABOOST, LOGITBOOST, MADABOOST
from induce.boosting.stumps import Stumps
from induce.core.arrays import Floats, Ints, totals
from induce.core.blocks import Executor, Threads
from induce.core.calibration import softmax
from induce.core.classifier import Examples, require_two_classes
from induce.core.errors import InputError, warn
from induce.core.estimator import TableClassifier, seed_of
from induce.core.sampling import sample
from induce.core.settings import check, number
from induce.core.state import State, settings_from_state, settings_to_state
from induce.core.steps import Steps
from induce.trees.estimators import C45Classifier


class _Boosted(TableClassifier):
    _hypothesis_type, _evidence_type = Ensemble, BoostingEvidence
    _rule: ClassVar[int]

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 50,
        *,
        learning_rate: float = 1.0,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        categorical_features: Sequence[int | str] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            theirs = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = theirs.allow_nan, theirs.sparse
        return tags

    def _weak(self, options: BoostOptions) -> Weak:
        if (estimator := self.estimator) is None:
            return Stumps
        if type(estimator) is C45Classifier:
            return trees_for(self._rule, estimator.options())
        from induce.boosting.foreign import Foreign

        regressing = self._rule == LOGITBOOST
        suits = is_regressor if regressing else is_classifier
        if isinstance(estimator, type) or not (hasattr(estimator, "fit") and suits(estimator)):
            kind = "regressor" if regressing else "classifier"
            raise InputError(
                f"estimator must be None, a C45Classifier or a {kind}, not {estimator!r}."
            )
        if options.algorithm in REAL_NAMES and not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"Real-valued boosting needs predict_proba, which {estimator!r} lacks."
            )
        return partial(Foreign, estimator, self.classes_, seed_of(self.random_state))

    def _held_out(self, e: Examples) -> tuple[Ints | None, Ints | None]:
        check(self, validation_fraction=number("between 0 and 1", lambda value: 0 < value < 1))
        if self.n_iter_no_change is None:
            return None, None
        rows = e.rows()
        random = np.random.default_rng(seed_of(self.random_state))
        kept = sample(e.y[rows], 1 - self.validation_fraction, 1, random)
        if len(kept) == len(rows):
            raise InputError(
                f"{len(rows)} rows are too few to hold {self.validation_fraction:g} of each class "
                "out. Raise validation_fraction, or set n_iter_no_change to None."
            )
        return rows[kept], np.delete(rows, kept)

    def _learn(self, examples: Examples, steps: Steps, executor: Executor) -> tuple[Any, Any]:
        algorithm = getattr(self, "algorithm", "SAMME")
        o = BoostOptions(self.n_estimators, self.learning_rate, algorithm, self.n_iter_no_change)
        require_two_classes(totals(examples.y, examples.weights))
        given = getattr(self.estimator, "categorical_features", None)
        if type(self.estimator) is C45Classifier and given is not None:
            raise InputError("Give categorical_features to the booster, not to its estimator.")
        booster = Booster(self._rule, self._weak(o), examples, o, executor)
        model, evidence = booster.fit(*self._held_out(examples), o.n_estimators, steps, executor)
        if not evidence.rounds and not evidence.stopped_by:
            warn(f"Nothing was learned: {NO_EDGE}. Try deeper trees, as estimator=C45Classifier().")
        return model, evidence

    @property
    def _ensemble(self) -> Ensemble:
        check_is_fitted(self)
        return cast(Ensemble, self.hypothesis_)

    def decision_function(self, X: Any) -> Floats:
        """Log-odds: of the second of two classes, or for each class, with a sum of 0."""
        return _flat(self._ensemble.scores(self._matrix(X), Threads(self.n_jobs)))

    def _staged(self, X: Any) -> Iterator[Floats]:
        return self._ensemble.staged_scores(self._matrix(X), Threads(self.n_jobs))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        return map(_flat, self._staged(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        return (self.classes_.take(winners(scores)) for scores in self._staged(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        return map(softmax, self._staged(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        for predicted in self.staged_predict(X):
            yield float(np.average(predicted == np.ravel(y), weights=sample_weight))

    @property
    def n_classes_(self) -> int:
        return self._ensemble.n_classes

    @property
    def n_estimators_(self) -> int:
        return len(self._ensemble.committee)

    @property
    def estimator_(self) -> Any:
        check_is_fitted(self)
        if self.estimator is not None:
            return self.estimator
        return clone(self).set_params(n_estimators=1, n_iter_no_change=None)

    @property
    def estimators_(self) -> list[Any]:
        """The weak rule of each round, as an estimator that predicts but has no evidence."""
        model = self._ensemble
        if (voters := getattr(model.committee, "voters", None)) is None:
            parts = [model.committee[t : t + 1] for t in range(self.n_estimators_)]
            whole = replace(model, distilled=None, fidelity=None)
            return [self._holding(copy.copy(self), replace(whole, committee=p)) for p in parts]
        if type(self.estimator) is C45Classifier:
            return [self._holding(clone(self.estimator), v.model.unpacked()) for v in voters]
        return [voter.model.estimator for voter in voters]

    def _holding(self, estimator: Any, hypothesis: Any) -> Any:
        fitted = {name: held for name, held in vars(self).items() if name.endswith("_")}
        vars(estimator).update(fitted | {"hypothesis_": hypothesis})
        del estimator.evidence_
        return estimator

    def _by_round(self, values: Any, unused: float) -> Floats:
        rest = np.full(max(self.n_estimators - self.n_estimators_, 0), unused)
        return np.concatenate([values, rest])

    @property
    def estimator_weights_(self) -> Floats:
        check_is_fitted(self)
        return self._by_round(self.evidence_.says, 0)

    @property
    def estimator_errors_(self) -> Floats:
        chance = 1 - 1 / (2 if self._rule == LOGITBOOST else self.n_classes_)
        check_is_fitted(self)
        return self._by_round(np.maximum(chance - np.array(self.evidence_.edges), 0), 1)

    def to_state(self) -> State:
        state = super().to_state()
        tree = self.estimator and settings_to_state(self.estimator.get_params())
        return state | {"parameters": state["parameters"] | {"estimator": None}, "tree": tree}

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = super().from_state(state)
        if state["tree"] is not None:
            self.estimator = C45Classifier(**settings_from_state(state["tree"]))
        return self

    def __len__(self) -> int:
        return self.n_estimators_

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True


def _flat(scores: Floats) -> Floats:
    return scores[:, 0] if scores.shape[1] == 1 else scores


class _Exponential(_Boosted):
    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 50,
        *,
        learning_rate: float = 1.0,
        algorithm: str = "SAMME",
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        categorical_features: Sequence[int | str] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators,
            learning_rate=learning_rate,
            n_iter_no_change=n_iter_no_change,
            validation_fraction=validation_fraction,
            categorical_features=categorical_features,
            random_state=random_state,
            n_jobs=n_jobs,
            time_limit=time_limit,
        )
        self.algorithm = algorithm


class AdaBoostClassifier(_Exponential):
    """AdaBoost: each weak rule is learned with more weight on the mistakes of those before.

    Parameters
    ----------
    estimator : None for exact stumps, a `C45Classifier`, or any scikit-learn classifier.
    n_estimators : the most rounds.
    learning_rate : a factor on every vote.
    algorithm : "SAMME" or "discrete" for one vote a rule; "SAMME.R" or "real" for votes that are
        the logarithms of its probabilities.
    n_iter_no_change : stop after so many rounds with no gain on held-out rows, and keep the best.
    validation_fraction : the share of each class that is then held out.
    categorical_features : names or positions of numeric columns that are categories.
    random_state : for held-out rows, resampling and another library's estimator.
    n_jobs : threads. None is every usable core, or one inside another pool's worker.
    time_limit : seconds, after which the rounds so far are kept.

    Examples
    --------
    >>> X, y = [[x] for x in range(9)], list("aaabbbaaa")
    >>> AdaBoostClassifier(n_estimators=3).fit(X, y).predict([[1], [4], [7]]).tolist()
    ['a', 'b', 'a']

    References
    ----------
    Y. Freund and R. Schapire, A decision-theoretic generalization of on-line learning, 1997.
    J. Zhu, H. Zou, S. Rosset and T. Hastie, Multi-class AdaBoost, 2009.
    """

    _rule = ADABOOST


class MadaBoostClassifier(_Exponential):
    """AdaBoost in which no row's weight grows past its first, so that wrong labels do less harm.

    The parameters are those of `AdaBoostClassifier`.

    References
    ----------
    C. Domingo and O. Watanabe, MadaBoost: a modification of AdaBoost, 2000.
    """

    _rule = MADABOOST


class LogitBoostClassifier(_Boosted):
    """Additive logistic regression: each round is a Newton step on the likelihood.

    The parameters are those of `AdaBoostClassifier`, but for `algorithm`. `estimator` is None for
    stumps, any scikit-learn regressor, or a `C45Classifier`, which stands for least-squares trees
    with its `max_depth` and `min_cases`.

    References
    ----------
    J. Friedman, T. Hastie and R. Tibshirani, Additive logistic regression, 2000.
    """

    _rule = LOGITBOOST
