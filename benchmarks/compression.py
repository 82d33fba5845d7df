"""Compression distances beside the loop that everyone writes, on one thread.

A slow loop is timed on an even sample of its pairs, and the time scaled up. A matrix's quality is
how many items have their nearest neighbour in their own group.
"""

import bz2
import gzip
import itertools
import lzma
import os
import random
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from functools import partial

import dendropy
import numpy as np
import polars as pl
import pyppmd
import zstandard

from benchmarks.data import TABLES
from benchmarks.harness import Case, Contender
from induce import NCDClassifier, compare_files, ncd, ncd_matrix, quartet_tree
from induce.formats.documents import list_files, made_comparable, read_documents
from tests import naive_compression as naive

FOLDER = TABLES.with_name("compression")
SETS = ["mammals", "fish", "viruses", "languages", "novels", "music"]
SAMPLE_BYTES = 6_000_000


def _labelled(name: str) -> tuple[list[bytes], list[str]]:
    labels = pl.read_csv(FOLDER / name / "labels.tsv", separator="\t")
    files = list_files([str(FOLDER / name / file) for file in labels["file"]])
    documents = made_comparable(read_documents(files, None, False, {})[0])
    return [document.content for document in documents], labels["group"].to_list()


def _loop(name: str, compress, pairs: list[tuple[bytes, bytes]], **more) -> Contender:
    step = -(-sum(len(x) + len(y) for x, y in pairs) // SAMPLE_BYTES)
    sample = pairs[::step]
    return Contender(
        f"{name} loop" + f", 1/{step}" * (step > 1),
        lambda: [len(compress(x + y)) for x, y in sample],
        share=len(sample) / len(pairs),
        **more,
    )


def _matrix(name: str, items: list[bytes], groups: list[str] | None = None) -> Case:
    target = 10 if groups else None  # the gain grows with the number of items
    pairs = list(itertools.combinations(items, 2))
    right = groups and naive.nearest_right(ncd_matrix(items), groups)
    contenders = [
        Contender("induce", partial(ncd_matrix, items), right),
        _loop("zlib", zlib.compress, pairs, target=target),
        _loop("bzip2", bz2.compress, pairs, target=target),
        _loop("zstd", zstandard.ZstdCompressor().compress, pairs),
    ]
    return Case(f"{name}: {len(items):,} items, {sum(map(len, items)):,} bytes", contenders)


def _library(name: str, items: list[bytes], compressor: str, compress) -> Case:
    loop = partial(naive.ncd_loop, items, compress)
    same = np.array_equal(ncd_matrix(items, compressor), loop())
    contenders = [
        Contender("induce", partial(ncd_matrix, items, compressor), float(same)),
        Contender(f"{compressor} loop", loop, 1.0, target=1.8),
    ]
    return Case(
        f"{name}: {len(items)} items; quality 1 is the same matrix",
        contenders,
        measure_memory=False,
    )


def _topics(part: str) -> tuple[list[bytes], list[str]]:
    lines = gzip.decompress((FOLDER / f"text/r8/{part}.tsv.gz").read_bytes()).splitlines()
    labels, texts = zip(*(line.split(b"\t") for line in lines), strict=True)
    return list(texts), [label.decode() for label in labels]


def _r8(name: str) -> Case:
    (X, y), (new, truth) = _topics("train"), _topics("test")
    model = NCDClassifier().fit(X, y)
    draw = random.Random(0)
    pairs = [(draw.choice(X), draw.choice(new)) for _ in range(20_000)]
    contenders = [
        Contender(
            "induce", lambda: NCDClassifier().fit(X, y).predict(new), model.score(new, truth)
        ),
        Contender(
            "gzip loop, 20,000 pairs",
            lambda: [len(gzip.compress(a + b)) for a, b in pairs],
            target=30,
            share=len(pairs) / (len(X) * len(new)),
        ),
    ]
    return Case(f"{name}: choose k (it is {model.n_neighbors_}), then predict", contenders)


def _genomes(n: int, length: int) -> list[bytes]:
    """Each is an earlier one with 3% of its bases drawn again."""
    draw, bases = np.random.default_rng(0), np.frombuffer(b"ACGT", np.uint8)
    genomes = [draw.choice(bases, length)]
    for i in range(1, n):
        redrawn = draw.random(length) < 0.03
        genomes.append(np.where(redrawn, draw.choice(bases, length), genomes[draw.integers(i)]))
    return [genome.tobytes() for genome in genomes]


def _fish_tree(name: str) -> Case:
    reference = dendropy.Tree.get(
        path=FOLDER / "fish/reference.newick", schema="newick", preserve_underscores=True
    )
    everyone = frozenset(taxon.label for taxon in reference.taxon_namespace)
    clades = [frozenset(leaf.taxon.label for leaf in node.leaf_iter()) for node in reference]
    sides = {everyone - clade if min(everyone) in clade else clade for clade in clades}
    splits = {side for side in sides if 1 < len(side) < len(everyone) - 1}
    run = partial(compare_files, FOLDER / "fish/files")
    title = f"{name}: quality is minus the Robinson-Foulds distance to the reference"
    return Case(title, [Contender("induce", run, -len(splits ^ run().tree.splits))])


def _large_pair(name: str) -> Case:
    x = np.random.default_rng(0).bytes(20_000_000)
    return Case(name, [Contender("induce", partial(ncd, x, x))])


def _tree(name: str, n: int) -> Case:
    points = np.random.default_rng(0).normal(size=(n, 10))
    d = np.array([np.linalg.norm(points - point, axis=1) for point in points])
    return Case(name, [Contender("induce", partial(quartet_tree, d), quartet_tree(d).score)])


def _command(name: str, first: bool) -> Case:
    def run() -> None:
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if first else {})
            command = [sys.executable, "-m", "induce", "compare", FOLDER / "fish/files"]
            subprocess.run(command, check=True, capture_output=True, env=environment)

    return Case(name, [Contender("induce", run)], measure_memory=False)


def cases(only: str) -> Iterator[Case]:
    makers = {
        "matrix of 200 made-up genomes": lambda name: _matrix(name, _genomes(200, 16_000)),
        "matrix of 8 long made-up genomes": lambda name: _matrix(name, _genomes(8, 2_000_000)),
        "ncd of 20 MB of random bytes with itself": _large_pair,
        **{f"tree of {n:,} points": partial(_tree, n=n) for n in (30, 300, 3000)},
    }
    if FOLDER.is_dir():
        makers |= {f"matrix of {s}": lambda name, s=s: _matrix(name, *_labelled(s)) for s in SETS}
        for compressor, compress, n in [
            ("gzip", gzip.compress, 40),
            ("bzip2", bz2.compress, 30),
            ("xz", lzma.compress, 20),
            ("zstd", zstandard.compress, 52),
            ("ppmd", pyppmd.compress, 40),
        ]:
            makers[f"library {compressor} on languages"] = partial(
                _library,
                items=_labelled("languages")[0][:n],
                compressor=compressor,
                compress=compress,
            )
        makers["tree of fish"] = _fish_tree
        makers["R8"] = _r8
        makers["induce compare fish, warm"] = partial(_command, first=False)
        makers["induce compare fish, first run"] = partial(_command, first=True)
    else:
        print(f"\nskipped the public sets: there is no {FOLDER}")
    return (make(name) for name, make in makers.items() if only in name)
