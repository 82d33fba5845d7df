"""Benchmark data. Public sets are looked for under INDUCE_DATA, and left out if absent."""

import gzip
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from induce import read_table

DATA = Path(os.environ.get("INDUCE_DATA", "../shared/data"))
TABLES = DATA / "tables"
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


def found(name: str, load: Callable[[], Any]) -> Any:
    """What `load` gives, or None if its file is absent."""
    try:
        return load()
    except FileNotFoundError as error:
        print(f"\nskipped {name}: {error}")
        return None


def table(name: str, target: str) -> tuple[pl.DataFrame, pl.Series]:
    frame = read_table(TABLES / name)
    return frame.drop(target), frame[target]


def fashion(rows: int) -> tuple[np.ndarray, np.ndarray]:
    def read(name: str, offset: int) -> np.ndarray:
        return np.frombuffer(
            gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=offset
        )

    images = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    return images[:rows].astype(np.float32), read("train-labels-idx1-ubyte.gz", 8)[:rows]


def synthetic(rows: int, columns: int, classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian clusters in half of the columns, noise in the rest, and 5% of labels redrawn."""
    from sklearn.datasets import make_classification

    informative = min(columns // 2, 20)
    return make_classification(
        rows, columns, n_informative=informative, n_classes=classes, flip_y=0.05, random_state=0
    )
