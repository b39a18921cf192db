"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

TRACK_FORMS = "thruxton, anglesey, generated:SEED, or a circuit file (CSV or JSON)"

Track = Annotated[str, Option("--track", metavar="TRACK", help=f"One of {TRACK_FORMS}.")]
Laps = Annotated[int, Option(help="Laps in a race.")]
Seed = Annotated[int, Option(help="Draws the start, the light and the sensor errors.")]
ConfigFile = Annotated[
    Path | None, Option("--config", metavar="YAML", help="Settings, as in config/paper.yaml.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="One setting, such as planner.cruise_kph=30."),
]
VideoFile = Annotated[
    Path | None, Option("--video", metavar="MP4", help="Film the camera, mask and latent.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def given_settings(config: Path | None, assignments: list[str] | None) -> dict[str, Any]:
    """`--set` wins over `--config`."""
    from l2r_planner.core.settings import parse_assignments, read_settings

    return (read_settings(config) if config else {}) | parse_assignments(assignments or [])
