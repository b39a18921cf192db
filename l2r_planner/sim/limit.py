"""The limit speed: a quasi-steady lap of the reference car on the minimum-curvature line."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from l2r_planner.core.types import KPH_PER_MPS, Floats
from l2r_planner.sim import car
from l2r_planner.sim.circuit import Circuit, chord_lengths, curvature, left_normals

# These four are calibrated on the six reference limits; see docs/simulator.md. First-order theory
# has 1 for the tightening, and no pull towards the centre.
_SPACING_M, _MARGIN_M, _TIGHTENING, _CENTRING = 1.5, 1.9, 1.22, 3e-7


def limit_kph(circuit: Circuit) -> float:
    """Centre-line length over the time of the ideal flying lap."""
    line = minimum_curvature_line(circuit)
    speeds = speed_profile(line)
    lap_s = (2 * chord_lengths(line) / (speeds + np.roll(speeds, -1))).sum()
    return float(circuit.length_m / lap_s * KPH_PER_MPS)


def minimum_curvature_line(circuit: Circuit) -> Floats:
    """The line on the road with the least squared curvature, linearised about the centre line."""
    count = round(circuit.length_m / _SPACING_M)
    places = np.linspace(0, len(circuit), count, endpoint=False)
    x, y, left_m, right_m = (
        np.interp(places, np.arange(len(circuit)), column, period=len(circuit))
        for column in (*circuit.centre.T, circuit.left_m, circuit.right_m)
    )
    centre = np.column_stack([x, y])
    bends, margin_m = curvature(centre), np.minimum(_MARGIN_M, 0.45 * (left_m + right_m))
    low, high = margin_m - right_m, left_m - margin_m

    # A line n metres left of a centre line of curvature k has a curvature near k + n'' + k^2 n.
    second = sparse.diags([1.0, 1, -2, 1, 1], [1 - count, -1, 0, 1, count - 1], (count, count))
    change = second * (count / circuit.length_m) ** 2 + sparse.diags(_TIGHTENING * bends**2)
    hessian, slope = change.T @ change + _CENTRING * sparse.identity(count), change.T @ bends
    offsets = (low + high) / 2
    for barrier in np.geomspace(1e-3, 1e-11, 40):  # Newton steps, ever closer to the edges.
        below, above = 1 / (offsets - low), 1 / (high - offsets)
        stiffness = (hessian + sparse.diags(barrier * (below**2 + above**2))).tocsc()
        step = spsolve(stiffness, barrier * (below - above) - hessian @ offsets - slope)
        offsets = offsets + step / max(np.maximum(step * above, -step * below).max() / 0.95, 1)
    return centre + left_normals(centre) * offsets[:, None]


def speed_profile(line: Floats) -> Floats:
    """The highest speed at each point of a closed line within grip, power and drag."""
    bends, chords = np.abs(curvature(line)), chord_lengths(line)
    top_mps = (car.POWER_W_PER_KG / car.DRAG_PER_M) ** (1 / 3)
    speeds = np.minimum(np.sqrt(car.GRIP_MPS2 / np.maximum(bends, 1e-9)), top_mps)
    order = np.roll(np.arange(len(line)), -int(speeds.argmin()))

    def spare_grip(point: np.intp) -> float:
        return math.sqrt(max(car.GRIP_MPS2**2 - (speeds[point] ** 2 * bends[point]) ** 2, 0.0))

    for here, ahead in zip(order, np.roll(order, -1), strict=True):
        speed = speeds[here]
        push = min(car.MAX_ACCEL_MPS2, car.POWER_W_PER_KG / speed, spare_grip(here))
        gain = 2 * (push - car.DRAG_PER_M * speed**2) * chords[here]
        speeds[ahead] = min(speeds[ahead], math.sqrt(speed**2 + gain))
    for here, behind in zip(np.roll(order, -1)[::-1], order[::-1], strict=True):
        speed = speeds[here]
        loss = 2 * (spare_grip(here) + car.DRAG_PER_M * speed**2) * chords[behind]
        speeds[behind] = min(speeds[behind], math.sqrt(speed**2 + loss))
    return speeds
