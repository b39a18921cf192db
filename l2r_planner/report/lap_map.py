"""Where a drive went, how fast it could have gone there, and the time that each corner cost."""

from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy

from l2r_planner.core.errors import PlannerError
from l2r_planner.core.road import NODE_M
from l2r_planner.core.scale import Scale
from l2r_planner.core.types import Floats, Mask
from l2r_planner.planning.line import braking_speeds
from l2r_planner.sim import limit
from l2r_planner.sim.circuit import Circuit, chord_lengths
from l2r_planner.sim.tracks import load_track

_PROMINENCE, _UNDER_WAY_S = 0.04, 8.0


class Trace(NamedTuple):
    """One row for each step, at full size. NaN is unknown."""

    times_s: Floats
    speeds_mps: Floats
    yaws_rps: Floats
    spots: Floats
    """(n, 3): x, y and station."""
    lasts: Mask

    @property
    def spans_s(self) -> Floats:
        return np.where(self.lasts, 0, np.diff(self.times_s, append=self.times_s[-1]))


class Course(NamedTuple):
    """The limit at evenly spaced stations, and its time from the first."""

    stations_m: Floats
    limits_mps: Floats
    times_s: Floats
    lap_m: float
    """Infinite for a path that does not repeat."""


def lap_map(trace: Trace, track: str, grip_mps2: float, scale: Scale) -> dict[str, Any] | None:
    """At the vehicle's own size. None without a circuit or odometry."""
    circuit = None
    if track and np.isfinite(trace.spots).all():
        with suppress(PlannerError):
            circuit = load_track(track)
    if circuit:
        places, stations_m, course = trace.spots[:, :2], trace.spots[:, 2], _of_circuit(circuit)
        edges = [
            circuit.offset(side)[::3] / scale.length for side in (circuit.left_m, -circuit.right_m)
        ]
    elif np.nansum(np.abs(trace.speeds_mps) * trace.spans_s) > 3 * NODE_M:
        places, stations_m, course = _of_odometry(trace, grip_mps2)
        edges = []
    else:
        return None
    limits_mps = np.interp(stations_m % course.lap_m, course.stations_m, course.limits_mps)
    return {
        "edges": edges,
        "places": places / scale.length,
        "limits": limits_mps / scale.time,
        "corners": _corners(trace, stations_m, course, scale),
    }


def _of_circuit(circuit: Circuit) -> Course:
    line = limit.minimum_curvature_line(circuit)
    speeds = limit.speed_profile(line)
    times_s = np.cumsum(np.append(0, 2 * chord_lengths(line) / (speeds + np.roll(speeds, -1))))
    stations_m = np.linspace(0, circuit.length_m, len(times_s))
    return Course(stations_m, np.append(speeds, speeds[0]), times_s, circuit.length_m)


def _of_odometry(trace: Trace, grip_mps2: float) -> tuple[Floats, Floats, Course]:
    """The limit of the very path that was driven, up to the highest speed that was reached."""
    moves_m = np.nan_to_num(trace.speeds_mps).clip(0) * trace.spans_s
    yaws_rad = np.cumsum(np.nan_to_num(trace.yaws_rps) * trace.spans_s)
    places, driven_m = np.cumsum(moves_m * np.exp(1j * yaws_rad)), np.cumsum(moves_m) - moves_m
    nodes_m = np.arange(0, max(driven_m[-1], 2 * NODE_M) + NODE_M, NODE_M)
    headings = scipy.ndimage.gaussian_filter1d(
        np.interp(nodes_m, driven_m, yaws_rad), 1.5, mode="nearest"
    )
    ones, top_mps = np.ones(len(nodes_m)), max(float(np.nanmax(trace.speeds_mps)), 0.1)
    limits = braking_speeds(
        np.gradient(headings, NODE_M), ones * NODE_M, ones * grip_mps2, ones * top_mps, 0
    )
    course = Course(nodes_m, limits, np.cumsum(NODE_M / limits), np.inf)
    return np.column_stack([places.real, places.imag]), driven_m, course


def _corners(
    trace: Trace, stations_m: Floats, course: Course, scale: Scale
) -> list[dict[str, Any]]:
    """A corner runs from one peak of the limit to the next. Passes from rest are left out."""
    is_lap, count = np.isfinite(course.lap_m), len(course.stations_m) - 1
    logs = np.log(course.limits_mps[:-1])
    peaks = scipy.signal.find_peaks(np.tile(logs, 3) if is_lap else logs, prominence=_PROMINENCE)[0]
    if is_lap:
        peaks = peaks[(peaks >= count) & (peaks < 2 * count)] - count
        peaks = np.append(peaks, peaks[:1] + count)
    else:
        peaks = np.array([0, *peaks, count])
    spacing_m = course.stations_m[1]
    drives = np.split(np.arange(len(stations_m)), np.flatnonzero(trace.lasts[:-1]) + 1)
    corners: list[dict[str, Any]] = []
    for first, last in pairwise(peaks):
        nodes = np.arange(first, last) % count
        apex = nodes[course.limits_mps[nodes].argmin()]
        ideal_s = float(np.diff(course.times_s)[nodes].sum())
        passes = [
            each
            for drive in drives
            for each in _passes(
                trace,
                drive,
                stations_m,
                spacing_m * np.array([first, last, first + (apex - first) % count]),
                course.lap_m,
            )
        ]
        if passes:
            worst = max(passes)[1]
            corners.append(
                {
                    "number": len(corners) + 1,
                    "lost": (float(np.mean([span_s for span_s, _ in passes])) - ideal_s)
                    / scale.time,
                    "passes": len(passes),
                    "step": worst,
                    "speed": float(np.mean(trace.speeds_mps[[at for _, at in passes]]))
                    / scale.time,
                    "limit": course.limits_mps[apex] / scale.time,
                }
            )
    return corners


def _passes(
    trace: Trace, drive: np.ndarray, stations_m: Floats, marks_m: Floats, lap_m: float
) -> list[tuple[float, int]]:
    """How long each took from the first mark to the second, and its step at the third."""
    along_m, times_s = np.maximum.accumulate(stations_m[drive]), trace.times_s[drive]
    is_lap = np.isfinite(lap_m)
    laps = np.arange(along_m[0] // lap_m - 1, along_m[-1] // lap_m + 1) * lap_m if is_lap else [0.0]
    found = []
    for marks in (marks_m + shift_m for shift_m in laps):
        start_s, end_s = np.interp(marks[:2], along_m, times_s)
        is_whole = along_m[0] <= marks[0] and marks[1] <= along_m[-1] + 2 * NODE_M * (not is_lap)
        if is_whole and (start_s - times_s[0] > _UNDER_WAY_S or trace.speeds_mps[drive[0]] > 1):
            found.append(
                (
                    float(end_s - start_s),
                    int(drive[min(np.searchsorted(along_m, marks[2]), len(drive) - 1)]),
                )
            )
    return found
