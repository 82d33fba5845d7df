"""A user's points, as a matrix."""

from typing import Any

import numpy as np

from induce.core import frames
from induce.core.errors import InputError, listing, shown
from induce.core.matrix import Matrix, as_array, as_matrix, is_sparse
from induce.geometry.distances import LARGEST

MOST_CELLS = 1 << 27  # of a dense copy of sparse points, and of the axes of a support

Names = tuple[str, ...] | None


def read_points(points: Any) -> tuple[Matrix, Names]:
    """The points, and a frame's column names. The values are left to `check_values`."""
    names = tuple(map(str, points.columns)) if frames.is_frame(points) else None
    array = _from_frame(points, names) if names else _from_array(points)
    if array.ndim == 3 and array.shape[1] == 1:  # OpenCV's contours
        array = array[:, 0]
    if not array.size:
        raise InputError(f"There are no points: the shape is {array.shape}.")
    if array.ndim != 2:
        cure = " For points on a line, use reshape(-1, 1)." * (array.ndim == 1)
        raise InputError(f"The points need a row each, but their shape is {array.shape}.{cure}")
    n, d = array.shape
    if min(n, d) * d > MOST_CELLS:
        raise InputError(
            f"The support of {n:,} points in {d:,} dimensions could take {min(n, d) * d:,} cells, "
            f"and the limit is {MOST_CELLS:,}. Use fewer rows or columns."
        )
    return as_matrix(array), names


def _from_frame(frame: Any, names: tuple[str, ...]) -> Any:
    if frames.is_numeric(frame):
        return frame.to_numpy()
    columns = frames.columns_of(frame, range(len(names)))
    others = [n for n, c in zip(names, columns, strict=True) if frames.kind_of(c) != "number"]
    if others:
        raise InputError(f"Coordinates must be numbers. Drop or convert {listing(others)}.")
    return np.array([frames.numbers_of(column) for column in columns]).T


def _from_array(points: Any) -> Any:
    if is_sparse(points):
        return dense(points)
    try:
        array = np.asarray(points)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"The points must be rows of numbers of one length ({error}).") from None
    if array.dtype.kind not in "biuf":
        cure = " read_table() reads a file." * isinstance(points, str)
        raise InputError(f"Coordinates must be real numbers, not {array.dtype}.{cure}")
    masked = getattr(points, "mask", None)
    return np.where(masked, np.nan, array) if isinstance(masked, np.ndarray) else array


def dense(sparse: Any) -> Any:
    if (cells := sparse.shape[0] * sparse.shape[-1]) > MOST_CELLS:
        raise InputError(
            f"Sparse points are made dense, which takes {cells:,} cells here; the limit is "
            f"{MOST_CELLS:,}. Use fewer rows or columns."
        )
    return sparse.toarray()


def check_values(X: Matrix, names: Names) -> None:
    """Name the first coordinate that is missing, infinite or too large."""
    array = as_array(X)
    if float(array.min()) >= -LARGEST and float(array.max()) <= LARGEST:
        return
    row, column = divmod(int((abs(array) <= np.float64(LARGEST)).argmin()), X.n_columns)
    raise InputError(
        f"The point at index {row} has {array[row, column]} in column "
        f"{shown(names[column]) if names else column}. Coordinates must be finite, and within "
        f"±{LARGEST:g}: correct the point, or remove it."
    )
