"""A trained run at the wheel, in one process: segment, encode, decide."""

from functools import cached_property
from typing import NamedTuple

from l2r_planner.core.config import Config
from l2r_planner.core.plan import Plan
from l2r_planner.core.types import Action, Decision, Floats, Mask, Observation, Odometry
from l2r_planner.memory.demos import Demos
from l2r_planner.memory.memory import Memory
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.perception.inference import Segmenter
from l2r_planner.planning.imitation import ImitationPilot
from l2r_planner.planning.pilot import Pilot
from l2r_planner.planning.racing import RacingPilot
from l2r_planner.planning.sectors import Driving, SectorPilot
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
        self.memory: Memory | RacingMemory | Demos
        if config.is_racing:
            self.memory, self.reader = generation.racing_memory(), generation.reader()
            if self.memory.views:
                self.memory.views.strange_distance  # noqa: B018 (Builds the index before driving.)
        elif config.imitates:
            self.memory = generation.demos()
            self.memory.tree  # noqa: B018
        else:
            self.memory = generation.memory(config.memory)
        self.sectors = generation.sectors()
        if self.sectors:
            self.sectors.tree  # noqa: B018

    @property
    def needs_odometry(self) -> bool:
        return not isinstance(self.memory, Demos) or self.memory.knows_speed

    def pilot(self, plan: Plan | None) -> Driving:
        pilot, reader = self._pilot(plan), self.reader if self.config.is_racing else None
        return SectorPilot(pilot, self.sectors, reader) if self.sectors else pilot

    def _pilot(self, plan: Plan | None) -> Driving:
        if isinstance(self.memory, Demos):
            return ImitationPilot(self.memory, self.config.imitation)
        if isinstance(self.memory, RacingMemory):
            return RacingPilot(self.memory, self.reader, self.config.racing, plan)
        return Pilot(self.memory, self.config.planner, plan)


class Agent:
    """Makes the same three calls as the segmentation, encoder and planner nodes."""

    def __init__(self, generation: Generation, config: Config) -> None:
        self.generation, self.mind = generation, Mind(generation, config)
        self.encoder, self.memory = generation.encoder(), self.mind.memory
        self.begin()

    @cached_property
    def segmenter(self) -> Segmenter:
        return self.generation.segmenter()

    def begin(self, plan: Plan | None = None) -> None:
        """Forget the last frames. Without a plan the agent races."""
        self.pilot = self.mind.pilot(plan)

    def think(self, observation: Observation) -> Thought:
        mask = self.segmenter.road_mask(observation.frame)
        return self.think_of(mask, observation.time_s, observation.odometry)

    def think_of(self, mask: Mask, time_s: float, odometry: Odometry) -> Thought:
        """From a mask that has the U-Net's form."""
        latent = self.encoder.latent(mask)
        return Thought(mask, latent, self.pilot.decide(time_s, latent, odometry))

    def overruled(self, action: Action) -> None:
        """The car did this, and not what was last decided."""
        self.pilot.overruled(action)
