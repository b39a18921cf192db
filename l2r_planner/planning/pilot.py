"""The per-frame decision, the same in-process and in the planner node."""

import math

import numpy as np

from l2r_planner.core.config import PlannerConfig
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import STOP, Action, Decision, Floats, Odometry, Option, Support
from l2r_planner.memory.memory import Matches, Memory
from l2r_planner.memory.search import support
from l2r_planner.planning.actions import cruise
from l2r_planner.planning.history import History
from l2r_planner.planning.paper import Choice, PaperPlanner

_REJECTED = 3


def drive_straight(odometry: Odometry, config: PlannerConfig) -> Decision:
    """Algorithm 4, line 7: the controller of phase I, which needs no memory."""
    return Decision(Action(0.0, cruise(odometry.speed_mps, config.cruise_kph)), "straight")


class Pilot:
    """Drives one episode from one memory. Without a plan it races, and never explores."""

    def __init__(self, memory: Memory, config: PlannerConfig, plan: Plan | None = None) -> None:
        self._planner, self._config = PaperPlanner(memory, config), config
        self._phase = plan.phase if plan else Phase.RACE
        self._rng = stream("pilot", *((plan.seed, plan.number) if plan else ()))
        self._history = History(memory.config.history_steps)
        self._last: Choice | None = None

    def decide(self, time_s: float, latent: Floats, odometry: Odometry) -> Decision:
        if not (np.isfinite(latent).all() and math.isfinite(odometry.speed_mps)):
            return Decision(STOP, "bad_input")
        history = self._history.add(time_s, latent)
        if self._history.is_new:
            self._last = None
        if self._phase is Phase.UNSAFE:
            choice = self._planner.explore_unsafe(history, self._last, self._rng)
        elif self._phase is Phase.EXPLORE:
            choice = self._planner.explore(history, self._last, self._rng)
        else:
            choice = self._planner.exploit(history)
        self._last = choice
        action = Action(choice.steer, cruise(odometry.speed_mps, self._config.cruise_kph))
        bound = "unfamiliar" if choice.missed else None
        support = self._support(choice.matches)
        best = {point.steer: point for point in reversed(support) if point.steer != action.steer}
        rejected = (
            Option(f"a neighbour of value {point.value:.0f}", point.steer, action.accel)
            for point in sorted(best.values(), key=lambda point: -point.value)[:_REJECTED]
        )
        return Decision(action, choice.rule, support, bound=bound, rejected=tuple(rejected))

    def overruled(self, action: Action) -> None:
        """The paper's planner takes no heed of its past actions."""

    def _support(self, matches: Matches) -> tuple[Support, ...]:
        memory, points = self._planner.memory, matches.points
        columns = (
            memory.episodes[points],
            memory.steps[points],
            memory.mirrored[points],
            matches.distances,
            memory.values[points],
            memory.steers[points],
        )
        return support(*columns)
