"""How hard the road ahead may be driven: at first sight, and on a practised circuit."""

import math

import numpy as np

from l2r_planner.core.config import RacingConfig
from l2r_planner.core.road import Reading, Road
from l2r_planner.memory.places import LEAST_CLEARANCE
from l2r_planner.memory.search import UNFAMILIAR
from l2r_planner.memory.views import SAFE_NODE
from l2r_planner.planning.helm import Course
from l2r_planner.planning.tracker import Tracker, edge_gaps_m

CRAWL_MPS = 6.0
"""The car may always go this fast on a road that it can see, or it could never learn more."""
NO_CAP_MPS = 100.0
_BLIND_NODE, _USUAL_SPREAD_M, _BLIND_PACE_PER_M, _LEAST_PACE = 5, 0.3, 0.15, 0.2
_USUAL_FAMILIARITY, _STRANGE_PACE = 0.86, 1.3
_SPREAD_MARGIN, _MOST_MARGIN_M = 0.6, 1.0
_HEEDED_SPREAD_M, _HEEDED_NODES = 2.0, 8
_HORIZON_MPS = 12.0


def first_sight(
    seen: Reading,
    config: RacingConfig,
    pace: float,
    familiarity: float,
    safe_mps: float,
    grip: float,
) -> Course:
    """The less sure the reading, or the stranger the views of late, the more is held back."""
    ones = np.ones(len(seen.spread_m))
    pace /= 1 + _BLIND_PACE_PER_M * max(seen.spread_m[_BLIND_NODE] - _USUAL_SPREAD_M, 0)
    pace *= 1 - _STRANGE_PACE * max(_USUAL_FAMILIARITY - max(familiarity, UNFAMILIAR), 0)
    caps_mps = ones * NO_CAP_MPS
    caps_mps[SAFE_NODE - 1 : SAFE_NODE + 1] = max(safe_mps * math.sqrt(pace * grip), CRAWL_MPS)
    doubt_m = np.minimum(_SPREAD_MARGIN * seen.spread_m, _MOST_MARGIN_M)
    margin_m = config.width_m / 2 + config.clearance_m + doubt_m
    return Course(seen.road, margin_m, ones * max(pace, _LEAST_PACE), caps_mps)


def practised(tracker: Tracker, road: Road, seen: Reading, config: RacingConfig) -> Course:
    """Settings that are more careful than those of the practice take effect at once."""
    place = tracker.place
    nodes = place.nodes(tracker.station_m, len(road.middle))
    caps_mps = np.full(len(nodes), NO_CAP_MPS)
    caps_mps[-5:] = _HORIZON_MPS
    clearance_m = np.maximum(place.clearance_m[nodes], LEAST_CLEARANCE * config.clearance_m)
    # Where memory and sight differ, the car keeps to the road that both agree on.
    near = np.arange(len(seen.spread_m))
    gaps_m = np.abs(edge_gaps_m(road, seen.road))
    gaps_m /= 1 + (seen.spread_m / _HEEDED_SPREAD_M) ** 2 + (near / _HEEDED_NODES) ** 4
    clearance_m[near] += np.maximum(gaps_m - _USUAL_SPREAD_M, 0)
    pace = np.minimum(place.pace[nodes], config.practised_pace)
    pace *= max(1 - tracker.station_sd_m / 100, 0.7)  # A hundredth for each metre of doubt.
    return Course(road, config.width_m / 2 + clearance_m, pace, caps_mps)


def within_sight(course: Course, sight: Course) -> Course:
    """A practised course, no faster than the course at first sight allows for the unseen road."""
    caps_mps, near = course.caps_mps.copy(), slice(len(sight.caps_mps))
    caps_mps[near] = np.minimum(caps_mps[near], sight.caps_mps)
    return course._replace(caps_mps=caps_mps)
