"""Made-up data, and ways to run things outside the test's process."""

import datetime
import os
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing

import numpy as np
import polars as pl

import induce


def learn(table, target=None, learner="c45", **options):
    """For tests of what surrounds the learner, which need not compare them all."""
    return induce.learn(table, target, learner, **options)


def python(code, *arguments, **environment):
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def orders(n=400, seed=0):
    """Orders are late at weekends, when dear, and in the south when discounted."""
    random = np.random.default_rng(seed)
    days = random.integers(0, 600, n).tolist()
    frame = pl.DataFrame(
        {
            "order_id": np.arange(n) + 1000,
            "ordered": [datetime.date(2023, 1, 1) + datetime.timedelta(d) for d in days],
            "price": random.normal(1500, 1200, n).round(2),
            "discount": random.integers(0, 40, n),
            "region": random.choice(["north", "south", "east coast"], n),
        }
    )
    late = (
        (pl.col("ordered").dt.weekday() > 5)
        | (pl.col("price") > 2500)
        | ((pl.col("region") == "south") & (pl.col("discount") > 20))
    )
    return frame.with_columns(late=pl.when(late).then(pl.lit("yes")).otherwise(pl.lit("no")))


def random_problem(seed, rows=(10, 120), unknown=None):
    """X full of ties, y, weights, and each column's number of categories (0 for numbers)."""
    random = np.random.default_rng(seed)
    n, d, n_classes = random.integers(*rows), random.integers(1, 6), random.integers(2, 6)
    n_categories = random.choice([0, 0, 0, 2, 3, 7], d)
    X = np.empty((n, d))
    for j, categories in enumerate(n_categories):
        levels = categories or random.choice([2, 5, 20, 10_000])
        X[:, j] = random.integers(levels, size=n) - (0 if categories else levels // 3)
        X[random.random(n) < random.choice([0, 0, 0.5]), j] = 0
    score = (X / (X.std(axis=0) + 1e-9) * random.normal(size=d)).sum(axis=1)
    score += random.normal(size=n) * random.choice([0.1, 0.5, 2])
    y = np.argsort(np.argsort(score)) * n_classes // n
    unknown = random.choice([0, 0.1, 0.3], d) * random.integers(2) if unknown is None else unknown
    X[random.random(X.shape) < unknown] = np.nan
    weights = [np.ones(n), random.integers(1, 4, n) * 1.0, random.random(n) * 2 + 0.01]
    return X, y, weights[random.integers(3)], n_categories


def as_frame(X, n_categories):
    """Category k of a column is the text "ck", in an Enum that declares them all."""
    columns = []
    for j, n in enumerate(n_categories):
        column = pl.Series(f"x{j}", X[:, j], nan_to_null=True)
        if n:
            text = "c" + column.cast(pl.Int64).cast(pl.String)
            column = text.cast(pl.Enum([f"c{k}" for k in range(n)])).alias(f"x{j}")
        columns.append(column)
    return pl.DataFrame(columns)


def run_sql(query, frame, column_type="", table="data", column=-1):
    """A column of the query, for the frame as a table in SQLite."""

    def quoted(name):
        return '"' + name.replace('"', '""') + '"'

    rows = frame.with_columns(pl.col(pl.Date, pl.Datetime).cast(pl.String)).rows()
    with closing(sqlite3.connect(":memory:")) as database:
        columns = ", ".join(f"{quoted(name)} {column_type}" for name in frame.columns)
        database.execute(f"CREATE TABLE {quoted(table)} ({columns})")
        marks = ", ".join("?" * frame.width)
        database.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)
        return [row[column] for row in database.execute(query)]
