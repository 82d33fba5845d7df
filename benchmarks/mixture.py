"""GaussianMixture beside scikit-learn's, and TableMixture beside a search by BIC with it.

An iteration is timed as a fit of a fixed number of them from a given start, which both end with one
more E step. Quality is the mean log-likelihood, or for clusters the adjusted Rand index.
"""

import warnings
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture as Theirs
from threadpoolctl import ThreadpoolController

from benchmarks.command import starts
from benchmarks.data import TABLES, found, table
from benchmarks.harness import Case, Contender
from induce import GaussianMixture, TableMixture

K, MB = 10, 1_000_000
FORMS = {
    "float64": np.ascontiguousarray,
    "float32": partial(np.ascontiguousarray, dtype=np.float32),
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
}
LARGE, WIDE = "1,000,000 x 10", "5,000 x 200"
# The data, the covariances, the form of the input, and the targets for an iteration and scoring.
JOBS = [
    *((data, "full", "float64", 5, 3) for data in ("letter", "magic04", LARGE)),
    *((data, "diag", "float64", 3, 3) for data in ("letter", "magic04", LARGE)),
    *((WIDE, shape, "float64", 1.5, 3) for shape in ("full", "diag")),
    ("20,000 x 200", "diag", "float64", 1.5, 3),
    ("letter", "tied", "float64", None, 3),
    *(("magic04", "full", form, 5, 3) for form in ("float32", "pandas", "Polars")),
]
_pools = cache(ThreadpoolController)


def blobs(n, d, k=K, missing=0.0):
    """Groups that overlap, so that most rows have a share in several components."""
    random = np.random.default_rng(0)
    labels = random.integers(k, size=n)
    X = random.normal(size=(n, d)) + random.normal(size=(k, d))[labels] * (5 / d**0.5)
    X[random.random(X.shape) < missing] = np.nan
    return X, labels


@cache
def _numbers(name):
    if name[0].isdigit():
        return blobs(*(int(size.replace(",", "")) for size in name.split(" x ")))[0]
    target = "letter" if name == "letter" else "label"
    return found(name, lambda: table(f"{name}.csv.gz", target)[0].to_numpy().astype(float))


def _on(threads, job, *arguments):
    with _pools().limit(limits=threads), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return job(*arguments)


def _peers(job, arguments, quality, target):
    runs = (partial(_on, threads, job, *arguments) for threads in (1, None))
    return [Contender("scikit-learn", run, quality, target) for run in runs]


def _iterations(only: str) -> Iterator[Case]:
    for data, shape, form, faster, faster_scoring in JOBS:
        name = f"mixture: {data}, {K} {shape} components, {form}"
        if only not in name or (numbers := _numbers(data)) is None:
            continue
        X, n = FORMS[form](numbers), 2 if data == LARGE or (data, shape) == (WIDE, "full") else 10
        start = GaussianMixture(
            K, covariance_type=shape, max_iter=0, reg_covar=0.01, random_state=0
        )
        start.fit(numbers)
        given = {
            f"{part}_init": getattr(start, f"{part}_")
            for part in ("weights", "means", "precisions")
        }
        settings = given | {"covariance_type": shape, "max_iter": n, "tol": 0}
        ours, theirs = (_on(1, kind(K, **settings).fit, X) for kind in (GaussianMixture, Theirs))
        tolerance = abs(theirs.lower_bound_) * (1e-3 if form == "float32" else 1e-6)
        fit = Contender("induce", partial(_on, None, ours.fit, X), ours.lower_bound_)
        peers = _peers(theirs.fit, [X], theirs.lower_bound_, faster)
        limit = 40 * MB if data == LARGE else None  # a table of rows by components is 80 MB
        pause = (
            0.15 if "x 200" in data else 0
        )  # here OpenBLAS's threads would take one of our cores
        yield Case(f"{name}: {n} iterations", [fit, *peers], tolerance, limit, pause=pause)
        score = Contender("induce", partial(ours.score_samples, X), ours.score(X))
        peers = _peers(theirs.score_samples, [X], theirs.score(X), faster_scoring)
        yield Case(f"{name}: score_samples", [score, *peers], tolerance, None, False, pause)


def _whole_fits(only: str) -> Iterator[Case]:
    if (
        only in (name := "mixture: letter, a whole fit at the defaults")
        and (X := _numbers("letter")) is not None
    ):
        ours, theirs = (kind(K, random_state=0).fit(X) for kind in (GaussianMixture, Theirs))
        fit = Contender("induce", partial(ours.fit, X), ours.lower_bound_)
        yield Case(name, [fit, *_peers(theirs.fit, [X], theirs.lower_bound_, 5)], 1e-4)
    for shape in "full", "diag":
        if only in (name := f"mixture: 100,000 x 10, a tenth missing, {shape}: 10 iterations"):
            model = GaussianMixture(
                K, covariance_type=shape, max_iter=10, tol=0, init_params="k-means++"
            )
            X = blobs(100_000, 10, missing=0.1)[0]
            yield Case(name, [Contender("induce", partial(_on, None, model.fit, X))])


def _by_bic(X, sizes):
    """What a user of scikit-learn would write, for one shape."""
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return min((Theirs(k, random_state=0).fit(X) for k in sizes), key=lambda m: m.bic(X)).predict(X)


def _mixed(n):
    X, labels = blobs(n, 6, 5, missing=0.05)
    codes = labels * 40 + np.random.default_rng(1).integers([[60], [120], [5000]], size=(3, n))
    texts = {f"c{j}": pl.Series(own).cast(pl.String) for j, own in enumerate(codes)}
    return pl.DataFrame(X).with_columns(**texts), labels


def _clusters(only: str) -> Iterator[Case]:
    jobs = {
        "s1": (lambda: table("s1.csv", "label"), range(1, 31)),
        "a3": (lambda: table("a3.csv", "label"), None),
        "1,000,000 x 10": (lambda: blobs(1_000_000, 10), None),
        "20,000 x 200": (lambda: blobs(20_000, 200), None),
        "300,000 x 9 with categories and gaps": (lambda: _mixed(300_000), None),
    }
    for data, (load, sizes) in jobs.items():
        if only in (name := f"mixture: clusters of {data}") and (loaded := found(data, load)):
            X, labels = loaded
            quality = adjusted_rand_score(labels, (model := TableMixture().fit(X)).labels_)
            contenders = [Contender("induce", partial(model.fit, X), quality)]
            if sizes:
                run = partial(_on, 1, _by_bic, X.to_numpy(), sizes)
                contenders.append(
                    Contender("scikit-learn", run, adjusted_rand_score(labels, run()))
                )
            yield Case(
                f"{name}: {model.n_clusters_} found", contenders, 0.02, measure_memory=not sizes
            )


def _commands(only: str) -> Iterator[Case]:
    for command, *options in ("cluster",), ("estimate", "--column", "sex"):
        arguments = [command, TABLES / "penguins.csv", *options]
        yield from starts("mixture", f"{command} penguins", arguments, only)


def cases(only: str) -> Iterator[Case]:
    for group in _iterations, _whole_fits, _clusters, _commands:
        yield from group(only)
