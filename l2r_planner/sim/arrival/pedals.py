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
from l2r_planner.sim.car import GRIP_MPS2, MAX_ACCEL_MPS2, MAX_BRAKE_MPS2, MAX_STEER_RAD

STALE_S = 0.5
"""An action lasts no longer than this."""
_STILL_MPS = 0.1
_RESEND_S, _EASING_S = 0.04, 0.15
_LONGEST_STOP_S = 10.0


class Pedals:
    """Arrival keeps the last action for ever, and its brake reverses a car that has stopped."""

    def __init__(self, config: L2rConfig, poses: Feed) -> None:
        self._sender = client().core.ActionInterface(config.host, config.action_port)
        self._poses, self._most_steer = poses, config.max_steer / MAX_STEER_RAD
        self._wish, self._until_s = STOP, -math.inf
        self._speed_mps = self._braking_mps2 = self._sent_s = 0.0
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
            self._until_s = -math.inf
            self._send(STOP)

    def stop(self) -> None:
        """As `hold`, but returns only when the car is still."""
        self.hold()
        until_s = time.monotonic() + _LONGEST_STOP_S
        while abs(self._speed_mps) > _STILL_MPS and time.monotonic() < until_s:
            time.sleep(_RESEND_S)

    def close(self) -> None:
        """Leaves the car still, with no pedal pressed."""
        try:
            self.stop()
        finally:
            self._closing.set()
            self._thread.join()
            self._send(Action(0.0, 0.0))
            self._sender.sock.close()

    def _keep(self) -> None:
        while not self._closing.wait(_RESEND_S):
            with self._lock:
                self._send(self._wish if time.monotonic() < self._until_s else STOP)

    def _send(self, action: Action) -> Action:
        """With no fresh pose there is no throttle, and the speed is reckoned from the braking."""
        now_s, (seen_s, pose) = time.monotonic(), self._poses.newest
        accel = action.accel
        if now_s - seen_s < _EASING_S:
            self._speed_mps = float(pose[wire.FORWARD])
        else:
            braked_mps = self._braking_mps2 * (now_s - self._sent_s)
            self._speed_mps, accel = max(self._speed_mps - braked_mps, 0.0), min(accel, 0.0)
        if accel < 0:  # No more than brings the car to rest: a push, for one that rolls back.
            to_rest = -self._speed_mps / _EASING_S
            to_rest /= MAX_ACCEL_MPS2 if to_rest > 0 else MAX_BRAKE_MPS2
            accel = min(max(accel, to_rest), 1.0)
        self._sent_s, self._braking_mps2 = now_s, min(max(-accel, 0) * MAX_BRAKE_MPS2, GRIP_MPS2)
        steer = max(-self._most_steer, min(self._most_steer, action.steer))
        with suppress(OSError):  # A network that is down shows as silence from the sensors.
            self._sender.act([steer * MAX_STEER_RAD, accel])
        return Action(steer, accel)
