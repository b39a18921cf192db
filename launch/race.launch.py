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
    "sim": Argument("sim.name", "builtin, l2r, carracing, metadrive or an adapter"),
    "realtime": Argument("realtime", "true: the simulator does not wait for commands"),
    "record": Argument("record.bag", "Write the topics to this new bag"),
}


def generate_launch_description() -> Any:
    return launch_description(EXECUTABLES, FIXED, ARGUMENTS)
