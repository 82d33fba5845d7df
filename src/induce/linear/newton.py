"""The L2 penalty, in the primal.

For the squared hinge this is the finite Newton method (Mangasarian 2002; Keerthi and DeCoste
2005). For the hinge, the same steps minimise an augmented Lagrangian (Hestenes 1969; Rockafellar
1976), whose corner is sharpened whenever its minimum is near.
"""

from induce.linear.hessian import NewtonSystem
from induce.linear.problem import HINGE, Problem
from induce.linear.smooth import SmoothLoss

_FIRST_SIGMA, _WARM_SIGMA, _GROWTH, _SHARPEST = 1.0, 4.0, 2.0, 1e6
_ACCURACY = 0.1  # of a step that is found by conjugate gradients
_NEAR = 0.6  # the share of the gap that is due to the gradient, when the minimum counts as near
_LONGEST = 1e6


def newton(problem: Problem) -> None:
    progress, hinge = problem.progress, problem.loss == HINGE
    loss = SmoothLoss(problem, _FIRST_SIGMA if hinge else 1 / problem.loss.softness)
    if hinge and problem.w.any() and not progress.iterations:
        loss.sigma, loss.centre[:] = _WARM_SIGMA, 0.5  # rounded evenly about the margin
    system = NewtonSystem(problem.design, problem.costs, progress.interrupted)
    w, moving = problem.w, True
    loss.respond()
    while not progress.finished() and (moving or hinge):
        downhill = problem.pull - w
        # The gap is |gradient|^2 / 2, plus what comes of rounding the corner.
        if hinge and (downhill.dot(downhill) / 2 <= _NEAR * progress.gap or not moving):
            loss.centre[:] = problem.alpha
            loss.sigma = min(loss.sigma * _GROWTH, _SHARPEST)
            loss.respond()
            downhill = problem.pull - w
        step = system.solve(loss.curved, loss.sigma, downhill, _ACCURACY)
        moving = loss.descend(step, w.dot(step), step.dot(step), _LONGEST)
        loss.respond()
        progress.iterations += 1
    problem.measure(afresh=True)
