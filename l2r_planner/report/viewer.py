"""The data of the lap viewer. It goes through a drive once, and keeps no frame for long."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from l2r_planner.core.errors import LogError
from l2r_planner.core.types import KPH_PER_MPS, Decision, Pixels
from l2r_planner.core.wording import rule_words, source_words
from l2r_planner.evaluation.evidence import FILMED_STEPS, HISTORY_STEPS
from l2r_planner.evaluation.ticks import Tick
from l2r_planner.evaluation.verdicts import Judge, Verdict
from l2r_planner.perception.horizon import COLUMNS, focal_px
from l2r_planner.report.album import Album, Point
from l2r_planner.report.overview import Overview
from l2r_planner.report.rebuilt import Rebuilder
from l2r_planner.report.sheets import FAR_QUALITY, Tiler, frame_sheet, mask_sheet
from l2r_planner.store.run import Run

PER_CHUNK, MAX_STEPS, MAX_VERDICTS = 32, 60_000, 200
_SHOWN_POINTS = 5


class Viewer:
    def __init__(self, run: Run, judge: Judge, album: Album, tiler: Tiler) -> None:
        self._run, self._judge, self._album, self._tiler = run, judge, album, tiler
        self._scale, self.rebuilder = run.config.scale, Rebuilder(run)
        self._history: deque[Tick] = deque(maxlen=HISTORY_STEPS)
        self.overview = Overview(run, judge.mind())
        self.verdicts: list[tuple[int, str, Verdict]] = []
        """Each with its step and its fault."""

    def chunks(self, ticks: Iterable[Tick]) -> Iterator[dict[str, Any]]:
        taken, tiler = map(self._taken, ticks), self._tiler
        while part := list(islice(taken, PER_CHUNK)):
            chunk, frames, fars = zip(*part, strict=True)
            rebuilt = self.rebuilder.masks([(tick.generation, tick.latent) for tick in chunk])
            yield {
                "frames": frame_sheet(frames),
                "fars": frame_sheet(fars, FAR_QUALITY),
                "masks": mask_sheet(
                    [tiler.mask(each) for each in (*(t.mask for t in chunk), *rebuilt)]
                ),
                "steps": [
                    self._told(tick) | {"rebuilt": mask is not None}
                    for tick, mask in zip(chunk, rebuilt, strict=True)
                ],
            }

    def _taken(self, tick: Tick) -> tuple[Tick, Pixels, Pixels]:
        """Without its frame, and that frame's two tiles."""
        if len(self.overview) == MAX_STEPS:
            raise LogError(
                f"the drive is over the limit of {MAX_STEPS:,} steps; use --start and --end"
            )
        history = self._history
        history.append(tick)
        if len(history) > FILMED_STEPS:
            history[-FILMED_STEPS - 1] = replace(history[-FILMED_STEPS - 1], frame=None)
        if tick.fault and len(self.verdicts) < MAX_VERDICTS:
            verdict = self._judge.verdict(list(history))
            self.verdicts.append((len(self.overview), tick.fault, verdict))
        if tick.is_last:
            history.clear()
        self.overview.add(tick)
        return replace(tick, frame=None), self._tiler.frame(tick.frame), self._tiler.far(tick.frame)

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
            "rule": rule_words(decision.rule),
            "held": tick.held_by,
            "survived": decision.survived_mps and decision.survived_mps / scale.time,
            "station": decision.station_m and decision.station_m / scale.length,
            "generation": tick.generation,
            "rejected": [(source_words(source), *action) for source, *action in decision.rejected],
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
