"""Puts every stream of a bag on the camera's clock.

A stamp says when something happened, and the log time only when it was heard. But a stamp may be
zero, missing or from another clock, and simulation time may run at any rate and be set back.
"""

import numpy as np

from l2r_planner.core.types import MAX_GAP_S, NS_PER_S, Ints, Mask

_PLACE, _LOGGED, _STAMP = range(3)
_AFTER_RESET_NS = 10 * NS_PER_S
_SAME_CLOCK_NS = 2 * NS_PER_S
_LATENCY_S, _STEADY_S = 0.18, 0.15


class Clock:
    """From the `Stream.times` of the camera."""

    def __init__(self, times: Ints) -> None:
        logged, stamps = times[:, _LOGGED], times[:, _STAMP]
        # Where the log time itself was set back, only the order in the file tells what came when.
        self._by = _LOGGED if (np.diff(logged) > -MAX_GAP_S * NS_PER_S).all() else _PLACE
        self._heard = np.maximum.accumulate(times[:, self._by])
        stamped = stamps != 0
        stamped[0] |= len(stamps) > 1 and 0 < stamps[1] < _SAME_CLOCK_NS  # A simulation's start.
        self.is_stamped = stamped.mean() > 0.5 and (
            len(stamps) < 2 or np.count_nonzero(np.diff(stamps)) > (len(stamps) - 1) / 4
        )
        own = logged
        if self.is_stamped:
            # A frame without a stamp is taken to have been as late as the last one that had one.
            last = np.maximum.accumulate(
                np.where(stamped, np.arange(len(stamps)), stamped.argmax())
            )
            own = logged + (stamps - logged)[last]
        falls = -np.diff(own, prepend=own[0])
        self.resets: Mask = falls > MAX_GAP_S * NS_PER_S
        self._own, self._shifts = own, np.cumsum(self.resets * (falls + _AFTER_RESET_NS))
        self.stamps_ns: Ints = np.maximum.accumulate(own + self._shifts)
        self.repeats: Mask = np.diff(self.stamps_ns, prepend=self.stamps_ns[0] - 1) == 0
        spans = np.diff(logged)
        rates = np.diff(own)[spans > 0] / spans[spans > 0]
        self._logged, self._rate = logged, float(np.median(rates)) if len(rates) else 1.0

    def offset_s(self, times: Ints) -> float:
        """What another stream's stamps lack to fit when it was logged; 0 if latency explains it."""
        gaps_s = (self._by_log(times)[0] - self._by_stamp(times))[times[:, _STAMP] != 0] / NS_PER_S
        if not len(gaps_s):
            return 0.0
        low_s, usual_s, high_s = np.percentile(gaps_s, [25, 50, 75])
        return float(usual_s) if abs(usual_s) > _LATENCY_S and high_s - low_s < _STEADY_S else 0.0

    def read(self, times: Ints, shift_s: float = 0.0) -> Ints:
        """The camera's time for each message of another stream."""
        # A message without a stamp must be as far off as those with one, to share their shift.
        shifts_s = shift_s - (times[:, _STAMP] == 0) * self.offset_s(times)
        return self._by_stamp(times) + np.rint(shifts_s * NS_PER_S).astype(np.int64)

    def _by_log(self, times: Ints) -> tuple[Ints, Ints, Ints]:
        """With the frames that were logged before and after each message."""
        heard = times[:, self._by]
        after = np.searchsorted(self._heard, heard, "right").clip(0, len(self._heard) - 1)
        before = np.where(self._heard[after] > heard, after - 1, after).clip(0)
        is_set_back = times[:, _LOGGED] < self._logged[before] - MAX_GAP_S * NS_PER_S
        before = np.where(self.resets[after] & is_set_back, after, before)
        # Between two frames time is shared out evenly; outside them it runs at its usual rate.
        since = self._rate * (times[:, _LOGGED] - self._logged[before])
        at = self.stamps_ns[before] + since.astype(np.int64)
        between = (before < after) & ~self.resets[after]
        share = (heard - self._heard[before]) / np.maximum(
            self._heard[after] - self._heard[before], 1
        )
        gained = (share * (self.stamps_ns[after] - self.stamps_ns[before])).astype(np.int64)
        return np.where(between, self.stamps_ns[before] + gained, at), before, after

    def _by_stamp(self, times: Ints) -> Ints:
        """By the log's time where a stamp is of no use."""
        (at, before, after), stamps = self._by_log(times), times[:, _STAMP]
        if not self.is_stamped or (len(stamps) > 1 and not np.ptp(stamps)):
            return at
        guess = at
        for near in (after, before):
            fits = np.abs(stamps - self._own[near]) < _SAME_CLOCK_NS
            fits |= np.abs(stamps + self._shifts[near] - guess) < _SAME_CLOCK_NS
            is_set = (stamps != 0) | ((self._own[near] == 0) & (np.arange(len(stamps)) == 0))
            at = np.where(fits & is_set, stamps + self._shifts[near], at)
        return at
