"""The normalized compression distance of Cilibrasi and Vitanyi, "Clustering by compression"."""

from collections.abc import Iterable, Sequence

import numpy as np

from induce.compression.corpus import Compressor, Item, all_as_bytes, as_bytes, prepare
from induce.compression.jobs import Job
from induce.core.arrays import Floats
from induce.core.blocks import Threads, spans
from induce.core.errors import InputError
from induce.core.steps import Callback, Steps

MOST_DISTANCES = 20_000**2
_PREPARING = 0.1  # of the progress that is shown


def code_length(
    x: Item,
    given: Item | None = None,
    compressor: Compressor = "auto",
    *,
    n_jobs: int | None = None,
) -> float:
    """C(x) in bits, or with `given`, C(x | given): stand-ins for Kolmogorov complexity.

    With "auto" it is the length of a code with no header, for a decoder that knows how many bytes
    to expect. With any other compressor, C(x | y) is C(yx) - C(y).

    >>> text = "It was the best of times, it was the worst of times, it was the age of wisdom"
    >>> code_length(text, given=text) < code_length(text) / 10 < 8 * len(text) / 10
    True
    """
    job = Job(Steps(), Threads(n_jobs))
    coded = prepare([as_bytes(x, "x")], compressor, job)
    if given is None or not (known := as_bytes(given, "given")):
        return float(coded.bits[0])
    [tile] = prepare([known], compressor, job).tiles(coded, job)
    return float(tile.bits[0, 0])


def ncd(x: Item, y: Item, compressor: Compressor = "auto", *, n_jobs: int | None = None) -> float:
    """(C(xy) - min(C(x), C(y))) / max(C(x), C(y)): near 0 if alike, and near 1 if unrelated.

    `compressor` is "auto", "gzip", "zlib", "bzip2", "xz", "zstd", "ppmd", or a function from bytes
    to the compressed bytes or their number. Text is taken as UTF-8.

    >>> ncd("the cat sat on the mat", "the cat sat on a hat") < ncd("the cat sat on the mat", "dog")
    True
    """
    pair, job = [as_bytes(x, "x"), as_bytes(y, "y")], Job(Steps(), Threads(n_jobs))
    return float(distances_among(pair, compressor, job, diagonal=False)[0, 1])


def ncd_matrix(
    items: Iterable[Item],
    compressor: Compressor = "auto",
    *,
    against: Iterable[Item] | None = None,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
) -> Floats:
    """The `ncd` of each pair of items: exactly symmetric, with a zero diagonal.

    With `against`, it has a row for each of `items` and a column for each of those. A `callback`
    is given each `Step`. If it returns True or the time runs out, `InputError` is raised.

    >>> ncd_matrix(["abracadabra", "abracadabra!", b"xyzzy"]).shape
    (3, 3)
    """
    job, xs = Job(Steps(callback, time_limit), Threads(n_jobs)), all_as_bytes(items, "items")
    if against is not None:
        return distances_between(xs, all_as_bytes(against, "against"), compressor, job)
    matrix = distances_among(xs, compressor, job, diagonal=False)
    np.fill_diagonal(matrix, 0)
    return matrix


def normalized(joint: Floats, cx: Floats, cy: Floats) -> Floats:
    """NCD from C(xy), C(x) and C(y). It is 0 between two items that take no bits."""
    larger = np.maximum(cx, cy)
    excess: Floats = np.maximum(joint - np.minimum(cx, cy), 0)
    return excess / np.where(larger > 0, larger, np.inf)


def distances_among(
    items: Sequence[bytes], compressor: Compressor, job: Job, diagonal: bool
) -> Floats:
    """With `diagonal`, that holds NCD(x, x)."""
    _check_size(len(items), len(items))
    if not items:
        return np.zeros((0, 0))
    corpus = prepare(items, compressor, job.part(0, _PREPARING))
    matrix = corpus.among(job.part(_PREPARING, 1), diagonal)
    for rows in spans(len(items), 256):
        matrix[rows] = normalized(matrix[rows], corpus.bits[rows, None], corpus.bits)
    return matrix


def distances_between(
    xs: Sequence[bytes], ys: Sequence[bytes], compressor: Compressor, job: Job
) -> Floats:
    _check_size(len(xs), len(ys))
    if not (xs and ys):
        return np.zeros((len(xs), len(ys)))
    first, second = (prepare(some, compressor, job.part(0, _PREPARING)) for some in (xs, ys))
    joint = first.before(second, job.part(_PREPARING, 1))
    return normalized(joint, first.bits[:, None], second.bits)


def _check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MOST_DISTANCES:
        raise InputError(
            f"A matrix of {n_rows:,} by {n_columns:,} is over the limit of {MOST_DISTANCES:,} "
            "distances. NCDClassifier.kneighbors finds the nearest items without one."
        )
