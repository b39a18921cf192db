"""The racing planner's per-frame decision, the same in-process and in the planner node."""

import math
from dataclasses import replace

import numpy as np

from l2r_planner.core.config import RacingConfig
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.road import NODE_M, Reading
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import (
    CUES,
    MAX_GAP_S,
    STOP,
    Action,
    Decision,
    Floats,
    Odometry,
    Option,
    Support,
)
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.memory.search import UNFAMILIAR
from l2r_planner.memory.views import Recall
from l2r_planner.perception.inference import RoadReader
from l2r_planner.planning.chassis import Chassis, Move
from l2r_planner.planning.courses import CRAWL_MPS, NO_CAP_MPS, first_sight, practised, within_sight
from l2r_planner.planning.helm import Course, Helm
from l2r_planner.planning.locator import Locator
from l2r_planner.planning.outlook import carry, fuse
from l2r_planner.planning.prior import Follower, Wanderer
from l2r_planner.planning.tracker import Tracker

_SENSELESS = 0.2  # A view that is less familiar than this is not read at all.
_PATIENCE_S = 0.45
_PRIOR_HASTE, _PRIOR_TOP_MPS = 0.7, 10.0
_BOLDNESS, _BOLD_MPS = 1.12, 2.0  # How far past what it has survived the car may go, to learn.
_PACES = {Phase.EXPLORE: 1.06, Phase.PRACTICE: 0.85}  # A lap to be mapped must have no fault.
_RECALL_GAIN, _FAMILIARITY_GAIN = 0.35, 0.15


class RacingPilot:
    """Drives one episode from one memory. Without a plan it races, and never explores."""

    def __init__(
        self, memory: RacingMemory, reader: RoadReader, config: RacingConfig, plan: Plan | None
    ) -> None:
        self._memory, self._reader, self._config = memory, reader, config
        self._phase = plan.phase if plan else Phase.RACE
        self._wanderer = Wanderer(stream("pilot", *((plan.seed, plan.number) if plan else ())))
        # In training nearly every view is new at first, and has to be driven to become known.
        self._prior = (
            Follower() if self._phase is Phase.EXPLORE else Follower(top_mps=_PRIOR_TOP_MPS)
        )
        self._chassis = Chassis(memory.car)
        self._helm = Helm(memory.car, self._chassis)
        self.locator = Locator(memory.places if config.places and self._phase.races else ())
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

    def overruled(self, action: Action) -> None:
        """The car did this, and not what was last decided."""
        self._chassis.overruled(action)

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
        seen = Reading.of(row) if recall.familiarity > _SENSELESS else None
        self._take_in(seen, recall, elapsed_s)
        told = Decision(STOP, "prior", recall.support, recall.familiarity, bound="unfamiliar")
        prior = self._prior.act(cues, odometry.speed_mps, _PRIOR_HASTE)
        if self._outlook is None or self._doubt_s > _PATIENCE_S:
            self._outlook = self._outlook if seen else None
            self.locator.restart()
            return replace(told, action=self._helm.within_grip(prior, odometry))

        remembered = self.locator.locate(self._outlook, seen, move, moved_m)
        top_mps, config = self._survived_mps, self._config
        if remembered and (tracker := self.locator.tracker):
            course = practised(tracker, remembered, self._outlook, config)
            support = (_survivor(tracker, odometry), *told.support)
            told = replace(told, rule="practised", support=support, station_m=tracker.station_m)
            if self.locator.check.is_checked(tracker.station_m):
                top_mps = max(top_mps, support[0].value)
            else:
                course = within_sight(course, self._first_sight(self._outlook, config.pace))
        else:
            pace = min(config.pace * _PACES.get(self._phase, 1.0), 1.0)
            course = self._first_sight(self._outlook, pace)
            told = replace(told, rule="first_sight")
        told, familiar = replace(told, survived_mps=top_mps), recall.familiarity >= UNFAMILIAR
        if self._phase is not Phase.RACE:
            top_mps = top_mps * _BOLDNESS + _BOLD_MPS
        if not familiar:  # It may be only a glimpse: slow down along the road last seen.
            top_mps = min(top_mps, odometry.speed_mps - 1)
        action, bound = self._helm.steer(course, max(top_mps, CRAWL_MPS), moved_m)
        rejected = [Option("the prior", *prior)]
        if bound == "survived":
            rejected.append(Option("the line's own speed", action.steer, self._helm.free_pedal))
        bound = bound if familiar else "unfamiliar"
        return replace(
            told, action=action, bound=bound, rejected=tuple(rejected), path=self._helm.path
        )

    def _first_sight(self, outlook: Reading, pace: float) -> Course:
        grip = self._chassis.grip
        return first_sight(outlook, self._config, pace, self._familiarity, self._safe_mps, grip)

    def _recall(self, latent: Floats, row: Floats, sees_road: bool) -> Recall:
        views, config = self._memory.views, self._config
        if views is None or not sees_road:
            return Recall(0.0, 0.0, 0.0, ())
        if not config.retrieval:
            return Recall(math.exp(row[-2]), NO_CAP_MPS, 1.0, ())
        return views.recall(latent, row, config.neighbours, config.caution)

    def _take_in(self, seen: Reading | None, recall: Recall, elapsed_s: float) -> None:
        self._familiarity += _FAMILIARITY_GAIN * (recall.familiarity - self._familiarity)
        strangeness = UNFAMILIAR - recall.familiarity
        self._doubt_s += elapsed_s * (min(3 * strangeness, 1) if strangeness > 0 else -0.5)
        self._doubt_s = min(max(self._doubt_s, 0.0), 1.5 * _PATIENCE_S)
        if seen is None:
            return
        if self._outlook is None:
            self._outlook, (self._safe_mps, self._survived_mps) = seen, recall[:2]
            self._helm.restart()
            self.locator.restart()
            return
        self._outlook = fuse(self._outlook, seen)
        self._safe_mps += _RECALL_GAIN * (recall.safe_mps - self._safe_mps)
        self._survived_mps += _RECALL_GAIN * (recall.survived_mps - self._survived_mps)


def _survivor(tracker: Tracker, odometry: Odometry) -> Support:
    """The fastest clean pass through the place that the next command is for."""
    place = tracker.place
    node = place.nodes(tracker.station_m + NODE_M + 0.2 * odometry.speed_mps, 1)[0]
    episode, step = place.survivors[node].tolist()
    return Support(episode, step, False, 0.0, float(place.survived_mps[node]), 0.0)
