"""Finds the car on a practised circuit from an unknown start, and notices when it is not there."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from l2r_planner.core.road import NODE_M, Reading, Road
from l2r_planner.memory.places import MAX_TRAIL_NODES, Place
from l2r_planner.planning.chassis import Move
from l2r_planner.planning.tracker import Tracker

_SEARCH_EVERY_NODES = 5
_LOST_MISFIT = 1.5
_PROBATION_M = 20.0


class Locator:
    """Keeps the trail of the road behind the car, and seeks it in each remembered lap."""

    def __init__(self, places: Sequence[Place]) -> None:
        self._places = places
        self.restart()

    def restart(self) -> None:
        self.tracker: Tracker | None = None
        self._trail: deque[tuple[float, float]] = deque(maxlen=MAX_TRAIL_NODES)
        self._yaw_rad = self._unlaid_m = self._last_rad = self._tracked_m = 0.0
        self._laid = 0

    def locate(
        self, outlook: Road, seen: Reading | None, move: Move, moved_m: float
    ) -> Road | None:
        """The remembered road ahead, in the car's plane; None unless the car is sure of it."""
        if not self._places:
            return None
        self._yaw_rad += move.yaw_rad
        heading_rad = self._yaw_rad + float(np.angle(outlook.middle[1] - outlook.middle[0]))
        due = self._lay_trail(heading_rad, float(outlook.half_width_m[1]), moved_m)
        if self.tracker is None:
            self.tracker, self._tracked_m = self._search(outlook) if due else None, 0.0
            return None
        road = self.tracker.follow(move, seen)
        self._tracked_m += moved_m
        if self.tracker.misfit > _LOST_MISFIT:
            self.tracker = None
        return road if self.tracker and self._tracked_m > _PROBATION_M else None

    def _lay_trail(self, heading_rad: float, half_width_m: float, moved_m: float) -> bool:
        """Adds a node for each that was passed, and tells whether it is time to search."""
        self._unlaid_m += moved_m
        before = self._laid // _SEARCH_EVERY_NODES
        while self._unlaid_m >= NODE_M:
            self._unlaid_m -= NODE_M
            back = (heading_rad - self._last_rad) * self._unlaid_m / moved_m
            self._trail.append((heading_rad - back, half_width_m))
            self._laid += 1
        self._last_rad = heading_rad
        return self._laid // _SEARCH_EVERY_NODES > before

    def _search(self, outlook: Road) -> Tracker | None:
        trail = np.array(self._trail).T
        found = [(place, fix) for place in self._places if (fix := place.find(*trail))]
        if len(found) != 1:
            return None
        place, fix = found[0]
        station_m = (fix.station_m - NODE_M + self._unlaid_m) % place.length_m
        return Tracker(place, fix._replace(station_m=station_m), outlook)
