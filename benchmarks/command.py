"""The command's start, cold and warm, beside an import of scikit-learn's trees."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.data import TABLES
from benchmarks.harness import Case, Contender


def python(*arguments: str, **environment: str) -> None:
    command = [sys.executable, *arguments]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def _fit(learner: str = "c45", **environment: str) -> None:
    table = str(TABLES / "titanic.csv")
    python(
        "-m", "induce", "fit", table, "--target", "survived", "--learner", learner, **environment
    )


def _first_fit(learner: str = "c45") -> None:
    with tempfile.TemporaryDirectory() as cache:
        _fit(learner, NUMBA_CACHE_DIR=cache)


def import_scikit_learn() -> None:
    # scikit-learn also imports pandas if it is there, which would flatter us.
    python("-c", "import sys; sys.modules['pandas'] = None; import sklearn.tree")


def starts(family: str, name: str, arguments: list, only: str) -> Iterator[Case]:
    """A command, warm and on its first run."""

    def first_run() -> None:
        with tempfile.TemporaryDirectory() as cache:
            warm(NUMBA_CACHE_DIR=cache)

    warm = partial(python, "-m", "induce", *map(str, arguments))
    for when, run, at_most in ("warm", warm, 2), ("first run", first_run, 15):
        if only in (case := f"{family}: induce {name}, {when}") and Path(arguments[1]).exists():
            warm()
            peer = Contender("import sklearn.tree", import_scikit_learn, target=1 / at_most)
            yield Case(case, [Contender("induce", run), peer], measure_memory=False)


def cases(only: str) -> Iterator[Case]:
    if not (TABLES / "titanic.csv").exists():
        print("\nskipped the command: there is no titanic.csv")
        return
    _fit("auto")
    for name, job, at_most in [
        ("induce --help", lambda: python("-m", "induce", "--help"), None),
        ("induce fit titanic, warm", _fit, 2),
        ("induce fit titanic, first run", _first_fit, 15),
        ("induce fit titanic, auto, warm", lambda: _fit("auto"), 10),
        ("induce fit titanic, auto, first run", lambda: _first_fit("auto"), None),
    ]:
        if only in name:
            peer = Contender(
                "import sklearn.tree", import_scikit_learn, target=at_most and 1 / at_most
            )
            yield Case(name, [Contender("induce", job), peer], measure_memory=False)
