import bz2
import doctest
import gzip
import itertools
import lzma
import pickle
import threading
import zlib
from pathlib import Path

import naive_compression as naive
import numpy as np
import pyppmd
import pytest
import zstandard
from helpers import python

from induce import InputError, code_length, ncd, ncd_matrix
from induce.compression import distance, libraries, literals, tree
from induce.compression.jobs import Job
from induce.core.steps import Steps

LIBRARIES = {
    "gzip": gzip.compress,
    "zlib": zlib.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstandard.compress,
    "ppmd": pyppmd.compress,
}


def noise(n, seed=0):
    return np.random.default_rng(seed).bytes(n)


@pytest.fixture
def passages(prose):
    return [prose[50_000 * i :][:size] for i, size in enumerate([9000, 40, 0, 3000, 15_000, 2048])]


@pytest.mark.parametrize("module", [distance, tree])
def test_docstrings(module):
    results = doctest.testmod(module)
    assert (results.failed, results.attempted > 0) == (0, True)


@pytest.mark.parametrize("n", [1000, 100_000, 1_500_000])
def test_an_item_is_near_itself_and_far_from_noise(n, prose):
    x, text = noise(n), prose[:n]
    assert ncd(x, x) < 0.02
    assert ncd(text, text) < 0.02
    assert 0.99 < ncd(x, noise(n, 1)) < 1.05
    assert 8 * n <= code_length(x) < 8 * n * 1.02


def test_there_is_no_window():
    x, between = noise(20_000), noise(3_000_000, 1)
    assert code_length(x, given=x + between) < 0.01 * code_length(x)
    assert code_length(x + between + x) - code_length(x + between) < 0.01 * code_length(x)


def test_a_table_is_near_a_shifted_copy_though_all_its_lines_are_alike():
    numbers = np.random.default_rng(0).integers(10**6, size=3000)
    lines = [f"2024-01-01 INFO request {n:06} was served without any error\n" for n in numbers]
    assert ncd("".join(lines), "".join(lines[7:] + lines[:7])) < 0.05


def test_distance_grows_with_the_edits(prose):
    x, random, found = np.frombuffer(prose[:20_000], np.uint8), np.random.default_rng(0), []
    for rate in 0, 0.001, 0.01, 0.03, 0.1, 0.3:
        found.append(ncd(x.tobytes(), x[random.random(len(x)) >= rate].tobytes()))
    assert found == sorted(set(found))


def test_regular_strings_are_short(prose):
    assert code_length(b"ab" * 50_000) < 100
    assert code_length(prose[:300_000]) < 8 * len(gzip.compress(prose[:300_000])) * 1.25


@pytest.mark.parametrize("x", [bytes(50_000), b"abc" * 9000, noise(5000)], ids=range(3))
def test_a_useless_condition_costs_little(x):
    assert code_length(x, given=noise(5000, 1)) < 1.04 * code_length(x) + 30


def test_the_probabilities_of_all_strings_add_up_to_at_most_one():
    strings = [bytes(pair) for pair in itertools.product(range(256), repeat=2)]
    job = Job(Steps(), distance.Threads())
    ys, x = (distance.prepare(items, "auto", job) for items in (strings, [b"abracadabra"]))
    assert (2.0**-ys.bits).sum() == pytest.approx(1)
    assert 0.4 < sum((2.0**-tile.bits).sum() for tile in x.tiles(ys, job)) <= 1


@pytest.mark.parametrize("compressor", ["auto", *LIBRARIES, len])
def test_empty_items(compressor):
    d = ncd_matrix([b"", "", "some text"], compressor)
    assert d[0, 1] == ncd(b"", b"", compressor) == 0
    assert 0 < d[0, 2] <= 1
    assert ncd_matrix([], compressor).shape == (0, 0)
    assert ncd_matrix(["x"], compressor).tolist() == [[0]]


def test_there_is_no_header():
    assert (code_length(b""), code_length(b"", given=b"x"), code_length(b"x")) == (0, 0, 8)
    assert code_length("abc", given="") == code_length("abc")


def test_text_is_utf_8():
    forms = ["naïve", "naïve".encode(), bytearray("naïve".encode()), memoryview("naïve".encode())]
    assert len(set(map(code_length, forms))) == 1


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_library_gives_the_naive_loops_figures(name, passages, monkeypatch):
    monkeypatch.setattr(libraries, "_TILE", 4)
    compress, (x, *_, y) = LIBRARIES[name], passages
    expected = naive.ncd_loop(passages, compress)
    np.testing.assert_array_equal(ncd_matrix(passages, name), expected)
    np.testing.assert_array_equal(
        ncd_matrix(passages[:2], name, against=passages[2:]), expected[:2, 2:]
    )
    assert ncd(x, y, name) == expected[0, -1]
    assert code_length(y, x, name) == 8 * (len(compress(x + y)) - len(compress(x)))


def test_ppmd_in_processes(passages):
    expected = naive.ncd_loop(passages, pyppmd.compress).tolist()
    found = python(
        """
        import pickle, sys, induce
        from induce.compression import libraries
        libraries._WORTH_PROCESSES = 0
        items = pickle.loads(bytes.fromhex(sys.argv[1]))
        print(induce.ncd_matrix(items, "ppmd", n_jobs=2).tolist())
        """,
        pickle.dumps(passages).hex(),
    )
    assert found == str(expected)


def test_a_function_gives_bytes_or_a_length_and_has_one_thread(passages):
    threads = set()

    def length(data):
        threads.add(threading.get_ident())
        return len(zlib.compress(data))

    expected = naive.ncd_loop(passages * 4, zlib.compress)
    np.testing.assert_array_equal(ncd_matrix(passages * 4, length), expected)
    np.testing.assert_array_equal(ncd_matrix(passages * 4, zlib.compress, n_jobs=2), expected)
    assert threads == {threading.get_ident()}


@pytest.mark.parametrize(("name", "n"), [("gzip", 17_000), ("zlib", 100_000), ("bzip2", 460_000)])
def test_a_pair_that_outgrows_a_fixed_window_is_refused(name, n):
    x = bytes(n)
    for attempt in lambda: ncd(x, x, name), lambda: ncd_matrix([x, b"", x], name):
        with pytest.raises(InputError, match=f"{name} sees only .* 'auto'"):
            attempt()
    assert code_length(x * 3, compressor=name) == 8 * len(LIBRARIES[name](x * 3))


def test_bzip2s_first_pass_counts_against_its_block():
    x = np.frombuffer(noise(110_000), np.uint8).repeat(4).tobytes()
    for attempt in lambda: ncd(x, x, "bzip2"), lambda: code_length(x, x, "bzip2"):
        with pytest.raises(InputError, match="bzip2 sees only"):
            attempt()
    assert ncd(x[:350_000], x[:350_000], "bzip2") < 0.5


@pytest.mark.parametrize(("name", "n"), [("zstd", 4_000_000), ("ppmd", 500_000)])
def test_other_windows_are_widened(name, n):
    assert ncd(x := noise(n), x, name) < 0.05


def test_so_is_that_of_xz():
    x = noise(50_000)
    assert code_length(x, given=x + bytes(9 << 20), compressor="xz") < 0.05 * 8 * len(x)


@pytest.mark.parametrize("compressor", ["auto", "gzip"])
def test_threads_and_processes_do_not_change_the_matrix(compressor, prose):
    class Elsewhere:
        def map(self, task, blocks):
            task = pickle.loads(pickle.dumps(task))
            return [task(pickle.loads(pickle.dumps(block))) for block in blocks]

    items = [prose[9000 * i :][:9000] for i in range(12)]
    d = ncd_matrix(items, compressor, n_jobs=1)
    np.testing.assert_array_equal(d, d.T)
    np.testing.assert_array_equal(ncd_matrix(items, compressor, n_jobs=7), d)
    job = Job(Steps(lambda step: None), Elsewhere())
    remote = distance.distances_among(items, compressor, job, diagonal=False)
    np.testing.assert_array_equal(np.triu(remote, 1), np.triu(d))


@pytest.mark.parametrize("compressor", ["auto", "zstd"])
def test_progress_stopping_and_ctrl_c(compressor, prose):
    items, steps = [prose[30_000 * i :][:30_000] for i in range(12)], []
    ncd_matrix(items, compressor, callback=steps.append, n_jobs=1)
    fractions = [step.fraction for step in steps]
    assert fractions == sorted(fractions)
    assert fractions[-1] > 0.8
    with pytest.raises(InputError, match="cut short by the callback"):
        ncd_matrix(items, compressor, callback=lambda step: step.fraction > 0.5)
    with pytest.raises(InputError, match="cut short by the time limit"):
        ncd_matrix(items, compressor, time_limit=1e-9)

    def interrupt(step):
        steps.append(step)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ncd_matrix(items, compressor, callback=interrupt, n_jobs=2)
    assert len(steps) - len(fractions) <= 2


def test_a_stop_does_not_wait_for_a_large_item(monkeypatch):
    calls = []
    monkeypatch.setattr(literals, "_predict", lambda *arguments: calls.append(1))
    with pytest.raises(InputError, match="cut short"):
        ncd_matrix([bytes(8 << 20)], callback=lambda step: len(calls) == 2)
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ncd("a", 1), "y must be bytes or str, not int"),
        (lambda: ncd(Path("a"), "b"), "Read the file first"),
        (lambda: ncd("a", "b", "bzip"), "Did you mean 'bzip2'"),
        (lambda: ncd("a", "b", str), "must return the compressed bytes or their number"),
        (lambda: ncd_matrix("abc"), "not one str"),
        (lambda: ncd_matrix({"name": "text"}), "Pass the values"),
        (lambda: ncd_matrix(["a", None]), r"items\[1\] must be"),
        (lambda: ncd_matrix([b""] * 20_001), "over the limit"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


@pytest.mark.parametrize("n_lines", [2000, 9000])
def test_a_copy_of_a_table_whose_seeds_all_recur(n_lines):
    cells = np.random.default_rng(0).choice(["yes", "no"], (n_lines, 10))
    table = "\n".join(map(",".join, cells))
    assert ncd(table, table) < 0.02
    assert ncd(table, table + table[::-1][:500]) < 0.1
    assert ncd(table, "a title\n" + table) < 0.02
    assert ncd(table, table[:40_000] + "!" + table[40_000:]) < 0.05


def test_what_is_given_costs_little_however_long_the_item():
    y = np.random.default_rng(0).bytes(100) * 10_000
    assert code_length(y, given=b"a" * 1000) <= 1.04 * code_length(y) + 8
