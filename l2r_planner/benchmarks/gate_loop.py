"""The gate's logic, the planner and a simulated car in one process, on simulated time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from l2r_planner.benchmarks.sensor_faults import SensorFault
from l2r_planner.core.config import PRESETS
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.types import STEP_S, Action, Observation, Odometry, Pixels
from l2r_planner.learning.agent import Agent
from l2r_planner.perception.motion import Motion, MotionEstimator
from l2r_planner.sim.car import MAX_ACCEL_MPS2, MAX_BRAKE_MPS2
from l2r_planner.sim.simulator import Simulator
from l2r_planner.vehicle.gate import State, Status
from l2r_planner.vehicle.options import TIMEOUT_S, GateOptions, VehicleOptions
from l2r_planner.vehicle.supervisor import Supervisor
from l2r_planner.vehicle.wiring import Wiring

TICK_S, PRESS_S = 0.02, 0.6
_FRAME_TICKS = round(STEP_S / TICK_S)


class Drivetrain(NamedTuple):
    """What a pedal does. The defaults are the reference car's, whose brakes never reverse it."""

    accel_mps2: float = MAX_ACCEL_MPS2
    brake_mps2: float = MAX_BRAKE_MPS2
    drag_per_s: float = 0.0
    reverses: bool = False


DRIVETRAINS = {
    "reference": Drivetrain(),
    "reversing": Drivetrain(brake_mps2=MAX_ACCEL_MPS2, reverses=True),
    "throttle": Drivetrain(brake_mps2=MAX_ACCEL_MPS2, drag_per_s=0.6, reverses=True),
    "weak": Drivetrain(4.0, 4.0, 0.2, reverses=True),
}


@dataclass
class GateLoop:
    """Enable is pressed at `PRESS_S`, and held until `release_s`."""

    world: Simulator
    agent: Agent
    options: GateOptions
    vehicle: VehicleOptions
    knows_camera: bool = True
    """Whether the gate is told the camera's height and angle of view, as by a racing run."""
    drivetrain: Drivetrain = field(default_factory=Drivetrain)
    odometer: SensorFault[Odometry] = field(default_factory=SensorFault)
    camera: SensorFault[Pixels] = field(default_factory=SensorFault)
    floor: Callable[[Motion], Motion] = lambda motion: motion
    """What the ground's look makes of the picture's motion."""
    release_s: float = math.inf
    seed: int = 0

    def __post_init__(self) -> None:
        self.world.reset(Plan(phase=Phase.RACE, track="", seed=self.seed))
        self.agent.begin()
        config = self.agent.mind.config
        told = config if self.knows_camera else PRESETS["imitation"]
        self.supervisor = Supervisor(self.options, self.vehicle, told, TIMEOUT_S)
        self.wiring, self._flow = (
            Wiring(self.vehicle, config.controls),
            MotionEstimator(config.view),
        )
        self._ticks, self._odometry = 0, Odometry(0.0, 0.0)
        self.reversed_mps = 0.0
        """How fast a pedal that was held past the standstill drives the car backwards."""

    @property
    def time_s(self) -> float:
        return self._ticks * TICK_S

    def tick(self) -> Status:
        now_s, supervisor, gate = self.time_s, self.supervisor, self.supervisor.gate
        gate.switch.hear(PRESS_S <= now_s < self.release_s, now_s)
        if (odometry := self.odometer(now_s, self.world.odometry)) is not None:
            gate.heard("odometry", now_s)
            supervisor.add_odometry(now_s, odometry)
            self._odometry = odometry if odometry.is_plausible else self._odometry
        was, status = gate.status, supervisor.judge(now_s)
        if status.state is State.DRIVING and was.state is not State.DRIVING:
            self.agent.begin()
        if self._ticks % _FRAME_TICKS == 0:
            self._answer_frame(now_s)
        signals = self.wiring.signals(supervisor.output(now_s)[1])
        self._move(self.wiring.action(signals, self.world.car.forward_mps, STEP_S))
        self._ticks += 1
        return status

    def _answer_frame(self, now_s: float) -> None:
        if (frame := self.camera(now_s, self.world.observe().frame)) is None:
            return
        if motion := self._flow.estimate(now_s, frame):
            self.supervisor.monitor.add_motion(now_s, self.floor(motion))
        action = self.agent.think(Observation(now_s, frame, self._odometry)).decision.action
        for stream in ("camera", "command"):
            self.supervisor.gate.heard(stream, now_s)
        if applied := self.supervisor.take(now_s, action):
            self.agent.overruled(applied)

    def _move(self, action: Action) -> None:
        car, drivetrain, pedal = self.world.car, self.drivetrain, action.accel
        if pedal > 0:
            pedal *= drivetrain.accel_mps2 / MAX_ACCEL_MPS2
        else:
            spare_mps = -pedal * drivetrain.brake_mps2 * TICK_S - car.forward_mps
            self.reversed_mps += max(spare_mps, 0.0) * drivetrain.reverses
            pedal *= drivetrain.brake_mps2 / MAX_BRAKE_MPS2
        car.forward_mps *= 1 - drivetrain.drag_per_s * TICK_S
        self.world.advance(action._replace(accel=pedal), TICK_S)
