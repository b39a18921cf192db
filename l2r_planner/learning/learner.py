"""The update between episodes: store them, judge the last update, and learn."""

from collections import deque
from dataclasses import replace

import numpy as np

from l2r_planner.core.episode import Episode
from l2r_planner.core.errors import RunError
from l2r_planner.core.plan import Merit
from l2r_planner.core.progress import Progress, silent
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Floats, Pixels
from l2r_planner.learning.imitation_method import ImitationMethod
from l2r_planner.learning.paper_method import PaperMethod
from l2r_planner.learning.racing_method import RacingMethod
from l2r_planner.learning.schedule import Tally, learning_is_due, next_plan
from l2r_planner.learning.timekeeper import Timekeeper
from l2r_planner.learning.weights import new_networks, seeded_torch
from l2r_planner.perception.view import view_target
from l2r_planner.store.generation import Generation, Networks, Remembered
from l2r_planner.store.run import Run

_METHODS: dict[str, type[RacingMethod | PaperMethod | ImitationMethod]] = {
    "racing": RacingMethod,
    "paper": PaperMethod,
    "imitation": ImitationMethod,
}


class Learner:
    """The one writer of a run; its caller holds `run.writing()`.

    `forgotten` takes the place of the generation's own list, from the next generation on.
    """

    def __init__(
        self, run: Run, progress: Progress = silent, forgotten: frozenset[int] | None = None
    ) -> None:
        self._run, self._config, self._progress = run, run.config, progress
        self.generation = run.current()
        own = self.generation.forgotten if self.generation else frozenset()
        run.drop_unlearned_logs()
        self.forget(own if forgotten is None else forgotten)

    def forget(self, forgotten: frozenset[int]) -> None:
        """Takes in the stored episodes anew, but for these."""
        config, self._forgotten = self._config, forgotten
        self._method = _METHODS[config.planner.kind](config, self._progress)
        self._tally, self._timekeeper = Tally(), Timekeeper(config, self._method.latents)
        self._labelled: list[tuple[Pixels, Floats]] = []
        for episode in self._run.episodes(forgotten):
            self._remember(episode)
        self._count, self._written = self._tally.episodes, deque[Episode]()

    def store(self, episodes: list[Episode]) -> None:
        """`write`, and take in all that has been written."""
        self.write(episodes)
        while self._written:
            self._remember(self._written.popleft())

    def write(self, episodes: list[Episode]) -> None:
        """Each leaves the list once it is safe on disk. Another thread may be in `update`."""
        while episodes:
            self._run.add_episode(self._count, episodes[0])  # Algorithm 2, line 24.
            self._written.append(episodes.pop(0))
            self._count += 1

    def update(self, episodes: list[Episode], last: bool = False) -> Tally:
        """Store `episodes`, and learn if that is due. `last` says that no trial could follow."""
        self.store(episodes)
        learned = self.generation.episodes if self.generation else 0
        if learned < self._tally.episodes and learning_is_due(self._config, self._tally):
            last |= not self._tally.phase.races and next_plan(self._config, self._tally) is None
            self._advance(self._merit(learned), last)
        elif self._config.subgoals.count and self.generation:
            self._find_sectors(self.generation)
        held = self.generation
        return self._tally.model_copy(
            update={"generation": held.number, "undone": held.undone} if held else {}
        )

    def relearn(self, first: Networks | None = None) -> None:
        """A new generation now, with no trial. `first` has the U-Net for a run without one."""
        self._learn(None, first)

    def _remember(self, episode: Episode) -> None:
        if self._tally.episodes not in self._forgotten:
            self._method.remember(self._tally.episodes, episode)
            self._timekeeper.remember(self._tally.episodes, episode)
        if episode.images is not None and self.generation is None:
            targets = [view_target(mask, self._config.view) for mask in episode.masks()]
            self._labelled.append((episode.images, np.array(targets)))
        self._tally.count(episode)

    def _find_sectors(self, generation: Generation) -> None:
        if self._timekeeper.lacks_sectors(generation.sectors()):
            self._add(generation.networks(), generation.remembered(), generation.episodes, None)

    def _merit(self, first: int) -> Merit | None:
        paid = self._timekeeper.merit(self.generation, first) if self.generation else None
        return paid or self._method.merit(first)

    def _advance(self, merit: Merit | None, last: bool) -> None:
        """A generation that drove worse than the one before it gives way to that one."""
        current, episodes = self.generation, self._tally.episodes
        if current and merit and current.to_beat and merit.falls_short_of(current.to_beat):
            self.generation = self._run.repeat_generation(current.number - 1, episodes)
        elif not (last and current and current.to_beat):
            self._learn(merit)
        elif merit:
            self.generation = self._run.repeat_generation(current.number, episodes)

    def _learn(self, to_beat: Merit | None, networks: Networks | None = None) -> None:
        rng, count = (
            stream("update", self._config.training.seed, self._tally.episodes),
            self._tally.episodes,
        )
        with seeded_torch(self._config, rng):
            networks = self.generation.networks() if self.generation else networks
            networks, memory = self._method.learn(networks or self._train_unet(rng), rng)
        self._add(networks, memory, count, to_beat)
        self._labelled.clear()

    def _add(
        self, networks: Networks, memory: Remembered, count: int, to_beat: Merit | None
    ) -> None:
        networks = self._timekeeper.with_sectors(networks)
        if isinstance(memory, list):  # Only the paper's planner keeps rewards.
            memory = [
                replace(t, rewards=self._timekeeper.rewards(networks, t.episode)) for t in memory
            ]
        self.generation = self._run.add_generation(
            networks, memory, count, to_beat, forgotten=self._forgotten
        )

    def _train_unet(self, rng: np.random.Generator) -> Networks:
        if not self._labelled:
            raise RunError(f"{self._run.path} has no true masks to train the U-Net on")
        images, masks = (np.concatenate(part) for part in zip(*self._labelled, strict=True))
        chosen = rng.permutation(len(images))[: self._config.unet.images]
        return new_networks(images[chosen], masks[chosen], self._config, self._progress)
