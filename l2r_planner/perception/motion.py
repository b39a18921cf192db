"""The car's own motion, from the optical flow between two frames."""

import math
from collections import deque
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from l2r_planner.core.config import ViewConfig
from l2r_planner.core.types import MAX_GAP_S, Floats, Mask, Pixels

_COLUMNS, _WINDOW_PX, _LEAST_TEXTURE = 192, 11, 1e-4
_GRID_COLUMNS, _GROUND_ROWS, _SKY_ROWS = 12, 8, 3
_INLIER_PX, _LEAST_INLIERS, _PLENTY_INLIERS, _TRIES = 0.6, 24, 64, 40
_FROZEN_PX, _STANDING_PX, _STANDING_HEIGHTS = 0.1, 0.6, 0.008
_HISTORY_S, _THUMBNAIL, _REPEAT_SHARE = 10.0, (32, 24), 0.3


class Motion(NamedTuple):
    """Since the frame before. A rate is None where the picture does not show it."""

    span_s: float
    heights_per_s: float | None = None
    """The speed over the camera's height, as one camera cannot tell the two apart."""
    yaw_rate_rps: float | None = None
    is_still: bool = False
    """Nothing has moved, but for noise and the camera's shaking."""
    is_repeated: bool = False
    """The picture has gone back to one of the last seconds."""


class _Fit(NamedTuple):
    inliers: int
    step: Floats
    """Forward and aside in camera heights, with the turn and the nod in radians between them."""


class MotionEstimator:
    """Tracks a grid of points, and fits a step over flat ground to those below the horizon.

    A blurred or glossy floor gives no speed, or too low a one; the turn then comes from the rest.
    """

    def __init__(self, view: ViewConfig) -> None:
        self._horizon = view.horizon if view.rows == "horizon" else view.top
        self._bottom = view.bottom
        self._focal_px = _COLUMNS / 2 / math.tan(math.radians(view.fov_deg) / 2)
        self._last: tuple[float, Pixels] | None = None
        self._rates: Floats = np.zeros(4)
        self._thumbnails: deque[tuple[float, Floats]] = deque()

    def estimate(self, time_s: float, frame: Pixels) -> Motion | None:
        """None for a frame that has none just before it."""
        picture, last = self._shrunk(frame), self._last
        self._last = time_s, picture
        if not last or last[1].shape != picture.shape or not 0 < time_s - last[0] < MAX_GAP_S:
            self._thumbnails.clear()
            return None
        span_s, before = time_s - last[0], last[1]
        horizon_px = len(picture) * min(self._horizon / self._bottom, 0.9)
        starts = _grid(len(picture), horizon_px)
        ends, found = _track(before, picture, starts)
        is_repeated = self._is_repeated(time_s, picture)
        if found.sum() < _GRID_COLUMNS:
            return Motion(span_s, is_repeated=is_repeated)

        shift_px = np.median((ends - starts)[found], axis=0)
        spread_px = np.quantile(np.linalg.norm((ends - starts)[found] - shift_px, axis=1), 0.8)
        if spread_px + np.abs(shift_px).max() < _FROZEN_PX:
            return Motion(span_s, 0.0, 0.0, is_still=True)
        camera = np.array([[1, 0, (_COLUMNS - 1) / 2], [0, 1, horizon_px - 0.5], [0, 0, 1]])
        camera[:2, :2] *= self._focal_px
        fit = _fit(camera, starts[found], ends[found])
        if fit.inliers < _PLENTY_INLIERS:
            again = _fit_from(self._rates * span_s, camera, before, picture, starts)
            fit = again if again.inliers > fit.inliers else fit
        if fit.inliers < _LEAST_INLIERS:
            turn_rad = float(shift_px[0]) / self._focal_px
            return Motion(span_s, None, turn_rad / span_s, is_repeated=is_repeated)
        self._rates = fit.step / span_s
        is_still = bool(abs(fit.step[0]) < _STANDING_HEIGHTS and spread_px < _STANDING_PX)
        forward, turn = self._rates[:2].tolist()
        return Motion(span_s, forward, turn, is_still, is_repeated and not is_still)

    def _shrunk(self, frame: Pixels) -> Pixels:
        """Grey, and without the bonnet."""
        skip = max(frame.shape[1] // (3 * _COLUMNS), 1)
        part = np.ascontiguousarray(frame[: math.ceil(self._bottom * len(frame)) : skip, ::skip])
        rows = max(round(len(part) * _COLUMNS / part.shape[1]), _WINDOW_PX)
        grey = cv2.cvtColor(part, cv2.COLOR_RGB2GRAY)
        return np.asarray(cv2.resize(grey, (_COLUMNS, rows), interpolation=cv2.INTER_AREA))

    def _is_repeated(self, time_s: float, picture: Pixels) -> bool:
        """Whether an earlier frame is far more like this one than the last frame is."""
        small = cv2.resize(picture.astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA)
        kept = self._thumbnails
        while kept and time_s - kept[0][0] > _HISTORY_S:
            kept.popleft()
        gaps = [cv2.norm(each, small, cv2.NORM_L1) for _, each in kept] or [0.0]
        kept.append((time_s, np.asarray(small, np.float32)))
        return min(gaps) < _REPEAT_SHARE * gaps[-1]


@cache
def _grid(rows: int, horizon_px: float) -> Floats:
    ground = horizon_px + np.linspace(0.12, 0.88, _GROUND_ROWS) * (rows - horizon_px)
    down = np.append(np.linspace(0.5, 0.95, _SKY_ROWS) * horizon_px, ground)
    across = np.linspace(0.12, 0.88, _GRID_COLUMNS) * _COLUMNS
    return np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2).astype(np.float32)


def _track(before: Pixels, after: Pixels, starts: Floats) -> tuple[Floats, Mask]:
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        starts,
        starts.copy(),
        winSize=(_WINDOW_PX, _WINDOW_PX),
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        minEigThreshold=_LEAST_TEXTURE,
    )
    return np.asarray(ends, np.float32), found.ravel() > 0


def _fit_from(guess: Floats, camera: Floats, before: Pixels, after: Pixels, starts: Floats) -> _Fit:
    """At speed the near ground changes too much to track, unless it is first moved by a guess."""
    forward, turn, aside, _ = guess
    warp = camera @ [[1, aside, turn], [0, 1, 0], [-turn, -forward, 1]] @ np.linalg.inv(camera)
    moved = cv2.warpPerspective(before, warp, before.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    ends, found = _track(np.asarray(moved, np.uint8), after, starts)
    sources = cv2.perspectiveTransform(starts[None], np.linalg.inv(warp))[0]
    return _fit(camera, sources[found], ends[found])


def _fit(camera: Floats, starts: Floats, ends: Floats) -> _Fit:
    """By RANSAC, as the ground's flow is linear in the four parts of a step."""
    centre, focal_px = camera[:2, 2], camera[0, 0]
    below = starts[:, 1] > centre[1]
    if below.sum() < _LEAST_INLIERS:
        return _Fit(0, np.zeros(4))
    (x0, y0), (x1, y1) = ((each[below] - centre).T / focal_px for each in (starts, ends))
    zero, one = np.zeros_like(x0), np.ones_like(x0)
    terms = np.array([[y0 * x1, 1 + x0 * x1, y0, zero], [y0 * y1, x0 * y1, zero, one]])
    terms, flow = terms.transpose(2, 0, 1), np.column_stack([x1 - x0, y1 - y0])
    picks = np.random.default_rng(0).integers(len(flow), size=(_TRIES, 3))
    steps = _solve(terms[picks].reshape(_TRIES, -1, 4), flow[picks].reshape(_TRIES, -1))
    errors_px = focal_px * np.linalg.norm(terms @ steps.T - flow[..., None], axis=1)
    agree = errors_px[:, np.minimum(errors_px, _INLIER_PX).sum(axis=0).argmin()] < _INLIER_PX
    return _Fit(int(agree.sum()), _solve(terms[agree].reshape(-1, 4), flow[agree].ravel()))


def _solve(terms: Floats, flow: Floats) -> Floats:
    """Least squares, of one system or a stack of them."""
    across = terms.swapaxes(-1, -2)
    return np.linalg.solve(across @ terms + 1e-9 * np.eye(4), across @ flow[..., None])[..., 0]
