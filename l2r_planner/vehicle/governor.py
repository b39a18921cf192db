"""From the planner's action to what the vehicle is told, within the gate's caps."""

import math
from typing import NamedTuple

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.scale import Scale
from l2r_planner.core.types import KPH_PER_MPS, STOP, Action
from l2r_planner.planning.actions import cruise
from l2r_planner.sim.car import MAX_ACCEL_MPS2, MAX_BRAKE_MPS2
from l2r_planner.vehicle.options import GateOptions

_STARTING_MPS = 0.8  # A motor may not turn at all until it is asked for about this.


class Command(NamedTuple):
    """Some vehicles take the pedal, and others the speed, which is never negative."""

    action: Action
    speed_mps: float


HALT, NEUTRAL = Command(STOP, 0.0), Command(Action(0.0, 0.0), 0.0)


def gain_mps2(pedal: float) -> float:
    """What a pedal means to a vehicle that takes speeds."""
    return pedal * (MAX_ACCEL_MPS2 if pedal > 0 else MAX_BRAKE_MPS2)


def pedal_for(change_mps: float, span_s: float) -> float:
    most_mps2 = MAX_ACCEL_MPS2 if change_mps > 0 else MAX_BRAKE_MPS2
    return max(-1.0, min(1.0, change_mps / span_s / most_mps2))


def asks_to_stop(action: Action) -> bool:
    """Whatever it steers."""
    return action.accel <= STOP.accel


class Governor:
    """Speeds are the vehicle's own, and NaN without odometry.

    With `is_throttle`, the planner's pedal names a share of `controls.top_mps`, as that of a run
    from logs without odometry does. Otherwise it asks for an acceleration.
    """

    def __init__(
        self, options: GateOptions, controls: ControlsConfig, is_throttle: bool = False
    ) -> None:
        self._options, self._controls, self._scale = options, controls, Scale(controls.scale)
        self._rate, self._is_throttle = options.steer_rps / controls.lock_rad, is_throttle
        self.halt()

    def halt(self) -> None:
        self.goal, self._steer = HALT, 0.0

    def take(self, action: Action, speed_mps: float, share: float = 1.0) -> Command:
        """The goal for the coming step. Of the top speed, only `share` is allowed."""
        options, top_mps = self._options, share * self._options.top_mps
        steer, pedal = (max(-1.0, min(1.0, value)) for value in action)
        if asks_to_stop(action):
            wanted_mps = 0.0
        elif options.mode == "steering":
            wanted_mps = min(options.set_mps, top_mps)
            pedal = self.holding(wanted_mps, speed_mps)
        elif self._is_throttle or math.isnan(speed_mps):
            wanted_mps = min(pedal * self._controls.top_mps, top_mps)
            pedal = min(pedal, self.holding(max(wanted_mps, 0.0), speed_mps))
        else:
            pedal = min(pedal, self.holding(top_mps, speed_mps))
            wanted_mps = min(self._wanted_mps(pedal, speed_mps), top_mps)
        steer = self._reached(steer, self._scale.step_s)
        self.goal = Command(Action(steer, pedal), max(wanted_mps, 0.0))
        return self.goal

    def output(self, elapsed_s: float) -> Command:
        """On the way to the goal, this long after the last output."""
        self._steer = self._reached(self.goal.action.steer, elapsed_s)
        return self.goal._replace(action=self.goal.action._replace(steer=self._steer))

    def _reached(self, steer: float, span_s: float) -> float:
        most = self._rate * span_s if self._rate else math.inf
        return max(self._steer - most, min(self._steer + most, steer))

    def holding(self, wanted_mps: float, speed_mps: float) -> float:
        """The pedal that brings the car to a speed."""
        if math.isnan(speed_mps):
            return min(wanted_mps / self._controls.top_mps, 1.0)
        return cruise(
            abs(speed_mps) * self._scale.time, wanted_mps * self._scale.time * KPH_PER_MPS
        )

    def _wanted_mps(self, pedal: float, speed_mps: float) -> float:
        """It goes on from the last, but keeps near the true speed, so that nothing winds up."""
        change_mps = gain_mps2(pedal) * self._scale.step_s
        low, high = sorted((speed_mps, speed_mps + change_mps))
        high = max(high, _STARTING_MPS) if pedal > 0 else high
        return max(low, min(high, self.goal.speed_mps)) + change_mps
