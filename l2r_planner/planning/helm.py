"""From a road ahead to the controls: a line, its speeds, and the steering and pedal for them."""

import math
from typing import NamedTuple

import numpy as np

from l2r_planner.core.road import NODE_M, Road
from l2r_planner.core.types import STOP, Action, Floats, Odometry
from l2r_planner.memory.car_model import CarModel
from l2r_planner.planning.chassis import Chassis
from l2r_planner.planning.line import Line, Start, braking_speeds, racing_line
from l2r_planner.planning.outlook import onward

_LEAD_S, _LAG_S = 0.1, 0.2  # The path answers the steering after a dead time, and then a lag.
_PREVIEW_SHARE, _YAW_GAIN_PER_MPS, _MOST_YAW_GAIN = 0.7, 0.02, 0.9
_RETURN_M, _RETURN_S = 12.0, 0.3  # In which a car that is outside its margins must come back.
_SWERVE_PER_S = 1.3  # How fast the cornering force may change, in grips.
_PEDAL_S, _THROTTLE_GAIN, _RISE_MPS2 = 0.3, 0.55, 2.0
_LEAST_BRAKE, _EASY_BRAKE, _LATE_BRAKE, _LATE_GAIN = 0.36, 0.5, 0.72, 2.5  # In grips.
_LATE_NODE, _OVERSPEED, _OVERSPEED_GAIN_MPS2 = 4, 1.1, 30.0
_SPARE_PACE, _USABLE = 0.06, 0.98
_PACE_PER_DELAY_S, _MARGIN_PER_DELAY_MPS = 1.5, 3.0
_ROLLING_MPS = 4.0
_SHOWN_NODES = [0, 1, 2, 3, 4, 6, 8, 10, 13, 16, 20]


class Course(NamedTuple):
    """A road from abreast of the car, and what the car may do at each of its nodes."""

    road: Road
    margin_m: Floats
    """From the edge to the car's centre."""
    pace: Floats
    """The share of the grip to use."""
    caps_mps: Floats


class Helm:
    """Plans anew at every step, from where the car will be when the command takes hold."""

    def __init__(self, car: CarModel, chassis: Chassis) -> None:
        self._car, self._chassis = car, chassis
        self.restart()

    def restart(self) -> None:
        self._last: tuple[Line, Floats] | None = None
        self._push_mps2 = 0.0
        self.free_pedal = 0.0
        """What the line would have allowed, when the survived speed last held the car back."""

    @property
    def path(self) -> tuple[tuple[float, float], ...]:
        """Some points of the last line that was planned, in the car's plane."""
        points = self._last[0].points[_SHOWN_NODES].round(2).tolist() if self._last else []
        return tuple((point.real, point.imag) for point in points)

    def within_grip(self, action: Action, odometry: Odometry) -> Action:
        """Another driver's action, with no more braking than leaves the tyres able to turn."""
        braking = self._braking_mps2(odometry.speed_mps * odometry.yaw_rate_rps, _LEAST_BRAKE)
        eased = Action(action.steer, max(action.accel, self._car.pedal(-braking)))
        return STOP if action == STOP else eased

    def steer(self, course: Course, top_mps: float, moved_m: float) -> tuple[Action, str]:
        """The action, and what held the speed down; docs/racing.md lists the names."""
        move, motion = self._chassis.foresee(_LEAD_S)
        speed, nodes_m = float(motion.forward_mps), NODE_M * np.arange(len(course.pace))
        road, from_m = onward(course.road, move.place, len(nodes_m) - 2)
        margin_m, pace, caps = (np.interp(from_m + nodes_m[:-2], nodes_m, x) for x in course[1:])
        # Late commands correct errors late, however well they are foreseen.
        pace *= 1 - _PACE_PER_DELAY_S * self._chassis.proven_delay_s
        margin_m += _MARGIN_PER_DELAY_MPS * self._chassis.proven_delay_s
        rolling = max(speed, _ROLLING_MPS)
        start = Start(
            ((move.place - road.middle[0]) / road.normals[0]).real,
            move.yaw_rad + math.atan2(motion.left_mps, rolling),
            motion.yaw_rate_rps / rolling,
            _LAG_S * rolling,
        )
        line = self._line(road, margin_m, start, rolling, moved_m)
        speeds = self._speeds(line, pace[:-1], caps[:-1])
        if not np.isfinite(speeds.sum() + line.bends.sum()):  # A road that folds onto itself.
            self.restart()
            return STOP, "bend"
        self._last = line, speeds

        bend = self._bend(line, start, rolling)
        push, bound = self._wanted_mps2(speeds, caps[:-1], speed, top_mps)
        turning = max(abs(bend), abs(start.bend)) * speed**2
        # Too fast for what is coming, it is better to give up some of the turning for braking.
        late = min(_LATE_GAIN * (speed / speeds[_LATE_NODE] - 1), _LATE_BRAKE)
        most = min(pace[0] + _SPARE_PACE, _USABLE) * self._grip_mps2
        spare, eased = math.sqrt(max(most**2 - turning**2, 0)), self._push_mps2 + _RISE_MPS2
        if min(spare, eased) < min(push, self._car.push_mps2(1.0, speed)):
            bound = "grip" if spare < eased else "easing"
        push = min(push, spare, eased)
        accel = self._car.pedal(max(push, -self._braking_mps2(turning, max(late, _LEAST_BRAKE))))
        self._push_mps2 = float(self._car.push_mps2(accel, speed, self._chassis.grip))

        wheel_rad = self._car.steady_wheel_rad(bend, speed, self._push_mps2, self._chassis.grip)
        gain = min(_YAW_GAIN_PER_MPS * speed, _MOST_YAW_GAIN)
        wheel_rad += gain * self._car.wheelbase_m * (bend - start.bend)
        return Action(float(max(-1, min(1, wheel_rad / self._car.lock_rad))), float(accel)), bound

    @property
    def _grip_mps2(self) -> float:
        return self._chassis.grip * self._car.usable_grip_mps2

    def _braking_mps2(self, turning_mps2: float, least: float) -> float:
        spare = math.sqrt(max((_USABLE * self._grip_mps2) ** 2 - turning_mps2**2, 0))
        return max(spare, least * self._grip_mps2)

    def _line(
        self, road: Road, margin_m: Floats, start: Start, speed: float, moved_m: float
    ) -> Line:
        nodes_m = NODE_M * np.arange(len(margin_m))
        room_m = np.maximum(road.half_width_m - margin_m, 0.05)
        outside_m = max(abs(start.left_m) - room_m[0], 0)
        room_m += outside_m * np.exp(-nodes_m / (_RETURN_M + _RETURN_S * speed))
        if self._last is None:
            guess_m = np.full(len(nodes_m), start.left_m)
            return racing_line(road, room_m, start, guess_m, np.ones(len(nodes_m)), rounds=3)
        guess_m, planned = (
            np.interp(nodes_m + moved_m, NODE_M * np.arange(len(each)), each)
            for each in (self._last[0].offsets_m, self._last[1])
        )
        # A bend costs more where the car will be fast, within the speeds that it can get to.
        least = np.sqrt(np.maximum(speed**2 - 16 * nodes_m, 64))
        weights = np.maximum(np.minimum(planned, np.sqrt(speed**2 + 6 * nodes_m)), least) / 25
        return racing_line(road, room_m, start, guess_m, weights, rounds=1)

    def _speeds(self, line: Line, pace: Floats, caps_mps: Floats) -> Floats:
        grips, caps_mps = pace * self._grip_mps2, caps_mps.copy()
        swerves = np.abs(line.bends[4:] - line.bends[2:-2]) / (2 * NODE_M) + 1e-9
        caps_mps[3:-1] = np.minimum(caps_mps[3:-1], np.cbrt(_SWERVE_PER_S * grips[3:-1] / swerves))
        return braking_speeds(line.bends, line.chords_m, grips, caps_mps, self._car.drag_per_m)

    def _bend(self, line: Line, start: Start, speed: float) -> float:
        """Between the command that undoes the lag exactly, and the calmer curvature beyond it."""
        exact = line.bends[0] + 2 * start.lag_m / line.chords_m[0] * (line.bends[0] - start.bend)
        beyond = np.interp(start.lag_m + 1, NODE_M * np.arange(len(line.bends)), line.bends)
        most = 1.1 * self._grip_mps2 / speed**2
        return float(max(-most, min(most, exact + _PREVIEW_SHARE * (beyond - exact))))

    def _wanted_mps2(
        self, speeds: Floats, caps_mps: Floats, speed: float, top_mps: float
    ) -> tuple[float, str]:
        ahead_m = max(speed * _PEDAL_S, NODE_M)
        target = float(np.interp(ahead_m, NODE_M * np.arange(len(speeds)), speeds))
        push = (target**2 - speed**2) / (2 * ahead_m)
        slowest = 1 + int(np.argmax(np.append(speeds[2:] >= speeds[1:-1], True)))
        capped = (speeds[1 : slowest + 1] > 0.999 * caps_mps[1 : slowest + 1]).any()
        push, bound = push * (_THROTTLE_GAIN if push > 0 else 1), "unseen" if capped else "bend"
        if speed > _OVERSPEED * speeds[0]:
            push = min(push, _OVERSPEED_GAIN_MPS2 * (_OVERSPEED - speed / speeds[0]))
        to_top = max((top_mps - speed) / _PEDAL_S, -_EASY_BRAKE * self._grip_mps2)
        if to_top < push:
            self.free_pedal = float(self._car.pedal(push + self._car.drag_per_m * speed**2))
            push, bound = to_top, "survived"
        push += self._car.drag_per_m * speed**2
        return push, "power" if push > self._car.push_mps2(1.0, speed) else bound
