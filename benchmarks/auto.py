"""The accuracy of `auto` beside scikit-learn's default forest and gradient boosting.

Ours is the headline of its report. The peers are fitted and tested on the same folds, and get the
columns as a tree does, or as a linear model does where there is only text.
"""

import time
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from benchmarks.data import TABLES
from benchmarks.harness import Case
from induce import learn
from induce.core.blocks import Threads
from induce.core.matrix import as_array, is_sparse
from induce.formats.tables import open_table
from induce.workflows.folds import folds_for
from induce.workflows.preparation import Roles, prepare

ARFF = "weather.nominal weather.numeric contact-lenses iris labor vote soybean breast-cancer"
ARFF += " credit-g diabetes glass ionosphere"
ZIPPED = "hypothyroid mushroom spambase pendigits oh0.wc ReutersCorn-train"
TARGETS = {f"{name}.arff": None for name in ARFF.split()}
TARGETS |= {f"{name}.arff.gz": None for name in ZIPPED.split()}
TARGETS |= {
    "titanic.csv": "survived",
    "penguins.csv": "species",
    "winequality-white.csv": "quality",
    "bank-additional.csv.gz": "y",
    "magic04.csv.gz": "label",
    "letter.csv.gz": "letter",
}
MARGIN = 0.015


def peers(name, nested):
    table = open_table(TABLES / name, {})
    data = prepare(table, Roles(TARGETS[name], (), None, None, None, None), table.frame.width == 2)
    e = data.examples
    X, folds = as_array(e.X), folds_for(data, np.arange(len(e.y), dtype=np.int32), 5, 0, Threads())
    X = X.toarray() if is_sparse(X) else X
    X, named = X[:, (known := ~np.isnan(X).all(axis=0))], e.n_categories[known] > 0
    parts = [folds.fold(k) for k in folds.tested[0 if nested else -1 :]]
    for peer in (
        RandomForestClassifier(random_state=0, n_jobs=-1),
        HistGradientBoostingClassifier(random_state=0, categorical_features=named),
    ):
        right = [peer.fit(X[a], e.y[a]).predict(X[b]) == e.y[b] for a, b in parts]
        yield np.concatenate(right).mean()


def cases(only: str) -> Iterator[Case]:
    rows = []
    print(f"\n{'accuracy':<26}  auto  forest  boosting  seconds  chosen")
    for name, target in TARGETS.items():
        if only in name and (TABLES / name).exists():
            with warnings.catch_warnings(action="ignore"):
                start = time.perf_counter()
                model = learn(TABLES / name, target, metric="accuracy")
                seconds = time.perf_counter() - start
                rows.append([model.accuracy, *peers(name, "nested" in model.scores.method)])
            figures = "".join(f"{100 * share:8.1f}" for share in rows[-1])
            print(
                f"{name:<24}{figures}{seconds:10.1f}   {model.leaderboard.chosen.name}", flush=True
            )
    if rows:
        ours, best = np.mean([(row[0], max(row[1:])) for row in rows], axis=0)
        verdict = "met" if ours >= best - MARGIN else "MISSED"
        print(
            f"mean {ours:.2%}; of the better peer on each {best:.2%}; within {MARGIN:.1%}: {verdict}"
        )
    return iter(())
