"""The paper's action space: steering is chosen, and cruise control does the rest."""

import numpy as np

from l2r_planner.core.config import PlannerConfig
from l2r_planner.core.types import KPH_PER_MPS, Floats

CRUISE_GAIN = 0.5  # Pedal per m/s of error.
BRAKE_GAIN = 0.1  # The brakes are stronger than the motor, and take grip from the steering.
_CONTINUOUS_BINS = 5


def cruise(speed_mps: float, cruise_kph: float) -> float:
    """The acceleration command that holds a speed."""
    error = cruise_kph / KPH_PER_MPS - speed_mps
    return max(-1.0, min(1.0, error * (CRUISE_GAIN if error > 0 else BRAKE_GAIN)))


def random_steer(config: PlannerConfig, rng: np.random.Generator) -> float:
    return least_explored(np.empty(0), config, rng)


def least_explored(tried: Floats, config: PlannerConfig, rng: np.random.Generator) -> float:
    """The steering that is rarest in `tried`, untried ones included; a random one among equals.

    Continuous steering is counted in five equal ranges, and drawn evenly from the rarest.
    """
    discrete = config.actions == "discrete"
    bins = 3 if discrete else _CONTINUOUS_BINS
    counts, edges = np.histogram(np.clip(tried / config.max_steer, -1, 1), bins, (-1, 1))
    rarest = int(rng.choice(np.flatnonzero(counts == counts.min())))
    share = rarest - 1 if discrete else rng.uniform(edges[rarest], edges[rarest + 1])
    return config.max_steer * share
