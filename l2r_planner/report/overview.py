"""A drive as a whole: its curves, its races, its map, and what a reader must be told of it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.errors import LogError
from l2r_planner.core.plan import Plan
from l2r_planner.core.types import Floats
from l2r_planner.evaluation.agreement import r_squared
from l2r_planner.evaluation.next_steps import Contents
from l2r_planner.evaluation.ticks import Tick
from l2r_planner.learning.agent import Mind
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.report.corners import Trace
from l2r_planner.report.lap_map import lap_map
from l2r_planner.report.sector_times import sector_times
from l2r_planner.sim.car import GRIP_MPS2
from l2r_planner.store.run import Run

_OTHER_STEERING = 0.01  # A mean difference that the gate's few stops do not reach.


@dataclass
class Race:
    number: int
    plan: Plan | None
    first: int
    generations: set[int] = field(default_factory=set)


class Overview:
    def __init__(self, run: Run, mind: Mind) -> None:
        self._run, self._mind, self._scale = run, mind, run.config.scale
        self._rows: dict[str, list[float]] = {}
        self._races: list[Race] = []
        self._log_notes: tuple[str, ...] = ()
        self._controls: ControlsConfig | None = None

    def __len__(self) -> int:
        return len(self._rows.get("time_s", ()))

    def add(self, tick: Tick) -> None:
        if not self._races or self._races[-1].number != tick.race:
            self._races.append(Race(tick.race, tick.plan, len(self)))
        self._races[-1].generations |= set() if tick.generation is None else {tick.generation}
        self._log_notes, self._controls = tick.notes, tick.controls
        decision, spot = tick.decision, tick.spot or (math.nan,) * 3
        row = {
            "time_s": tick.time_s,
            **tick.odometry._asdict(),
            **dict(zip(("x_m", "y_m", "station_m"), spot, strict=True)),
            "is_last": tick.is_last,
            "is_fault": bool(tick.fault),
            "race": len(self._races) - 1,
            "familiarity": math.nan if decision.familiarity is None else decision.familiarity,
            "sector": -1 if decision.sector is None else decision.sector,
            "steer": decision.action.steer,
            "applied": tick.applied.steer,
            "told_steer": tick.told_steer,
            "has_frame": tick.frame is not None,
            "is_wrong_camera": tick.is_wrong_camera,
            "is_trained_on": tick.is_trained_on,
            "is_recorded": tick.is_recorded,
        }
        for name, value in row.items():
            self._rows.setdefault(name, []).append(value)

    def __getitem__(self, name: str) -> Floats:
        if not len(self):
            raise LogError("there is no decision to show; check --start and --end")
        return np.array(self._rows[name], float)

    def contents(self) -> Contents:
        steers = self["applied"][np.isfinite(self["applied"])]
        has_steering = len(steers) and np.ptp(steers) and np.abs(steers).max() <= 1
        has_odometry = self._run.config.imitates or np.isfinite(self["speed_mps"]).any()
        return Contents(
            bool(self["has_frame"].any()),
            bool(has_steering and has_odometry and not self["is_wrong_camera"].any()),
            bool(self["is_trained_on"].any()),
            bool(self["is_recorded"].all()),
            self._controls,
        )

    def agreement(self) -> dict[str, float | None]:
        """As `replay` gives it; nothing for decisions that were recorded."""
        if self.contents().is_recorded:
            return {}
        driven = np.isfinite(self["applied"])
        recorded = self["applied"][driven]
        return {
            "steer_r2": r_squared(self["steer"][driven], recorded),
            "steer_r2_told_past_steering": r_squared(self["told_steer"][driven], recorded),
            "trained_on_pct": 100 * float(self["is_trained_on"].mean()),
        }

    def summary(self) -> dict[str, Any]:
        trace = Trace(
            self["time_s"],
            self["speed_mps"],
            self["yaw_rate_rps"],
            np.column_stack([self["x_m"], self["y_m"], self["station_m"]]),
            self["is_last"] > 0,
            self["is_fault"] > 0,
            self["race"].astype(int),
        )
        memory, time = self._mind.memory, self._scale.time
        grip_mps2 = memory.car.usable_grip_mps2 if isinstance(memory, RacingMemory) else GRIP_MPS2
        tracks = {race.plan.track if race.plan else "" for race in self._races}
        gaps = np.abs(self["steer"] - self["applied"])
        differs = np.nansum(gaps) > _OTHER_STEERING * len(gaps) * self.contents().is_recorded
        return {
            "times": trace.times_s / time,
            "speeds": trace.speeds_mps / time,
            "familiarity": self["familiarity"],
            "steering": [self["steer"], self["applied"]] if differs else None,
            "lasts": np.flatnonzero(trace.lasts),
            "races": [self._race(at, trace) for at in range(len(self._races))],
            "map": lap_map(trace, tracks.pop() if len(tracks) == 1 else "", grip_mps2, self._scale),
            "sectors": self._sectors(trace),
            "recorded": self.contents().is_recorded,
            "agreement": self.agreement(),
            "notes": self._notes(),
        }

    def _race(self, at: int, trace: Trace) -> dict[str, Any]:
        race, own = self._races[at], trace.races == at
        plan, spans_s = race.plan, trace.spans_s[own]
        kind = "Recording" if plan is None else "Race" if plan.phase.races else "Episode"
        moves_m = trace.speeds_mps[own] * spans_s
        measured_s = spans_s[np.isfinite(moves_m)].sum()
        return {
            "name": f"{kind} {race.number}",
            "first": race.first,
            "generations": sorted(race.generations),
            "plan": plan and plan.model_dump(include={"track", "seed", "laps"}),
            "seconds": spans_s.sum() / self._scale.time,
            "speed": np.nansum(moves_m) / measured_s / self._scale.time if measured_s else None,
            "faults": trace.faults[own].sum(),
        }

    def _sectors(self, trace: Trace) -> dict[str, Any] | None:
        sectors, met, time = self._mind.sectors, self["sector"].astype(int), self._scale.time
        if sectors is None or met.max() < 0:
            return None
        rows = sector_times(met, trace.times_s / time, trace.lasts, sectors.times_s / time)
        return {"met": met, "rows": rows}

    def _notes(self) -> list[str]:
        notes, contents = [], self.contents()
        if not contents.is_recorded:
            notes.append(
                "This log holds no decisions. These were made for the report, as when the run "
                "drives by itself; the car did as its own driver said."
            )
        if contents.is_trained_on:
            notes.append(
                f"The run was trained on {max(self['is_trained_on'].mean(), 0.01):.0%} of these "
                "frames, so it agrees with this driver better than it will on another drive."
            )
        return notes + [f"Note: {each}." for each in self._log_notes]
