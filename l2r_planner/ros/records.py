"""What the topics `plan`, `episode` and `generation` carry."""

from pathlib import Path
from typing import TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from pydantic import BaseModel, ValidationError

from l2r_planner.core.errors import MessageError
from l2r_planner.core.plan import Ending, Outcome, Phase, Plan, Score
from l2r_planner.ros.messages import record_from_msg, record_to_msg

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
