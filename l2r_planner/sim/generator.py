"""Seeded circuits with straights, sweepers, hairpins, chicanes and changing width."""

import numpy as np
import scipy

from l2r_planner.core.errors import CircuitError
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Floats
from l2r_planner.sim.circuit import Circuit, chord_lengths

RADIUS_RANGE_M = (14.0, 220.0)
LAP_RANGE_M = (1800.0, 5500.0)
CLEARANCE_M = 24.0  # Between centre lines that are far apart by road.


def generate_circuit(seed: int) -> Circuit:
    """Round off a random polygon, drawing again until the road keeps clear of itself."""
    rng = stream("circuit", seed)
    while True:
        centre = _round_corners(_add_features(_polygon(rng), rng), rng)
        if centre is None or not LAP_RANGE_M[0] < len(centre) < LAP_RANGE_M[1]:
            continue
        swell = scipy.ndimage.gaussian_filter1d(rng.normal(size=len(centre)), 60, mode="wrap")
        half_m = np.clip(rng.uniform(10, 14) + 1.2 * swell / swell.std(), 8.5, 17) / 2
        try:
            circuit = Circuit.from_points(f"generated:{seed}", centre, half_m, half_m)
        except CircuitError:
            continue
        if circuit.closest_approach(CLEARANCE_M) is None:
            return circuit


def _polygon(rng: np.random.Generator) -> Floats:
    """A short tour of random points (2-opt), which never crosses itself and has deep inlets."""
    points = rng.uniform(size=(rng.integers(8, 17), 2)) * rng.uniform([600, 350], [1400, 900])
    improved = True
    while improved:
        improved = False
        for first in range(len(points) - 2):
            for last in range(first + 2, len(points)):
                a, b, c, d = points[[first, first + 1, last, (last + 1) % len(points)]]
                now, swapped = np.hypot(*np.array([a - b, c - d, a - c, b - d]).T).reshape(2, 2)
                if swapped.sum() < now.sum() - 1e-6:
                    points[first + 1 : last + 1] = points[first + 1 : last + 1][::-1].copy()
                    improved = True
    return points


def _add_features(corners: Floats, rng: np.random.Generator) -> Floats:
    """Break some long sides with a chicane, or with a spur that ends in a hairpin."""
    points: list[Floats] = []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        points.append(start)
        length_m, draw = np.hypot(*(end - start)), rng.random()
        if length_m < 260 or draw > 0.5:
            continue
        along = (end - start) / length_m
        across = np.array([-along[1], along[0]]) * rng.choice([-1, 1])
        middle = start + along * length_m * rng.uniform(0.4, 0.6)
        if draw < 0.25:
            half_m, depth_m = rng.uniform(25, 45), rng.uniform(12, 28)
            shape = [(-half_m, 0.0), (0.0, depth_m), (half_m, 0.0)]
        else:
            half_m, depth_m = rng.uniform(17, 35), rng.uniform(100, 300)
            shape = [(-2 * half_m, 0.0), (-half_m, depth_m), (half_m, depth_m), (2 * half_m, 0.0)]
        points += [middle + along * ahead + across * aside for ahead, aside in shape]
    return np.array(points)


def _round_corners(corners: Floats, rng: np.random.Generator) -> Floats | None:
    """Points a metre apart on the polygon with an arc in each corner; None if one cannot fit."""
    sides = np.roll(corners, -1, axis=0) - corners
    leaving = np.arctan2(sides[:, 1], sides[:, 0])
    arriving = np.roll(leaving, 1)
    turns = (leaving - arriving + np.pi) % (2 * np.pi) - np.pi
    tangents = np.tan(np.abs(turns) / 2) + 1e-9
    lengths = chord_lengths(corners)
    room_m = 0.49 * np.minimum(lengths, np.roll(lengths, 1))
    low, high = np.log(RADIUS_RANGE_M).tolist()
    radii = np.minimum(np.exp(rng.uniform(low, high, len(corners))), room_m / tangents)
    if radii.min() < RADIUS_RANGE_M[0]:
        return None
    arcs = []
    for corner, heading, turn, radius, tangent in zip(
        corners[:, 0] + 1j * corners[:, 1], arriving, turns, radii, tangents, strict=True
    ):
        entry = corner - radius * tangent * np.exp(1j * heading)
        spoke = -1j * np.sign(turn) * radius * np.exp(1j * heading)
        arcs.append(entry + spoke * (np.exp(1j * np.linspace(0, turn, 100)) - 1))
    line = np.concatenate([*arcs, arcs[0][:1]])
    stations = np.concatenate([[0.0], np.cumsum(np.abs(np.diff(line)))])
    even = np.interp(np.linspace(0, stations[-1], round(stations[-1]), False), stations, line)
    # Smoothing turns each jump in curvature into a transition, as real corners have.
    return np.asarray(
        scipy.ndimage.gaussian_filter1d(np.column_stack([even.real, even.imag]), 4, 0, mode="wrap")
    )
