"""Trajectory points, and the search among them (the paper's sections III-B to III-D)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from l2r_planner.core.config import MemoryConfig
from l2r_planner.core.errors import RunError
from l2r_planner.core.types import Floats, Ints
from l2r_planner.memory.grid import LatentGrid
from l2r_planner.memory.returns import best_ahead, crash_returns, discounted_returns

_BOOTSTRAP_POINTS = 10


@dataclass(frozen=True)
class Trajectory:
    """One episode, encoded: latents (n, m), and the steering and reward that followed each."""

    episode: int
    latents: Floats
    steers: Floats
    rewards: Floats
    crashed: bool
    mirrored: bool = False


class Matches(NamedTuple):
    """Point numbers and their distances from a query, nearest first."""

    points: Ints
    distances: Floats


class Memory:
    """Every trajectory point, one array per attribute, indexed by point number."""

    def __init__(self, trajectories: Sequence[Trajectory], config: MemoryConfig) -> None:
        if not trajectories:
            raise RunError("the memory is empty; train before driving")
        self.config = config
        lengths = [len(each.latents) for each in trajectories]
        self.latents = np.concatenate([each.latents for each in trajectories])
        self.steers = np.concatenate([each.steers for each in trajectories])
        self.episodes = np.repeat([each.episode for each in trajectories], lengths)
        self.mirrored = np.repeat([each.mirrored for each in trajectories], lengths)
        self.steps = np.concatenate([np.arange(length) for length in lengths])
        back = np.minimum(np.arange(config.history_steps)[::-1], self.steps[:, None])
        self.histories = self.latents[np.arange(len(self))[:, None] - back]
        """(n, p, m), oldest first, padded with the episode's first latent."""
        self.grid = LatentGrid(self.latents, config.grid_cells)
        self._tree = scipy.spatial.KDTree(self.histories.reshape(len(self), -1))

        self.returns = self._returns(trajectories)
        self.cell_values = self.grid.cell_values(self.returns)
        own = self.returns if config.value == "point" else self.cell_values.flat[self.grid.cell_of]
        by_episode = np.split(own, np.cumsum(lengths)[:-1])
        self.values = np.concatenate([best_ahead(v, config.lookahead_steps) for v in by_episode])
        """The paper's `ngrid_max` of each point."""

    def __len__(self) -> int:
        return len(self.latents)

    def neighbours(self, history: Floats, radius_cells: int, count: int) -> Matches:
        """`neighbors(L, E, n, q)`: the closest points among those in nearby cells."""
        return self._closest(self.grid.around(history[-1], radius_cells), history, count)

    def nearest(self, history: Floats, count: int) -> Matches:
        """`neighbors(L, E, infinity, q)`: the closest points in the whole memory."""
        # A sum of L2 distances is never less than the L2 distance of the stacked latents. So once
        # any `count` points give a bound, the true closest all lie in the tree's ball of that size.
        some = self._tree.query(history.ravel(), range(1, min(count, len(self)) + 1))[1]
        bound = self._closest(some, history, count).distances[-1]
        ball = self._tree.query_ball_point(history.ravel(), bound * (1 + 1e-5) + 1e-9)
        return self._closest(np.array(ball), history, count)

    def _closest(self, points: Ints, history: Floats, count: int) -> Matches:
        """By equation 2; of equally close points, the older comes first."""
        gaps = self.histories[points] - history
        distances = np.sqrt(np.einsum("npm,npm->np", gaps, gaps)).sum(axis=1)
        if len(points) > count:
            kept = distances <= np.partition(distances, count - 1)[count - 1]
            points, distances = points[kept], distances[kept]
        order = np.lexsort((points, distances))[:count]
        return Matches(points[order], distances[order])

    def _returns(self, trajectories: Sequence[Trajectory]) -> Floats:
        """A time limit is no crash: a cut-off drive is worth what similar states were worth."""
        discount = self.config.discount

        def returns_of(trajectory: Trajectory, final_value: float) -> Floats:
            if trajectory.crashed:
                return crash_returns(trajectory.rewards, discount, self.config.unsafe_offset_steps)
            return discounted_returns(trajectory.rewards, discount, final_value)

        # First as though each went on as it had gone, then from its last state's neighbours.
        first = [returns_of(t, float(t.rewards.mean()) / (1 - discount)) for t in trajectories]
        guesses, ends = np.concatenate(first), np.cumsum([len(each) for each in first]) - 1
        similar = (self.nearest(self.histories[end], _BOOTSTRAP_POINTS).points for end in ends)
        pairs = zip(trajectories, similar, strict=True)
        return np.concatenate([returns_of(t, float(guesses[near].mean())) for t, near in pairs])
