"""The imitating planner's per-frame decision, the same in-process and in the planner node."""

import math

import numpy as np

from l2r_planner.core.config import ImitationConfig
from l2r_planner.core.types import (
    KPH_PER_MPS,
    MAX_GAP_S,
    STOP,
    Action,
    Decision,
    Floats,
    Odometry,
    Option,
)
from l2r_planner.memory.demos import EARLIER_STEPS, Advice, Demos, demo_keys, trail
from l2r_planner.memory.search import UNFAMILIAR
from l2r_planner.planning.actions import cruise

_LEAST_ROAD = 0.02
_LOST, _PATIENCE_S = 0.01, 0.5  # The car stops after this long with views less familiar than that.
_LEAST_PACE, _STALLED_MPS, _GENTLE_BRAKE = 0.4, 1.0, -0.3


class ImitationPilot:
    """Does as the demonstrator did in similar views, and never goes faster.

    Its own past steering is no input: a planner that learns to repeat that looks good on a log,
    and drifts off the road on a car. Only while another drives does it heed that one's steering.
    """

    def __init__(self, demos: Demos, config: ImitationConfig) -> None:
        self._demos, self._config = demos, config
        self._time_s = -math.inf
        self._trail: Floats | None = None
        self._lost_s = 0.0
        self._earlier: list[float] = []
        self._overruled: list[float] = []
        # Braking harder than the driver ever did may leave the tyres no grip to turn with.
        self._hardest_brake = min(float(np.percentile(demos.pedals, 2)), _GENTLE_BRAKE)
        self._usual_pedal = config.pace * float(demos.pedals.clip(0).mean())

    def decide(self, time_s: float, latent: Floats, odometry: Odometry) -> Decision:
        demos, speed_mps = self._demos, odometry.speed_mps
        if not np.isfinite(latent).all() or (demos.knows_speed and not math.isfinite(speed_mps)):
            self._time_s = -math.inf
            return Decision(STOP, "bad_input")
        key = demo_keys(latent, demos.scales)
        # Rounded, so that the same frames give the same actions whatever the clock's origin.
        elapsed_s, self._time_s = round(time_s - self._time_s, 4), time_s
        if not 0 < elapsed_s < MAX_GAP_S:
            elapsed_s, self._trail, self._overruled = 0.0, None, []
        self._trail = trail(self._trail, key, elapsed_s)
        context = np.append(self._trail, speed_mps / demos.usual_mps if demos.knows_speed else 0)
        self._earlier, self._overruled = self._overruled, []
        advice = demos.advise(key, context, self._earlier, self._config.neighbours)
        familiarity = demos.familiarity(advice.distance) if latent[-1] > _LEAST_ROAD else 0.0

        # A car that starts out lost must not move at all.
        lost_s = self._lost_s + elapsed_s if elapsed_s else _PATIENCE_S
        self._lost_s = lost_s if familiarity < _LOST else 0.0
        if latent[-1] <= _LEAST_ROAD or self._lost_s >= _PATIENCE_S:
            accel, bound = STOP.accel, "unfamiliar" if latent[-1] > _LEAST_ROAD else "no_road"
        else:
            accel = max(self._pedal(advice, speed_mps, familiarity), self._hardest_brake)
            accel = min(accel, 0.0) if familiarity < _LOST else accel
            bound = "driver" if familiarity >= UNFAMILIAR else "unfamiliar"
        action = Action(*np.clip([advice.steer, accel], -1, 1).tolist())
        copied = (Option("the best neighbour, copied", advice.support[0].steer, advice.pedal),)
        return Decision(
            action, "demonstration", advice.support, familiarity, bound=bound, rejected=copied
        )

    def overruled(self, action: Action) -> None:
        """The car did this, and not what was last decided."""
        self._overruled = [action.steer, *self._earlier][:EARLIER_STEPS]

    def _pedal(self, advice: Advice, speed_mps: float, familiarity: float) -> float:
        pace = self._config.pace * max(min(familiarity / UNFAMILIAR, 1.0), _LEAST_PACE)
        if not self._demos.knows_speed:
            return self._blind_pedal(min(advice.pedal, advice.pedal * pace), speed_mps)
        held = cruise(speed_mps, pace * advice.wanted_mps * KPH_PER_MPS)
        # Past the wanted speed, the demonstrator's own throttle must not carry the car on.
        return held + (advice.pedal if held > 0 else min(advice.pedal, 0))

    def _blind_pedal(self, copied: float, speed_mps: float) -> float:
        """Where the pedal sets an acceleration, copying it would run away or stall in the end."""
        if not math.isfinite(speed_mps):
            return copied
        if speed_mps < _STALLED_MPS:
            copied = max(copied, self._usual_pedal)
        return min(copied, cruise(speed_mps, self._config.blind_kph))
