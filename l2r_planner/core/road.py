"""A stretch of road: evenly spaced points along its middle, and its width."""

from typing import NamedTuple

import numpy as np

from l2r_planner.core.types import Floats, Points

NODE_M = 4.0
SEEN_NODES = 28
"""How many points ahead are read from one view."""


class Road(NamedTuple):
    middle: Points
    half_width_m: Floats

    @property
    def headings(self) -> Floats:
        """From each point to the next, without jumps of a whole turn."""
        chords = self.middle[1:] - self.middle[:-1]
        return np.cumsum(np.angle(chords / np.append(1, chords[:-1])))

    @property
    def normals(self) -> Points:
        """Unit vectors to the left."""
        along = np.empty_like(self.middle)
        along[1:-1] = self.middle[2:] - self.middle[:-2]
        along[0], along[-1] = self.middle[1] - self.middle[0], self.middle[-1] - self.middle[-2]
        return np.asarray(1j * along / np.maximum(np.abs(along), 1e-9))


def walk(start: complex, headings: Floats) -> Points:
    """The points that are reached from `start`, one node along each heading in turn."""
    return np.cumsum(np.append(start, NODE_M * np.exp(1j * headings)))


def stations_m(line: Points) -> Floats:
    """The distance along a line to each of its points."""
    return np.append(0, np.cumsum(np.abs(line[1:] - line[:-1])))


class Reading(NamedTuple):
    """What a latent says of the road ahead, in the car's plane."""

    road: Road
    spread_m: Floats
    """How far each point is expected to be off."""

    @classmethod
    def of(cls, row: Floats) -> "Reading":
        """From the reader's output, which ends with the log of a safe speed and its spread."""
        x_m, y_m, half_m, spread_m = row[:-2].astype(float).reshape(4, SEEN_NODES)
        return cls(Road(x_m + 1j * y_m, half_m), spread_m)
