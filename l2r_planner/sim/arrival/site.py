"""Where on Earth, and in which of Arrival's levels, a track lies."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from l2r_planner.core.errors import CircuitError
from l2r_planner.sim.arrival.geodesy import Geo, to_map
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.tracks import L2R_MAPS, canonical_track, l2r_folder, load_track

LEVELS = {"thruxton": "Thruxton", "anglesey": "AngleseyNational", "vegas": "VegasNorthRoad"}
_CLIENT_MAPS = L2R_MAPS | {"thruxton": "track/thruxton/ThruxtonFromGoogle_2.json"}
_ANYWHERE = Geo(51.2079397, -1.60859, 0.0)  # Thruxton, which is the client's default level.


class Site(NamedTuple):
    level: str
    """A key of `LEVELS`."""
    circuit: Circuit
    reference: Geo
    """The origin of the circuit's coordinates."""
    origin: Geo
    """That of the level's own, which teleports are given in."""

    @property
    def shift(self) -> complex:
        """From the circuit's coordinates to the level's."""
        return to_map(self.reference, self.origin)


def site_of(track: str, level: str = "auto") -> Site:
    name, circuit = canonical_track(track), load_track(track)
    if name in L2R_MAPS:
        folder = l2r_folder(name)
        own, clients = (_reference(folder / maps[name]) for maps in (L2R_MAPS, _CLIENT_MAPS))
        return Site(name if level == "auto" else level, circuit, own, clients)
    own = _reference(Path(name)) if name.lower().endswith(".json") else _ANYWHERE
    return Site("thruxton" if level == "auto" else level, circuit, own, own)


def _reference(path: Path) -> Geo:
    document = {key.lower(): value for key, value in json.loads(path.read_bytes()).items()}
    point = document.get("referencepoint", _ANYWHERE)
    try:
        place = Geo(*map(float, point))
        if abs(place.latitude_deg) < 89 and math.isfinite(sum(place)):
            return place
    except (TypeError, ValueError):
        pass
    raise CircuitError(f"{path}: ReferencePoint must be [latitude, longitude, height in metres]")
