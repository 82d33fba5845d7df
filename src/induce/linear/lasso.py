"""The L1 penalty, by a proximal Newton method (as in Yuan, Ho and Lin 2012).

Each step minimises |w|_1 plus a quadratic model of the loss, by coordinate descent. Tall data
keeps the model as a Gram matrix. Wide data keeps it as the few columns that matter, cut down to
the rows that have a loss.
"""

import numpy as np

from induce.core.arrays import Floats, Ints, Longs
from induce.core.kernel import kernel, unsigned
from induce.core.matrix import SPARSE, Matrix, as_matrix, entry, stored
from induce.linear.hessian import Gram, is_tall
from induce.linear.problem import Problem
from induce.linear.rows import WORK, add_row, n_entries, row_dot, shuffle
from induce.linear.smooth import SmoothLoss

_ACCURACY = 0.1  # by how much a step is to cut the model's violation of optimality
_MOST_SWEEPS = 1000
_FEWEST_NEW = 32  # columns that may join the working set in a step


def proximal_newton(problem: Problem) -> None:
    progress, w = problem.progress, problem.w
    loss = SmoothLoss(problem, 1 / problem.loss.softness)
    gram = Gram(problem.design, problem.costs) if is_tall(problem.design) else None
    moving = True
    loss.respond()
    while not progress.finished() and moving:
        if gram:
            working = np.arange(len(w))
            matrix = gram.over(loss.curved)
            model, diagonal = as_matrix(matrix.T if len(w) == 1 else matrix), matrix.diagonal()
        else:
            working = _working_set(w, problem.pull)
            model, diagonal = _columns(problem, working, np.sqrt(problem.costs * loss.curved))
        start = w[working]
        target = _minimise(problem, model, gram is not None, diagonal.copy(), start, working)
        step = np.zeros(len(w))
        step[working] = target - start
        # The penalty is convex, so up to the target it lies under this line.
        moving = loss.descend(step, (np.abs(target) - np.abs(start)).sum(), 0.0, 1.0)
        loss.respond()
        progress.iterations += 1


def _working_set(w: Floats, pull: Floats) -> Longs:
    """The columns with a weight, and at most as many again of those that most want one."""
    used = w != 0
    wanting = ((np.abs(pull) > 1) & ~used).nonzero()[0]
    if len(wanting) > (room := max(int(np.count_nonzero(used)), _FEWEST_NEW)):
        wanting = wanting[np.argpartition(np.abs(pull[wanting]), -room)[-room:]]
    used[wanting] = True
    return used.nonzero()[0]  # type: ignore[no-any-return]


def _columns(problem: Problem, working: Longs, roots: Floats) -> tuple[Matrix, Floats]:
    """The working columns times `roots`, as the rows of a sparse matrix; their squared lengths."""
    design = problem.design
    columns, room = design.columns, len(working) * design.n
    if columns.layout == SPARSE:
        ordinary = working[working < columns.n_rows]
        room = int((columns.indptr[ordinary + 1] - columns.indptr[ordinary]).sum()) + design.n
    indptr, diagonal = np.zeros(len(working) + 1, np.int64), np.empty(len(working))
    indices, values = np.empty(room, np.int32), np.empty(room)
    _cut(columns, design.constant, working, roots, indptr, indices, values, diagonal)
    for array in indptr, indices, values:
        array.setflags(write=False)
    shape = len(working), design.n, 0, 0
    return Matrix(SPARSE, *shape, values, columns.singles, indptr, indices), diagonal


def _minimise(
    problem: Problem, model: Matrix, is_gram: bool, diagonal: Floats, start: Floats, working: Longs
) -> Floats:
    """The model's minimum, nearly. Both terms are divided by the loss's sigma."""
    softness = problem.loss.softness
    target, slopes = start.copy(), -softness * problem.pull[working]
    image, order = np.zeros(model.n_columns), np.arange(len(start), dtype=np.int32)
    at_once, goal = min(WORK // (n_entries(model) + 1) + 1, _MOST_SWEEPS), -1.0
    for _ in range(_MOST_SWEEPS // at_once):
        goal, reached = _sweep(
            model, is_gram, diagonal, slopes, softness, target, image, order, goal, at_once
        )
        if reached or problem.progress.interrupted():
            break
    return target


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
    for k in range(len(working)):
        appended = working[k] == columns.n_rows
        start, end = (0, len(roots)) if appended else stored(columns, working[k])
        norm = 0.0
        for place in range(start, end):
            i, value = (place, constant) if appended else entry(columns, working[k], place)
            value *= roots[unsigned(i)]
            indices[unsigned(count)], values[unsigned(count)] = i, value
            count += value != 0
            norm += value * value
        indptr[k + 1], diagonal[k] = count, norm


@kernel
def _sweep(
    model: Matrix,
    is_gram: bool,
    diagonal: Floats,
    slopes: Floats,
    strength: float,
    w: Floats,
    image: Floats,
    order: Ints,
    goal: float,
    sweeps: int,
) -> tuple[float, bool]:
    """Soft-threshold each weight in turn. `image` is the model's matrix times the step so far.

    A negative goal is replaced by a share of the first sweep's violation. Returns the goal, and
    whether it was reached.
    """
    draw = 1
    for _ in range(sweeps):
        draw, violation = shuffle(order, len(order), draw), 0.0
        for j in order:
            slope = slopes[j] + (image[j] if is_gram else row_dot(model, j, image))
            curvature = max(diagonal[j], 1e-100)
            free = w[j] * curvature - slope
            new = np.sign(free) * max(abs(free) - strength, 0.0) / curvature
            if new != w[j]:
                violation += abs(new - w[j]) * curvature
                add_row(image, new - w[j], model, j)
                w[j] = new
        goal = _ACCURACY * violation if goal < 0 else goal
        if not violation > goal:
            return goal, True
    return goal, False
