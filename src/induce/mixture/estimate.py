"""Maximum-likelihood estimates: EM with one component, which needs one step."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtrc

from induce.core import frames, settings
from induce.core.arrays import Floats, totals
from induce.core.blocks import Executor, Threads
from induce.core.classifier import checked_weights
from induce.core.errors import InputError, listing, plural, printable, shown, suggestion, warn
from induce.core.explain.text import table as text_table
from induce.core.features import Category
from induce.core.matrix import as_matrix
from induce.core.state import State, require
from induce.mixture import intervals
from induce.mixture.categoricals import Categoricals, Levels
from induce.mixture.em import expect
from induce.mixture.family import Family, Mixture
from induce.mixture.gaussians import Restraint, uncorrelated
from induce.mixture.intervals import Interval
from induce.mixture.numbers import LARGEST, Numbers
from induce.mixture.profiles import check_text
from induce.mixture.rates import Rates
from induce.mixture.rows import Rows

METHODS = {
    "bernoulli": "Clopper-Pearson",
    "categorical": "Clopper-Pearson, for each share alone",
    "poisson": "Garwood",
    "exponential": "gamma",
    "normal": "Student's t and chi-squared",
}
_ANSWERS = (("1",), ("0",)), (("true", "t"), ("false", "f")), (("yes", "y"), ("no", "n"))
_UNLIKELY = 1e-6  # that a Poisson sample is so spread out
_LINES = 40


@dataclass(frozen=True)
class EstimateEvidence:
    n: float  # values, by weight
    missing: int  # left out
    log_likelihood: float
    confidence: float
    method: str

    def __str__(self) -> str:
        return (
            f"log-likelihood {self.log_likelihood:,.6g}; "
            f"exact {100 * self.confidence:.10g}% intervals ({self.method})"
        )


@dataclass(frozen=True)
class Estimate:
    """What `estimate` returns.

    `parameters` has p (Bernoulli), rate (Poisson, exponential), mean and sd (normal), or each
    category's share, the commonest first. `intervals` has the same keys.
    """

    family: str
    parameters: dict[Any, float]
    intervals: dict[Any, Interval]
    evidence: EstimateEvidence
    success: Category | None = None  # what p is the chance of

    @property
    def interval(self) -> Interval:
        """Of the first parameter."""
        return next(iter(self.intervals.values()))

    def explain(
        self, format: str = "text", *, max_lines: int | None = None, table: str = ""
    ) -> str:
        check_text(format)
        lines = [["", "estimate", f"{100 * self.evidence.confidence:.10g}% from", "to"]]
        for key, number in list(self.parameters.items())[:max_lines]:
            name = f"P({self.success})" if self.family == "bernoulli" else key
            low, high = self.intervals[key]
            apart = abs(number) / (high - low) if 0 < high - low < math.inf else 1
            digits = min(max(4, 3 + int(math.log10(max(apart, 1)))), 15)
            lines.append([printable(name), *(_written(x, digits) for x in (number, low, high))])
        hidden = len(self.parameters) + 1 - len(lines)
        more = f"\n  [{plural(hidden, 'more category', 'more categories')}]" * bool(hidden)
        return text_table(lines) + more

    def __str__(self) -> str:
        n, missing = self.evidence.n, self.evidence.missing
        values = plural(int(n), "value") if n == int(n) else f"a weight of {n:,.6g}"
        title = f"{self.family.capitalize()} estimate from {values}"
        title += f", leaving out {missing:,} missing" * bool(missing)
        return f"{title}\n\n{self.explain(max_lines=_LINES)}\n\n{self.evidence}"

    def to_json(self) -> dict[str, Any]:
        def finite(*numbers: float) -> list[float | None]:
            return [x if math.isfinite(x) else None for x in numbers]

        return {
            "family": self.family,
            **({} if self.success is None else {"success": self.success}),
            "parameters": self.parameters,
            "interval": finite(*self.interval),
            "intervals": {key: finite(*ends) for key, ends in self.intervals.items()},
            **asdict(self.evidence),
            "log_likelihood": finite(self.evidence.log_likelihood)[0],
        }

    def to_state(self) -> State:
        rows = [(key, number, *self.intervals[key]) for key, number in self.parameters.items()]
        evidence = asdict(self.evidence)
        return {"family": self.family, "rows": rows, "evidence": evidence, "success": self.success}

    @classmethod
    def from_state(cls, state: State) -> Self:
        require(state["family"] in METHODS and bool(state["rows"]), "there is no estimate")
        parameters = {key: float(number) for key, number, _, _ in state["rows"]}
        ends = {key: (float(low), float(high)) for key, _, low, high in state["rows"]}
        evidence = EstimateEvidence(**state["evidence"])
        self = cls(state["family"], parameters, ends, evidence, state["success"])
        str(self), self.to_json()  # whatever else is malformed fails here, not in use
        return self


def _written(number: float, digits: int) -> str:
    return f"{number:,.0f}" if 10**digits <= abs(number) < 1e15 else f"{number:,.{digits}g}"


class BadValueError(InputError):
    def __init__(self, problem: str, index: int) -> None:
        super().__init__(f"sample[{index}]: {problem}")
        self.problem, self.index = problem, index

    def __reduce__(self) -> tuple[type, tuple[str, int]]:
        return BadValueError, (self.problem, self.index)


class _Fit(NamedTuple):
    parameters: dict[Any, float]
    intervals: dict[Any, Interval]
    n: float
    missing: int
    log_likelihood: float
    success: Category | None = None


def estimate(
    sample: Any,
    family: str = "bernoulli",
    *,
    confidence: float = 0.95,
    sample_weight: Any = None,
    success: Category | None = None,
    n_jobs: int | None = None,
) -> Estimate:
    """The maximum-likelihood estimate from a list, an array or a series, with exact intervals.

    `family` is "bernoulli", "categorical", "poisson", "exponential" or "normal". Missing values
    are left out, and a weight of 2 counts a value twice. A Bernoulli sample is of 0 and 1, False
    and True, or no and yes; or else `success` names the value whose chance is wanted.

    >>> coin = estimate([1, 0, 0, 1, 1, 1, 0, 1])
    >>> coin.parameters, [round(end, 3) for end in coin.interval]
    ({'p': 0.625}, [0.245, 0.915])
    """
    check_confidence(confidence)
    if (name := str(family).lower()) not in METHODS:
        raise InputError(f"There is no family {shown(family)}. {suggestion(name, METHODS)}")
    if success is not None and name != "bernoulli":
        raise InputError(f"Only a Bernoulli estimate has a success, and this one is {name}.")
    column, tail = _as_column(sample), (1 - confidence) / 2
    weights = None if sample_weight is None else checked_weights(sample_weight, len(column))
    if weights is not None and (weights % 1).any():
        warn(
            "A weight says how many times a value was seen, but some are not whole. "
            "The intervals do not hold for shares, or for a survey's weights."
        )
    if name in ("bernoulli", "categorical"):
        tally = _tally(column, weights)
        fit = _chance(*tally, success, tail) if name == "bernoulli" else _shares(*tally, tail)
    else:
        fit = _of_numbers(name, column, weights, tail, Threads(n_jobs))
    evidence = EstimateEvidence(fit.n, fit.missing, fit.log_likelihood, confidence, METHODS[name])
    return Estimate(name, fit.parameters, fit.intervals, evidence, fit.success)


def check_confidence(confidence: float) -> None:
    level = settings.number("between 0 and 1, such as 0.95", lambda level: 0 < level < 1)
    settings.check(SimpleNamespace(confidence=confidence), confidence=level)


def _maximum(
    family: Family, values: Floats, weights: Floats | None, executor: Executor
) -> tuple[Any, float]:
    """The best of the family, and its log-likelihood."""
    rows, mixture = Rows(as_matrix(values[:, None]), weights), Mixture(np.ones(1), (family,))
    mixture = mixture.maximised(expect(rows, mixture, executor))
    return mixture.families[0], expect(rows, mixture, executor).log_likelihood


def _as_column(sample: Any) -> Any:
    if frames.is_frame(sample) and sample.shape[1] == 1:
        (sample,) = frames.columns_of(sample, [0])
    elif isinstance(sample, np.ma.MaskedArray):
        sample = np.where(np.ma.getmaskarray(sample), None, sample.data)  # type: ignore[call-overload]
    elif not (hasattr(sample, "to_frame") or isinstance(sample, np.ndarray)):
        if frames.is_frame(sample) or not hasattr(sample, "__iter__") or isinstance(sample, dict):
            raise InputError(
                f"The sample must be one column of values, not a {type(sample).__name__}."
            )
        try:
            sample = np.asarray(cells := list(sample))
        except ValueError:
            raise InputError("The sample must be one column of values, not of lists.") from None
        sample = np.array(cells, object) if sample.dtype.kind == "U" else sample
    if isinstance(sample, np.ndarray) and sample.ndim != 1:
        if sample.shape[1:] != (1,):
            raise InputError(
                f"The sample must be one column of values, not of shape {sample.shape}."
            )
        sample = sample[:, 0]
    if getattr(sample.dtype, "kind", "") == "c":
        raise InputError("The sample cannot hold complex numbers.")
    if not len(sample):
        raise InputError("The sample is empty.")
    return sample


def _tally(column: Any, weights: Floats | None) -> tuple[dict[Any, float], int]:
    """Each value's count, and how many are missing."""
    plain = hasattr(column, "to_frame") and frames.kind_of(column) == "number"
    cells = column.to_numpy() if plain else column
    if plain and cells.dtype.kind == "f" and (abs(cells) >= 2**53).any():
        cells = column = np.array(column.to_list(), object)  # a gap made floats of long keys
    counts: Any
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        if weights is None:
            values, counts = np.unique(cells, return_counts=True)
        else:
            values, codes = np.unique(cells, return_inverse=True)
            counts = totals(codes, weights)
        missing = int(np.isnan(cells).sum()) if cells.dtype.kind == "f" else 0
        pairs = zip(values.tolist(), counts.tolist(), strict=True)
    else:
        codes, listed, _ = frames.factorize(column)
        counts, missing = np.bincount(codes + 1, weights, len(listed) + 1), int((codes < 0).sum())
        pairs = zip(listed, counts[1:].tolist(), strict=True)
    tally = {_key(value): float(count) for value, count in pairs if count and value == value}
    if not tally:
        raise InputError("Every value of the sample is missing.")
    return tally, missing


def _key(value: Any) -> Category:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value if isinstance(value, Category) else str(value)


def _shares(counts: dict[Any, float], missing: int, tail: float) -> _Fit:
    keys = sorted(counts, key=lambda key: (-counts[key], str(key)))
    each, codes = np.array([counts[key] for key in keys]), np.arange(len(keys))
    even = np.full((len(keys), 1), 1 / len(keys))
    start = Categoricals(Levels.of([0], [codes], [(0, 1)]), even, 0 * even)
    best, log_likelihood = _maximum(start, codes.astype(float), each, Threads(1))
    n = float(each.sum())
    low, high = (end.tolist() for end in intervals.of_share(each, n, tail))
    shares = dict(zip(keys, best.probabilities[:, 0].tolist(), strict=True))
    ends = dict(zip(keys, zip(low, high, strict=True), strict=True))
    return _Fit(shares, ends, n, missing, log_likelihood)


def _word(value: Any) -> str:
    return str(_key(value)).strip().lower()


def success_among(values: Iterable[Any]) -> Category | None:
    """The one that means yes, if they are all answers to a question of yes or no."""
    words = {_word(value): _key(value) for value in values}
    for yes, no in _ANSWERS:
        if words.keys() <= {*yes, *no}:
            absent = {"1": 1, "true": True}.get(yes[0], yes[0])
            return next((words[word] for word in yes if word in words), absent)
    return None


def _meaning(value: Any) -> str:
    word = _word(value)
    return next((same[0] for pair in _ANSWERS for same in pair if word in same), word)


def _chance(counts: dict[Any, float], missing: int, success: Category | None, tail: float) -> _Fit:
    if success is None:
        if (success := success_among(counts)) is None:
            raise InputError(
                f"A Bernoulli sample holds 0 and 1, but this one has {listing(counts, 4)}. "
                "Name the value that is a success, or choose the categorical family."
            )
        k = sum(count for key, count in counts.items() if _meaning(key) == _meaning(success))
    elif (success := _key(success)) not in counts and (
        len(counts) > 1 or _meaning(success) in map(_meaning, counts)
    ):
        advice = suggestion(str(success), map(str, counts))
        raise InputError(f"No value of the sample is {shown(success)}. {advice}")
    else:
        k = counts.get(success, 0.0)
    fit = _shares({True: k, False: sum(counts.values()) - k}, missing, tail)
    p, interval = {"p": fit.parameters[True]}, {"p": fit.intervals[True]}
    return fit._replace(parameters=p, intervals=interval, success=success)


def _of_numbers(
    family: str, column: Any, weights: Floats | None, tail: float, executor: Executor
) -> _Fit:
    try:
        values = np.asarray(frames.numbers_of(column), np.float64)
    except (ValueError, TypeError):
        raise InputError(f"The {family} family needs numbers. Try the categorical one.") from None
    _check(family, values)
    absent = np.isnan(values)
    if not (used := ~absent if weights is None else ~absent & (weights > 0)).all():
        values, weights = values[used], None if weights is None else weights[used]
    if not len(values):
        raise InputError("Every value of the sample is missing.")
    n, layout = float(len(values) if weights is None else weights.sum()), Numbers(np.arange(1))
    constant, missing = values.min() == values.max(), int(absent.sum())
    near = np.array([values[0] if constant else np.average(values, weights=weights)])
    if family == "normal":
        unit = 2.0 ** min(math.frexp(np.ptp(values))[1], 0)  # or tiny squares would vanish
        floor = Restraint(np.full(1, 1e-250))
        start = uncorrelated(layout, "diag", near[None] / unit, np.ones(1), floor)
        best, log_likelihood = _maximum(start, values / unit, weights, executor)
        log_likelihood -= n * math.log(unit)
        mean = unit * float(best.means[0, 0])
        sd = 0.0 if constant else unit * math.sqrt(best.spreads[0, 0])
        ends = dict(zip(("mean", "sd"), intervals.of_normal(mean, sd, n, tail), strict=True))
        return _Fit({"mean": mean, "sd": sd}, ends, n, missing, log_likelihood if sd else math.inf)
    if family == "exponential" and not near[0]:
        raise InputError("Every value is 0, so the exponential rate would be infinite.")
    rates = Rates(layout, family, near)  # type: ignore[arg-type]
    best, log_likelihood = _maximum(rates, values, weights, executor)
    mean = float(best.means[0])
    if family == "poisson" and mean and n > 1:
        _note_dispersion(float(np.average(np.square(values - mean), weights=weights)) / mean, n)
    bounds = intervals.of_poisson_rate if family == "poisson" else intervals.of_exponential_rate
    rate = mean if family == "poisson" else 1 / mean
    return _Fit({"rate": rate}, {"rate": bounds(n * mean, n, tail)}, n, missing, log_likelihood)


def _note_dispersion(ratio: float, n: float) -> None:
    """Fisher's test, of the variance over the mean."""
    if ratio > 1.5 and chdtrc(n - 1, n * ratio) < _UNLIKELY:
        warn(
            f"The variance is {ratio:,.1f} times the mean, and a Poisson count's equals it. "
            "The interval is likely too narrow: the normal family's allows for the spread."
        )


def _check(family: str, values: Floats) -> None:
    problems = {f"is beyond the limit of ±{LARGEST:g}": abs(values) > LARGEST}
    if family != "normal":
        problems[f"is negative, which the {family} family does not allow"] = values < 0
    if family == "poisson":
        problems["is not a whole number, as a Poisson count must be"] = values > np.floor(values)
    for problem, where in problems.items():
        if where.any():
            raise BadValueError(f"{values[(i := int(where.argmax()))]:g} {problem}.", i)
