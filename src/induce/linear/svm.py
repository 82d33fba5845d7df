"""The linear support vector machine: set up its problems, choose their solver, add up the proof."""

from functools import partial

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blas import one_blas_thread
from induce.core.blocks import Executor
from induce.core.matrix import Matrix
from induce.core.steps import Steps
from induce.linear.classes import Classes
from induce.linear.crammer_singer import crammer_singer
from induce.linear.descent import dual_descent
from induce.linear.design import Design
from induce.linear.evidence import LinearSVMEvidence
from induce.linear.hessian import is_tall
from induce.linear.hyperplanes import Hyperplanes
from induce.linear.lasso import proximal_newton
from induce.linear.newton import newton
from induce.linear.options import LinearSVMOptions
from induce.linear.problem import Outcome, Problem, Progress

_STIFFEST = 20
_PATIENCE = 100  # passes of coordinate descent, after which Newton's method takes over


def fit_linear_svm(
    X: Matrix,
    y: Ints,
    n_classes: int,
    weights: Floats,
    options: LinearSVMOptions,
    steps: Steps,
    executor: Executor,
    start: Hyperplanes | None = None,
    emphasis: Floats | None = None,
) -> tuple[Hyperplanes, LinearSVMEvidence]:
    """`start` is where to begin, such as the answer for another C. Crammer-Singer begins at 0.

    `emphasis` is the weight of each class, as `Classes` applies it.
    """
    design = Design(X, options.constant, executor, weights)
    classes = Classes(np.bincount(y, weights, n_classes) > 0, emphasis)
    costs, W = np.multiply(weights, options.C, dtype=np.float64), classes.weights_of(start, design)
    jointly = options.multi_class == "crammer_singer" and len(W) > 0
    W = np.zeros((2, design.width)) if jointly and n_classes == 2 else W
    done = [0.0] * (1 if jointly else len(W))

    def so_far() -> Floats:
        return W[1:] - W[:1] if jointly and n_classes == 2 else W

    def report(k: int, fraction: float) -> bool:
        done[k] = max(done[k], min(fraction, 1.0))
        snapshot = classes.hyperplanes(so_far().copy(), design) if steps.snapshots else None
        return steps.report("solving", sum(done) / len(done), snapshot)

    def against_the_rest(k: int) -> Outcome:
        progress, own_costs = Progress(options, partial(report, k)), classes.emphasised(costs, y, k)
        problem = Problem(design, classes.signs(y, k), own_costs, W[k], progress)
        with np.errstate(all="ignore"):  # a step that overflows is not taken
            _solve(problem, by_descent)
        done[k] = 1.0
        return progress.outcome((problem.alpha > 0) & (costs > 0))

    with one_blas_thread():
        if jointly:
            ranks = np.maximum(np.cumsum(classes.present) - 1, 0).astype(np.int32)[y]
            costs = costs if emphasis is None else costs * emphasis[y]
            progress = Progress(options, partial(report, 0))
            outcomes = [crammer_singer(design, ranks, costs, W, progress)]
        else:
            by_descent = _suits_descent(design, costs, options)
            passes = 0 if steps.snapshots else 8 if by_descent else 1
            outcomes = design.each_class(against_the_rest, len(W), passes)
        return classes.hyperplanes(so_far(), design), _evidence(outcomes, so_far(), steps)


def _suits_descent(design: Design, costs: Floats, options: LinearSVMOptions) -> bool:
    """Descent takes more passes the stiffer the dual is, unless columns outnumber rows.

    Newton's method takes few steps on the squared hinge, and some tens on the hinge.
    """
    if options.dual != "auto" or options.penalty == "l1":
        return options.dual != "auto" and bool(options.dual)
    if not is_tall(design) and design.n < 2 * design.width:
        return True
    stiffness = costs.dot(design.norms) / design.n if options.loss == "hinge" else np.inf
    return bool(stiffness <= min(design.entries / design.n / 3, _STIFFEST))


def _solve(problem: Problem, by_descent: bool) -> None:
    options = problem.progress.options
    if options.penalty == "l1":
        proximal_newton(problem)
    elif not by_descent:
        newton(problem)
    elif options.dual == "auto":
        dual_descent(problem, min(_PATIENCE, options.max_iter))
        if not problem.progress.finished():
            newton(problem)
    else:
        dual_descent(problem, options.max_iter)


def _evidence(outcomes: list[Outcome], W: Floats, steps: Steps) -> LinearSVMEvidence:
    longest = max((float(w.dot(w)) for w in W[:, :-1]), default=0)
    return LinearSVMEvidence(
        primal=float(sum(outcome.primal for outcome in outcomes)),
        dual=float(sum(outcome.dual for outcome in outcomes)),
        margin=longest**-0.5 if longest else None,
        support_vectors=int(np.count_nonzero(sum(outcome.support for outcome in outcomes))),
        iterations=max((outcome.iterations for outcome in outcomes), default=0),
        converged=all(outcome.converged for outcome in outcomes),
        stopped_by=steps.stopped,
    )
