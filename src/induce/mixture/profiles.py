"""What sets each cluster apart, measured on its own rows, and put in the user's terms."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from induce.core.arrays import Floats, Ints, Longs
from induce.core.blocks import Executor
from induce.core.errors import InputError, plural, printable, shown
from induce.core.explain.text import table, value_of
from induce.core.features import Feature
from induce.core.state import State, array_of, require
from induce.mixture.categoricals import Categoricals, Levels
from induce.mixture.em import as_labelled, expect
from induce.mixture.family import Family, Mixture
from induce.mixture.gaussians import Restraint, uncorrelated
from induce.mixture.numbers import Numbers
from induce.mixture.rows import Rows

_MOST_TRAITS = 5
_NOTABLE = 0.25  # standard deviations of the column
_RARE = 0.02  # added to a category's variance, or any trace of a rare one would stand out
_LEAST_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True, eq=False)
class Profiles:
    """All but `sizes` are (clusters, columns), and NaN where a cluster has no value."""

    sizes: Floats
    typical: Floats  # the mean; or the category that is most unusually common
    spread: Floats  # the standard deviation; or that category's share of the cluster
    overall: Floats  # the mean of all rows; or that category's share of them
    contrast: Floats  # how far apart the cluster and all rows are, in standard deviations

    @classmethod
    def of(
        cls, rows: Rows, labels: Longs, k: int, n_categories: Ints, near: Floats, executor: Executor
    ) -> Self:
        """Sums are taken about `near`, (clusters, columns), so as to keep their digits."""
        numbers, named = np.flatnonzero(n_categories == 0), np.flatnonzero(n_categories).tolist()
        families: list[Family] = []
        if len(numbers):
            unit = np.ones(len(numbers))
            families = [
                uncorrelated(Numbers(numbers), "diag", near[:, numbers], unit, Restraint(unit))
            ]
        if named:
            maps = [np.arange(n_categories[j]) for j in named]
            layout = Levels.of(named, maps, [(0, 1)] * len(named))
            families.append(Categoricals(layout, *[np.broadcast_to(0.0, (layout.n_levels, k))] * 2))
        mixture = Mixture(np.ones(k), tuple(families))
        _, sizes, sums = expect(rows, mixture, executor, given=as_labelled(labels))
        figures = np.empty((4, *near.shape))
        with np.errstate(invalid="ignore", divide="ignore"):
            if len(numbers):
                figures[:, :, numbers] = _of_numbers(
                    sums[0][0][:, :, : len(numbers)], near[:, numbers]
                )
            for j, (a, b) in zip(
                named, pairwise(layout.level_starts) if named else (), strict=True
            ):
                figures[:, :, j] = _of_categories(sums[-1][0][a:b, :k])
        return cls(sizes, *figures)

    @classmethod
    def of_gaussians(cls, sizes: Floats, means: Floats, variances: Floats) -> Self:
        unit = np.maximum(sizes, 1e-300)[:, None] * np.ones(means.shape)
        return cls(sizes, *_of_numbers(np.array([unit, 0 * unit, unit * variances]), means))

    @property
    def shares(self) -> Floats:
        return np.asarray(self.sizes / self.sizes.sum())

    def traits(self, cluster: int) -> list[int]:
        """The columns that stand out most. If none does, the first that have values."""
        contrast = np.nan_to_num(self.contrast[cluster], nan=-1).round(9)
        order = np.argsort(-contrast, kind="stable")[:_MOST_TRAITS].tolist()
        return [j for j in order if contrast[j] >= _NOTABLE] or [
            j for j in order if contrast[j] >= 0
        ]

    def text(
        self,
        features: Sequence[Feature],
        units: Mapping[str, str],
        max_lines: int | None,
        noun: str = "cluster",
    ) -> str:
        headings: dict[int, str] = {}
        lines: list[list[str]] = []
        for c, share in enumerate(self.shares):
            traits = [self._trait(c, j, features[j], units) for j in self.traits(c)]
            if c and max_lines is not None and len(lines) + len(traits) + 2 * c + 3 > max_lines:
                rest = plural(len(self.sizes) - c, f"more {noun}")
                ending = [f"\n[{rest}, with {_percent(self.shares[c:].sum())} of the rows]"]
                break
            size = plural(round(self.sizes[c]), "row") if self.sizes.sum() > 1.5 else "by weight"
            heading = "\n" * bool(c) + f"{noun} {c}: {_percent(share)} ({size})\n"
            headings[len(lines)] = headings.get(len(lines), "") + heading
            lines += traits
        else:
            ending = []
        written = [line.rstrip() for line in table(lines, 4).split("\n")] if lines else []
        body = [headings.get(i, "") + line for i, line in enumerate([*written, ""])]
        return "\n".join(["\n".join(body).rstrip(), *ending])

    def _trait(self, c: int, j: int, feature: Feature, units: Mapping[str, str]) -> list[str]:
        typical, spread, overall = self.typical[c, j], self.spread[c, j], self.overall[c, j]
        name, alone = printable(feature.column), len(self.sizes) == 1
        if feature.categories is not None:
            category = value_of(feature, typical)
            own = f"{category[:37] + '...' if len(category) > 40 else category} in {spread:.0%}"
            return [name, "", own, "" if alone else f"overall {overall:.0%}"]
        words = ("earlier", "later") if feature.part else ("low", "high")
        word = words[int(typical > overall)] if self.contrast[c, j] >= _NOTABLE else ""
        if feature.part:
            unit, length = next(
                (p for p in _LEAST_UNITS.items() if spread >= p[1]), ("days", 86_400)
            )
            mean, usual = (value_of(feature, x // length * length) for x in (typical, overall))
            own = f"{mean} ± {spread / length:,.0f} {unit}" if spread else mean
        else:
            unit = units.get(feature.column, "")
            mean = _figure(typical, spread or _step_of(typical), unit)
            usual = _figure(overall, spread or abs(typical - overall) or _step_of(overall), unit)
            own = f"{mean} ± {_figure(spread, spread, unit)}" if spread else mean
        return [name, word, own, "" if alone else f"overall {usual}"]

    def to_json(self, features: Sequence[Feature]) -> list[dict[str, Any]]:
        def trait(c: int, j: int) -> dict[str, Any]:
            typical, spread = self.typical[c, j].item(), self.spread[c, j].item()
            own: dict[str, Any] = {"mean": typical, "sd": spread}
            if (categories := features[j].categories) is not None:
                own = {"category": categories[int(typical)], "share": spread}
            rest = {"overall": self.overall[c, j].item(), "contrast": self.contrast[c, j].item()}
            return {"column": features[j].column} | own | rest

        return [
            {"cluster": c, "share": share, "rows": self.sizes[c].item()}
            | {"traits": [trait(c, j) for j in self.traits(c)]}
            for c, share in enumerate(self.shares.tolist())
        ]

    @classmethod
    def from_state(cls, state: State, k: int, n_categories: Ints) -> Self:
        sizes = array_of(state, "sizes", np.float64, k)
        names = "typical", "spread", "overall", "contrast"
        figures = np.array([array_of(state, n, np.float64, k, len(n_categories)) for n in names])
        require((sizes >= 0).all() and 0 < sizes.sum() < math.inf, "a cluster has a bad size")
        require(np.isfinite(figures).all(axis=0) | np.isnan(figures[3]), "a profile is not finite")
        codes, named = figures[0], (n_categories > 0) & ~np.isnan(figures[3])
        require(((codes >= 0) & (codes < n_categories))[named], "no such category")
        return cls(sizes, *figures)


def check_text(format: str) -> None:
    if format != "text":
        raise InputError(
            f"This can be shown only as text, not as {shown(format)}. For rules, DOT or SQL, "
            "fit a tree to the clusters."
        )


def _of_numbers(moments: Floats, near: Floats) -> Floats:
    known, first, second = moments
    means, variances = (
        near + first / known,
        np.maximum(second / known - np.square(first / known), 0),
    )
    shares = known / known.sum(axis=0)
    first_mean = np.fmax.reduce(means)
    overall = first_mean + np.nansum(shares * (means - first_mean), axis=0)
    deviation = np.sqrt(np.nansum(shares * (variances + np.square(means - overall)), axis=0))
    contrast = abs(means - overall) / np.maximum(deviation, 1e-300)
    return np.array([means, np.sqrt(variances), np.broadcast_to(overall, means.shape), contrast])


def _of_categories(counts: Floats) -> Floats:
    """From (categories, clusters)."""
    shares, overall = counts / counts.sum(axis=0), counts.sum(axis=1)[:, None] / counts.sum()
    excess = (shares - overall) / np.sqrt(overall * (1 - overall) + _RARE)
    best = np.nan_to_num(excess + 1e-9 * shares).argmax(axis=0), np.arange(counts.shape[1])
    return np.array([best[0], shares[best], overall[best[0], 0], np.maximum(excess[best], 0)])


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 or not share else "under 0.1%"


def _step_of(number: float) -> float:
    """With which `_figure` writes one exact value, with no zeros to pad it."""
    digits, exponent = f"{number:.11e}".split("e")
    return min(2 * 10.0 ** (int(exponent) + 1 - len(digits.rstrip("0").partition(".")[2])), 20)


def _figure(number: float, step: float, unit: str) -> str:
    """To the second digit of `step`."""
    if unit == "%":
        number, step = 100 * number, 100 * step
    places = 1 - math.floor(math.log10(step)) if step > 0 else 0
    if places > 9 or abs(number) >= 1e15:
        digits = min(max(places + math.floor(math.log10(abs(number) or step)), 1), 15)
        written = f"{number:.{digits}e}"
    else:
        written = f"{round(number, max(places, 0)) + 0.0:,.{max(places, 0)}f}"
    if len(unit) == 1 and unicodedata.category(unit) == "Sc":
        return "-" * written.startswith("-") + unit + written.removeprefix("-")
    return written + ("%" if unit == "%" else f" {printable(unit)}" if unit else "")
