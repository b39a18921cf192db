"""Starting a new run, or going on with one that was stopped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from l2r_planner.core.config import DEFAULT_PRESET, Config
from l2r_planner.core.errors import ConfigError, RunError
from l2r_planner.core.plan import Phase
from l2r_planner.core.presets import adjusted, implied_preset, named
from l2r_planner.core.settings import flatten, override, preset
from l2r_planner.sim.tracks import canonical_track
from l2r_planner.sim.worlds import sim_defaults
from l2r_planner.store.generation import Networks
from l2r_planner.store.run import Run, is_run, is_unused

_LEAST_STEPS = 200
_FREE_ON_RESUME = ("training.steps", "training.threads", "training.device", "l2r.", "subgoals.")
Shown = Callable[[Config], Mapping[str, Any]]


@dataclass
class Start:
    """A run to train, which has not been written to yet."""

    run: Run
    notes: list[str] = field(default_factory=list)
    networks: Networks | None = None
    replaces: bool = False
    """Whether it takes the place of one that was learned from its datasets before they changed."""
    forgotten: frozenset[int] = frozenset()
    """The episodes that a user had left out of that one."""


def run_to_train(
    path: Path,
    settings: Mapping[str, Any],
    preset_name: str | None = None,
    shown: Shown | None = None,
) -> Run:
    """The run at `path`, which is not written to yet. One that exists keeps its settings.

    For a run that begins with demonstrations, `shown` gives the settings that those tell.
    """
    if is_unused(path):
        return new_run(path, settings, preset_name, shown)
    check_folder(path)
    (held := Run.open(path)).check_writable()
    saved = held.config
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
    if held.is_from_logs and not shown and held.current() is None:
        raise ConfigError(f"{path} was begun with --from; give that again to go on with it")
    has_prior = bool(shown) or held.is_from_logs or saved.training.steps < _LEAST_STEPS
    _check_steps(config, has_prior, bool(settings.get("training.steps")))
    if config.subgoals.count:
        check_sectors(config, bool(shown) or has_demonstrations(held))
    return replace(held, config=config, chosen=held.chosen | named(settings, saved))


def new_run(
    path: Path, settings: Mapping[str, Any], preset_name: str | None, shown: Shown | None
) -> Run:
    """Later sources win: the preset, a simulator's defaults, the logs, and then `settings`.

    A simulator that the run goes on to drive in has a car of its own, which the logs cannot change.
    """
    drives = bool(settings.get("training.steps", {"training.tracks", "sim.name"} & settings.keys()))
    usual = "imitation" if shown and not drives else DEFAULT_PRESET
    base = preset(preset_name or implied_preset(settings, usual))
    logged = dict(shown(base)) if shown else {}
    sim = override(base, logged | dict(settings)).sim
    simulated = sim_defaults(sim, base.is_racing)
    if shown and not drives:
        fixed = simulated if sim.is_outside else {}
        base = override(base, simulated | logged | fixed | {"training.steps": 0})
    else:
        # The 1:10 simulator takes its camera from the run.
        fixed = {k: v for k, v in simulated.items() if sim.is_outside or not k.startswith("view.")}
        base = override(base, simulated | logged | fixed)
    config = _anchored(adjusted(base, settings))
    _check_steps(config, bool(shown), drives)
    check_sectors(config, bool(shown))
    return Run(path, config, chosen=named(settings, base).union(logged, fixed), logged=logged)


def check_folder(path: Path) -> None:
    if not (is_unused(path) or is_run(path)):
        raise RunError(f"{path} holds other files; give a run, or a new or empty folder")


def has_demonstrations(run: Run) -> bool:
    return any(phase is Phase.DEMO for phase, _, _ in run.outlines())


def check_sectors(config: Config, is_shown: bool) -> None:
    if config.subgoals.count and not is_shown:
        raise ConfigError("sub-goals are found in demonstration laps; give --from DATASET")


def _check_steps(config: Config, has_prior: bool, drives: bool) -> None:
    if config.imitates and not has_prior:
        raise ConfigError("the preset imitation learns from logs; use `train --from DATASET`")
    if config.imitates and drives:
        raise ConfigError(
            "the preset imitation does not explore in a simulator; leave out --track, --steps and "
            "--sim, or use --preset racing"
        )
    if not has_prior and config.training.steps < _LEAST_STEPS:
        raise ConfigError(
            f"training.steps is {config.training.steps}; without --from, "
            f"give {_LEAST_STEPS} or more"
        )


def _anchored(config: Config) -> Config:
    """So that training can go on from another directory."""
    tracks = [canonical_track(track) for track in config.training.tracks]
    return override(config, {"training.tracks": tracks})
