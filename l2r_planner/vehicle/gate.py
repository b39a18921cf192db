"""Whether the planner may drive. Times are seconds on a steady clock."""

import math
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from l2r_planner.vehicle.enable import EnableSwitch
from l2r_planner.vehicle.options import GateOptions

HANDOVER_S = 1.0
"""A person who takes the controls this soon after the planner drove has taken over."""


class State(StrEnum):
    DISARMED = "disarmed"
    WAITING = "waiting"
    DRIVING = "driving"
    SHADOW = "shadow"
    TAKEOVER = "takeover"
    FAULT = "fault"


class Trouble(NamedTuple):
    reason: str
    """A word for programs, as docs/safety.md lists them."""
    detail: str = ""


class Status(NamedTuple):
    state: State
    reason: str = ""
    detail: str = ""


class Gate:
    """`streams` must keep coming. Trouble is a fault, and latches, only once the car drives."""

    def __init__(
        self, options: GateOptions, timeout_s: float, streams: Iterable[str], on_a_car: bool = True
    ) -> None:
        self._options, self._timeout_s = options, timeout_s
        self.switch = EnableSwitch(options.heartbeat_s, has_person=on_a_car)
        self.status = Status(State.DISARMED, "not_enabled")
        self.troubles: dict[str, Trouble | None] = {}
        """What is wrong now, by who says so."""
        self._heard_s = dict.fromkeys(streams, -math.inf)
        self._person_s = self._drove_s = -math.inf

    def heard(self, stream: str, now_s: float) -> None:
        if stream in self._heard_s:
            self._heard_s[stream] = now_s

    def person_drives(self, now_s: float) -> None:
        self._person_s = now_s
        self.switch.demand_press("taken_over")

    def latch(self, trouble: Trouble) -> None:
        self.status = Status(State.FAULT, *trouble)

    def clear(self) -> None:
        if self.status.state is State.FAULT:
            self.status = Status(State.DISARMED, "not_enabled")
            self.switch.demand_press()

    def update(self, now_s: float, not_yet: Trouble | None = None) -> Status:
        """`not_yet` keeps a car from starting, and does not stop one."""
        if self.status.state is not State.FAULT:
            self.status = self._next(now_s, not_yet)
        if self.status.state is State.DRIVING:
            self._drove_s = now_s
        return self.status

    def _next(self, now_s: float, not_yet: Trouble | None) -> Status:
        trouble, was = self._trouble(now_s), self.status.state
        if self._options.mode == "shadow":
            return Status(State.WAITING, *trouble) if trouble else Status(State.SHADOW)
        if now_s - self._person_s <= self._options.heartbeat_s:
            if was is State.TAKEOVER or now_s - self._drove_s < HANDOVER_S:
                return Status(State.TAKEOVER, "takeover")
            return Status(State.DISARMED, "manual", "a person is driving")
        if refusal := self.switch.refusal(now_s):
            is_fault = was is State.DRIVING and refusal[0] == "stale_heartbeat"
            return Status(State.FAULT if is_fault else State.DISARMED, *refusal)
        if was is State.DRIVING:
            return Status(State.FAULT, *trouble) if trouble else self.status
        trouble = trouble or not_yet
        return Status(State.WAITING, *trouble) if trouble else Status(State.DRIVING)

    def _trouble(self, now_s: float) -> Trouble | None:
        stale = (
            Trouble(f"stale_{stream}", f"no new {stream} for {self._timeout_s:g} s")
            for stream, at_s in self._heard_s.items()
            if now_s - at_s > self._timeout_s
        )
        return next(filter(None, self.troubles.values()), None) or next(stale, None)
