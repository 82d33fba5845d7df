"""Classifying a text by a vote of the training texts that are nearest to it by NCD."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from induce.compression.corpus import NAMES, Compressor, Corpus, checked, name_of, prepare
from induce.compression.distance import distances_among, normalized
from induce.compression.evidence import NeighbourEvidence
from induce.compression.jobs import CutShort, Job
from induce.compression.options import NCDOptions
from induce.core.arrays import Floats, Ints, Longs, totals
from induce.core.blocks import Executor, spans
from induce.core.errors import InputError, plural
from induce.core.explain.data import Exemplar, Exemplars
from induce.core.state import State, array_of, require, settings_to_state
from induce.core.steps import Steps

CHOICES = (1, 3, 5, 7, 9, 11, 15, 21)  # of n_neighbors
MOST_TRIED = 1000  # texts, to choose among them by

_UNTUNED = 5  # if the choice is cut short
_MOST_VOTERS = 1024  # however light their weights
_SELF_TESTS, _LONGEST_SELF_TEST = 5, 1 << 20


class Nearest(NamedTuple):
    """A row for each query, the nearest first. Of equals, the earlier training text is nearer."""

    distances: Floats
    indices: Longs


@dataclass(frozen=True, eq=False)
class Neighbours:
    texts: Sequence[bytes]
    labels: Ints
    weights: Floats  # a text counts as so many neighbours
    n_classes: int
    k: int
    compressor: Compressor

    @cached_property
    def _prepared(self) -> list[Corpus]:
        """Empty until the first query."""
        return []

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_prepared"}

    @property
    def holds(self) -> str:
        return f"{plural(len(self.texts), 'training text')}, word for word"

    def nearest(self, queries: Sequence[bytes], n: int, job: Job, apart: bool = False) -> Nearest:
        """With `apart`, the queries are training texts, and infinitely far from their copies."""
        best = Nearest(np.full((len(queries), n), np.inf), np.zeros((len(queries), n), np.int64))
        if not queries:
            return best
        if not self._prepared:
            self._prepared.append(prepare(self.texts, self.compressor, job.part(0, 0)))
        xs, ys = self._prepared[0], prepare(queries, self.compressor, job.part(0, 0))
        of_texts, of_queries = _identities(self.texts, queries) if apart else (None, None)
        for rows, columns, bits in xs.tiles(ys, job):
            d = normalized(xs.bits[columns] + bits, xs.bits[columns], ys.bits[rows, None])
            if of_texts is not None and of_queries is not None:
                d[of_queries[rows, None] == of_texts[columns]] = np.inf
            _merge(best.distances[rows], best.indices[rows], d, columns.start)
        return best

    def voters(self, k: int) -> int:
        """How many of the nearest texts it may take to make up a weight of k."""
        enough = int(np.searchsorted(np.sort(self.weights).cumsum(), k)) + 1
        return min(enough, len(self.texts), max(k, _MOST_VOTERS))

    def shares(self, nearest: Nearest, k: int) -> Floats:
        """Of the k votes, by class. A tie goes, by a hair, to the class of the nearer text."""
        weights = self.weights[nearest.indices] * np.isfinite(nearest.distances)
        votes = np.diff(weights.cumsum(axis=1).clip(max=k), prepend=0)
        rows, labels = np.arange(len(votes)), self.labels[nearest.indices]
        cells = (rows[:, None] * self.n_classes + labels).ravel()
        sums = totals(cells, votes.ravel(), len(rows) * self.n_classes)
        shares: Floats = sums.reshape(-1, self.n_classes) / votes.sum(axis=1, keepdims=True)
        most = shares.max(axis=1)
        winner = labels[rows, (shares[rows[:, None], labels] == most[:, None]).argmax(axis=1)]
        shares[rows, winner] = np.where(
            shares.argmax(axis=1) == winner, most, np.nextafter(most, 2)
        )
        return shares

    def classify(self, nearest: Nearest, k: int) -> Ints:
        blocks = spans(len(nearest.indices), 1 + (1 << 20) // self.n_classes)
        parts = [Nearest(nearest.distances[rows], nearest.indices[rows]) for rows in blocks]
        labels = [self.shares(part, k).argmax(axis=1) for part in parts]
        return np.concatenate([np.empty(0, np.int64), *labels]).astype(np.int32)

    def poll(self, queries: Sequence[bytes], executor: Executor) -> Nearest:
        return self.nearest(queries, self.voters(self.k), Job(Steps(), executor))

    def explanation(self) -> Exemplars:
        lengths = np.fromiter(map(len, self.texts), np.int64, len(self.texts))
        order = np.lexsort((lengths, self.labels))
        counts, cases = np.bincount(self.labels), totals(self.labels, self.weights)
        middles = order[np.minimum(counts.cumsum() - counts + counts // 2, len(order) - 1)]
        examples = [
            Exemplar(
                label, float(cases[label]), self.texts[middles[label]].decode(errors="replace")
            )
            for label in np.argsort(-cases, kind="stable")[: np.count_nonzero(counts)].tolist()
        ]
        return Exemplars(self.k, f"compression distance ({name_of(self.compressor)})", examples)

    def to_state(self) -> State:
        text = b"".join(self.texts)
        return {
            "text": np.frombuffer(text + bytes(-len(text) % 4), "<i4"),
            "lengths": np.fromiter(map(len, self.texts), np.int64, len(self.texts)),
            **{name: getattr(self, name) for name in ("labels", "weights", "n_classes", "k")},
            **settings_to_state({"compressor": self.compressor}),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        text = array_of(state, "text", np.int32, None).astype("<i4").tobytes()
        lengths = array_of(state, "lengths", np.int64, None)
        labels = array_of(state, "labels", np.int32, len(lengths))
        weights = array_of(state, "weights", np.float64, len(lengths))
        n_classes, k, ends = state["n_classes"], state["k"], lengths.cumsum().tolist()
        require((lengths >= 0) & (lengths <= len(text)), "a text has a bad length")
        require(0 <= len(text) - ends[-1] < 4, "the texts do not fit their lengths")
        require(
            isinstance(n_classes, int) and 0 <= labels.min() <= labels.max() < n_classes,
            "bad class",
        )
        require(0 < weights.min() <= weights.max() <= 1e15, "a weight is out of range")
        require(isinstance(k, int) and 1 <= k <= max(1, weights.sum()), "k is out of range")
        require(state["compressor"] in NAMES, "the compressor is unknown")
        texts = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return cls(texts, labels, weights, n_classes, k, state["compressor"])


def _identities(texts: Sequence[bytes], queries: Sequence[bytes]) -> tuple[Longs, Longs]:
    """Numbers that are equal where texts are."""
    numbers = {text: i for i, text in enumerate(texts)}
    return np.array([numbers[x] for x in texts]), np.array([numbers[x] for x in queries])


def _merge(distances: Floats, indices: Longs, new: Floats, first: int) -> None:
    """Take the distances to texts `first`, `first` + 1, ... into the nearest so far."""
    n = distances.shape[1]
    bound = distances[:, -1:]
    if np.isinf(bound).any() and n < new.shape[1]:
        bound = np.minimum(bound, np.partition(new, n - 1)[:, n - 1 : n])
    rows, columns = np.nonzero(new <= bound)
    all_rows = np.r_[np.arange(len(new)).repeat(n), rows]
    all_distances = np.r_[distances.ravel(), new[rows, columns]]
    order = np.lexsort((all_distances, all_rows))
    kept = order[np.searchsorted(all_rows[order], np.arange(len(new)))[:, None] + np.arange(n)]
    distances[:], indices[:] = all_distances[kept], np.r_[indices.ravel(), first + columns][kept]


def fit_neighbours(
    texts: Sequence[bytes],
    labels: Ints,
    weights: Floats,
    n_classes: int,
    options: NCDOptions,
    steps: Steps,
    executor: Executor,
) -> tuple[Neighbours, NeighbourEvidence]:
    """Every weight is above zero."""
    k, cases = options.n_neighbors, max(1, math.floor(weights.sum()))
    if k != "auto" and k > cases:
        if (weights != 1).any():
            raise InputError(
                f"n_neighbors is {k:,}, but the weights add up to only {weights.sum():,.10g}, and "
                "a weight of 1 counts as one neighbour. Lower it, or scale the weights up."
            )
        held = f"{'is' if cases == 1 else 'are'} only {plural(cases, 'training text')}"
        raise InputError(f"n_neighbors is {k:,}, but there {held}. Lower it.")
    first = min(_UNTUNED, cases) if k == "auto" else int(k)
    model = Neighbours(texts, labels, weights, n_classes, first, checked(options.compressor))
    evidence = NeighbourEvidence(len(texts), first, None)
    job = Job(steps, executor, "choosing n_neighbors")
    try:
        evidence = replace(evidence, self_distance=_self_distance(model, job.part(0, 0)))
        if k == "auto":
            evidence = _choose_k(model, evidence, options.seed, job)
    except CutShort:
        evidence = replace(evidence, stopped_by=steps.stopped)
    tuned = replace(model, k=evidence.n_neighbors)
    tuned._prepared.extend(model._prepared)
    return tuned, evidence


def _self_distance(model: Neighbours, job: Job) -> float:
    """It also shows, before any query, whether the compressor refuses the longest text."""
    texts = sorted(model.texts, key=len)
    places = np.unique(np.linspace(0, len(texts) - 1, _SELF_TESTS).astype(int))
    tested = [texts[i][:_LONGEST_SELF_TEST] for i in places]
    return max(float(distances_among([x, x], model.compressor, job, False)[0, 1]) for x in tested)


def _choose_k(
    model: Neighbours, evidence: NeighbourEvidence, seed: int, job: Job
) -> NeighbourEvidence:
    """By leaving out one text at a time, with its copies. Of equally good choices, the least."""
    if len(set(model.texts)) < 2:
        return evidence
    rows = np.sort(np.random.default_rng(seed).permutation(len(model.texts))[:MOST_TRIED])
    choices = [k for k in CHOICES if k == 1 or k < model.weights.sum()]
    queries = [model.texts[i] for i in rows]
    nearest = model.nearest(queries, model.voters(choices[-1]), job, apart=True)
    right = [model.classify(nearest, k) == model.labels[rows] for k in choices]
    accuracies = np.average(right, axis=1, weights=model.weights[rows])
    best = int(accuracies.argmax())
    return replace(
        evidence, n_neighbors=choices[best], tried=len(rows), accuracy=float(accuracies[best])
    )
