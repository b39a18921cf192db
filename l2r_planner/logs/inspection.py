"""What a log holds, without importing it."""

from pathlib import Path
from typing import Any

from l2r_planner.core.errors import LogError
from l2r_planner.core.progress import Progress, silent
from l2r_planner.logs.bag import BagLog
from l2r_planner.logs.dataset import is_dataset
from l2r_planner.logs.log import LogOptions, Role
from l2r_planner.logs.opening import open_log
from l2r_planner.logs.steps import Steps


def inspect_log(path: Path, options: LogOptions, progress: Progress = silent) -> dict[str, Any]:
    if is_dataset(path):
        raise LogError(f"{path} is a dataset; `l2r-planner label {path} --list` says what it holds")
    with open_log(path, options, progress) as log:
        agreements = log.agreements(options) if isinstance(log, BagLog) else {}
        duration_s = log.duration_s
        try:
            steps = Steps(log, options)
            notes, duration_s = steps.notes, duration_s or float(steps.times_s[-1])
        except LogError as error:
            obstacle = str(error).removeprefix(f"in {path} ").partition(". It has")[0]
            found = [(name, note) for name, each in agreements.items() for note in each.notes]
            told = [f"{name}: {note}" for name, note in found if note not in obstacle]
            notes = [*log.notes, *told, f"to import: {obstacle}"]
        used = {name: str(role) for role in Role for name in log.choices(role)}
        topics = {
            name: {"type": kind, "messages": messages, "role": used.get(name)}
            | ({"steer_yaw_r": agreements[name].steer_yaw_r} if name in agreements else {})
            for name, kind, messages, *_ in log.topics
        }
        return {
            "kind": log.kind,
            "messages": log.messages,
            "duration_s": duration_s,
            "topics": topics,
            "notes": notes,
        }
