"""Mixtures as scikit-learn estimators."""

import math
import sys
import warnings
from collections.abc import Sequence
from dataclasses import asdict, fields
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import ClusterMixin, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from induce.core import settings
from induce.core.arrays import Floats, Longs
from induce.core.blocks import Threads
from induce.core.classifier import category_counts, checked_weights
from induce.core.errors import InputError, warn
from induce.core.estimator import Estimator, as_vectors, encode_like, encode_table, seed_of
from induce.core.features import Feature
from induce.core.matrix import Matrix, is_sparse
from induce.core.state import State, require
from induce.core.steps import Callback, Steps
from induce.mixture import fitting, scoring
from induce.mixture.clustering import Clustering, Options, find_clusters
from induce.mixture.em import Run
from induce.mixture.evidence import MixtureEvidence
from induce.mixture.family import Mixture
from induce.mixture.gaussians import Restraint, Shape, form_of, gaussians, numbers_of
from induce.mixture.numbers import Numbers
from induce.mixture.profiles import Profiles, check_text
from induce.mixture.rows import Rows
from induce.mixture.states import mixture_from_state, mixture_to_state

Settings = TypeVar("Settings")


class _MixtureEstimator(DensityMixin, Estimator):  # type: ignore[misc]
    """A subclass supplies `_read`."""

    random_state: Any
    evidence_: MixtureEvidence

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, False
        return tags

    def _read(self, X: Any) -> tuple[Matrix, Mixture]:
        """New rows, and the mixture to score them by."""
        raise NotImplementedError

    def _options(self, kind: type[Settings]) -> Settings:
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})  # type: ignore[arg-type]

    def _random(self) -> np.random.RandomState:
        given = self.random_state
        random: np.random.RandomState = check_random_state(
            seed_of(given) if isinstance(given, np.random.Generator) else given
        )
        return random

    def _note_faults(self) -> None:
        if faults := self.evidence_.faults:
            warn(f"In the fitted mixture, {faults}. Ask for fewer, or see evidence_ for which.")

    def score_samples(self, X: Any) -> Floats:
        """Each row's log density, over the columns in which it has a value."""
        matrix, mixture = self._read(X)
        return scoring.log_densities(Rows(matrix, again=False), mixture, Threads(self.n_jobs))

    def _likelihood(self, X: Any, sample_weight: Any) -> tuple[float, float, Mixture]:
        matrix, mixture = self._read(X)
        rows = Rows(matrix, _weights(sample_weight, matrix), again=False)
        densities = scoring.log_densities(rows, mixture, Threads(self.n_jobs))
        return scoring.log_likelihood(rows, densities), rows.total, mixture

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log density."""
        log_likelihood, n, _ = self._likelihood(X, sample_weight)
        return log_likelihood / n

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        log_likelihood, n, mixture = self._likelihood(X, sample_weight)
        return mixture.bic(log_likelihood, n)

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        log_likelihood, _, mixture = self._likelihood(X, sample_weight)
        return 2 * (mixture.n_parameters - log_likelihood)


def _dense(X: Any) -> Any:
    if is_sparse(X):
        raise TypeError("A mixture does not take sparse data. Pass X.toarray().")
    return X


def _weights(sample_weight: Any, X: Matrix) -> Floats | None:
    return None if sample_weight is None else checked_weights(sample_weight, X.n_rows)


class GaussianMixture(_MixtureEstimator):
    """A mixture of Gaussians, fitted by EM, with scikit-learn's parameters and attributes.

    It also takes row weights, and missing values (NaN), which are marginalised out exactly.

    >>> X = [[1, 2], [1, 4], [1, 0], [10, 2], [10, 4], [10, float("nan")]]
    >>> model = GaussianMixture(2, covariance_type="diag", random_state=0).fit(X)
    >>> model.means_.round(1).tolist()
    [[10.0, 3.0], [1.0, 2.0]]
    >>> model.predict([[0, 0], [12, 3]]).tolist()
    [1, 0]
    """

    hypothesis_: Mixture

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: Shape = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Self:
        """A weight of 2 counts a row twice. `callback` gets each `Step`; True stops the fit."""
        self.fit_predict(X, y, sample_weight, callback=callback)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Longs:
        options, whole = self._options(fitting.Options), settings.whole
        settings.check(self, warm_start=settings.FLAG, verbose=whole(0), verbose_interval=whole(1))
        steps, executor = Steps(callback, self.time_limit), Threads(self.n_jobs)
        warm = None
        if self.warm_start and hasattr(self, "hypothesis_"):
            warm = self._current(), self.lower_bound_
        self.__dict__.pop("precisions_cholesky_", None)
        matrix = as_vectors(self._note_columns(_dense(X)))
        rows = Rows(matrix, _weights(sample_weight, matrix))
        run = fitting.fit_gaussians(rows, options, self._random(), steps, executor, self._say, warm)
        densities = np.empty(len(rows))
        labels = scoring.likeliest(rows, run.mixture, executor, densities=densities)
        log_likelihood = scoring.log_likelihood(rows, densities)
        self._keep(run.mixture, MixtureEvidence.of(run, rows, log_likelihood, steps.stopped))
        if self.max_iter and not (run.converged or steps.stopped):
            message = "The best restart did not converge. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._note_faults()
        return labels

    def _say(self, restart: int, run: Run) -> None:
        n = len(run.history)
        if self.verbose and (n % self.verbose_interval == 0 or run.converged or n == self.max_iter):
            line = f"restart {restart}, iteration {n}" + ", converged" * run.converged
            more = f": mean log-likelihood {run.history[-1]:.5f}" * (self.verbose > 1)
            print(line + more, file=sys.stderr)

    def _keep(self, mixture: Mixture, evidence: MixtureEvidence) -> None:
        family = numbers_of(mixture)
        self.weights_, self.means_ = mixture.weights.copy(), family.means.copy()
        self.covariances_, self.precisions_ = family.covariances, family.precisions
        self.precisions_cholesky_ = family.precisions_cholesky.copy()
        self.converged_, self.n_iter_ = evidence.converged, len(evidence.history)
        self.lower_bounds_ = list(evidence.history)
        self.lower_bound_: float = evidence.history[-1] if evidence.history else -math.inf
        self.hypothesis_, self.evidence_ = mixture, evidence

    def __sklearn_is_fitted__(self) -> bool:
        return all(hasattr(self, name) for name in ("weights_", "means_", "precisions_cholesky_"))

    def _current(self) -> Mixture:
        """As in scikit-learn, predictions follow the attributes, which a user may have set."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        given = self.weights_, self.means_, self.precisions_cholesky_
        if fitted := getattr(self, "hypothesis_", None):
            family = numbers_of(fitted)
            if all(
                map(
                    np.array_equal,
                    given,
                    (fitted.weights, family.means, family.precisions_cholesky),
                )
            ):
                return self.hypothesis_
        weights, means, roots = (np.array(part, np.float64) for part in given)
        k, d, shape = len(weights), means.shape[-1], self.covariance_type
        if (weights.shape, means.shape, roots.shape) != ((k,), (k, d), form_of(shape, k, d)):
            raise InputError("The shapes of weights_, means_ and precisions_cholesky_ disagree.")
        self.n_features_in_ = d
        covariances, restraint = fitting.covariances_from(roots, shape), Restraint(np.ones(d))
        return Mixture(
            weights, (gaussians(Numbers(np.arange(d)), shape, means, covariances, restraint),)
        )

    def _read(self, X: Any) -> tuple[Matrix, Mixture]:
        mixture = self._current()
        return as_vectors(self._new_rows(_dense(X))), mixture

    def predict(self, X: Any) -> Longs:
        matrix, mixture = self._read(X)
        return scoring.likeliest(Rows(matrix, again=False), mixture, Threads(self.n_jobs))

    def predict_proba(self, X: Any) -> Floats:
        """(n_rows, n_components)"""
        matrix, mixture = self._read(X)
        return scoring.probabilities(Rows(matrix, again=False), mixture, Threads(self.n_jobs))

    def sample(self, n_samples: int = 1) -> tuple[Floats, Longs]:
        """Rows drawn from the mixture, in order of component, and the component of each."""
        mixture = self._current()
        if not isinstance(n_samples, Integral) or n_samples < 1:
            raise InputError(f"n_samples must be a whole number from 1 up, not {n_samples!r}.")
        covariances = getattr(self, "covariances_", None)
        return fitting.sample(mixture, covariances, n_samples, self._random())

    def explain(
        self, format: str = "text", *, max_lines: int | None = None, table: str = ""
    ) -> str:
        """Each component's share, and the columns in which it stands out."""
        check_text(format)
        mixture = self._current()
        family, rows = numbers_of(mixture), self.evidence_.rows if hasattr(self, "evidence_") else 1
        profiles = Profiles.of_gaussians(rows * mixture.weights, family.means, family.variances)
        return profiles.text(self._features(), {}, max_lines, "component")

    def to_state(self) -> State:
        mixture = mixture_to_state(self._current())
        return self._settings_to_state() | {"mixture": mixture, "evidence": asdict(self.evidence_)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        self, features = cls._from_settings(state)
        mixture = mixture_from_state(state["mixture"], len(features))
        require("categories" not in state["mixture"], "it has categories")
        require(numbers_of(mixture).d == len(features), "the mixture does not fit its columns")
        self._keep(mixture, MixtureEvidence.from_state(state["evidence"]))
        return self


class TableMixture(ClusterMixin, _MixtureEstimator):  # type: ignore[misc]
    """Clusters in a table of numbers, categories and missing values, whatever their units.

    The number of components and the shape of their covariances are chosen by BIC. Components with
    no valley of density between them are then one cluster, unless `n_components` was given or
    `merge` is False. `budget` multiplies the work that the search may do.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([[0], [9]], [200, 100], 0)
    >>> model = TableMixture().fit(X)
    >>> model.n_clusters_, model.predict([[0, 1], [8, np.nan]]).tolist()
    (2, [0, 1])
    """

    hypothesis_: Clustering
    features_: tuple[Feature, ...]

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        covariance_type: str = "auto",
        max_components: int = 100,
        merge: bool | str = "auto",
        budget: float = 1.0,
        categorical_features: Sequence[int | str] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.max_components = max_components
        self.merge = merge
        self.budget = budget
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Self:
        """A weight of 2 counts a row twice. `callback` gets each `Step`; True stops the fit."""
        options, steps = self._options(Options), Steps(callback, self.time_limit)
        X = self._note_columns(_dense(X))
        weights = checked_weights(sample_weight, X.shape[0])
        matrix, features = encode_table(X, self._column_names(), self.categorical_features, weights)
        whole = matrix.n_rows == len(weights)
        data = matrix, category_counts(features), weights if whole else weights[weights > 0]
        found = find_clusters(*data, options, self._random(), steps, Threads(self.n_jobs))
        self._keep(found.clustering, found.evidence, features)
        self.labels_ = found.labels if whole else self.predict(X)
        self._note_faults()
        return self

    def _keep(
        self, clustering: Clustering, evidence: MixtureEvidence, features: tuple[Feature, ...]
    ) -> None:
        self.n_clusters_, self.n_components_ = clustering.n_clusters, len(clustering.mixture)
        self.covariance_type_, self.weights_ = clustering.shape, clustering.mixture.weights.copy()
        self.component_clusters_ = clustering.clusters.copy()
        self.hypothesis_, self.evidence_, self.features_ = clustering, evidence, features

    def _features(self) -> tuple[Feature, ...]:
        return self.features_

    def _read(self, X: Any) -> tuple[Matrix, Mixture]:
        X = self._new_rows(_dense(X))
        return encode_like(X, self.features_, self.hypothesis_), self.hypothesis_.mixture

    def predict(self, X: Any) -> Longs:
        """Each row's cluster. They are numbered from 0, the largest first."""
        matrix, _ = self._read(X)
        return self.hypothesis_.predict(matrix, Threads(self.n_jobs))

    def predict_proba(self, X: Any) -> Floats:
        """(n_rows, n_clusters_)"""
        matrix, _ = self._read(X)
        return self.hypothesis_.predict_proba(matrix, Threads(self.n_jobs))

    def explain(
        self, format: str = "text", *, max_lines: int | None = None, table: str = ""
    ) -> str:
        """Each cluster's share, and the columns in which it stands out."""
        check_is_fitted(self)
        check_text(format)
        return self.hypothesis_.profiles.text(self.features_, {}, max_lines)

    def to_state(self) -> State:
        state = self._settings_to_state()
        return state | {
            "hypothesis": self.hypothesis_.to_state(),
            "evidence": asdict(self.evidence_),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        self, features = cls._from_settings(state)
        clustering = Clustering.from_state(state["hypothesis"], features)
        self._keep(clustering, MixtureEvidence.from_state(state["evidence"]), features)
        return self
