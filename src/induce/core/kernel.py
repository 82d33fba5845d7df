"""`@kernel`, the one wrapper of Numba's compiler.

Kernels release the GIL and allocate nothing: Python hands them every array. That lets Numba's
reference counting be left out, which would otherwise cost atomic operations in each call from
one kernel to another, and much of the compile time.
"""

import hashlib
import logging
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from induce.core.files import replacing

F = TypeVar("F", bound=Callable[..., Any])

# An unsigned index spares a hot loop Numba's test for negative ones.
unsigned = np.uintp
signed = cast(Callable[[Any], int], np.int64)  # `int` would keep the width of its argument

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel(function: F) -> F:
    """Compile `function` when it is first called, and keep the result on disk."""
    if numba.config.DISABLE_JIT:
        return function
    compiled = _Dispatcher(function, targetoptions=dict(_OPTIONS), pipeline_class=_Compiler)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:
        _Compiler.how_often = "in every run, until NUMBA_CACHE_DIR names a folder that is writable"
    return cast(F, compiled)


def inner(function: F, **more: Any) -> F:
    """A step that only kernels call. It is compiled into them, and cached with them."""
    if numba.config.DISABLE_JIT:
        return function
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True} | more
    return cast(F, _Inner(function, targetoptions=options, pipeline_class=_Compiler))


def reordered(function: F) -> F:
    """An `inner` step whose sums may be taken in any order, and so a vector at a time."""
    return inner(function, fastmath={"reassoc", "contract"})


def view(function: F) -> F:
    """An `inner` step that returns part of an array, which Numba allows only once inlined."""
    return inner(function, inline="always")


def compiled_as(build: Callable[..., Any]) -> Callable[[F], F]:
    """An `inner` step made of the LLVM instructions that `build`, a Numba intrinsic, gives.

    Its Python body says what they do, and runs when the compiler is off.
    """
    return lambda function: function if numba.config.DISABLE_JIT else intrinsic(build)


class _Library(JITCodeLibrary):
    """Optimised once. Numba's two earlier rounds serve to remove reference counts."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Compiler(Compiler):
    how_often = "the first time only"

    def compile_extra(self, function: Any) -> Any:
        log = logging.getLogger("induce.compile")
        log.info("compiling for this machine. It takes some seconds, %s.", self.how_often)
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Dispatcher(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Numba would compile another copy for each constant and each width of integer.
        types = numba.types
        plain = [types.int64 if isinstance(a, types.Integer) else types.unliteral(a) for a in args]
        return super().get_call_template(plain, kws)


class _Inner(_Dispatcher):
    def __call__(self, *args: Any) -> Any:
        raise TypeError(f"{self.__name__} can be called only from a kernel")


class _Cache(FunctionCache):
    """Numba's cache, in Numba's choice of folder, on files that cannot go stale or collide."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        build = (sys.implementation.cache_tag, codegen.magic_tuple(), numba.config.BOUNDSCHECK)
        return repr((str(signature), build))


class _Files:
    """One checksummed file a signature. With no shared index, processes cannot race."""

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self.folder = folder
        self.name = f"{function.__module__}.{function.__qualname__}"
        self.stamp = _sources_stamp(self.name.partition(".")[0])

    def _path(self, key: str) -> Path:
        return self.folder / f"{self.name}.{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"

    def _seal(self, payload: bytes) -> bytes:
        return self.stamp + zlib.crc32(payload).to_bytes(4)

    def load(self, key: str) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            payload = content[len(self._seal(b"")) :]
            if content.startswith(self._seal(payload)):
                return pickle.loads(payload)
        return None

    def save(self, key: str, compiled: Any) -> None:
        payload = numba.core.serialize.dumps(compiled)
        with suppress(OSError), replacing(self._path(key)) as file:  # a full disk is no failure
            file.write(self._seal(payload) + payload)


@cache
def _sources_stamp(package: str) -> bytes:
    """A digest of every module that holds compiled code, since callers embed their callees.

    Constants that kernels read must live in such a module too.
    """
    digest = hashlib.sha256(f"{numba.__version__} {np.__version__}".encode())
    for path in sorted(Path(sys.modules[package].__path__[0]).rglob("*.py")):
        if b"induce.core.kernel import" in (source := path.read_bytes()):
            digest.update(source)
    return digest.digest()
