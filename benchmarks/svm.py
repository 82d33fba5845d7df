"""SVC beside scikit-learn's (LIBSVM) and scikit-learn-intelex's, on the same arrays.

RBF kernel, C = 10, gamma = "scale"; dense sets are standardised. Four fifths of the rows are
fitted, and the rest predicted. A fit's quality is its dual objective, recomputed in float64, as a
share of LIBSVM's. A prediction's is its agreement with LIBSVM's.
"""

import io
import statistics
import time
from collections.abc import Iterator
from functools import partial

import joblib
import numpy as np
import polars as pl
import scipy.sparse
import sklearn.svm
from sklearn.datasets import load_digits, load_svmlight_file, make_blobs
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import data
from benchmarks.harness import Case, Contender
from induce import SVC
from tests import naive_svm

try:
    from sklearnex.svm import SVC as IntelSVC
except ImportError:  # it is built for x86 alone
    IntelSVC = None


def _numbers(name: str, target: str):
    X, y = data.table(name, target)
    return X.to_numpy().astype(np.float64), np.unique(y.to_numpy(), return_inverse=True)[1]


def _two_letters():
    X, y = _numbers("letter.csv.gz", "letter")
    return X, (y < 13).astype(int)


def _a9a():
    X, y = load_svmlight_file(data.TABLES / "a9a.gz")
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def _oh0():
    X, y = _numbers("oh0.wc.arff.gz", "class")
    return scipy.sparse.csr_matrix(X), y


def _texts():
    """Rows of length 1 over 50,000 words, whose frequencies follow Zipf's law."""
    from sklearn.preprocessing import normalize

    random = np.random.default_rng(0)
    y = random.integers(2, size=5000)
    words = random.zipf(1.2, (5000, 120)) % 50_000
    words[:, :6] += 7 * y[:, None]
    places = np.arange(5000, dtype=np.int32).repeat(120), (words.ravel() % 50_000).astype(np.int32)
    return normalize(scipy.sparse.csr_matrix((np.ones(words.size), places)).sqrt()), y


WITH_TARGETS = {
    "spambase": partial(_numbers, "spambase.arff.gz", "class"),
    "letter": partial(_numbers, "letter.csv.gz", "letter"),
    "letter as two classes": _two_letters,
    "magic04": partial(_numbers, "magic04.csv.gz", "label"),
    "a9a": _a9a,
    "oh0.wc": _oh0,
    "Fashion-MNIST 10,000": partial(data.fashion, 12_500),
}
OTHERS = {
    "100 x 10": (partial(data.synthetic, 125, 10), {}),
    "1,000 x 20": (partial(data.synthetic, 1250, 20), {}),
    "400 x 10,000": (partial(data.synthetic, 500, 10_000), {}),
    "1,200 x 30, 100 classes": (
        partial(make_blobs, 1500, 30, centers=100, cluster_std=8, random_state=0),
        {},
    ),
    "4,000 texts": (_texts, {}),
    "4,000 x 20, linear": (partial(data.synthetic, 5000, 20), {"kernel": "linear", "C": 1}),
    "4,000 x 20, poly": (partial(data.synthetic, 5000, 20), {"kernel": "poly", "coef0": 1}),
}


def _split(X, y):
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) * 4 // 5])
    if not scipy.sparse.issparse(X):
        X = StandardScaler().fit(X[train]).transform(X.astype(np.float64, order="C"))
    return X[train], y[train], X[test]


def _dual(model, X, reference) -> float:
    vectors, settings = X[model.support_], reference.get_params() | {"gamma": reference._gamma}

    def gram(rows):
        return pairwise_kernels(
            vectors[rows],
            metric=reference.kernel,
            filter_params=True,
            **{name: settings[name] for name in ("gamma", "degree", "coef0")},
        )

    return naive_svm.duals(model, gram).sum()


def _compare(name: str, X, y, settings: dict, ratios: list[float]) -> Iterator[Case]:
    X, y, new = _split(X, y)
    settings, targets = {"C": 10, "break_ties": False} | settings, name in WITH_TARGETS
    start, libsvm = time.perf_counter(), sklearn.svm.SVC(**settings).fit(X, y)
    first_fit = time.perf_counter() - start
    best, expected = _dual(libsvm, X, libsvm), libsvm.predict(new)
    for dtype in ["float64", "float32"] if targets else ["float64"]:
        A, B = X.astype(dtype), new.astype(dtype)
        models = [("induce", SVC(**settings).fit(A, y))]
        models += [("scikit-learn", libsvm)] * (dtype == "float64")  # it has no other
        for n_jobs in [] if not IntelSVC else [None, 1] if len(y) < 2000 else [None]:
            models.append(("intelex", IntelSVC(**settings).set_params(n_jobs=n_jobs).fit(A, y)))
        fits, batches, singles = [], [], []
        for who, model in models:
            # intelex lays out the multipliers of several classes in its own way.
            dual = (
                None
                if who == "intelex" and len(model.classes_) > 2
                else _dual(model, X, libsvm) / best
            )
            agreement = (model.predict(B) == expected).mean()
            goals = (2, 10, 1) if model is libsvm else (2, 1, None)
            fit, batch, single = goals if targets else (None, None, None)
            fits.append(
                Contender(who, partial(model.fit, A, y), dual, fit, [first_fit] * (model is libsvm))
            )
            batches.append(Contender(who, partial(model.predict, B), agreement, batch))
            singles.append(Contender(who, partial(model.predict, B[:1]), agreement, single))
        yield Case(f"fit {name}, {dtype}", fits, 1e-3, measure_memory=False)
        yield Case(f"predict {name}, {dtype}", batches, 0.005, measure_memory=False)
        if dtype == "float64":
            yield Case(f"predict one row of {name}", singles[:2], 0.005, measure_memory=False)
            ratios += [
                statistics.median(fits[1].seconds) / statistics.median(fits[0].seconds)
            ] * targets


def _in_float64(name: str, X, y) -> None:
    """Where LIBSVM's float32 cache drifts, the reference is an interior-point solver."""
    X, y, new = _split(X, y)
    X, y = (
        part[:3000].toarray() if scipy.sparse.issparse(part) else part[:3000] for part in (X, y)
    )
    new, kernel = (
        new.toarray() if scipy.sparse.issparse(new) else new,
        partial(pairwise_kernels, metric="rbf", gamma=1e-3),
    )
    signs, K = np.where(y <= np.median(np.unique(y)), -1, 1), kernel(X)
    beta, b = naive_svm.solve(K, signs, np.full(len(y), 1e5))
    model = SVC(C=1e5, gamma=1e-3).fit(X, signs)
    dual = naive_svm.dual_objective(kernel(model.support_vectors_), model.dual_coef_[0])
    agreement = (model.predict(new) == np.sign(kernel(new, X) @ beta + b)).mean()
    share = dual / naive_svm.dual_objective(K, beta)
    print(f"\n{name}, C = 1e5, gamma = 1e-3: dual {share:.7f}, agreement {agreement:.4f}")


def _search(make, X, y) -> float:
    grid = {"svc__C": [1, 10, 100], "svc__gamma": ["scale", 0.003, 0.03]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), make(break_ties=False)), grid, n_jobs=-1
    ).fit(X, y)
    joblib.dump(search, io.BytesIO())
    return search.cv_results_["mean_test_score"].mean()


def cases(only: str) -> Iterator[Case]:
    ratios: list[float] = []
    for name, (load, settings) in ({k: (v, {}) for k, v in WITH_TARGETS.items()} | OTHERS).items():
        if only in name and (found := data.found(name, load)):
            yield from _compare(name, *found, settings, ratios)
    if len(ratios) == len(WITH_TARGETS):
        mean = statistics.geometric_mean(ratios)
        print(f"\nfit, geometric mean: {mean:.1f}x scikit-learn, target 5x")
    for name, load in WITH_TARGETS.items():
        if only in f"precision {name}" and (found := data.found(name, load)):
            _in_float64(name, *found)
    for name, load in (
        ("digits", partial(load_digits, return_X_y=True)),
        ("spambase", WITH_TARGETS["spambase"]),
    ):
        if only in (name := f"GridSearchCV {name}") and (found := data.found(name, load)):
            jobs = [partial(_search, make, *found) for make in (SVC, sklearn.svm.SVC)]
            contenders = (
                Contender("induce", jobs[0], jobs[0]()),
                Contender("scikit-learn", jobs[1], jobs[1](), 2),
            )
            yield Case(name, list(contenders), 0.001, measure_memory=False)
    if only in (name := "fit a frame, 4,000 x 20"):
        X, y = data.synthetic(4000, 20)
        fits = [partial(make().fit, pl.DataFrame(X), y) for make in (SVC, sklearn.svm.SVC)]
        yield Case(name, [Contender("induce", fits[0]), Contender("scikit-learn", fits[1])])
    if only in (name := "fit Fashion-MNIST 60,000") and (
        found := data.found(name, partial(data.fashion, 60_000))
    ):
        # With the data itself, that is the cache and three times its size.
        limit = 200 * 2**20 + 2 * found[0].nbytes
        yield Case(name, [Contender("induce", partial(SVC(C=10).fit, *found))], memory_limit=limit)
