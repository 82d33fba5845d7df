"""LinearSVC beside LIBLINEAR, and Perceptron beside scikit-learn's.

For LinearSVC, quality is the lowest objective that anyone reached as a share of one's own, each
recomputed here. LIBLINEAR gets the better of its `dual` settings: once with its default `tol`,
and once with the loosest that hindsight shows to be enough. For Perceptron, both sides make the
same number of passes, and quality is training accuracy: the median over seeds, since the last few
rows sway it by chance.
"""

import time
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import linear_model, svm
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize, scale

from benchmarks import data
from benchmarks.harness import Case, Contender
from induce import LinearSVC, Perceptron

TOLERANCE = 1e-4
SEEDS = 15


def _table(name: str, target: str):
    X, y = data.table(name, target)
    return np.ascontiguousarray(scale(X.to_numpy().astype(float))), y.to_numpy().astype(str)


def _libsvm(name: str):
    X, y = load_svmlight_file(data.TABLES / name)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def _word_counts():
    X, y = data.table("oh0.wc.arff.gz", "class")
    return normalize(scipy.sparse.csr_array(X.to_numpy().astype(float))), y.to_numpy().astype(str)


def _fashion():
    X, y = data.fashion(10_000)
    return X / 255, y < 5


def _documents(rows: int = 50_000, words: int = 100_000, length: int = 80):
    """Words drawn by Zipf's law, and labelled by a hyperplane with noise."""
    random = np.random.default_rng(0)
    columns = (words ** random.random(rows * length)).astype(np.int32) - 1
    places = np.arange(rows, dtype=np.int32).repeat(length), columns
    X = normalize(scipy.sparse.csr_array((np.log(columns + 2.0), places), (rows, words)))
    return X, X @ random.normal(size=words) + random.normal(0, 0.3, rows) > 0


def _frame():
    X, y = data.synthetic(100_000, 20)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y)


SETS = {
    "spambase": partial(_table, "spambase.arff.gz", "class"),
    "magic04": partial(_table, "magic04.csv.gz", "label"),
    "letter": partial(_table, "letter.csv.gz", "letter"),
    "Fashion-MNIST 10,000, two classes": _fashion,
    "a9a, sparse": partial(_libsvm, "a9a.gz"),
    "oh0.wc, sparse": _word_counts,
    "50,000 x 100,000, sparse": _documents,
    "500 x 10,000": partial(data.synthetic, 500, 10_000),
    "100,000 x 20, a frame": _frame,
    "100 x 10": partial(data.synthetic, 100, 10),
}
VARIANTS = {
    "": {},
    " hinge": {"loss": "hinge"},
    " L1": {"penalty": "l1"},
    " Crammer-Singer": {"multi_class": "crammer_singer"},
}


def objective(model, X, y) -> float:
    W, scores = np.column_stack([model.coef_, model.intercept_]), model.decision_function(X)
    own = np.asarray(y)[:, None] == model.classes_
    if model.multi_class == "crammer_singer":
        return np.square(W).sum() / 2 + ((scores + ~own).max(axis=1) - scores[own]).sum()
    slack = np.maximum(1 - (2 * own[:, -len(W) :] - 1) * scores.reshape(len(own), -1), 0)
    penalty = np.abs(W).sum() if model.penalty == "l1" else np.square(W).sum() / 2
    return penalty + (slack if model.loss == "hinge" else slack**2).sum()


def _liblinear(X, y, settings: dict, goal: float, tols: list[float]):
    """The fastest setting that comes near the goal, or else the one that comes nearest."""
    trials = []
    for dual in ["auto"] if settings else [False, True]:
        for tol in tols:
            model = svm.LinearSVC(**settings, dual=dual, tol=tol, random_state=0)
            start = time.perf_counter()
            model.fit(X, y)
            seconds, reached = time.perf_counter() - start, objective(model, X, y)
            trials.append((max(reached, goal), seconds, reached, model))
            if reached <= goal or (goal, seconds) > min(trial[:2] for trial in trials):
                break
    return min(trials, key=lambda trial: trial[:2])[2:]


def _svm(name: str, X, y, settings: dict) -> Case:
    ours = LinearSVC(**settings, random_state=0).fit(X, y)
    reached = objective(ours, X, y)
    tried = partial(_liblinear, X, y, settings, reached * (1 + TOLERANCE))
    entries = [
        ("induce", reached, ours, None),
        ("LIBLINEAR", *tried([1e-4]), 2),
        ("LIBLINEAR, loosest tol", *tried([1, 0.1, 0.01, 1e-3, 1e-4]), None),
    ]
    least = min(entry[1] for entry in entries)
    contenders = [
        Contender(who, partial(model.fit, X, y), least / value, target)
        for who, value, model, target in entries
    ]
    return Case(name, contenders, TOLERANCE)


def _accuracy(model, X, y) -> float:
    fits = (clone(model).set_params(random_state=seed).fit(X, y) for seed in range(SEEDS))
    return np.median([fit.score(X, y) for fit in fits])


def _perceptron(name: str, X, y, passes: int) -> Case:
    ours = Perceptron(max_iter=passes).fit(X, y)
    # We stop at a pass without mistakes, so the peer is spared the later ones too.
    peers = [linear_model.Perceptron(max_iter=ours.n_iter_, tol=None, n_jobs=n) for n in (1, -1)]
    contenders = [Contender("induce", partial(ours.fit, X, y), _accuracy(ours, X, y))]
    quality = _accuracy(peers[0], X, y)
    for peer in peers if len(ours.classes_) > 2 else peers[:1]:
        contenders.append(Contender("scikit-learn", partial(peer.fit, X, y), quality, 2))
    return Case(f"{name}, {ours.n_iter_} passes", contenders, tolerance=0.05)


def _predict(name: str, X, y, rows: slice) -> Case:
    """With the same weights."""
    ours, peer = LinearSVC().fit(X, y), linear_model.Perceptron(max_iter=1).fit(X, y)
    peer.coef_, peer.intercept_, new = ours.coef_, ours.intercept_, X[rows]
    agreement = np.mean(ours.predict(new) == peer.predict(new))
    contenders = [
        Contender("induce", partial(ours.predict, new), agreement),
        Contender("scikit-learn", partial(peer.predict, new), 1),
    ]
    return Case(name, contenders, measure_memory=False)


def cases(only: str) -> Iterator[Case]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name, load in SETS.items():
        jobs = {
            f"LinearSVC{kind} {name}": partial(_svm, settings=s) for kind, s in VARIANTS.items()
        }
        jobs[f"Perceptron {name}"] = partial(_perceptron, passes=10)
        if "sparse" in name:  # where setting up takes as long as some passes
            jobs[f"Perceptron at length {name}"] = partial(_perceptron, passes=50)
        jobs[f"predict {name}"] = partial(_predict, rows=slice(None))
        jobs[f"predict one row of {name}"] = partial(_predict, rows=slice(1))
        if not (jobs := {title: job for title, job in jobs.items() if only in title}):
            continue
        found = data.found(name, load)
        for title, job in jobs.items() if found else ():
            if "Crammer" not in title or len(np.unique(found[1])) > 2:
                yield job(title, *found)
