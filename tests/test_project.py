"""The manual's examples, and the order of the packages."""

import ast
import doctest
import importlib
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

import induce as package

ROOT = Path(__file__).parents[1]
SOURCE = Path(package.__file__).parent
LAYERS = [
    "cli",
    "workflows",
    "formats",
    "boosting",
    "trees",
    "linear",
    "svm",
    "geometry",
    "itemsets",
    "mixture",
    "compression",
    "core",
]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_the_manual(page, induce, monkeypatch, capsys):
    text, names = page.read_text(encoding="utf-8"), {}
    for link in re.findall(r"\]\(([\w/.-]+\.md)", text):
        assert (page.parent / link).exists()
    for language, block in re.findall(r"(?ms)^```(console|pycon)\n(.*?)^```", text):
        if language == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            report = []
            failed = (
                doctest.DocTestRunner(verbose=False)
                .run(examples, out=report.append, clear_globs=False)
                .failed
            )
            assert not failed, "".join(report)
            names = examples.globs
            continue
        for line, expected in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
            program, *arguments = shlex.split(line)
            if program == "python":
                monkeypatch.setattr(sys, "argv", arguments)
                runpy.run_path(ROOT / arguments[0])
                capsys.readouterr()
                continue
            status, out, _ = induce(*arguments)
            assert status == 0
            assert doctest.OutputChecker().check_output(expected, out, doctest.ELLIPSIS), out


@pytest.mark.parametrize("family", ["boosting", "compression", "trees", "linear", "svm", "mixture"])
def test_docstrings(family):
    results = doctest.testmod(importlib.import_module(f"induce.{family}.estimators"))
    assert (results.failed, results.attempted > 0) == (0, True)


def test_type_checkers_see_every_public_name():
    seen = re.findall(r"import (\w+) as \1", (SOURCE / "__init__.py").read_text())
    assert sorted(seen) == sorted(package.__all__)
    assert all(getattr(package, name).__doc__ for name in seen)


def imports(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return [node for node in nodes if isinstance(node, ast.ImportFrom)]


def test_imports_point_down():
    for depth, layer in enumerate(LAYERS):
        for path in (SOURCE / layer).rglob("*.py"):
            used = {n.module.split(".")[1] for n in imports(path) if n.module.startswith("induce.")}
            assert used <= set(LAYERS[depth:]), path


def test_only_public_names_of_scikit_learn_are_imported():
    for path in SOURCE.rglob("*.py"):
        for node in imports(path):
            names = [*node.module.split("."), *(alias.name for alias in node.names)]
            assert names[0] != "sklearn" or not any(name.startswith("_") for name in names), path
