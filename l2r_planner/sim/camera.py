"""A camera's geometry, and exact scan conversion of shapes on flat ground."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from l2r_planner.core.types import Floats, Mask, Pixels

SIGHT_M = 400.0


class Camera(NamedTuple):
    """A pinhole on the car. The defaults are the reference camera's."""

    columns: int = 512
    rows: int = 384
    fov_deg: float = 90.0
    ahead_m: float = 2.1
    left_m: float = 0.0
    height_m: float = 1.05
    yaw_rad: float = 0.0
    pitch_rad: float = 0.0
    axis: float = 0.5
    """The row of the optical axis, as a share of the height: the horizon of a level camera."""
    bonnet: float = 0.8
    """Where the ground ends and the car begins, likewise."""

    @property
    def focal_px(self) -> float:
        return round(self.columns / 2 / math.tan(math.radians(self.fov_deg) / 2), 9)

    @property
    def bonnet_row(self) -> int:
        return round(self.bonnet * self.rows)


FRONT = Camera()


class Viewpoint(NamedTuple):
    """The car's centre and yaw, and its pitch, positive down."""

    x_m: float
    y_m: float
    yaw_rad: float
    pitch_rad: float = 0.0
    camera: Camera = FRONT

    @property
    def camera_xy(self) -> tuple[float, float]:
        cos, sin, camera = math.cos(self.yaw_rad), math.sin(self.yaw_rad), self.camera
        return (
            self.x_m + camera.ahead_m * cos - camera.left_m * sin,
            self.y_m + camera.ahead_m * sin + camera.left_m * cos,
        )

    @property
    def bearing_rad(self) -> float:
        return self.yaw_rad + self.camera.yaw_rad

    @property
    def dip_rad(self) -> float:
        return self.pitch_rad + self.camera.pitch_rad

    def row_of(self, ahead_m: float) -> float:
        """The image row, in pixels from the top edge, of the ground this far ahead."""
        camera = self.camera
        below_rad = max(math.atan2(camera.height_m, ahead_m) - self.dip_rad, -1.5)
        return camera.axis * camera.rows + camera.focal_px * math.tan(below_rad)

    @property
    def first_ground_row(self) -> int:
        return min(max(math.ceil(self.row_of(SIGHT_M) - 0.5), 0), self.camera.bonnet_row - 1)

    def ground_from_pixel(self) -> Floats:
        """The homography from (column, row below `first_ground_row`, 1) to the circuit's x, y."""
        sin, cos, camera = math.sin(self.dip_rad), math.cos(self.dip_rad), self.camera
        top, height_m = self.first_ground_row + 0.5 - camera.axis * camera.rows, camera.height_m
        rays = np.array([[1, 0, 0.5 - camera.columns / 2], [0, 1, top], [0, 0, camera.focal_px]])
        ground = np.array([[0, -sin, cos], [-1, 0, 0], [0, cos / height_m, sin / height_m]])
        sin, cos = math.sin(self.bearing_rad), math.cos(self.bearing_rad)
        x, y = self.camera_xy
        return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]]) @ ground @ rays


class GroundPainter:
    """Paints layers of closed polygons, later layers over earlier ones.

    Each image row sees one straight line on the ground. The places where polygon sides cross those
    lines split the image into runs of one layer, so the work follows the crossings, not the pixels.
    """

    def __init__(self, layers: Sequence[Sequence[Floats]]) -> None:
        """A layer covers what its polygons (n, 2) wind round counter-clockwise."""
        loops = [
            (n, np.vstack([loop, loop[:1]])) for n, layer in enumerate(layers) for loop in layer
        ]
        points = np.concatenate([loop for _, loop in loops])
        self._origin = points.mean(axis=0)  # Keeps single precision exact on surveyed coordinates.
        self._x, self._y = np.ascontiguousarray((points - self._origin).T, np.float32)
        self._layer = np.concatenate([np.full(len(loop), n) for n, loop in loops])
        self._starts_side = np.ones(len(points), bool)
        self._starts_side[np.cumsum([len(loop) for _, loop in loops]) - 1] = False
        self._labels = np.arange(1, len(layers) + 1, dtype=np.uint8)[:, None]

    def mask(self, view: Viewpoint, least: int = 1) -> Mask:
        """Over the whole frame: true where the label is `least` or more."""
        mask = np.zeros((view.camera.rows, view.camera.columns), bool)
        mask[view.first_ground_row : view.camera.bonnet_row] = self.paint(view) >= least
        return mask

    def paint(self, view: Viewpoint) -> Pixels:
        """Rows from `view.first_ground_row` to the bonnet: 0 where bare, else layer + 1."""
        camera, width, focal_px = view.camera, view.camera.columns, view.camera.focal_px
        rows = np.arange(view.first_ground_row, camera.bonnet_row)
        down = (rows + 0.5 - camera.axis * camera.rows) / focal_px
        sin, cos = math.sin(view.dip_rad), math.cos(view.dip_rad)
        depth_m = camera.height_m / (sin + down * cos)
        row_ahead_m = depth_m * (cos - down * sin)

        x0, y0 = (float(value) for value in view.camera_xy - self._origin)
        sin, cos = math.sin(view.bearing_rad), math.cos(view.bearing_rad)
        ahead = self._x * cos + self._y * sin - (x0 * cos + y0 * sin)
        seen = np.clip(ahead, float(row_ahead_m[-1]) - 1, SIGHT_M + 1)
        side = np.flatnonzero((seen[:-1] != seen[1:]) & self._starts_side[:-1])
        first, last = (np.searchsorted(-row_ahead_m, -ahead[end]) for end in (side, side + 1))

        counts = np.abs(last - first)
        row = np.repeat(np.minimum(first, last) + counts - counts.cumsum(), counts)
        row += np.arange(len(row))
        turn, side = np.repeat(np.sign(last - first), counts), np.repeat(side, counts)
        share = (row_ahead_m[row] - ahead[side]) / (ahead[side + 1] - ahead[side])
        x = self._x[side] + share * (self._x[side + 1] - self._x[side]) - x0
        y = self._y[side] + share * (self._y[side + 1] - self._y[side]) - y0
        column = width / 2 - focal_px * (y * cos - x * sin) / depth_m[row]
        pixel = row * width + np.clip(np.rint(column), 0, width).astype(int)

        order = pixel.argsort()
        winding = np.zeros((len(self._labels), len(order) + 1), np.int16)
        winding[self._layer[side[order]], np.arange(1, len(order) + 1)] = turn[order]
        labels = ((winding.cumsum(axis=1) > 0) * self._labels).max(axis=0)
        runs = np.diff(np.concatenate([[0], pixel[order], [len(down) * width]]))
        return np.asarray(np.repeat(labels, runs).reshape(len(down), width))
