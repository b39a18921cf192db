"""The behavioural prior of the racing planner: follow the middle of the mask."""

import math
from dataclasses import dataclass

import numpy as np

from l2r_planner.core.types import CUE_DISTANCES_M, STEP_S, STOP, Action, Floats

_DISTANCES_M = np.array(CUE_DISTANCES_M)
_NOISE_TIME_S = 0.7


@dataclass(frozen=True)
class Follower:
    """Pure pursuit, at a speed that suits the visible distance and the visible bends."""

    lookahead_m: float = 7.0
    lookahead_s: float = 0.55
    steer_per_bend_m: float = 10.0
    understeer_s2_per_m: float = 0.008
    cornering_mps2: float = 5.5
    braking_mps2: float = 5.5
    blind_mps: float = 8.0
    """The speed to be down to where the visible road ends."""
    blind_m: float = 15.0
    top_mps: float = math.inf

    def act(self, cues: Floats, speed_mps: float, haste: float = 1.0) -> Action:
        """With no road in sight it stops."""
        middles_m, sight_m = cues[:-1], float(cues[-1])
        if sight_m <= 0:
            return STOP
        ahead_m = min(self.lookahead_m + self.lookahead_s * speed_mps, sight_m)
        left_m = float(np.interp(ahead_m, _DISTANCES_M, middles_m))
        bend = 2 * left_m / (ahead_m**2 + left_m**2)
        steer = bend * (self.steer_per_bend_m + self.understeer_s2_per_m * speed_mps**2)

        bends = np.abs(2 * middles_m / (_DISTANCES_M**2 + middles_m**2))
        bends = bends[(ahead_m <= _DISTANCES_M) & (sight_m >= _DISTANCES_M)]
        sharpest = max(float(bends.max(initial=1e-4)), abs(bend))
        stopping = self.blind_mps**2 + 2 * self.braking_mps2 * max(sight_m - self.blind_m, 0)
        wanted_mps = haste * math.sqrt(min(self.cornering_mps2 / sharpest, stopping))
        error_mps = min(wanted_mps, self.top_mps) - speed_mps
        accel = error_mps * (0.5 if error_mps > 0 else 0.12)
        return Action(max(-1.0, min(1.0, steer)), max(-0.5, min(1.0, accel)))


class Wanderer:
    """The prior with correlated noise, at a speed of its own, to fill an empty memory."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._noise = rng, np.zeros(2)
        self._haste = rng.uniform(0.8, 1.15)

    def act(self, cues: Floats, speed_mps: float) -> Action:
        kept = math.exp(-STEP_S / _NOISE_TIME_S)
        self._noise = kept * self._noise + math.sqrt(1 - kept**2) * self._rng.normal(size=2)
        action = Follower().act(cues, speed_mps, self._haste * (1 + 0.1 * self._noise[1]))
        # Less at speed, so that it asks about the same of the tyres.
        steer = action.steer + self._noise[0] * 0.2 / (1 + (speed_mps / 14) ** 2)
        return Action(max(-1.0, min(1.0, steer)), action.accel)
