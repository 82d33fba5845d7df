"""Memory for kernels: it starts on a cache line, and each thread reuses its own."""

import math
import threading
from collections.abc import Callable

import numpy as np

from induce.core.arrays import Floats

Room = Callable[..., Floats]  # given a purpose and a shape, an array that is not yet set

_MOST_VIEWS = 256


def fresh(purpose: str, *shape: int) -> Floats:
    size = math.prod(shape)
    memory = np.empty(size + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + size].reshape(shape)


class _Held(threading.local):
    def __init__(self) -> None:
        self.memory: dict[str, Floats] = {}
        self.views: dict[tuple[str, tuple[int, ...]], Floats] = {}


_held = _Held()


def reused(purpose: str, *shape: int) -> Floats:
    """It is good until this thread next asks for the same purpose."""
    if (view := _held.views.get((purpose, shape))) is None:
        size, memory = math.prod(shape), _held.memory.get(purpose)
        if memory is None or len(memory) < size:
            memory = _held.memory[purpose] = fresh(purpose, size)
            _held.views.clear()
        if len(_held.views) > _MOST_VIEWS:
            _held.views.clear()
        view = _held.views[purpose, shape] = memory[:size].reshape(shape)
    return view
