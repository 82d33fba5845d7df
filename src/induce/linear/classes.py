"""Many classes as problems with two: each against the rest."""

import numpy as np

from induce.core.arrays import Flags, Floats, Ints
from induce.linear.design import Design
from induce.linear.hyperplanes import Hyperplanes


class Classes:
    """Hyperplane k is that of class `positives[k]`. A class with no rows has none to learn.

    As in LIBLINEAR, a class's `emphasis` counts only for its own hyperplane, unless there are two.
    """

    def __init__(self, present: Flags, emphasis: Floats | None = None) -> None:
        self.present = present
        positives: list[int] = present.nonzero()[0].tolist()
        self.positives = positives if len(present) > 2 and len(positives) > 1 else positives[1:]
        emphasis = np.ones(len(present)) if emphasis is None else emphasis
        self.own_emphasis = emphasis[self.positives]
        self.rest_emphasis = 1.0 if len(present) > 2 else float(emphasis[0])

    def signs(self, y: Ints, k: int) -> Floats:
        """+1 for the rows of hyperplane k's class, and -1 for the rest."""
        return (2 * (y == self.positives[k]).view(np.int8) - 1).astype(np.float64)  # type: ignore[no-any-return]

    def emphasised(self, weights: Floats, y: Ints, k: int) -> Floats:
        if self.own_emphasis[k] == self.rest_emphasis == 1:
            return weights
        return weights * np.where(y == self.positives[k], self.own_emphasis[k], self.rest_emphasis)

    def weights_of(self, start: Hyperplanes | None, design: Design) -> Floats:
        """A row for each hyperplane, whose last weight is that of the design's constant."""
        W = np.zeros((len(self.positives), design.width))
        if start is not None and len(W):
            if (start.n_classes, start.coef.shape[1]) != (len(self.present), design.width - 1):
                raise ValueError("start has other classes or columns than the data.")
            own = slice(None) if len(W) == len(start.coef) else self.positives
            W[:, :-1] = start.coef[own]
            W[:, -1] = start.intercept[own] / design.constant if design.constant else 0
        return W

    def hyperplanes(self, W: Floats, design: Design) -> Hyperplanes:
        """The reverse of `weights_of`. It may share W's memory."""
        present, coef, intercept = self.present, W[:, :-1], W[:, -1] * design.constant + 0.0
        if len(W) == (len(present) if len(present) > 2 else 1):
            return Hyperplanes(coef, intercept, design.spreads)
        if not len(W):  # there is only one class to predict
            intercept = np.where(present, 1.0, -1.0)[int(len(present) == 2) :]
            return Hyperplanes(np.zeros((len(intercept), coef.shape[1])), intercept, design.spreads)
        # A class with no rows scores less than the mean of the others, and so never the most.
        every_coef = np.tile(coef.mean(axis=0), (len(present), 1))
        every_intercept = np.full(len(present), intercept.mean() - 1)
        every_coef[present], every_intercept[present] = coef, intercept
        return Hyperplanes(every_coef, every_intercept, design.spreads)
