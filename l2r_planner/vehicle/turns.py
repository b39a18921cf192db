"""Whether the picture turns as the odometry says, and at the same time."""

import numpy as np
from scipy.ndimage import median_filter

from l2r_planner.core.types import Floats
from l2r_planner.vehicle.gate import Trouble
from l2r_planner.vehicle.history import History

_WINDOW_S = np.arange(-2.0, 0.01, 0.1)
_LAGS_S = np.arange(0.0, 4.01, 0.1)
_ON_TIME, _LATE = _LAGS_S < 0.45, _LAGS_S > 0.65
_TURNING_RPS, _OPPOSED, _GAINS, _SMOOTHING = 0.08, -0.8, (0.4, 2.5), 5


def _size(rates_rps: Floats) -> Floats:
    return np.sqrt(np.mean(rates_rps**2, axis=-1))


class TurnCheck:
    """Only with `is_calibrated` must the two agree in size, as the angle of view is then known."""

    def __init__(self, is_calibrated: bool) -> None:
        self._is_calibrated = is_calibrated
        self.picture, self.odometry, self.steering = History(), History(), History()

    def trouble(self, now_s: float) -> Trouble | None:
        times_s = now_s + _WINDOW_S
        seen, told = self.picture.at(times_s), self.odometry.at(times_s - _LAGS_S[:, None])
        if not np.isfinite(seen).all() or not np.isfinite(told[_ON_TIME]).all():
            return None
        # At speed or in a blur, single frames are misread by far more than any bend.
        seen, told = median_filter(seen, _SMOOTHING, mode="mirror"), np.nan_to_num(told)
        gains = told @ seen / ((told**2).sum(axis=1) + 1e-12)
        gains = gains.clip(*(_GAINS if self._is_calibrated else (0, None)))
        errors = _size(seen - gains[:, None] * told)
        on_time, late = errors[_ON_TIME].min(), errors[_LATE].min()
        if on_time > max(_TURNING_RPS, 0.5 * _size(seen)) and late < 0.25 * on_time:
            lag_s = _LAGS_S[_LATE][errors[_LATE].argmin()]
            if gains[_LATE][errors[_LATE].argmin()] and self._explains_all(now_s, lag_s):
                return Trouble("late_frames", f"the picture turns {lag_s:.1f} s after the odometry")
        is_turning = min(_size(seen), _size(told[0])) > _TURNING_RPS
        is_opposed = is_turning and (_likeness(told[_ON_TIME], seen) < _OPPOSED).all()
        is_lasting = np.median(np.abs(seen - told[errors[_ON_TIME].argmin()])) > _TURNING_RPS
        is_off = self._is_calibrated and is_lasting and on_time > _TURNING_RPS + 0.5 * _size(seen)
        if not (is_opposed or is_off):
            return None
        steered = np.nan_to_num(self.steering.at(times_s))
        if _likeness(steered, told[0]) < -_OPPOSED:
            return Trouble(
                "odometry_disagrees", "its yaw rate is not the picture's; see controls.yaw_sign"
            )
        if is_opposed:
            return Trouble(
                "vehicle_disagrees",
                "the picture turns against the steering; see controls.steer_sign, "
                "or the camera is mirrored",
            )
        return Trouble("camera_disagrees", "it does not turn as the steering and the odometry do")

    def _explains_all(self, now_s: float, lag_s: float) -> bool:
        """One bend can look like the one before it, so the seconds before must be late as well."""
        times_s = now_s + 2 * _WINDOW_S
        seen, told = self.picture.at(times_s), self.odometry.at(times_s - lag_s)
        known = np.isfinite(seen + told)
        return bool(_likeness(told[known], seen[known]) > 0.9)


def _likeness(rates: Floats, other: Floats) -> Floats:
    """The cosine between two signals."""
    return np.mean(rates * other, axis=-1) / (_size(rates) * _size(other) + 1e-12)
