"""What the next episode is for, and what each of its steps gave."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

from l2r_planner.core.types import STEP_S, Action

MAX_LAPS = 100
MAX_EPISODE_STEPS = 1_000_000
PRACTICE_STEPS = 18_000
_CHANCE_ON_A_CIRCUIT, _CHANCE_ANYWHERE = 0.02, 0.1


class Phase(StrEnum):
    STRAIGHT = "straight"  # Phase I, Algorithm 4.
    UNSAFE = "unsafe"  # Phase II, Algorithm 1.
    EXPLORE = "explore"  # Phase III, Algorithm 2.
    RACE = "race"  # Algorithms 3 and 5.
    PRACTICE = "practice"  # A race in which the car may go a little faster than it has survived.
    DEMO = "demo"  # Another driver's, from a log. It takes the place of phases I and II.

    @property
    def races(self) -> bool:
        """Whether the car starts on the centre line, and goes on after a fault."""
        return self in (Phase.RACE, Phase.PRACTICE)


class Plan(BaseModel):
    """One episode. A race restarts the car after a fault; in other phases a fault ends it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    phase: Phase
    track: str
    seed: int = Field(ge=0)
    number: int = Field(0, ge=0)
    start_yaw_rad: float = Field(0.25, ge=0)
    """The most that the car starts turned away from the road's direction, except in a race."""
    varied: bool = False
    """Whether the built-in simulator dresses the circuit in other colours than the usual."""
    laps: int = Field(3, ge=1, le=MAX_LAPS)
    max_steps: int = Field(MAX_EPISODE_STEPS, ge=1, le=MAX_EPISODE_STEPS)


class Merit(BaseModel):
    """How well a generation drove."""

    model_config = ConfigDict(frozen=True)

    worth: float
    """On a known circuit the lap speed; elsewhere the roads' time at the limit, over its own."""
    phase: Phase
    circuit: int | None
    """The first episode on the circuit, if the memory of place knows it."""

    def falls_short_of(self, other: "Merit") -> bool:
        """Only like is set against like, and by more than chance makes them differ."""
        alike = self.phase is other.phase and self.circuit == other.circuit
        chance = _CHANCE_ANYWHERE if self.circuit is None else _CHANCE_ON_A_CIRCUIT
        return alike and self.worth < other.worth * (1 - chance)


class Ending(StrEnum):
    CRASH = "crash"  # Any fault that the referee calls.
    TAKEOVER = "takeover"  # A person took the controls from a planner.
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
    span_s: float = STEP_S
    """From the frame that the action answered to the next one."""
    late_s: float = 0.0
    """For this much of that span, the action before still applied."""
    gap: bool = False
    """Whether the next frame does not follow on from this step."""

    @property
    def ending(self) -> Ending | None:
        """How this step ends the unbroken drive that it belongs to, if it does."""
        if self.fault:
            return Ending.TAKEOVER if self.fault == Ending.TAKEOVER else Ending.CRASH
        return Ending.CUT if self.done or self.gap else None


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
    displacement_error_m: float | None = None
    trajectory_admissibility: float | None = None
    trajectory_efficiency: float | None = None
    movement_smoothness: float | None = None
    interruptions: int = 0
    """How often a simulator that does not wait failed, and the car had to be restarted."""
    env_return: float | None = None
    """The sum of an outside simulator's own rewards."""

    @property
    def laps(self) -> str:
        return ", ".join(f"{time_s:.1f} s" for time_s in self.lap_times_s) or "none"

    @property
    def summary(self) -> str:
        clean = f"{self.clean_segments} of {self.segments} segments clean"
        interrupted = f", interrupted {self.interruptions} times" if self.interruptions else ""
        return f"{clean}, {self.speed_kph:.1f} km/h{interrupted}"
