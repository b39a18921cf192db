"""An episode: the only data there is. Everything learned is rebuilt from episodes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from l2r_planner.core.plan import Ending, Outcome, Phase
from l2r_planner.core.types import STEP_S, Floats, Mask, Odometry, Pixels

Bits = NDArray[np.uint8]


class Source(NamedTuple):
    """The part of a log that a demonstration was."""

    log: str
    fingerprint: str
    start_s: float
    end_s: float
    labels: str = ""
    """The fingerprints of the labels that the U-Net was trained on with it, spaces between."""
    pictures: str = ""
    """A fingerprint of its frames as they were imported."""

    @property
    def span(self) -> tuple[str, float, float]:
        return self.fingerprint, self.start_s, self.end_s


@dataclass(frozen=True)
class Episode:
    """One unbroken drive. Row t holds what was seen, the action then applied, and its reward."""

    phase: Phase
    ending: Ending
    mask_bits: Bits
    """The road masks, eight pixels of a row to a byte."""
    odometry: Floats
    """NaN in a demonstration that has none."""
    actions: Floats
    rewards: Floats
    images: Pixels | None = None
    """The U-Net's inputs, kept only where the masks are true ones."""
    step_s: float = STEP_S
    timing_s: Floats | None = None
    """From a simulator that does not wait: each step's `Outcome.span_s` and `late_s`."""
    source: Source | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def failed(self) -> bool:
        return self.ending is not Ending.CUT

    @property
    def spans_s(self) -> Floats:
        return np.full(len(self), self.step_s) if self.timing_s is None else self.timing_s[:, 0]

    @property
    def times_s(self) -> Floats:
        return np.cumsum(self.spans_s, dtype=float) - self.spans_s

    @property
    def applied(self) -> Floats:
        """The mean action over each step, the first part of which a late one leaves to the last."""
        if self.timing_s is None:
            return self.actions
        before = np.vstack([self.actions[:1], self.actions[:-1]])
        return self.actions + (before - self.actions) * self.timing_s[:, 1:] / self.timing_s[:, :1]

    def without_pictures(self) -> "Episode":
        return replace(self, mask_bits=self.mask_bits[:0].copy(), images=None)

    def masks(self) -> Iterator[Mask]:
        return (np.unpackbits(bits, axis=-1).view(bool) for bits in self.mask_bits)


_NO_ROWS = np.empty((0, 2), np.float32)
NO_EPISODE = Episode(
    Phase.RACE, Ending.CUT, np.empty((0, 0, 0), np.uint8), _NO_ROWS, _NO_ROWS, _NO_ROWS[:, 0]
)
"""Holds the number of a forgotten episode whose file is damaged."""


@dataclass
class Recorder:
    """Collects steps into episodes, starting a new one after each crash."""

    phase: Phase
    episodes: list[Episode] = field(default_factory=list)
    _rows: list[tuple[Bits, Odometry, Outcome, Pixels | None]] = field(default_factory=list)

    def add(self, mask: Mask, odometry: Odometry, outcome: Outcome, image: Pixels | None) -> None:
        self._rows.append((np.packbits(mask, axis=-1), odometry, outcome, image))
        if outcome.ending:
            self.close(outcome.ending)

    def close(self, ending: Ending = Ending.CUT) -> None:
        """End the current episode, if it has any steps."""
        if not self._rows:
            return
        masks, odometry, outcomes, images = zip(*self._rows, strict=True)
        self._rows = []
        timing_s = [(outcome.span_s, outcome.late_s) for outcome in outcomes]
        self.episodes.append(
            Episode(
                self.phase,
                ending,
                np.array(masks),
                np.array(odometry, np.float32),
                np.array([outcome.action for outcome in outcomes], np.float32),
                np.array([outcome.reward for outcome in outcomes], np.float32),
                None if images[0] is None else np.array(images),
                timing_s=None if set(timing_s) == {(STEP_S, 0)} else np.array(timing_s, np.float32),
            )
        )
