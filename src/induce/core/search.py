"""The search for a setting on a scale of whole steps, such as the powers of 4 for C."""

from collections.abc import Callable


def descend(loss: Callable[[int], float], most: int) -> int:
    """Walk from step 0 while the loss falls: up, or else down, at most `most` steps."""
    best, least = 0, loss(0)
    for direction in 1, -1:
        while abs(best) < most and (found := loss(best + direction)) < least * _CLEARLY:
            best, least = best + direction, found
        if best:
            break
    return best


def ascend(loss: Callable[[int], float], steps: int) -> int:
    """Try 0, 1, 2... until the loss has turned or settled. Of near equals the first is chosen.

    A plateau before any gain is crossed: it is where C is too small for anything to be learned.
    """
    best, least = 0, loss(0)
    for step in range(1, steps):
        if (found := loss(step)) < least * _CLEARLY:
            best, least = step, found
        elif found > least * 1.05 or step - best >= (2 if best else 4):
            break
    return best


_CLEARLY = 0.99
