"""The ROS parameters: the run's settings, and those below. Every node takes the same set."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from l2r_planner.core.config import ANY_CASE, L2R, MODEL_CAR, Config, Section
from l2r_planner.core.errors import ConfigError
from l2r_planner.core.plan import MAX_EPISODE_STEPS, MAX_LAPS, Phase
from l2r_planner.core.scale import Scale
from l2r_planner.core.settings import flatten, override
from l2r_planner.learning.start import run_to_train
from l2r_planner.ros.environment import private_domain, shell_domain
from l2r_planner.ros.names import CONDUCTORS, GATE_NODE, STACK, THINKERS
from l2r_planner.store.run import STARTER_PATH, Run, agent_path, is_run
from l2r_planner.vehicle.options import ON_A_CAR, TIMEOUT_S, VEHICLES, GateOptions, VehicleOptions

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
    domain: int = Field(-1, ge=-1, le=232, description="As `domain`, for a replay alone")


class CarOptions(Section):
    trainer: Annotated[Literal["none", "local", "remote"], ANY_CASE] = Field(
        "none", description="Where the car's episodes are kept and learned from"
    )
    explore: bool = Field(False, description="Try new actions, as phase III does")


class GraphOptions(Section):
    run: str = Field("", description="The run directory; a race without one drives the starter")
    preset: str = Field("", description="For a new run: racing, which is the default, or paper")
    job: Annotated[
        Literal["train", "practice", "race", "car", "trainer", "record", "replay"],
        _EVALUATING,
        ANY_CASE,
    ] = Field("race", description="What the graph does; evaluate is another name for race")
    realtime: bool = Field(False, description="The simulator keeps wall time and does not wait")
    timeout_s: float = Field(
        TIMEOUT_S,
        ge=0.05,
        le=5,
        description="Silence after which the gate and the bridge stop the car",
    )
    patience_s: float = Field(
        60.0, ge=1, le=3600, description="Silence after which the coach gives a node up"
    )
    domain: int = Field(
        -1, ge=-1, le=232, description="A simulation's ROS_DOMAIN_ID; -1 takes a free one"
    )
    autostart: bool = Field(True, description="Off: wait for a lifecycle manager")
    one_process: bool = Field(False, description="All nodes but the gate and the coach share one")
    black_box: str = Field(
        "", description="A folder for a bag of each fault; on a car, ~/.ros/l2r_black_box"
    )
    race: RaceOptions = RaceOptions()
    car: CarOptions = CarOptions()
    vehicle: VehicleOptions = VehicleOptions()
    gate: GateOptions = GateOptions()
    record: RecordOptions = RecordOptions()
    replay: ReplayOptions = ReplayOptions()

    @property
    def on_a_car(self) -> bool:
        """Whether the graph serves a vehicle, with no simulator and no coach."""
        return self.job in ("car", "trainer")

    @property
    def run_path(self) -> Path:
        return agent_path(self.run) if self.run else STARTER_PATH

    @property
    def is_private(self) -> bool:
        """Whether the graph is a simulation or a replay, which must reach no car."""
        return not self.on_a_car and self.job != "record"

    @property
    def learns(self) -> bool:
        """Whether the graph has a trainer on this host."""
        when = {"race": self.race.learn, "car": self.car.trainer == "local"}
        return when.get(self.job, self.job in ("train", "practice", "trainer"))

    @property
    def phase(self) -> Phase:
        """That of a car's episodes."""
        racing = Phase.PRACTICE if self.race.practice else Phase.RACE
        return Phase.EXPLORE if self.car.explore else racing

    @property
    def black_box_path(self) -> Path:
        usual = Path(os.environ.get("ROS_HOME", "~/.ros")) / "l2r_black_box"
        return Path(self.black_box or usual).expanduser().absolute()

    @property
    def nodes(self) -> list[str]:
        own = {
            "record": [],
            "trainer": [],
            "replay": ["player", GATE_NODE, *THINKERS],
            "car": [GATE_NODE, *THINKERS, *["courier"] * (self.car.trainer == "remote")],
        }.get(self.job, [GATE_NODE, "sim_bridge", *THINKERS, "coach"])
        boxes = self.job == "car" or (bool(self.black_box) and "sim_bridge" in own)
        more = {"black_box": boxes, "trainer": self.learns, "recorder": bool(self.record.bag)}
        return own + [name for name, is_wanted in more.items() if is_wanted]

    @property
    def stacked(self) -> list[str]:
        """The nodes that can share a process."""
        return [name for name in self.nodes if name not in (GATE_NODE, *CONDUCTORS)]

    @property
    def executables(self) -> list[str]:
        if not (self.one_process and THINKERS[0] in self.nodes):
            return self.nodes
        return [name for name in self.nodes if name not in self.stacked] + [STACK]

    def scale_of(self, run: Run) -> Scale:
        """Of the topics. The player's are of a log that has been brought to full size."""
        return Scale() if self.job == "replay" else run.config.scale


class _AllParameters(GraphOptions, Config):
    """Lets a misspelt name be matched against both."""


def split_options(given: Mapping[str, Any]) -> tuple[GraphOptions, dict[str, Any]]:
    """The graph's options, and the rest, which are settings of the run."""
    override(_AllParameters(), given)
    known = flatten(GraphOptions())
    own = {name: value for name, value in given.items() if name in known}
    options = override(GraphOptions(), own)
    usual = {k: v for k, v in VEHICLES.get(options.vehicle.preset, {}).items() if k in known}
    if options.on_a_car:
        usual = ON_A_CAR | usual | ({"gate.lost_s": 0.0} if options.car.explore else {})
    options = override(GraphOptions(), usual | own)
    return options, {name: value for name, value in given.items() if name not in known}


def resolve(given: Mapping[str, Any]) -> tuple[GraphOptions, Run]:
    """The options and the run that parameters describe. A run to train need not exist yet."""
    options, settings = split_options(given)
    if not options.run and options.job in ("train", "trainer"):
        raise ConfigError("the parameter `run` is not set; give the run's directory")
    path = Path(options.run).expanduser() if options.job == "train" else options.run_path
    if options.job == "train":
        run = run_to_train(path, implied_sim(options, path) | settings, options.preset or None)
    else:
        run = Run.open(path, settings)
    preset = VEHICLES.get(options.vehicle.preset, {}) if options.job == "car" else {}
    if controls := {k: v for k, v in preset.items() if "controls." in k and k not in run.chosen}:
        run = Run.open(path, controls | settings)
    if options.learns:
        run.check_writable()
    return _paced(options, run), run


def check_isolation(options: GraphOptions) -> None:
    """For a node that was started by hand, in whatever domain the shell has."""
    vehicle = options.vehicle
    reaches = vehicle.drive_topic or vehicle.joy_topic
    if options.is_private and reaches and options.domain != shell_domain():
        raise ConfigError(
            f"the job {options.job} is a simulation, and would use a vehicle's topics in the ROS "
            f"domain {shell_domain()}; if no car is there, give domain:={shell_domain()}"
        )


def implied_sim(options: GraphOptions, path: Path) -> dict[str, str]:
    """A new run for an F1TENTH is learned with the simulator's 1:10 car."""
    return (
        {"sim.name": MODEL_CAR} if options.vehicle.preset == MODEL_CAR and not is_run(path) else {}
    )


def _paced(options: GraphOptions, run: Run) -> GraphOptions:
    """Arrival and a car keep wall time, and a replay that of its log, whatever is asked."""
    realtime = options.realtime or run.config.sim.name == L2R
    realtime |= options.job == "record" or options.on_a_car
    return options.model_copy(update={"realtime": realtime and options.job != "replay"})


def node_parameters(options: GraphOptions, run: Run) -> dict[str, Any]:
    """What `resolve` turns back into the same two, from any directory."""
    options = _paced(options, run)
    fixed = {"run": str(run.path), "use_sim_time": not options.realtime}
    if options.is_private:
        fixed["domain"] = private_domain(max(options.domain, options.replay.domain))
    return flatten(options) | flatten(run.config) | fixed
