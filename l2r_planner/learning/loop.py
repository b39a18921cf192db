"""The loops of training and racing, over a rig that is either this process or the ROS graph."""

from collections.abc import Iterator
from typing import Protocol

from l2r_planner.core.config import Config
from l2r_planner.core.plan import Phase, Plan, Score
from l2r_planner.learning.schedule import Tally, next_plan


class Rig(Protocol):
    def run_episode(self, plan: Plan) -> Score:
        """Drive and record one episode."""

    def update(self, last: bool = False) -> Tally:
        """Store what was recorded and, when it is due, learn a new generation.

        `last` says that no episode will follow to try a new generation.
        """


def train(
    rig: Rig, config: Config, until: Phase | None = None
) -> Iterator[tuple[Plan, Score, Tally]]:
    """The episode loops of Algorithms 4, 1 and 2 in turn; yields after each episode's update."""
    tally = rig.update()  # A run that was stopped in an update makes it again.
    while (plan := next_plan(config, tally)) and plan.phase is not until:
        score = rig.run_episode(plan)
        tally = rig.update()
        yield plan, score, tally


def race(
    rig: Rig, first: Plan, episodes: int, learn: bool
) -> Iterator[tuple[Plan, Score, Tally | None]]:
    """Algorithm 5, `episodes` times from different starts, with an update after each if `learn`."""
    for number in range(first.number, first.number + episodes):
        plan = first.model_copy(update={"number": number})
        score = rig.run_episode(plan)
        yield plan, score, rig.update() if learn else None
