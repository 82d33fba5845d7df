"""The linear learners as scikit-learn estimators."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Threads
from induce.core.classifier import checked_weights, class_multipliers, require_two_classes
from induce.core.errors import InputError, listing, shown
from induce.core.estimator import VectorClassifier, as_users_sparse, as_vectors, encode_labels
from induce.core.matrix import Matrix, is_sparse, sparse_view
from induce.core.settings import FLAG, check
from induce.core.state import State, require
from induce.core.steps import Callback, Steps
from induce.linear.classes import Classes
from induce.linear.design import Design
from induce.linear.evidence import LinearSVMEvidence, PerceptronEvidence
from induce.linear.hyperplanes import Hyperplanes
from induce.linear.options import LinearSVMOptions, PerceptronOptions
from induce.linear.perceptron import Memory, Training
from induce.linear.rows import repeats_a_column
from induce.linear.svm import fit_linear_svm


class _Linear(VectorClassifier[Hyperplanes]):
    _hypothesis_type = Hyperplanes
    class_weight: Any
    _sparse_coef: Any = None

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Ints, Floats, Floats]:
        """The rows, their labels and weights, and the weight of each class."""
        X, labels, weights = self._begin_fit(X, y, sample_weight)
        self._sparse_coef = None
        plain = sample_weight is None and self.class_weight is None
        cases = np.ones(len(self.classes_)) if plain else np.bincount(labels, weights)
        weights, emphasis = self._weighed(labels, weights, cases)
        require_two_classes(cases * emphasis)
        return _training_rows(X), labels, weights, emphasis

    def _weighed(self, y: Ints, weights: Floats, cases: Any) -> tuple[Floats, Floats]:
        """The weights of the rows and of the classes. A class of weight 0 loses its rows."""
        emphasis = class_multipliers(self.class_weight, self.classes_.tolist(), cases)
        return weights if emphasis.all() else weights * (emphasis > 0)[y], emphasis

    def _matrix(self, X: Any) -> Matrix:
        return _unsorted(self._new_rows(X))

    @property
    def coef_(self) -> Any:
        check_is_fitted(self)
        return self.hypothesis_.coef if self._sparse_coef is None else self._sparse_coef

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        self._replace(coef=coef)
        self._sparse_coef = coef if is_sparse(coef) else None

    @property
    def intercept_(self) -> Floats:
        check_is_fitted(self)
        return self.hypothesis_.intercept

    @intercept_.setter
    def intercept_(self, intercept: Any) -> None:
        self._replace(intercept=intercept)

    def _replace(self, **parts: Any) -> None:
        check_is_fitted(self)
        for name, part in parts.items():
            parts[name] = _shaped(part, getattr(self.hypothesis_, name).shape, f"{name}_")
        self.hypothesis_ = replace(self.hypothesis_, **parts)

    def sparsify(self) -> Self:
        """Make `coef_` a SciPy sparse matrix."""
        self._sparse_coef = as_users_sparse(self.coef_)
        return self

    def densify(self) -> Self:
        """Make `coef_` a NumPy array again."""
        check_is_fitted(self)
        self._sparse_coef = None
        return self


def _unsorted(X: Any) -> Matrix:
    """Text vectorisers leave a row's columns in any order, and sorting costs as much as a fit."""
    if is_sparse(X) and X.format == "csr" and X.dtype.kind in "biuf":
        return sparse_view(X.shape, X.data, X.indptr, X.indices)
    return as_vectors(X)


def _training_rows(X: Any) -> Matrix:
    rows = _unsorted(X)
    doubtful = is_sparse(X) and not X.has_canonical_format
    return as_vectors(X) if doubtful and repeats_a_column(rows) else rows


def _shaped(values: Any, shape: tuple[int, ...], name: str) -> Floats:
    array = np.array(values.toarray() if is_sparse(values) else values, np.float64)
    if array.squeeze().shape != tuple(length for length in shape if length != 1):
        raise InputError(f"{name} has shape {array.shape}, but it must have shape {shape}.")
    return array.reshape(shape)


class LinearSVC(_Linear):
    """A linear support vector machine. As in LIBLINEAR, the intercept is penalised too.

    Parameters
    ----------
    penalty : "l2", or "l1" for weights that are mostly zero.
    loss : "squared_hinge" or "hinge".
    dual : True for coordinate descent in the dual, False for Newton's method, or "auto".
    tol : stop when the duality gap is this share of the objective.
    C : the cost of the loss. Lower values regularise more.
    multi_class : "ovr" for each class against the rest, or "crammer_singer" for all at once.
    fit_intercept, intercept_scaling : whether to append a constant to each row, and which.
    class_weight : None, "balanced" or a dict. It multiplies C for a class's rows.
    verbose : whether to print progress on standard error.
    random_state : for the order in which the dual solvers visit rows.
    max_iter : the most Newton steps, or passes' worth of coordinate descent.
    n_jobs : threads. None is every usable core, or one inside another pool's worker.
    time_limit : seconds, after which the weights so far are kept.

    Examples
    --------
    >>> svm = LinearSVC(loss="hinge").fit([[-2], [-1], [1], [3]], ["no", "no", "yes", "yes"])
    >>> svm.coef_.round(2).tolist(), svm.predict([[0.5]]).tolist()
    ([[1.0]], ['yes'])

    References
    ----------
    R.-E. Fan et al., LIBLINEAR: A Library for Large Linear Classification, JMLR 9, 2008.
    """

    _evidence_type = LinearSVMEvidence

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Self:
        """Learn from an array, a frame or a sparse matrix. A weight of 2 counts a row twice.

        `callback` is given each `Step`, and stops the fit by returning True.
        """
        options, steps = self._options(LinearSVMOptions), self._steps(callback)
        X, labels, weights, emphasis = self._examples(X, y, sample_weight)
        n_classes, executor = len(self.classes_), Threads(self.n_jobs)
        self.hypothesis_, self.evidence_ = fit_linear_svm(
            X, labels, n_classes, weights, options, steps, executor, emphasis=emphasis
        )
        if not (self.evidence_.converged or steps.stopped):
            advice = "Scale the columns, lower C, or raise max_iter or tol."
            warnings.warn(f"LinearSVC: {self.evidence_}. {advice}", ConvergenceWarning, 2)
        return self

    @property
    def n_iter_(self) -> int:
        check_is_fitted(self)
        return int(self.evidence_.iterations)


class Perceptron(_Linear):
    """Rosenblatt's perceptron. It runs until a pass makes no mistake, or for `max_iter` passes.

    Parameters
    ----------
    variant : "plain" keeps the last weights. For data that no hyperplane separates, "averaged"
        keeps their mean over time, and "pocket" those with the fewest training errors.
    penalty, alpha, l1_ratio : None, "l2", "l1" or "elasticnet"; its strength; the share of L1.
    tol, n_iter_no_change : if `tol` is a number, stop when so many passes in a row have not
        lowered the mean loss by that much.
    early_stopping, validation_fraction : judge passes by accuracy on this share of the rows.
    shuffle, random_state : whether each pass takes the rows in a new order, and its seed.
    eta0 : the length of a step.
    class_weight : None, "balanced" or a dict. It multiplies the steps on a class's rows.
    warm_start : whether `fit` begins at the last fit's weights.
    fit_intercept, max_iter, verbose, n_jobs, time_limit : as for `LinearSVC`.

    Examples
    --------
    >>> model = Perceptron(shuffle=False).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> print(model.evidence_)
    converged after 9 passes and 18 mistakes; margin 0.186, mistake bound 87

    References
    ----------
    F. Rosenblatt, The Perceptron, Psychological Review 65, 1958.
    """

    _evidence_type = PerceptronEvidence
    _memory: Memory

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 1e-4,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = None,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        variant: str = "plain",
        time_limit: float | None = None,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.variant = variant
        self.time_limit = time_limit

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
        *,
        callback: Callback | None = None,
    ) -> Self:
        """Learn from an array, a frame or a sparse matrix. A weight of 2 shows a row twice a pass.

        `callback` is given each `Step`, and stops the fit by returning True.
        """
        check(self, warm_start=FLAG)
        options, steps = self._options(PerceptronOptions), self._steps(callback)
        if self.warm_start and self.__sklearn_is_fitted__():
            coef_init = self.coef_ if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        X, labels, weights, emphasis = self._examples(X, y, sample_weight)
        present = emphasis > 0 if sample_weight is None else np.bincount(labels, weights) > 0
        classes, start = Classes(present, emphasis), self._start(coef_init, intercept_init)
        design = Design(X, float(options.fit_intercept), Threads(self.n_jobs), weights)
        self._train(Training(design, labels, classes, weights, options, start), steps, 1.0)
        if not (self.evidence_.converged or self.evidence_.stalled or steps.stopped):
            advice = (
                "If no hyperplane separates the classes, set tol, and variant='averaged' or "
                "'pocket'. If one does, scale the columns or raise max_iter."
            )
            warnings.warn(f"Perceptron: {self.evidence_}. {advice}", ConvergenceWarning, 2)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One more pass, over these rows. The first call needs every class that there will be."""
        options = replace(self._options(PerceptronOptions), max_iter=1, tol=None)
        if self.early_stopping or isinstance(self.class_weight, str):
            raise InputError(
                "partial_fit sees too few rows for early_stopping or class_weight='balanced'. "
                "Leave out the first, and give the second as a dict."
            )
        given = None if classes is None else encode_labels(np.asarray(classes), len(classes))[0]
        if fitted := self.__sklearn_is_fitted__():
            X = self._new_rows(X)
            if given is not None and given.tolist() != self.classes_.tolist():
                raise InputError(f"classes must be as before: {listing(self.classes_.tolist())}.")
        elif given is None or len(given) < 2:
            raise InputError(
                "The first call to partial_fit needs classes, and more than one class."
            )
        else:
            X = self._begin_fit(X, y, None)[0]
            self.classes_ = given
        labels, weights = self._indices(y, X.shape[0]), checked_weights(sample_weight, X.shape[0])
        weights, emphasis = self._weighed(labels, weights, None)
        every = Classes(np.ones(len(self.classes_), np.bool_), emphasis)
        design = Design(_training_rows(X), float(options.fit_intercept), Threads(self.n_jobs))
        past = (self.hypothesis_, self._memory) if fitted else (None, None)
        training = Training(design, labels, every, weights, options, *past)
        self._train(training, self._steps(None), self.t_ if fitted else 1.0)
        return self

    def _indices(self, y: Any, n_rows: int) -> Ints:
        seen, labels = encode_labels(y, n_rows)
        places = {label: k for k, label in enumerate(self.classes_.tolist())}
        if strange := [label for label in seen.tolist() if label not in places]:
            raise InputError(f"y has {shown(strange[0])}, but the classes are {listing(places)}.")
        return np.array([places[label] for label in seen.tolist()], np.int32)[labels]

    def _start(self, coef: Any, intercept: Any) -> Hyperplanes | None:
        if coef is None and intercept is None:
            return None
        shape = len(self.classes_) if len(self.classes_) > 2 else 1, self.n_features_in_
        return Hyperplanes(
            np.zeros(shape) if coef is None else _shaped(coef, shape, "coef_init"),
            np.zeros(shape[0])
            if intercept is None
            else _shaped(intercept, shape[:1], "intercept_init"),
        )

    def _train(self, training: Training, steps: Steps, t: float) -> None:
        self.hypothesis_, self.evidence_ = training.run(steps)
        self._memory, self._sparse_coef = training.memory(), None
        self.t_ = t + self.evidence_.passes * len(training.y)

    @property
    def n_iter_(self) -> int:
        check_is_fitted(self)
        return int(self.evidence_.passes)

    def to_state(self) -> State:
        return super().to_state() | {"t": self.t_, "memory": self._memory.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = super().from_state(state)
        self.t_, self._memory = float(state["t"]), Memory.from_state(state["memory"])
        require(self._memory.last.shape[1] == self.n_features_in_ + 1, "the memory does not fit")
        return self
