"""A log's timeline while it is checked, with the options that have been put right so far."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from l2r_planner.core.errors import LogError
from l2r_planner.core.settings import override
from l2r_planner.core.types import Floats
from l2r_planner.logs.agreement import Agreement, agreement
from l2r_planner.logs.log import Log, LogOptions, Role, Timeline
from l2r_planner.logs.picture_motion import picture_turning, road_swing


class Reading:
    line: Timeline
    agreement: Agreement

    def __init__(
        self, log: Log, options: LogOptions, guesses: frozenset[str] = frozenset()
    ) -> None:
        """The log may overrule the controls in `guesses`, though they are not at their defaults."""
        self.log, self._given = log, options.chosen - guesses
        self.notes: list[str] = []
        self._read(options)
        self.first_line = self.line

    def is_named(self, name: str) -> bool:
        """Whether the user chose this one of the controls."""
        return f"controls.{name}" in self._given

    def correct(self, finding: str, **values: Any) -> None:
        """Sets controls to what the log has shown, unless the user named them otherwise."""
        controls = self.options.controls
        wanted = " and ".join(f"controls.{name}={value}" for name, value in values.items())
        for name in filter(self.is_named, values):
            held = getattr(controls, name)
            self.refuse(f"{finding}, which contradicts controls.{name}={held}; set {wanted}")
        self.notes.append(f"{finding}; it was read with {wanted}")
        self._read(replace(self.options, controls=override(controls, values)))

    def flip(self, finding: str, *signs: str) -> None:
        self.correct(finding, **{name: -getattr(self.options.controls, name) for name in signs})

    def shift(self, shifts_s: dict[Role, float]) -> None:
        if (shifts_s := {role: s for role, s in shifts_s.items() if s}) != self.options.shifts_s:
            self._read(replace(self.options, shifts_s=shifts_s))

    def refuse(self, cause: str) -> NoReturn:
        raise LogError(f"in {self.log.path} {cause}")

    @property
    def yaws(self) -> Floats:
        """NaN without odometry."""
        line = self.line
        return np.full(len(line.names), np.nan) if line.odometry is None else line.odometry[:, 1]

    @property
    def turning(self) -> Floats:
        """What the steering asks for, at any scale; NaN without commands."""
        line = self.line
        if line.actions is None:
            return np.full(len(line.names), np.nan)
        if line.odometry is None:
            return np.where(line.actions[:, 1] < 0, np.nan, line.actions[:, 0])
        return line.actions[:, 0] * line.odometry[:, 0]

    @cached_property
    def seen_turning(self) -> Floats:
        """No correction moves the frames, so they are decoded once."""
        for signal in (self.yaws, self.turning):
            if len(np.unique(signal[np.isfinite(signal)])) > 1:
                return picture_turning(self.log.shots(self.options), self.line.times_s, signal)
        return np.full(len(self.line.names), np.nan)

    @cached_property
    def seen_swing(self) -> Floats:
        return road_swing(self.log.shots(self.options), self.line.times_s, self.turning)

    def _read(self, options: LogOptions) -> None:
        self.options, self.line = options, self.log.timeline(options)
        line = self.line
        self.agreement = agreement(line.times_s, line.actions, line.odometry, options.controls)
