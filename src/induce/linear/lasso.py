"""The L1 penalty, by a proximal Newton method (as in Yuan, Ho and Lin 2012).

Each step minimises |w|_1 plus a quadratic model of the loss, by coordinate descent. Where that
creeps, as it does on correlated columns, a linear solve on the weights in use leaps ahead. Wide
data is modelled on the few columns that matter, cut down to the rows that have a loss.
"""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints, Longs
from induce.core.kernel import kernel, unsigned
from induce.core.matrix import SPARSE, Matrix, as_array, as_matrix, n_entries, sparse_view
from induce.linear.hessian import Gram, conjugate_gradients, is_tall, solve_positive
from induce.linear.problem import Problem
from induce.linear.rows import ROW_COST, WORK, add_row, row_dot, shuffle
from induce.linear.smooth import SmoothLoss

_ACCURACY = 0.1  # by how much a step is to cut the model's violation of optimality
_MOST_LEAPS, _FEWEST_SWEEPS, _MOST_CONJUGATE = 3, 10, 30
_LEAP_OVERHEAD = 200_000  # entries that a sweep reads while the interpreter sets up a leap
_CREEPING = 0.9  # of the gap, if a step leaves so much
_FEWEST_NEW = 32  # columns that may join the working set in a step


class _Model(NamedTuple):
    """strength |w|_1 + slopes.s + s.Gs / 2, for the step s that has led to w."""

    factored: bool
    matrix: Matrix  # G; or if it is factored, a matrix whose rows have the products G
    diagonal: Floats  # of G
    slopes: Floats
    strength: float
    w: Floats
    image: Floats  # s times the matrix


def proximal_newton(problem: Problem) -> None:
    design, progress, w, softness = (
        problem.design,
        problem.progress,
        problem.w,
        problem.loss.softness,
    )
    loss = SmoothLoss(problem, 1 / softness)
    gram = Gram(design, problem.costs, progress.interrupted) if is_tall(design) else None
    moving, last_gap = True, np.inf
    loss.respond()
    while not progress.finished() and moving:
        working = np.arange(len(w)) if gram else _working_set(w, problem.pull)
        if gram:
            square = gram.over(loss.curved)
            matrix, diagonal = as_matrix(square), square.diagonal().copy()
        else:
            cut = _sparse_columns if design.X.layout == SPARSE else _dense_columns
            matrix, diagonal = cut(problem, working, np.sqrt(problem.costs * loss.curved))
        start, slopes = w[working], -softness * problem.pull[working]
        image = np.zeros(matrix.n_columns)
        model = _Model(not gram, matrix, diagonal, slopes, softness, start.copy(), image)
        _minimise(model, problem)
        # On nearly parallel columns, sweeps move so little that they seem to have arrived.
        if gram and progress.gap > _CREEPING * last_gap:
            while _leap(model, problem) and not progress.interrupted():
                pass
        last_gap = progress.gap
        step = np.zeros(len(w))
        step[working] = model.w - start
        # The penalty is convex, so up to the model's minimum it lies under this line.
        moving = loss.descend(step, (np.abs(model.w) - np.abs(start)).sum(), 0.0, 1.0)
        loss.respond()
        progress.iterations += 1
    problem.measure(afresh=True)


def _working_set(w: Floats, pull: Floats) -> Longs:
    """The columns with a weight, and at most as many again of those that most want one."""
    used = w != 0
    wanting = ((np.abs(pull) > 1) & ~used).nonzero()[0]
    if len(wanting) > (room := max(int(np.count_nonzero(used)), _FEWEST_NEW)):
        wanting = wanting[np.argpartition(np.abs(pull[wanting]), -room)[-room:]]
    used[wanting] = True
    return used.nonzero()[0]  # type: ignore[no-any-return]


def _dense_columns(problem: Problem, working: Longs, roots: Floats) -> tuple[Matrix, Floats]:
    """The working columns times `roots`, as the rows of a matrix; their squared lengths."""
    every, rows = as_array(problem.design.columns), roots.nonzero()[0]
    columns = every.take(working, axis=0, mode="clip").take(rows, axis=1) * roots[rows]
    columns[working == len(every)] = problem.design.constant * roots[rows]
    return as_matrix(columns), np.einsum("ji,ji->j", columns, columns)


def _sparse_columns(problem: Problem, working: Longs, roots: Floats) -> tuple[Matrix, Floats]:
    design, columns = problem.design, problem.design.columns
    ordinary = working[working < columns.n_rows]
    room = int((columns.indptr[ordinary + 1] - columns.indptr[ordinary]).sum()) + design.n
    indptr, diagonal = np.zeros(len(working) + 1, np.int64), np.empty(len(working))
    indices, values = np.empty(room, np.int32), np.empty(room)
    _cut(columns, design.constant, working, roots, indptr, indices, values, diagonal)
    return sparse_view((len(working), design.n), values, indptr, indices), diagonal


def _minimise(model: _Model, problem: Problem) -> None:
    order, goal = np.arange(len(model.w), dtype=np.int32), -1.0
    # The sweeps before a leap cost about as much as it does.
    sweeps = _FEWEST_SWEEPS + _LEAP_OVERHEAD // (n_entries(model.matrix) + ROW_COST * len(order))
    sweeps += 0 if model.factored else len(order) // 16
    at_once = min(sweeps, WORK // (n_entries(model.matrix) + 1) + 1)
    for _ in range(_MOST_LEAPS):
        for _ in range(sweeps // at_once):
            goal, reached = _sweep(model, order, goal, at_once)
            if reached or problem.progress.interrupted():
                return
        _leap(model, problem)


def _leap(model: _Model, problem: Problem) -> bool:
    """Head for the minimum among weights of the present signs. Those that reach 0 stay there.

    Returns whether any did, so that another leap would go further.
    """
    used, factored = model.w.nonzero()[0], model.factored
    if not len(used):
        return False
    rows, w, diagonal = as_array(model.matrix)[used], model.w[used], model.diagonal[used]
    slopes = model.slopes[used] + model.strength * np.sign(w)
    slopes += rows @ model.image if factored else model.image[used]
    if factored:
        columns, enough = rows.T, problem.progress.interrupted
        direction = conjugate_gradients(
            lambda v: rows @ (columns @ v), diagonal, -slopes, _ACCURACY, enough, _MOST_CONJUGATE
        )
    else:
        direction = solve_positive(rows.take(used, axis=1), 1e-12 * diagonal, -slopes)
    zero_at = np.where(w * direction < 0, -w / direction, np.inf)
    corners = np.sort(zero_at[zero_at < 1])
    lengths = np.append(corners[(1 << np.arange(0, len(corners).bit_length(), 2)) - 1], 1.0)[
        :, None
    ]
    steps = np.where(lengths >= zero_at, -w, lengths * direction)
    images = steps @ rows
    squares = np.square(images) if factored else steps * images[:, used]
    changes = steps.dot(slopes) + squares.sum(axis=1) / 2
    if changes[best := changes.argmin()] < 0:
        model.w[used] += steps[best]
        model.image[:] += images[best]
    return not model.w[used].all()


@kernel
def _cut(
    columns: Matrix,
    constant: float,
    working: Longs,
    roots: Floats,
    indptr: Longs,
    indices: Ints,
    values: Floats,
    diagonal: Floats,
) -> None:
    count = 0
    for k, j in enumerate(working):
        appended, norm = j == columns.n_rows, 0.0
        start, end = (0, len(roots)) if appended else (columns.indptr[j], columns.indptr[j + 1])
        for at in range(unsigned(start), unsigned(end)):
            i = at if appended else unsigned(columns.indices[at])
            value = roots[i] * (constant if appended else columns.doubles[at])
            indices[unsigned(count)], values[unsigned(count)] = i, value
            count += value != 0
            norm += value * value
        indptr[k + 1], diagonal[k] = count, norm


@kernel
def _sweep(model: _Model, order: Ints, goal: float, sweeps: int) -> tuple[float, bool]:
    """Soft-threshold each weight in turn. Returns the goal, and whether it was reached.

    A negative goal is replaced by a share of the first sweep's violation.
    """
    factored, matrix, diagonal, slopes, strength, w, image = model
    draw = 1
    for _ in range(sweeps):
        draw, violation = shuffle(order, len(order), draw), 0.0
        for j in order:
            slope = slopes[j] + (row_dot(matrix, j, image) if factored else image[j])
            curvature = max(diagonal[j], 1e-100)
            free = w[j] * curvature - slope
            new = np.sign(free) * max(abs(free) - strength, 0.0) / curvature
            if new != w[j]:
                violation += abs(new - w[j]) * curvature
                add_row(image, new - w[j], matrix, j)
                w[j] = new
        goal = _ACCURACY * violation if goal < 0 else goal
        if not violation > goal:
            return goal, True
    return goal, False
