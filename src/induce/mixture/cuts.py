"""Ways to cut one component's rows in two, for EM to start from."""

import numpy as np

from induce.core.arrays import Flags, Floats

_MOST_ROWS = 1000  # that a direction is judged on
_MOST_ROTATED = 40  # columns
_POWER_STEPS = 8


def cuts_of(points: Floats, weights: Floats, noise: Floats) -> list[Flags]:
    """Across the longest axis, and at the clearest gap along any of several directions.

    The first columns of `points` are numbers, with this variance of `noise`.
    """
    points = points - weights @ points / weights.sum()
    step = -(-len(points) // _MOST_ROWS)
    some, shares = points[::step], weights[::step] / weights[::step].sum()
    cuts = [points @ _longest_axis(some, shares) > 0]
    if d := len(noise):
        numbers, along = some[:, :d], None
        if 1 < d <= _MOST_ROTATED:
            along = np.hstack([np.eye(d), _axes(numbers, shares, noise)])
            numbers, noise = numbers @ along, np.asarray(noise @ np.square(along))
        j, threshold = _clearest_gap(numbers, shares, noise)
        cuts.append((points[:, j] if along is None else points[:, :d] @ along[:, j]) > threshold)
    cuts = [cut for cut in cuts if cut.any() and not cut.all()]
    return cuts[:1] if len(cuts) == 2 and np.ptp((cuts[0] ^ cuts[1]).view(np.int8)) == 0 else cuts


def _longest_axis(points: Floats, shares: Floats) -> Floats:
    axis: Floats = np.array(np.random.default_rng(0).uniform(1, 2, points.shape[1]))
    axis += np.sqrt(shares @ np.square(points))
    for _ in range(_POWER_STEPS):
        axis = (shares * (points @ axis)) @ points
        axis /= max(float(abs(axis).max()), 1e-300)
    return axis


def _axes(points: Floats, shares: Floats, noise: Floats) -> Floats:
    """The principal axes, and those of least and greatest kurtosis (Cardoso's FOBI)."""
    variances, axes = np.linalg.eigh((points.T * shares) @ points + np.diag(noise))
    whitening = axes / np.sqrt(np.maximum(variances, 1e-14 * variances[-1]))
    white = points @ whitening
    _, by_kurtosis = np.linalg.eigh((white.T * (shares * np.square(white).sum(axis=1))) @ white)
    return np.hstack([axes, whitening @ by_kurtosis[:, [0, -1]]])


def _clearest_gap(points: Floats, shares: Floats, noise: Floats) -> tuple[int, float]:
    """The column and threshold at which two Gaussians of one variance gain most over one."""
    order = np.argsort(points.T, axis=1)
    values, masses = (
        np.take_along_axis(points.T - (shares @ points)[:, None], order, 1),
        shares[order],
    )
    below = masses.cumsum(axis=1)[:, :-1].clip(1e-12, 1 - 1e-12)
    between = np.square((masses * values).cumsum(axis=1)[:, :-1]) / (below * (1 - below))
    variances = ((masses * np.square(values)).sum(axis=1) + noise)[:, None]
    entropy = -below * np.log(below) - (1 - below) * np.log1p(-below)
    gains = -0.5 * np.log(np.maximum(1 - between / variances, 1e-16)) - entropy
    gains[np.diff(values, axis=1) <= 1e-9 * np.sqrt(variances)] = -np.inf
    j, i = np.unravel_index(gains.argmax(), gains.shape)
    return int(j), float(points[order[j, i : i + 2], j].mean())
