"""A decision as plain values, for the topic `decision` and for bags."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from l2r_planner.core.errors import MessageError
from l2r_planner.core.types import Action, Decision, Option, Support

_KNOWN = {field.name for field in fields(Decision)}


def decision_record(decision: Decision) -> dict[str, Any]:
    told = {name: value for name, value in vars(decision).items() if value not in (None, ())}
    support = [vars(point) for point in decision.support]
    return told.pop("action")._asdict() | told | {"support": support}


def decision_of(record: Mapping[str, Any]) -> Decision:
    try:
        told: dict[str, Any] = {name: record[name] for name in _KNOWN & record.keys()} | {
            "support": tuple(Support(**point) for point in record["support"]),
            "rejected": tuple(Option(*each) for each in record.get("rejected", ())),
            "path": tuple((x_m, y_m) for x_m, y_m in record.get("path", ())),
        }
        return Decision(Action(record["steer"], record["accel"]), **told)
    except (KeyError, TypeError, ValueError) as error:
        raise MessageError("a decision must have steer, accel, rule and support") from error
