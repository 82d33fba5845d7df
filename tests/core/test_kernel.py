"""The kernel cache, on a package of two small files."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import python

RUN = """
    import logging, sys
    sys.path.insert(0, sys.argv[1])
    compiled = []
    logging.getLogger("induce.compile").setLevel("INFO")
    logging.getLogger("induce.compile").addFilter(compiled.append)
    from toy.caller import twice
    print(*(twice(eval(a)) for a in sys.argv[2:] or ["1"]), "compiled" if compiled else "cached")
"""
HEAD = "from induce.core.kernel import inner, kernel\n"


@pytest.fixture
def toy(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "callee.py").write_text(HEAD + "@inner\ndef step(x):\n    return x + 1\n")
    (package / "caller.py").write_text(
        HEAD + "from toy.callee import step\n@kernel\ndef twice(x):\n    return step(step(x))\n"
    )
    return package


def run(toy, *arguments, **environment):
    return python(RUN, toy.parent, *arguments, **{"NUMBA_CACHE_DIR": ""} | environment)


def cache_files(toy):
    return {path: path.stat().st_mtime_ns for path in toy.rglob("*.nbc")}


def test_a_second_process_compiles_nothing_and_adds_no_file(toy):
    assert run(toy) == "3 compiled"
    files = cache_files(toy)
    assert run(toy) == "3 cached"
    assert len(files) == 1
    assert cache_files(toy) == files


def test_a_change_in_another_file_rebuilds_the_caller(toy):
    run(toy)
    (toy / "callee.py").write_text(HEAD + "@inner\ndef step(x):\n    return x + 100\n")
    assert run(toy) == "201 compiled"
    assert len(cache_files(toy)) == 1


@pytest.mark.parametrize("keep", [0, 500])
def test_a_truncated_file_means_recompile(toy, keep):
    run(toy)
    for path in cache_files(toy):
        os.truncate(path, keep)
    assert [run(toy), run(toy)] == ["3 compiled", "3 cached"]


def test_eight_processes_on_an_empty_cache(toy):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda x: run(toy, x).split()[0], ["1", "0.5"] * 4))
    assert results == ["3", "2.5"] * 4
    assert run(toy, "1", "0.5") == "3 2.5 cached"


def test_nowhere_to_write(toy):
    (toy / "__pycache__").touch()  # a file in the folder's place stops even root
    nowhere = toy / "__pycache__" / "home"
    assert run(toy, HOME=nowhere, XDG_CACHE_HOME=nowhere) == "3 compiled"
    assert not cache_files(toy)


def test_our_own_kernels_compile_once_and_never_at_import():
    code = """
        import pkgutil, sys, importlib, numpy as np, scipy.sparse, induce
        from numba.core import event
        with event.install_recorder("numba:compile") as importing:
            for module in pkgutil.walk_packages(induce.__path__, "induce."):
                if module.name != "induce.__main__":
                    importlib.import_module(module.name)
        X = np.random.default_rng(0).normal(size=(9000, 8))
        y, X[::7, 0] = X[:, 0] > X[:, 1], np.nan
        with event.install_recorder("numba:compile") as fitting:
            for estimator in induce.C45Classifier, induce.C45RulesClassifier:
                data = eval(sys.argv[1])
                estimator().fit(data, y).predict(data)
        print(len(importing.buffer), len(fitting.buffer))
    """
    assert python(code, "X").startswith("0 ")
    for layout in "X.astype('f4')", "scipy.sparse.csr_array(X)":
        assert python(code, layout) == "0 0"
