"""Whether a drive is on the demonstrated circuit at all.

Most single views of another circuit look like some demonstrated one. But they do not come in the
lap's order, so the place that fits them best stands still, leaps about, or fits badly. Evidence is
therefore the progress along the lap, in the demonstrator's seconds, less a charge for a poor fit.
"""

import numpy as np

from l2r_planner.core.types import Floats, Mask

_LEAP_S, _USUAL_MISFIT, _MISFIT_COST = 4.0, 0.7, 1.2
_CRAWL_PACE, _MOST_S = 0.2, 40.0
_LIVE_PROOF_S = 8.0
_HINDSIGHT_PROOF_S, _HINDSIGHT_SHARE = 25.0, 0.25


def evidence_s(elapsed_s: Floats, progress_s: Floats, misses: Floats) -> Floats:
    """For each step. `misses` are the mean squared gaps of the whitened keys from their nodes'."""
    misfits = np.maximum(np.log1p(misses) - _USUAL_MISFIT, 0)
    progress_s = np.where(np.abs(progress_s) > _LEAP_S, -_LEAP_S, progress_s)
    return np.asarray(progress_s - _MISFIT_COST * misfits * elapsed_s)


class Recognition:
    """Recognises the circuit once the evidence amounts to proof, and until it is all lost again."""

    def __init__(self, proof_s: float = _LIVE_PROOF_S) -> None:
        self._proof_s, self._total_s, self.is_proven = proof_s, 0.0, False

    def add(self, elapsed_s: float, evidence_s: float) -> bool:
        # A crawl proves nothing, but a car that is known to be on the circuit may stop there.
        evidence_s -= 0 if self.is_proven else _CRAWL_PACE * elapsed_s
        self._total_s = min(max(self._total_s + evidence_s, 0.0), _MOST_S)
        self.is_proven = self._total_s > (0 if self.is_proven else self._proof_s)
        return self.is_proven


def recognised(elapsed_s: Floats, evidence_s: Floats) -> Mask:
    """For each step of an unbroken drive, by the steps before it or those after it."""
    if evidence_s.sum() > _HINDSIGHT_SHARE * elapsed_s.sum():
        return np.ones(len(elapsed_s), bool)
    steps = list(zip(elapsed_s.tolist(), evidence_s.tolist(), strict=True))
    onward, back = Recognition(_HINDSIGHT_PROOF_S), Recognition(_HINDSIGHT_PROOF_S)
    before = [onward.add(*step) for step in steps]
    after = [back.add(*step) for step in reversed(steps)]
    return np.asarray(np.logical_or(before, after[::-1]))
