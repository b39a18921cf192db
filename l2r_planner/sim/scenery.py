"""What lies on the ground around a circuit: run-off, kerbs, lines and asphalt."""

from enum import IntEnum

import numpy as np
import scipy

from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Floats
from l2r_planner.sim.camera import GroundPainter
from l2r_planner.sim.circuit import Circuit

LINE_M, KERB_M = 0.2, 1.0
_KERB_CURVATURE = 1 / 130
_STRIDE = 2  # Centre points per polygon point, and per kerb stripe.


class Surface(IntEnum):
    """In painting order. Edge lines count as road and kerbs do not, as in Arrival's masks."""

    GRASS = 0
    RUN_OFF = 1
    KERB_WHITE = 2
    KERB_RED = 3
    LINE = 4
    ASPHALT = 5


def ground_painter(circuit: Circuit) -> GroundPainter:
    """A painter whose labels are `Surface` values. A circuit always gets the same scenery."""
    rng = stream("scenery", len(circuit))
    bend = scipy.ndimage.gaussian_filter1d(circuit.curvature, 5, mode="wrap")
    kerb_m = KERB_M * scipy.ndimage.maximum_filter1d(
        np.abs(bend) > _KERB_CURVATURE, 15, mode="wrap"
    )

    def run_off_m(outward: int) -> Floats:
        patches = scipy.ndimage.gaussian_filter1d(rng.normal(size=len(circuit)), 40, mode="wrap")
        paved = scipy.ndimage.maximum_filter1d(-outward * bend > 1 / 70, 50, mode="wrap") & (
            patches > 0
        )
        paved |= patches > patches.std()
        width_m = scipy.ndimage.gaussian_filter1d(paved * rng.uniform(6, 12), 6, mode="wrap")
        return np.asarray(np.where(width_m > 0.3, width_m, 0))

    def edges(left_m: Floats | float, right_m: Floats | float) -> tuple[Floats, Floats]:
        left = circuit.offset(circuit.left_m + left_m)
        return left[::_STRIDE], circuit.offset(-circuit.right_m - right_m)[::_STRIDE]

    def ring(left_m: Floats | float, right_m: Floats | float) -> list[Floats]:
        left, right = edges(left_m, right_m)
        return [right, left[::-1]]

    left, right = edges(kerb_m, kerb_m)
    stripes = [
        np.array([right[n], right[n + 1], left[n + 1], left[n]])
        for n in range(0, len(left) - 1, 2)
        if kerb_m[n * _STRIDE]
    ]
    return GroundPainter(
        [
            ring(run_off_m(1), run_off_m(-1)),
            ring(kerb_m, kerb_m),
            stripes,
            ring(0.0, 0.0),
            ring(-LINE_M, -LINE_M),
        ]
    )
