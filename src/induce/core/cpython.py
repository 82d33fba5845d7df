"""Functions of Python's stable C interface, for kernels that read Python's own objects.

An object is its address, as `id` gives it. A kernel makes these calls between `take_gil` and
`release_gil`.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from induce.core.kernel import compiled_as

_TYPE_AT = object.__basicsize__ - ctypes.sizeof(ctypes.c_void_p)  # the last field of the header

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
list_item = _function("PyList_GetItem", "on", "o")
list_append = _function("PyList_Append", "oo", "i")
tuple_item = _function("PyTuple_GetItem", "on", "o")
value_of_int = _function("PyLong_AsSsize_t", "o", "n")
hash_of = _function("PyObject_Hash", "o", "n")
compare_texts = _function("PyUnicode_Compare", "oo", "i")
compare = _function("PyObject_RichCompareBool", "ooi", "i")
EQUAL = 2  # for `compare`


def _build_type_of(_: Any, address: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        field = builder.add(arguments[0], word(_TYPE_AT))
        return builder.load(builder.inttoptr(field, word.as_pointer()))

    return types.int64(types.int64), generate


@compiled_as(_build_type_of)
def type_of(address: int) -> int:
    return ctypes.c_ssize_t.from_address(int(address) + _TYPE_AT).value
