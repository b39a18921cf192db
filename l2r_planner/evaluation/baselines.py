"""The drivers that learn nothing: the paper's Random and MPC, and the mask follower."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import lsq_linear

from l2r_planner.core.config import PlannerConfig
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import KPH_PER_MPS, STEP_S, Action, Observation
from l2r_planner.evaluation.evaluate import Driver, observing
from l2r_planner.perception import outline
from l2r_planner.planning.actions import cruise
from l2r_planner.planning.prior import Follower
from l2r_planner.sim.car import GRIP_MPS2, MAX_STEER_RAD, STEER_LAG_S, WHEELBASE_M
from l2r_planner.sim.world import CircuitWorld, World
from l2r_planner.store.run import STARTER_PATH, Run

MPC_SPEED_MPS = 14.0  # That of Learn-to-Race's own MPC.
_HORIZON_STEPS, _PREVIEW_M = 15, 40
_CORNERING_MPS2, _BRAKING_MPS2 = 0.6 * GRIP_MPS2, 3.0
_HEADING_WEIGHT_M, _STEER_CHANGE_WEIGHT_M = 3.0, 6.0  # Per radian.


def random_driver(seed: int) -> Driver:
    """Random steering under the planner's cruise control; a random pedal would never leave."""
    rng, cruise_kph = stream("random driver", seed), PlannerConfig().cruise_kph
    return lambda sim: Action(rng.uniform(-1, 1), cruise(sim.odometry.speed_mps, cruise_kph))


def follow_centre_line(simulator: World) -> Action:
    """Linear MPC on a kinematic model. It knows the map and the car's true state."""
    assert isinstance(simulator, CircuitWorld)
    circuit, car, station_m = simulator.circuit, simulator.car, simulator.referee.station_m
    x, y, heading = circuit.pose(station_m)
    left_m = (car.y_m - y) * math.cos(heading) - (car.x_m - x) * math.sin(heading)
    stride_m = max(car.forward_mps, 2.0) * STEP_S

    # Each quantity is linear in the coming steering angles; the last coefficient is its constant.
    *commands, one = np.eye(_HORIZON_STEPS + 1)
    offset, turned = left_m * one, math.remainder(car.yaw_rad - heading, math.tau) * one
    wheel, costs = car.steer_rad * one, []
    for step, command in enumerate(commands):
        change = (command - wheel) * -math.expm1(-STEP_S / STEER_LAG_S)
        bend = circuit.curvature[circuit.index(station_m + step * stride_m)]
        wheel = wheel + change
        turned = turned + stride_m * (wheel / WHEELBASE_M - bend * one)
        course = turned + wheel / 2  # The centre of the car is midway between the axles.
        offset = offset + stride_m * course
        costs += [offset, _HEADING_WEIGHT_M * course, _STEER_CHANGE_WEIGHT_M * change]
    table = np.array(costs)
    angles = lsq_linear(table[:, :-1], -table[:, -1], (-MAX_STEER_RAD, MAX_STEER_RAD), "bvls").x

    ahead = np.arange(_PREVIEW_M)
    bends = np.abs(circuit.curvature.take(circuit.index(station_m) + ahead, mode="wrap"))
    allowed = _CORNERING_MPS2 / np.maximum(bends, 1e-6) + 2 * _BRAKING_MPS2 * ahead
    speed_mps = min(MPC_SPEED_MPS, math.sqrt(allowed.min()))
    return Action(angles[0] / MAX_STEER_RAD, cruise(car.forward_mps, speed_mps * KPH_PER_MPS))


def follower_driver(run: Run, follower: Follower | None = None) -> Driver:
    """Takes nothing from `run` but its U-Net."""
    segmenter, follower = run.trained().segmenter(), follower or Follower()

    def answer(seen: Observation) -> Action:
        edges = outline.trace(segmenter.road_mask(seen.frame))
        return follower.act(outline.cues(edges, run.config.view), seen.odometry.speed_mps)

    return observing(answer)


BASELINES: dict[str, Callable[[int], Driver]] = {
    "random": random_driver,
    "mpc": lambda seed: follow_centre_line,
    "follower": lambda seed: follower_driver(Run.open(STARTER_PATH)),
}
"""From a name to what makes its driver from a seed."""
