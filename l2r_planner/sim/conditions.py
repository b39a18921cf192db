"""Conditions harder than the reference ones, for measuring robustness."""

import math
from dataclasses import dataclass

from l2r_planner.core.errors import ConfigError


@dataclass(frozen=True)
class Conditions:
    grip: float = 1.0
    delay_steps: int = 0
    lost_share: float = 0.0
    """Of the frames. The car keeps its last command through a lost one."""
    tilt_rad: float = 0.0
    """Of the camera: down for an even seed, and up for an odd one."""
    dusk: bool = False


REFERENCE = Conditions()
CONDITIONS = {
    "reference": REFERENCE,
    "wet": Conditions(grip=0.8),
    "delay": Conditions(delay_steps=1),
    "lost-frames": Conditions(lost_share=0.1),
    "tilt": Conditions(tilt_rad=math.radians(1)),
    "dusk": Conditions(dusk=True),
}


def conditions_named(name: str) -> Conditions:
    if name.lower() not in CONDITIONS:
        raise ConfigError(f"there are no conditions {name!r}; choose from {', '.join(CONDITIONS)}")
    return CONDITIONS[name.lower()]
