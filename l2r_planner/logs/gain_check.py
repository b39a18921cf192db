"""Holds the size of the commanded steering against the turning that followed."""

from typing import NamedTuple

import numpy as np

from l2r_planner.core.types import Floats
from l2r_planner.logs.controls import CREEP_MPS, TWISTS, curvatures, signed_commands
from l2r_planner.logs.correlation import correlation, later
from l2r_planner.logs.reading import Reading

_TOLERANCE = 1.45
"""A stock VESC's computed yaw rate is 1.32 times too large, and a real car slips."""
_DEFAULT_TOLERANCE, _SPEED_TOLERANCE, _FITTING_R = 1.15, 1.9, 0.8
_GRIP_MPS2, _UNDERSTEER_S2_PER_M = 5.0, 0.01
_WHEELBASES_M = (0.05, 10)
_MOST_ANGLE_RAD, _WIDE_ANGLE_RAD, _DEGREE = 1.6, 0.7, 0.01745
_LEAST_FRAMES = 30


class _Bends(NamedTuple):
    """The frames in which the car rolls forward, with the yaw rate a delay later."""

    turns: Floats
    asked_mps: Floats
    speeds: Floats
    yaws: Floats

    def fit(self, bends_per_m: Floats) -> tuple[float, float]:
        """How much more the car turned than along those curvatures, and how alike that was."""
        wanted = self.speeds * bends_per_m
        r = correlation(wanted, self.yaws)
        return (float(self.yaws.std() / wanted.std()) if r else 1.0), r

    @property
    def as_yaw_rates(self) -> tuple[float, float]:
        return self.fit(curvatures(self.turns, self.asked_mps))

    @property
    def as_angles(self) -> tuple[float, float]:
        """Its gain is one over the wheelbase."""
        return self.fit(np.tan(self.turns.clip(-1.5, 1.5)))

    def allows(self, wheelbase_m: float, gain: float, tolerance: float) -> bool:
        """Whether a car of that wheelbase, which may understeer, turns `gain` times as asked."""
        slip = 1 + _UNDERSTEER_S2_PER_M * float(np.mean(self.speeds**2)) / wheelbase_m
        return 1 / (tolerance * slip) <= gain <= tolerance


def correct_gain(reading: Reading) -> None:
    """A joystick's axis has no unit, so only angles and yaw rates can be checked."""
    if not reading.line.commands_speed:
        return
    _check_speeds(reading)
    if _holds_yaw_rate(reading) and (bends := _bends(reading)):
        _correct_yaw_rates(reading, bends)
    if _holds_yaw_rate(reading):
        _check_default_wheelbase(reading)
        return
    _correct_degrees(reading)
    if bends := _bends(reading):
        _correct_wheelbase(reading, bends)


def _check_speeds(reading: Reading) -> None:
    """A speed in the wrong unit would otherwise pass for another wheelbase or steering gain."""
    line = reading.line
    if line.commands is None or line.odometry is None or reading.is_named("odometry"):
        return
    if line.pose_odometry is not None and np.isfinite(line.pose_odometry).any():
        return
    asked_mps = signed_commands(line.commands, reading.options.controls)[:, 1]
    rolling = np.minimum(asked_mps, line.odometry[:, 0]) > CREEP_MPS
    asked_mps, speeds = asked_mps[rolling], line.odometry[rolling, 0]
    if len(speeds) < _LEAST_FRAMES or correlation(asked_mps, speeds) < _FITTING_R:
        return
    if not 1 / _SPEED_TOLERANCE < (gain := np.median(speeds / asked_mps)) < _SPEED_TOLERANCE:
        reading.refuse(
            f"the odometry's speed is {gain:.2g} times the commanded one, and no poses show which "
            "is in m/s; set controls.odometry=twist if the odometry is, or give --odometry none"
        )


def _correct_yaw_rates(reading: Reading, bends: _Bends) -> None:
    controls = reading.options.controls
    (gain, r), (per_m, angle_r) = bends.as_yaw_rates, bends.as_angles
    if max(r, angle_r) < _FITTING_R:
        return
    fits = bends.allows(controls.wheelbase_m, gain, _TOLERANCE)
    # Only a change of speed tells an angle from a yaw rate of another gain.
    misfit, angle_misfit = 1 - r**2 + 0.005, 1 - angle_r**2 + 0.005
    is_angle, is_rate = angle_misfit < misfit / 2, misfit < angle_misfit / 2
    # A fast car understeers so much that even an angle can look like a yaw rate.
    may_be_angle = bends.allows(controls.wheelbase_m, per_m * controls.wheelbase_m, _TOLERANCE)
    is_angle |= may_be_angle and not (is_rate or fits) and reading.is_named("wheelbase_m")
    finding = f"the commanded yaw rate is {1 / gain:.2g} times the measured one"
    wanted = _rounded(controls.steer_gain * gain)
    if is_angle and not (fits and angle_misfit > misfit / 4):
        reading.correct(f"{finding}, and angular.z holds the wheels' angle", twist_turn="angle")
    elif is_rate and not (fits or may_be_angle) and _is_yaw_rate_confirmed(reading):
        reading.correct(finding, steer_gain=wanted)
    elif not fits and not reading.is_named("steer_gain"):
        reading.refuse(
            f"{finding}; if the odometry is right, set controls.twist_turn=angle where angular.z "
            f"holds the wheels' angle, or else controls.steer_gain={wanted}; "
            "controls.steer_gain=1 keeps the commands as they are"
        )


def _correct_degrees(reading: Reading) -> None:
    if (widest := _widest_angle(reading, 99)) <= _MOST_ANGLE_RAD:
        return
    finding = f"the steering reaches {widest:.3g}, which is no angle in radians"
    if (bends := _bends(reading)) and not reading.is_named("steer_gain"):
        per_m, r = bends._replace(turns=bends.turns * _DEGREE).as_angles
        if r >= _FITTING_R and widest * _DEGREE < _WIDE_ANGLE_RAD and _is_wheelbase(1 / per_m):
            reading.correct(finding, steer_gain=_DEGREE)
            return
    reading.refuse(f"{finding}; set controls.steer_gain, which is {_DEGREE} for degrees")


def _correct_wheelbase(reading: Reading, bends: _Bends) -> None:
    controls, (per_m, r) = reading.options.controls, bends.as_angles
    is_named, gain = reading.is_named("wheelbase_m"), per_m * controls.wheelbase_m
    tolerance = _TOLERANCE if is_named else _DEFAULT_TOLERANCE
    if r < _FITTING_R or bends.allows(controls.wheelbase_m, gain, tolerance):
        return
    wheelbase_m = _rounded(1 / per_m)
    finding = f"the steering and the yaw rate are those of a wheelbase of {wheelbase_m} m"
    if not is_named and _is_wheelbase(wheelbase_m):
        reading.correct(finding, wheelbase_m=wheelbase_m)
    elif not reading.is_named("steer_gain"):
        reading.refuse(
            f"{finding}: the car turns {gain:.2g} times as much as it is asked to with "
            f"controls.wheelbase_m={controls.wheelbase_m:g}. Correct that or the odometry, or set "
            f"controls.steer_gain={_rounded(gain)} if the commands are not in radians; "
            "controls.steer_gain=1 keeps them as they are"
        )


def _check_default_wheelbase(reading: Reading) -> None:
    """A yaw rate cannot reveal the wheelbase, but it can rule the default out."""
    if not reading.is_named("wheelbase_m") and _widest_angle(reading, 90) > _WIDE_ANGLE_RAD:
        reading.refuse(
            "the Twist commands turn more tightly than a car of the default wheelbase, "
            f"{reading.options.controls.wheelbase_m:g} m, can; set controls.wheelbase_m to this "
            "car's, which is 0.33 for an F1TENTH"
        )


def _bends(reading: Reading) -> _Bends | None:
    """The frames within the tyres' grip, where a car follows its wheels."""
    line, delay_s = reading.line, reading.agreement.delay_s
    if line.commands is None or line.odometry is None or delay_s is None:
        return None
    turns, asked_mps = signed_commands(line.commands, reading.options.controls).T
    speeds, yaws = line.odometry[:, 0], later(line.times_s, reading.yaws, delay_s)
    rows = (np.minimum(speeds, asked_mps) > CREEP_MPS) & (np.abs(speeds * yaws) < _GRIP_MPS2)
    rows &= np.isfinite(turns)
    if rows.sum() < _LEAST_FRAMES:
        return None
    return _Bends(turns[rows], asked_mps[rows], speeds[rows], yaws[rows])


def _widest_angle(reading: Reading, percentile: float) -> float:
    assert reading.line.actions is not None
    angles = np.abs(reading.line.actions[:, 0]) * reading.options.controls.lock_rad
    angles = angles[np.isfinite(angles)]
    return float(np.percentile(angles, percentile)) if len(angles) >= _LEAST_FRAMES else 0.0


def _holds_yaw_rate(reading: Reading) -> bool:
    is_twist = reading.line.command_type in TWISTS
    return is_twist and reading.options.controls.twist_turn == "yaw_rate"


def _is_yaw_rate_confirmed(reading: Reading) -> bool:
    poses = reading.line.pose_odometry
    return poses is not None and abs(correlation(poses[:, 1], reading.yaws)) >= _FITTING_R


def _is_wheelbase(length_m: float) -> bool:
    return _WHEELBASES_M[0] <= length_m <= _WHEELBASES_M[1]


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
