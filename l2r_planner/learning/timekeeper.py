"""A run's sectors, and the rewards that take the place of its episodes' own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from l2r_planner.core.config import Config
from l2r_planner.core.episode import Episode
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.plan import Merit, Phase
from l2r_planner.core.rewards import earned, for_sectors, lap_reward
from l2r_planner.core.types import Floats
from l2r_planner.learning.merit import paid_merit
from l2r_planner.learning.sectoring import Shown, find_sectors, rekeyed
from l2r_planner.memory.sectors import Sectors
from l2r_planner.perception.inference import RoadReader
from l2r_planner.planning.sectors import sector_keys
from l2r_planner.store.generation import Generation, Networks

Latents = Callable[[Networks, int], Floats]
"""Those of the episode with this number."""


class Timekeeper:
    """The stored episodes keep the rewards that they came with."""

    def __init__(self, config: Config, latents: Latents) -> None:
        self._config, self._latents = config, latents
        self._episodes: dict[int, Episode] = {}
        self._paid: dict[int, Floats] = {}

    def remember(self, number: int, episode: Episode) -> None:
        self._episodes[number] = episode.without_pictures()

    def lacks_sectors(self, held: Sectors | None) -> bool:
        count = self._config.subgoals.count
        return bool(count and self._demos and (held is None or held.asked != count))

    def with_sectors(self, networks: Networks) -> Networks:
        """For a new encoder. The boundaries stay, unless the demonstrations or the count change."""
        held, demos = networks.sectors, self._demos
        count = self._config.subgoals.count or (held.asked if held else 0)
        if not (count and demos):
            return replace(networks, sectors=None)
        shown = [self._shown(networks, number) for number in demos]
        if held and held.asked == count and held.episodes.tolist() == demos:
            return replace(networks, sectors=rekeyed(held, shown))
        odometry = np.concatenate([self._episodes[number].odometry for number in demos])
        try:
            found, self._paid = find_sectors(shown, count, self._config.training.seed, odometry), {}
        except DatasetError:
            if held is None or set(demos) >= set(held.episodes.tolist()):
                raise
            return replace(networks, sectors=None)  # Their laps have been forgotten.
        return replace(networks, sectors=replace(found, episodes=np.array(demos)))

    def rewards(self, networks: Networks, number: int) -> Floats:
        episode, source = self._episodes[number], self._config.subgoals.reward
        speeds_mps, sectors = episode.odometry[:, 0], networks.sectors
        if source == "distance":
            return earned(speeds_mps, episode.actions[:, 1], episode.spans_s, episode.ending)
        if source == "given" or sectors is None:
            return episode.rewards
        if number not in self._paid:
            met, _ = sectors.aligned(*self._shown(networks, number))
            self._paid[number] = for_sectors(met, sectors.times_s, speeds_mps[-1], episode.ending)
        return self._paid[number]

    def merit(self, generation: Generation, first: int) -> Merit | None:
        """Of the races from `first` on; None unless they were paid a lap's worth from here."""
        source = self._config.subgoals.reward
        races = {n: each for n, each in self._episodes.items() if n >= first and each.phase.races}
        if source == "given" or not (races and self._config.is_racing):
            return None
        if (sectors := (networks := generation.networks()).sectors) is None:
            return None
        worth = lap_reward(sectors.times_s)
        if source == "distance":
            worth = self._per_second(networks, self._demos) * float(sectors.times_s.sum())
        return paid_merit(
            [replace(e, rewards=self.rewards(networks, n)) for n, e in races.items()], worth
        )

    @property
    def _demos(self) -> list[int]:
        """A takeover's correction is no lap, and comes from no log."""
        return [n for n, each in self._episodes.items() if each.phase is Phase.DEMO and each.source]

    def _per_second(self, networks: Networks, numbers: list[int]) -> float:
        paid = sum(float(self.rewards(networks, number).sum()) for number in numbers)
        return paid / sum(float(self._episodes[number].spans_s.sum()) for number in numbers)

    def _shown(self, networks: Networks, number: int) -> Shown:
        reader = RoadReader(networks.reader) if networks.reader else None
        return Shown(
            self._episodes[number].times_s, sector_keys(self._latents(networks, number), reader)
        )
