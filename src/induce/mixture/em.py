"""Expectation-maximisation (Dempster, Laird and Rubin, 1977), for any families.

The E step and the sums for the M step share one pass, a tile at a time, so that no table of rows
by components is held.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from induce.core.arrays import Floats
from induce.core.blocks import Executor, check_cancelled
from induce.core.simd import LANES, padded
from induce.mixture import posterior
from induce.mixture.family import Mixture, Statistics
from induce.mixture.room import reused
from induce.mixture.rows import PAIR, Block, Rows

Given = Callable[[slice, Floats], None]  # fills a tile's table with responsibilities

_MOST_SUMS = 1 << 23  # numbers, in the statistics of all the blocks together
_PATIENCE = 20  # iterations at the present pace, within which a goal must be in reach


class Run(NamedTuple):
    mixture: Mixture
    history: list[float]  # the mean log-likelihood that each iteration began with
    converged: bool


def run_em(
    rows: Rows,
    mixture: Mixture,
    tol: float,
    max_iter: int,
    executor: Executor,
    report: Callable[[Run], bool],
    previous: float = -math.inf,
    goal: float = -math.inf,
) -> Run:
    """Until the mean log-likelihood moves by less than `tol`, or `report` says to stop.

    A run that is only of use if it reaches `goal` is given up when it has slowed too much.
    """
    run = Run(mixture, [], False)
    for _ in range(max_iter):
        statistics = expect(rows, run.mixture, executor)
        now = statistics.log_likelihood / rows.total
        change, previous = abs(now - previous), now
        run = Run(run.mixture.maximised(statistics), [*run.history, now], change < tol)
        if report(run) or run.converged or now + _PATIENCE * change < goal:
            break
    return run


def expect(
    rows: Rows, mixture: Mixture, executor: Executor, hard: bool = False, given: Given | None = None
) -> Statistics:
    """The E step. If `hard`, each row goes wholly to its likeliest component, as in k-means."""
    n_parameters, cycles, _ = mixture.size(k := len(mixture))
    # Each block has statistics of its own, which take memory, and time to add up.
    most = max(2, min(_MOST_SUMS // (2 * n_parameters + 1), len(rows) // (32 * k)))
    task = partial(_expect_block, mixture, hard, given)
    return Statistics.total(executor.map(task, rows.blocks(cycles, most)))


def fitted_to(rows: Rows, mixture: Mixture, given: Given, executor: Executor) -> Mixture:
    """The M step from given responsibilities. Missing values are expected under `mixture`."""
    return mixture.maximised(expect(rows, mixture, executor, given=given))


def as_given(responsibilities: Floats) -> Given:
    return lambda span, table: posterior.as_table(responsibilities[span], table)


def as_labelled(labels: Any) -> Given:
    def fill(span: slice, table: Floats) -> None:
        i = np.arange(span.stop - span.start)
        table[:] = 0
        table[i >> 3, labels[span], i & 7] = 1

    return fill


def log_joint(rows: Rows, span: slice, mixture: Mixture) -> tuple[Floats, list[Any], list[Any]]:
    """A tile's table of log(weight * density), and each family's tile and notes."""
    check_cancelled()
    table = _table(span, mixture)
    posterior.begin(table, mixture.log_weights)
    tiles = [rows.packed(family.layout, span) for family in mixture.families]
    pairs = zip(mixture.families, tiles, strict=True)
    return table, tiles, [family.add_log_densities(tile, table) for family, tile in pairs]


def _table(span: slice, mixture: Mixture) -> Floats:
    return reused("table", padded(span.stop - span.start, PAIR) // LANES, len(mixture), LANES)


def _expect_block(mixture: Mixture, hard: bool, given: Given | None, block: Block) -> Statistics:
    rows, families = block.rows, mixture.families
    log_likelihood, counts, sums = 0.0, np.zeros(len(mixture)), [f.no_sums() for f in families]
    for span in block.tiles:
        weights = rows.weights_of(span)
        log_densities = reused("log densities", *weights.shape)
        if given:
            given(span, table := _table(span, mixture))
            tiles, notes = [rows.packed(f.layout, span) for f in families], [None] * len(families)
            log_densities[:] = 0
        else:
            table, tiles, notes = log_joint(rows, span, mixture)
            if hard:
                posterior.find_best(table, log_densities, reused("best", *weights.shape), True)
            else:
                posterior.normalise(table, log_densities, posterior.LOG_NEGLIGIBLE)
        log_likelihood += posterior.weigh(table, weights, log_densities, counts)
        for family, tile, own, noted in zip(families, tiles, sums, notes, strict=True):
            family.accumulate(tile, table, own, noted)
    return Statistics(log_likelihood, counts, sums)
