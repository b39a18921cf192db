"""Scoring a driver in-process: the loop of Algorithm 5."""

from collections.abc import Callable
from typing import NamedTuple

from l2r_planner.core.plan import Plan, Score
from l2r_planner.core.progress import Progress, silent
from l2r_planner.core.types import STOP, Action, Observation, Pixels
from l2r_planner.learning.agent import Agent, Thought
from l2r_planner.sim.car import Car
from l2r_planner.sim.referee import SEGMENTS_PER_LAP
from l2r_planner.sim.world import CircuitWorld, World

Driver = Callable[[World], Action]


class TraceRow(NamedTuple):
    """The car's centre in the track file's own frame. `t_s` is driving time."""

    t_s: float
    x_m: float
    y_m: float
    yaw_rad: float
    respawn: int


def camera_driver(agent: Agent, watch: Callable[[Pixels, Thought], None] | None = None) -> Driver:
    """Shows the agent the observation and nothing else."""

    def answer(seen: Observation) -> Action:
        thought = agent.think(seen)
        if watch:
            watch(seen.frame, thought)
        return thought.decision.action

    agent.begin()
    return observing(answer)


def observing(answer: Callable[[Observation], Action]) -> Driver:
    """The last action stays in force through a frame that is lost."""
    action = STOP

    def drive(simulator: World) -> Action:
        nonlocal action
        if not simulator.frame_is_lost:
            action = answer(simulator.observe())
        return action

    return drive


def evaluate(
    driver: Driver, simulator: World, plan: Plan, progress: Progress = silent
) -> tuple[Score, list[TraceRow]]:
    """The score and, on a circuit, where the car was at the start and after each step.

    A fault leaves two rows with one time: where it happened, and where the car restarts.
    """
    simulator.reset(plan)
    mapped = simulator if isinstance(simulator, CircuitWorld) else None
    trace = [_row(mapped, mapped.car, 1)] if mapped else []
    while True:
        outcome = simulator.step(driver(simulator))
        if mapped:
            trace.append(_row(mapped, mapped.judged, 0))
            trace += [_row(mapped, mapped.car, 1)] if outcome.ending and not outcome.done else []
            progress("Segments", outcome.segments, plan.laps * SEGMENTS_PER_LAP)
        if outcome.done:
            return simulator.score(), trace


def _row(world: CircuitWorld, car: Car, respawn: int) -> TraceRow:
    time_s, scale = round(world.referee.time_s / world.build.scale.time, 6), world.circuit.scale
    return TraceRow(time_s, car.x_m / scale, car.y_m / scale, car.yaw_rad, respawn)
