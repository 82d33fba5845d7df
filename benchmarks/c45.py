"""C4.5 beside scikit-learn's entropy tree and Weka's J48.

Times are for the whole set. Quality is accuracy on a random quarter, after a fit on the rest.
We get each table as it was read, text and all, so our conversion is timed. The peers get it
already as numbers, in the form that they are fastest on.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
import scipy.sparse
from sklearn.tree import DecisionTreeClassifier

from benchmarks import data, weka
from benchmarks.harness import Case, Contender
from induce import C45Classifier

TOLERANCE = 0.01


def _missing(share: float):
    X, y = data.synthetic(50_000, 20)
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X), y


def _sparse():
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(data.TABLES / "a9a.gz")


def _many_categories():
    X, y = data.synthetic(200_000, 10)
    shop = np.random.default_rng(0).integers(50_000, size=len(y))
    return pl.DataFrame(X).with_columns(shop=pl.Series(shop).cast(pl.String)), y


WITH_TARGETS = {
    "adult": partial(data.table, "adult.data.gz", "class"),
    "letter": partial(data.table, "letter.csv.gz", "letter"),
    "magic04": partial(data.table, "magic04.csv.gz", "label"),
    "Fashion-MNIST 10,000": partial(data.fashion, 10_000),
}
OTHERS = {
    "100 x 10": partial(data.synthetic, 100, 10),
    "500 x 10,000": partial(data.synthetic, 500, 10_000),
    "50,000 x 30, 200 classes": partial(data.synthetic, 50_000, 30, 200),
    "50,000 x 20, 10% missing": partial(_missing, 0.1),
    "50,000 x 20, 70% missing": partial(_missing, 0.7),
    "200,000 x 11, 50,000 categories": _many_categories,
    "a9a, sparse": _sparse,
}


def _as_numbers(X) -> tuple[np.ndarray, list[int]]:
    if scipy.sparse.issparse(X):
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    if not isinstance(X, pl.DataFrame):
        return X, [0] * X.shape[1]
    X = X.with_columns(c.cast(pl.Enum(c.unique().sort())) for c in X if c.dtype == pl.String)
    n_categories = [len(dtype.categories) if dtype == pl.Enum else 0 for dtype in X.dtypes]
    return X.select(pl.all().to_physical().cast(pl.Float64)).to_numpy(), n_categories


def _compare(name: str, X, y) -> Iterator[Case]:
    numbers, n_categories = _as_numbers(X)
    singles, codes = numbers.astype(np.float32), np.unique(np.asarray(y), return_inverse=True)[1]
    test, train = np.split(np.random.default_rng(0).permutation(len(codes)), [len(codes) // 4])
    targets = name in WITH_TARGETS
    ours, theirs = C45Classifier(), DecisionTreeClassifier(criterion="entropy", random_state=0)
    quality = ours.fit(X[train], y[train]).score(X[test], y[test])
    peer = theirs.fit(singles[train], codes[train]).score(singles[test], codes[test])
    fits = [
        Contender("induce", lambda: ours.fit(X, y), quality),
        Contender("scikit-learn", lambda: theirs.fit(singles, codes), peer, 2 if targets else None),
    ]
    if targets and weka.JAR.exists():
        whole, *parts = (
            weka.instances(numbers[rows], codes[rows], [*n_categories, codes.max() + 1])
            for rows in (slice(None), train, test)
        )
        j48 = weka.accuracy(weka.j48(parts[0]), parts[1])
        fits.append(Contender("J48", lambda: weka.j48(whole), j48, 8))
    yield Case(f"fit {name}", fits, TOLERANCE)
    jobs = (
        {"predict": slice(None), "predict one row of": slice(1)}
        if targets
        else {"predict": slice(None)}
    )
    for job, rows in jobs.items():
        predictions = [
            Contender("induce", partial(ours.predict, X[rows]), quality),
            Contender(
                "scikit-learn",
                partial(theirs.predict, singles[rows]),
                peer,
                1 if targets and rows.stop is None else None,
            ),
        ]
        yield Case(f"{job} {name}", predictions, TOLERANCE, measure_memory=False)


def cases(only: str) -> Iterator[Case]:
    C45Classifier().fit([[0], [0], [1], [1], [np.nan]], [0, 0, 1, 1, 1])  # compile
    for name, load in (WITH_TARGETS | OTHERS).items():
        if only in name and (found := data.found(name, load)):
            yield from _compare(name, *found)
    for rows in 100_000, 1_000_000:
        if only in (name := f"fit {rows:,} x 20"):
            X, y = data.synthetic(rows, 20)
            # With the data itself, that is three times its size.
            limit = 2 * X.nbytes if rows == 1_000_000 else None
            yield Case(
                name, [Contender("induce", partial(C45Classifier().fit, X, y))], memory_limit=limit
            )
