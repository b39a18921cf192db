"""From the setting `sim.name` to that simulator's worlds, one for each track."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from threading import Event
from typing import Any

from l2r_planner.core.config import BUILT_IN, L2R, MODEL_CAR, Config, SimConfig
from l2r_planner.core.errors import ConfigError
from l2r_planner.core.scale import Scale
from l2r_planner.sim.camera import Camera
from l2r_planner.sim.car import F1TENTH
from l2r_planner.sim.conditions import REFERENCE, Conditions
from l2r_planner.sim.outside.adapter import adapter_named, track_seed
from l2r_planner.sim.outside.world import OutsideWorld
from l2r_planner.sim.simulator import simulator_cache
from l2r_planner.sim.tracks import load_track
from l2r_planner.sim.world import World

Worlds = Callable[[str], World]

# Each start in Arrival takes 3.4 s, so its phase I has fewer and longer ones.
_L2R_SETTINGS = {"training.tracks": ["thruxton"], "training.straight_episodes": 60}
_MODEL_CONTROLS = {
    "controls.scale": F1TENTH.scale.length,
    "controls.lock_rad": F1TENTH.lock_rad,
    "controls.wheelbase_m": round(F1TENTH.wheelbase_m / F1TENTH.scale.length, 3),
}
_MODEL_RACING = {
    "racing.wheelbase_m": F1TENTH.wheelbase_m,
    "racing.width_m": F1TENTH.width_m,
    "view.height_m": 1.5,
}


def sim_defaults(sim: SimConfig, racing: bool) -> dict[str, Any]:
    """What a new run in this simulator changes in its preset."""
    if sim.is_outside:
        return adapter_named(sim.name).defaults()
    if sim.name == MODEL_CAR:
        return _MODEL_CONTROLS | (_MODEL_RACING if racing else {})
    return _L2R_SETTINGS if sim.name == L2R and racing else {}


def check_tracks(config: Config, tracks: Iterable[str]) -> None:
    """Refuse a bad track, or a simulator that is not installed, before anything is written."""
    if config.scale != (F1TENTH.scale if config.sim.name == MODEL_CAR else Scale()):
        raise ConfigError(
            f"this run has controls.scale = {config.controls.scale:g}, and the car of "
            f"{config.sim.name} is of another size; a run for a 1:10 car needs --sim {MODEL_CAR}"
        )
    if config.sim.is_outside:
        adapter = adapter_named(config.sim.name)
        adapter.check_install()
        for name, value in adapter.view().items():
            if getattr(config.view, name) != value:
                raise ConfigError(
                    f"the camera of {config.sim.name} has view.{name} = {value}, and this run has "
                    f"{getattr(config.view, name)}; train a new run with --sim {config.sim.name}"
                )
    elif config.sim.name == L2R:
        from l2r_planner.sim.arrival.client import require_client

        require_client()
    for track in tracks:
        track_seed(track) if config.sim.is_outside else load_track(track)


@contextmanager
def open_worlds(
    config: Config, cancelled: Event | None = None, conditions: Conditions = REFERENCE
) -> Iterator[Worlds]:
    """Leaving it stops the car. With `cancelled`, another thread can end a wait for Arrival."""
    if config.sim.name == BUILT_IN:
        yield simulator_cache(conditions)
    elif config.sim.name == MODEL_CAR:
        view = config.view
        camera = Camera(fov_deg=view.fov_deg, ahead_m=view.ahead_m, height_m=view.height_m)
        yield simulator_cache(conditions, F1TENTH, camera)
    elif config.sim.name == L2R:
        from l2r_planner.sim.arrival.link import Link
        from l2r_planner.sim.arrival.world import ArrivalWorld

        with closing(Link(config.l2r, config.view.fov_deg, cancelled or Event())) as link:
            yield lru_cache(40)(lambda track: ArrivalWorld(link, track, config.l2r))
    else:
        adapter = adapter_named(config.sim.name)
        with closing(adapter.make()) as env:
            yield lambda track: OutsideWorld(adapter, env, track_seed(track))
