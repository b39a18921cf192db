"""A trained run at the wheel, in one process: segment, encode, decide."""

from typing import NamedTuple

from l2r_planner.core.config import Config
from l2r_planner.core.plan import Plan
from l2r_planner.core.types import Decision, Floats, Mask, Observation
from l2r_planner.planning.pilot import Pilot
from l2r_planner.store.generation import Generation


class Thought(NamedTuple):
    """What each stage made of one frame."""

    mask: Mask
    latent: Floats
    decision: Decision


class Agent:
    """Makes the same three calls as the segmentation, encoder and planner nodes."""

    def __init__(self, generation: Generation, config: Config) -> None:
        self.generation, self._config = generation, config
        self.segmenter, self.encoder = generation.segmenter(), generation.encoder()
        self.memory = generation.memory(config.memory)
        self.begin()

    def begin(self, plan: Plan | None = None) -> None:
        """Forget the last frames. Without a plan the agent races."""
        self._pilot = Pilot(self.memory, self._config.planner, plan)

    def think(self, observation: Observation) -> Thought:
        mask = self.segmenter.road_mask(observation.frame)
        latent = self.encoder.latent(mask)
        decision = self._pilot.decide(observation.time_s, latent, observation.odometry)
        return Thought(mask, latent, decision)
