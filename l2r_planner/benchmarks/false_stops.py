"""How often the gate stops a car that is well: in long drives, and on a real camera's frames."""

from collections import Counter
from pathlib import Path

from l2r_planner.benchmarks.gate_loop import DRIVETRAINS, TICK_S, GateLoop
from l2r_planner.benchmarks.jobs import Row
from l2r_planner.core.config import PRESETS
from l2r_planner.core.errors import LogError
from l2r_planner.core.progress import Progress
from l2r_planner.learning.agent import Agent
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.sources import open_steps
from l2r_planner.perception.motion import MotionEstimator
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import STARTER_PATH, Run
from l2r_planner.vehicle.frames import Pacer
from l2r_planner.vehicle.gate import State
from l2r_planner.vehicle.governor import Command
from l2r_planner.vehicle.monitor import MotionMonitor
from l2r_planner.vehicle.options import NONE, GateOptions, VehicleOptions

CARS = (
    ("ackermann", "reference", 2.0),
    ("ackermann", "reference", 20.0),
    ("ackermann", "reference", 150.0),
    ("joy", "reference", 10.0),
    ("joy", "throttle", 2.0),
)
"""Each is a message, a drivetrain and a cap."""
_DRIVE_S, _FIRST_TRACK = 300.0, 2000


def healthy_drives(minutes: float, progress: Progress) -> list[Row]:
    """Each car drives that long, on a fresh circuit every five minutes and after each stop."""
    run = Run.open(STARTER_PATH)
    agent, rows = Agent(run.trained(), run.config), []
    for message, drivetrain, cap_mps in CARS:
        left_s, stops, seed, peak_mps, metres = 60 * minutes, Counter[str](), 0, 0.0, 0.0
        while left_s > TICK_S:
            loop = GateLoop(
                Simulator(load_track(f"generated:{_FIRST_TRACK + seed}")),
                agent,
                GateOptions(top_mps=cap_mps, steer_rps=1.0),
                VehicleOptions.model_validate({"message": message}),
                drivetrain=DRIVETRAINS[drivetrain],
                seed=(seed := seed + 1),
            )
            while loop.time_s < min(_DRIVE_S, left_s) and loop.tick().state is not State.FAULT:
                peak_mps = max(peak_mps, loop.world.car.speed_mps)
                metres += loop.world.car.speed_mps * TICK_S
            if (status := loop.supervisor.gate.status).state is State.FAULT:
                stops[status.reason] += 1
            left_s -= loop.time_s
            progress(f"{message} at {cap_mps:g} m/s", round(minutes - left_s / 60), round(minutes))
        told = {"what": f"{message}, {drivetrain}, cap {cap_mps:g}", "minutes": minutes}
        rows.append(told | _counted(stops) | {"km": metres / 1000, "peak": peak_mps / cap_mps})
    return rows


def logged_frames(path: Path) -> Row:
    """The gate's checks of the picture, on a log whose driver kept the car moving."""
    config, stops = PRESETS["imitation"], Counter[str]()
    vehicle = VehicleOptions(message="ackermann", odometry_topic=NONE)
    monitor, flow = MotionMonitor(GateOptions(), vehicle, None), MotionEstimator(config.view)
    pacer, first_s, last_s, frames = Pacer(config.scale.step_s), None, 0.0, 0
    with open_steps(path, LogOptions()) as steps:
        for step in steps:
            if step.frame is None:
                raise LogError(f"{path} has masks and no frames; give a log with a camera")
            if first_s is None:
                monitor.start(first_s := step.time_s)
            was, frames = monitor.trouble, frames + 1
            if pacer.is_due(step.time_s) and (motion := flow.estimate(step.time_s, step.frame)):
                monitor.add_motion(step.time_s, motion)
            asked_mps = max(step.action.accel, 0.0) * config.controls.top_mps
            monitor.advance(step.time_s, step.time_s - last_s, Command(step.action, asked_mps))
            stops.update([monitor.trouble.reason] if monitor.trouble and not was else [])
            last_s = step.time_s
    return {"what": f"{path.name}, {frames} frames", "minutes": last_s / 60} | _counted(stops)


def _counted(stops: Counter[str]) -> Row:
    return {"false_stops": stops.total(), "reasons": ", ".join(stops)}
