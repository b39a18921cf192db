"""What every kind of log is to the rest of the stack."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from l2r_planner.core.config import Config, ControlsConfig
from l2r_planner.core.errors import ConfigError, LogError
from l2r_planner.core.plan import Ending, Plan
from l2r_planner.core.presets import differences
from l2r_planner.core.scale import Scale
from l2r_planner.core.types import NS_PER_S, Floats, Ints, Mask, Odometry, Pixels
from l2r_planner.perception.lens import Intrinsics

MAX_FRAMES = 500_000
NONE = "none"
"""In place of a topic: do without."""
_LISTED_TOPICS = 60


class Role(StrEnum):
    CAMERA = "camera"
    MASK = "mask"
    ODOMETRY = "odometry"
    COMMAND = "command"
    AUTONOMY = "autonomy"


class Topic(NamedTuple):
    name: str
    type: str
    messages: int
    role: Role | None = None
    """What it would be taken for."""
    allowed: tuple[Role, ...] = ()
    """What else it can be named as."""


@dataclass(frozen=True)
class LogOptions:
    """How to read a log. A topic that is not named is found."""

    topics: dict[Role, str] = field(default_factory=dict)
    controls: ControlsConfig = field(default_factory=ControlsConfig)
    rate_hz: float | None = None
    """Frames come at this rate, whatever their times say."""
    hold_s: float = 1.0
    """How long a command or an odometry reading stays in force."""
    keeps_thoughts: bool = False
    """Whether to read the decisions, latents and gate states of our own graph."""
    named: frozenset[str] = frozenset()
    """The dotted names of the settings that somebody gave, even if at their defaults."""
    inherited: frozenset[str] = frozenset()
    """Those of them that a run took from its own logs, as this one may be wired otherwise."""
    shifts_s: dict[Role, float] = field(default_factory=dict)
    """What to add to the times of a bag's streams. If there is none, they are measured."""

    @property
    def chosen(self) -> frozenset[str]:
        """The controls that are more than a default, which a log may not overrule."""
        changed = differences(Config(controls=self.controls), Config())
        return changed | {name for name in self.named if name.startswith("controls.")}


class Optics(NamedTuple):
    fov_deg: float
    horizon: float

    @classmethod
    def of(cls, camera: Intrinsics | None) -> "Optics | None":
        """None for a calibration that no forward camera has."""
        fits = camera and 1 < camera.fov_deg < 360 and 0.05 <= camera.horizon <= 0.9
        return cls(camera.fov_deg, camera.horizon) if camera and fits else None


@dataclass
class Timeline:
    """Everything but the pictures, with one row for each frame of the camera."""

    stamps_ns: Ints
    """They never fall: a clock that was set back goes on after a gap."""
    names: Sequence[str]
    actions: Floats | None = None
    odometry: Floats | None = None
    commands: Floats | None = None
    """In a bag, the numbers of the message in force, which is a `command_type`."""
    command_type: str = ""
    pose_odometry: Floats | None = None
    """The speed and the yaw rate that the odometry's poses show."""
    offsets_s: dict[Role, float] = field(default_factory=dict)
    """For each of a bag's streams, the shift that the times of logging call for, or 0."""
    ages_s: dict[Role, float] = field(default_factory=dict)
    """For each that has stamps, the camera too, how long after them it was usually logged."""
    in_radians: bool = False
    """Whether the steering is an angle over `controls.lock_rad`, which may exceed 1."""
    problems: dict[int, str] = field(default_factory=dict)
    """Why a frame is of no use."""
    endings: dict[int, Ending] = field(default_factory=dict)
    """The frames that the next one does not follow on from."""
    camera: Intrinsics | None = None
    plans: dict[int, Plan] = field(default_factory=dict)
    """In a bag of our own graph, the frames at which episodes began."""
    generations: dict[int, int] = field(default_factory=dict)
    """Likewise, the generation that each frame was encoded by."""
    is_own: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def times_s(self) -> Floats:
        return (self.stamps_ns - self.stamps_ns[0]) / NS_PER_S

    @property
    def commands_speed(self) -> bool:
        return self.commands is not None and self.in_radians

    def enlarged(self, scale: Scale) -> "Timeline":
        """As the full-size equal of a model car would have logged it."""
        if scale == Scale():
            return self
        since_ns = np.rint((self.stamps_ns - self.stamps_ns[0]) * scale.time).astype(np.int64)
        gains = scale.enlarged(Odometry(1.0, 1.0))
        odometry = None if self.odometry is None else self.odometry * gains
        return replace(self, stamps_ns=self.stamps_ns[0] + since_ns, odometry=odometry)


class Shot(NamedTuple):
    """One frame's pictures. Each is decoded when it is asked for, and may raise MessageError."""

    frame: Callable[[], Pixels] | None
    mask: Callable[[], Mask] | None = None
    """It covers the whole frame, at any size."""


class Log(ABC):
    kind: str
    topics: list[Topic]
    duration_s: float | None = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        """What is wrong with its files."""

    @abstractmethod
    def timeline(self, options: LogOptions) -> Timeline: ...

    @abstractmethod
    def shots(self, options: LogOptions) -> Iterator[Shot]:
        """One for each row of the timeline."""

    @property
    def messages(self) -> int:
        return sum(topic.messages for topic in self.topics)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def choices(self, role: Role) -> list[str]:
        return [topic.name for topic in self.topics if topic.role is role and topic.messages]

    def choose(self, options: LogOptions) -> dict[Role, str]:
        """The topic for each role that has one."""
        chosen, problems = {}, []
        for role in Role:
            given, found = options.topics.get(role), self.choices(role)
            if given and given.lower() != NONE:
                chosen[role] = self._named(role, given)
            elif not given and len(found) == 1:
                chosen[role] = found[0]
            elif not given and found:
                problems.append(f"--{role} {' | '.join(found)}")
        if Role.CAMERA not in chosen and not self.can_do_without_camera(options):
            held = [f"{t.name} ({t.type}, {t.messages})" for t in self.topics[:_LISTED_TOPICS]]
            more = ["..."] * (len(self.topics) > _LISTED_TOPICS)
            raise LogError(f"{self.path} has no camera. It has: {', '.join(held + more) or NONE}")
        if problems:
            raise LogError(f"in {self.path} several topics fit; choose {', and '.join(problems)}")
        return chosen

    def can_do_without_camera(self, options: LogOptions) -> bool:
        """Also true where there are several, and the choice is still to be made."""
        return Role.CAMERA not in options.topics and bool(self.choices(Role.CAMERA))

    def _named(self, role: Role, given: str) -> str:
        fitting = [t.name for t in self.topics if t.messages and role in (t.role, *t.allowed)]
        for name in fitting:
            if name.strip("/") == given.strip("/"):
                return name
        raise LogError(
            f"{self.path} has no {role} messages on {given}; "
            + (f"choose from {', '.join(fitting)}" if fitting else "none of its topics has any")
        )


def check_size(path: Path, frames: int) -> None:
    if frames > MAX_FRAMES:
        raise LogError(f"{path} is over the limit of {MAX_FRAMES:,} frames; split it")


def check_span(start_s: float, end_s: float) -> None:
    if not 0 <= start_s < end_s:
        raise ConfigError(f"--start is {start_s:g} and --end {end_s:g}; give 0 <= start < end")


def evenly(numbers: Ints, rate_hz: float) -> Ints:
    """The stamps of frames that have none."""
    return np.asarray(np.rint((numbers - numbers[0]) * (NS_PER_S / rate_hz)), np.int64)


def lacking(rows: Floats, problem: str) -> dict[int, str]:
    """`Timeline.problems` for the frames whose row is not known."""
    return dict.fromkeys(np.flatnonzero(~np.isfinite(rows).all(axis=1)).tolist(), problem)
