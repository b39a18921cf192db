"""Race a trained run: `ros2 launch l2r_planner race.launch.py run:=runs/mine track:=anglesey`."""

from typing import Any

from l2r_planner.ros.launching import Argument, simulation
from l2r_planner.ros.names import NODES

EXECUTABLES = NODES
FIXED = {"job": "race"}
ARGUMENTS = {
    "run": Argument("run", "A trained run's folder"),
    "track": Argument("race.track", "thruxton, anglesey, generated:SEED or a circuit file"),
    "episodes": Argument("race.episodes", "Races, each from another start"),
    "laps": Argument("race.laps", "Laps in each race"),
    "steps": Argument("race.steps", "End each race after this many steps"),
    "seed": Argument("race.seed", "Draws the starts, the light and the sensor errors"),
    "learn": Argument("race.learn", "true: start the trainer, and add each race to the run"),
    "realtime": Argument("realtime", "true: the simulator does not wait for commands"),
}


def generate_launch_description() -> Any:
    return simulation(EXECUTABLES, FIXED, ARGUMENTS)
