"""Drive a real vehicle: `ros2 launch l2r_planner car.launch.py run:=RUN vehicle:=f1tenth`."""

from typing import Any

from l2r_planner.ros.launching import Argument, launch_description
from l2r_planner.ros.names import CAR

EXECUTABLES = CAR
FIXED = {"job": "car"}
ARGUMENTS = {
    "run": Argument("run", "A trained run's folder, or an export; the starter if none is given"),
    "vehicle": Argument("vehicle.preset", "f1tenth, twist, twist_stamped or joy"),
    "camera": Argument("vehicle.camera_topic", "The camera's topic, raw or compressed"),
    "odometry": Argument("vehicle.odometry_topic", "The odometry's topic, or none"),
    "drive": Argument("vehicle.drive_topic", "Where the vehicle takes commands"),
    "mode": Argument("gate.mode", "steering or full; else shadow, which sends nothing"),
    "top_mps": Argument("gate.top_mps", "The cap on speed; 2 if none is given"),
    "set_mps": Argument("gate.set_mps", "The speed of the mode steering"),
    "trainer": Argument("car.trainer", "none, local or remote"),
    "explore": Argument("car.explore", "true: try new actions"),
    "one_process": Argument("one_process", "true: all nodes but the gate share a process"),
    "autostart": Argument("autostart", "false: wait for a lifecycle manager"),
    "black_box": Argument("black_box", "The folder for a bag of each fault and takeover"),
    "record": Argument("record.bag", "Write the car's topics to this new bag"),
}


def generate_launch_description() -> Any:
    return launch_description(EXECUTABLES, FIXED, ARGUMENTS)
