"""Train, practise or evaluate in Arrival: `ros2 launch l2r_planner l2r.launch.py job:=evaluate`."""

from typing import Any

from l2r_planner.ros.launching import Argument, launch_description
from l2r_planner.ros.names import SIMULATION

EXECUTABLES = SIMULATION
FIXED = {"sim.name": "l2r"}
ARGUMENTS = {
    "job": Argument("job", "train, practice, or evaluate, which is the default"),
    "run": Argument("run", "The run's folder; the starter if none is given"),
    "out": Argument("out", "For practice: a new folder to practise in, leaving the run as it is"),
    "preset": Argument("preset", "For training: racing, which is the default, or paper"),
    "track": Argument("race.track", "thruxton, anglesey, or a level's map", "training.tracks"),
    "steps": Argument("race.steps", "Simulator steps, at most", "training.steps"),
    "seed": Argument("race.seed", "Draws the starts", "training.seed"),
    "laps": Argument("race.laps", "For evaluation: laps in each race"),
    "episodes": Argument("race.episodes", "For evaluation: races, each from another start"),
    "host": Argument("l2r.host", "The simulator's address; 127.0.0.1 if none is given"),
    "record": Argument("record.bag", "Write the topics to this new bag"),
    "domain": Argument("domain", "A ROS_DOMAIN_ID to watch it in; else a free one"),
}


def generate_launch_description() -> Any:
    return launch_description(EXECUTABLES, FIXED, ARGUMENTS)
