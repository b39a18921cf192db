"""Which planner a setting belongs to, so that none is given in vain."""

from collections.abc import Mapping
from typing import Any

from l2r_planner.core.config import DEFAULT_PRESET, PRESETS, Config
from l2r_planner.core.errors import ConfigError
from l2r_planner.core.settings import flatten, override

_SHARED = ("planner.kind", "memory.mirror")
_DEFINING = ("planner.kind", "view.rows")
_OWN = {
    "paper": ("planner.", "memory.", "view.top", "view.size_px"),
    "imitation": ("imitation.", "view.top", "view.size_px"),
    "racing": (
        "racing.",
        "view.height_m",
        "view.ahead_m",
        "view.sight_m",
        "view.sway",
    ),
}


def owners(name: str) -> list[str]:
    """The planners that heed a setting."""
    found = [kind for kind, own in _OWN.items() if name.startswith(own) and name not in _SHARED]
    return found or list(PRESETS)


def implied_preset(settings: Mapping[str, Any], default: str = DEFAULT_PRESET) -> str:
    """That of the planner which the settings name, or else of the one that they are for."""
    if (kind := str(settings.get("planner.kind")).lower()) in PRESETS:
        return kind
    return next((each[0] for each in map(owners, settings) if default not in each), default)


def differences(config: Config, base: Config) -> frozenset[str]:
    usual = flatten(base)
    return frozenset(name for name, value in flatten(config).items() if value != usual[name])


def named(settings: Mapping[str, Any], base: Config) -> frozenset[str]:
    """Which of `settings` somebody chose.

    A launch hands every setting to each node, so of a complete set only the changes count.
    """
    if settings.keys() >= flatten(base).keys():
        return differences(override(base, settings), base)
    return frozenset(settings.keys() & flatten(base).keys())


def adjusted(base: Config, settings: Mapping[str, Any]) -> Config:
    """As `override`, but refuses a change that the planner would ignore or cannot work with."""
    config, kind = override(base, settings), base.planner.kind
    given = flatten(config)
    for name, before in flatten(base).items():
        if given[name] != before and (name in _DEFINING or kind not in owners(name)):
            named = [given[name]] if name == "planner.kind" else owners(name)
            other = next(each for each in named if each != kind)
            raise ConfigError(
                f"{name} = {given[name]} is for the planner {other}, and this is {kind}; "
                f"leave it out, or use a run of the preset {other}"
            )
    return config
