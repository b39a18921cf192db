"""Learn from scratch over the nodes: `ros2 launch l2r_planner train.launch.py run:=runs/mine`."""

from typing import Any

from l2r_planner.ros.launching import Argument, launch_description
from l2r_planner.ros.names import SIMULATION

EXECUTABLES = SIMULATION
FIXED = {"job": "train"}
ARGUMENTS = {
    "run": Argument("run", "A new folder, or a run to go on with"),
    "preset": Argument("preset", "racing, which is the default, or paper"),
    "track": Argument("training.tracks", "thruxton, anglesey, generated:SEED or a circuit file"),
    "steps": Argument("training.steps", "Simulator steps in all phases"),
    "seed": Argument("training.seed", "The same seed gives the same run"),
    "sim": Argument("sim.name", "builtin, f1tenth, l2r, carracing, metadrive or an adapter"),
    "vehicle": Argument("vehicle.preset", "Drive through the topics of f1tenth, twist or joy"),
    "one_process": Argument("one_process", "true: all but the gate and the coach share a process"),
    "realtime": Argument("realtime", "true: the simulator does not wait for commands"),
    "domain": Argument("domain", "A ROS_DOMAIN_ID to watch it in; else a free one"),
}


def generate_launch_description() -> Any:
    return launch_description(EXECUTABLES, FIXED, ARGUMENTS)
