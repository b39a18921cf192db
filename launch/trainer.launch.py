"""Learn from a car on another host: `ros2 launch l2r_planner trainer.launch.py run:=RUN`."""

from typing import Any

from l2r_planner.ros.launching import Argument, launch_description

EXECUTABLES = ("trainer", "recorder")
FIXED = {"job": "trainer"}
ARGUMENTS = {"run": Argument("run", "The run that the car's export was made from")}


def generate_launch_description() -> Any:
    return launch_description(EXECUTABLES, FIXED, ARGUMENTS)
