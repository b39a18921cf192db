"""The reference camera's geometry, and exact scan conversion of shapes on flat ground."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from l2r_planner.core.types import Floats, Pixels

WIDTH, HEIGHT = 512, 384
FOCAL_PX = WIDTH / 2  # 90 degrees across.
AHEAD_M, HEIGHT_M = 2.1, 1.05
BONNET_ROW = round(0.8 * HEIGHT)
SIGHT_M = 400.0


class Viewpoint(NamedTuple):
    """The car's centre and yaw, and the camera's pitch, positive down."""

    x_m: float
    y_m: float
    yaw_rad: float
    pitch_rad: float = 0.0

    @property
    def camera_xy(self) -> tuple[float, float]:
        return (
            self.x_m + AHEAD_M * math.cos(self.yaw_rad),
            self.y_m + AHEAD_M * math.sin(self.yaw_rad),
        )

    def row_of(self, ahead_m: float) -> float:
        """The image row, in pixels from the top edge, of the ground this far ahead."""
        return HEIGHT / 2 + FOCAL_PX * math.tan(math.atan2(HEIGHT_M, ahead_m) - self.pitch_rad)

    @property
    def first_ground_row(self) -> int:
        return math.ceil(self.row_of(SIGHT_M) - 0.5)

    def ground_from_pixel(self) -> Floats:
        """The homography from (column, row below `first_ground_row`, 1) to the circuit's x, y."""
        sin, cos = math.sin(self.pitch_rad), math.cos(self.pitch_rad)
        top = self.first_ground_row + 0.5 - HEIGHT / 2
        rays = np.array([[1, 0, 0.5 - WIDTH / 2], [0, 1, top], [0, 0, FOCAL_PX]])
        ground = np.array([[0, -sin, cos], [-1, 0, 0], [0, cos / HEIGHT_M, sin / HEIGHT_M]])
        sin, cos = math.sin(self.yaw_rad), math.cos(self.yaw_rad)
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

    def paint(self, view: Viewpoint) -> Pixels:
        """Rows from `view.first_ground_row` to the bonnet: 0 where bare, else layer + 1."""
        down = (np.arange(view.first_ground_row, BONNET_ROW) + 0.5 - HEIGHT / 2) / FOCAL_PX
        sin, cos = math.sin(view.pitch_rad), math.cos(view.pitch_rad)
        depth_m = HEIGHT_M / (sin + down * cos)
        row_ahead_m = depth_m * (cos - down * sin)

        x0, y0 = (float(value) for value in view.camera_xy - self._origin)
        sin, cos = math.sin(view.yaw_rad), math.cos(view.yaw_rad)
        ahead = self._x * cos + self._y * sin - (x0 * cos + y0 * sin)
        seen = np.clip(ahead, 0, SIGHT_M + 1)
        side = np.flatnonzero((seen[:-1] != seen[1:]) & self._starts_side[:-1])
        first, last = (np.searchsorted(-row_ahead_m, -ahead[end]) for end in (side, side + 1))

        counts = np.abs(last - first)
        row = np.repeat(np.minimum(first, last) + counts - counts.cumsum(), counts)
        row += np.arange(len(row))
        turn, side = np.repeat(np.sign(last - first), counts), np.repeat(side, counts)
        share = (row_ahead_m[row] - ahead[side]) / (ahead[side + 1] - ahead[side])
        x = self._x[side] + share * (self._x[side + 1] - self._x[side]) - x0
        y = self._y[side] + share * (self._y[side + 1] - self._y[side]) - y0
        column = WIDTH / 2 - FOCAL_PX * (y * cos - x * sin) / depth_m[row]
        pixel = row * WIDTH + np.clip(np.rint(column), 0, WIDTH).astype(int)

        order = pixel.argsort()
        winding = np.zeros((len(self._labels), len(order) + 1), np.int16)
        winding[self._layer[side[order]], np.arange(1, len(order) + 1)] = turn[order]
        labels = ((winding.cumsum(axis=1) > 0) * self._labels).max(axis=0)
        runs = np.diff(np.concatenate([[0], pixel[order], [len(down) * WIDTH]]))
        return np.asarray(np.repeat(labels, runs).reshape(len(down), WIDTH))
