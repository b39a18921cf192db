"""Where a drive went, how fast it could have gone there, and the time that each corner cost."""

from contextlib import suppress
from typing import Any

import numpy as np
import scipy

from l2r_planner.core.errors import PlannerError
from l2r_planner.core.road import NODE_M
from l2r_planner.core.scale import Scale
from l2r_planner.core.types import Floats
from l2r_planner.planning.line import braking_speeds
from l2r_planner.report.corners import Course, Trace, corners
from l2r_planner.sim import limit
from l2r_planner.sim.circuit import Circuit, chord_lengths, curvature
from l2r_planner.sim.tracks import load_track

_TOP_MPS = 150.0  # A faulty odometry may say anything, and the work grows with the path's length.


def lap_map(trace: Trace, track: str, grip_mps2: float, scale: Scale) -> dict[str, Any] | None:
    """At the vehicle's own size. None without a circuit or odometry."""
    circuit = None
    line: Floats
    along_m: Floats
    if track and np.isfinite(trace.spots).all():
        with suppress(PlannerError):
            circuit = load_track(track)
    if circuit:
        places, stations_m, course = trace.spots[:, :2], trace.spots[:, 2], _of_circuit(circuit)
        line, along_m = circuit.centre, np.linspace(0, circuit.length_m, len(circuit), False)
        edges = [
            circuit.offset(side)[::3] / scale.length for side in (circuit.left_m, -circuit.right_m)
        ]
    elif np.nansum(np.abs(trace.speeds_mps) * trace.spans_s) > 3 * NODE_M:
        places, stations_m, course = _of_odometry(trace, grip_mps2)
        line, along_m, edges = places, stations_m, []
    else:
        return None
    limits_mps = np.interp(stations_m % course.lap_m, course.stations_m, course.limits_mps)
    rows = corners(trace, stations_m, course, scale)
    for row in rows:
        row["place"], row["start"] = (
            np.array([np.interp(at_m, along_m, axis) for axis in line.T]) / scale.length
            for at_m in (course.stations_m[row.pop("apex")], row["extent"][0] * scale.length)
        )
    return {
        "edges": edges,
        "places": places / scale.length,
        "limits": limits_mps / scale.time,
        "corners": rows,
    }


def _of_circuit(circuit: Circuit) -> Course:
    line = limit.minimum_curvature_line(circuit)
    speeds = limit.speed_profile(line)
    times_s = np.cumsum(np.append(0, 2 * chord_lengths(line) / (speeds + np.roll(speeds, -1))))
    stations_m = np.linspace(0, circuit.length_m, len(times_s))
    bends, speeds = (np.append(each, each[0]) for each in (curvature(line), speeds))
    return Course(stations_m, bends, speeds, times_s, circuit.length_m)


def _of_odometry(trace: Trace, grip_mps2: float) -> tuple[Floats, Floats, Course]:
    """The limit of the very path that was driven, up to the highest speed that was reached."""
    moves_m = np.nan_to_num(trace.speeds_mps).clip(0, _TOP_MPS) * trace.spans_s
    yaws_rad = np.cumsum(np.nan_to_num(trace.yaws_rps) * trace.spans_s)
    places, driven_m = np.cumsum(moves_m * np.exp(1j * yaws_rad)), np.cumsum(moves_m) - moves_m
    nodes_m = np.arange(0, max(driven_m[-1], 2 * NODE_M) + NODE_M, NODE_M)
    headings = scipy.ndimage.gaussian_filter1d(
        np.interp(nodes_m, driven_m, yaws_rad), 1.5, mode="nearest"
    )
    ones, top_mps = np.ones(len(nodes_m)), max(float(np.nanmax(trace.speeds_mps)), 0.1)
    bends = np.gradient(headings, NODE_M)
    limits = braking_speeds(bends, ones * NODE_M, ones * grip_mps2, ones * top_mps, 0)
    course = Course(nodes_m, bends, limits, np.cumsum(NODE_M / limits), np.inf)
    return np.column_stack([places.real, places.imag]), driven_m, course
