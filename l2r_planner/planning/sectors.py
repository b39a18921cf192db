"""Adds the current sector to any pilot's decisions."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from l2r_planner.core.road import SEEN_NODES
from l2r_planner.core.types import CUES, Action, Decision, Floats, Odometry
from l2r_planner.memory.sectors import Follower, Sectors
from l2r_planner.perception.inference import RoadReader

_TURN_NODES, _WIDTH_SCALE_M = [1, 4, 7, 10, 14, 19], 10.0


class Driving(Protocol):
    def decide(self, time_s: float, latent: Floats, odometry: Odometry) -> Decision: ...

    def overruled(self, action: Action) -> None:
        """The car did this, and not what was last decided."""


def sector_keys(latents: Floats, reader: RoadReader | None) -> Floats:
    """A stack of latents as it is; with a reader, the bends that it finds in them.

    Those are the same from the racing line as from the middle of the road.
    """
    if reader is None:
        return latents
    x_m, y_m, half_m, _ = np.split(reader.read(latents)[:, : 4 * SEEN_NODES], 4, axis=1)
    chords = np.diff(x_m + 1j * y_m)[:, _TURN_NODES]
    turns = np.angle(chords[:, 1:] / chords[:, :-1])
    return np.column_stack([turns, half_m[:, 2] / _WIDTH_SCALE_M, latents[:, -1]])


class SectorPilot:
    def __init__(self, pilot: Driving, sectors: Sectors, reader: RoadReader | None) -> None:
        self._pilot, self._follower, self._reader = pilot, Follower(sectors), reader

    def decide(self, time_s: float, latent: Floats, odometry: Odometry) -> Decision:
        key = sector_keys(latent[None, :-CUES] if self._reader else latent[None], self._reader)[0]
        sector = self._follower.sector(time_s, key)
        return replace(self._pilot.decide(time_s, latent, odometry), sector=sector)

    def overruled(self, action: Action) -> None:
        self._pilot.overruled(action)
