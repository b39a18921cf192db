"""Checks a log against itself. docs/logs.md lists what is put right, and what is refused."""

from l2r_planner.logs.gain_check import correct_gain
from l2r_planner.logs.log import Role
from l2r_planner.logs.reading import Reading
from l2r_planner.logs.sign_check import correct_axis, correct_direction, correct_turning
from l2r_planner.logs.timing_check import correct_stamps


def check(reading: Reading) -> None:
    """Each step leans on those before it: a sign shows only once the streams are in step."""
    line, is_timed = reading.line, bool(reading.options.shifts_s)
    if is_timed and not line.offsets_s:
        reading.refuse("every record has one time for all of its parts; leave out --shift")
    if line.is_own:  # Its commands have our signs and units, and it must replay exactly.
        told = reading.agreement
        if told.is_backwards and not reading.is_named("speed_sign"):
            signs = ["speed_sign", *["yaw_sign"] * told.turns_back]
            reading.flip("the odometry has the car drive backwards", *signs)
        if not is_timed and any(map(line.offsets_s.get, (Role.COMMAND, Role.ODOMETRY))):
            correct_stamps(reading)
        return
    correct_direction(reading)
    correct_axis(reading)
    if line.offsets_s and not is_timed:
        correct_stamps(reading)
    correct_turning(reading)
    correct_gain(reading)
