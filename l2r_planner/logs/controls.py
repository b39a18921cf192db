"""From a vehicle's commands and odometry to ours, by the `controls.*` settings."""

import numpy as np

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.errors import LogError
from l2r_planner.core.types import Floats, Odometry
from l2r_planner.logs import rostypes
from l2r_planner.sim.car import MAX_ACCEL_MPS2, MAX_BRAKE_MPS2

CREEP_MPS = 0.05
TWISTS = (rostypes.TWIST, rostypes.TWIST_STAMPED)
_PEDAL_S = 0.2


def signed_odometry(odometry: Floats, controls: ControlsConfig) -> Floats:
    """A reading that no car could give counts as none."""
    is_plausible = np.array([Odometry(*row).is_plausible for row in odometry.tolist()])
    signed = odometry * [controls.speed_sign, controls.yaw_sign]
    return np.where(is_plausible[:, None], signed, np.nan)


def signed_commands(commands: Floats, controls: ControlsConfig) -> Floats:
    """Of any source, as columns that steer and drive."""
    gains = [controls.steer_sign * controls.steer_gain, controls.drive_sign]
    return np.asarray(commands * gains, float)


def to_actions(
    kind: str, commands: Floats, times_s: Floats, odometry: Floats | None, controls: ControlsConfig
) -> Floats:
    """`commands` are the `Stream.numbers` in force at each of `times_s`."""
    if kind == rostypes.JOY:
        axes = commands[:, [controls.steer_axis, controls.accel_axis]]
        if np.isfinite(commands[:, 0]).any() and not np.isfinite(axes.sum(axis=1)).any():
            raise LogError("the joystick has too few axes for controls.steer_axis and accel_axis")
        steers, pedals = signed_commands(axes, controls).T
    else:
        wheels_rad, speeds = signed_commands(commands, controls).T
        if kind in TWISTS and controls.twist_turn == "yaw_rate":
            wheels_rad = np.arctan(controls.wheelbase_m * curvatures(wheels_rad, speeds))
        steers, pedals = wheels_rad / controls.lock_rad, speeds / controls.top_mps
        if odometry is not None:
            # Such commands name a speed, so the pedal is the one that gives our car the same gain.
            gains = speed_gains_mps2(times_s, odometry[:, 0])
            pedals = gains / np.where(gains > 0, MAX_ACCEL_MPS2, MAX_BRAKE_MPS2) + 0 * speeds
    return np.column_stack([steers, pedals.clip(-1, 1)])


def curvatures(yaw_rates_rps: Floats, speeds: Floats) -> Floats:
    return np.asarray(yaw_rates_rps / np.where(np.abs(speeds) > CREEP_MPS, speeds, np.inf))


def speed_gains_mps2(times_s: Floats, speeds: Floats) -> Floats:
    """The acceleration that follows each moment."""
    known = np.isfinite(speeds)
    if not known.any():
        return speeds
    later = np.interp(times_s + _PEDAL_S, times_s[known], speeds[known])
    return np.asarray((later - speeds) / _PEDAL_S)
