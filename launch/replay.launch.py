"""Feed the nodes from a log: `ros2 launch l2r_planner replay.launch.py run:=RUN log:=BAG`."""

from typing import Any

from l2r_planner.ros.launching import Argument, launch_description
from l2r_planner.ros.names import GATE_NODE, STACK, THINKERS

EXECUTABLES = ("player", GATE_NODE, *THINKERS, "recorder", STACK)
FIXED = {"job": "replay"}
ARGUMENTS = {
    "run": Argument("run", "A trained run's folder; the starter if none is given"),
    "log": Argument("replay.log", "A bag, a tub or a dataset"),
    "rate": Argument("replay.rate", "1 is real time; 0 waits for each answer"),
    "camera": Argument("replay.camera", "The log's topic of the frames, if several fit"),
    "command": Argument("replay.command", "Likewise"),
    "odometry": Argument("replay.odometry", "Likewise"),
    "domain": Argument("replay.domain", "A ROS_DOMAIN_ID to watch it in; else a free one"),
    "record": Argument("record.bag", "Write what the nodes made of it to this new bag"),
}


def generate_launch_description() -> Any:
    return launch_description(EXECUTABLES, FIXED, ARGUMENTS)
