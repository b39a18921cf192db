"""Checks the commands, the odometry and the picture's motion against each other.

Where two agree, the third is named. Speeds are the vehicle's own, and times are steady seconds.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import median, median_high

from l2r_planner.core.types import Odometry
from l2r_planner.perception.motion import Motion
from l2r_planner.vehicle.gate import Trouble
from l2r_planner.vehicle.governor import Command
from l2r_planner.vehicle.history import History
from l2r_planner.vehicle.options import GateOptions, VehicleOptions
from l2r_planner.vehicle.speed_bounds import (
    LAG_S,
    MOVING_MPS,
    TOLERANCE,
    Levels,
    PedalModel,
    SpeedEnvelope,
)
from l2r_planner.vehicle.turns import TurnCheck

PEDAL_LIMIT = 1.25
"""The pedal is held back where the car could be at this many times the cap."""
_OVERSPEED, _LIMITED, _MOST_SCALE = 1.3, 1.12, 1.8
_FRESH_S, _STUCK_S, _ROLLING_MPS = 0.45, 1.5, 0.1
_TRACKABLE_HEIGHTS = 4.0  # Past this step between frames, the ground is easily mismatched.
_MEDIAN_FRAMES = 1.5  # How far the median of the last three spans between frames lies back.


class MotionMonitor:
    """`height_m` is the camera's, if the run knows it."""

    def __init__(self, options: GateOptions, vehicle: VehicleOptions, height_m: float | None):
        self._options, self._has_odometry, self._height_m = options, vehicle.has_odometry, height_m
        self._envelope, self._turns = SpeedEnvelope(), TurnCheck(height_m is not None)
        has_pedal = vehicle.has_odometry and not vehicle.takes_speed
        self.pedal = PedalModel(vehicle, height_m) if has_pedal else None
        self._speeds, self._grounds = History(), History()
        self._moving_mps = min(MOVING_MPS, options.top_mps / 2)
        self._still_s = self._repeated_s = self._peak_mps = 0.0
        self._finest_mps, self._changed_s, self._last_mps = math.inf, 0.0, 0.0
        self._frame_span_s, self._frame_s = 0.0, -math.inf
        self._is_driving = self._is_still = False
        self._turning: Trouble | None = None
        self._doubts_s: dict[str, float] = defaultdict(float)
        self._distrusted = ""
        self.trouble: Trouble | None = None

    def add_odometry(self, now_s: float, odometry: Odometry) -> None:
        self._speeds.add(now_s, odometry.speed_mps)
        self._turns.odometry.add(now_s, odometry.yaw_rate_rps)
        if change_mps := abs(odometry.speed_mps - self._last_mps):
            self._finest_mps, self._changed_s = min(self._finest_mps, change_mps), now_s
        self._last_mps, self._peak_mps = odometry.speed_mps, max(self._peak_mps, odometry.speed_mps)

    def add_motion(self, now_s: float, motion: Motion) -> None:
        """A run of bad frames is timed from its first, so that one alone counts for nothing."""
        self._frame_s, self._is_still = now_s, motion.is_still
        moves = self._least_mps(now_s) > self._moving_mps
        self._still_s = (self._still_s + motion.span_s) * (motion.is_still and moves)
        self._repeated_s = (self._repeated_s + motion.span_s) * (motion.is_repeated and moves)
        self._frame_span_s = motion.span_s
        if motion.heights_per_s is not None:
            self._grounds.add(now_s, motion.heights_per_s)
        if motion.yaw_rate_rps is None:
            self._turns.picture.clear()
        else:
            self._turns.picture.add(now_s - motion.span_s / 2, motion.yaw_rate_rps)
        self._turning = self._turns.trouble(now_s - motion.span_s / 2)

    def start(self, now_s: float) -> None:
        """The planner begins to drive."""
        self._is_driving, self._distrusted = True, ""
        self._envelope.high_mps = self._peak_mps = self.levels(now_s).odometry or 0.0
        if self.pedal:
            self.pedal.start()

    def stop(self) -> None:
        self._is_driving = False

    def advance(self, now_s: float, span_s: float, sent: Command) -> None:
        """`sent` is what the vehicle was given for the last `span_s`."""
        self._envelope.advance(now_s, span_s, sent.speed_mps)
        self._turns.steering.add(now_s, sent.action.steer)
        if self.pedal:
            self.pedal.advance(now_s, span_s, sent.action.accel)
            if self._is_driving:
                picture_s = self._frame_s - _MEDIAN_FRAMES * self._frame_span_s
                self.pedal.correct(self.levels(now_s), picture_s, self._is_limited(self.pedal))
        found = dict(self._disagreements(now_s))
        # Doubt fades more slowly than it grows, so that a source which flickers is caught too.
        for check in {*found, *self._doubts_s}:
            doubt_s = self._doubts_s[check] + (span_s if check in found else -span_s / 2)
            self._doubts_s[check] = max(min(doubt_s, 2 * self._options.disagree_s), 0.0)
        proven = (found[each] for each in found if self._doubts_s[each] >= self._options.disagree_s)
        self.trouble = self._plain_trouble(now_s) or next(proven, None)
        if self.trouble and self._is_driving:
            self._distrusted = self.trouble.reason

    def levels(self, now_s: float) -> Levels:
        """Without a sensor that has been named in a fault."""
        speeds, grounds = self._speeds.since(now_s - LAG_S), self._grounds.since(now_s - _FRESH_S)
        trusts_odometry = self._distrusted not in ("odometry_disagrees", "overspeed")
        trusts_picture = not self._distrusted.endswith(("frames", "camera_disagrees"))
        ground = median_high(grounds[:3]) if grounds else None  # One frame may be a duplicate.
        return Levels(
            speeds[0] if speeds and trusts_odometry else None, ground if trusts_picture else None
        )

    def speed_mps(self, now_s: float) -> float:
        """What a stop has to brake away. A throttle alone says little, so half is assumed."""
        if not self.pedal:
            return self._envelope.low_mps / 2
        if self._is_driving:
            return self.pedal.high_mps
        return 0.0 if self._is_still else self.levels(now_s).odometry or 0.0

    def sees_motion(self, now_s: float) -> bool:
        """On ground that cannot be tracked noise looks like motion, so odometry knows better."""
        is_telling = self.levels(now_s).picture is not None or not self._has_odometry
        return now_s - self._frame_s < _FRESH_S and not self._is_still and is_telling

    def rolls_forward(self, now_s: float) -> bool:
        """By both sensors, as odometry may be stuck or have no sign."""
        odometry, picture = self.levels(now_s)
        return (odometry or 0.0) > _ROLLING_MPS and (picture or 0.0) > 0 and not self._is_still

    def not_ready(self, now_s: float) -> Trouble | None:
        """What a pedal gives is counted from a standstill, so such a car starts only from one."""
        speed_mps = abs(self.levels(now_s).odometry or 0.0)
        if now_s - self._frame_s > _FRESH_S + self._options.disagree_s:
            return Trouble("stale_camera", "the picture's motion is not known yet")
        if self.pedal and (speed_mps > MOVING_MPS or self.sees_motion(now_s)):
            return Trouble("moving", "the car must stand first, by its odometry and its picture")
        return None

    def _least_mps(self, now_s: float) -> float:
        """How fast the car has been for as long as any frame could take to show it."""
        lag_s = LAG_S + self._options.disagree_s / 3
        if not self._has_odometry:
            return self._envelope.low_mps
        return min(map(abs, self._speeds.since(now_s - lag_s)), default=0.0)

    def _is_limited(self, pedal: PedalModel) -> bool:
        return pedal.high_mps > _LIMITED * self._options.top_mps

    def _plain_trouble(self, now_s: float) -> Trouble | None:
        """What needs no more time to be sure of."""
        cap_mps, speeds = self._options.top_mps, self._speeds.since(now_s - LAG_S)[:3]
        if self._options.mode != "shadow" and speeds and median(speeds) > _OVERSPEED * cap_mps:
            told = f"the odometry says {median(speeds):.3g} m/s, and the cap is {cap_mps:g}"
            return Trouble("overspeed", told)
        least_s = max(self._options.disagree_s, 1.5 * self._frame_span_s)
        if self._repeated_s > least_s:
            return Trouble("late_frames", "the camera sends pictures of the last seconds again")
        if self._still_s <= least_s:
            return None
        if not self._has_odometry:
            return Trouble("frozen_frames", "the picture stands while the car is told to drive")
        high_mps = self.pedal.high_mps if self.pedal else self._envelope.high_mps
        if self._is_driving and high_mps > self._moving_mps:
            told = "the picture stands, or is late, while the commands and the odometry move"
            return Trouble("frozen_frames", told)
        return Trouble("odometry_disagrees", "it says that the car moves, and the picture stands")

    def _disagreements(self, now_s: float) -> Iterator[tuple[str, Trouble]]:
        """By the name of the check."""
        odometry, picture = self.levels(now_s)
        if not self._is_driving or odometry is None:
            return
        if self._turning:
            yield "turn", self._turning
        picture_mps = picture * self._height_m if picture and self._height_m else None
        if self.pedal:
            is_low, is_high = self._against_pedal(self.pedal, odometry, picture, picture_mps)
        else:
            is_low, is_high = self._against_speed(now_s, odometry)
        if is_low and self._is_still and odometry < self._moving_mps:
            told = "it is told to drive, and both the odometry and the picture stand"
            yield "slow", Trouble("vehicle_disagrees", told)
        elif is_low or is_high:
            agrees = picture_mps and 1 / 1.15 < odometry / picture_mps < 1.15
            side = "slow" if is_low else "fast"
            told = f"{odometry:.2f} m/s is too {side} for the commands"
            if agrees and now_s - self._changed_s < _STUCK_S:
                yield side, Trouble("vehicle_disagrees", f"by both sensors, {told}")
            else:
                hint = "; if it is right, set vehicle.accel_mps2" * bool(self.pedal)
                yield side, Trouble("odometry_disagrees", told + hint)
        elif picture_mps and self._is_picture_faster(now_s):
            told = (
                f"the picture moves at {picture_mps:.2f} m/s, and the odometry says {odometry:.2f}"
            )
            high_mps = self.pedal.high_mps if self.pedal else self._envelope.high_mps
            is_odometry = high_mps > TOLERANCE * odometry
            reason = "odometry_disagrees" if is_odometry else "camera_disagrees"
            yield "picture", Trouble(reason, told + "; is it at view.height_m?" * (not is_odometry))

    def _is_picture_faster(self, now_s: float) -> bool:
        """In three frames running. A slow one proves nothing, as on a glossy floor."""
        grounds = self._grounds.since(now_s - _FRESH_S)[:3]
        most_mps = TOLERANCE * max(self._speeds.since(now_s - _FRESH_S - LAG_S)) + MOVING_MPS
        if len(grounds) < 3 or min(grounds) * self._frame_span_s > _TRACKABLE_HEIGHTS:
            return False
        return min(grounds) * (self._height_m or 0.0) > most_mps

    def _against_speed(self, now_s: float, odometry_mps: float) -> tuple[bool, bool]:
        """Whether the odometry is too low, and too high, for the speeds that were asked."""
        low_mps, high_mps = self._envelope.low_mps, self._envelope.high_mps
        # A vehicle at its own limit, or with a coarse encoder, also repeats its reading.
        is_stuck = now_s - self._changed_s > _STUCK_S and odometry_mps < 0.98 * self._peak_mps
        slack_mps = 0.05 + self._finest_mps
        return (
            odometry_mps < low_mps / TOLERANCE - MOVING_MPS / 2
            or (is_stuck and odometry_mps < low_mps - slack_mps),
            odometry_mps > high_mps * TOLERANCE + MOVING_MPS
            or (is_stuck and odometry_mps > high_mps + slack_mps),
        )

    def _against_pedal(
        self, pedal: PedalModel, odometry: float, picture: float | None, picture_mps: float | None
    ) -> tuple[bool, bool]:
        """Likewise for the pedal that was given."""
        scaled_mps = max(odometry, 0.0) * min(pedal.odometry_scale, _MOST_SCALE)
        is_held = pedal.lagged_mps > _LIMITED * self._options.top_mps
        is_low = is_held and pedal.lagged_mps > (1.22 if picture else 1.6) * scaled_mps
        is_low |= bool(picture) and pedal.lagged_mps > 2 * scaled_mps + 1.0
        is_high = bool(picture) and odometry > TOLERANCE * pedal.high_mps + 2 * MOVING_MPS
        is_seen = (picture_mps or 0.0) * TOLERANCE > odometry
        return is_low, (is_high or pedal.odometry_excess > _MOST_SCALE) and not is_seen
