"""A camera's mount and optics, measured from how the road's edges move with the odometry.

An edge that is seen ahead must be where it is seen again once the car has driven up to it. Only
the true height, lead, angle of view and horizon make that so in every bend.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from l2r_planner.core.config import Config, ViewConfig
from l2r_planner.core.episode import Episode
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.road import stations_m
from l2r_planner.core.types import Floats, Points
from l2r_planner.learning.survey import dead_reckon
from l2r_planner.memory.car_model import CarModel, fit_car
from l2r_planner.perception import outline
from l2r_planner.perception.horizon import COLUMNS, ROWS_PX, focal_px

_FIRST_ROW = 14  # Farther rows move too much with the car's pitch.
_ROWS_PX = ROWS_PX[_FIRST_ROW:]
_NEAREST_HORIZON_PX, _BORDER_PX = 6.0, 24
_APART_M, _MOST_PAIRS, _LEAST_PAIRS = (5.0, 12.0), 1200, 60
_NOISE_PX, _PITCH_PX, _LEAST_EDGES = 1.0, 1.5, 4
_MOST_ERROR_SHARE, _MOST_ERROR_M, _MOST_MISS_PX = 0.04, 0.5, 2.5
_OTHER_CAMERA_SHARE = 0.2
_STARTS_M, _FOLDS = (0.4, 1.2, 3.0), 4
_ROUNDS, _NUDGE = 15, 0.02


class Mount(NamedTuple):
    height_m: float
    ahead_m: float
    focal_px: float
    lift_px: float
    """How far the horizon stands above the row at which the masks were cut to have it."""
    yaw_rad: float

    @property
    def fov_deg(self) -> float:
        return math.degrees(2 * math.atan2(COLUMNS / 2, self.focal_px))


class Measurement(NamedTuple):
    mount: Mount
    error: Mount
    """The standard error of each, from leaving out a part of the drive at a time."""
    miss_px: float
    """The median distance between an edge and where it was foreseen."""

    @property
    def is_reliable(self) -> bool:
        mount, error = self.mount, self.error
        shares = (error.height_m / mount.height_m, error.focal_px / mount.focal_px)
        is_steady = max(shares) < _MOST_ERROR_SHARE and error.ahead_m < _MOST_ERROR_M
        return is_steady and self.miss_px < _MOST_MISS_PX


class _Pairs(NamedTuple):
    """Two frames of one drive, and the car's move between them in the first one's plane."""

    before: Floats
    after: Floats
    moves_m: Points
    turns_rad: Floats


def measure_mount(
    episodes: Sequence[Episode], config: Config, known: Collection[str] = ()
) -> Measurement | None:
    """The fields of `Mount` in `known` stay as configured. None if there is too little road."""
    car, view = fit_car(episodes, CarModel(config.racing.wheelbase_m)), config.view
    found = [each for episode in episodes if (each := _pairs(episode, car))]
    if sum(len(each.before) for each in found) < _LEAST_PAIRS:
        return None
    pairs = _Pairs(*map(np.concatenate, zip(*found, strict=True)))
    pairs = _some(pairs, np.arange(0, len(pairs.before), len(pairs.before) // _MOST_PAIRS + 1))
    guess = Mount(view.height_m, view.ahead_m, focal_px(view), 0.0, 0.0)
    if "lift_px" not in known:
        guess = guess._replace(lift_px=_vanishing_lift_px(pairs))
    free = np.array([name not in known for name in Mount._fields])
    starts = [guess._replace(height_m=h) for h in _STARTS_M] if free[0] else [guess]
    best, miss_px = min((_fitted(pairs, each, free) for each in starts), key=lambda fit: fit[1])
    if not math.isfinite(miss_px):
        return None
    folds = np.arange(len(pairs.before)) * _FOLDS // len(pairs.before)
    others, left = zip(
        *(_fitted(_some(pairs, folds != n), best, free) for n in range(_FOLDS)), strict=True
    )
    error = Mount(*(np.std(others, axis=0) * math.sqrt(_FOLDS - 1)).tolist())
    return Measurement(best, error, max(left))


def check_same_camera(found: Measurement | None, view: ViewConfig, owner: str, remedy: str) -> None:
    """A racing run has one camera, and would misjudge every road that another one saw."""
    if not (found and found.is_reliable):
        return
    mount = found.mount
    ratios = (mount.height_m / view.height_m, mount.focal_px / focal_px(view))
    if max(abs(each - 1) for each in ratios) > _OTHER_CAMERA_SHARE:
        raise DatasetError(
            f"the logs' camera is {mount.height_m:.2f} m high and sees {mount.fov_deg:.0f} degrees "
            f"across, and that of {owner} {view.height_m:g} m and {view.fov_deg:.0f}; {remedy}"
        )


def _pairs(episode: Episode, car: CarModel) -> _Pairs | None:
    places, yaws = dead_reckon(episode.odometry, car.sideways_mps(episode), episode.spans_s)
    along_m = stations_m(places)
    first = np.arange(len(episode))
    later = np.searchsorted(along_m, along_m + np.resize(_APART_M, len(episode)))
    usable = (later < len(episode)) & (np.gradient(along_m) > 0.1 if len(episode) > 1 else False)
    first, later = first[usable], later[usable]
    if not len(first):
        return None
    edges = np.array([outline.trace(mask)[_FIRST_ROW:] for mask in episode.masks()])
    edges[np.abs(edges) > outline.BORDER_PX - _BORDER_PX] = np.nan
    moves_m = (places[later] - places[first]) * np.exp(-1j * yaws[first])
    return _Pairs(edges[first], edges[later], moves_m, yaws[later] - yaws[first])


def _some(pairs: _Pairs, chosen: np.ndarray) -> _Pairs:
    return _Pairs._make(part[chosen] for part in pairs)


def _vanishing_lift_px(pairs: _Pairs) -> float:
    """On a straight, the road's width in the picture falls to nothing at the horizon."""
    widths = pairs.before[..., 0] - pairs.before[..., 1]
    growth = np.diff(widths, axis=1) / np.diff(_ROWS_PX)
    straight = np.abs(pairs.turns_rad) <= np.median(np.abs(pairs.turns_rad))
    usable = straight[:, None] & (growth > 0)
    lifts = (widths[:, 1:] / np.where(usable, growth, 1) - _ROWS_PX[1:])[usable]
    return float(np.median(lifts)) if len(lifts) else 0.0


def _misses_px(pairs: _Pairs, mount: Mount, pitches_px: Floats) -> Floats:
    """How far left of its place in the later frame each edge is foreseen; NaN if it is unseen.

    (pairs, edges), in the first frame's pixels. `pitches_px` lift each of a pair's horizons.
    """
    first_px, later_px = (mount.lift_px + pitches_px).T[..., None, None]
    below_px = _ROWS_PX[:, None] + first_px
    below_px[:, _ROWS_PX + mount.lift_px < _NEAREST_HORIZON_PX] = np.nan
    facing, turns = np.exp(1j * mount.yaw_rad), np.exp(-1j * pairs.turns_rad)[:, None, None]
    seen = (mount.focal_px + 1j * pairs.before) * (mount.height_m / below_px) * facing
    again = (seen + mount.ahead_m - pairs.moves_m[:, None, None]) * turns - mount.ahead_m
    again *= facing.conj()
    row_px = mount.height_m * mount.focal_px / np.where(again.real > 0, again.real, np.nan)
    rows = np.interp(row_px - later_px, _ROWS_PX, np.arange(len(_ROWS_PX)), np.nan, np.nan)
    above = np.nan_to_num(rows).astype(int).clip(max=len(_ROWS_PX) - 2)
    far, near = (np.take_along_axis(pairs.after, above + step, axis=1) for step in (0, 1))
    edge_px = far + (rows - above) * (near - far)
    misses = (again.imag / mount.height_m - edge_px / row_px) * below_px
    return np.asarray(misses.reshape(len(misses), -1))


def _fitted(pairs: _Pairs, start: Mount, free: np.ndarray) -> tuple[Mount, float]:
    """Gauss-Newton with robust weights, and the median miss that is left.

    The car pitches, so each pair has two unknowns of its own, which are solved for apart.
    """
    values, pitches_px, miss_px = np.array(start), np.zeros((len(pairs.before), 2)), math.inf
    for _ in range(_ROUNDS):
        units = np.array([values[0] / 5, 1.0, values[2] / 5, 4.0, 0.05])
        misses = _misses_px(pairs, Mount(*values), pitches_px)
        nudged = [(values + _NUDGE * each, pitches_px) for each in np.diag(units)[free]]
        nudged += [(values, pitches_px + _NUDGE * each) for each in np.eye(2)]
        slopes = np.stack([_misses_px(pairs, Mount(*v), p) - misses for v, p in nudged], axis=-1)
        seen = np.asarray(np.isfinite(slopes).all(axis=-1))
        if seen.sum() < _LEAST_EDGES * _LEAST_PAIRS:
            return start, math.inf
        miss_px = float(np.median(np.abs(misses[seen])))
        misses, slopes = np.nan_to_num(misses), np.where(seen[..., None], slopes / _NUDGE, 0)
        trust = 1 / (max(2 * miss_px, _NOISE_PX) ** 2 + misses**2)  # A mask may take in run-off.
        normal = np.einsum("pei,pej->pij", slopes * trust[..., None], slopes)
        pull = -np.einsum("pei,pe->pi", slopes, trust * misses)
        own = np.linalg.inv(normal[:, -2:, -2:] + np.eye(2) / _PITCH_PX**2)
        own_pull, link = pull[:, -2:] - pitches_px / _PITCH_PX**2, normal[:, :-2, -2:]
        shared = (normal[:, :-2, :-2] - link @ own @ link.transpose(0, 2, 1)).sum(axis=0)
        shared_pull = (pull[:, :-2] - (link @ own @ own_pull[..., None])[..., 0]).sum(axis=0)
        step = np.linalg.lstsq(shared, shared_pull, rcond=1e-9)[0]
        step /= max(float(np.abs(step).max()), 1)
        values[free] += units[free] * step
        pitches_px += (own @ (own_pull - step @ link)[..., None])[..., 0].clip(-1, 1)
    return Mount(*values.tolist()), miss_px
