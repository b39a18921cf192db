"""An episode: the only data there is. Everything learned is rebuilt from episodes."""

from dataclasses import dataclass, field

import numpy as np

from l2r_planner.core.plan import Ending, Outcome, Phase
from l2r_planner.core.types import STEP_S, Floats, Mask, Odometry, Pixels


@dataclass(frozen=True)
class Episode:
    """One unbroken drive. Row t holds what was seen, the action then applied, and its reward."""

    phase: Phase
    ending: Ending
    masks: Mask
    odometry: Floats
    actions: Floats
    rewards: Floats
    images: Pixels | None = None
    """The U-Net's inputs, kept only where `masks` are true ones."""
    step_s: float = STEP_S

    def __len__(self) -> int:
        return len(self.rewards)


@dataclass
class Recorder:
    """Collects steps into episodes, starting a new one after each crash."""

    phase: Phase
    episodes: list[Episode] = field(default_factory=list)
    _rows: list[tuple[Mask, Odometry, Outcome, Pixels | None]] = field(default_factory=list)

    def add(self, mask: Mask, odometry: Odometry, outcome: Outcome, image: Pixels | None) -> None:
        self._rows.append((mask, odometry, outcome, image))
        if outcome.ending:
            self.close(outcome.ending)

    def close(self, ending: Ending = Ending.CUT) -> None:
        """End the current episode, if it has any steps."""
        if not self._rows:
            return
        masks, odometry, outcomes, images = zip(*self._rows, strict=True)
        self._rows = []
        self.episodes.append(
            Episode(
                self.phase,
                ending,
                np.array(masks),
                np.array(odometry, np.float32),
                np.array([outcome.action for outcome in outcomes], np.float32),
                np.array([outcome.reward for outcome in outcomes], np.float32),
                None if images[0] is None else np.array(images),
            )
        )
