"""The racing planner's per-frame decision, the same in-process and in the planner node."""

import math
from dataclasses import replace

import numpy as np

from l2r_planner.core.config import RacingConfig
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.road import NODE_M, Reading, Road
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import CUES, STOP, Decision, Floats, Odometry, Support
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.memory.views import SAFE_NODE, Recall
from l2r_planner.perception.inference import RoadReader
from l2r_planner.planning.chassis import Chassis, Move
from l2r_planner.planning.helm import Course, Helm
from l2r_planner.planning.history import MAX_GAP_S
from l2r_planner.planning.locator import Locator
from l2r_planner.planning.outlook import carry, fuse
from l2r_planner.planning.prior import Follower, Wanderer
from l2r_planner.planning.tracker import Tracker, edge_gaps_m

CRAWL_MPS = 6.0
"""The car may always go this fast on a road that it can see, or it could never learn more."""
_UNFAMILIAR, _SENSELESS = 0.5, 0.2
_PATIENCE_S = 0.45
_PRIOR_HASTE = 0.7
_BOLDNESS, _BOLD_MPS = 1.12, 2.0  # How far past what it has survived the car may go, to learn.
_PACES = {Phase.EXPLORE: 1.06, Phase.PRACTICE: 0.85}  # A lap to be mapped must have no fault.
_RECALL_GAIN, _FAMILIARITY_GAIN = 0.35, 0.15
_BLIND_NODE, _USUAL_SPREAD_M, _BLIND_PACE_PER_M, _LEAST_PACE = 5, 0.3, 0.15, 0.2
_USUAL_FAMILIARITY, _STRANGE_PACE = 0.86, 1.3
_HEEDED_SPREAD_M, _HEEDED_NODES = 2.0, 8
_SPREAD_MARGIN, _MOST_MARGIN_M = 0.6, 1.0
_NO_CAP_MPS, _BLIND_MPS = 100.0, 12.0


class RacingPilot:
    """Drives one episode from one memory. Without a plan it races, and never explores."""

    def __init__(
        self, memory: RacingMemory, reader: RoadReader, config: RacingConfig, plan: Plan | None
    ) -> None:
        self._memory, self._reader, self._config = memory, reader, config
        self._phase = plan.phase if plan else Phase.RACE
        self._wanderer = Wanderer(stream("pilot", *((plan.seed, plan.number) if plan else ())))
        self._chassis = Chassis(memory.car)
        self._helm = Helm(memory.car, self._chassis)
        self._locator = Locator(memory.places if config.places and self._phase.races else ())
        self._time_s = -math.inf
        self._outlook: Reading | None = None
        self._familiarity = 1.0
        self._doubt_s = self._safe_mps = self._survived_mps = 0.0

    def decide(self, time_s: float, latent: Floats, odometry: Odometry) -> Decision:
        if not (np.isfinite(latent).all() and np.isfinite(odometry).all()):
            self._time_s = -math.inf
            return Decision(STOP, "bad_input")
        if self._phase is Phase.UNSAFE:
            return Decision(self._wanderer.act(latent[-CUES:], odometry.speed_mps), "wander")
        decision = self._decide(time_s, latent[:-CUES], latent[-CUES:], odometry)
        self._chassis.commanded(decision.action)
        return decision

    def _decide(self, time_s: float, latent: Floats, cues: Floats, odometry: Odometry) -> Decision:
        # Rounded, so that the same frames give the same actions whatever the clock's origin.
        elapsed_s, self._time_s = round(time_s - self._time_s, 4), time_s
        moved_m, move = 0.0, Move()
        if 0 < elapsed_s < MAX_GAP_S:
            move = self._chassis.observe(elapsed_s, odometry)
            if self._outlook:
                self._outlook, moved_m = carry(self._outlook, move)
        else:
            self._chassis.restart(odometry)
            self._outlook, self._doubt_s, elapsed_s = None, 0.0, 0.0

        row = self._reader.read(latent)
        recall = self._recall(latent, row, sees_road=cues[-1] > 0)
        familiar = recall.familiarity >= _UNFAMILIAR
        self._familiarity += _FAMILIARITY_GAIN * (recall.familiarity - self._familiarity)
        seen = Reading.of(row) if recall.familiarity > _SENSELESS else None
        if seen:
            self._take_in(seen, recall)
        self._doubt_s += elapsed_s * (
            -0.5 if familiar else min(3 * (_UNFAMILIAR - recall.familiarity), 1)
        )
        self._doubt_s = min(max(self._doubt_s, 0.0), 1.5 * _PATIENCE_S)
        told = Decision(STOP, "prior", recall.support, recall.familiarity, bound="unfamiliar")
        if self._outlook is None or self._doubt_s > _PATIENCE_S:
            self._outlook = self._outlook if seen else None
            self._locator.restart()
            action = Follower().act(cues, odometry.speed_mps, _PRIOR_HASTE)
            return replace(told, action=self._helm.within_grip(action, odometry))

        survived_mps, told = self._survived_mps, replace(told, rule="first_sight")
        remembered = self._locator.locate(self._outlook.road, seen, move, moved_m)
        if remembered and (tracker := self._locator.tracker):
            course, support = (
                self._practised(tracker, remembered, self._outlook),
                _survivor(tracker, odometry),
            )
            survived_mps = max(survived_mps, support.value)
            told = replace(
                told,
                rule="practised",
                support=(support, *told.support),
                station_m=tracker.station_m,
            )
        else:
            course = self._first_sight(self._outlook)
        top_mps = (
            survived_mps if self._phase is Phase.RACE else survived_mps * _BOLDNESS + _BOLD_MPS
        )
        if not familiar:  # A glimpse that makes no sense: slow down along the road last seen.
            top_mps = min(top_mps, odometry.speed_mps - 1)
        action, bound = self._helm.steer(course, max(top_mps, CRAWL_MPS), moved_m)
        bound = bound if familiar else "unfamiliar"
        return replace(told, action=action, survived_mps=survived_mps, bound=bound)

    def _recall(self, latent: Floats, row: Floats, sees_road: bool) -> Recall:
        views, config = self._memory.views, self._config
        if views is None or not sees_road:
            return Recall(0.0, 0.0, 0.0, ())
        if not config.retrieval:
            return Recall(math.exp(row[-2]), _NO_CAP_MPS, 1.0, ())
        return views.recall(latent, row, config.neighbours, config.caution)

    def _take_in(self, seen: Reading, recall: Recall) -> None:
        if self._outlook is None:
            self._outlook, (self._safe_mps, self._survived_mps) = seen, recall[:2]
            self._helm.restart()
            self._locator.restart()
            return
        self._outlook = fuse(self._outlook, seen)
        self._safe_mps += _RECALL_GAIN * (recall.safe_mps - self._safe_mps)
        self._survived_mps += _RECALL_GAIN * (recall.survived_mps - self._survived_mps)

    def _first_sight(self, seen: Reading) -> Course:
        """The less sure the reading, or the stranger the views of late, the more is held back."""
        config, ones = self._config, np.ones(len(seen.spread_m))
        pace = min(config.pace * _PACES.get(self._phase, 1.0), 1.0)
        pace /= 1 + _BLIND_PACE_PER_M * max(seen.spread_m[_BLIND_NODE] - _USUAL_SPREAD_M, 0)
        pace *= 1 - _STRANGE_PACE * max(_USUAL_FAMILIARITY - max(self._familiarity, _UNFAMILIAR), 0)
        doubt_m = np.minimum(_SPREAD_MARGIN * seen.spread_m, _MOST_MARGIN_M)
        caps_mps, safe_mps = (
            ones * _NO_CAP_MPS,
            self._safe_mps * math.sqrt(pace * self._chassis.grip),
        )
        caps_mps[SAFE_NODE - 1 : SAFE_NODE + 1] = max(safe_mps, CRAWL_MPS)
        margin_m = config.width_m / 2 + config.clearance_m + doubt_m
        return Course(seen.road, margin_m, ones * max(pace, _LEAST_PACE), caps_mps)

    def _practised(self, tracker: Tracker, road: Road, seen: Reading) -> Course:
        place = tracker.place
        nodes = place.nodes(tracker.station_m, len(road.middle))
        caps_mps = np.full(len(nodes), _NO_CAP_MPS)
        caps_mps[-5:] = _BLIND_MPS
        margin_m = self._config.width_m / 2 + place.clearance_m[nodes]
        # Where memory and sight differ, the car keeps to the road that both agree on.
        near = np.arange(len(seen.spread_m))
        gaps_m = np.abs(edge_gaps_m(road, seen.road))
        gaps_m /= 1 + (seen.spread_m / _HEEDED_SPREAD_M) ** 2 + (near / _HEEDED_NODES) ** 4
        margin_m[near] += np.maximum(gaps_m - _USUAL_SPREAD_M, 0)
        # Each metre of doubt about the place costs a hundredth of the pace.
        pace = place.pace[nodes] * max(1 - tracker.station_sd_m / 100, 0.7)
        return Course(road, margin_m, pace, caps_mps)


def _survivor(tracker: Tracker, odometry: Odometry) -> Support:
    """The fastest clean pass through the place that the next command is for."""
    place = tracker.place
    node = place.nodes(tracker.station_m + NODE_M + 0.2 * odometry.speed_mps, 1)[0]
    episode, step = place.survivors[node].tolist()
    return Support(episode, step, False, 0.0, float(place.survived_mps[node]), 0.0)
