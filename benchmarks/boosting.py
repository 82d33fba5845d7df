"""Boosting against scikit-learn's AdaBoost, LightGBM and XGBoost."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
import scipy.sparse
from lightgbm import LGBMClassifier
from sklearn import ensemble
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from benchmarks import data
from benchmarks.harness import Case, Contender
from induce import AdaBoostClassifier, C45Classifier, LogitBoostClassifier, MadaBoostClassifier

ROUNDS = 500
THREADS = sorted({1, os.cpu_count()})
BOOSTERS = {
    "AdaBoost": AdaBoostClassifier,
    "MadaBoost": MadaBoostClassifier,
    "LogitBoost": LogitBoostClassifier,
}


def _public(name, target, label=lambda y: y):
    """For all alike: a matrix of numbers, with a category as its index."""
    X, y = data.table(name, target)
    X = X.with_columns(pl.col(pl.Enum, pl.Categorical).to_physical()).cast(pl.Float64)
    y = np.unique(label(y.cast(pl.String).to_numpy()), return_inverse=True)[1]
    return np.ascontiguousarray(X.fill_null(-1).to_numpy()), y


def _sparse():
    random = np.random.default_rng(0)
    X = scipy.sparse.random_array((20_000, 20_000), density=0.002, format="csr", rng=random)
    return scipy.sparse.csr_matrix(X), (X[:, :300].sum(axis=1) > 0.2).astype(int)


TARGETED = {
    "spambase": partial(_public, "spambase.arff.gz", "class"),
    "two-class letter": partial(_public, "letter.csv.gz", "letter", lambda y: y > "M"),
    "adult": partial(_public, "adult.data.gz", "class"),
    "magic04": partial(_public, "magic04.csv.gz", "label"),
}
OTHERS = {
    "125 x 10": partial(data.synthetic, 125, 10),
    "500,000 x 20": partial(data.synthetic, 500_000, 20),
    "1,000 x 2,000": partial(data.synthetic, 1000, 2000),
    "sparse 20,000 x 20,000": _sparse,
    "pendigits, 10 classes": partial(_public, "pendigits.arff.gz", "class"),
}


def _split(load):
    return train_test_split(*load(), test_size=0.2, random_state=0)


def _gradient_boosters(rounds, depth, rate):
    for n_jobs in THREADS:
        common = {"n_estimators": rounds, "max_depth": depth, "learning_rate": rate}
        yield "LightGBM", LGBMClassifier(**common, num_leaves=2**depth, n_jobs=n_jobs, verbose=-1)
        yield "XGBoost", XGBClassifier(**common, n_jobs=n_jobs)


def _fitting(name, model, split, target=None):
    X, X_new, y, y_new = split
    return Contender(name, lambda: model.fit(X, y), model.fit(X, y).score(X_new, y_new), target)


def _stumps(name, split, targeted):
    peers = [_fitting(*peer, split) for peer in _gradient_boosters(ROUNDS, 1, 0.5)]
    for title, booster in BOOSTERS.items():
        ours = _fitting("induce", booster(n_estimators=ROUNDS), split)
        target = (2 if title == "AdaBoost" else 1) if targeted else None
        # These minimise another loss, so their accuracy is shown and not required.
        others = [Contender(f"{p.name} ({p.quality:.3f})", p.run, None, target) for p in peers]
        if title == "AdaBoost" and (targeted or split[0].shape[0] < 200):
            namesake = ensemble.AdaBoostClassifier(n_estimators=ROUNDS)
            others.append(_fitting("scikit-learn", namesake, split, 25 if targeted else None))
        yield Case(f"{title}, {ROUNDS} stumps, {name}", [ours, *others], tolerance=0.01)


def _predicting(name, split, targeted):
    X, X_new, y, _ = split
    models = [
        ("induce", AdaBoostClassifier(n_estimators=ROUNDS)),
        *_gradient_boosters(ROUNDS, 1, 0.5),
    ]
    models = [(peer, model.fit(X, y)) for peer, model in models]
    for rows, X in ("", X_new), (", one row", X_new[:1]):
        targets = {"XGBoost": 2} if targeted and not rows else {}
        yield Case(
            f"predict, {ROUNDS} stumps, {name}{rows}",
            [Contender(peer, partial(m.predict, X), None, targets.get(peer)) for peer, m in models],
            measure_memory=False,
        )


def _deep_trees():
    X, y = _public("letter.csv.gz", "letter")
    split = X[:16_000], X[16_000:], y[:16_000], y[16_000:]
    ours = _fitting("induce", AdaBoostClassifier(C45Classifier(), 100), split)
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    peer = ensemble.AdaBoostClassifier(tree, n_estimators=100, random_state=0)
    contenders = [ours, _fitting("scikit-learn", peer, split, 3)]
    return Case("100 rounds of C4.5, letter", contenders, tolerance=0.005)


def _newton_trees(name, split):
    ours = LogitBoostClassifier(C45Classifier(min_cases=20, max_depth=5), 100, learning_rate=0.1)
    models = [("induce", ours), *_gradient_boosters(100, 5, 0.1)]
    title = f"LogitBoost, 100 trees of depth 5, {name}"
    yield Case(title, [_fitting(*model, split) for model in models], tolerance=0.005)
    predicting = [Contender(peer, partial(model.predict, split[1])) for peer, model in models]
    yield Case(f"predict, {title}", predicting, measure_memory=False)


def _noise(name, split):
    """Accuracy on clean rows, after training on some wrong labels: the mean of five draws."""
    X, X_new, y, y_new = split
    print(f"\nflipped labels, {name}")
    for title, tree, rounds in (
        ("stumps", None, ROUNDS),
        ("depth 4", C45Classifier(max_depth=4), 200),
    ):
        for share in 0, 0.1, 0.2:
            flips = [np.random.default_rng(seed).random(len(y)) < share for seed in range(5)]
            line = f"  {title:<9}{share:>4.0%}"
            for booster, make in BOOSTERS.items():
                scores = [make(tree, rounds).fit(X, y ^ f).score(X_new, y_new) for f in flips]
                line += f"   {booster} {np.mean(scores):.3f}"
            print(line, flush=True)


def cases(only: str) -> Iterator[Case]:
    for name, load in (TARGETED | OTHERS).items():
        jobs = [job for job in ("stumps", "predict", "trees", "flipped") if only in f"{job} {name}"]
        if jobs and (split := data.found(name, partial(_split, load))):
            if "stumps" in jobs:
                yield from _stumps(name, split, name in TARGETED)
            if "predict" in jobs:
                yield from _predicting(name, split, name in TARGETED)
            if "trees" in jobs:
                yield from _newton_trees(name, split)
            if "flipped" in jobs and name in ("spambase", "magic04"):
                _noise(name, split)
    if only in "C4.5 letter" and (case := data.found("letter", _deep_trees)):
        yield case
