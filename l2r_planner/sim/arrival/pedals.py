"""Sends actions through the client, and holds the car still whenever none are coming."""

import math
import threading
import time
from contextlib import suppress

from l2r_planner.core.config import L2rConfig
from l2r_planner.core.types import STOP, Action
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.client import client
from l2r_planner.sim.arrival.feeds import Feed
from l2r_planner.sim.car import MAX_ACCEL_MPS2, MAX_BRAKE_MPS2, MAX_STEER_RAD

STALE_S = 0.5
"""An action lasts no longer than this."""
STILL_MPS = 0.2
_RESEND_S, _EASING_S = 0.04, 0.15
_BLIND_BRAKING_MPS2, _LONGEST_STOP_S = 9.0, 10.0


class Pedals:
    """Arrival keeps the last action for ever, and its brake reverses a car that has stopped."""

    def __init__(self, config: L2rConfig, poses: Feed) -> None:
        self._sender = client().core.ActionInterface(config.host, config.action_port)
        self._poses, self._most_steer = poses, config.max_steer / MAX_STEER_RAD
        self._wish, self._until_s = STOP, -math.inf
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self._thread.start()

    def apply(self, action: Action) -> Action:
        """The action as it was sent."""
        with self._lock:
            self._wish, self._until_s = action, time.monotonic() + STALE_S
            return self._send(action)

    def hold(self) -> None:
        with self._lock:
            self._until_s = min(self._until_s, time.monotonic())
            self._send(STOP)

    def close(self) -> None:
        """Returns when the car is still, and leaves it with no pedal pressed."""
        self.hold()
        until_s = time.monotonic() + _LONGEST_STOP_S
        try:
            while abs(self._speed_mps()) > STILL_MPS and time.monotonic() < until_s:
                time.sleep(_RESEND_S)
        finally:
            self._closing.set()
            self._thread.join()
            self._send(Action(0.0, 0.0))
            self._sender.sock.close()

    def _keep(self) -> None:
        while not self._closing.wait(_RESEND_S):
            with self._lock:
                self._send(self._wish if time.monotonic() < self._until_s else STOP)

    def _speed_mps(self) -> float:
        """With no fresh pose, what braking since the last action should have left of it."""
        seen_s, pose = self._poses.newest
        speed, now_s = 0.0 if pose is None else float(pose[wire.FORWARD]), time.monotonic()
        if now_s - seen_s < _EASING_S:
            return speed
        braked_s = max(now_s - max(seen_s, self._until_s), 0)
        return max(speed - _BLIND_BRAKING_MPS2 * braked_s, 0.0)

    def _send(self, action: Action) -> Action:
        steer, accel = max(-self._most_steer, min(self._most_steer, action.steer)), action.accel
        if (
            accel < 0
        ):  # No more than brings the car to rest, which for one that rolls back is a push.
            to_rest = -self._speed_mps() / _EASING_S
            accel = min(
                max(accel, to_rest / (MAX_ACCEL_MPS2 if to_rest > 0 else MAX_BRAKE_MPS2)), 1
            )
        with suppress(OSError):  # A network that is down shows as silence from the sensors.
            self._sender.act([steer * MAX_STEER_RAD, accel])
        return Action(steer, accel)
