"""Follows a car round a circuit: progress, reward, faults, segments and laps."""

import math

import numpy as np

from l2r_planner.core.plan import Score
from l2r_planner.core.rewards import REWARD_PER_M, penalty
from l2r_planner.core.types import KPH_PER_MPS, STEP_S
from l2r_planner.sim.car import Car
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.metrics import Sample, driving_style

SEGMENTS_PER_LAP = 10
STALL_S, STALL_M = 10.0, 1.0
WRONG_WAY_M = 3.0


class Referee:
    """Judges `laps` laps from `start_m`, where the first segment begins."""

    station_m: float
    _furthest_m: float
    _marked_m: float

    def __init__(self, circuit: Circuit, start_m: float, laps: int) -> None:
        self._circuit, self._start_m, self._laps = circuit, start_m, laps
        self._segment_m = circuit.length_m / SEGMENTS_PER_LAP
        self._clean: list[bool] = []
        self._crossings_s = [0.0]  # When each segment began.
        self._samples: list[Sample] = []
        self.time_s = self._distance_m = 0.0
        self._place(start_m)

    @property
    def segments(self) -> int:
        """Segments behind the car, clean or not."""
        return len(self._clean)

    @property
    def steps(self) -> int:
        return len(self._samples)

    @property
    def lap(self) -> int:
        """Laps behind the car."""
        return len(self._clean) // SEGMENTS_PER_LAP

    @property
    def finished(self) -> bool:
        return self.lap >= self._laps

    def judge(self, car: Car, duration_s: float) -> tuple[float, str | None]:
        """The reward and the fault, if any, of a step. After a fault, restart at `station_m`."""
        points = np.vstack([[car.x_m, car.y_m], car.corners()])
        near_m = self.station_m + car.forward_mps * (duration_s - STEP_S)  # A step may be long.
        stations, left_m, outside_m = self._circuit.locate(points, near_m)
        gained_m = float(stations[0]) - self.station_m
        corners_out = int((outside_m[1:] > 0).sum())
        self.station_m += gained_m
        self.time_s += duration_s
        self._distance_m += gained_m
        self._samples.append(
            Sample(
                float(left_m[0]),
                corners_out,
                car.speed_mps,
                car.yaw_rate_rps,
                car.tyre_accel_mps2,
                float(self._circuit.curvature[self._circuit.index(self.station_m)]),
            )
        )
        self._furthest_m = max(self._furthest_m, self.station_m)
        if self.station_m >= self._marked_m + STALL_M:
            self._marked_m, self._marked_s = self.station_m, self.time_s

        fault = self._fault(corners_out)
        if fault:
            self._close_segment(False, self.time_s)
            self._place(self._boundary_m(len(self._clean)))
            return REWARD_PER_M * gained_m - penalty(car.speed_mps), fault
        past_m = self.station_m - self._boundary_m(len(self._clean) + 1)
        if past_m >= 0:
            self._close_segment(True, self.time_s - duration_s * past_m / gained_m)
        return REWARD_PER_M * gained_m, None

    def score(self) -> Score:
        """The account so far. A segment that the car is part of the way through is clean."""
        under_way = not self.finished and self.time_s > self._crossings_s[-1]
        clean, segments, lap_times_s = sum(self._clean) + under_way, self.segments + under_way, []
        for first in range(0, self.lap * SEGMENTS_PER_LAP, SEGMENTS_PER_LAP):
            last = first + SEGMENTS_PER_LAP
            if all(self._clean[first:last]):
                lap_times_s.append(self._crossings_s[last] - self._crossings_s[first])
        return Score(
            steps=self.steps,
            segments=segments,
            clean_segments=clean,
            success_pct=100 * clean / max(segments, 1),
            speed_kph=KPH_PER_MPS * self._distance_m / (self.time_s or math.inf),
            infractions=segments - clean,
            lap_times_s=lap_times_s,
            distance_m=self._distance_m,
            time_s=self.time_s,
            **driving_style(self._samples),
        )

    def _fault(self, corners_out: int) -> str | None:
        if corners_out >= 2:
            return "off_road"
        if self.station_m < self._furthest_m - WRONG_WAY_M:
            return "wrong_way"
        if self.time_s - self._marked_s > STALL_S - 1e-6:
            return "no_progress"
        return None

    def _boundary_m(self, segment: int) -> float:
        return self._start_m + segment * self._segment_m

    def _close_segment(self, clean: bool, time_s: float) -> None:
        self._clean.append(clean)
        self._crossings_s.append(time_s)

    def _place(self, station_m: float) -> None:
        self.station_m = self._furthest_m = self._marked_m = station_m
        self._marked_s = self.time_s
