"""The kernel machine as a scikit-learn estimator."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from induce.core.arrays import Floats, Ints, totals
from induce.core.blocks import Threads
from induce.core.classifier import class_multipliers, require_two_classes
from induce.core.estimator import VectorClassifier, as_users_sparse, as_vectors
from induce.core.matrix import Matrix, is_sparse
from induce.core.settings import check, one_of
from induce.core.state import State, array_of
from induce.core.steps import Callback
from induce.svm.evidence import SVMEvidence
from induce.svm.machine import Machine
from induce.svm.options import SVMOptions
from induce.svm.points import LINEAR, PRECOMPUTED
from induce.svm.training import Training


class SVC(VectorClassifier[Machine]):
    """A support vector machine with a kernel. Several classes are learned a pair at a time.

    Parameters
    ----------
    C : the cost of a row inside the margin. `float("inf")` allows none: a hard margin.
    kernel : "rbf", "linear", "poly", "sigmoid", "precomputed", or a function of two sets of rows.
    degree, gamma, coef0 : the kernel's. gamma may be "scale" or "auto".
    shrinking : whether to set aside the rows that have settled.
    probability : whether to calibrate `predict_proba`, by cross-validation within the fit.
    tol : stop when no two rows violate the conditions of optimality by this much.
    cache_size : megabytes for kernel values.
    class_weight : None, "balanced" or a dict. It multiplies C for a class's rows.
    verbose : whether to print progress on standard error.
    max_iter : the most steps for each pair of classes; with -1, a large allowance of work.
    decision_function_shape : "ovr" for a score a class, or "ovo" for one a pair.
    break_ties : True settles equal votes by the decision values, False by the classes' order.
    random_state : for the folds of `probability`. None is 0.
    n_jobs : threads. None is every usable core, or one inside another pool's worker.
    time_limit : seconds, after which the multipliers so far are kept.

    Examples
    --------
    >>> xor = SVC(C=10).fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "yes", "yes", "no"])
    >>> xor.predict([[0.9, 0.1]]).tolist(), xor.n_support_.tolist()
    (['yes'], [2, 2])

    References
    ----------
    C. Cortes and V. Vapnik, Support-Vector Networks, Machine Learning 20, 1995.
    """

    _hypothesis_type = Machine
    _evidence_type = SVMEvidence

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Self:
        """Learn from an array, a frame or a sparse matrix. A weight of 2 counts a row twice.

        `callback` is given each `Step`, and stops the fit by returning True.
        """
        steps, executor = self._steps(callback), Threads(self.n_jobs)
        check(self, decision_function_shape=one_of("ovr", "ovo"))
        kernel = "precomputed" if callable(self.kernel) else self.kernel
        options = self._options(
            SVMOptions, kernel=kernel, **{"seed": 0} if self.random_state is None else {}
        )
        self._training_rows = X if callable(self.kernel) else None
        table, labels, weights = self._begin_fit(self._kernel_values(X), y, sample_weight)
        cases = totals(labels, weights)
        emphasis = class_multipliers(self.class_weight, self.classes_.tolist(), cases)
        require_two_classes(cases * emphasis)
        training = Training(as_vectors(table), labels, weights, emphasis, options, executor)
        self.class_weight_, self.shape_fit_ = emphasis, getattr(X, "shape", table.shape)
        self.hypothesis_, self.evidence_ = training.fit(options.C, options.gamma, steps, executor)
        if not (self.evidence_.converged or steps.stopped):
            advice = "Scale the columns, as with StandardScaler, or lower C"
            advice += "." if self.max_iter < 0 else ", or raise max_iter."
            warnings.warn(f"SVC: {self.evidence_}. {advice}", ConvergenceWarning, 2)
        return self

    def _kernel_values(self, X: Any) -> Any:
        """A function is given the rows as they are, so they may be texts or graphs."""
        if not callable(self.kernel):
            return X
        values = self.kernel(X, self._training_rows)
        return values.toarray() if is_sparse(values) else np.asarray(values)

    def _matrix(self, X: Any) -> Matrix:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return super()._matrix(self._kernel_values(X))

    def decision_function(self, X: Any) -> Floats:
        """A score for each class, or with "ovo" for each pair. Two classes have one score, which
        is above zero for the second."""
        matrix = self._matrix(X)
        by_pair = self.decision_function_shape == "ovo"
        score = self.hypothesis_.decisions if by_pair else self.hypothesis_.scores
        scores = score(matrix, Threads(self.n_jobs))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _has_probabilities(self) -> bool:
        if not self.probability:
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """(n_rows, n_classes), in the order of `classes_`. The highest is the predicted class's."""
        matrix = self._matrix(X)
        if self.hypothesis_.slopes is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self.hypothesis_.predict_proba(matrix, Threads(self.n_jobs))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    @property
    def _machine(self) -> Machine:
        check_is_fitted(self)
        return self.hypothesis_

    def _laid_out(self, array: Any) -> Any:
        """Sparse if the training rows were, as in scikit-learn."""
        machine = self._machine
        sparse = is_sparse(machine.vectors) and machine.function.kind != PRECOMPUTED
        return as_users_sparse(array) if sparse else array

    @property
    def support_(self) -> Ints:
        return self._machine.support

    @property
    def support_vectors_(self) -> Any:
        machine = self._machine
        return (
            np.empty((0, 0))
            if machine.function.kind == PRECOMPUTED
            else self._laid_out(machine.vectors)
        )

    @property
    def n_support_(self) -> Ints:
        return self._machine.n_support

    @property
    def dual_coef_(self) -> Any:
        return self._laid_out(self._machine.dual_coef)

    @property
    def intercept_(self) -> Floats:
        return self._machine.intercept

    @property
    def coef_(self) -> Any:
        if self._machine.function.kind != LINEAR:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._laid_out(self._machine.coef.copy())

    @property
    def probA_(self) -> Floats:
        slopes = self._machine.slopes
        return np.empty(0) if slopes is None else -slopes

    @property
    def probB_(self) -> Floats:
        return np.zeros_like(self.probA_)

    @property
    def _gamma(self) -> float:
        """Private in scikit-learn, but the only way that it tells what "scale" came to."""
        return self._machine.function.gamma

    @property
    def n_iter_(self) -> Ints:
        check_is_fitted(self)
        return np.array(self.evidence_.iterations, np.int32)

    @property
    def fit_status_(self) -> int:
        check_is_fitted(self)
        return int(not self.evidence_.converged)

    def to_state(self) -> State:
        return super().to_state() | {"class_weight": self.class_weight_, "shape": self.shape_fit_}

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = super().from_state(state)
        self.class_weight_ = array_of(state, "class_weight", np.float64, len(self.classes_))
        self.shape_fit_ = tuple(map(int, state["shape"]))
        return self
