"""What the graph's own topics carry, where no standard message fits."""

from pathlib import Path
from typing import TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from pydantic import BaseModel, FiniteFloat, ValidationError

from l2r_planner.core.errors import MessageError
from l2r_planner.core.plan import Ending, Outcome, Phase, Plan, Score
from l2r_planner.core.types import Odometry
from l2r_planner.ros.messages import record_from_msg, record_to_msg
from l2r_planner.sim.world import Spot
from l2r_planner.store.generation import Generation
from l2r_planner.vehicle.gate import State

RecordT = TypeVar("RecordT", bound=BaseModel)


class PlanRecord(Plan):
    ticket: int
    """Tells this episode from every other, even one with the same plan."""


class StepRecord(Outcome):
    """Stamped as the frame that the action answered."""

    ticket: int
    phase: Phase
    step: int
    end: Ending | None
    latency_ms: float | None
    """From that frame's publication to the arrival of its command."""
    score: Score | None
    """On the last step."""
    odometry: Odometry | None = None
    """At full size; from a vehicle, whose own has other stamps than its frames."""
    spot: Spot | None = None
    """Where a simulator's car was at the frame."""


class GateRecord(BaseModel):
    state: State
    reason: str
    detail: str
    boot: int
    """Tells this gate from one that was started before it."""


class MotionRecord(BaseModel):
    """A `perception.motion.Motion`, stamped as the later of its two frames."""

    span_s: FiniteFloat
    heights_per_s: FiniteFloat | None
    yaw_rate_rps: FiniteFloat | None
    is_still: bool
    is_repeated: bool


class SourceRecord(BaseModel):
    """Which encoder a generation's latents come from."""

    number: int
    fingerprint: int

    @classmethod
    def of(cls, generation: Generation) -> "SourceRecord":
        return cls(number=generation.number, fingerprint=generation.fingerprint())


class GenerationRecord(BaseModel):
    number: int
    path: Path


def pack(record: BaseModel, stamp_ns: int) -> DiagnosticArray:
    name = type(record).__name__.removesuffix("Record").lower()
    return record_to_msg(name, record.model_dump(mode="json"), stamp_ns)


def unpack(kind: type[RecordT], message: DiagnosticArray) -> RecordT:
    try:
        return kind.model_validate(record_from_msg(message))
    except ValidationError as error:
        problem = error.errors()[0]
        raise MessageError(f"a {kind.__name__} has {problem['loc']}: {problem['msg']}") from error
