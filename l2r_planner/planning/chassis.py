"""Follows the car's motion, and learns today's grip and delay from how it answers."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from l2r_planner.core.types import STEP_S, Action, Odometry
from l2r_planner.memory.car_model import CarModel, Motion

_GRIPS = np.array([0.5, 0.6, 0.68, 0.75, 0.8, 0.85, 0.9, 0.95, 1.0])
_DELAYS_S = np.array([0.0, 0.05, 0.1, 0.2])
_SPEED_SD_MPS, _YAW_SD_RPS = 0.06, 0.006
_MEMORY_S = 20.0
_DOUBT = 4.0  # A grip is ruled out when its log-likelihood is this far behind the best.
_PROOF = 30.0
_MIN_MPS = 4.0


class Move(NamedTuple):
    """Where the car gets to, in the plane of where it was."""

    place: complex = 0j
    yaw_rad: float = 0.0

    def then(self, before: Motion, after: Motion, span_s: float) -> "Move":
        turn_rad = (before.yaw_rate_rps + after.yaw_rate_rps) / 2 * span_s
        velocity = complex(before.forward_mps + after.forward_mps, before.left_mps + after.left_mps)
        course = complex(
            math.cos(self.yaw_rad + turn_rad / 2), math.sin(self.yaw_rad + turn_rad / 2)
        )
        return Move(self.place + velocity / 2 * course * span_s, self.yaw_rad + turn_rad)


class Chassis:
    """Runs the car's model once for each pairing of a grip and a delay."""

    def __init__(self, car: CarModel) -> None:
        self._car = car
        self._grips, self._delays_s = (each.ravel() for each in np.meshgrid(_GRIPS, _DELAYS_S))
        self._misfit, self._best = np.zeros(len(self._grips)), len(_GRIPS) - 1
        self.grip = float(_GRIPS[1])
        """The least share of the remembered grip that the tyres have not yet ruled out."""
        self.restart(Odometry(0.0, 0.0))

    @property
    def delay_s(self) -> float:
        return float(self._delays_s[self._best])

    @property
    def proven_delay_s(self) -> float:
        """As `delay_s`, but 0 until commands that come at once are well ruled out."""
        prompt = self._misfit[self._delays_s == 0].min()
        return self.delay_s if prompt > self._misfit[self._best] + _PROOF else 0.0

    def restart(self, odometry: Odometry) -> None:
        """After a gap. What was learned of grip and delay stays."""
        zeros = np.zeros(len(self._grips))
        self._time_s, self._motions = 0.0, Motion(odometry[0], zeros, odometry[1], zeros)
        self._commands: deque[tuple[float, float, float]] = deque(maxlen=32)
        self._commands.append((-STEP_S, 0.0, -1.0 if odometry.speed_mps < 1 else 0.0))

    def commanded(self, action: Action) -> None:
        self._commands.append((self._time_s, *action))

    def overruled(self, action: Action) -> None:
        self._commands[-1] = (self._commands[-1][0], *action)

    def observe(self, elapsed_s: float, odometry: Odometry) -> Move:
        """How the car has moved since the last call."""
        before, motions = self._motion(), self._motions
        count = max(math.ceil(elapsed_s / STEP_S - 0.3), 1)
        for step in range(count):
            at_s = self._time_s + step * elapsed_s / count
            if step:  # A frame was lost, and the last command stayed in force.
                self._commands.append((at_s, *self._commands[-1][1:]))
            steer, accel = self._applied(at_s - self._delays_s)
            motions = self._car.advance(motions, steer, accel, self._grips, elapsed_s / count)
        if before.forward_mps > _MIN_MPS:
            speed = (motions.forward_mps - odometry.speed_mps) / _SPEED_SD_MPS
            yaw = (motions.yaw_rate_rps - odometry.yaw_rate_rps) / _YAW_SD_RPS
            self._misfit *= math.exp(-elapsed_s / _MEMORY_S)
            self._misfit += 2 * np.log1p((speed**2 + yaw**2) / 4)
            self._weigh()
        self._time_s += elapsed_s
        self._motions = motions._replace(forward_mps=max(odometry[0], 0), yaw_rate_rps=odometry[1])
        return Move().then(before, self._motion(), elapsed_s)

    def foresee(self, lead_s: float) -> tuple[Move, Motion]:
        """Where the commands already given take the car, up to `lead_s` after a new one arrives."""
        move, motion, span_s = Move(), self._motion(), self.delay_s + lead_s
        count = math.ceil(span_s / STEP_S - 0.01)
        for step in range(count):
            steer, accel = self._applied(self._time_s + step * span_s / count - self.delay_s)
            after = self._car.advance(motion, steer, accel, self._grips[self._best], span_s / count)
            move, motion = move.then(motion, after, span_s / count), after
        return move, motion

    def _weigh(self) -> None:
        self._best = int(self._misfit.argmin())
        possible = self._grips[self._misfit < self._misfit[self._best] + _DOUBT]
        # It moves only when it is ruled out: a long straight is no reason to doubt it again.
        self.grip = float(min(max(self.grip, possible.min()), possible.max()))

    def _motion(self) -> Motion:
        forward, left, yaw_rate, wheel = self._motions
        return Motion(forward, float(left[self._best]), yaw_rate, float(wheel[self._best]))

    def _applied(self, at_s: Any) -> tuple[Any, Any]:
        times_s, steers, accels = np.array(self._commands).T
        return np.interp(at_s, times_s, steers), np.interp(at_s, times_s, accels)
