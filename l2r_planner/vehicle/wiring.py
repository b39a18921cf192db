"""Between commands and the two numbers of a vehicle's message, with its signs and scales."""

import math
from typing import NamedTuple

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.types import STOP, Action, Odometry
from l2r_planner.vehicle.governor import Command, pedal_for
from l2r_planner.vehicle.options import VehicleOptions

_CREEP_MPS, _NEUTRAL = 0.05, 0.05


class Signals(NamedTuple):
    turn: float
    """An angle, a yaw rate or an axis."""
    drive: float
    """A speed or an axis."""

    @property
    def is_neutral(self) -> bool:
        return abs(self.turn) < _NEUTRAL and abs(self.drive) < _NEUTRAL


class Wiring:
    def __init__(self, vehicle: VehicleOptions, controls: ControlsConfig) -> None:
        self._controls = controls
        self.takes_speed = vehicle.takes_speed
        self._takes_yaw_rate = "twist" in vehicle.message and controls.twist_turn == "yaw_rate"
        self._turn_gain = controls.steer_sign * vehicle.steer_scale / controls.steer_gain
        self._drive_gain = controls.drive_sign * vehicle.drive_scale

    def odometry(self, told: Odometry) -> Odometry:
        """From the vehicle's signs to ours, or back."""
        return Odometry(told[0] * self._controls.speed_sign, told[1] * self._controls.yaw_sign)

    def signals(self, command: Command) -> Signals:
        turn, drive = command.action
        if self.takes_speed:
            turn, drive = turn * self._controls.lock_rad, command.speed_mps
        if self._takes_yaw_rate:
            turn = drive * math.tan(turn) / self._controls.wheelbase_m
        return Signals(turn * self._turn_gain + 0.0, drive * self._drive_gain + 0.0)

    def action(self, signals: Signals, speed_mps: float, span_s: float) -> Action:
        """What a car does that has `speed_mps`, and is to reach a commanded one in `span_s`."""
        turn, drive = signals.turn / self._turn_gain, signals.drive / self._drive_gain
        if self._takes_yaw_rate:
            turn = math.atan(self._controls.wheelbase_m * turn / max(drive, _CREEP_MPS))
        if self.takes_speed:
            turn /= self._controls.lock_rad
            if math.isnan(speed_mps):
                drive /= self._controls.top_mps
            else:
                drive = pedal_for(drive - speed_mps, span_s) if drive > 0 else STOP.accel
        return Action(max(-1.0, min(1.0, turn)), max(-1.0, min(1.0, drive)))
