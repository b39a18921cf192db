"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from l2r_planner.core.errors import ConfigError

if TYPE_CHECKING:
    from l2r_planner.core.config import Config
    from l2r_planner.sim import conditions
    from l2r_planner.store.run import Run

TRACK_FORMS = "thruxton, anglesey, generated:SEED, or a circuit file (CSV or JSON)"

Track = Annotated[str, Option("--track", metavar="TRACK", help=f"One of {TRACK_FORMS}.")]
Laps = Annotated[int, Option(help="Laps in a race.")]
Seed = Annotated[int, Option(help="Draws the start, the light and the sensor errors.")]
Conditions = Annotated[
    str, Option(help="Harder than the reference: wet, delay, lost-frames, tilt or dusk.")
]
ConfigFile = Annotated[
    Path | None, Option("--config", metavar="YAML", help="Settings, as in config/racing.yaml.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="One setting, such as racing.pace=0.7."),
]
VideoFile = Annotated[
    Path | None, Option("--video", metavar="MP4", help="Film the camera, mask and latent.")
]
Sim = Annotated[
    str | None,
    Option(
        "--sim",
        metavar="NAME",
        help="builtin, f1tenth, l2r, carracing, metadrive, or MODULE:CLASS [the run's own].",
    ),
]
Vehicle = Annotated[
    str | None,
    Option("--vehicle", metavar="PRESET", help="f1tenth, twist, twist_stamped or joy."),
]
Namespace = Annotated[str, Option(help="The car's; car1 has its nodes in /car1/l2r.")]
OneProcess = Annotated[
    bool, Option("--one-process", help="All nodes but the safety gate share a process.")
]
Sources = Annotated[
    list[Path] | None,
    Option("--from", metavar="DATASET", help="Begin with these logs; may be repeated."),
]
Subgoals = Annotated[
    int | None,
    Option(min=1, max=100, help="Find this many sectors in those logs, and be paid by them."),
]
Jobs = Annotated[int, Option(min=0, max=1024, help="Processes at once; 0 is one for each core.")]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Or use this Ray cluster, as HOST:PORT or auto.")
]
Device = Annotated[
    str | None, Option(help="Where the networks train: auto, cpu, cuda or cuda:N [auto].")
]
BenchFolder = Annotated[Path, Option(help="Keeps the results; a second call goes on from them.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def is_baseline(agent: str) -> bool:
    from l2r_planner.evaluation.baselines import BASELINES
    from l2r_planner.store.run import check_unambiguous

    if agent in BASELINES:
        check_unambiguous(agent, "a baseline", "go to another folder for the baseline")
    return agent in BASELINES


def trained_run(agent: str, settings: dict[str, Any]) -> "Run":
    """The run that AGENT names, for a command that a baseline cannot serve."""
    from l2r_planner.store.run import Run, agent_path

    if is_baseline(agent):
        raise ConfigError(
            f"the baseline {agent} has no nodes and no memory; use `l2r-planner evaluate {agent}`"
        )
    run = Run.open(agent_path(agent), settings)
    run.trained()
    return run


def harder_conditions(name: str, config: "Config") -> "conditions.Conditions":
    from l2r_planner.sim.conditions import REFERENCE, conditions_named

    if (harder := conditions_named(name)) != REFERENCE and not config.sim.is_built_in:
        raise ConfigError(f"--conditions is for the built-in simulator, not {config.sim.name}")
    return harder


def sector_settings(count: int | None) -> dict[str, Any]:
    return {"subgoals.count": count, "subgoals.reward": "sectors"} if count else {}


def given_settings(
    config: Path | None, assignments: list[str] | None, sim: str | None = None
) -> dict[str, Any]:
    """`--sim` wins over `--set`, and that over `--config`."""
    from l2r_planner.core.settings import parse_assignments, read_settings

    settings = (read_settings(config) if config else {}) | parse_assignments(assignments or [])
    return settings | ({"sim.name": sim} if sim else {})
