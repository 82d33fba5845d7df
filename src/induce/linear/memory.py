"""What a perceptron carries from one batch of rows to the next."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from induce.core.arrays import Floats
from induce.core.state import State, array_of, require
from induce.linear.design import Moments
from induce.linear.hyperplanes import Hyperplanes
from induce.linear.options import PerceptronOptions
from induce.linear.rows import first_draw


@dataclass
class Memory:
    variant: str
    W: Floats  # (n_planes, n_columns + 1) the last weights
    kept: Floats  # like W: the pocket; or W * seen, less the sum of the weights after each row
    seen: Floats  # (n_planes,) rows
    draw: int
    moments: Moments

    @classmethod
    def of(cls, W: Floats, options: PerceptronOptions) -> Self:
        kept = W.copy() if options.variant == "pocket" else np.zeros(W.shape)
        moments = Moments(0.0, *np.zeros((2, W.shape[1] - 1)))
        return cls(options.variant, W, kept, np.zeros(len(W)), first_draw(options.seed), moments)

    @classmethod
    def at(cls, start: Hyperplanes, positives: list[int], options: PerceptronOptions) -> Self:
        return cls.of(start.appended(float(options.fit_intercept), positives), options)

    def resumed(self, fresh: Self) -> Self:
        """A copy to go on with. The plain rule needs only the model's weights, as in `fresh`."""
        if self.variant == fresh.variant != "plain" and self.W.shape == fresh.W.shape:
            return replace(self, W=self.W.copy(), kept=self.kept.copy())
        return replace(fresh, draw=self.draw, moments=self.moments)

    def to_state(self) -> State:
        return vars(self) | {"moments": self.moments._asdict()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        W = array_of(state, "W", np.float64, None, None)
        kept = array_of(state, "kept", np.float64, *W.shape)
        seen = array_of(state, "seen", np.float64, len(W))
        require(0 <= (draw := int(state["draw"])) < 2**32, "the random state is out of range")
        sums, squares = (
            array_of(state["moments"], name, np.float64, W.shape[1] - 1)
            for name in ("sums", "squares")
        )
        moments = Moments(float(state["moments"]["cases"]), sums, squares)
        return cls(str(state["variant"]), W, kept, seen, draw, moments)
