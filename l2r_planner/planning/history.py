"""The last p latents."""

import math
from collections import deque

import numpy as np

from l2r_planner.core.types import MAX_GAP_S, Floats


class History:
    def __init__(self, steps: int) -> None:
        self._latents: deque[Floats] = deque(maxlen=steps)
        self._steps, self._last_s = steps, -math.inf
        self.is_new = True
        """Whether the last latent began a history."""

    def add(self, time_s: float, latent: Floats) -> Floats:
        """(p, m), oldest first. A new history is its first frame p times (Algorithm 5, line 3)."""
        self.is_new = not 0 <= time_s - self._last_s < MAX_GAP_S
        self._latents.extend([latent] * (self._steps if self.is_new else 1))
        self._last_s = time_s
        return np.array(self._latents)
