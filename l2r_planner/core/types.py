"""What passes between the car and the planner. Left and counter-clockwise are positive."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from l2r_planner.core.wording import bound_words, rule_words

Floats = NDArray[np.floating[Any]]
Points = NDArray[np.complexfloating[Any, Any]]
"""Places on the ground, as x + iy. In the car's plane x is ahead and y is left."""
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
"""True on the road; (rows, columns), or a stack of those."""
Pixels = NDArray[np.uint8]
"""RGB; (rows, columns, 3), or a stack of those."""

KPH_PER_MPS = 3.6
NS_PER_S = 10**9
STEP_S = 0.1
MAX_GAP_S = 0.75
"""Frames further apart than this do not belong to one drive."""
CUE_DISTANCES_M = (7.0, 10.0, 14.0, 20.0, 28.0, 40.0, 56.0, 80.0)
"""A racing latent ends with cues: how far left the road's middle lies at each, and its reach."""
CUES = len(CUE_DISTANCES_M) + 1


class Action(NamedTuple):
    """Both in -1..1; positive is left and forward."""

    steer: float
    accel: float

    @property
    def as_sent(self) -> "Action":
        """In single precision, as a message carries it."""
        return Action(*np.array(self, np.float32).tolist())


STOP = Action(0.0, -1.0)


class Odometry(NamedTuple):
    speed_mps: float
    yaw_rate_rps: float

    @property
    def is_plausible(self) -> bool:
        """Whether any car could move so; NaN is not."""
        return abs(self.speed_mps) <= 200 and abs(self.yaw_rate_rps) <= 100


NO_ODOMETRY = Odometry(np.nan, np.nan)


@dataclass(frozen=True)
class Observation:
    """All that an agent may see at one instant."""

    time_s: float
    frame: Pixels
    odometry: Odometry


@dataclass(frozen=True)
class Support:
    """A remembered point that a decision considered."""

    episode: int
    step: int
    mirrored: bool
    distance: float
    value: float
    steer: float


class Option(NamedTuple):
    """An action that was weighed and not taken."""

    source: str
    steer: float
    accel: float


@dataclass(frozen=True)
class Decision:
    """An action, the rule that chose it, and the remembered points behind it, best first."""

    action: Action
    rule: str
    support: tuple[Support, ...] = ()
    familiarity: float | None = None
    """From 0 to 1; under a half, the view is unfamiliar. None from the paper's planner."""
    survived_mps: float | None = None
    """The most that memory has survived in such a view."""
    bound: str | None = None
    """What held the speed down."""
    station_m: float | None = None
    """Where the car is along a practised circuit."""
    rejected: tuple[Option, ...] = ()
    path: tuple[tuple[float, float], ...] = ()
    """The planned line, in metres ahead and to the left."""
    sector: int | None = None
    """From a run that has sectors; -1 is out of set."""

    @property
    def is_lost(self) -> bool:
        """Whether the memory has nothing like this view."""
        return self.bound in ("unfamiliar", "no_road")

    @property
    def held_by(self) -> str:
        return bound_words(self.bound, self.action.accel)

    @property
    def reason(self) -> str:
        """The rule and its best point, in a few words."""
        rule = rule_words(self.rule)
        if not self.support:
            return rule
        best = self.support[0]
        source = f"episode {best.episode}{' mirrored' if best.mirrored else ''}, step {best.step}"
        if self.familiarity is None:
            return f"{rule}: {source}, value {best.value:.0f}"
        return f"{rule}, held by {self.held_by}: {source}, {self.familiarity:.0%} familiar"
