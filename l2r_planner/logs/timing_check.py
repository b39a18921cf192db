"""Measures steady offsets between the stamps of a bag's streams, and takes them out.

The camera's stamps are kept, since they name the frames, and the other streams are moved to them.
"""

from l2r_planner.logs.agreement import USUAL_DELAY_S
from l2r_planner.logs.correlation import Match, best_match
from l2r_planner.logs.log import Role
from l2r_planner.logs.reading import Reading

TELLING_R = 0.6
_IN_STEP_S, _STEERING_DELAY_S = 0.1, 0.15
_LIKELY_DELAY_S = (-0.06, 0.36)
_MOST_LATENCY_S, _SAME_CLOCK_S, _SWINGING_R = 0.38, 2.0, 0.9
_RECEIVED, _SEEN = "the times at which they were logged", "the picture's motion"


def seen_yaw(reading: Reading) -> Match | None:
    """The pictures against the yaw rate, if they tell."""
    usual_s = (-_IN_STEP_S, _IN_STEP_S)
    return _telling(best_match(reading.line.times_s, reading.yaws, reading.seen_turning, usual_s))


def seen_steering(reading: Reading) -> Match | None:
    line, seen = reading.line, reading.seen_turning
    return _telling(best_match(line.times_s, reading.turning, seen, USUAL_DELAY_S))


def correct_stamps(reading: Reading) -> None:
    offsets_s = dict(reading.line.offsets_s)
    mask_s = offsets_s.pop(Role.MASK, 0.0)
    logged_s, stamped_delay = offsets_s, _telling(reading.agreement.steering)
    if reading.line.is_own:
        # Our own nodes answer a frame with its stamp, however late, so only the pictures may move
        # a stream, and never the answers that were logged just after their frames.
        logged_s = {role: 0.0 for role, s in offsets_s.items() if s or role is not Role.COMMAND}
    reading.shift(logged_s)
    shifts_s, evidence = dict(logged_s), _RECEIVED
    seen = seen_yaw(reading) if Role.ODOMETRY in shifts_s else None
    witness = Role.ODOMETRY if Role.ODOMETRY in reading.line.ages_s else Role.COMMAND
    if seen:
        lag_s = _lag_s(seen, logged_s[Role.ODOMETRY])
    else:
        lag_s = (
            -logged_s[witness] if _is_latency(reading, logged_s, witness, stamped_delay) else 0.0
        )
    if lag_s:
        # A camera that is wrongly stamped is so against every stream; mere latency is not shared.
        is_shared = bool(seen and logged_s[Role.ODOMETRY] + lag_s)
        for role, each_s in logged_s.items():
            # A stream without stamps was put beside the frames that arrived with it, however late.
            is_moved = each_s or is_shared or (lag_s > 0 and role not in reading.line.ages_s)
            shifts_s[role] = _unless_small(each_s + lag_s) if is_moved else 0.0
        reading.shift(shifts_s)
        evidence = _SEEN if seen and seen.is_off else evidence
    if Role.COMMAND in shifts_s:
        others_s = [logged_s[Role.COMMAND], logged_s[Role.COMMAND] + lag_s, 0.0]
        shift_s = _command_shift_s(reading, shifts_s, others_s, bool(seen))
        if shift_s not in (shifts_s[Role.COMMAND], logged_s[Role.COMMAND]):
            evidence = _SEEN
        shifts_s[Role.COMMAND] = shift_s
    told: dict[Role, float] = {
        role: s for role, s in shifts_s.items() if s and role is not Role.AUTONOMY
    }
    # A mask usually has its frame's stamp, and is on the others' clock only if logged as they are.
    for role, shift_s in told.items():
        if abs(mask_s - offsets_s[role]) < abs(mask_s):
            shifts_s[Role.MASK] = shift_s
    reading.shift(shifts_s)
    in_step = {Role.ODOMETRY, Role.COMMAND} & shifts_s.keys() - told.keys()
    if witness in in_step and lag_s > 0 and not (seen or seen_steering(reading)):
        reading.notes.append(_latency_note(lag_s, witness, logged_s))
    if in_step and told.keys() == {Role.COMMAND} and Role.COMMAND not in reading.line.ages_s:
        reading.notes.append(_unstamped_note(told[Role.COMMAND]))
    elif told:
        reading.notes.append(_note(told, evidence, blames_camera=not in_step))


def _is_latency(
    reading: Reading, logged_s: dict[Role, float], witness: Role, stamped_delay: Match | None
) -> bool:
    """Whether honest stamps explain the times of logging. `reading` goes by those times.

    Stamps that are a little early look the same, so they are believed unless something belies them.
    """
    offset_s, ages_s = logged_s.get(witness, 0.0), reading.line.ages_s
    is_from_future = any(
        -_SAME_CLOCK_S < ages_s.get(role, 0.0) < -_IN_STEP_S for role in (Role.CAMERA, witness)
    )
    if not 0 < abs(offset_s) <= _MOST_LATENCY_S or is_from_future:
        return False
    if offset_s > 0:  # The witness itself came late. No car turns before it is steered.
        is_early = stamped_delay is not None and stamped_delay.lag_s < _LIKELY_DELAY_S[0]
        return witness is Role.ODOMETRY and not is_early
    actions = reading.line.actions
    if actions is None:
        return True
    # Steering that follows the road's picture this closely shows which frame it belongs to.
    usual_s = (-_IN_STEP_S, _IN_STEP_S)
    swing = best_match(reading.line.times_s, actions[:, 0], reading.seen_swing, usual_s)
    return abs(swing.r) < _SWINGING_R or abs(swing.lag_s) >= _IN_STEP_S


def _options(shifts_s: dict[Role, float]) -> str:
    return " ".join(f"--shift {role}={each_s:.2f}" for role, each_s in shifts_s.items())


def _latency_note(latency_s: float, witness: Role, logged_s: dict[Role, float]) -> str:
    given = _options({role: s for role, s in logged_s.items() if role is not Role.AUTONOMY})
    return (
        f"the frames were logged {latency_s:.2f} s later than the {witness}, for their stamps, "
        "and the pictures do not show why. That was taken for the camera's latency; if its "
        f"stamps are early, as usb_cam's are, give {given}"
    )


def _unstamped_note(shift_s: float) -> str:
    return (
        f"the commands have no stamps, and were logged {abs(shift_s):.2f} s "
        f"{'before' if shift_s > 0 else 'after'} their frames; it was read with "
        + _options({Role.COMMAND: shift_s})
    )


def _note(shifts_s: dict[Role, float], evidence: str, blames_camera: bool) -> str:
    role, shift_s = next(iter(shifts_s.items()))
    wrong, right = (Role.CAMERA, role) if blames_camera else (role, Role.CAMERA)
    way = "late" if (shift_s > 0) == blames_camera else "early"
    return (
        f"the {wrong}'s stamps are {abs(shift_s):.2f} s {way} against the {right}'s, by "
        f"{evidence}; it was read with {_options(shifts_s)}"
    )


def _command_shift_s(
    reading: Reading, shifts_s: dict[Role, float], others_s: list[float], is_odometry_seen: bool
) -> float:
    """The present one, one of `others_s` or a measured one: the first to leave a likely delay."""
    shift_s, has_odometry = shifts_s[Role.COMMAND], reading.agreement.steering is not None
    match = _telling(reading.agreement.steering) if has_odometry else seen_steering(reading)
    if not match:
        return shift_s
    for least_s, most_s in (_LIKELY_DELAY_S, USUAL_DELAY_S):
        for each_s in (shift_s, *map(_unless_small, others_s)):
            if least_s <= match.lag_s + shift_s - each_s <= most_s:
                return each_s
    if not match.is_off:
        return shift_s
    lag_s = match.lag_s - _STEERING_DELAY_S
    if has_odometry and not is_odometry_seen:
        odometry_s = shifts_s[Role.ODOMETRY]
        reading.refuse(
            f"the yaw rate comes {abs(match.lag_s):.2f} s "
            f"{'after' if match.lag_s > 0 else 'before'} the steering, and the pictures do not "
            f"show whose stamps are wrong; give --shift command={shift_s + lag_s:.2f} or "
            f"--shift odometry={odometry_s - lag_s:.2f}, or --shift command=0 to keep the times"
        )
    return shift_s + lag_s


def _lag_s(seen: Match, shift_s: float) -> float:
    """What the pictures add to a shift. A flat peak can only confirm the stamps, or refine it."""
    if abs(shift_s + seen.lag_s) <= _IN_STEP_S:
        return -shift_s
    return seen.lag_s if seen.is_off or abs(seen.lag_s) <= _IN_STEP_S else 0.0


def _unless_small(shift_s: float) -> float:
    return shift_s if abs(shift_s) > _IN_STEP_S else 0.0


def _telling(match: Match | None) -> Match | None:
    return match if match and abs(match.r) >= TELLING_R else None
