"""Python's C interface, for kernels that read Python's own objects.

An object is its address, as `id` gives it. A kernel makes these calls between `take_gil` and
`release_gil`.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from induce.core.kernel import compiled_as, inner

_WORD, _HEADER, _TUPLE_HEADER = tuple.__itemsize__, object.__basicsize__, tuple.__basicsize__

# o is an object, n a size, i a C int, and v nothing.
_C_TYPES: dict[str, Any] = {"o": ctypes.c_void_p, "n": ctypes.c_ssize_t, "i": ctypes.c_int}
_IR_TYPES = {"o": cgutils.voidptr_t, "n": ir.IntType(64), "i": ir.IntType(32), "v": ir.VoidType()}


def _function(name: str, takes: str, gives: str) -> Callable[..., int]:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        kind = ir.FunctionType(_IR_TYPES[gives], [_IR_TYPES[letter] for letter in takes])
        passed = [
            (builder.inttoptr if letter == "o" else builder.trunc)(value, _IR_TYPES[letter])
            for letter, value in zip(takes, arguments, strict=True)
        ]
        result = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), passed)
        if gives == "v":
            return word(0)
        return (builder.ptrtoint if gives == "o" else builder.sext)(result, word)

    typed = types.int64(*[types.int64] * len(takes)), generate
    # Numba counts an intrinsic's parameters.
    builds = [lambda _: typed, lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed]
    prototype = ctypes.PYFUNCTYPE(_C_TYPES.get(gives), *map(_C_TYPES.__getitem__, takes))
    function = prototype((name, ctypes.pythonapi))

    def interpreted(*arguments: int) -> int:
        try:
            return function(*map(int, arguments)) or 0
        except Exception:  # which C reports by its result
            return 0 if gives == "o" else -1

    return compiled_as(builds[len(takes)])(interpreted)  # type: ignore[arg-type]


take_gil = _function("PyGILState_Ensure", "", "i")
release_gil = _function("PyGILState_Release", "i", "v")
clear_error = _function("PyErr_Clear", "", "v")
hold = _function("Py_IncRef", "o", "v")
let_go = _function("Py_DecRef", "o", "v")
size_of = _function("PyObject_Size", "o", "n")
as_tuple = _function("PySequence_Tuple", "o", "o")  # a tuple itself, or a copy; it is held
list_append = _function("PyList_Append", "oo", "i")
value_of_int = _function("PyLong_AsSsize_t", "o", "n")
hash_of = _function("PyObject_Hash", "o", "n")
compare_texts = _function("PyUnicode_Compare", "oo", "i")
compare = _function("PyObject_RichCompareBool", "ooi", "i")
EQUAL = 2  # for `compare`


def _build_word_at(_: Any, address: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.IntType(64).as_pointer()))

    return types.int64(types.int64), generate


@compiled_as(_build_word_at)
def _word_at(address: int) -> int:
    return ctypes.c_ssize_t.from_address(int(address)).value


@inner
def type_of(address: int) -> int:
    """As the macro Py_TYPE."""
    return _word_at(address + _HEADER - _WORD)


@inner
def item_of(sequence: int, is_list: bool, k: int) -> int:
    """Of a list or a tuple, as the macro PySequence_Fast_GET_ITEM; 0 if there is no item k."""
    if k >= _word_at(sequence + _HEADER):
        return 0
    items = _word_at(sequence + _HEADER + _WORD) if is_list else sequence + _TUPLE_HEADER
    return _word_at(items + k * _WORD)
