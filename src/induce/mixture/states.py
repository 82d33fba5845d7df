"""A mixture as state, and back."""

import numpy as np

from induce.core.state import State, array_of, require
from induce.mixture.categoricals import Categoricals
from induce.mixture.family import Family, Mixture
from induce.mixture.gaussians import Gaussians, gaussians_from_state


def mixture_to_state(mixture: Mixture) -> State:
    state: State = {"weights": mixture.weights}
    for family in mixture.families:
        assert isinstance(family, Gaussians | Categoricals)
        state["numbers" if isinstance(family, Gaussians) else "categories"] = family.to_state()
    return state


def mixture_from_state(state: State, n_columns: int) -> Mixture:
    weights = array_of(state, "weights", np.float64, None)
    require((weights >= 0).all() and abs(weights.sum() - 1) < 1e-6, "the weights do not sum to 1")
    families: list[Family] = []
    if "numbers" in state:
        families.append(gaussians_from_state(state["numbers"], len(weights), n_columns))
    if "categories" in state:
        families.append(Categoricals.from_state(state["categories"], len(weights), n_columns))
    return Mixture(weights, tuple(families))
