"""Whether a person allows the planner to drive, from all that is said on the enable topic."""

import math
from collections.abc import Collection, Hashable


class EnableSwitch:
    """False wins, and a press counts only if it follows a release that the gate has seen.

    A simulation has no person, so there only another publisher's false calls for a new press.
    """

    def __init__(self, heartbeat_s: float, has_person: bool) -> None:
        self._heartbeat_s, self._has_person = heartbeat_s, has_person
        self._against: set[Hashable] = set()
        """The publishers whose last word was false."""
        self._is_shared = False
        self.reset()

    def reset(self) -> None:
        """As if no press had ever been heard."""
        self._true_s, self._is_true, self._is_released = -math.inf, False, False
        self._awaited = "not_pressed" * self._has_person

    def hear(self, enabled: bool, now_s: float, sender: Hashable = None, senders: int = 1) -> None:
        """`sender` is None where rclpy does not tell a topic's `senders` apart."""
        is_after_gap, self._is_true = now_s - self._true_s > self._heartbeat_s, enabled
        if not enabled:
            self._against.add(sender)
            self._is_released, self._is_shared = True, senders > 1
            if self._has_person or self._is_shared:
                self._awaited = "not_pressed"
            return
        # Among unnamed publishers, a true right after a true may be one that never let go.
        is_own_press = sender in self._against and (sender is not None or not self._is_shared)
        self._against.discard(sender)
        if self._is_released and not self._against and (is_own_press or is_after_gap):
            self._awaited, self._is_released = "", False
        elif is_after_gap and not self._against:
            self.demand_press()
        self._true_s = now_s

    def keep_only(self, senders: Collection[Hashable]) -> None:
        """Forget those that have gone. A stop that one of them asked for lasts until a press."""
        self._against &= {None, *senders}

    def demand_press(self, reason: str = "not_pressed") -> None:
        if self._has_person and self._is_true:
            self._awaited, self._is_released = reason, False

    def refusal(self, now_s: float) -> tuple[str, str] | None:
        """Why the planner may not drive: a reason, and its detail."""
        is_held = now_s - self._true_s <= self._heartbeat_s
        if self._against:
            if is_held and self._is_shared:
                return "enable_conflict", "one publisher of enable says true, and another false"
            return "not_enabled", ""
        if self._true_s == -math.inf:
            return "not_enabled", ""
        if not is_held:
            return "stale_heartbeat", f"no new enable for {self._heartbeat_s:g} s"
        return (self._awaited, "release enable, and give it again") if self._awaited else None
