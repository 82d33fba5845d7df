"""How much comparing a table affords. Work is counted, not timed, so the result is repeatable."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

COMPARING = 4e10  # in the units of `candidates.py`
FINAL_FIT = 1.5e11
ENOUGH_TESTED = 1500  # rows, for the choice
FEWEST_TAUGHT = 5000  # rows in a sample

Cost = Callable[[float], float]  # of one fit to so many rows


class Plan(NamedTuple):
    nested: bool  # every fold has a turn as the one that takes no part in choosing
    n_inner: int  # otherwise one has, and the choice is tested on so many others
    most_rows: int  # in a fit that is compared
    kept: list[int]  # of the candidates


def plan_for(costs: Sequence[Cost], n: int, n_folds: int, budget: float) -> Plan:
    """It gives up the nesting first, then folds, then rows, and last the costliest learners."""
    by_cost = sorted(range(len(costs)), key=lambda i: costs[i](n))
    kept = [i for i in by_cost if costs[i](n) <= budget * FINAL_FIT] or by_cost[:1]

    def affords(n_fits: float, rows: float) -> bool:
        return n_fits * sum(costs[i](rows) for i in kept) <= budget * COMPARING

    if affords(n_folds * (n_folds + 1) / 2, n * (1 - 1.5 / n_folds)):
        return Plan(True, n_folds - 1, n, sorted(kept))
    rows, n_inner = n * (1 - 2 / n_folds), n_folds - 1
    while not affords(n_inner, rows) and (n_inner - 1) * n / n_folds >= ENOUGH_TESTED:
        n_inner -= 1
    most = n
    while not affords(n_inner, rows) and rows > FEWEST_TAUGHT:
        rows = most = int(max(0.8 * rows, FEWEST_TAUGHT))
    while not affords(n_inner, rows) and len(kept) > 1:
        kept.remove(max(kept, key=lambda i: costs[i](rows)))
    return Plan(False, n_inner, most, sorted(kept))
