import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from induce.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("INDUCE_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def public(name):
    folder = Path(os.environ.get("INDUCE_DATA", "../shared/data")).resolve() / name
    if not folder.is_dir():
        pytest.skip(f"INDUCE_DATA has no {name}")
    return folder


@pytest.fixture(scope="session")
def tables():
    return public("tables")


@pytest.fixture(scope="session")
def shops():
    return public("baskets")


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def induce(capsys, monkeypatch, tmp_path):
    """Runs the command in a scratch folder. Returns its status, output and notices."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run
