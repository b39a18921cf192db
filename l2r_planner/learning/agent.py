"""A trained run at the wheel, in one process: segment, encode, decide."""

from typing import NamedTuple

from l2r_planner.core.config import Config
from l2r_planner.core.plan import Plan
from l2r_planner.core.types import Decision, Floats, Mask, Observation
from l2r_planner.memory.memory import Memory
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.planning.pilot import Pilot
from l2r_planner.planning.racing import RacingPilot
from l2r_planner.store.generation import Generation


class Thought(NamedTuple):
    """What each stage made of one frame."""

    mask: Mask
    latent: Floats
    decision: Decision


class Mind:
    """A generation's memory, from which a pilot is made for each episode."""

    def __init__(self, generation: Generation, config: Config) -> None:
        self.generation, self.config = generation, config
        self.memory: Memory | RacingMemory
        if config.is_racing:
            self.memory, self.reader = generation.racing_memory(), generation.reader()
            if self.memory.views:
                self.memory.views.strange_distance  # noqa: B018 (Builds the index before driving.)
        else:
            self.memory = generation.memory(config.memory)

    def pilot(self, plan: Plan | None) -> Pilot | RacingPilot:
        if isinstance(self.memory, RacingMemory):
            return RacingPilot(self.memory, self.reader, self.config.racing, plan)
        return Pilot(self.memory, self.config.planner, plan)


class Agent:
    """Makes the same three calls as the segmentation, encoder and planner nodes."""

    def __init__(self, generation: Generation, config: Config) -> None:
        self.generation, self.mind = generation, Mind(generation, config)
        self.segmenter, self.encoder = generation.segmenter(), generation.encoder()
        self.memory = self.mind.memory
        self.begin()

    def begin(self, plan: Plan | None = None) -> None:
        """Forget the last frames. Without a plan the agent races."""
        self._pilot = self.mind.pilot(plan)

    def think(self, observation: Observation) -> Thought:
        mask = self.segmenter.road_mask(observation.frame)
        latent = self.encoder.latent(mask)
        decision = self._pilot.decide(observation.time_s, latent, observation.odometry)
        return Thought(mask, latent, decision)
