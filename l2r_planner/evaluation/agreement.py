"""The figures of a replay. One that the log cannot tell is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from l2r_planner.core.types import Floats
from l2r_planner.evaluation.replay import Moment
from l2r_planner.memory.search import UNFAMILIAR

_WORST, _APART_S = 5, 2.0


def r_squared(predicted: Floats, recorded: Floats) -> float | None:
    if not len(recorded) or not np.ptp(recorded):
        return None
    return float(1 - np.mean((predicted - recorded) ** 2) / recorded.var())


def figures(moments: Sequence[Moment]) -> dict[str, Any]:
    driven = [each for each in moments if np.isfinite(each.recorded_steer)]
    recorded, steers = _column(driven, "recorded_steer"), _column(driven, "steer")
    recorded_accels, accels = _column(driven, "recorded_accel"), _column(driven, "accel")
    told_steers, told_accels = _column(driven, "told_steer"), _column(driven, "told_accel")
    overlaps, latencies_ms = _column(moments, "mask_iou"), _column(moments, "latency_ms")
    return {
        "frames": len(moments),
        "steer_r2": r_squared(steers, recorded),
        "steer_r2_told_past_steering": r_squared(told_steers, recorded),
        "steer_r2_straight": r_squared(0 * recorded, recorded),
        "steer_r2_repeat_last": r_squared(_column(driven, "last_steer"), recorded),
        "steer_mae": _mean(np.abs(steers - recorded)),
        "accel_r2": r_squared(accels, recorded_accels),
        # Our planner node is told what the gate sent, so only the told pilot can repeat it.
        "identical_pct": _mean(
            100.0 * ((told_steers == recorded) & (told_accels == recorded_accels))
        ),
        "familiar_pct": _mean(100.0 * (_column(moments, "familiarity") >= UNFAMILIAR)),
        "trained_on_pct": _mean(100 * _column(moments, "trained_on")),
        "mask_iou": _mean(overlaps[np.isfinite(overlaps)]),
        "masks": int(np.isfinite(overlaps).sum()),
        "latency_p50_ms": float(np.percentile(latencies_ms, 50)),
        "latency_p99_ms": float(np.percentile(latencies_ms, 99)),
        "worst": [
            _told(driven[at]) | {"recorded_steer": driven[at].recorded_steer}
            for at in _peaks(driven, np.abs(steers - recorded))
        ],
    }


def differences(ours: Sequence[Moment], theirs: Sequence[Moment]) -> dict[str, Any]:
    gaps = np.abs(_column(ours, "steer") - _column(theirs, "steer"))
    return {
        "steer_gap": _mean(gaps),
        "widest_gaps": [
            _told(ours[at]) | {"other_steer": theirs[at].steer} for at in _peaks(ours, gaps)
        ],
    }


def _column(moments: Sequence[Moment], name: str) -> Floats:
    return np.array([getattr(each, name) for each in moments], float)


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def _peaks(moments: Sequence[Moment], sizes: Floats) -> list[int]:
    """The largest few, no two of them in one incident."""
    found: list[int] = []
    times_s, sizes = _column(moments, "time_s"), sizes.copy()
    while len(found) < _WORST and sizes.any():
        found.append(int(sizes.argmax()))
        sizes[np.abs(times_s - times_s[found[-1]]) < _APART_S] = 0
    return found


def _told(moment: Moment) -> dict[str, Any]:
    return {name: getattr(moment, name) for name in ("time_s", "frame", "steer", "reason")}
