"""The paper's method and its baselines. Each begins with the same pre-trained policy."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from l2r_planner.core.errors import ConfigError
from l2r_planner.core.progress import Progress, silent
from l2r_planner.subgoals.actor_critic import improve
from l2r_planner.subgoals.demonstrations import Env, Trajectory
from l2r_planner.subgoals.discovery import Subgoals, discover
from l2r_planner.subgoals.networks import seeded
from l2r_planner.subgoals.policy import Policy
from l2r_planner.subgoals.pretraining import demonstrators_value, pretrained
from l2r_planner.subgoals.rollouts import Attempt, side_by_side
from l2r_planner.subgoals.shaping import DISCOUNT, ShapedRewards

METHODS = ("subgoals", "pretraining", "sparse", "value", "aggrevated")


class Learned(NamedTuple):
    policy: Policy
    attempts: list[Attempt]
    """The episodes that it learned from."""
    subgoals: Subgoals | None


def learn(
    make: Callable[[], Env],
    trajectories: Sequence[Trajectory],
    steps: int,
    method: str = "subgoals",
    count: int = 10,
    gate: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Learned:
    """`make` gives an environment that pays 1 at its goal, and ends there."""
    if method not in METHODS:
        raise ConfigError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    envs, subgoals = side_by_side(make), None
    policy = pretrained(trajectories, envs.single_action_space, seed)
    if method == "pretraining" or steps <= 0:
        return Learned(policy, [], None)
    if method == "subgoals":
        subgoals = discover([each.states for each in trajectories], count, seed, gate)
        envs = ShapedRewards(envs, subgoals.potential)
    elif method != "sparse":
        envs = ShapedRewards(envs, demonstrators_value(trajectories, seed))
    # Shaped by the demonstrator's value, one step's reward is that demonstrator's advantage.
    discount = 0.0 if method == "aggrevated" else DISCOUNT
    with seeded(seed):
        for rollouts in improve(policy, envs, seed, discount):
            progress("Steps", min(rollouts.steps, steps), steps)
            if rollouts.steps >= steps:
                break
    envs.close()
    return Learned(policy, rollouts.attempts, subgoals)
