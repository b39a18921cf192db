"""Assembles the streams that the trainer hears into episodes."""

from collections import deque
from typing import Any, Literal

from l2r_planner.core.episode import Episode, Recorder
from l2r_planner.core.plan import Phase
from l2r_planner.core.types import NO_ODOMETRY
from l2r_planner.ros.records import StepRecord

Part = Literal["odometry", "mask", "label", "image"]
_CAPACITY = 2000


class StepAssembler:
    """Each stream arrives in order, but may run ahead of the others or skip a stamp.

    A step that lacks a part is counted in `lost`, and splits the drive in two.
    """

    def __init__(self, has_own_odometry: bool = False) -> None:
        self._has_own_odometry = has_own_odometry
        self.episodes: list[Episode] = []
        self.lost = 0
        self.open_ticket: int | None = None
        """The episode that has begun, and whose last step is not yet assembled."""
        self.closed_ticket: int | None = None
        self._parts: dict[Part, dict[int, Any]] = {}
        self._newest: dict[Part, int] = {}
        self._steps: deque[tuple[int, StepRecord]] = deque()
        self._recorder = Recorder(Phase.RACE, self.episodes)
        self._previous: tuple[int, list[Any]] | None = None

    def add_part(self, part: Part, stamp_ns: int, value: Any) -> None:
        held = self._parts.setdefault(part, {})
        held[stamp_ns], self._newest[part] = value, stamp_ns
        if len(held) > _CAPACITY:
            del held[next(iter(held))]
        self._assemble()

    def add_step(self, stamp_ns: int, step: StepRecord) -> None:
        if step.ticket != self.open_ticket:
            self.close()
            self.open_ticket, self._recorder = step.ticket, Recorder(step.phase, self.episodes)
        if self._has_own_odometry:
            self.add_part("odometry", stamp_ns, step.odometry or NO_ODOMETRY)
        self._steps.append((stamp_ns, step))
        self._assemble()

    @property
    def ending(self) -> bool:
        """Whether the episode is over, and only parts of its last steps are missing."""
        return bool(self._steps) and self._steps[-1][1].done

    def close(self) -> None:
        """End the open episode with what has arrived."""
        self._assemble(patient=False)
        self._end()

    def _end(self) -> None:
        self._recorder.close()
        if self.open_ticket is not None:
            self.closed_ticket, self.open_ticket, self._previous = self.open_ticket, None, None

    def _assemble(self, patient: bool = True) -> None:
        while self._steps:
            stamp_ns, step = self._steps[0]
            labelled = step.phase is Phase.STRAIGHT
            parts: list[Part] = ["label", "odometry", "image"] if labelled else ["mask", "odometry"]
            to_come = any(self._newest.get(part, -1) < stamp_ns for part in parts)
            if to_come and patient and len(self._steps) < _CAPACITY:
                return
            self._steps.popleft()
            self._record(step, [self._parts.get(part, {}).pop(stamp_ns, None) for part in parts])
            if step.done:
                self._end()

    def _record(self, step: StepRecord, values: list[Any]) -> None:
        before = (
            self._previous[1] if self._previous and self._previous[0] == step.step - 1 else None
        )
        if before is None:
            self._recorder.close()
        if any(value is None for value in values):
            self.lost += 1
            if not (step.fault and before):
                return
            values = before  # Without its crash, the drive would be remembered as a safe one.
        self._recorder.add(values[0], values[1], step, values[2] if len(values) > 2 else None)
        self._previous = None if step.ending else (step.step, values)
