"""A closed road: its centre line, its widths, and where a point lies on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # It loads its parts when they are used, and most nodes use none.

from l2r_planner.core.errors import CircuitError
from l2r_planner.core.types import Floats
from l2r_planner.sim.smoothing import smoothed, turning_rad

SPACING_M = 1.0
MIN_POINTS = 8
LENGTH_RANGE_M = (100.0, 50_000.0)
WIDTH_RANGE_M = (3.0, 100.0)
MODEL_SCALE = 10.0  # F1TENTH circuits are real ones at 1:10.
_NOISY_TURNING = 1.1  # Over that of the smoothed line. Less noise does not move the limit.
_SEARCH = np.arange(-20, 21)  # Centre points either side of the last place; a step is under 8 m.


def chord_lengths(loop: Floats) -> Floats:
    """The distance from each point of a closed line to the next."""
    return np.hypot(*(np.roll(loop, -1, axis=0) - loop).T)


def curvature(loop: Floats) -> Floats:
    """Signed curvature in 1/m, positive left, of the circle through each point's neighbours."""
    before, after = loop - np.roll(loop, 1, axis=0), np.roll(loop, -1, axis=0) - loop
    cross = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
    return 2 * cross / (np.hypot(*before.T) * np.hypot(*after.T) * np.hypot(*(before + after).T))


def left_normals(loop: Floats) -> Floats:
    """Unit vectors to the left of a closed line."""
    along = np.roll(loop, -1, axis=0) - np.roll(loop, 1, axis=0)
    return np.column_stack([-along[:, 1], along[:, 0]]) / np.hypot(*along.T)[:, None]


@dataclass(frozen=True, eq=False)
class Circuit:
    """Evenly spaced centre points (n, 2) in driving order, and the road's reach to each side."""

    name: str
    centre: Floats
    left_m: Floats
    right_m: Floats
    scale: float = 1.0
    """Simulated metres per unit of the source file."""

    @classmethod
    def from_points(cls, name: str, centre: Floats, left_m: Floats, right_m: Floats) -> "Circuit":
        """Check, smooth and resample a centre line. A 1:10 circuit is brought to full size."""
        table = np.column_stack([centre, left_m, right_m])
        if not np.isfinite(table).all():
            raise CircuitError(f"{name} holds a value that is not a finite number")
        table = table[chord_lengths(table[:, :2]) > 1e-6]
        if len(table) < MIN_POINTS:
            raise CircuitError(
                f"{name} has {len(table)} distinct points; give {MIN_POINTS} or more"
            )
        is_model = np.median(table[:, 2] + table[:, 3]) < WIDTH_RANGE_M[0]
        scale = MODEL_SCALE if is_model else 1.0
        table = table * scale
        _check_size(name, table, chord_lengths(table[:, :2]))
        even = _resampled(table)
        smooth = smoothed(table)
        if smooth is not None and turning_rad(even) > _NOISY_TURNING * turning_rad(smooth):
            even = _resampled(smooth)
        circuit = cls(name, even[:, :2].copy(), even[:, 2].copy(), even[:, 3].copy(), scale)
        circuit._check_no_crossing()
        return circuit

    def __len__(self) -> int:
        return len(self.centre)

    @cached_property
    def length_m(self) -> float:
        return float(chord_lengths(self.centre).sum())

    @cached_property
    def spacing_m(self) -> float:
        return self.length_m / len(self)

    @cached_property
    def normals(self) -> Floats:
        return left_normals(self.centre)

    @cached_property
    def curvature(self) -> Floats:
        return curvature(self.centre)

    def index(self, station_m: float) -> int:
        """The centre point nearest to a distance along the lap."""
        return round(station_m / self.spacing_m) % len(self)

    def offset(self, left_m: Floats) -> Floats:
        """The line that runs `left_m` to the left of each centre point."""
        return self.centre + self.normals * left_m[:, None]

    def pose(self, station_m: float, left_m: float = 0.0) -> tuple[float, float, float]:
        """x, y and yaw of a car pointing along the road."""
        index = self.index(station_m)
        normal = self.normals[index]
        along = np.array([normal[1], -normal[0]])
        ahead_m = station_m - round(station_m / self.spacing_m) * self.spacing_m
        x, y = self.centre[index] + normal * left_m + along * ahead_m
        return float(x), float(y), float(np.arctan2(along[1], along[0]))

    def locate(self, points: Floats, near_m: float) -> tuple[Floats, Floats, Floats]:
        """For each of (n, 2) points: its station, offset to the left, and distance off the road.

        Stations go on from `near_m`, across the start line too. The search stays close to it, so
        the other leg of a hairpin is never taken for this one. On the road the last is negative.
        """
        steps = round(near_m / self.spacing_m) + _SEARCH
        gaps = points[:, None] - self.centre[steps % len(self)]
        nearest = (gaps * gaps).sum(axis=2).argmin(axis=1)
        index = steps[nearest] % len(self)
        gap, normal = gaps[np.arange(len(points)), nearest], self.normals[index]
        left_m = (gap * normal).sum(axis=1)
        ahead_m = gap[:, 0] * normal[:, 1] - gap[:, 1] * normal[:, 0]
        ahead_m /= np.maximum(1 - self.curvature[index] * left_m, 0.3)  # Inside lines are shorter.
        outside_m = np.maximum(left_m - self.left_m[index], -left_m - self.right_m[index])
        return steps[nearest] * self.spacing_m + ahead_m, left_m, outside_m

    def closest_approach(self, reach_m: float) -> int | None:
        """A centre point within `reach_m` of a part of the lap that is far from it by road."""
        pairs = scipy.spatial.KDTree(self.centre).query_pairs(reach_m, output_type="ndarray")
        apart = pairs[:, 1] - pairs[:, 0]
        distant = np.minimum(apart, len(self) - apart) * self.spacing_m > 3 * reach_m
        return int(pairs[distant, 0].min()) if distant.any() else None

    def _check_no_crossing(self) -> None:
        index = self.closest_approach(2 * SPACING_M)
        if index is not None:
            x, y = self.centre[index] / self.scale
            raise CircuitError(
                f"{self.name} crosses itself near x = {x:.1f}, y = {y:.1f}; the simulator is flat "
                "and has no bridges, so give one lap of a circuit that does not cross"
            )


def _resampled(table: Floats) -> Floats:
    """Rows of x, y and the widths, `SPACING_M` apart on a spline through the given ones."""
    knots = np.concatenate([[0.0], np.cumsum(chord_lengths(table[:, :2]))])
    closed = np.vstack([table, table[:1]])
    spline = scipy.interpolate.CubicSpline(knots, closed[:, :2], bc_type="periodic")
    count = round(knots[-1] / SPACING_M)
    fine = np.linspace(0, knots[-1], 4 * count + 1)
    arc = np.concatenate([[0.0], np.cumsum(chord_lengths(spline(fine))[:-1])])
    even = np.interp(np.linspace(0, arc[-1], count, endpoint=False), arc, fine)
    return np.column_stack([spline(even), *(np.interp(even, knots, w) for w in closed[:, 2:].T)])


def _check_size(name: str, table: Floats, chords: Floats) -> None:
    widths = table[:, 2] + table[:, 3]
    if table[:, 2:].min() < 0:
        raise CircuitError(f"{name} has a negative width; give the distance to each edge")
    for what, value, (low, high) in (
        ("lap", chords.sum(), LENGTH_RANGE_M),
        ("narrowest place", widths.min(), WIDTH_RANGE_M),
        ("widest place", widths.max(), WIDTH_RANGE_M),
    ):
        if not low <= value <= high:
            raise CircuitError(
                f"{name}: the {what} measures {value:.4g} m at full size, outside {low:g} to "
                f"{high:g} m; check that the columns are x, y, right width, left width, in metres"
            )
    if chords[-1] > max(3 * chords[:-1].max(), widths.max()):
        raise CircuitError(
            f"{name} is open: its last point is {chords[-1]:.0f} m from its first; give a whole lap"
        )
