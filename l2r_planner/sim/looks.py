"""The colours of a circuit's surfaces and sky, before the day's light falls on them."""

from typing import NamedTuple

import numpy as np

from l2r_planner.core.types import Floats
from l2r_planner.sim.scenery import Surface

_WHITE, _RED, _YELLOW = (215, 215, 215), (190, 45, 40), (205, 195, 100)
_BLUE, _GREEN, _BLACK = (40, 70, 160), (40, 130, 70), (30, 34, 45)
_KERBS = [(_WHITE, _RED), (_YELLOW, _BLACK), (_WHITE, _BLUE), (_YELLOW, _RED), (_WHITE, _GREEN)]
_VERGES = [(90, 120, 55), (150, 128, 95), (24, 38, 22), (175, 160, 140), (95, 75, 50)]
"""Grass, dry grass, grass in deep shade, gravel and earth."""


class Look(NamedTuple):
    colours: Floats
    """RGB for each `Surface`."""
    roughness: Floats
    """For each, how far its texture strays from that colour."""
    cloud: float
    hills_px: float
    hills: Floats
    sky: Floats
    """Clear and clouded."""
    bonnet: Floats
    wings_px: float


def usual_look(rng: np.random.Generator) -> Look:
    """That of the reference conditions."""
    asphalt = rng.uniform(75, 115) * rng.uniform(0.97, 1.03, 3)
    grass = (rng.uniform(60, 125), rng.uniform(100, 130), 58)
    return Look(
        colours=np.array(
            [grass, asphalt * rng.uniform(1.25, 1.6), _WHITE, _RED, [220] * 3, asphalt]
        ),
        roughness=np.full(len(Surface), rng.uniform(0.15, 0.3)),
        cloud=rng.uniform(-0.2, 0.5),
        hills_px=rng.uniform(2, 6),
        hills=rng.uniform([45, 65, 45], [95, 95, 85]),
        sky=np.array([[75, 115, 190], [205, 210, 215]]),
        bonnet=np.array([200, 205, 215]),
        wings_px=0.0,
    )


def varied_look(rng: np.random.Generator) -> Look:
    """Other seasons, paints and cars, to ready a U-Net for pictures that we did not draw."""
    asphalt = rng.uniform(40, 165) * rng.uniform(0.95, 1.05, 3)
    run_off = asphalt * rng.uniform(1.12, 1.6)
    verge = rng.choice(_VERGES) * rng.uniform(0.7, 1.2) * rng.uniform(0.9, 1.1, 3)
    verge = run_off if rng.random() < 0.15 else verge
    line = np.full(3, min(asphalt.mean() + rng.uniform(60, 140), 240))
    low, high = [0.1, 0.05, 0, 0, 0, 0.03], [0.9, 0.3, 0.2, 0.2, 0.2, 0.45]
    return Look(
        colours=np.array([verge, run_off, *rng.choice(_KERBS), line, asphalt]),
        roughness=rng.uniform(low, high),
        cloud=rng.uniform(-0.8, 1.0),
        hills_px=rng.uniform(0, 7),
        hills=rng.uniform(20, 190) * rng.uniform(0.75, 1.25, 3),
        sky=np.array([[60, 100, 170], [205, 210, 220]]) * rng.uniform(0.6, 1.2, (2, 1)),
        bonnet=rng.uniform(20, 240) * rng.uniform(0.8, 1.2, 3),
        wings_px=max(rng.uniform(-20, 35), 0.0),
    )
