"""Which parts of a remembered lap this drive has found to be as they were, and which changed.

The camera tells the road's shape for some 50 m, and a practised car needs three times that to
brake. So it may outrun its sight only on road that it has already passed in the same drive.
"""

import numpy as np

from l2r_planner.core.road import NODE_M, Reading, Road
from l2r_planner.core.types import Floats
from l2r_planner.memory.places import Fix, Place
from l2r_planner.planning.tracker import HORIZON_NODES, edge_gaps_m, edges_in_view

_COMPARED = slice(2, 14)
_SLACK_M, _SLACK_PER_RAD_M, _CHANGED_SPREADS = 0.5, 1.5, 3.0
_MOST_SLIP_M = 12.0
_PASSED_NODES = np.arange(-8, 2)  # Back to where the car was found, and further than any step.


class LayoutCheck:
    """Each node is unchecked at first. One that has changed stays so for the whole drive."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._tracked, self._trailed, self._changed = np.zeros((3, len(place)), bool)

    def is_changed(self, station_m: float) -> bool:
        """Whether any of the road that the car plans over from here has changed."""
        return bool(self._changed[self._place.nodes(station_m, HORIZON_NODES)].any())

    def is_checked(self, station_m: float) -> bool:
        """Whether the car has already passed all of that road."""
        nodes = self._place.nodes(station_m, HORIZON_NODES)
        return bool((self._tracked[nodes] | self._trailed[nodes]).all())

    def compare_view(self, station_m: float, remembered: Road, seen: Reading) -> None:
        narrower_m = remembered.half_width_m[: len(seen.spread_m)] - seen.road.half_width_m
        gaps_m = np.abs(edge_gaps_m(remembered, seen.road))
        gaps_m += np.logical_and(*edges_in_view(remembered, len(gaps_m))) * narrower_m.clip(0)
        # Round a bend the reader is further off than it expects to be.
        turned_rad = np.maximum.accumulate(np.abs(remembered.headings[: len(gaps_m)]))
        spread_m = seen.spread_m + _SLACK_M + _SLACK_PER_RAD_M * turned_rad
        differs = gaps_m > _CHANGED_SPREADS * spread_m
        nodes = self._place.nodes(station_m, len(gaps_m))
        if differs[_COMPARED].any():
            self._changed[nodes[_COMPARED]] |= differs[_COMPARED]
            self._trailed[:] = False  # A trail is a coarse check, and may have hidden more.
        self._tracked[(nodes[0] + _PASSED_NODES) % len(self._place)] = True

    def compare_distance(self, slip_m: float) -> None:
        """If a bend comes too soon or too late, either it or one before it has moved."""
        if abs(slip_m) > _MOST_SLIP_M:
            self._tracked[:] = self._trailed[:] = False

    def compare_trail(self, fix: Fix, headings: Floats, half_widths_m: Floats) -> None:
        """Takes in the road that the car passed before it knew its place."""
        stations_m = fix.station_m + np.arange(-len(headings), 0) * NODE_M * fix.scale
        same = stations_m[~self._place.differs(stations_m, headings, half_widths_m)]
        for node in (np.floor(same / NODE_M), np.ceil(same / NODE_M)):
            self._trailed[node.astype(int) % len(self._place)] = True
