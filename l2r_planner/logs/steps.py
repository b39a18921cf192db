"""A log as steps: its good frames at the memory's rate, split into episodes."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from l2r_planner.core.errors import LogError, MessageError
from l2r_planner.core.plan import Ending, Plan
from l2r_planner.core.scale import Scale
from l2r_planner.core.types import (
    MAX_GAP_S,
    NO_ODOMETRY,
    STEP_S,
    Action,
    Mask,
    Odometry,
    Pixels,
)
from l2r_planner.logs.log import Log, LogOptions, Shot, Timeline
from l2r_planner.logs.self_check import checked
from l2r_planner.perception.lens import Intrinsics

BAD_PICTURE = "bad picture"
_SLOW_SHARE, _GAP_PERIODS, _RARE_MASK_S = 0.95, 3, 0.25
_NO_ACTION = Action(np.nan, np.nan)


@dataclass(frozen=True)
class Step:
    """What a log lacks is None or NaN."""

    number: int
    """Among all of the log's frames, from 0."""
    name: str
    stamp_ns: int
    time_s: float
    """Since the log's first frame."""
    log: str
    """A fingerprint that is the same for the same recording, wherever it lies."""
    frame: Pixels | None
    mask: Mask | None
    odometry: Odometry
    action: Action
    ending: Ending | None = None
    plan: Plan | None = None
    generation: int | None = None
    camera: Intrinsics | None = None


class Steps:
    """Iterate once. After that, kept, skipped and thinned frames add up to all of the log's.

    Frames are never repeated, so a camera that is slower than the memory's rate keeps its own.
    `thorough` also decodes the frames that resampling drops, to count the bad ones among them.
    """

    def __init__(self, log: Log, options: LogOptions, thorough: bool = False) -> None:
        self.log, self._thorough = log, thorough
        with self._explained():
            reading = checked(log, options)
            self.fingerprint = _fingerprint(reading.first_line, log.shots(options))
        self.options, self.agreement = reading.options, reading.agreement
        """As the log has put them right."""
        self._corrections = reading.notes
        self.line = line = reading.line.enlarged(Scale(options.controls.scale))
        self.times_s = line.times_s
        spans_s = np.diff(self.times_s)
        self._period_s = float(np.median(spans_s[spans_s > 0])) if spans_s.any() else STEP_S
        self._thins = self._period_s < _SLOW_SHARE * STEP_S and not line.is_own
        self.step_s = STEP_S if self._thins else round(self._period_s, 3)
        self.is_own = line.is_own
        self.skipped: Counter[str] = Counter()
        self.kept = self.thinned = 0
        self._first_bad = ""

    def __len__(self) -> int:
        return len(self.times_s)

    @property
    def notes(self) -> list[str]:
        notes = [*self.log.notes, *self.line.notes, *self._corrections, *self.agreement.notes]
        notes += [f"the first bad picture: {self._first_bad}"] if self._first_bad else []
        if (actions := self.line.actions) is None:
            return [*notes, "it has no commands: it can be labelled, but not learned to drive from"]
        steers = actions[np.isfinite(actions[:, 0]), 0]
        return notes + ["its steering never changes"] * (len(steers) > 1 and not np.ptp(steers))

    def __iter__(self) -> Iterator[Step]:
        held: Step | None = None
        ending: Ending | None = None
        plan, due_s, masked_s = None, -np.inf, -np.inf
        longest_s = max(MAX_GAP_S, _GAP_PERIODS * self._period_s)
        for at, shot in enumerate(self._shots()):
            time_s, plan = float(self.times_s[at]), self.line.plans.get(at, plan)
            is_due = not self._thins or bool(ending) or time_s >= due_s - self._period_s / 2
            if shot.mask:  # A rare mask is too precious to thin away.
                is_due, masked_s = is_due or time_s - masked_s > _RARE_MASK_S, time_s
            if step := self._step(at, shot, is_due):
                if held:
                    gap = Ending.CUT if time_s - held.time_s > longest_s else None
                    yield replace(held, ending=ending or gap)
                is_on_time = time_s - due_s < self._period_s and not ending
                due_s = (due_s if is_on_time else time_s) + STEP_S
                held, ending, plan = replace(step, plan=plan), None, None
            if ending in (None, Ending.CUT):
                ending = self.line.endings.get(at, ending)
        if held is None:
            causes = ", ".join(f"{count} {cause}" for cause, count in self.skipped.items())
            told = "".join(f"; {note}" for note in self.notes)
            raise LogError(f"{self.log.path} has no frame of use ({causes}){told}")
        yield replace(held, ending=ending or Ending.CUT)

    def until(self, end_s: float) -> Iterator[Step]:
        return takewhile(lambda step: step.time_s <= end_s, self)

    def _shots(self) -> Iterator[Shot]:
        with self._explained():
            yield from self.log.shots(self.options)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LogError(f"cannot read {self.log.path}: {error.strerror}") from error

    def _step(self, at: int, shot: Shot, is_due: bool) -> Step | None:
        line = self.line
        if at in line.problems:
            self.skipped[line.problems[at]] += 1
            return None
        try:
            frame = shot.frame() if shot.frame and (is_due or self._thorough) else None
            mask = shot.mask() if shot.mask and is_due else None
        except MessageError as error:
            self.skipped[BAD_PICTURE] += 1
            self._first_bad = self._first_bad or f"frame {at}: {error}"
            return None
        if not is_due:
            self.thinned += 1
            return None
        self.kept += 1
        return Step(
            at,
            line.names[at],
            int(line.stamps_ns[at]),
            float(self.times_s[at]),
            self.fingerprint,
            frame,
            mask,
            NO_ODOMETRY if line.odometry is None else Odometry(*line.odometry[at].tolist()),
            _NO_ACTION if line.actions is None else Action(*line.actions[at].tolist()),
            generation=line.generations.get(at),
            camera=line.camera,
        )


def _fingerprint(line: Timeline, shots: Iterator[Shot]) -> str:
    """Of the log before any correction, and of its steering only what no sign or scale changes."""
    digest = hashlib.sha256()
    for at, shot in enumerate(shots):
        if at not in line.problems and (picture := shot.frame or shot.mask):
            with suppress(MessageError):
                digest.update(picture().tobytes())
                break
    digest.update("/".join(line.names).encode(errors="replace"))
    if line.actions is not None:
        digest.update((np.diff(np.abs(line.actions[:, 0])) > 0).tobytes())
    return digest.hexdigest()[:16]
