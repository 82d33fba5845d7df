"""What a mixture says of each row."""

from collections.abc import Callable

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.blocks import Executor
from induce.core.simd import LANES
from induce.mixture import posterior
from induce.mixture.em import log_joint
from induce.mixture.family import Mixture
from induce.mixture.room import reused
from induce.mixture.rows import Block, Rows


def _each_tile(
    rows: Rows, mixture: Mixture, executor: Executor, read: Callable[[slice, Floats], None]
) -> None:
    def task(block: Block) -> None:
        for span in block.tiles:
            read(span, log_joint(rows, span, mixture)[0])

    executor.map(task, rows.blocks(mixture.cycles))


def _normalised(
    span: slice, table: Floats, groups: Longs | None, densities: Floats | None, least: float
) -> Floats:
    posterior.normalise(table, own := reused("log densities", len(table), LANES), least)
    if densities is not None:
        densities[span] = own.ravel()[: span.stop - span.start]
    if groups is None:
        return table
    pooled = reused("pooled", len(table), int(groups.max()) + 1, LANES)
    posterior.pool(table, groups, pooled)
    return pooled


def log_joints(rows: Rows, mixture: Mixture, executor: Executor) -> Floats:
    """(rows, components): log(weight * density)."""
    out = np.empty((len(rows), len(mixture)))
    _each_tile(rows, mixture, executor, lambda span, table: posterior.write_rows(table, out[span]))
    return out


def log_densities(rows: Rows, mixture: Mixture, executor: Executor) -> Floats:
    out = np.empty(len(rows))

    def read(span: slice, table: Floats) -> None:
        _normalised(span, table, None, out, posterior.LOG_NEGLIGIBLE)

    _each_tile(rows, mixture, executor, read)
    return out


def log_likelihood(rows: Rows, densities: Floats) -> float:
    return float((densities if rows.weights is None else densities * rows.weights).sum())


def probabilities(
    rows: Rows, mixture: Mixture, executor: Executor, groups: Longs | None = None
) -> Floats:
    """(rows, components); or (rows, groups), given each component's group."""
    out = np.empty((len(rows), len(mixture) if groups is None else int(groups.max()) + 1))

    def read(span: slice, table: Floats) -> None:
        posterior.write_rows(_normalised(span, table, groups, None, -np.inf), out[span])

    _each_tile(rows, mixture, executor, read)
    return out


def likeliest(
    rows: Rows,
    mixture: Mixture,
    executor: Executor,
    groups: Longs | None = None,
    densities: Floats | None = None,
    chances: Floats | None = None,
) -> Longs:
    """Each row's component or group. Its log density, and that one's probability, can be kept."""
    out = np.empty(len(rows), np.int64)

    def read(span: slice, table: Floats) -> None:
        if not (groups is None and densities is None and chances is None):
            table = _normalised(span, table, groups, densities, posterior.LOG_NEGLIGIBLE)
        tops, best = reused("tops", len(table), LANES), reused("best", len(table), LANES)
        posterior.find_best(table, tops, best, False)
        out[span] = best.ravel()[: span.stop - span.start]
        if chances is not None:
            chances[span] = np.minimum(tops.ravel()[: span.stop - span.start], 1.0)

    _each_tile(rows, mixture, executor, read)
    return out
