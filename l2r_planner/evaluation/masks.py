"""How well road masks agree."""

from typing import TYPE_CHECKING

import numpy as np

from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.types import Mask
from l2r_planner.perception.inference import Segmenter
from l2r_planner.perception.view import frame_mask

if TYPE_CHECKING:  # It is slow to import, and a replay has no use for it.
    from l2r_planner.sim.simulator import Simulator


def iou(first: Mask, second: Mask) -> float:
    """Intersection over union; 1 for two empty masks."""
    union = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / union) if union else 1.0


def segmentation_iou(segmenter: Segmenter, simulator: "Simulator", seed: int, frames: int) -> float:
    """The mean IoU at the camera's full size, each frame in another place, heading and light."""
    scores = []
    for number in range(frames):
        simulator.reset(Plan(phase=Phase.EXPLORE, track="", seed=seed, number=number))
        truth, found = simulator.true_mask(), segmenter.road_mask(simulator.observe().frame)
        scores.append(iou(frame_mask(found, segmenter.view, *truth.shape), truth))
    return float(np.mean(scores))
