"""The options that say how to read a log."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from l2r_planner.core.errors import ConfigError

if TYPE_CHECKING:
    from l2r_planner.core.config import ControlsConfig
    from l2r_planner.logs.log import LogOptions

_SHIFTED, _MOST_SHIFT_S = ("command", "odometry", "mask", "autonomy"), 3600


def _topic(what: str) -> Any:
    return Option(metavar="TOPIC", help=f"The topic of {what}, if several fit; or none.")


LogPath = Annotated[
    Path,
    Argument(metavar="LOG", help="A bag, a tub, a folder of L2R steps or pictures, or an archive."),
]
Camera = Annotated[str | None, _topic("the frames")]
Command = Annotated[str | None, _topic("the commands that the car carried out")]
Odometry = Annotated[str | None, _topic("the odometry")]
Mask = Annotated[str | None, _topic("true road masks")]
Autonomy = Annotated[
    str | None, Option(metavar="TOPIC", help="A Bool that turns false when a person takes over.")
]
Rate = Annotated[
    float | None, Option(metavar="HZ", help="The frames' rate, if the log's times are wrong.")
]
Shift = Annotated[
    list[str] | None,
    Option(metavar="ROLE=SECONDS", help="Add this to a stream's times, such as command=-0.7."),
]
Hold = Annotated[
    float, Option(metavar="SECONDS", help="How long a command stays in force without a new one.")
]


def log_options(
    controls: "ControlsConfig",
    rate: float | None,
    hold: float,
    named: Iterable[str] = (),
    shifts: list[str] | None = None,
    inherited: frozenset[str] = frozenset(),
    **topics: str | None,
) -> "LogOptions":
    """`named` are the settings that somebody gave; the log may put the other controls right."""
    from l2r_planner.logs.log import LogOptions, Role

    if rate is not None and not 0.1 <= rate <= 1000:
        raise ConfigError(f"--rate is {rate:g}; give 0.1 to 1,000 frames a second")
    if not 0 < hold <= 3600:
        raise ConfigError(f"--hold is {hold:g}; give up to 3,600 seconds")
    roles = {Role(role): topic for role, topic in topics.items() if topic}
    shifts_s = {Role(role): seconds for role, seconds in map(_shift, shifts or [])}
    return LogOptions(
        roles, controls, rate, hold, named=frozenset(named), inherited=inherited, shifts_s=shifts_s
    )


def _shift(text: str) -> tuple[str, float]:
    role, _, seconds = (part.strip().lower() for part in text.partition("="))
    with suppress(ValueError):
        if role in _SHIFTED and abs(float(seconds)) <= _MOST_SHIFT_S:
            return role, float(seconds)
    raise ConfigError(
        f"--shift is {text!r}; give ROLE=SECONDS, with one of {', '.join(_SHIFTED)} and up to "
        f"{_MOST_SHIFT_S:,} seconds either way"
    )


def given_controls(
    config: Path | None, assignments: list[str] | None
) -> tuple["ControlsConfig", list[str]]:
    """With the names that were set one by one, as a file often only repeats the defaults.

    A file may also hold the settings for training, which are passed over.
    """
    from l2r_planner.cli.options import given_settings
    from l2r_planner.core.config import Config
    from l2r_planner.core.settings import override

    controls = override(Config(), given_settings(config, assignments)).controls
    for name in (named := list(given_settings(None, assignments))):
        if not name.startswith("controls."):
            raise ConfigError(f"{name} has no part in reading a log; give it to `train`")
    return controls, named
