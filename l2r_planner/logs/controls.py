"""From a vehicle's commands to our actions, and whether they agree with its odometry."""

from typing import NamedTuple

import numpy as np

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.errors import LogError
from l2r_planner.core.types import Floats
from l2r_planner.logs import rostypes
from l2r_planner.sim.car import MAX_ACCEL_MPS2, MAX_BRAKE_MPS2

AGREEING_R = 0.3
_CREEP_MPS, _LEAST_TURNING_RPS = 0.05, 0.03
_LAGS_S, _PEDAL_S = (0.0, 0.1, 0.2, 0.4), 0.2
_LEAST_FRAMES = 10


class Agreement(NamedTuple):
    """None where the log cannot tell."""

    steer_yaw_r: float | None = None
    """The correlation of the steering with the turning that followed."""
    forward_share: float | None = None
    """The share of its distance that the odometry has the car drive forward."""

    @property
    def notes(self) -> list[str]:
        notes, r = [], self.steer_yaw_r
        if r is not None and r < AGREEING_R:
            remedy = (
                "one has the wrong sign; set controls.steer_sign or controls.yaw_sign to -1"
                if r < -AGREEING_R
                else "check the command topic, and for a joystick controls.steer_axis"
            )
            notes.append(f"the steering disagrees with the yaw rate (r = {r:.2f}): {remedy}")
        if self.forward_share is not None and self.forward_share < 0.5:
            notes.append(
                "the odometry has the car drive backwards; if it did not, set "
                "controls.speed_sign to -1"
            )
        return notes

    @property
    def is_reversed(self) -> bool:
        steers_back = self.steer_yaw_r is not None and self.steer_yaw_r < -AGREEING_R
        return steers_back or (self.forward_share is not None and self.forward_share < 0.5)


def agreement(times_s: Floats, actions: Floats | None, odometry: Floats | None) -> Agreement:
    if odometry is None:
        return Agreement()
    steers = np.zeros(len(times_s)) if actions is None else actions[:, 0]
    known = np.isfinite(steers + odometry.sum(axis=1))
    times_s, steers, (speeds, yaws) = times_s[known], steers[known], odometry[known].T
    if np.count_nonzero(np.abs(speeds) > _CREEP_MPS) < _LEAST_FRAMES:
        return Agreement()
    forward = float(speeds.clip(0).sum() / np.abs(speeds).sum())
    # A car that is logged as reversing all the way is taken to have a speed of the wrong sign.
    turning = steers * speeds * (1 if forward >= 0.5 else -1)
    if min(steers.std(), turning.std()) < 1e-6 or yaws.std() < _LEAST_TURNING_RPS:
        return Agreement(None, forward)
    later = (np.interp(times_s + lag_s, times_s, yaws) for lag_s in _LAGS_S)
    found = [float(np.corrcoef(turning, each)[0, 1]) for each in later if each.std() > 1e-6]
    return Agreement(max(found), forward)


def signed_odometry(odometry: Floats, controls: ControlsConfig) -> Floats:
    return np.asarray(odometry * [controls.speed_sign, controls.yaw_sign], float)


def to_actions(
    kind: str, commands: Floats, times_s: Floats, odometry: Floats | None, controls: ControlsConfig
) -> Floats:
    """`commands` are the `Stream.numbers` in force at each of `times_s`."""
    if kind == rostypes.JOY:
        steers, pedals = commands[:, controls.steer_axis], commands[:, controls.accel_axis]
        if np.isfinite(commands[:, 0]).any() and not np.isfinite(steers + pedals).any():
            raise LogError("the joystick has too few axes for controls.steer_axis and accel_axis")
        pedals = controls.drive_sign * pedals
    else:
        wheels_rad, speeds = (commands * [1, controls.drive_sign]).T
        if kind in (rostypes.TWIST, rostypes.TWIST_STAMPED):  # These hold a yaw rate.
            rolling = np.where(np.abs(speeds) > _CREEP_MPS, speeds, np.inf)
            wheels_rad = np.arctan(controls.wheelbase_m * wheels_rad / rolling)
        steers = wheels_rad / controls.lock_rad
        pedals = speeds / controls.top_mps
        if odometry is not None:
            pedals = _pedals(times_s, odometry[:, 0]) + 0 * speeds
    return np.column_stack([controls.steer_sign * steers, pedals.clip(-1, 1)])


def _pedals(times_s: Floats, speeds: Floats) -> Floats:
    """Such commands name a speed, so the pedal is the one that gives our car the same gain."""
    known = np.isfinite(speeds)
    if not known.any():
        return speeds
    gains = (np.interp(times_s + _PEDAL_S, times_s[known], speeds[known]) - speeds) / _PEDAL_S
    return np.asarray(gains / np.where(gains > 0, MAX_ACCEL_MPS2, MAX_BRAKE_MPS2))
