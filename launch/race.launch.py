"""Race the starter, or a run of your own: `ros2 launch l2r_planner race.launch.py run:=RUN`."""

from typing import Any

from l2r_planner.ros.launching import Argument, launch_description
from l2r_planner.ros.names import SIMULATION

EXECUTABLES = SIMULATION
FIXED = {"job": "race"}
ARGUMENTS = {
    "run": Argument("run", "A trained run's folder; the starter if none is given"),
    "track": Argument("race.track", "thruxton, anglesey, generated:SEED or a circuit file"),
    "episodes": Argument("race.episodes", "Races, each from another start"),
    "laps": Argument("race.laps", "Laps in each race"),
    "steps": Argument("race.steps", "End each race after this many steps"),
    "seed": Argument("race.seed", "Draws the starts, the light and the sensor errors"),
    "learn": Argument("race.learn", "true: start the trainer, and add each race to the run"),
    "practice": Argument("race.practice", "true: go a little faster than memory has survived"),
    "sim": Argument("sim.name", "builtin, f1tenth, l2r, carracing, metadrive or an adapter"),
    "vehicle": Argument("vehicle.preset", "Drive through the topics of f1tenth, twist or joy"),
    "one_process": Argument("one_process", "true: all but the gate and the coach share a process"),
    "realtime": Argument("realtime", "true: the simulator does not wait for commands"),
    "record": Argument("record.bag", "Write the topics to this new bag"),
    "domain": Argument("domain", "A ROS_DOMAIN_ID to watch it in; else a free one"),
}


def generate_launch_description() -> Any:
    return launch_description(EXECUTABLES, FIXED, ARGUMENTS)
