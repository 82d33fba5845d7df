"""The sparse format of LIBSVM and SVMlight. The column with index 7 is named x7."""

import io
import re

import polars as pl

from induce.core.errors import shown
from induce.formats.source import Source
from induce.formats.table import MOST_COLUMNS, Table

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ROW = re.compile(rf"\s*(?:{_NUMBER}(?:\s+qid:\d+)?(?:\s+\d+:{_NUMBER})*+\s*)?(?:#.*)?")


def looks_like_libsvm(head: bytes) -> bool:
    lines = head.decode("utf-8-sig", "replace").splitlines()[:20]
    data = [line[:1000].partition("#")[0].split()[:5] for line in lines]
    data = [tokens for tokens in data if tokens][:3]
    return any(len(t) > 1 for t in data) and all(_ROW.fullmatch(" ".join(t)) for t in data)


def read_libsvm(source: Source) -> Table:
    from scipy.sparse import csr_array
    from sklearn.datasets import load_svmlight_file

    text = source.text()
    try:
        # Guessing the base would shift the columns of a file that happens not to use index 0.
        X, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        for number, line in enumerate(text.split("\n"), 1):
            if not _ROW.fullmatch(line):
                problem = f"expected 'label index:value ...', not {shown(line)}."
                raise source.error(problem, number) from None
        raise source.error(f"this is not valid LIBSVM data ({error}).") from None
    if X.shape[1] > MOST_COLUMNS:
        raise source.error(f"an index is {X.shape[1] - 1:,}; the limit is {MOST_COLUMNS:,}.")
    first = 0 if X.nnz and X.indices.min() == 0 else 1
    names = [f"x{index}" for index in range(first, X.shape[1])]
    label = pl.Series("label", labels)
    return Table(
        source.name,
        label.to_frame(),
        source.reading,
        target="label",
        sparse=csr_array((X.data, X.indices - first, X.indptr), (len(label), len(names))),
        sparse_names=names,
        order=[*names, "label"],
        open_ended=True,
    )
