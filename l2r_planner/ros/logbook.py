"""Episodes on a vehicle, where no referee says when they begin and end."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from l2r_planner.core.plan import Ending, Outcome, Phase
from l2r_planner.core.rewards import earned
from l2r_planner.core.scale import Scale
from l2r_planner.core.types import MAX_GAP_S, NS_PER_S, STEP_S, Action, Odometry
from l2r_planner.ros.records import StepRecord
from l2r_planner.vehicle.gate import HANDOVER_S, State, Status
from l2r_planner.vehicle.governor import pedal_for

_CORRECTION_STEPS = 100
_LONGEST_STEPS = 3000  # A power cut loses no more than this.


class Entry(NamedTuple):
    """One frame, and what the car was then told. The odometry is the vehicle's own."""

    stamp_ns: int
    action: Action
    odometry: Odometry
    latency_s: float = 0.0


class Logbook:
    """A step is told once the next has begun, or its episode's ending is known.

    `takes_speed` says that a person's commands name a speed, so their pedal must be worked out.
    """

    def __init__(
        self, phase: Phase, scale: Scale, takes_speed: bool, tell: Callable[[StepRecord, int], None]
    ) -> None:
        self._own_phase, self._scale, self._takes_speed, self._tell = (
            phase,
            scale,
            takes_speed,
            tell,
        )
        self._state, self._phase, self._changed_s = State.DISARMED, phase, 0.0
        self._held: Entry | None = None
        self._ticket = self._steps = self._corrections = 0

    def follow(self, status: Status, now_s: float) -> None:
        was, self._state = self._state, status.state
        if was is not status.state:
            self._changed_s = now_s
            if status.state is State.TAKEOVER:
                self.close(Ending.TAKEOVER if self._phase is not Phase.DEMO else None)
                self._corrections = 0
            elif was is not State.DRIVING or status.state is State.FAULT:
                self.close(status.reason if status.reason == "no_road" else None)
        # Between letting go of enable and taking the controls, a person needs a moment.
        elif status.state is State.DISARMED and now_s - self._changed_s > HANDOVER_S:
            self.close()

    def add(self, entry: Entry) -> None:
        corrects = self._state is State.TAKEOVER
        self._corrections += corrects
        if corrects and (self._corrections > _CORRECTION_STEPS or entry.odometry.speed_mps < 0):
            self._corrections = _CORRECTION_STEPS
            self.close()
        elif corrects or self._state is State.DRIVING:
            if self._held:
                span_s = (entry.stamp_ns - self._held.stamp_ns) / NS_PER_S * self._scale.time
                goes_on = 0 < span_s < MAX_GAP_S and self._steps + 1 < _LONGEST_STEPS
                self._write(self._held, entry, span_s) if goes_on else self.close()
            if self._held is None:
                self._ticket, self._steps = time.time_ns(), 0
                self._phase = Phase.DEMO if corrects else self._own_phase
            self._held = entry

    def close(self, fault: str | None = None) -> None:
        if self._held:
            self._write(self._held, None, STEP_S, fault)
        self._held = None

    def _write(
        self, entry: Entry, after: Entry | None, span_s: float, fault: str | None = None
    ) -> None:
        action, odometry = entry.action, self._scale.enlarged(entry.odometry)
        is_known = math.isfinite(odometry.speed_mps)
        if after and is_known and self._takes_speed and self._phase is Phase.DEMO:
            change_mps = self._scale.enlarged(after.odometry).speed_mps - odometry.speed_mps
            action = action._replace(accel=pedal_for(change_mps, span_s))
        late_s = max(0.0, min(entry.latency_s * self._scale.time, span_s))
        outcome = Outcome(
            action=action,
            reward=0,
            fault=fault,
            done=after is None,
            lap=0,
            segments=0,
            span_s=span_s,
            late_s=late_s,
        )
        columns = np.array([[odometry.speed_mps], [action.accel], [span_s]])
        reward = float(earned(columns[0], columns[1], columns[2], outcome.ending)[0])
        record = StepRecord(
            **dict(outcome) | {"reward": reward},
            ticket=self._ticket,
            phase=self._phase,
            step=self._steps,
            end=outcome.ending,
            latency_ms=1000 * entry.latency_s,
            score=None,
            odometry=odometry if is_known else None,
        )
        self._steps += 1
        self._tell(record, entry.stamp_ns)
