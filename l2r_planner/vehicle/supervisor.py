"""All that the gate does between its inputs and the vehicle's command, without ROS."""

import math

from l2r_planner.core.config import Config
from l2r_planner.core.types import STOP, Action, Odometry
from l2r_planner.sim.car import GRIP_MPS2
from l2r_planner.vehicle.brake import Brake
from l2r_planner.vehicle.gate import Gate, State, Status, Trouble
from l2r_planner.vehicle.governor import HALT, Command, Governor, asks_to_stop
from l2r_planner.vehicle.monitor import PEDAL_LIMIT, MotionMonitor
from l2r_planner.vehicle.options import GateOptions, VehicleOptions

_BACKWARDS_MPS, _ROLLING_S = -0.5, 0.8
_STOP_MPS2, _STOP_SPARE_S = 4.0, 0.2  # How long a stop is steered for.
_STRAIGHT_MPS2, _BENDING_GRIP, _LEAST_BRAKE_MPS2 = 1.0, 0.75, 4.0
_SIGHTED = (
    *("not_enabled", "enable_conflict", "not_pressed", "stale_heartbeat", "stale_odometry"),
    *("odometry_disagrees", "overspeed", "backwards", "not_finite", "not_stored"),
)
"""The reasons for a stop that leave the planner its view of the road."""
_BACKWARDS = Trouble(
    "backwards",
    "the car reverses, or controls.speed_sign is wrong; an unpatched VESC needs -1 for both that "
    "and controls.yaw_sign",
)


class Supervisor:
    """Times are steady seconds. Only `on_a_car` are the sources checked against each other."""

    def __init__(
        self,
        options: GateOptions,
        vehicle: VehicleOptions,
        config: Config,
        timeout_s: float,
        on_a_car: bool = True,
        is_throttle: bool = False,
    ) -> None:
        self._options, self._vehicle, self._controls = options, vehicle, config.controls
        self._timeout_s, self._on_a_car = timeout_s, on_a_car
        streams = ["camera", *["odometry"] * vehicle.has_odometry, "command"]
        self.gate = Gate(options, timeout_s, streams, on_a_car)
        self.gate.troubles["nodes"] = None  # First, as it is the cause of most else.
        self.governor = Governor(options, config.controls, is_throttle and on_a_car)
        height_m = config.view.height_m / config.controls.scale if config.is_racing else None
        self.monitor, self._brake = MotionMonitor(options, vehicle, height_m), Brake(vehicle)
        self._odometry: tuple[float, float] = -math.inf, math.nan
        self._sent, self._sent_s = HALT, math.nan
        self._planned_s = self._stopping_s = self._calm_s = -math.inf
        self._stop_mps, self._is_driving = 0.0, False

    def add_odometry(self, now_s: float, odometry: Odometry) -> None:
        trouble = None
        if not math.isfinite(odometry.speed_mps) or not math.isfinite(odometry.yaw_rate_rps):
            trouble = Trouble("not_finite", "the odometry is not finite")
        elif not odometry.is_plausible:
            trouble = Trouble("overspeed", f"no car moves as the odometry says: {tuple(odometry)}")
        else:
            self._odometry = now_s, odometry.speed_mps
            self.monitor.add_odometry(now_s, odometry)
            trouble = _BACKWARDS if self._on_a_car and odometry.speed_mps < _BACKWARDS_MPS else None
        self.gate.troubles["odometry"] = trouble

    def speed_mps(self, now_s: float) -> float:
        """The odometry's; NaN unless it is fresh."""
        at_s, speed_mps = self._odometry
        return speed_mps if now_s - at_s <= self._timeout_s else math.nan

    def stands(self, now_s: float) -> bool:
        """Only if every sensor that the car has says so."""
        is_slow = not self._vehicle.has_odometry or abs(self.speed_mps(now_s)) <= 0.1
        return is_slow and not self._is_driving and not self.monitor.sees_motion(now_s)

    def judge(self, now_s: float, not_yet: Trouble | None = None) -> Status:
        self._check_pulse(now_s)
        if self._on_a_car:
            self.gate.troubles["motion"] = self.monitor.trouble
            not_yet = not_yet or self.monitor.not_ready(now_s)
        status = self.gate.update(now_s, not_yet)
        drives = status.state is State.DRIVING
        if drives and not self._is_driving:
            self.monitor.start(now_s)
            self.governor.halt()
        elif self._is_driving and not drives:
            self._begin_stop(now_s)
        self._is_driving = drives
        return status

    def take(self, now_s: float, action: Action, share: float = 1.0) -> Action | None:
        """What the car is told for a new command, unless it is neither driving nor stopping."""
        if action != STOP:
            self._planned_s = now_s
        if self._is_driving:
            self.governor.take(action, self.speed_mps(now_s), share)
        elif self._is_steered(now_s) and action != STOP:
            self.governor.take(action._replace(accel=STOP.accel), math.nan)
        else:
            return None
        return self._limited(self.governor.goal).action

    def shut_down(self, now_s: float) -> None:
        self._fail(now_s, Trouble("gate_restarted", "the gate has been told to end"))

    def output(self, now_s: float) -> tuple[Command, Command]:
        """The command for our own topic, on which -1 is a brake, and the one for the vehicle."""
        self._check_pulse(now_s)  # It may have hung since it judged.
        span_s = 0.0 if math.isnan(self._sent_s) else now_s - self._sent_s
        levels, stalled_s = self.monitor.levels(now_s), span_s - self._options.heartbeat_s
        if stalled_s > 0:  # The watchdog has braked meanwhile.
            self._brake.advance(now_s, stalled_s, STOP.accel, levels)
        else:
            self._brake.advance(now_s, span_s, self._sent.action.accel, levels)
        if self._on_a_car:
            self.monitor.advance(now_s, min(span_s, self._options.heartbeat_s), self._sent)
        if not self._is_driving and not self._is_steered(now_s):
            self.governor.halt()
        own = theirs = self._limited(self.governor.output(span_s))
        is_driven = self._is_driving and not asks_to_stop(own.action)
        if is_driven or self._rolls_on(now_s) or self.gate.status.reason in ("takeover", "manual"):
            self._arm_brake(now_s)
        steer, pedal = own.action
        if pedal < 0 and self._vehicle.brakes_in_reverse:
            theirs = own._replace(action=Action(steer, self._brake.limited(pedal)))
        self._sent, self._sent_s = theirs, now_s
        return own, theirs

    def braking_s(self) -> float:
        """How long the watchdog may hold the full brake, should this command be the last."""
        pushed_mps = self._sent.action.accel * self._vehicle.accel_mps2 * self._options.heartbeat_s
        left_mps = self._brake.left_mps if self._brake.limited(STOP.accel) else 0.0
        left_mps += max(pushed_mps, 0.0)
        return left_mps / min(self._vehicle.brake_mps2, GRIP_MPS2) * self._vehicle.brakes_in_reverse

    def _rolls_on(self, now_s: float) -> bool:
        """Whether the car still moves a while after the last braking, as it would downhill."""
        if self._sent.action.accel or not self.monitor.rolls_forward(now_s):
            self._calm_s = now_s
        return now_s - self._calm_s > _ROLLING_S

    def _check_pulse(self, now_s: float) -> None:
        silent_s = now_s - self._sent_s
        if self._is_driving and silent_s > self._options.heartbeat_s:
            self._fail(now_s, Trouble("gate_stalled", f"the gate stood still for {silent_s:.2f} s"))

    def _fail(self, now_s: float, trouble: Trouble) -> None:
        self.gate.latch(trouble)
        if self._is_driving:
            self._begin_stop(now_s)

    def _arm_brake(self, now_s: float) -> None:
        speed_mps = self.monitor.speed_mps(now_s) if self._on_a_car else self.speed_mps(now_s)
        self._brake.arm(
            now_s, 0.0 if math.isnan(speed_mps) else speed_mps, self.monitor.levels(now_s)
        )

    def _begin_stop(self, now_s: float) -> None:
        self._arm_brake(now_s)
        self._stop_mps = max(self._brake.left_mps, self._sent.speed_mps * self._vehicle.takes_speed)
        self._stopping_s, self._is_driving = now_s, False
        self.monitor.stop()
        self.governor.take(self.governor.goal.action._replace(accel=STOP.accel), math.nan)

    def _is_steered(self, now_s: float) -> bool:
        """A stop follows the planner's line for as long as it can see, and the car may roll."""
        status, lasts_s = self.gate.status, self._stop_mps / _STOP_MPS2 + _STOP_SPARE_S
        blind = (trouble.reason for trouble in self.gate.troubles.values() if trouble)
        return (
            now_s - self._stopping_s < lasts_s
            and now_s - self._planned_s <= self._timeout_s
            and all(reason in _SIGHTED for reason in (status.reason, *blind))
        )

    def _limited(self, command: Command) -> Command:
        steer, pedal = command.action
        if self._is_driving and self._on_a_car and self.monitor.pedal:
            limit_mps = PEDAL_LIMIT * self._options.top_mps
            # It only holds the pedal back: a bound is no reason to brake a car that may be slower.
            pedal = min(
                pedal, max(self.governor.holding(limit_mps, self.monitor.pedal.high_mps), 0)
            )
        elif not self._is_driving and asks_to_stop(command.action) and steer:
            pedal = self._brake_in_bend(steer)
        return command._replace(action=Action(steer, pedal))

    def _brake_in_bend(self, steer: float) -> float:
        """Tyres that brake with all their grip do not steer."""
        curvature = abs(math.tan(steer * self._controls.lock_rad)) / self._controls.wheelbase_m
        across_mps2 = curvature * max(self._brake.left_mps, 0.0) ** 2
        if across_mps2 < _STRAIGHT_MPS2:
            return STOP.accel
        spare_mps2 = math.sqrt(max((_BENDING_GRIP * GRIP_MPS2) ** 2 - across_mps2**2, 0.0))
        return max(-max(spare_mps2, _LEAST_BRAKE_MPS2) / self._vehicle.brake_mps2, STOP.accel)
