"""Starting a new run, or going on with one that was stopped."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from l2r_planner.core.config import Config
from l2r_planner.core.errors import ConfigError, RunError
from l2r_planner.core.presets import adjusted, implied_preset
from l2r_planner.core.settings import flatten, override, preset
from l2r_planner.sim.tracks import canonical_track
from l2r_planner.sim.worlds import sim_defaults
from l2r_planner.store.run import Run, is_run, is_unused

_FREE_ON_RESUME = ("training.steps", "training.threads", "l2r.")


def run_to_train(path: Path, settings: Mapping[str, Any], preset_name: str | None = None) -> Run:
    """The run at `path`, which is not written to yet. One that exists keeps its settings."""
    base = preset(preset_name or implied_preset(settings))
    if is_unused(path):
        sim = override(base, settings).sim
        base = override(base, sim_defaults(sim, base.is_racing))
        return Run(path, _anchored(adjusted(base, settings)))
    if not is_run(path):
        raise RunError(f"{path} holds other files; give a run, or a new or empty folder")
    saved = Run.open(path).config
    if preset_name and saved.planner.kind != preset_name:
        raise ConfigError(
            f"{path} was begun with the preset {saved.planner.kind}, not {preset_name}; "
            "leave the preset out to go on with it, or train into another folder"
        )
    config = _anchored(override(saved, settings))
    wanted = flatten(config)
    for name, value in flatten(saved).items():
        if wanted[name] != value and not name.startswith(_FREE_ON_RESUME):
            raise ConfigError(
                f"{path} was begun with {name} = {value}, not {wanted[name]}; "
                "leave the setting out to go on with it, or train into another folder"
            )
    return Run(path, config)


def _anchored(config: Config) -> Config:
    """So that training can go on from another directory."""
    tracks = [canonical_track(track) for track in config.training.tracks]
    return override(config, {"training.tracks": tracks})
