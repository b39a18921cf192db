"""The supplement's demonstrator (equation 1): the best of a few random sequences of actions."""

from copy import deepcopy
from typing import Any, Protocol

from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from l2r_planner.subgoals.demonstrations import Array, Demonstrator

SAMPLES = HORIZON = 10


class Rewindable(Protocol):
    action_space: spaces.Space[Any]

    def snapshot(self) -> Any: ...

    def restore(self, snapshot: Any) -> None: ...

    def advance(self, action: Any) -> None: ...

    def distance(self) -> float:
        """From the goal, by any measure."""


def random_shooting(simulator: Rewindable, seed: int) -> Demonstrator:
    """A step's reward is the distance that it gains, so a sequence is judged by where it ends."""
    space = batch_space(deepcopy(simulator.action_space), SAMPLES * HORIZON)
    space.seed(seed)

    def act(state: Array, is_first: bool) -> Any:
        now, drawn = simulator.snapshot(), space.sample()

        def end(actions: Array) -> float:
            for action in actions:
                simulator.advance(action)
            distance = simulator.distance()
            simulator.restore(now)
            return distance

        return min(drawn.reshape(SAMPLES, HORIZON, *drawn.shape[1:]), key=end)[0]

    return act
