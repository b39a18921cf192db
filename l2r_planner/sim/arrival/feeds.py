"""The client's receivers, kept alive through bad packets, with the time that each good one came.

A receiver is a thread that reads its socket for ever. A feed takes that socket's place.
"""

import math
import socket
import threading
import time
from abc import ABC, abstractmethod
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import zmq

from l2r_planner.core.config import L2rConfig
from l2r_planner.core.errors import SimulatorError
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.client import client
from l2r_planner.sim.camera import Camera

_POLL_S = 0.1
_BLANK_RANGE = 4
_MOVING_MPS = 0.5
_FROZEN_M, _MASK_FROZEN_M = 0.2, 50.0  # Along a straight, a mask hardly changes.
_M_PER_DEG = 111_000


class Sample(NamedTuple):
    time_s: float
    """On the steady clock."""
    value: Any


class Feed(ABC):
    """`newest` is the last good sample."""

    _receiver: Any
    _socket: Any

    def __init__(self, name: str) -> None:
        self.name, self.period_s = name, 0.0
        self.newest = Sample(-math.inf, None)
        self._problem = Sample(-math.inf, "")
        self._handed_s: float | None = None
        self._news, self._closing = threading.Condition(), False

    def after(self, time_s: float, until_s: float) -> Sample:
        """The newest sample, once there is one from `time_s` on."""
        began_s = time.monotonic()
        with self._news:
            if self._news.wait_for(lambda: self.newest.time_s >= time_s, until_s - began_s):
                return self.newest
        seen = self._problem.value if self._problem.time_s > self.newest.time_s else "nothing"
        raise SimulatorError(f"{self.name} sent {seen} for {time.monotonic() - began_s:.1f} s")

    def close(self) -> None:
        self._closing = True
        self._receiver.thread.join()
        self._socket.close()

    def recv(self, _: int) -> bytes:
        """Called by the receiver, which has by now unpacked the packet before."""
        if self._handed_s is not None:
            self._take(self._handed_s)
        while not self._closing:
            if (packet := self._read()) is None:
                continue
            if problem := self._malformed(packet):
                self._drop(problem)
            else:
                self._handed_s = time.monotonic()
                return packet
        raise SystemExit  # The one way to end its thread without a traceback.

    def _take(self, time_s: float) -> None:
        value = self._unpacked()
        if problem := self._unusable(value):
            return self._drop(problem)
        with self._news:
            self.period_s += 0.2 * (min(time_s - self.newest.time_s, _POLL_S) - self.period_s)
            self.newest = Sample(time_s, value)
            self._news.notify_all()

    def _drop(self, problem: str) -> None:
        self._problem = Sample(time.monotonic(), f"only {problem}")

    @abstractmethod
    def _read(self) -> bytes | None: ...

    @abstractmethod
    def _malformed(self, packet: bytes) -> str | None: ...

    @abstractmethod
    def _unpacked(self) -> Any: ...

    @abstractmethod
    def _unusable(self, value: Any) -> str | None: ...


class PoseFeed(Feed):
    def __init__(self, config: L2rConfig, address: str) -> None:
        super().__init__(f"Arrival's pose sensor (UDP to {address}:{config.pose_port})")
        try:
            # The client would share the port with another, and each would get some of the poses.
            with closing(socket.socket(socket.AF_INET, socket.SOCK_DGRAM)) as probe:
                probe.bind((address, config.pose_port))
            self._receiver = client().core.PoseInterface(address, config.pose_port)
        except OSError as error:
            raise SimulatorError(
                f"cannot listen for poses on {address}:{config.pose_port}: {error.strerror}; "
                "stop the other Learn-to-Race agent on this host"
            ) from error
        self._socket, self._receiver.sock = self._receiver.sock, self
        self._socket.settimeout(_POLL_S)
        self._receiver.start()

    def recvfrom(self, size: int) -> tuple[bytes, None]:
        return self.recv(size), None

    def _read(self) -> bytes | None:
        try:
            return bytes(self._socket.recv(4096))
        except TimeoutError:
            return None

    def _malformed(self, packet: bytes) -> str | None:
        fits = len(packet) == wire.POSE.size
        return None if fits else f"packets of {len(packet)} bytes, not {wire.POSE.size},"

    def _unpacked(self) -> Any:
        return self._receiver.get_data()

    def _unusable(self, value: Any) -> str | None:
        if not np.isfinite(value).all() or not value[wire.LONGITUDE : wire.HEIGHT].any():
            return "poses that are not finite or have no place"
        frozen = abs(value[wire.FORWARD]) > _MOVING_MPS and np.array_equal(value, self.newest.value)
        return "a frozen pose" if frozen else None


class CameraFeed(Feed):
    """A picture is frozen if it stays the same while the pose moves."""

    def __init__(self, settings: Any, camera: Camera, poses: Feed) -> None:
        """`settings` is an `l2r.core.CameraConfig`."""
        super().__init__(f"Arrival's {settings.name} ({settings.sim_addr})")
        self._shape, self._poses = (camera.rows, camera.columns, 3), poses
        self._frozen_m = _MASK_FROZEN_M if settings.Format.startswith("Segm") else _FROZEN_M
        self._glimpse: Any = None
        self._taken_at = np.zeros(2)
        self._socket = zmq.Context.instance().socket(zmq.SUB)
        for option, value in ((zmq.SUBSCRIBE, b""), (zmq.CONFLATE, 1), (zmq.LINGER, 0)):
            self._socket.setsockopt(option, value)
        self._socket.connect(settings.sim_addr)
        self._receiver = client().core.CameraInterface(settings, socket=self)
        self._receiver.start()

    def _read(self) -> bytes | None:
        return bytes(self._socket.recv()) if self._socket.poll(1000 * _POLL_S) else None

    def _malformed(self, packet: bytes) -> str | None:
        fits = len(packet) == wire.FRAME_HEADER.size + math.prod(self._shape)
        if fits and wire.FRAME_HEADER.unpack_from(packet)[1:5] == (*self._shape, 0):
            return None
        return f"frames that are not {self._shape[1]} x {self._shape[0]} in 8-bit colour"

    def _unpacked(self) -> Any:
        return self._receiver.img

    def _unusable(self, value: Any) -> str | None:
        glimpse, pose = value[::5, ::5].copy(), self._poses.newest.value
        if np.ptp(glimpse[..., 1]) < _BLANK_RANGE:
            return "blank frames"
        if pose is None:
            return None
        place_m = pose[wire.LONGITUDE : wire.HEIGHT] * _M_PER_DEG
        if not np.array_equal(glimpse, self._glimpse):
            self._glimpse, self._taken_at = glimpse, place_m
        return "a frozen frame" if math.dist(place_m, self._taken_at) > self._frozen_m else None
