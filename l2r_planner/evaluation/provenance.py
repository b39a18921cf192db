"""Whether a run is the one that drove a bag."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from l2r_planner.core.errors import LogError
from l2r_planner.perception.view import fitted_mask
from l2r_planner.store.run import Run

if TYPE_CHECKING:
    from l2r_planner.evaluation.ticks import Tick

_CHECKED_STEPS = 10
_TOLERANCE = 2e-3  # Another processor rounds the encoder's sums otherwise.


def driven_by(run: Run, ticks: Iterable["Tick"]) -> Iterator["Tick"]:
    """The same ticks, as long as the run's own encoders make their latents of their masks."""
    kept, checked = {each.number: each for each in run.kept_generations()}, Counter[int]()
    encoder, current = lru_cache(1)(lambda number: kept[number].encoder()), run.trained().number
    for tick in ticks:
        number, when = tick.generation, f"at {tick.time_s / run.config.scale.time:.1f} s"
        if number is not None and number > current:
            raise LogError(
                f"{when} generation {number} drove, and {run.path} is only at {current}; give the "
                "run that drove it, as it was after the drive, or an --end before then"
            )
        if number in kept and tick.mask is not None and checked[number] < _CHECKED_STEPS:
            checked[number] += 1
            own = encoder(number).latent(fitted_mask(tick.mask, run.config.view))
            theirs = np.asarray(tick.latent)
            if own.shape != theirs.shape or (np.abs(own - theirs) > _TOLERANCE).any():
                raise LogError(
                    f"the latent {when} is not from generation {number} of {run.path}; "
                    "give the run that drove it"
                )
        yield tick
