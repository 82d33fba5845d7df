"""Matrix products inside kernels, by the BLAS that SciPy ships."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address
from threadpoolctl import OpenBLASController, ThreadpoolController

from induce.core.kernel import compiled_as
from induce.core.vector import Reals

_GEMM = {32: "sgemm", 64: "dgemm"}
for _name in _GEMM.values():  # a name, unlike an address, can be kept in the cache
    _address = get_cython_function_address("scipy.linalg.cython_blas", _name)
    binding.add_symbol(f"induce_{_name}", _address)


def _gemm(_: Any, a: Any, b: Any, out: Any, shape: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(value: Any) -> Any:
            return cgutils.alloca_once_value(builder, value)

        left, right, result = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:3], arguments, strict=False)
        )
        sizes = cgutils.unpack_tuple(builder, arguments[3])
        m, n, d, step = (pointer(builder.trunc(size, ir.IntType(32))) for size in sizes)
        transposed, plain = (pointer(ir.IntType(8)(ord(letter))) for letter in "TN")
        one, zero = (pointer(context.get_constant(out.dtype, value)) for value in (1, 0))
        # Fortran sees each of our matrices transposed.
        passed = [transposed, plain, n, m, d, one, right, d, left, d, zero, result, step]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in passed])
        name = f"induce_{_GEMM[out.dtype.bitwidth]}"
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), passed)

    return types.none(a, b, out, types.UniTuple(types.int64, 4)), generate


@compiled_as(_gemm)
def products(a: Reals, b: Reals, out: Reals, shape: tuple[int, int, int, int]) -> None:
    """out = a @ b.T. The arrays are flat, and begin with (m, d), (n, d) and (m, n) matrices.

    `shape` is m, n, d and the step from one row of `out` to the next.
    Call it under `one_blas_thread`. Numba's own `dot` needs the runtime that kernels go without.
    """
    m, n, d, step = shape
    places = step * np.arange(m)[:, None] + np.arange(n)
    out[places] = a[: m * d].reshape(m, d) @ b[: n * d].reshape(n, d).T


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _Users:
    """The setting belongs to the process, so the last to leave puts it back."""

    def __init__(self) -> None:
        self.lock, self.count = threading.Lock(), 0
        self.before: list[int] = []


@cache
def _users(process: int) -> _Users:
    return _Users()


def _set_threads(counts: list[int]) -> None:
    for library, count in zip(_libraries(), counts, strict=True):
        if library.get_num_threads() != count:
            library.set_num_threads(count)
            # Or every other thread's limits, ours and the user's, would be ignored from now on.
            OpenBLASController.clear_controlling_thread()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS is called from our threads, so it must not start its own."""
    users, libraries = _users(os.getpid()), _libraries()
    with users.lock:
        if not users.count:
            users.before = [library.get_num_threads() for library in libraries]
            _set_threads([1] * len(libraries))
        users.count += 1
    try:
        yield
    finally:
        with users.lock:
            users.count -= 1
            if not users.count:
                _set_threads(users.before)
