"""Puts right the signs and the joystick axis that a log proves, or refuses it if in doubt."""

import numpy as np

from l2r_planner.logs import rostypes
from l2r_planner.logs.agreement import (
    AGREEING_R,
    MOSTLY,
    USUAL_DELAY_S,
    forward_share,
    negative_share,
)
from l2r_planner.logs.controls import signed_commands
from l2r_planner.logs.correlation import best_match, correlation
from l2r_planner.logs.reading import Reading
from l2r_planner.logs.timing_check import TELLING_R, seen_steering, seen_yaw

_SURE_R, _LEAST_FRAMES = 0.8, 50
_DRIVEN, _VARIED_SHARE = 0.1, 0.15


def correct_direction(reading: Reading) -> None:
    """The camera looks forward, so that is how the car mostly drove."""
    line, told = reading.line, reading.agreement
    asks_back = _asks_back(reading)
    if told.is_backwards:
        if reading.is_named("speed_sign"):
            held = f"controls.speed_sign={told.controls.speed_sign}"
            reading.refuse(f"with {held} {told.notes[0]}")
        if asks_back and not reading.is_named("drive_sign") and not _poses_go_forward(reading):
            reading.refuse(
                "the commands and the odometry both have the car drive backwards; if it drove "
                "forward, set controls.drive_sign=-1 and controls.speed_sign=-1"
            )
        reading.flip("the odometry has the car drive backwards", "speed_sign")
    if asks_back:
        reading.flip("the commanded speed is mostly negative", "drive_sign")
    elif reading.agreement.is_pedal_reversed and not line.commands_speed:
        is_negative = _backward_share(reading) > 0.5
        finding = "is mostly negative" if is_negative else "brakes when the car speeds up"
        reading.flip(f"the throttle {finding}", "drive_sign")
    # Without odometry, a log that drives both ways for about as long does not show its sign.
    share = _backward_share(reading)
    if share > 0.5 and line.odometry is None and not reading.is_named("drive_sign"):
        reading.refuse(
            f"the throttle is mostly negative, but only {share:.0%} of the time; set "
            "controls.drive_sign=-1 if that drives forward, or 1 if it reverses or brakes"
        )


def check_moving(reading: Reading) -> None:
    """A speed that never changes is no measurement, if the commands say that it must have."""
    line = reading.line
    if line.commands is None or line.odometry is None or reading.is_named("odometry"):
        return
    assert line.actions is not None
    drives = line.commands[:, 1] if line.commands_speed else line.actions[:, 1]
    known = np.isfinite(drives + line.odometry[:, 0])
    drives, speeds = np.abs(drives[known]), line.odometry[known, 0]
    if len(speeds) < _LEAST_FRAMES or np.ptp(speeds):
        return
    is_varied = line.commands_speed and drives.std() > _VARIED_SHARE * drives.mean()
    if is_varied if speeds[0] else np.median(drives) > _DRIVEN:
        reading.refuse(
            f"the odometry's speed is {speeds[0]:g} m/s throughout, whatever is commanded, and it "
            "has no poses that move; give --odometry none, or controls.odometry=twist to keep it"
        )


def correct_axis(reading: Reading) -> None:
    line, r = reading.line, reading.agreement.steer_yaw_r
    if line.command_type != rostypes.JOY or line.odometry is None or abs(r or 0) >= TELLING_R:
        return
    assert line.commands is not None
    controls, speeds = reading.options.controls, line.odometry[:, 0]
    rs = {
        axis: abs(best_match(line.times_s, values * speeds, reading.yaws, USUAL_DELAY_S).r)
        for axis, values in enumerate(line.commands.T)
        # An axis that is held follows the speed, and so in a long bend the yaw rate.
        if axis not in (controls.steer_axis, controls.accel_axis)
        and abs(correlation(values, reading.yaws)) > AGREEING_R
    }
    if len(found := [axis for axis, each in rs.items() if each > _SURE_R]) == 1:
        reading.correct(f"the car turns with the joystick's axis {found[0]}", steer_axis=found[0])


def correct_turning(reading: Reading) -> None:
    """The pictures, and else the poses, say whether the steering or the yaw rate is reversed."""
    told, seen = reading.agreement, seen_yaw(reading)
    if told.steering is None or abs(told.steering.r) < AGREEING_R:
        _correct_alone(reading)
    elif told.turns_back:
        controls, yaw_r = told.controls, seen.r if seen else _pose_yaw_r(reading)
        is_negated = not yaw_r and controls.speed_sign < controls.yaw_sign
        if yaw_r < 0 or is_negated:
            witness = "the picture's motion" if seen else "the poses" if yaw_r else "the steering"
            finding = f"the yaw rate runs against {witness}"
            reading.flip(finding + ", as a stock VESC's does" * is_negated, "yaw_sign")
        elif seen:
            reading.flip("the steering runs against the yaw rate and the pictures", "steer_sign")
        else:
            reading.refuse(told.notes[0])
    elif seen and seen.r < 0:
        _correct_both(reading)
    elif told.hides_yaw_sign and not seen and not reading.is_named("yaw_sign"):
        reading.refuse(f"{told.notes[0]}. To keep the signs as they are, set controls.yaw_sign=1")


def _correct_alone(reading: Reading) -> None:
    """The steering and the yaw rate cannot be held against each other."""
    told, line = reading.agreement, reading.line
    if told.steering and np.isfinite(reading.turning).sum() >= _LEAST_FRAMES:
        reading.refuse(f"{told.notes[0]}, or do without the odometry by --odometry none")
    seen = seen_yaw(reading)
    if (seen.r if seen else _pose_yaw_r(reading)) < 0:
        witness = "the picture's motion" if seen else "the poses"
        reading.flip(f"the yaw rate runs against {witness}", "yaw_sign")
    if line.actions is not None and (steered := seen_steering(reading)) and steered.r < 0:
        _trust_pictures(reading, "the steering runs", "steer_sign")


def _correct_both(reading: Reading) -> None:
    """The steering and the yaw rate agree, and the pictures turn the other way."""
    if reading.agreement.hides_yaw_sign:
        reading.flip("the pictures turn against the steering", "steer_sign", "yaw_sign")
    elif reading.agreement.is_echo:
        finding = "the steering, and the yaw rate that is computed from it, run"
        _trust_pictures(reading, finding, "steer_sign", "yaw_sign")
    else:
        reading.notes.append(
            "the pictures turn against the steering and the yaw rate; is the camera mirrored?"
        )


def _trust_pictures(reading: Reading, subject: str, *signs: str) -> None:
    """A camera may be mirrored, so its word alone does not stand against the user's."""
    finding = f"{subject} against the picture's motion"
    if any(map(reading.is_named, signs)):
        reading.notes.append(
            f"{finding}; unless the camera is mirrored, reverse controls.{signs[0]}"
        )
    else:
        reading.flip(finding, *signs)


def _asks_back(reading: Reading) -> bool:
    return reading.line.commands_speed and _backward_share(reading) > MOSTLY


def _backward_share(reading: Reading) -> float:
    line = reading.line
    if line.commands is not None and line.commands_speed:
        return negative_share(signed_commands(line.commands, reading.options.controls)[:, 1])
    return 0.0 if line.actions is None else negative_share(line.actions[:, 1])


def _poses_go_forward(reading: Reading) -> bool:
    poses = reading.line.pose_odometry
    return poses is not None and (forward_share(poses[:, 0]) or 0) > 0.5


def _pose_yaw_r(reading: Reading) -> float:
    """0 unless they tell. Poses that run backwards were summed from a negated twist."""
    poses = reading.line.pose_odometry
    r = correlation(poses[:, 1], reading.yaws) if poses is not None else 0.0
    return r if abs(r) >= TELLING_R and _poses_go_forward(reading) else 0.0
