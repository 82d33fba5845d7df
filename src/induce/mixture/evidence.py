"""What a fit by EM achieved."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from induce.core.errors import plural
from induce.core.state import State, require
from induce.core.steps import cut_short
from induce.mixture.categoricals import Categoricals
from induce.mixture.em import Run
from induce.mixture.family import Mixture
from induce.mixture.gaussians import Gaussians
from induce.mixture.rows import Rows

_EMPTY = 0.01  # of an average row


@dataclass(frozen=True)
class MixtureEvidence:
    rows: float  # their total weight
    log_likelihood: float  # of all the rows, under the fitted mixture
    bic: float
    n_parameters: int
    history: tuple[float, ...]  # the mean log-likelihood that each iteration began with
    converged: bool
    stopped_by: str | None
    empty: tuple[int, ...]  # components
    repeated: tuple[int, ...]  # components that are the same as an earlier one
    # If the mixture was searched for:
    tried: tuple[tuple[str, int, float], ...] = ()  # a shape, a size, and its best BIC
    searched_rows: float = 0  # on which those were measured
    limit: str | None = None  # that ended the search

    @classmethod
    def of(
        cls, run: Run, rows: Rows, log_likelihood: float, stopped_by: str | None, **search: Any
    ) -> Self:
        mixture = run.mixture
        empty = tuple(np.flatnonzero(mixture.weights * len(rows) < _EMPTY).tolist())
        repeated = tuple(c for c in _repeated(mixture) if c not in empty)
        fit = log_likelihood, mixture.bic(log_likelihood, rows.total), mixture.n_parameters
        ending = tuple(run.history), bool(run.converged), stopped_by
        return cls(rows.total, *fit, *ending, empty, repeated, **search)

    @property
    def faults(self) -> str:
        found = {"empty": self.empty, "the same as another": self.repeated}
        return " and ".join(
            f"{plural(len(some), 'component is', 'components are')} {what}"
            for what, some in found.items()
            if some
        )

    def __str__(self) -> str:
        ending = "converged in" if self.converged else "not converged after"
        parts = [
            f"log-likelihood {self.log_likelihood:,.1f}, BIC {self.bic:,.1f}",
            f"EM {ending} {plural(len(self.history), 'iteration')}",
        ]
        if len(self.tried) > 1:
            chosen = f"the best of {len(self.tried):,} sizes and shapes"
            if self.searched_rows < 0.999 * self.rows:
                chosen += f" on a sample of {self.searched_rows:,.0f} rows"
            parts.append(chosen + (f", up to {self.limit}" if self.limit else ""))
        return "; ".join(filter(None, [*parts, self.faults])) + cut_short(self.stopped_by)

    @classmethod
    def from_state(cls, state: State) -> Self:
        lists: State = {name: tuple(state[name]) for name in ("history", "empty", "repeated")}
        lists["tried"] = tuple((str(shape), int(k), float(bic)) for shape, k, bic in state["tried"])
        self = cls(**state | lists)
        figures = self.rows, self.log_likelihood, self.bic, self.searched_rows, *self.history
        require([not math.isnan(figure) for figure in figures], "the evidence is malformed")
        require([isinstance(t, str | None) for t in (self.stopped_by, self.limit)], "a bad reason")
        return self


def _repeated(mixture: Mixture) -> list[int]:
    marks = [np.zeros((len(mixture), 1))]
    for family in mixture.families:
        if isinstance(family, Gaussians):
            deviations = np.sqrt(family.variances)
            marks += [(family.means - family.means[0]) / deviations, np.log(deviations)]
            if family.shape == "full":
                marks.append(family.spreads[:, 0] / deviations / deviations[:, :1])
        elif isinstance(family, Categoricals):
            marks.append(family.probabilities.T)
    seen: dict[bytes, int] = {}
    rounded = np.hstack(marks).round(6) + 0.0
    return [c for c, own in enumerate(rounded) if seen.setdefault(own.tobytes(), c) != c]
