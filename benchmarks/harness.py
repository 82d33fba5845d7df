"""One harness: contenders take turns on the same job, and a ratio needs an equally good answer."""

import ctypes
import gc
import os
import platform
import re
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

SECONDS_EACH = 2.0
LONG = 15.0  # seconds, after which a contender gets no more runs
FEWEST_RUNS, MOST_RUNS = 3, 31


@dataclass
class Contender:
    """A peer with a choice of threads is entered once for each; its best time counts."""

    name: str
    run: Callable[[], Any]
    quality: float | None = None  # higher is better
    target: float | None = None  # how many times faster we mean to be
    seconds: list[float] = field(default_factory=list)
    share: float = 1.0  # of the job that `run` does; its time is scaled up to the whole


@dataclass
class Case:
    name: str
    contenders: list[Contender]  # ours first
    tolerance: float = 0.0  # by how much our quality may fall short of a peer's
    memory_limit: int | None = None  # bytes that our run may add to the process
    measure_memory: bool = True
    pause: float = 0.0  # seconds before each turn, in which a peer's idle threads stop spinning


def machine() -> str:
    cpu = platform.processor()
    with suppress(OSError, TypeError):
        cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    packages = ", ".join(f"{p} {version(p)}" for p in ("induce", "numba", "scikit-learn"))
    return f"{cpu}, {os.cpu_count()} cores; Python {platform.python_version()}, {packages}"


def peak_memory(job: Callable[[], Any]) -> int | None:
    """Bytes by which the job raises the resident set at its highest. Linux only."""

    def status(name: str) -> int:
        return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    gc.collect()
    try:
        ctypes.CDLL("libc.so.6").malloc_trim(0)  # or freed pages would be reused unseen
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    before = status("VmRSS")
    job()
    return status("VmHWM") - before


def _time(contender: Contender) -> None:
    start = time.perf_counter()
    contender.run()
    contender.seconds.append(time.perf_counter() - start)


def run(case: Case) -> bool:
    """Print the case's medians. Returns whether every target was met."""
    memory = [peak_memory(c.run) if case.measure_memory else None for c in case.contenders]
    for turn in range(MOST_RUNS):
        time.sleep(case.pause)
        for contender in case.contenders:
            if sum(contender.seconds) < (LONG if turn < FEWEST_RUNS else SECONDS_EACH):
                _time(contender)
    ours, met = case.contenders[0], True
    best: dict[str, tuple[float, Contender, int | None]] = {}
    for contender, peak in zip(case.contenders, memory, strict=True):
        entry = statistics.median(contender.seconds) / contender.share, contender, peak
        best[contender.name] = min(best.get(contender.name, entry), entry, key=lambda e: e[0])
    print(f"\n{case.name}")
    for seconds, contender, peak in best.values():
        line = f"  {contender.name:<24}{1000 * seconds:>11.2f} ms"
        line += f"{peak / 1e6:>8.0f} MB" if peak is not None else ""
        line += f"   quality {contender.quality:.4f}" if contender.quality is not None else ""
        if contender is ours and case.memory_limit and peak is not None:
            met &= (fits := peak <= case.memory_limit)
            line += f"   limit {case.memory_limit / 1e6:.0f} MB: {'met' if fits else 'MISSED'}"
        elif contender is not ours:
            verdict, reached = _compare(ours, contender, seconds / best[ours.name][0], case)
            line, met = f"{line}   {verdict}", met and reached
        print(line, flush=True)
    return met


def _compare(ours: Contender, peer: Contender, ratio: float, case: Case) -> tuple[str, bool]:
    if peer.quality is not None and ours.quality < peer.quality - case.tolerance:
        return "no ratio: its answer is better", peer.target is None
    if peer.target is None:
        return f"{ratio:.2f}x", True
    reached = ratio >= peer.target
    return f"{ratio:.2f}x, target {peer.target:.3g}x: {'met' if reached else 'MISSED'}", reached
