"""The state contract: a result turns into JSON values plus arrays, and back."""

from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

State = dict[str, Any]  # JSON values, nested, with NumPy arrays of numbers among them


class Stateful(Protocol):
    def to_state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Raises ValueError, TypeError or LookupError unless the state is sound.

        Kernels check no bounds, so whatever they index by must be checked here.
        """


def require(condition: Any, what: str) -> None:
    if not np.all(condition):
        raise ValueError(what)


def array_of(state: State, name: str, dtype: type, *shape: int | None) -> NDArray[Any]:
    """The named array, if it has this type and shape. None allows any length."""
    array = state[name]
    require(isinstance(array, np.ndarray) and array.dtype == dtype, f"{name} has the wrong type")
    fits = [wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)]
    require(fits, f"{name} has the wrong shape")
    return np.array(array, order="C")


def settings_to_state(settings: dict[str, Any]) -> State:
    """JSON would turn a mapping's keys into text. A generator's draws are spent, so it is None."""
    state: State = {}
    for name, value in settings.items():
        if callable(value):
            raise TypeError(f"Cannot save a model whose {name} is a function. Use joblib.dump.")
        if isinstance(value, Mapping):
            value = {"items": list(value.items())}
        state[name] = (
            None if isinstance(value, np.random.RandomState | np.random.Generator) else value
        )
    return state


def settings_from_state(state: State) -> dict[str, Any]:
    return {name: dict(v["items"]) if isinstance(v, dict) else v for name, v in state.items()}
