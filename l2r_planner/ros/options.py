"""The ROS parameters: the run's settings, and those below. Every node takes the same set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from l2r_planner.core.config import ANY_CASE, L2R, Config, Section
from l2r_planner.core.errors import ConfigError
from l2r_planner.core.plan import MAX_EPISODE_STEPS, MAX_LAPS
from l2r_planner.core.settings import flatten, override
from l2r_planner.learning.practice import check_practicable
from l2r_planner.learning.start import run_to_train
from l2r_planner.logs.folders import check_new_bag
from l2r_planner.sim import worlds
from l2r_planner.store.run import STARTER, Run, agent_path

_EVALUATING = BeforeValidator(lambda job: "race" if job == "evaluate" else job)


class RaceOptions(Section):
    track: str = Field("anglesey", description="The circuit to race on")
    episodes: int = Field(1, ge=1, le=10_000, description="Races, each from another start")
    laps: int = Field(3, ge=1, le=MAX_LAPS, description="Laps in each")
    steps: int = Field(MAX_EPISODE_STEPS, ge=1, le=MAX_EPISODE_STEPS, description="Cap on each")
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of the starts and the light")
    practice: bool = Field(False, description="Go a little faster than memory has survived")
    learn: bool = Field(False, description="Add each race to the run's memory")


class RecordOptions(Section):
    bag: str = Field("", description="A new bag to record into")
    topics: str = Field("", description="With commas between, in place of the usual ones")


class ReplayOptions(Section):
    log: str = Field("", description="The log to feed the nodes from")
    rate: float = Field(1.0, ge=0, le=100, description="1 is real time; 0 waits for each answer")
    camera: str = Field("", description="Its topic of the frames, if several fit")
    command: str = Field("", description="Likewise for the commands")
    odometry: str = Field("", description="Likewise for the odometry")
    domain: int = Field(-1, ge=-1, le=232, description="Its ROS_DOMAIN_ID; -1 takes a free one")


class GraphOptions(Section):
    run: str = Field("", description="The run directory; a race without one drives the starter")
    preset: str = Field("", description="For a new run: racing, which is the default, or paper")
    job: Annotated[
        Literal["train", "practice", "race", "record", "replay"], _EVALUATING, ANY_CASE
    ] = Field("race", description="What the graph does; evaluate is another name for race")
    realtime: bool = Field(False, description="The simulator keeps wall time and does not wait")
    timeout_s: float = Field(
        0.3, ge=0.15, le=5, description="Silence after which the planner and the bridge brake"
    )
    patience_s: float = Field(
        60.0, ge=1, le=3600, description="Silence after which the coach gives a node up"
    )
    race: RaceOptions = RaceOptions()
    record: RecordOptions = RecordOptions()
    replay: ReplayOptions = ReplayOptions()

    @property
    def learns(self) -> bool:
        """Whether the graph has a trainer."""
        return self.job in ("train", "practice") or (self.job == "race" and self.race.learn)

    @property
    def nodes(self) -> list[str]:
        own = {
            "record": [],
            "replay": ["player", "segmentation", "encoder", "planner"],
        }.get(self.job, ["sim_bridge", "segmentation", "encoder", "planner", "coach"])
        return own + ["trainer"] * self.learns + ["recorder"] * bool(self.record.bag)


class _AllParameters(GraphOptions, Config):
    """Lets a misspelt name be matched against both."""


def split_options(given: Mapping[str, Any]) -> tuple[GraphOptions, dict[str, Any]]:
    """The graph's options, and the rest, which are settings of the run."""
    override(_AllParameters(), given)
    own = flatten(GraphOptions())
    options = override(GraphOptions(), {name: given[name] for name in given if name in own})
    return options, {name: value for name, value in given.items() if name not in own}


def resolve(given: Mapping[str, Any]) -> tuple[GraphOptions, Run]:
    """The options and the run that parameters describe. A run to train need not exist yet."""
    options, settings = split_options(given)
    if options.job == "train":
        if not options.run:
            raise ConfigError("the parameter `run` is not set; give the run's directory")
        run = run_to_train(Path(options.run).expanduser(), settings, options.preset or None)
    else:
        run = Run.open(agent_path(options.run or STARTER), settings)
    if options.learns:
        run.check_writable()
    return _paced(options, run), run


def _paced(options: GraphOptions, run: Run) -> GraphOptions:
    """Arrival and a car keep wall time, and a replay that of its log, whatever is asked."""
    realtime = options.realtime or run.config.sim.name == L2R or options.job == "record"
    return options.model_copy(update={"realtime": realtime and options.job != "replay"})


def check_job(options: GraphOptions, run: Run) -> None:
    """Refuse what cannot be done, before any node starts."""
    if options.job == "record" and not options.record.bag:
        raise ConfigError("give the new bag's folder, as bag:=bags/monday")
    if options.record.bag:
        check_new_bag(Path(options.record.bag).expanduser())
    if options.job == "replay":
        if not (options.replay.log and Path(options.replay.log).expanduser().exists()):
            raise ConfigError(f"there is no log {options.replay.log!r}; give one as log:=BAG")
    elif options.job != "record":
        check_tracks(options, run)
    if options.job in ("race", "practice", "replay"):
        run.trained().segmenter()


def check_tracks(options: GraphOptions, run: Run) -> None:
    """Refuse a bad circuit before anything drives or is written."""
    tracks = run.config.training.tracks if options.job == "train" else [options.race.track]
    worlds.check_tracks(run.config, tracks)
    if options.job == "practice":
        check_practicable(run)


def node_parameters(options: GraphOptions, run: Run) -> dict[str, Any]:
    """What `resolve` turns back into the same two, from any directory."""
    options = _paced(options, run)
    fixed = {"run": str(run.path), "use_sim_time": not options.realtime}
    return flatten(options) | flatten(run.config) | fixed
