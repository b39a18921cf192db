"""From what a user calls a track to its circuit."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from l2r_planner.core.errors import CircuitError, MissingDependencyError
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.circuit_files import read_circuit
from l2r_planner.sim.generator import generate_circuit

# Recorded laps lie on ThruxtonOfficial. The map that the l2r client loads has another origin.
L2R_MAPS = {
    "thruxton": "track/thruxton/ThruxtonOfficial.json",
    "anglesey": "track/anglesey/AngleseyFromGoogle.json",
}


def canonical_track(track: str) -> str:
    """A spelling of `track` that means the same from any directory."""
    if track.lower() in L2R_MAPS or track.lower().startswith("generated:"):
        return track.lower()
    return os.path.abspath(os.path.expanduser(track))


def load_track(track: str) -> Circuit:
    """`track` is `thruxton`, `anglesey`, `generated:SEED` or the path of a circuit file."""
    name = canonical_track(track)
    if name in L2R_MAPS:
        return read_circuit(l2r_folder(name) / L2R_MAPS[name])
    if seed := re.fullmatch("generated:([0-9]{1,18})", name):
        return generate_circuit(int(seed[1]))
    if not os.path.isfile(name):
        raise CircuitError(
            f"no track {track!r}; give a circuit file (CSV or JSON), {', '.join(L2R_MAPS)}, "
            "or generated:SEED with a whole number"
        )
    return read_circuit(Path(name))


def l2r_folder(name: str) -> Path:
    # Found, not imported: the maps need none of the client's dependencies.
    spec = find_spec("l2r")
    if spec is None or spec.origin is None:
        raise MissingDependencyError(
            f"the map of {name} comes with the l2r package; run `pip install --no-deps l2r==0.0.2`"
        )
    return Path(spec.origin).parent
