"""How long a drive took in each of the sectors that its decisions name."""

from itertools import pairwise
from typing import Any

import numpy as np

from l2r_planner.core.types import Floats, Ints, Mask


def sector_times(
    met: Ints, times_s: Floats, lasts: Mask, demonstrated_s: Floats
) -> list[dict[str, Any]]:
    """A pass counts if it came from the sector before, and went on unbroken to the one after."""
    count = len(demonstrated_s)
    passes: list[list[tuple[float, int]]] = [[] for _ in range(count)]
    for drive in np.split(np.arange(len(met)), np.flatnonzero(lasts[:-1]) + 1):
        known = drive[(met[drive] >= 0) & (met[drive] < count)]
        changes = np.flatnonzero(np.diff(met[known]))
        is_onward = np.diff(met[known])[changes] % count == 1
        for (start, enters), (end, leaves) in pairwise(
            zip(known[changes + 1], is_onward, strict=True)
        ):
            if enters and leaves:
                passes[met[start]].append((float(times_s[end] - times_s[start]), int(start)))
    return [
        {
            "number": number,
            "demonstrated": demonstrated_s[number],
            "passes": len(own),
            **dict(zip(("best", "step"), min(own, default=(None, None)), strict=True)),
            "mean": np.mean([span_s for span_s, _ in own]) if own else None,
        }
        for number, own in enumerate(passes)
    ]
