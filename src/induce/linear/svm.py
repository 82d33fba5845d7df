"""The linear support vector machine: set up its problems, choose their solver, add up the proof."""

from functools import partial

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blas import one_blas_thread
from induce.core.blocks import Executor
from induce.core.matrix import Matrix
from induce.core.steps import Steps
from induce.linear.crammer_singer import crammer_singer
from induce.linear.descent import dual_descent
from induce.linear.design import Design, signs_of
from induce.linear.evidence import LinearSVMEvidence
from induce.linear.hessian import is_tall
from induce.linear.hyperplanes import Hyperplanes, assemble, positive_classes
from induce.linear.lasso import proximal_newton
from induce.linear.newton import newton
from induce.linear.options import LinearSVMOptions
from induce.linear.problem import Outcome, Problem, Progress

_PATIENCE = 100  # passes of coordinate descent, after which Newton's method takes over
_FEW_ENTRIES = 1 << 16  # with fewer, threads would mostly wait for the interpreter


def fit_linear_svm(
    X: Matrix,
    y: Ints,
    n_classes: int,
    weights: Floats,
    options: LinearSVMOptions,
    steps: Steps,
    executor: Executor,
    start: Hyperplanes | None = None,
) -> tuple[Hyperplanes, LinearSVMEvidence]:
    """`start` is where to begin, such as the answer for another C. Crammer-Singer begins at 0."""
    design = Design(X, options.constant, weights, executor)
    costs, spreads = float(options.C) * weights.astype(np.float64), design.moments.spreads()
    present = np.bincount(y, weights, n_classes) > 0
    positives = positive_classes(present)
    W = np.zeros((len(positives), design.width))
    if start is not None:
        if (start.n_classes, start.coef.shape[1]) != (max(n_classes, 2), X.n_columns):
            raise ValueError("start has other classes or columns than the data.")
        W = start.appended(design.constant, positives)
    done = [0.0] * len(W)

    def so_far() -> Hyperplanes:
        return assemble(W, design.constant, present, spreads)

    def report(k: int, fraction: float) -> bool:
        done[k] = max(done[k], min(fraction, 1.0))
        return steps.report("solving", sum(done) / len(done), so_far() if steps.snapshots else None)

    def against_the_rest(k: int) -> Outcome:
        progress = Progress(options, partial(report, k))
        problem = Problem(design, signs_of(y, positives[k]), costs, W[k], progress)
        with np.errstate(all="ignore"):  # a step that overflows is not taken
            solve(problem)
        done[k] = 1.0
        return progress.outcome((problem.alpha > 0) & (costs > 0))

    with one_blas_thread():
        if options.multi_class == "crammer_singer" and positives:
            done = [0.0]
            joint = W if n_classes > 2 else np.zeros((2, design.width))
            ranks = np.maximum(np.cumsum(present, dtype=np.int32) - 1, 0, dtype=np.int32)[y]
            progress = Progress(options, partial(report, 0))
            outcomes = [crammer_singer(design, ranks, costs, joint, progress)]
            W = joint if n_classes > 2 else joint[1:] - joint[:1]
        elif design.entries < _FEW_ENTRIES or steps.snapshots:
            outcomes = [against_the_rest(k) for k in range(len(W))]
        else:
            outcomes = executor.map(against_the_rest, range(len(W)))
    return so_far(), _evidence(outcomes, W, steps)


def solve(problem: Problem) -> None:
    options = problem.progress.options
    if options.penalty == "l1":
        proximal_newton(problem)
    elif not options.dual or (options.dual == "auto" and is_tall(problem.design)):
        newton(problem)
    elif options.dual == "auto":
        dual_descent(problem, min(_PATIENCE, options.max_iter))
        if not problem.progress.finished():
            newton(problem)
    else:
        dual_descent(problem, options.max_iter)


def _evidence(outcomes: list[Outcome], W: Floats, steps: Steps) -> LinearSVMEvidence:
    longest = float(np.square(W[:, :-1]).sum(axis=1).max(initial=0))
    return LinearSVMEvidence(
        primal=float(sum(outcome.primal for outcome in outcomes)),
        dual=float(sum(outcome.dual for outcome in outcomes)),
        margin=longest**-0.5 if longest else None,
        support_vectors=int(np.count_nonzero(sum(outcome.support for outcome in outcomes))),
        iterations=max((outcome.iterations for outcome in outcomes), default=0),
        converged=all(outcome.converged for outcome in outcomes),
        stopped_by=steps.stopped,
    )
