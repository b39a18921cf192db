"""A course as corners and straights, and the time that each race lost in each."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy

from l2r_planner.core.scale import Scale
from l2r_planner.core.types import Floats, Ints, Mask

_WIDEST_M, _LEAST_TURN_RAD, _SMOOTH_M = 500.0, 0.2, 5.0
_ENTRY_M, _EXIT_M, _LEAST_STRAIGHT_M = 80.0, 30.0, 50.0
_REST_MPS, _STEADY_MPS2, _STEADY_S = 1.0, 0.2, 1.0


class Trace(NamedTuple):
    """One row for each step, at full size. NaN is unknown."""

    times_s: Floats
    speeds_mps: Floats
    yaws_rps: Floats
    spots: Floats
    """(n, 3): x, y and station."""
    lasts: Mask
    faults: Mask
    races: Ints
    """From 0, in the order in which they were driven."""

    @property
    def spans_s(self) -> Floats:
        return np.where(self.lasts, 0, np.diff(self.times_s, append=self.times_s[-1]))


class Course(NamedTuple):
    """The line's curvature and the limit at evenly spaced stations, and its time from the first."""

    stations_m: Floats
    bends: Floats
    limits_mps: Floats
    times_s: Floats
    lap_m: float
    """Infinite for a path that does not repeat."""


class Section(NamedTuple):
    """In nodes of the course, which may lie outside a lap that it wraps round."""

    first: int
    last: int
    apex: int | None = None
    """None on a straight."""


def sections(course: Course) -> list[Section]:
    """They cover the course, and depend on nothing else. The first corner's apex comes first."""
    is_lap, count = bool(np.isfinite(course.lap_m)), len(course.stations_m) - 1
    # The middle one of five laps has whole neighbours, even if a lap has a single bend.
    laps, spacing_m = 5 if is_lap else 1, course.stations_m[1]
    limits_mps = np.tile(course.limits_mps[:-1], laps)
    bends = _bends(np.tile(course.bends[:-1], laps), spacing_m, is_lap)
    if not bends:
        return []
    entry, exit_, least = (round(m / spacing_m) for m in (_ENTRY_M, _EXIT_M, _LEAST_STRAIGHT_M))
    starts, ends = [max(bends[0][0] - entry, 0)], []
    for (_, _, left), (reached, _, _) in pairwise(bends):
        if reached - left > entry + exit_ + least:
            end, start = left + exit_, reached - entry
        else:  # Where the car stops gaining from one, and begins to brake for the next.
            end = start = left + int(limits_mps[left : reached + 1].argmax())
        ends.append(end)
        starts.append(start)
    ends.append(min(bends[-1][2] + exit_, len(limits_mps)))
    shift, found = laps // 2 * count, []
    for (_, apex, _), start, end, following in zip(
        bends, starts, ends, [*starts[1:], ends[-1]], strict=True
    ):
        if 0 <= apex - shift < count:
            found.append(Section(start - shift, end - shift, apex - shift))
            found += [Section(end - shift, following - shift)] * (following > end)
    return found


def _bends(curvatures: Floats, spacing_m: float, is_lap: bool) -> list[tuple[int, int, int]]:
    """The first, tightest and last node of each. It ends where the curvature has halved."""
    sizes = np.abs(scipy.ndimage.gaussian_filter1d(curvatures, _SMOOTH_M / spacing_m))
    # A path may end in a bend.
    logs = np.log(np.pad(sizes, 1, "edge" if is_lap else "constant") + 1e-9)
    peaks = scipy.signal.find_peaks(logs, -np.log(_WIDEST_M), prominence=np.log(2))[0] - 1
    dips = [0, *(a + int(sizes[a:b].argmin()) for a, b in pairwise(peaks)), len(sizes)]
    found = []
    for peak, (first, last) in zip(peaks, pairwise(dips), strict=False):
        if sizes[first:last].sum() * spacing_m >= _LEAST_TURN_RAD:
            tight = first + np.flatnonzero(sizes[first:last] >= sizes[peak] / 2)
            found.append((int(tight[0]), int(peak), int(tight[-1])))
    return found


def corners(trace: Trace, stations_m: Floats, course: Course, scale: Scale) -> list[dict[str, Any]]:
    """Each section, driven or not, with what each race did there. At the vehicle's own size."""
    count, spacing_m = len(course.stations_m) - 1, course.stations_m[1]
    drives = [
        Drive.of(trace, steps, stations_m)
        for steps in np.split(np.arange(len(stations_m)), np.flatnonzero(trace.lasts[:-1]) + 1)
    ]
    rows, number = [], 0
    for first, last, apex in sections(course):
        number += apex is not None
        middle = (first + last) // 2 if apex is None else apex
        marks_m = spacing_m * np.array([first, last, middle])
        ideal_s = float(np.diff(course.times_s)[np.arange(first, last) % count].sum())
        visits: dict[int, list[Visit]] = {}
        for drive in drives:
            for visit in drive.visits(marks_m, course.lap_m):
                visits.setdefault(int(trace.races[visit.step]), []).append(visit)
        rows.append(
            {
                "number": number,
                "straight": apex is None,
                "left": bool(course.bends[middle % count] > 0),
                "extent": np.array([first % count, (last - 1) % count + 1])
                * (spacing_m / scale.length),
                "length": (last - first) * spacing_m / scale.length,
                "apex": middle % count,
                "limit": course.limits_mps[middle % count] / scale.time,
                "races": {
                    race: _result(own, ideal_s, trace, scale) for race, own in visits.items()
                },
            }
        )
    return rows


class Visit(NamedTuple):
    step: int
    """At the apex, or at the fault."""
    span_s: float | None
    """None unless the car was under way from end to end."""
    is_fault: bool


class Drive(NamedTuple):
    """Steps that follow on from each other."""

    steps: Ints
    along_m: Floats
    times_s: Floats
    is_under_way: Mask
    ends_in_fault: bool

    @classmethod
    def of(cls, trace: Trace, steps: Ints, stations_m: Floats) -> "Drive":
        """After standing, a car is under way from when it first stops gaining speed."""
        times_s, speeds = trace.times_s[steps], np.nan_to_num(trace.speeds_mps[steps])
        gains = (speeds - np.interp(times_s - _STEADY_S, times_s, speeds)) / _STEADY_S
        rows, rests = np.arange(len(steps)), speeds < _REST_MPS
        rested, steadied = (
            np.maximum.accumulate(np.where(each, rows, -1))
            for each in (rests, ~rests & (gains < _STEADY_MPS2))
        )
        along_m = np.maximum.accumulate(stations_m[steps])
        return cls(steps, along_m, times_s, steadied > rested, bool(trace.faults[steps[-1]]))

    def visits(self, marks_m: Floats, lap_m: float) -> Iterator[Visit]:
        """To the section whose start, end and apex are these."""
        along_m, is_lap = self.along_m, np.isfinite(lap_m)
        first_m, last_m = along_m[[0, -1]]
        laps = np.arange(first_m // lap_m - 1, last_m // lap_m + 2) * lap_m if is_lap else [0.0]
        for marks in (marks_m + shift_m for shift_m in laps):
            if marks[1] <= first_m or last_m < marks[0]:
                continue
            first, last, apex = np.searchsorted(along_m, marks).clip(0, len(along_m) - 1)
            if self.ends_in_fault and last_m < marks[1]:
                yield Visit(int(self.steps[-1]), None, True)
                continue
            is_whole = first_m <= marks[0] and marks[1] <= last_m
            counts = is_whole and self.is_under_way[first : last + 1].all()
            start_s, end_s = np.interp(marks[:2], along_m, self.times_s)
            yield Visit(int(self.steps[apex]), float(end_s - start_s) if counts else None, False)


def _result(visits: list[Visit], ideal_s: float, trace: Trace, scale: Scale) -> dict[str, Any]:
    """`step` is that of the first fault, or else of the slowest pass."""
    passes = [(each.span_s, each.step) for each in visits if each.span_s is not None]
    told: dict[str, Any] = {
        "passes": len(passes),
        "faults": sum(each.is_fault for each in visits),
        "step": max(visits, key=lambda each: (each.is_fault, each.span_s or 0)).step,
    }
    if passes:
        spans_s, steps = zip(*passes, strict=True)
        told["lost"] = (float(np.mean(spans_s)) - ideal_s) / scale.time
        told["speed"] = float(np.mean(trace.speeds_mps[list(steps)])) / scale.time
    return told
