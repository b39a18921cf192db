"""The data of the lap viewer. It goes through a drive once, and keeps no frame for long."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from l2r_planner.core.errors import LogError
from l2r_planner.core.types import KPH_PER_MPS, Decision, Ints
from l2r_planner.evaluation.evidence import FILMED_STEPS, HISTORY_STEPS
from l2r_planner.evaluation.ticks import Tick
from l2r_planner.evaluation.verdicts import Judge
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.perception.horizon import COLUMNS, focal_px
from l2r_planner.report.album import Album, Point
from l2r_planner.report.lap_map import Trace, lap_map
from l2r_planner.report.rebuilt import Rebuilder
from l2r_planner.report.sector_times import sector_times
from l2r_planner.report.sheets import Tiler, frame_sheet, mask_sheet
from l2r_planner.sim.car import GRIP_MPS2
from l2r_planner.store.run import Run

PER_CHUNK, MAX_STEPS, MAX_VERDICTS = 32, 60_000, 200
_SHOWN_POINTS = 5


class Viewer:
    def __init__(self, run: Run, judge: Judge, album: Album, tiler: Tiler) -> None:
        self._run, self._judge, self._album, self._tiler = run, judge, album, tiler
        self._scale, self._rebuilder = run.config.scale, Rebuilder(run)
        self._history: deque[Tick] = deque(maxlen=HISTORY_STEPS)
        self._rows: list[tuple[float, ...]] = []
        self._tracks: set[str] = set()
        self._is_recorded, self._fault_count = True, 0
        self.faults: list[dict[str, Any]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def chunks(self, ticks: Iterable[Tick]) -> Iterator[dict[str, Any]]:
        taken, tiler = map(self._taken, ticks), self._tiler
        while chunk := list(islice(taken, PER_CHUNK)):
            rebuilt = self._rebuilder.masks([(tick.generation, tick.latent) for tick in chunk])
            yield {
                "frames": frame_sheet(
                    [tiler.frame(None) if t.frame is None else t.frame for t in chunk]
                ),
                "masks": mask_sheet(
                    [tiler.mask(each) for each in (*(t.mask for t in chunk), *rebuilt)]
                ),
                "steps": [
                    self._told(tick) | {"rebuilt": mask is not None}
                    for tick, mask in zip(chunk, rebuilt, strict=True)
                ],
            }

    def summary(self) -> dict[str, Any]:
        """Once all chunks are made."""
        if not self._rows:
            raise LogError("there is no decision to show; check --start and --end")
        rows, memory = np.array(self._rows), self._judge.mind().memory
        trace = Trace(rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3:6], rows[:, 6] > 0)
        grip_mps2 = memory.car.usable_grip_mps2 if isinstance(memory, RacingMemory) else GRIP_MPS2
        track = min(self._tracks) if len(self._tracks) == 1 else ""
        notes = sorted(self._rebuilder.lacks)
        if not self._is_recorded:
            notes.append(
                "This log holds no decisions. These were made for the report, by replay; "
                "the car did as its own driver said."
            )
        if self._fault_count > len(self.faults):
            notes.append(f"Of {self._fault_count} faults, the first {MAX_VERDICTS} are judged.")
        return {
            "times": trace.times_s / self._scale.time,
            "speeds": trace.speeds_mps / self._scale.time,
            "familiarity": rows[:, 7],
            "lasts": np.flatnonzero(trace.lasts),
            "map": lap_map(trace, track, grip_mps2, self._scale),
            "sectors": self._sectors(rows[:, 8].astype(int), trace),
            "faults": self.faults,
            "recorded": self._is_recorded,
            "notes": notes,
        }

    def _sectors(self, met: Ints, trace: Trace) -> dict[str, Any] | None:
        sectors, time = self._judge.mind().sectors, self._scale.time
        if sectors is None or met.max() < 0:
            return None
        rows = sector_times(met, trace.times_s / time, trace.lasts, sectors.times_s / time)
        return {"met": met, "rows": rows}

    def _taken(self, tick: Tick) -> Tick:
        """With its frame made small."""
        if len(self._rows) == MAX_STEPS:
            raise LogError(
                f"the drive is over the limit of {MAX_STEPS:,} steps; use --start and --end"
            )
        history, familiarity = self._history, tick.decision.familiarity
        history.append(tick)
        if len(history) > FILMED_STEPS:
            history[-FILMED_STEPS - 1] = replace(history[-FILMED_STEPS - 1], frame=None)
        self._fault_count += bool(tick.fault)
        if tick.fault and len(self.faults) < MAX_VERDICTS:
            verdict = self._judge.verdict(list(history))._asdict()
            self.faults.append({"step": len(self._rows), "fault": tick.fault, **verdict})
        if tick.is_last:
            history.clear()
        self._tracks.add(tick.track)
        self._is_recorded &= tick.is_recorded
        spot = tick.spot or (math.nan,) * 3
        self._rows.append(
            (
                tick.time_s,
                *tick.odometry,
                *spot,
                tick.is_last,
                math.nan if familiarity is None else familiarity,
                -1 if tick.decision.sector is None else tick.decision.sector,
            )
        )
        return replace(tick, frame=None if tick.frame is None else self._tiler.frame(tick.frame))

    def _told(self, tick: Tick) -> dict[str, Any]:
        decision, scale = tick.decision, self._scale
        per_value = KPH_PER_MPS / scale.time if self._run.config.is_racing else 1
        support: list[list[Any]] = []
        for each in decision.support[:_SHOWN_POINTS]:
            is_place = decision.rule == "practised" and not support  # It has no view's steering.
            steer, point = (
                None if is_place else each.steer,
                Point(each.episode, each.step, each.mirrored),
            )
            support.append(
                [
                    self._album.number(point, steer),
                    *point,
                    each.distance,
                    each.value * per_value,
                    steer,
                ]
            )
        return {
            "action": decision.action,
            "applied": tick.applied,
            "rule": decision.rule,
            "bound": decision.bound,
            "survived": decision.survived_mps and decision.survived_mps / scale.time,
            "station": decision.station_m and decision.station_m / scale.length,
            "generation": tick.generation,
            "rejected": decision.rejected,
            "support": support,
            "path": self._in_frame(decision),
        }

    def _in_frame(self, decision: Decision) -> list[tuple[float, float]]:
        """As shares of the frame's width and height."""
        view, found = self._run.config.view, []
        for ahead_m, left_m in decision.path:
            if ahead_m - view.ahead_m > 1:
                per_m = focal_px(view) / COLUMNS / (ahead_m - view.ahead_m)
                found.append(
                    (
                        0.5 - left_m * per_m,
                        view.horizon + view.height_m * per_m * self._tiler.aspect,
                    )
                )
        return found
