"""The paper's steering rules. Comments give the lines of its algorithms."""

from typing import NamedTuple

import numpy as np

from l2r_planner.core.config import PlannerConfig
from l2r_planner.core.types import Floats
from l2r_planner.memory.memory import Matches, Memory
from l2r_planner.planning.actions import least_explored, random_steer


class Choice(NamedTuple):
    steer: float
    rule: str
    matches: Matches
    hold_steps: int = 0
    """For how many more steps this trial of an action goes on."""
    missed: bool = False
    """Whether no remembered point lies near."""


class PaperPlanner:
    """Each rule takes the last p latents, (p, m), oldest first."""

    def __init__(self, memory: Memory, config: PlannerConfig) -> None:
        self.memory, self._config = memory, config
        self._threshold = config.value_threshold
        if config.value_percentile:
            self._threshold = float(np.percentile(memory.values, config.value_percentile))

    def explore_unsafe(
        self, history: Floats, last: Choice | None, rng: np.random.Generator
    ) -> Choice:
        """Algorithm 1, lines 8 and 10. Steering drawn anew each frame would cancel out."""
        matches = self.memory.nearest(history, self._config.unsafe_neighbours)
        if self.memory.returns[matches.points].mean() >= 0:
            return Choice(0.0, "straight", matches)
        if last is not None and last.rule == "unsafe":
            return Choice(last.steer, "unsafe", matches)
        return Choice(random_steer(self._config, rng), "unsafe", matches)

    def explore(self, history: Floats, last: Choice | None, rng: np.random.Generator) -> Choice:
        """Algorithm 2, lines 8 to 17. A new action is held, as one step of it shows nothing."""
        if last is not None and last.hold_steps:
            return last._replace(hold_steps=last.hold_steps - 1)
        best, hold_steps = self._ranked_neighbours(history), self._config.trial_steps - 1  # 8, 9
        if len(best.points) == 0:  # 10
            return Choice(random_steer(self._config, rng), "random", best, hold_steps)  # 11
        if self.memory.values[best.points[0]] < self._threshold:  # 12
            steer = least_explored(self.memory.steers[best.points], self._config, rng)  # 14
            return Choice(steer, "least_explored", best, hold_steps)
        return self._follow(best, "neighbour")  # 16

    def exploit(self, history: Floats) -> Choice:
        """Algorithm 3, which is also lines 8 to 14 of Algorithm 5."""
        best = self._ranked_neighbours(history)  # 1, 2
        if len(best.points) == 0 or self.memory.values[best.points[0]] < self._threshold:  # 3
            far = self._ranked(self.memory.nearest(history, self._config.neighbours))  # 4, 5
            return self._follow(far, "global")._replace(missed=len(best.points) == 0)  # 7
        return self._follow(best, "neighbour")  # 7

    def _ranked_neighbours(self, history: Floats) -> Matches:
        config = self._config
        return self._ranked(self.memory.neighbours(history, config.radius_cells, config.neighbours))

    def _ranked(self, matches: Matches) -> Matches:
        """`sort(ngrid_max(g_nn, k))`; of equal values, the closer comes first."""
        order = np.argsort(-self.memory.values[matches.points], kind="stable")
        return Matches(matches.points[order], matches.distances[order])

    def _follow(self, best: Matches, rule: str) -> Choice:
        return Choice(float(self.memory.steers[best.points[0]]), rule, best)
