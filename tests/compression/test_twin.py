"""The kernels beside their naive twins. These also run with the compiler off."""

import naive_compression as naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from induce import code_length, ncd, ncd_matrix, quartet_tree
from induce.compression import literals, model, quartets
from induce.compression import tree as trees
from induce.compression.jobs import Job
from induce.compression.joining import join_neighbours
from induce.compression.packing import PADDING
from induce.core.blocks import Threads
from induce.core.steps import Steps

JOB = Job(Steps(), Threads(1))
SEEDS = st.integers(0, 2**32 - 1)
FEW = settings(max_examples=settings.default.max_examples // 5)


def relatives(seed, n=2, length=250):
    """Made of stretches of each other, with substitutions, and of noise."""
    random = np.random.default_rng(seed)
    alphabet = random.choice(256, random.choice([1, 2, 4, 20, 256]), replace=False)
    items = [random.choice(alphabet, random.integers(1, length))]
    for _ in range(n - 1):
        parts = []
        for _ in range(random.integers(1, 5)):
            source = items[random.integers(len(items))]
            stretch = source[random.integers(len(source)) :][: length // 2]
            changed = random.random(len(stretch)) < random.choice([0, 0.05, 0.15, 1])
            parts.append(np.where(changed, random.choice(alphabet, len(stretch)), stretch))
        items.append(np.concatenate(parts))
    return [item.astype(np.uint8).tobytes() for item in items]


def copies_between(x, y):
    """Those that the library's search chooses. Any choice can be decoded."""
    xs, ys = model.Modelled.of([x], JOB), model.Modelled.of([y], JOB)
    panel, found = model.build_panel(xs.items, JOB), []
    for low in range(PADDING, PADDING + len(y), model.PIECE):
        high = min(low + model.PIECE, PADDING + len(y))
        piece = ys.items._replace(starts=np.array([low]), ends=np.array([high]))
        copies = model.code_pieces(
            panel, piece, ys.p, np.array([[low - PADDING, PADDING + len(y) - high]])
        )[1]
        found += [(c.start, c.end, c.start + c.shift) for c in copies]
    return (np.array(found, int) - PADDING).tolist()


def assert_decodes(x, y):
    copies = copies_between(x, y)
    naive.transmit_given(encoder := naive.Encoder(), x, len(y), y, copies, model.PIECE)
    message, bits = encoder.finish(), code_length(y, given=x)
    assert naive.transmit_given(naive.Decoder(message), x, len(y), piece=model.PIECE) == y
    assert bits == pytest.approx(encoder.bits, abs=0.01)
    assert bits / 8 - 0.01 <= len(message) <= bits / 8 + 2
    return copies


@FEW
@given(SEEDS)
def test_a_code_length_is_that_of_a_message_that_decodes(seed):
    x = b"".join(relatives(seed))
    naive.transmit(encoder := naive.Encoder(), len(x), x)
    message, bits = encoder.finish(), code_length(x)
    assert naive.transmit(naive.Decoder(message), len(x)) == x
    assert bits == pytest.approx(encoder.bits, abs=0.01)
    assert bits / 8 - 0.01 <= len(message) <= bits / 8 + 2


@FEW
@given(SEEDS)
def test_so_is_a_conditional_one(seed):
    assert_decodes(*relatives(seed))


def test_copies_with_substitutions_decode_across_pieces(monkeypatch):
    monkeypatch.setattr(model, "PIECE", 256)
    monkeypatch.setattr(literals, "_STEP", 100)
    random = np.random.default_rng(0)
    x = random.choice(list(b"ACGT"), 600).astype(np.uint8)
    y = np.where(random.random(600) < 0.05, x[::-1], x)
    x, y = x.tobytes(), y[300:].tobytes() + b"GATTACA" + y[:300].tobytes()
    copies = assert_decodes(x, y)
    assert len(copies) >= 4
    assert any(y[a:b] != x[source : source + b - a] for a, b, source in copies)


def test_a_gain_too_large_for_a_float_is_banked(monkeypatch):
    """Phrases alone give every byte here, since no seed is shared."""
    random = np.random.default_rng(0)
    words = [random.bytes(11) for _ in range(30)]
    x, y = b"a".join(words), b"b".join(words)
    assert not assert_decodes(x, y)
    assert code_length(y) - code_length(y, given=x) > 1100


@FEW
@given(SEEDS, st.integers(2, 9))
def test_a_distance_does_not_depend_on_the_other_items(seed, n):
    items = [*relatives(seed, n, 80), b""]
    d = ncd_matrix(items)
    for i, j in np.random.default_rng(seed).integers(len(items), size=(4, 2)):
        x, y = items[i], items[j]
        assert d[i, j] == (ncd(x, y) if i != j else 0)
        if x and y:
            cx, cy = code_length(x), code_length(y)
            joint = min(cx + code_length(y, given=x), cy + code_length(x, given=y))
            assert ncd(x, y) == pytest.approx((joint - min(cx, cy)) / max(cx, cy))


def test_panels_and_tiles_do_not_change_the_matrix(monkeypatch):
    items = relatives(5, 14, 60)
    whole = ncd_matrix(items)
    for name, value in [("_MOST_LANES", 5), ("_TILE", 3), ("_BLOCK", 128)]:
        monkeypatch.setattr(model, name, value)
    np.testing.assert_array_equal(ncd_matrix(items), whole)


def edges_of(tree):
    return [(v, p, tree.lengths[v]) for v, p in enumerate(tree.parents.tolist()) if p >= 0]


def noisy(seed, n, ties=False):
    random = np.random.default_rng(seed)
    d = random.integers(1, 4, (n, n)) if ties else random.random((n, n))
    return np.triu(d, 1) + np.triu(d, 1).T + 0.0


@given(SEEDS, st.integers(3, 14))
def test_neighbour_joining(seed, n):
    tree = join_neighbours(d := noisy(seed, n), Steps())
    edges = [(a, b, 1) for a, row in enumerate(tree.tolist()) for b in row if b > a]
    assert set(naive.sides(edges, n)) == set(naive.sides(naive.neighbour_joining(d), n))


@FEW
@given(SEEDS, st.integers(3, 10), st.booleans())
def test_the_score_and_the_lengths(seed, n, ties):
    tree = quartet_tree(d := noisy(seed, n, ties))
    edges = edges_of(tree)
    assert tree.score == pytest.approx(naive.quartet_score(edges, d))
    assert tree.score >= tree.evidence.joining_score
    lengths = [length for *_, length in edges]
    np.testing.assert_allclose(lengths, naive.least_squares_lengths(edges, d).clip(0), atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_best_of_all_trees(seed):
    d = noisy(seed, 6)
    best = max(naive.quartet_score(edges, d) for edges in naive.all_trees(6))
    assert quartet_tree(d).score == pytest.approx(best)


def test_a_sampled_score_is_close(monkeypatch):
    monkeypatch.setattr(trees, "MOST_SEARCHED", 5)
    monkeypatch.setattr(quartets, "SAMPLE", 100_000)
    tree = quartet_tree(d := noisy(0, 17))
    assert tree.score == pytest.approx(naive.quartet_score(edges_of(tree), d), abs=0.005)
    assert "is about" in str(tree.evidence)
