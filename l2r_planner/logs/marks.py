"""What a user says happened in a recording. Marks change no data, so each can be taken back."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from l2r_planner.core.errors import DatasetError
from l2r_planner.core.plan import Ending
from l2r_planner.logs.recording import Recording

Kind = Literal["crash", "takeover", "exclude"]
_SECONDS = r"\s*([0-9]+(?:\.[0-9]*)?|\.[0-9]+)\s*s?\s*"
_SLACK_S = 0.005  # Times are shown to a hundredth.


class Mark(NamedTuple):
    kind: Kind
    recording: int
    start_s: float
    end_s: float

    def __str__(self) -> str:
        span = f"{self.start_s:g}" + f"-{self.end_s:g}" * (self.kind == "exclude")
        return f"{self.kind} {span}@{self.recording}"


class Drive(NamedTuple):
    """An episode of a recording."""

    rows: range
    ending: Ending


def parse_mark(kind: Kind, text: str, recordings: Sequence[Recording]) -> Mark:
    """From `12.5`, or `12-30` for a range; `@N` after it names one of several recordings."""
    form = f"{_SECONDS}-{_SECONDS}" if kind == "exclude" else f"{_SECONDS}()"
    if not (found := re.fullmatch(rf"{form}(?:@([0-9]{{1,6}}))?", text.strip())):
        example = "12-30.5" if kind == "exclude" else "12.5"
        raise DatasetError(
            f"{text!r} is not a time to mark; give seconds, as {example} or {example}@0"
        )
    known = {each.number: each for each in recordings}
    number = int(found[3]) if found[3] else next(iter(known)) if len(known) == 1 else None
    if number not in known:
        choices = ", ".join(f"@{each.number} for {each.log}" for each in recordings)
        raise DatasetError(f"say which recording {text!r} is in: {choices}")
    mark = Mark(kind, number, float(found[1]), float(found[2] or found[1]))
    first_s, last_s = known[number].table.times_s[[0, -1]]
    if mark.end_s < mark.start_s:
        raise DatasetError(f"{text!r} ends before it starts")
    if mark.start_s > last_s + known[number].step_s or mark.end_s < first_s - _SLACK_S:
        raise DatasetError(f"{text!r} is outside the recording, {first_s:.2f} to {last_s:.2f} s")
    return mark


def drives(recording: Recording, marks: Iterable[Mark]) -> list[Drive]:
    times_s, endings = recording.table.times_s, recording.table.endings.astype(object)
    kept = np.ones(len(times_s), bool)
    for mark in (each for each in marks if each.recording == recording.number):
        if mark.kind == "exclude":
            kept &= (times_s < mark.start_s - _SLACK_S) | (times_s > mark.end_s + _SLACK_S)
        else:
            endings[np.searchsorted(times_s, mark.start_s + _SLACK_S, "right") - 1] = mark.kind
    found, first = [], 0
    for last in np.flatnonzero(kept & ((endings != "") | ~np.append(kept[1:], False))).tolist():
        first += int(kept[first:].argmax())
        # The crash still led up to here if it is the first thing that was cut out.
        cut_out = endings[last + 1] if last + 1 < len(kept) and not kept[last + 1] else ""
        found.append(Drive(range(first, last + 1), Ending(endings[last] or cut_out or Ending.CUT)))
        first = last + 1
    return found
