"""Finds the car on a practised circuit from an unknown start, and notices when it is not there."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from l2r_planner.core.road import NODE_M, Reading, Road
from l2r_planner.memory.places import MAX_TRAIL_NODES, Place
from l2r_planner.planning.chassis import Move
from l2r_planner.planning.layout_check import LayoutCheck
from l2r_planner.planning.tracker import Tracker

_SEARCH_EVERY_NODES = 5
_LOST_MISFIT = 1.5
_PROBATION_M = 20.0


class Locator:
    """Keeps the trail of the road behind the car, and seeks it in each remembered lap."""

    def __init__(self, places: Sequence[Place]) -> None:
        self._places = places
        self.checks = [LayoutCheck(place) for place in places]
        self._current = 0
        self.restart()

    def restart(self) -> None:
        self.tracker: Tracker | None = None
        self._trail: deque[tuple[float, float]] = deque(maxlen=MAX_TRAIL_NODES)
        self._yaw_rad = self._unlaid_m = self._last_rad = self._tracked_m = 0.0
        self._laid = 0

    @property
    def check(self) -> LayoutCheck:
        """Of the lap on which the car was last found."""
        return self.checks[self._current]

    def locate(
        self, ahead: Reading, seen: Reading | None, move: Move, moved_m: float
    ) -> Road | None:
        """The remembered road ahead, in the car's plane; None if that is unsure or has changed.

        `ahead` is all recent views put together, and `seen` is this one alone.
        """
        if not self._places:
            return None
        outlook = ahead.road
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
        if self.tracker is None or self._tracked_m <= _PROBATION_M:
            return None
        self.check.compare_view(self.tracker.station_m, road, ahead)
        self.check.compare_distance(self.tracker.slip_m)
        return None if self.check.is_changed(self.tracker.station_m) else road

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
        found = [(n, fix) for n, place in enumerate(self._places) if (fix := place.find(*trail))]
        if not found:
            return None
        # Layouts of one circuit share most of their road, and the last one driven is the likeliest.
        self._current, fix = found[-1]
        place = self._places[self._current]
        self.check.compare_trail(fix, *trail)
        station_m = (fix.station_m - NODE_M + self._unlaid_m) % place.length_m
        return Tracker(place, fix._replace(station_m=station_m), outlook)
