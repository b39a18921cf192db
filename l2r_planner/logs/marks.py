"""What a user says happened in a recording. Marks change no data, so each can be taken back."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from l2r_planner.core.errors import DatasetError
from l2r_planner.core.plan import Ending
from l2r_planner.core.types import Mask
from l2r_planner.logs.recording import Recording

Kind = Literal["crash", "takeover", "exclude"]
_SECONDS = r"\s*([0-9]{1,20}(?:\.[0-9]*)?|\.[0-9]+)\s*s?\s*"
_WHEN = rf"{_SECONDS}(?:-{_SECONDS})?(?:@\s*([0-9]{{1,6}}))?"
_SLACK_S = 0.005001  # Times are shown to a hundredth.


class Mark(NamedTuple):
    kind: Kind
    recording: int
    start_s: float
    end_s: float

    def __str__(self) -> str:
        times_s = (self.start_s, self.end_s) if self.kind == "exclude" else (self.start_s,)
        span = "-".join(np.format_float_positional(float(each), trim="-") for each in times_s)
        return f"{self.kind} {span}@{self.recording}"


class Drive(NamedTuple):
    """An episode of a recording."""

    rows: range
    ending: Ending


def parse_mark(kind: Kind, text: str, recordings: Sequence[Recording]) -> Mark:
    """From `12.5`, or `12-30` for a range; `@N` after it names one of several recordings."""
    found = re.fullmatch(_WHEN, text.strip())
    if not found or bool(found[2]) != (kind == "exclude"):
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
    if kept_rows(known[number], [mark]).all() and kind == "exclude":
        raise DatasetError(f"{text!r} has no frame in it; give a wider range")
    return mark


def changed_marks(
    marks: list[Mark], added: list[Mark], removed: list[str], recordings: Sequence[Recording]
) -> list[Mark]:
    gone = {mark for text in removed for mark in _named(text, marks)}
    marks = list(dict.fromkeys([mark for mark in marks if mark not in gone] + added))
    for mark in (each for each in added if each.kind != "exclude"):
        recording = recordings[mark.recording]
        if _ending_row(mark, recording, kept_rows(recording, marks)) is None:
            raise DatasetError(
                f"'{mark}' would end no episode, as all the driving that leads up to it is "
                "excluded; keep some of that driving, or leave the mark out"
            )
    return marks


def remarks(recordings: Sequence[Recording], marks: Sequence[Mark]) -> dict[Mark, str]:
    """How each crash or takeover counts, where that is not simply at its own frame."""
    found = {}
    for recording in recordings:
        kept, times_s = kept_rows(recording, marks), recording.table.times_s
        endings = {drive.rows[-1]: drive.ending for drive in drives(recording, marks)}
        for mark in _faults(recording, marks):
            if (row := _ending_row(mark, recording, kept)) is None:
                found[mark] = "ends no episode, as the driving before it is excluded"
            elif endings[row] != mark.kind:
                found[mark] = "ends the same episode as a crash, so that counts as crashed"
            elif row != _row(mark, recording):
                found[mark] = f"ends the episode before the exclusion, at {times_s[row]:.2f} s"
    return found


def kept_rows(recording: Recording, marks: Iterable[Mark]) -> Mask:
    """Whether each step is outside every exclusion."""
    times_s, kept = recording.table.times_s, np.ones(len(recording), bool)
    for mark in marks:
        if mark.kind == "exclude" and mark.recording == recording.number:
            kept &= (times_s < mark.start_s - _SLACK_S) | (times_s > mark.end_s + _SLACK_S)
    return kept


def drives(recording: Recording, marks: Sequence[Mark]) -> list[Drive]:
    kept, endings = kept_rows(recording, marks), recording.table.endings.astype(object)
    # The log's own ending still follows from a step if it is the first thing that was cut out.
    before_cut = np.flatnonzero(kept[:-1] & ~kept[1:] & (endings[:-1] == ""))
    endings[before_cut] = endings[before_cut + 1]
    for mark in _faults(recording, marks):
        row = _ending_row(mark, recording, kept)
        if row is not None and endings[row] != Ending.CRASH:
            endings[row] = mark.kind
    found, first = [], 0
    for last in np.flatnonzero(kept & ((endings != "") | ~np.append(kept[1:], False))).tolist():
        first += int(kept[first:].argmax())
        found.append(Drive(range(first, last + 1), Ending(endings[last] or Ending.CUT)))
        first = last + 1
    return found


def _faults(recording: Recording, marks: Iterable[Mark]) -> list[Mark]:
    return [each for each in marks if each.recording == recording.number and each.kind != "exclude"]


def _row(mark: Mark, recording: Recording) -> int:
    return max(int(recording.table.times_s.searchsorted(mark.start_s + _SLACK_S, "right")) - 1, 0)


def _ending_row(mark: Mark, recording: Recording, kept: Mask) -> int | None:
    """The last kept step of the driving that led up to a crash or a takeover, if there is one."""
    row = _row(mark, recording)
    earlier = np.flatnonzero(kept[: row + 1])
    if not len(earlier) or (recording.table.endings[earlier[-1] : row] == Ending.CUT).any():
        return None
    return int(earlier[-1])


def _named(text: str, marks: list[Mark]) -> list[Mark]:
    """By their times, however those are written. A kind or a recording may be left out."""
    words = text.strip().lower()
    if words == "all":
        return marks
    named = [mark for mark in marks if str(mark) == words]
    if not named and (found := re.fullmatch(f"({'|'.join(get_args(Kind))})?{_WHEN}", words)):
        kind, start_s, end_s, number = found.groups()
        named = [
            mark
            for mark in marks
            if (mark.start_s, mark.end_s) == (float(start_s), float(end_s or start_s))
            and mark.kind == (kind or mark.kind)
            and mark.recording == int(number or mark.recording)
        ]
    if len(named) > 1:
        raise DatasetError(f"{text!r} fits several marks; give one of {', '.join(map(str, named))}")
    if not named:
        known = ", ".join(map(str, marks)) or "none"
        raise DatasetError(f"there is no mark {text!r}; it has {known}")
    return named
