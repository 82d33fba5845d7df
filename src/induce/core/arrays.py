"""Array types, and the room that kernels ask Python for."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]
Record = Any  # one of those; type checkers cannot see its fields

Array = TypeVar("Array", bound=NDArray[Any])


def record(**fields: type) -> np.dtype[Any]:
    """A dtype whose fields are attributes, compiled or not."""
    return np.dtype((np.record, list(fields.items())), align=True)


def totals(groups: NDArray[Any], values: Floats, n_groups: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, values, n_groups), np.float64)


def with_room(array: Array, length: int) -> Array:
    """`array` itself if it has `length` rows, or else a copy with as many again, unset."""
    if len(array) >= length:
        return array
    larger: Array = np.empty_like(array, shape=(2 * length, *array.shape[1:]))
    larger[: len(array)] = array
    return larger
