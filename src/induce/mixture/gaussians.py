"""The Gaussian family: independent columns (diag, spherical) or correlated ones (full, tied)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.errors import InputError
from induce.core.simd import LANES, padded
from induce.core.state import State, array_of, require
from induce.mixture import diagonal, gaps, triangular
from induce.mixture.cholesky import covariances_of, roots_of
from induce.mixture.family import Mixture, Size, Sums
from induce.mixture.numbers import LARGEST, Numbers, Tile
from induce.mixture.room import reused

Shape = Literal["full", "tied", "diag", "spherical"]
SHAPES: tuple[Shape, ...] = get_args(Shape)
MOST_COVARIANCES = 1 << 27  # numbers, in all the matrices together

_LOG_TAU = math.log(math.tau)
_LEAST_VARIANCE = 1e-250
_NO_FILLS = np.zeros((0, 0))


class Restraint(NamedTuple):
    """What keeps a covariance from collapsing."""

    floor: Floats  # added to each column's variance
    pooling: float = 0.0  # rows' worth of the pooled covariance, added to each component
    # The floor stands for noise in the rows, and densities are expected over that noise. A
    # component then gains nothing by being narrower than the noise.
    noisy: bool = False

    def pooling_for(self, counts: Floats) -> Floats:
        """It fades once a component has rows enough of its own, so that a tight one stays tight."""
        return np.asarray(self.pooling / (1 + np.square(counts / (8 * self.pooling or 1))))


@dataclass(frozen=True, eq=False)
class Gaussians:
    layout: Numbers
    shape: Shape
    centres: Floats  # (components, layout.width): the means, padded with zeros
    spreads: Floats  # (components, d) variances; or (components, d, d), and (1, d, d) if tied
    restraint: Restraint

    @property
    def d(self) -> int:
        return len(self.layout.columns)

    @property
    def means(self) -> Floats:
        return self.centres[:, : self.d]

    @property
    def variances(self) -> Floats:
        """(components, d)"""
        each = self.spreads if self.spreads.ndim == 2 else self.spreads.diagonal(axis1=1, axis2=2)
        return np.broadcast_to(each, self.means.shape)

    @property
    def covariances(self) -> Floats:
        """In scikit-learn's form for the shape."""
        return self._in_form(self.spreads)

    def _in_form(self, each: Floats) -> Floats:
        forms: dict[str, Any] = {"tied": np.s_[0], "spherical": np.s_[:, 0]}
        return np.array(each[forms.get(self.shape, np.s_[:])])

    def _refuse_collapse(self) -> None:
        if not self.restraint.floor.all():
            raise InputError(
                "A component has an ill-defined empirical covariance: its rows are too few, or "
                "lie on a plane. Raise reg_covar above 0, or ask for fewer components."
            )

    def _moved(self, shifts: Floats, spreads: Floats) -> Self:
        return type(self)(self.layout, self.shape, self.centres + shifts, spreads, self.restraint)

    def taking(self, components: Longs) -> Self:
        spreads = self.spreads if self.shape == "tied" else self.spreads[components]
        return replace(self, centres=self.centres[components], spreads=spreads)

    def unrestrained(self) -> Self:
        """With the plain Gaussian density, as it is reported."""
        return replace(self, restraint=Restraint(self.restraint.floor))

    def to_state(self) -> State:
        state = {"shape": self.shape, "columns": self.layout.columns, "means": self.means.copy()}
        return state | {"covariances": self.covariances}


def _lists(table: Floats) -> tuple[Longs, Floats]:
    """Room for `posterior.members`."""
    n = len(table) * LANES
    return reused("listed", n).view(np.int64), reused("shares", n)


class Independent(Gaussians):
    def size(self, k: int) -> Size:
        return Size(k * (self.d + (self.d if self.shape == "diag" else 1)), self.d * (2 + 0.8 * k))

    @property
    def log_peaks(self) -> Floats:
        """Each component's log density at its mean."""
        return self._terms[2]

    @property
    def precisions(self) -> Floats:
        return self._in_form(1 / self.spreads)

    @cached_property
    def precisions_cholesky(self) -> Floats:
        return np.sqrt(self.precisions)

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, Floats]:
        """The precisions, the constant for each column, and the sum of those."""
        precisions = 1 / self.spreads
        constants = np.log(precisions) - _LOG_TAU
        if self.restraint.noisy:
            constants -= precisions * self.restraint.floor
        constants *= 0.5
        return precisions, constants, constants.sum(axis=1)

    def add_log_densities(self, tile: Tile, table: Floats) -> None:
        precisions, each, summed = self._terms
        if len(tile.gaps.rows):
            diagonal.add_known_distances(tile.panels, self.centres, precisions, each, table)
        else:
            diagonal.add_distances(tile.panels, self.centres, precisions, summed, table)

    def no_sums(self) -> Sums:
        return (np.zeros((3, *self.centres.shape)),)

    def accumulate(self, tile: Tile, table: Floats, sums: Sums, notes: None) -> None:
        has_gaps = len(tile.gaps.rows) > 0
        diagonal.add_moments(tile.rows, has_gaps, self.centres, table, *_lists(table), sums[0])

    def maximised(self, counts: Floats, sums: Sums) -> Self:
        """A column of which a component saw nothing stays as it was."""
        known, first, second = sums[0]
        shifts = first / np.maximum(known, 1e-300)
        squares, known = np.maximum(second - first * shifts, 0)[:, : self.d], known[:, : self.d]
        if self.shape == "spherical":
            squares, known = (a.sum(axis=1, keepdims=True) for a in (squares, known))
        if self.restraint.pooling:
            pooling = self.restraint.pooling_for(known)
            squares = squares + squares.sum(axis=0) * (pooling / (known.sum(axis=0) + 1e-300))
            known = known + pooling
        variances = squares / np.maximum(known, 1e-300) + self.restraint.floor
        variances = np.where(known > 0, variances, self.spreads)
        if variances.min() < _LEAST_VARIANCE:
            self._refuse_collapse()
        return self._moved(shifts, np.maximum(variances, _LEAST_VARIANCE))


class Centroids(Independent):
    """For k-means: the log density is minus half the squared distance."""

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, Floats]:
        return self.spreads, np.zeros_like(self.spreads), np.zeros(len(self.spreads))

    def maximised(self, counts: Floats, sums: Sums) -> Self:
        known, first, _ = sums[0]
        return self._moved(first / np.maximum(known, 1e-300), self.spreads)


class Correlated(Gaussians):
    def __init__(self, *fields: Any, **named: Any) -> None:
        super().__init__(*fields, **named)
        self.roots, log_dets, definite = roots_of(self.spreads, self.layout.width)
        if not definite:
            self._refuse_collapse()
        constants = log_dets - 0.5 * self.d * _LOG_TAU
        if self.restraint.noisy:
            roots = self.roots[:, :, : self.d]
            constants -= 0.5 * np.einsum("cij,cij,j->c", roots, roots, self.restraint.floor)
        self.log_peaks = constants.repeat(len(self.centres) // len(constants))

    def size(self, k: int) -> Size:
        d, matrices = self.d, k if self.shape == "full" else 1
        products = matrices + min(k, 3)  # a row has a share in only a few components
        cycles = d * (2 + k) + products * (d + 4) ** 2 / 12
        return Size(k * d + matrices * d * (d + 1) // 2, cycles, matrices * d**3 / 8)

    @property
    def precisions(self) -> Floats:
        return self._in_form(self._precisions)

    @cached_property
    def precisions_cholesky(self) -> Floats:
        return self._in_form(self.roots[:, : self.d, : self.d].transpose(0, 2, 1))

    @cached_property
    def _precisions(self) -> Floats:
        return gram(self.roots[:, : self.d, : self.d])

    @cached_property
    def _whitened(self) -> tuple[Floats, Floats]:
        """The means, and unit precisions."""
        means = np.einsum("ij,cj->ci", self.roots[0], self.centres - self.centres[0])
        return np.ascontiguousarray(means), np.ones(self.means.shape)

    @cached_property
    def _abreast(self) -> tuple[Floats, Floats]:
        """The means and the precisions, as `gaps` takes them."""
        k = len(self.centres)
        own = np.minimum(np.arange(padded(k)), k - 1).reshape(-1, LANES)
        precisions = self._precisions[np.minimum(own, len(self.roots) - 1)]
        means = self.means[own].transpose(0, 2, 1)
        return np.ascontiguousarray(means), np.ascontiguousarray(precisions.transpose(0, 2, 3, 1))

    def _room_for_gaps(self) -> tuple[Floats, Floats]:
        return reused("inverse", self.d + 1, self.d, LANES), reused("z", self.d, LANES)

    def _fills(self, tile: Tile, table: Floats) -> Floats:
        starts, _, columns = tile.gaps
        if not len(columns):
            return _NO_FILLS
        fills = reused("fills", len(columns), padded(len(self.centres)))
        room = self._room_for_gaps()
        gaps.fill_gaps(tile.rows, starts, columns, *self._abreast, *room, fills, table)
        return fills

    def add_log_densities(self, tile: Tile, table: Floats) -> Floats:
        fills, z = self._fills(tile, table), reused("z", self.d, LANES)
        model = self.d, self.centres, self.roots
        if len(self.roots) < len(self.centres) and not len(fills):
            triangular.whiten(tile.panels, *model, z, out := reused("white", *tile.panels.shape))
            diagonal.add_distances(out, *self._whitened, self.log_peaks, table)
        else:
            triangular.add_mahalanobis(
                tile.panels, *model, self.log_peaks, *tile.gaps, fills, z, table
            )
        return fills

    def no_sums(self) -> Sums:
        return np.zeros(self.centres.shape), np.zeros(self.roots.shape)

    def accumulate(self, tile: Tile, table: Floats, sums: Sums, notes: Floats | None) -> None:
        starts, _, columns = tile.gaps
        fills = self._fills(tile, reused("unread", *table.shape)) if notes is None else notes
        chunk = reused("chunk", 2, self.layout.width // LANES, triangular.CHUNK, LANES)
        triangular.add_scatters(
            tile.rows,
            self.d,
            self.centres,
            table,
            starts,
            columns,
            fills,
            *_lists(table),
            chunk,
            *sums,
        )
        if len(columns):
            precisions = self._abreast[1]
            doubts = np.zeros(precisions.shape)
            gaps.add_doubts(starts, columns, precisions, table, *self._room_for_gaps(), doubts)
            each = doubts.transpose(0, 3, 1, 2).reshape(-1, self.d, self.d)[: len(self.centres)]
            sums[1][:, : self.d, : self.d] += each.sum(axis=0) if self.shape == "tied" else each

    def maximised(self, counts: Floats, sums: Sums) -> Self:
        shifts, covariances = sums[0] / counts[:, None], np.zeros(self.spreads.shape)
        floor, pooling = self.restraint.floor, self.restraint.pooling_for(counts)
        covariances_of(counts, shifts, sums[1], pooling, floor, covariances)
        return self._moved(shifts, covariances)


AnyGaussians = Independent | Correlated


def gram(roots: Floats) -> Floats:
    """root' root, for each. BLAS would start threads of its own on a large one."""
    if roots.shape[1] <= 64:
        return np.asarray(roots.transpose(0, 2, 1) @ roots)
    from induce.core.blas import one_blas_thread

    with one_blas_thread():
        return np.asarray(roots.transpose(0, 2, 1) @ roots)


def centres_of(layout: Numbers, means: Floats) -> Floats:
    centres = np.zeros((len(means), layout.width))
    centres[:, : means.shape[1]] = means
    return centres


def numbers_of(mixture: Mixture) -> AnyGaussians:
    """A mixture's Gaussians, which come first."""
    family = mixture.families[0]
    assert isinstance(family, AnyGaussians)
    return family


def form_of(shape: Shape, k: int, d: int) -> tuple[int, ...]:
    return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[shape]


def check_size(shape: Shape, k: int, d: int) -> None:
    if math.prod(form_of(shape, k, d)) > MOST_COVARIANCES:
        raise InputError(
            f"{shape} covariances for {k:,} components of {d:,} columns would hold more than "
            f"{MOST_COVARIANCES:,} numbers. Use the covariance type diag, or fewer columns."
        )


def gaussians(
    layout: Numbers, shape: Shape, means: Floats, covariances: Floats, restraint: Restraint
) -> AnyGaussians:
    """From covariances in scikit-learn's form."""
    centres, (k, d) = centres_of(layout, means), means.shape
    if shape in ("full", "tied"):
        spreads = np.array(covariances.reshape(-1, d, d), np.float64, order="C")
        return Correlated(layout, shape, centres, spreads, restraint)
    spreads = np.array(np.broadcast_to(covariances.reshape(k, -1), (k, d)), np.float64, order="C")
    return Independent(layout, shape, centres, spreads, restraint)


def uncorrelated(
    layout: Numbers, shape: Shape, means: Floats, variances: Floats, restraint: Restraint
) -> AnyGaussians:
    """Components of any shape that all have these variances, one a column."""
    k, d = means.shape
    check_size(shape, k, d)
    one = np.diag(variances) if shape in ("full", "tied") else variances
    one = one.mean() if shape == "spherical" else one
    return gaussians(layout, shape, means, np.broadcast_to(one, form_of(shape, k, d)), restraint)


def gaussians_from_state(state: State, k: int, n_columns: int) -> AnyGaussians:
    columns, shape = array_of(state, "columns", np.int64, None), state["shape"]
    require(shape in SHAPES, "unknown covariance type")
    require(len(columns) and columns[0] >= 0 and columns[-1] < n_columns, "no such column")
    require(np.diff(columns) > 0, "the columns are out of order")
    means = array_of(state, "means", np.float64, k, d := len(columns))
    covariances = array_of(state, "covariances", np.float64, *form_of(shape, k, d))
    require(abs(means) <= 2 * LARGEST, "a mean is out of range")
    require(np.isfinite(covariances), "a covariance is not finite")
    family = gaussians(Numbers(columns), shape, means, covariances, Restraint(np.ones(d)))
    require(family.variances >= _LEAST_VARIANCE, "a variance is not above 0")
    require(np.allclose(family.covariances, covariances, 1e-9, 0), "a covariance is not definite")
    return family
