"""Cases as kernels see them: one type for dense and sparse data, so that kernels compile once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from induce.core.arrays import Floats, Longs
from induce.core.blocks import spans
from induce.core.kernel import inner, signed, unsigned
from induce.core.state import State, array_of, require

DOUBLES, SINGLES, SPARSE = range(3)


class Matrix(NamedTuple):
    """A read-only view of (n_rows, n_columns) numbers. NaN is an unknown value."""

    layout: int
    n_rows: int
    n_columns: int
    row_step: int
    column_step: int
    doubles: Floats  # also a sparse matrix's stored values
    singles: NDArray[np.float32]
    indptr: Longs
    indices: NDArray[np.int32]


def frozen(values: Any, dtype: type) -> Any:
    view = np.require(values, dtype, ["C", "A"]).view()
    view.flags.writeable = False
    return view


_NO_DOUBLES, _NO_SINGLES = frozen([], np.float64), frozen([], np.float32)
_NO_INDEX = frozen([], np.int64), frozen([], np.int32)


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")  # asking SciPy would import it


def as_matrix(X: Any) -> Matrix:
    """View an array or a sparse matrix. It is copied only if it must be, and never changed."""
    n, d = X.shape
    if is_sparse(X):
        X = X.tocsr()
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return sparse_view(X.shape, X.data, X.indptr, X.indices)
    by_column = X.flags.f_contiguous
    shape = (n, d, 1, n) if by_column else (n, d, d, 1)
    flat = X.ravel("F" if by_column else "C")
    if np.can_cast(X.dtype, np.float32):
        return Matrix._make((SINGLES, *shape, _NO_DOUBLES, frozen(flat, np.float32), *_NO_INDEX))
    return Matrix._make((DOUBLES, *shape, frozen(flat, np.float64), _NO_SINGLES, *_NO_INDEX))


def sparse_view(shape: tuple[int, int], values: Any, indptr: Any, indices: Any) -> Matrix:
    """A CSR matrix just as it is. `value` needs each row's columns to ascend."""
    index = frozen(indptr, np.int64), frozen(indices, np.int32)
    return Matrix(SPARSE, *shape, 0, 0, frozen(values, np.float64), _NO_SINGLES, *index)


def transposed(X: Matrix) -> Matrix:
    if X.layout != SPARSE:
        return Matrix(X.layout, X.n_columns, X.n_rows, X.column_step, X.row_step, *X[5:])
    return as_matrix(as_array(X).T)


def n_entries(X: Matrix) -> int:
    return int(X.indptr[-1]) if X.layout == SPARSE else X.n_rows * X.n_columns


def row_spans(X: Matrix, n_rows: int, most: int = 1 << 20) -> list[slice]:
    """Blocks of as many rows like X's, each worth a thread's while to read."""
    width = n_entries(X) // max(X.n_rows, 1)
    return spans(n_rows, max(200_000 // (width + 4), -(-n_rows // most)))


def dense_row(X: Matrix, i: int) -> Floats:
    if X.layout == SPARSE:
        row, stored = np.zeros(X.n_columns), slice(X.indptr[i], X.indptr[i + 1])
        row[X.indices[stored]] = X.doubles[stored]
        return row
    flat = X.doubles if X.layout == DOUBLES else X.singles
    return np.array(flat[i * X.row_step :: X.column_step][: X.n_columns], np.float64)


@inner
def value(X: Matrix, i: int, j: int) -> float:
    if X.layout == DOUBLES:
        return float(X.doubles[unsigned(i * X.row_step + j * X.column_step)])
    if X.layout == SINGLES:
        return np.float64(X.singles[unsigned(i * X.row_step + j * X.column_step)])
    end = X.indptr[i + 1]
    at = lower_bound(X.indices, X.indptr[i], end, j)
    return X.doubles[at] if at < end and X.indices[at] == j else 0.0


@inner
def lower_bound(ascending: NDArray[Any], lo: int, hi: int, wanted: float) -> int:
    """The first place in lo..hi that holds at least `wanted`, or hi."""
    while lo < hi:
        middle = (lo + hi) >> 1
        if ascending[unsigned(middle)] < wanted:
            lo = middle + 1
        else:
            hi = middle
    return lo


@inner
def stored(X: Matrix, i: int) -> tuple[int, int]:
    """The range of k for which `entry` gives all of row i that may not be zero."""
    if X.layout == SPARSE:
        return X.indptr[i], X.indptr[i + 1]
    return 0, X.n_columns


@inner
def entry(X: Matrix, i: int, k: int) -> tuple[int, float]:
    """A column, and its value."""
    if X.layout == SPARSE:
        return signed(X.indices[unsigned(k)]), X.doubles[unsigned(k)]
    return k, value(X, i, k)


def as_array(X: Matrix) -> Any:
    """A NumPy array or a CSR array on the same memory."""
    shape = X.n_rows, X.n_columns
    if X.layout == SPARSE:
        from scipy.sparse import csr_array

        return csr_array((X.doubles, X.indices, X.indptr), shape)
    flat = X.doubles if X.layout == DOUBLES else X.singles
    return flat.reshape(shape, order="C" if X.column_step == 1 else "F")


def rows_of(X: Matrix, rows: Any) -> Any:
    """A float64 copy, as a NumPy array or a CSR array."""
    return as_array(X)[rows].astype(np.float64, copy=False)


def array_to_state(X: Any) -> State:
    """For a float64 array or CSR array."""
    if not is_sparse(X):
        return {"values": np.asarray(X)}
    index = {"indptr": X.indptr.astype(np.int64), "indices": X.indices.astype(np.int32)}
    return {"values": np.asarray(X.data), "n_columns": X.shape[1], **index}


def array_from_state(state: State) -> Any:
    require(np.isfinite(state["values"]), "a value is not finite")
    if "indptr" not in state:
        return array_of(state, "values", np.float64, None, None)
    from scipy.sparse import csr_array

    values, indptr = (
        array_of(state, "values", np.float64, None),
        array_of(state, "indptr", np.int64, None),
    )
    indices = array_of(state, "indices", np.int32, len(values))
    require(np.diff(indptr) >= 0, "rows overlap")
    X = csr_array((values, indices, indptr), (len(indptr) - 1, state["n_columns"]))
    X.check_format()
    return X
