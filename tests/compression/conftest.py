import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def public():
    """The folder of public sets to compare."""
    folder = Path(os.environ.get("INDUCE_DATA", "../shared/data")).resolve() / "compression"
    if not folder.is_dir():
        pytest.skip("INDUCE_DATA has no sets to compress")
    return folder


@pytest.fixture(scope="session")
def prose():
    """Megabytes of real English and Python: the source of the standard library."""
    sources = sorted(Path(os.__file__).parent.glob("*.py"))
    return b"".join(path.read_bytes() for path in sources)


@pytest.fixture(scope="session")
def genomes():
    """Two pairs of close relatives, and a distant one, by name."""
    random = np.random.default_rng(0)

    def child(parent, rate):
        redrawn = random.random(len(parent)) < rate
        return np.where(redrawn, random.choice(list("ACGT"), len(parent)), parent)

    root = random.choice(list("ACGT"), 3000)
    a, b = child(root, 0.05), child(root, 0.05)
    family = [child(a, 0.01), child(a, 0.01), child(b, 0.01), child(b, 0.01), child(root, 0.2)]
    return dict(zip(["a1", "a2", "b1", "b2", "far"], map("".join, family), strict=True))
