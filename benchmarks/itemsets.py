"""Itemsets and rules beside Borgelt's pyfim and mlxtend, from Python lists to the finished result.

pyfim's time is the better of its eclat and its fpgrowth, and mlxtend's the better of its apriori
and its fpgrowth, with the encoding of the lists. Every contender must find as many itemsets or
rules as we do, but that pyfim leaves out the items that are in every basket.
"""

import gzip
import math
from collections.abc import Iterator
from functools import cache, partial

import fim
import numpy as np
import pandas as pd
import polars as pl
from mlxtend import frequent_patterns
from mlxtend.preprocessing import TransactionEncoder
from scipy.sparse import csr_array

from benchmarks.command import starts
from benchmarks.data import DATA, found
from benchmarks.harness import Case, Contender
from induce import association_rules, frequent_itemsets

SUPPORTS = {
    "chess": 0.5,
    "mushroom": 0.1,
    "connect": 0.8,
    "retail": 0.0005,
    "T10I4D100K": 0.0005,
    "BMS-WebView-2": 0.0002,
}
# At the supports above, mlxtend would take too long, on all but mushroom.
MLXTEND = {"chess": 0.7, "mushroom": 0.1, "connect": 0.92, "retail": 0.005, "T10I4D100K": 0.005}
TARGETS = {"all": "s", "closed": "c", "maximal": "m"}


@cache
def public(name):
    with gzip.open(DATA / "baskets" / f"{name}.dat.gz", "rt") as lines:
        return [list(map(int, line.split())) for line in lines]


def shop(n_baskets, n_items=300_000, size=10):
    """Items sell by Zipf's law, and one in four brings its partner along. Returns a CSR matrix."""
    random = np.random.default_rng(0)
    starts = np.concatenate([[0], np.cumsum(1 + random.poisson(size - 1, n_baskets))])
    items = (20 * (1 + n_items / 20) ** random.random(starts[-1]) - 20).astype(np.int32)
    follows = np.flatnonzero(random.random(len(items) - 1) < 0.25) + 1
    items[follows] = items[follows - 1] ^ 1
    items = random.permutation(n_items).astype(np.int32)[items]
    return csr_array((np.ones(len(items), bool), items, starts), (n_baskets, n_items))


def survey(n_rows, n_columns=30):
    """Rows of a table of answers, which depend on a hidden class."""
    random = np.random.default_rng(0)
    usual = random.integers(3, size=(4, n_columns))[
        random.choice(4, n_rows, p=[0.6, 0.2, 0.1, 0.1])
    ]
    answers = np.where(
        random.random(usual.shape) < 0.75, usual, random.integers(5, size=usual.shape)
    )
    return (answers + 5 * np.arange(n_columns)).tolist()


def as_lists(matrix):
    items, starts = matrix.indices.tolist(), matrix.indptr.tolist()
    return [items[starts[i] : starts[i + 1]] for i in range(matrix.shape[0])]


def _mlxtend(algorithm, baskets, support):
    encoder = TransactionEncoder()
    frame = pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)
    return algorithm(frame, support, use_colnames=True)


def _agree(name, ours, peers, slack=0):
    sizes = [len(contender.run()) for contender in (ours, peers[-1])]
    if not 0 <= sizes[0] - sizes[1] <= slack:
        raise AssertionError(f"{name}: {sizes[0]:,} against {sizes[1]:,}")
    return Case(f"{name}: {sizes[0]:,}", [ours, *peers])


def _beside_pyfim(name, baskets, support, kind, target):
    count = math.ceil(round(support * len(baskets), 6))
    if kind == "rules":
        run = partial(association_rules, baskets, 0.8, min_count=count, max_consequent=1)
        options = {"target": "r", "conf": 80, "mode": "o", "report": "ac", "zmin": 2}
    else:
        run = partial(frequent_itemsets, baskets, min_count=count, kind=kind)
        options = {"target": TARGETS[kind]}
    peers = [
        Contender("pyfim", partial(algorithm, baskets, supp=-count, **options), target=target)
        for algorithm in (fim.eclat, fim.fpgrowth)
    ]
    return _agree(name, Contender("induce", run), peers, slack=kind != "rules")


def _jobs():
    """Each name, with the means to make its case."""
    for data, support in SUPPORTS.items():
        for kind, target in ("all", 2), ("closed", 2), ("rules", 2), ("maximal", None):
            yield f"{data} {support:.2%}, {kind}", partial(public, data), support, kind, target
    for data in "connect", "retail", "chess":
        texts = partial(lambda data: [[f"item {i}" for i in b] for b in public(data)], data)
        yield f"{data} {SUPPORTS[data]:.2%} as text, all", texts, SUPPORTS[data], "all", None
    others = [
        ("shop 300", lambda: as_lists(shop(300, 100)), 0.02),
        ("shop 200,000", lambda: as_lists(shop(200_000)), 0.0001),
        ("long baskets 5,000 x 200", lambda: as_lists(shop(5000, 20_000, 200)), 0.05),
        ("survey 100,000 x 30", lambda: survey(100_000), 0.15),
    ]
    for data, make, support in others:
        for kind in "all", "closed":
            yield f"{data}, {kind}", make, support, kind, None


def _growth(name):
    """Ten times the baskets, at the same support."""
    small, large = shop(200_000), shop(2_000_000)
    rows = np.repeat(np.arange(large.shape[0]), np.diff(large.indptr))
    long = pl.DataFrame({"basket": rows, "item": large.indices})
    forms = {
        "sparse": lambda: (large, small),
        "lists": lambda: (as_lists(large), as_lists(small)),
        "long frame": lambda: (long, long[: large.indptr[200_000]]),
    }
    for form, make in forms.items():
        runs = [partial(frequent_itemsets, baskets, 0.0001) for baskets in make()]
        contenders = [
            Contender("2,000,000 baskets", runs[0]),
            Contender("200,000 baskets", runs[1], target=1 / 12),
        ]
        yield Case(f"{name}, {form}", contenders, memory_limit=40 * large.nnz)


def cases(only: str) -> Iterator[Case]:
    for name, make, *job in _jobs():
        if only in (name := f"itemsets: {name}") and (baskets := found(name, make)):
            yield _beside_pyfim(name, baskets, *job)
    for data, support in MLXTEND.items():
        name = f"itemsets: {data} {support:.2%}, beside mlxtend"
        if only in name and (baskets := found(name, partial(public, data))):
            algorithms = [frequent_patterns.fpgrowth]
            if data in ("chess", "connect"):  # on the rest its table of candidates is too large
                algorithms.insert(0, frequent_patterns.apriori)
            peers = [
                Contender("mlxtend", partial(_mlxtend, algorithm, baskets, support), target=30)
                for algorithm in algorithms
            ]
            ours = Contender("induce", partial(frequent_itemsets, baskets, support))
            yield _agree(name, ours, peers)
    if only in (name := "itemsets: growth over 300,000 items"):
        yield from _growth(name)
    arguments = ["rules", DATA / "baskets" / "groceries.csv.gz"]
    yield from starts("itemsets", "rules groceries", arguments, only)
