"""Which situations the demonstrations show, and which they lack."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from l2r_planner.core.episode import Episode
from l2r_planner.core.types import Floats, Mask
from l2r_planner.perception.view import MASK_COLUMNS, MASK_ROWS, frame_mask
from l2r_planner.store.run import Run

_ASIDE, _BACK = 0.25, 0.15  # In road widths from the middle.
_LEAST_ROWS, _SMOOTHING_STEPS = 4, 7
_BEND_SHARE, _LEAST_RECOVERIES, _LEAST_S, _LEAST_BEND_PCT = 0.25, 3, 120.0, 2.0
_LOST_SHARE, _HARD_PERCENTILE, _HARD_MPS2, _SUSTAINED_STEPS = 0.5, 90, 6.0, 15


@dataclass(frozen=True)
class Coverage:
    driven_s: float
    left_pct: float
    right_pct: float
    recoveries_from_left: int
    """Times that the car came back from the outer quarter of the road."""
    recoveries_from_right: int
    missing: list[str]


def coverage(run: Run) -> Coverage | None:
    """None if the run remembers no demonstration."""
    view, forgotten = run.config.view, run.trained().forgotten
    episodes = {n: e for n, e in enumerate(run.episodes()) if e.source and n not in forgotten}
    if not episodes:
        return None
    steers = np.concatenate([each.actions[:, 0] for each in episodes.values()])
    bend = _BEND_SHARE * np.percentile(np.abs(steers), 99)
    left_pct, right_pct = (100 * float(np.mean(side * steers > bend)) for side in (1, -1))
    driven_s = float(sum(each.spans_s.sum() for each in episodes.values()))
    recoveries, last_shares, shares = [0, 0], dict[int, float](), []
    for number, episode in episodes.items():
        masks = (frame_mask(mask, view, MASK_ROWS, MASK_COLUMNS) for mask in episode.masks())
        offsets, road = np.array([(_offset(mask), mask.mean()) for mask in masks]).T
        offsets = median_filter(offsets[np.isfinite(offsets)], _SMOOTHING_STEPS, mode="nearest")
        recoveries = [n + _returns(s * offsets) for n, s in zip(recoveries, (1, -1), strict=True)]
        shares.append(road)
        last_shares |= {} if episode.failed else {number: road[-1]}
    missing = [f"more laps: there are only {driven_s:.0f} s"] * (driven_s < _LEAST_S)
    measured = [each for each in episodes.values() if np.isfinite(each.odometry[0, 0])]
    if len(measured) < len(episodes):
        missing.append(
            f"odometry in {len(episodes) - len(measured)} episodes: they teach only the steering"
            if run.trained().knows_speed()
            else "odometry: it copies the throttle, and cannot hold a speed"
        )
    if run.config.imitates and measured and is_at_limit(measured):
        missing.append(
            "a margin: the driver corners near the car's limit, and imitation drifts off a racing "
            "line; record calmer laps, or train with --preset racing"
        )
    for side, pct, count in zip(("left", "right"), (left_pct, right_pct), recoveries, strict=True):
        missing += [f"{side} turns: they are {pct:.0f}% of the steps"] * (pct < _LEAST_BEND_PCT)
        if count < _LEAST_RECOVERIES:
            missing.append(f"recoveries from the road's {side} edge: {count} were seen")
    usual = np.median(np.concatenate(shares))
    for number in (n for n, share in last_shares.items() if share < _LOST_SHARE * usual):
        if source := episodes[number].source:
            missing.append(
                f"perhaps a mark: episode {number} ends with little road in view; if it crashed, "
                f"run `label --crash {source.end_s:.2f}` on the dataset of {source.log}"
            )
    return Coverage(driven_s, left_pct, right_pct, recoveries[0], recoveries[1], missing)


def is_at_limit(episodes: Sequence[Episode]) -> bool:
    """Whether the driver corners hard and for long, which an unsteady hand alone does not."""
    sideways_mps2 = [
        uniform_filter1d(each.odometry.prod(axis=1), _SUSTAINED_STEPS, mode="nearest")
        for each in episodes
    ]
    return bool(np.percentile(np.abs(np.concatenate(sideways_mps2)), _HARD_PERCENTILE) > _HARD_MPS2)


def _offset(mask: Mask) -> float:
    """How far left of the road's middle the camera is, in road widths; NaN if it cannot be told.

    On flat ground a row's middle is a straight function of its width whose slope is that, for any
    camera. The car's heading adds a constant, and a bend a term in one over the width.
    """
    widths = mask.sum(axis=1)
    rows = (widths > 8) & ~mask[:, 0] & ~mask[:, -1]
    if np.count_nonzero(rows) < _LEAST_ROWS or np.ptp(widths[rows]) < widths[rows].min():
        return np.nan
    widths = widths[rows].astype(float)
    middles = mask[rows] @ np.arange(mask.shape[1]) / widths
    terms = np.column_stack([widths, np.ones(len(widths)), 1 / widths])
    return float(np.linalg.lstsq(terms, middles, rcond=None)[0][0])


def _returns(offsets: Floats) -> int:
    states = (offsets > _ASIDE)[(offsets > _ASIDE) | (offsets < _BACK)]
    return int(np.count_nonzero(states[:-1] & ~states[1:]))
