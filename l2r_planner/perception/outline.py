"""The outline of the road that the car is on: its two edges in each row of a mask."""

import numpy as np

from l2r_planner.core.config import ViewConfig
from l2r_planner.core.types import CUE_DISTANCES_M, Floats, Mask, Points
from l2r_planner.perception.horizon import COLUMNS, ROWS, ROWS_PX, focal_px

BORDER_PX = COLUMNS / 2
_RAYS_PX = np.linspace(-240, 240, 16, dtype=np.float32)
FEATURES = 4 * ROWS + len(_RAYS_PX)
_FIRST_ROW = ROWS - 6  # The road must show in this row or a nearer one.
_HOLE_PX = 0.3  # Gaps in a row that are narrower, per pixel below the horizon, are specks.
_JUMP_PX = 40  # In a bend, the far rows of one road do not touch.
_FAR_PX = 8
_UNSURE_PX = 24  # The U-Net is at its worst beside the frame's border.
_SCALES_PX = (4 * (np.maximum(ROWS_PX, 0) + 4)).astype(np.float32)
_ROWS = ROWS_PX.tolist()


def trace(mask: Mask) -> Floats:
    """(32, 2): the left and right edge, in pixels left of the middle; NaN beyond the road's end."""
    padded = np.zeros((ROWS, COLUMNS + 2), bool)
    padded[:, 1:-1] = mask
    rows, columns = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), COLUMNS + 1)
    runs: list[list[list[float]]] = [[] for _ in range(ROWS)]
    for row, (start, end) in zip(rows[::2].tolist(), columns.reshape(-1, 2).tolist(), strict=True):
        if runs[row] and start - runs[row][-1][1] < _HOLE_PX * _ROWS[row]:
            runs[row][-1][1] = end
        else:
            runs[row].append([start, end])

    outline = np.full((ROWS, 2), np.nan, np.float32)
    first, last, found = 0.0, float(COLUMNS), False
    for row in reversed(range(ROWS)):
        overlaps = [min(end, last) - max(start, first) for start, end in runs[row]]
        if overlaps and max(overlaps) > (-_JUMP_PX if _ROWS[row] < _FAR_PX else 0):
            first, last = outline[row] = runs[row][overlaps.index(max(overlaps))]
            found = True
        elif found or row <= _FIRST_ROW:
            break
    return BORDER_PX - outline


def features(outlines: Floats) -> Floats:
    """The VAE's input, (n, 144): each row's road, edges and width, and the reach of 16 columns."""
    left, right = outlines[..., 0], outlines[..., 1]
    width = np.log(np.maximum(left - right, 2) / _SCALES_PX)
    parts = [left * 0 + 1, np.arcsinh(left / _SCALES_PX), np.arcsinh(right / _SCALES_PX), width]
    inside_px = np.minimum(left[..., None] - _RAYS_PX, _RAYS_PX - right[..., None])
    reach = np.fmin(np.fmax(inside_px / 32 + 0.5, 0), 1).sum(axis=-2) / 4 - 3
    joined = np.concatenate([*parts, reach], axis=-1)
    return np.where(np.isnan(joined), np.float32(0), joined)


def from_features(rows: Floats) -> Floats:
    """The outlines that `features` would have made these of."""
    has_road, left, right = np.moveaxis(
        rows[..., : 3 * ROWS].reshape(*rows.shape[:-1], 3, ROWS), -2, 0
    )
    edges = np.sinh(np.stack([left, right], axis=-1).clip(-9, 9)) * _SCALES_PX[:, None]
    return np.where(has_road[..., None] > 0.5, edges, np.nan)


def painted(outlines: Floats) -> Mask:
    """The masks that have just these outlines."""
    left_px = BORDER_PX - np.arange(COLUMNS, dtype=np.float32) - 0.5
    return np.asarray((left_px < outlines[..., :1]) & (left_px > outlines[..., 1:]))


def mirrored(outlines: Floats) -> Floats:
    return -outlines[..., ::-1]


def cues(outline: Floats, view: ViewConfig) -> Floats:
    """What the prior steers by, with nothing learned: see `CUE_DISTANCES_M`."""
    rows = np.flatnonzero(~np.isnan(outline[:, 0]))[::-1]
    if len(rows) < 2:
        return np.zeros(len(CUE_DISTANCES_M) + 1, np.float32)
    focal = focal_px(view)
    ahead_m = focal * view.height_m / np.maximum(ROWS_PX[rows], 2.5)
    left_m = outline[rows].mean(axis=1) * ahead_m / focal
    middles = np.interp(CUE_DISTANCES_M, ahead_m + view.ahead_m, left_m)
    return np.append(middles, ahead_m[-1] + view.ahead_m).astype(np.float32)


def ground_points(outlines: Floats, view: ViewConfig, lift_px: Floats, rows: slice) -> Points:
    """The edges as (n, rows, 2) points of the car's plane; NaN where out of the frame.

    `lift_px` is how far the horizon stood above its usual place in each frame.
    """
    edges = np.where(np.abs(outlines[:, rows]) < BORDER_PX - _UNSURE_PX, outlines[:, rows], np.nan)
    metres_per_px = view.height_m / (ROWS_PX[rows] + lift_px[:, None])[..., None]
    return np.asarray(view.ahead_m + metres_per_px * (focal_px(view) + 1j * edges))


def seen_from(outlines: Floats, view: ViewConfig, moves: Floats) -> Floats:
    """How outlines would look with the road moved by (metres left, radians left, pixels up)."""
    left_m, turn_rad = moves[:, 0, None, None], moves[:, 1, None, None]
    focal, rows_px = focal_px(view), ROWS_PX[:, None]
    slide = (left_m + turn_rad * view.ahead_m) * np.maximum(rows_px, 0) / view.height_m
    moved = np.clip(outlines + slide + turn_rad * focal, -BORDER_PX, BORDER_PX)
    moved = np.where(np.abs(outlines) >= BORDER_PX, outlines, moved)
    places = np.interp(ROWS_PX + np.round(moves[:, 2:]), ROWS_PX, np.arange(ROWS))
    above, frames = places.astype(int), np.arange(len(moved))[:, None]
    near, far = moved[frames, np.minimum(above + 1, ROWS - 1)], moved[frames, above]
    return np.asarray(far + (places - above)[..., None] * (near - far), np.float32)
