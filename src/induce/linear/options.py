"""The settings of the linear learners, under scikit-learn's names."""

from dataclasses import dataclass

from induce.core.errors import InputError
from induce.core.settings import (
    FLAG,
    NOT_NEGATIVE,
    POSITIVE,
    check,
    either,
    number,
    one_of,
    whole,
)

VARIANTS = "plain", "averaged", "pocket"


@dataclass(frozen=True)
class LinearSVMOptions:
    penalty: str = "l2"
    loss: str = "squared_hinge"
    dual: bool | str = "auto"
    tol: float = 1e-4  # of the duality gap, as a share of the objective
    C: float = 1.0
    multi_class: str = "ovr"
    fit_intercept: bool = True
    intercept_scaling: float = 1
    max_iter: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        check(
            self,
            penalty=one_of("l2", "l1"),
            loss=one_of("squared_hinge", "hinge"),
            dual=either(one_of("auto"), FLAG),
            tol=POSITIVE,
            C=POSITIVE,
            multi_class=one_of("ovr", "crammer_singer"),
            fit_intercept=FLAG,
            intercept_scaling=POSITIVE,
            max_iter=whole(0),
            seed=whole(0),
        )
        if self.multi_class == "crammer_singer" and (self.penalty == "l1" or not self.dual):
            raise InputError(
                "multi_class='crammer_singer' has the L2 penalty and is solved in the dual. "
                "Leave out penalty and dual."
            )
        if self.penalty == "l1" and (self.loss == "hinge" or self.dual not in ("auto", False)):
            raise InputError("penalty='l1' needs loss='squared_hinge', and dual='auto' or False.")

    @property
    def constant(self) -> float:
        """What is appended to each row, to carry the intercept."""
        return float(self.intercept_scaling) if self.fit_intercept else 0.0


@dataclass(frozen=True)
class PerceptronOptions:
    penalty: str | None = None
    alpha: float = 1e-4
    l1_ratio: float = 0.15
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = None  # passes without improvement are no sign that none will come
    shuffle: bool = True
    eta0: float = 1.0
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    variant: str = "plain"
    seed: int = 0

    def __post_init__(self) -> None:
        check(
            self,
            penalty=one_of(None, "l2", "l1", "elasticnet"),
            alpha=NOT_NEGATIVE,
            l1_ratio=number("in [0, 1]", lambda value: 0 <= value <= 1),
            fit_intercept=FLAG,
            max_iter=whole(1),
            tol=either(one_of(None), NOT_NEGATIVE),
            shuffle=FLAG,
            eta0=POSITIVE,
            early_stopping=FLAG,
            validation_fraction=number("in (0, 1)", lambda value: 0 < value < 1),
            n_iter_no_change=whole(1),
            variant=one_of(*VARIANTS),
            seed=whole(0),
        )
        if self.penalty and self.variant != "plain":
            raise InputError(f"variant={self.variant!r} takes no penalty. Leave out one of them.")

    @property
    def strengths(self) -> tuple[float, float]:
        """Of the L1 and the L2 penalty."""
        if self.penalty is None:
            return 0.0, 0.0
        share = {"l1": 1.0, "l2": 0.0}.get(self.penalty, self.l1_ratio)
        return float(self.alpha * share), float(self.alpha * (1 - share))
