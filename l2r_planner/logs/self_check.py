"""Checks a log against itself. docs/logs.md lists what is put right, and what is refused."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.errors import LogError
from l2r_planner.logs.gain_check import correct_gain
from l2r_planner.logs.log import Log, LogOptions, Role
from l2r_planner.logs.reading import Reading
from l2r_planner.logs.sign_check import (
    check_moving,
    correct_axis,
    correct_direction,
    correct_turning,
)
from l2r_planner.logs.timing_check import correct_stamps

_WIRING = (
    *("steer_axis", "accel_axis", "steer_gain", "twist_turn", "odometry"),
    *("steer_sign", "drive_sign", "speed_sign", "yaw_sign"),
)


def checked(log: Log, options: LogOptions) -> Reading:
    """A log that belies the wiring of a run's own logs is read as `import` would read it."""
    usual = ControlsConfig()
    defaults = {n: getattr(usual, n) for n in _WIRING if f"controls.{n}" in options.inherited}
    changed = [n for n, value in defaults.items() if getattr(options.controls, n) != value]
    try:
        return _check(Reading(log, options, _dotted(changed)))
    except LogError:
        if not defaults:
            raise
        with suppress(LogError):
            controls = options.controls.model_copy(update=defaults)
            reading = Reading(log, replace(options, controls=controls), _dotted(defaults))
            reading.notes.append(
                "it is wired otherwise than the run's logs, so it was read without the run's "
                + ", ".join(sorted(_dotted(defaults)))
            )
            return _check(reading)
        with suppress(LogError):  # The run's own log may have needed the user's word for them.
            return _check(Reading(log, options))
        raise


def _dotted(names: Iterable[str]) -> frozenset[str]:
    return frozenset(f"controls.{name}" for name in names)


def _check(reading: Reading) -> Reading:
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
        return reading
    check_moving(reading)
    correct_direction(reading)
    correct_axis(reading)
    if line.offsets_s and not is_timed:
        correct_stamps(reading)
    correct_turning(reading)
    correct_gain(reading)
    return reading
