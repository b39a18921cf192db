"""Each cause of a fault, brought about in the simulator in two ways."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from l2r_planner.core.plan import Outcome, Phase, Plan
from l2r_planner.core.road import Reading
from l2r_planner.core.types import CUES, Action, Observation, Pixels
from l2r_planner.evaluation.evidence import HISTORY_STEPS
from l2r_planner.evaluation.ticks import Tick, evaluated
from l2r_planner.evaluation.verdicts import Cause
from l2r_planner.learning.agent import Agent, Thought
from l2r_planner.memory.places import Fix
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.planning.layout_check import LayoutCheck
from l2r_planner.planning.racing import RacingPilot
from l2r_planner.planning.tracker import Tracker
from l2r_planner.sim.car import GRIP_MPS2
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.simulator import Simulator
from l2r_planner.store.run import Run

_STEPS, _ONSET_STEPS = 700, (70, 130)


class Rigged(Simulator):
    """A simulator whose controls can be tampered with, unknown to the log."""

    tamper: Callable[[Action], Action] | None = None

    def step(self, action: Action, late_s: float = 0.0) -> Outcome:
        return super().step(self.tamper(action) if self.tamper else action, late_s)


@dataclass
class Stage:
    agent: Agent
    world: Rigged
    rng: np.random.Generator
    onset_s: float

    @property
    def memory(self) -> RacingMemory:
        assert isinstance(self.agent.memory, RacingMemory)
        return self.agent.memory

    def remember(self, memory: RacingMemory) -> None:
        self.agent.memory = self.agent.mind.memory = memory

    def filmed(self, spoil: Callable[[Pixels], Pixels]) -> "Think":
        def think(seen: Observation) -> Thought:
            if seen.time_s > self.onset_s:
                seen.frame[:] = spoil(seen.frame)
            return self.agent.think(seen)

        return think

    def then(self, change: Callable[[], None]) -> "Think":
        def think(seen: Observation) -> Thought:
            if seen.time_s > self.onset_s:
                change()
            return self.agent.think(seen)

        return think


Think = Callable[[Observation], Thought | None]


def _mud(stage: Stage) -> Think:
    rng, cover = stage.rng, np.zeros((384, 512), np.float32)
    for _ in range(rng.integers(8, 16)):
        centre, axes = rng.integers([20, 200], [490, 300]), rng.integers([30, 8], [120, 30])
        cv2.ellipse(cover, centre.tolist(), axes.tolist(), rng.uniform(-30, 30), 0, 360, 1.0, -1)
    share, colour = cv2.blur(cover, (9, 9))[..., None], rng.uniform([40, 70, 20], [100, 120, 50])
    return stage.filmed(lambda frame: (frame + share * (colour - frame)).astype(np.uint8))


def _bad_exposure(stage: Stage) -> Think:
    gain, noise = (
        stage.rng.choice([0.12, 3.0]) * stage.rng.uniform(0.8, 1.2),
        stage.rng.uniform(4, 14),
    )
    grain = stage.rng.normal(0, noise, (8, 384, 512, 3)).astype(np.float32)
    return stage.filmed(
        lambda frame: np.clip(
            frame * np.float32(gain) + grain[stage.rng.integers(8)], 0, 255
        ).astype(np.uint8)
    )


def _rebuilt(stage: Stage, size: float, width_m: float) -> Think:
    old = stage.world.circuit
    half_m = np.full(len(old), width_m / 2)
    stage.world = Rigged(Circuit.from_points(old.name, old.centre * size, half_m, half_m))
    return stage.agent.think


def _kart_track(stage: Stage) -> Think:
    return _rebuilt(stage, stage.rng.uniform(0.3, 0.45), stage.rng.uniform(4, 5))


def _lane(stage: Stage) -> Think:
    return _rebuilt(stage, 1.0, stage.rng.uniform(3.05, 3.6))


def _speeds_too_high(stage: Stage) -> Think:
    views, gain = stage.memory.views, stage.rng.uniform(1.6, 2.2)
    assert views
    wrong = replace(views, safe_mps=views.safe_mps * gain, survived_mps=views.survived_mps * gain)
    stage.remember(replace(stage.memory, views=wrong))
    return stage.agent.think


class _Trusting(LayoutCheck):
    """Takes the lap to be as remembered. With a true check, a wrong place seldom causes a fault."""

    def is_changed(self, station_m: float) -> bool:
        return False

    def is_checked(self, station_m: float) -> bool:
        return True


def _wrong_bend(stage: Stage) -> Think:
    """Once the car knows its place, the next sharp bend is remembered as going the other way."""
    place, gain = stage.memory.places[0], -stage.rng.uniform(0.2, 1.0)
    turning = np.abs(np.convolve(place.turns_rad, np.ones(9), "same"))

    def change() -> None:
        assert isinstance(stage.agent.pilot, RacingPilot)
        if (tracker := stage.agent.pilot.locator.tracker) and stage.memory.places[0] is place:
            ahead = place.nodes(tracker.station_m + 100, len(place))
            apex = ahead[np.argmax(turning[ahead] > 0.4 * turning.max())]
            turns_rad = place.turns_rad.copy()
            turns_rad[(apex + np.arange(-10, 20)) % len(place)] *= gain
            tracker.place = replace(place, turns_rad=turns_rad)
            stage.agent.pilot.locator.checks = [_Trusting(place)]
            stage.remember(replace(stage.memory, places=(tracker.place,)))

    return stage.then(change)


def _misplaced(stage: Stage, after_steps: int) -> Think:
    """A second pilot keeps the right place, from which the first one's is held apart."""
    agent, off_m, located = stage.agent, -stage.rng.uniform(25, 70), 0
    true = agent.mind.pilot(None)

    def think(seen: Observation) -> Thought:
        nonlocal located
        mask = agent.segmenter.road_mask(seen.frame)
        latent = agent.encoder.latent(mask)
        station_m = true.decide(seen.time_s, latent, seen.odometry).station_m
        located += station_m is not None
        if station_m is not None and located > after_steps:
            assert isinstance(agent.pilot, RacingPilot)
            place, road = (
                stage.memory.places[0],
                Reading.of(agent.mind.reader.read(latent[:-CUES])).road,
            )
            agent.pilot.locator.checks = [_Trusting(place)]
            agent.pilot.locator.tracker = Tracker(
                place, Fix((station_m + off_m) % place.length_m, 1.0), road
            )
        thought = agent.think_of(mask, seen.time_s, seen.odometry)
        true.overruled(thought.decision.action)
        return thought

    return think


def _false_match(stage: Stage) -> Think:
    return _misplaced(stage, 0)


def _slipped_place(stage: Stage) -> Think:
    return _misplaced(stage, int(stage.rng.integers(30, 100)))


def _oil(stage: Stage) -> Think:
    """The grip goes in the middle of a bend."""
    grip = stage.rng.uniform(0.35, 0.6)

    def change() -> None:
        if abs(math.prod(stage.world.odometry)) > 6:
            stage.world.car.grip_mps2 = GRIP_MPS2 * grip

    return stage.then(change)


def _stuck_throttle(stage: Stage) -> Think:
    least = stage.rng.uniform(-0.1, 0.2)
    stuck = lambda action: Action(action.steer, max(action.accel, least))  # noqa: E731
    return stage.then(lambda: setattr(stage.world, "tamper", stuck))


def _slow_actuators(stage: Stage) -> Think:
    queue: deque[Action] = deque(maxlen=int(stage.rng.integers(6, 9)))

    def delayed(action: Action) -> Action:
        queue.append(action)
        return queue[0]

    return stage.then(lambda: setattr(stage.world, "tamper", delayed))


def _stalls(stage: Stage) -> Think:
    stall_s, every_s = stage.rng.uniform(1.0, 2.5), stage.rng.uniform(7, 11)

    def think(seen: Observation) -> Thought | None:
        stalls = seen.time_s > stage.onset_s and (seen.time_s - stage.onset_s) % every_s < stall_s
        return None if stalls else stage.agent.think(seen)

    return think


Injection = Callable[[Stage], Think]
INJECTIONS: dict[Cause, tuple[Injection, Injection]] = {
    Cause.BAD_MASK: (_mud, _bad_exposure),
    Cause.UNFAMILIAR: (_kart_track, _lane),
    Cause.BAD_MEMORY: (_speeds_too_high, _wrong_bend),
    Cause.WRONG_PLACE: (_false_match, _slipped_place),
    Cause.TOO_FAST: (_oil, _stuck_throttle),
    Cause.LATE: (_slow_actuators, _stalls),
}
NEED_PRACTICE = (_wrong_bend, _false_match, _slipped_place)


def first_fault(
    run: Run, circuit: Circuit, injection: Injection, rng: np.random.Generator
) -> tuple[list[Tick], Agent] | None:
    """The steps that led to it, and the agent that drove; None if the car coped."""
    agent = Agent(run.trained(), run.config)
    stage = Stage(agent, Rigged(circuit), rng, rng.integers(*_ONSET_STEPS) / 10)
    think = injection(stage)
    plan = Plan(phase=Phase.RACE, track="", seed=int(rng.integers(2**31)), max_steps=_STEPS)
    ticks: deque[Tick] = deque(maxlen=HISTORY_STEPS)
    for tick in evaluated(agent, stage.world, plan, think):
        ticks.append(tick)
        if tick.fault:
            return list(ticks), agent
    return None
