import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import python
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from induce.core.blas import one_blas_thread
from induce.core.blocks import Threads, spans, usable_cores
from induce.core.steps import Steps


def test_results_come_in_order():
    assert Threads(8).map(abs, range(0, -500, -1)) == list(range(500))


def test_threads_work_at_the_same_time():
    barrier = threading.Barrier(4, timeout=60)
    assert sorted(Threads(4).map(lambda _: barrier.wait(), range(4))) == [0, 1, 2, 3]


def test_a_failure_ends_the_other_tasks():
    started = threading.Event()

    def task(i):
        if i == 0:
            started.wait(60)
            raise LookupError
        started.set()
        while True:
            Steps().report("for ever", 0)

    with pytest.raises(LookupError):
        Threads(2).map(task, range(100))


def test_threads_do_not_multiply():
    assert Threads().count == Threads(-1).count == usable_cores()
    assert Threads(2).map(lambda _: Threads(8).count, range(4)) == [1] * 4
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: (Threads().count, Threads(3).count)).result() == (1, 3)


def test_one_thread_in_joblibs_workers():
    code = """
        from joblib import Parallel, delayed
        from induce.core.blocks import Threads
        for backend in "loky", "threading":
            print(*Parallel(2, backend=backend)([delayed(lambda: Threads().count)()] * 2))
    """
    assert python(code).split() == ["1"] * 4


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs affinity")
def test_affinity_is_respected():
    assert (
        python("""
        import os
        from induce.core.blocks import Threads
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print(Threads(-1).count)
    """)
        == "1"
    )


@given(st.integers(0, 1000), st.integers(1, 100))
def test_spans_cover_the_range_once(length, size):
    pieces = [range(length)[span] for span in spans(length, size)]
    assert [i for piece in pieces for i in piece] == list(range(length))
    assert all(0 < len(piece) <= size for piece in pieces)


def test_any_thread_can_limit_blas_after_another_has():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def limited():
        with one_blas_thread():
            return threads()

    before = threads()
    with ThreadPoolExecutor(1) as pool:
        assert limited() == pool.submit(limited).result() == limited() == {1}
    assert threads() == before
