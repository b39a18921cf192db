"""What each stored step teaches: the road that followed its view, and a safe speed for it."""

from dataclasses import dataclass

import numpy as np

from l2r_planner.core.config import Config
from l2r_planner.core.episode import Episode
from l2r_planner.core.road import NODE_M, SEEN_NODES, Road
from l2r_planner.core.types import STEP_S, Floats, Points
from l2r_planner.learning.survey import Survey, survey
from l2r_planner.memory.car_model import CarModel
from l2r_planner.memory.views import SAFE_NODE
from l2r_planner.planning.line import Start, braking_speeds, racing_line

SURVIVAL_S = 3.5
"""A step was survived if no crash came this soon after it."""
TOP_MPS = 70.0
_CRASH_SHARE = 0.7  # Of the speed at a crash: what would have been safe there.
_WINDOW_NODES = 32
_SETTLING_M = 8  # The camera never saw the road beside the start.


@dataclass(frozen=True)
class Hindsight:
    """One row for each step of an episode. NaN is unknown."""

    survey: Survey | None
    middle: Points
    """(steps, nodes), in the car's plane."""
    half_width_m: Floats
    safe_mps: Floats
    """The most, `SAFE_NODE` nodes ahead, from which the car could have met all that came."""
    survived_mps: Floats
    """The car's speed, or 0 shortly before a crash."""
    ideal_s: float
    """How long the same road takes at the limit, from the same start."""


def look_back(episode: Episode, outlines: Floats, car: CarModel, config: Config) -> Hindsight:
    speeds, crashed = episode.odometry[:, 0], episode.failed
    survived = speeds.copy()
    if crashed:
        survived[-round(SURVIVAL_S / STEP_S) :] = 0
    found = survey(
        outlines, episode.odometry, car.sideways_mps(episode), episode.spans_s, config.view
    )
    if found is None:
        unknown = np.full((len(episode), SEEN_NODES), np.nan, np.float32)
        return Hindsight(None, unknown + 0j, unknown, unknown[:, 0], survived, 0.0)

    ahead_m = found.station_m[:, None] + NODE_M * np.arange(SEEN_NODES)
    ahead_m[found.station_m < _SETTLING_M] = np.nan
    middle = np.interp(ahead_m, found.nodes_m, found.road.middle, right=np.nan)
    middle = (middle - found.places[:, None]) * np.exp(-1j * found.yaws_rad)[:, None]
    half_m = np.interp(ahead_m, found.nodes_m, found.road.half_width_m, right=np.nan)

    bends = _line_bends(found.road, config.racing.width_m / 2 + config.racing.clearance_m)
    # What lay past the end of a recording is unknown, so keep the speeds that do not depend on it.
    ends_mps = [_CRASH_SHARE * speeds[-1]] * 2 if crashed else [10.0, TOP_MPS]
    slow, fast = (_limit_mps(bends, end_mps, car) for end_mps in ends_mps)
    safe = np.where(fast < 1.02 * slow, slow, np.nan)
    safe = np.interp(ahead_m[:, SAFE_NODE], found.nodes_m[:-1], safe, right=safe[-1])
    times_s = _times_s(_limit_mps(bends, TOP_MPS, car), float(speeds[0]), car)
    return Hindsight(
        found,
        middle.astype(np.complex64),
        half_m.astype(np.float32),
        safe.astype(np.float32),
        survived,
        float(np.interp(found.station_m[-1], found.nodes_m, times_s)),
    )


def _line_bends(road: Road, margin_m: float) -> Floats:
    """The curvature of the racing line, found a window at a time."""
    room_m, start = np.maximum(road.half_width_m - margin_m, 0.1), Start(0, road.headings[0], 0, 0)
    bends = np.zeros(len(room_m) - 1)
    for at in range(0, len(bends) - 1, _WINDOW_NODES):
        part = slice(at, at + 2 * _WINDOW_NODES)
        window, zeros = Road(road.middle[part], road.half_width_m[part]), 0 * room_m[part]
        line = racing_line(window, room_m[part], start, zeros, zeros + 1, rounds=3)
        bends[at : at + len(line.bends)] = line.bends
        if len(line.bends) > _WINDOW_NODES:
            before, _, after = line.points[_WINDOW_NODES - 1 : _WINDOW_NODES + 2]
            start = Start(line.offsets_m[_WINDOW_NODES], float(np.angle(after - before)), 0, 0)
    return bends


def _limit_mps(bends: Floats, end_mps: float, car: CarModel) -> Floats:
    ones = np.ones(len(bends))
    caps = np.append(ones[1:] * TOP_MPS, max(end_mps, 1.0))
    return braking_speeds(bends, ones * NODE_M, ones * car.usable_grip_mps2, caps, car.drag_per_m)


def _times_s(limits_mps: Floats, speed_mps: float, car: CarModel) -> Floats:
    spans_s = [0.0]
    for limit_mps in limits_mps.tolist():
        push = min(car.motor_mps2, car.power_w_per_kg / max(speed_mps, 1))
        reached = max(speed_mps**2 + 2 * NODE_M * (push - car.drag_per_m * speed_mps**2), 1) ** 0.5
        spans_s.append(2 * NODE_M / (speed_mps + min(reached, limit_mps)))
        speed_mps = min(reached, limit_mps)
    return np.cumsum(spans_s)
