"""Record a car's topics: `ros2 launch l2r_planner record.launch.py bag:=bags/monday`."""

from typing import Any

from l2r_planner.ros.launching import Argument, launch_description

EXECUTABLES = ("recorder",)
FIXED = {"job": "record"}
ARGUMENTS = {
    "bag": Argument("record.bag", "A new folder, or a name that ends in .mcap"),
    "topics": Argument("record.topics", "With commas between; else all that `import` can use"),
}


def generate_launch_description() -> Any:
    return launch_description(EXECUTABLES, FIXED, ARGUMENTS)
