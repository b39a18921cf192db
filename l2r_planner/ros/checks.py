"""Refuses a job that cannot be done, before any node starts."""

from pathlib import Path

from l2r_planner.core.errors import ConfigError, require
from l2r_planner.learning.practice import check_practicable
from l2r_planner.logs.folders import check_new_bag
from l2r_planner.ros.environment import require_ackermann
from l2r_planner.ros.options import GraphOptions
from l2r_planner.sim import worlds
from l2r_planner.store.exports import check_export
from l2r_planner.store.run import Run
from l2r_planner.vehicle.options import ON_A_CAR, VehicleOptions


def check_job(options: GraphOptions, run: Run) -> None:
    if options.job == "record" and not options.record.bag:
        raise ConfigError("give the new bag's folder, as bag:=bags/monday")
    if options.record.bag:
        check_new_bag(Path(options.record.bag).expanduser())
    if options.job == "replay":
        if not (options.replay.log and Path(options.replay.log).expanduser().exists()):
            raise ConfigError(f"there is no log {options.replay.log!r}; give one as log:=BAG")
        if options.vehicle != VehicleOptions():
            raise ConfigError("a replay commands no vehicle; leave out the vehicle's settings")
    elif options.job != "record" and not options.on_a_car:
        check_tracks(options, run)
    if options.job not in ("train", "record"):
        run.trained().segmenter()
    if options.learns:
        require("torch", "the trainer", "install it, or train on another host (docs/car.md)")
    if options.job not in ("record", "trainer"):
        _check_vehicle(options, run)


def check_tracks(options: GraphOptions, run: Run) -> None:
    """Refuse a bad circuit before anything drives or is written."""
    tracks = run.config.training.tracks if options.job == "train" else [options.race.track]
    worlds.check_tracks(run.config, tracks)
    if options.job == "practice":
        check_practicable(run)


def _check_vehicle(options: GraphOptions, run: Run) -> None:
    vehicle, gate, controls = options.vehicle, options.gate, run.config.controls
    if (vehicle.message == "none") != (not vehicle.drive_topic):
        raise ConfigError("give both vehicle.message and vehicle.drive_topic, or a vehicle preset")
    if vehicle.message == "ackermann":
        require_ackermann()
    if vehicle.message == "joy" and controls.steer_axis == controls.accel_axis:
        raise ConfigError("controls.steer_axis and controls.accel_axis are the same axis")
    if vehicle.joy_topic and vehicle.enable_button == vehicle.takeover_button:
        raise ConfigError("vehicle.enable_button and vehicle.takeover_button are the same button")
    if gate.mode == "steering" and gate.set_mps > gate.top_mps:
        raise ConfigError(
            f"gate.set_mps is {gate.set_mps:g}, above gate.top_mps of {gate.top_mps:g}"
        )
    if gate.mode == "shadow" and not options.on_a_car:
        raise ConfigError("the mode shadow is for a car that a person drives; use car.launch.py")
    if not vehicle.has_odometry and (not options.on_a_car or run.trained().knows_speed()):
        raise ConfigError(
            f"{run.path} needs odometry; only a run that imitates logs without it can do without"
        )
    if options.job == "car":
        _check_throttle(options, run)
    if options.job == "car" and options.car.trainer == "remote":
        check_export(run)


def _check_throttle(options: GraphOptions, run: Run) -> None:
    """A log without odometry does not say how fast its driver went."""
    vehicle, usual_mps = options.vehicle, ON_A_CAR["gate.top_mps"]
    is_converted = vehicle.takes_speed or vehicle.has_odometry
    is_raised = options.gate.mode == "full" and options.gate.top_mps > usual_mps
    is_known = "controls.top_mps" in run.chosen or run.trained().knows_speed()
    if is_converted and is_raised and not is_known:
        raise ConfigError(
            f"{run.path} has learned a throttle, and not the speed that it gave; for a cap above "
            f"{usual_mps:g} m/s, set controls.top_mps to the logged car's speed at full throttle"
        )
