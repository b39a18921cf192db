"""From the streams of a bag to a timeline: what was in force at each frame."""

from collections.abc import Mapping

import numpy as np

from l2r_planner.core.plan import Ending
from l2r_planner.core.types import NS_PER_S, STEP_S, Floats, Ints
from l2r_planner.logs import rostypes
from l2r_planner.logs.clock import Clock
from l2r_planner.logs.controls import signed_odometry, to_actions
from l2r_planner.logs.log import LogOptions, Role, Timeline, lacking
from l2r_planner.logs.odometry import JUMP_M, X, Y, checked_rates
from l2r_planner.logs.streams import Stream

_JUMP_SPEEDS, _ABSURD = 2.0, 1e9


def align(
    clock: Clock, streams: Mapping[Role, Stream], options: LogOptions, is_own: bool = False
) -> Timeline:
    """In a bag of our own graph a frame has a command with its stamp, or was never answered."""
    stamps_ns, hold_ns = clock.stamps_ns, round(options.hold_s * NS_PER_S)
    names = streams[Role.CAMERA].times[:, 2 if clock.is_stamped else 1]
    line = Timeline(stamps_ns, list(map(str, names.tolist())), is_own=is_own)
    line.endings = {int(at) - 1: Ending.CUT for at in np.flatnonzero(clock.resets)}
    line.offsets_s = {
        role: clock.offset_s(each.times) for role, each in streams.items() if role != Role.CAMERA
    }
    line.ages_s = {
        role: float(np.median(stamped[:, 1] - stamped[:, 2])) / NS_PER_S
        for role, each in streams.items()
        if len(stamped := each.times[each.times[:, 2] != 0])
    }

    def in_order(role: Role) -> tuple[Ints, Floats]:
        at_ns = clock.read(streams[role].times, options.shifts_s.get(role, 0.0))
        order = np.argsort(at_ns, kind="stable")
        rows = streams[role].numbers[order]
        return at_ns[order], np.where(np.abs(rows) < _ABSURD, rows, np.nan)

    if Role.ODOMETRY in streams:
        at_ns, rows = in_order(Role.ODOMETRY)
        source = "twist" if is_own else options.controls.odometry
        rates = checked_rates((at_ns - at_ns[0]) / NS_PER_S, rows, source)
        odometry, line.pose_odometry = (
            _interpolated(at_ns, each, stamps_ns, hold_ns) for each in (rates.used, rates.of_poses)
        )
        line.odometry, line.notes = signed_odometry(odometry, options.controls), rates.notes
        jumps_ns = _teleports(at_ns, rates.used[:, 0], rows[:, [X, Y]])
        line.endings |= _ending_before(stamps_ns, jumps_ns, Ending.CUT)
        line.problems |= lacking(line.odometry, "no odometry")
    if Role.COMMAND in streams:
        at_ns, rows = in_order(Role.COMMAND)
        exactly = is_own and not options.shifts_s.get(Role.COMMAND)
        commands = rows[picked := _in_force(at_ns, stamps_ns, hold_ns, exactly)]
        commands[picked < 0] = np.nan
        line.commands, line.command_type = commands, (kind := streams[Role.COMMAND].channel.type)
        line.actions = to_actions(kind, commands, line.times_s, line.odometry, options.controls)
        line.in_radians = kind != rostypes.JOY
        line.problems = lacking(line.actions, "no command") | line.problems
    if Role.AUTONOMY in streams:
        at_ns, rows = in_order(Role.AUTONOMY)
        taken_ns = at_ns[1:][np.diff(rows[:, 0]) < 0]
        line.endings |= _ending_before(stamps_ns, taken_ns, Ending.TAKEOVER)
    line.problems |= dict.fromkeys(np.flatnonzero(clock.repeats).tolist(), "repeated or late stamp")
    return line


def nearest(clock: Clock, stream: Stream, shift_s: float = 0.0) -> dict[int, int]:
    """From a frame to the row of `stream` that was made of it."""
    stamps_ns, at_ns = clock.stamps_ns, clock.read(stream.times, shift_s)
    # What is made of a frame is logged after it, and before the next one.
    frames = np.searchsorted(stamps_ns, at_ns + _period_ns(stamps_ns) // 4, "right") - 1
    firsts = np.searchsorted(stamps_ns, stamps_ns[frames])
    close = (frames >= 0) & (at_ns - stamps_ns[frames] < STEP_S * NS_PER_S)
    rows = np.flatnonzero(close)[::-1]
    return dict(zip(firsts[rows].tolist(), rows.tolist(), strict=True))


def _period_ns(stamps_ns: Ints) -> int:
    """The camera's, but no more than a step."""
    spans = np.diff(stamps_ns)
    return int(min(np.median(spans) if len(spans) else np.inf, STEP_S * NS_PER_S))


def _in_force(at_ns: Ints, stamps_ns: Ints, hold_ns: int, exactly: bool) -> Ints:
    """The first command with a frame's stamp, or else the one in force half a frame later."""
    first = np.searchsorted(at_ns, stamps_ns).clip(0, len(at_ns) - 1)
    last = np.searchsorted(at_ns, stamps_ns + _period_ns(stamps_ns) // 2, "right") - 1
    held = np.where((stamps_ns - at_ns[last] <= hold_ns) & (not exactly), last, -1)
    return np.where(at_ns[first] == stamps_ns, first, held)


def _interpolated(at_ns: Ints, rows: Floats, stamps_ns: Ints, hold_ns: int) -> Floats:
    after = np.searchsorted(at_ns, stamps_ns).clip(0, len(at_ns) - 1)
    before = (after - 1).clip(0)
    since, until = stamps_ns - at_ns[before], at_ns[after] - stamps_ns
    share = np.clip(since / np.maximum(since + until, 1), 0, 1)
    # Across a silence, only the nearer reading is of use.
    share = np.where((since + until > hold_ns) | (until == 0), until <= since, share)[:, None]
    mixed = np.where(share == 1, rows[after], rows[before] + share * (rows[after] - rows[before]))
    return np.where(np.minimum(np.abs(since), np.abs(until))[:, None] > hold_ns / 2, np.nan, mixed)


def _teleports(at_ns: Ints, speeds: Floats, places: Floats) -> Ints:
    """When the odometry's place jumped farther than the car could drive."""
    speeds, moves_m = np.abs(speeds), np.hypot(*np.diff(places, axis=0).T)
    reach_m = _JUMP_SPEEDS * np.maximum(speeds[1:], speeds[:-1]) * np.diff(at_ns) / NS_PER_S
    jumps = moves_m > JUMP_M + reach_m
    # A place that jumps all the time, as a slow GPS fix does, tells of no reset.
    return at_ns[1:][jumps & (jumps.sum() <= max(3, len(jumps) // 100))]


def _ending_before(stamps_ns: Ints, events_ns: Ints, ending: Ending) -> dict[int, Ending]:
    return {at - 1: ending for at in np.searchsorted(stamps_ns, events_ns).tolist() if at}
