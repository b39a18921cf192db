"""A drive of a 1:10 car whose truth is known, logged with any faults."""

import cv2
import numpy as np
from bags import START_S, new_bag

from l2r_planner.logs import rostypes

WHEELBASE_M, FRAMES = 0.33, 120
_TIMES_S = np.arange(-3, 16, 0.01)
_SCENERY = cv2.resize(
    np.random.default_rng(0).integers(0, 255, (6, 64), np.uint8), (512, 48), interpolation=2
)


def speed(t):
    return 1.5 + 0.6 * np.sin(t / 1.1)


def angle(t):
    return 0.05 + 0.12 * np.sin(1.4 * t) + 0.08 * np.sin(2.9 * t + 1)


def yaw_rate(t):
    """The wheels follow the command a tenth of a second later."""
    return speed(t) * np.tan(angle(t - 0.1)) / WHEELBASE_M


def _summed(rates):
    sums = (np.cumsum(rates) - rates / 2) * 0.01
    return lambda t: float(np.interp(t, _TIMES_S, sums))


heading = _summed(yaw_rate(_TIMES_S))
_headings = np.array([heading(t) for t in _TIMES_S])
place = [_summed(speed(_TIMES_S) * along(_headings)) for along in (np.cos, np.sin)]


def picture(t):
    move = np.float32([[1, 0, 80 * heading(t)], [0, 1, 0]])
    grey = cv2.warpAffine(_SCENERY, move, (64, 48), borderMode=cv2.BORDER_WRAP)
    return np.dstack([grey] * 3)


def road(t):
    """No scenery, and a road that swings with the steering."""
    corners = np.array([[round(32 - 80 * angle(t)), 24], [56, 47], [8, 47]])
    return cv2.fillPoly(np.zeros((48, 64, 3), np.uint8), [corners], (90, 90, 90))


def twist(t):
    return speed(t), yaw_rate(t)


def vesc(t, sign=-1):
    """Its yaw rate is computed from the command, with a wheelbase of 0.25 m."""
    return sign * speed(t), sign * speed(t) * np.tan(angle(t)) / 0.25


def ackermann(turn=1, drive=1):
    def message(t):
        fields = {"drive__steering_angle": turn * angle(t), "drive__speed": drive * speed(t)}
        return rostypes.ACKERMANN_STAMPED, fields

    return message


def cmd_vel(turn=lambda t: speed(t) * np.tan(angle(t)) / WHEELBASE_M, drive=1):
    return lambda t: (rostypes.TWIST, {"angular__z": turn(t), "linear__x": drive * speed(t)})


def joy(axes):
    return lambda t: (rostypes.JOY, {"axes": np.array(axes(t), np.float32)})


def write_drive(
    path, command=None, odometry=twist, poses=False, scenery=False, stamps=None, late=None
):
    """`stamps` are the errors of each stream's stamps, and `late` those of its times of logging."""
    command, stamps, late = command or ackermann(), stamps or {}, late or {}
    draw = scenery if callable(scenery) else picture

    def times(stream, t):
        return START_S + t + late.get(stream, 0), START_S + t + stamps.get(stream, 0)

    with new_bag(path) as bag:
        for at in range(-12, FRAMES + 12):
            t = at / 10
            if 0 <= at < FRAMES:
                bag.frame(*times("camera", t), at, pixels=draw(t) if scenery else None)
            kind, fields = command(t)
            bag.add("/drive", kind, *times("command", t), **fields)
            if odometry:
                names = ("linear__x", "angular__z", "linear__y")
                told = {f"twist__twist__{k}": v for k, v in zip(names, odometry(t), strict=False)}
                pose = {"position__x": place[0](t), "position__y": place[1](t)}
                pose["orientation__z"] = np.sin(heading(t) / 2)
                pose["orientation__w"] = np.cos(heading(t) / 2)
                told |= {f"pose__pose__{k}": v for k, v in pose.items() if poses}
                bag.add("/odom", rostypes.ODOMETRY, *times("odometry", t), **told)
    return path
