"""What the next episode is for, and what each of its steps gave."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

from l2r_planner.core.types import Action

MAX_LAPS = 100
MAX_EPISODE_STEPS = 1_000_000


class Phase(StrEnum):
    STRAIGHT = "straight"  # Phase I, Algorithm 4.
    UNSAFE = "unsafe"  # Phase II, Algorithm 1.
    EXPLORE = "explore"  # Phase III, Algorithm 2.
    RACE = "race"  # Algorithms 3 and 5.


class Plan(BaseModel):
    """One episode. A race restarts the car after a fault; in other phases a fault ends it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    phase: Phase
    track: str
    seed: int = Field(ge=0)
    number: int = Field(0, ge=0)
    start_yaw_rad: float = Field(0.25, ge=0)
    """The most that the car starts turned away from the road's direction, except in a race."""
    laps: int = Field(3, ge=1, le=MAX_LAPS)
    max_steps: int = Field(MAX_EPISODE_STEPS, ge=1, le=MAX_EPISODE_STEPS)


class Ending(StrEnum):
    CRASH = "crash"  # Any fault that the referee calls.
    CUT = "cut"  # The recording ends, but the car could have gone on.


class Outcome(BaseModel):
    """What one action led to."""

    model_config = ConfigDict(frozen=True)

    action: Action
    reward: float
    fault: str | None
    done: bool
    lap: int
    segments: int
    """Behind the car, clean or not."""

    @property
    def ending(self) -> Ending | None:
        """How this step ends the unbroken drive that it belongs to, if it does."""
        if self.fault:
            return Ending.CRASH
        return Ending.CUT if self.done else None


class Score(BaseModel):
    """The referee's account of one episode; docs/simulator.md defines each figure."""

    steps: int
    segments: int
    clean_segments: int
    success_pct: float
    speed_kph: float
    infractions: int
    lap_times_s: list[float]
    distance_m: float
    time_s: float
    displacement_error_m: float
    trajectory_admissibility: float
    trajectory_efficiency: float | None
    movement_smoothness: float | None

    @property
    def summary(self) -> str:
        return f"{self.clean_segments} of {self.segments} segments clean, {self.speed_kph:.1f} km/h"
