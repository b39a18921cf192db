"""`serve`: the built-in simulator behind Arrival's ports, in wall time."""

import asyncio
import json
import logging
import math
import os
import signal
import socket
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from l2r_planner.core.config import L2rConfig
from l2r_planner.core.errors import ConfigError
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.cameras import served_cameras
from l2r_planner.sim.arrival.commands import Commands, answer

POSE_PERIOD_S, FRAME_PERIOD_S = 0.01, 0.05
MAX_REQUEST_BYTES = 65_536
_LONGEST_STEP_S = 0.5  # After a longer pause, as in a debugger, the car does not leap ahead.
_log = logging.getLogger(__name__)


class Server(asyncio.DatagramProtocol):
    """Poses go to the host of the last client, whatever address it names."""

    def __init__(self, track: str, config: L2rConfig, seed: int) -> None:
        try:
            self._config, self._host = config, socket.gethostbyname(config.host)
        except (OSError, ValueError) as error:
            raise ConfigError(f"l2r.host is {config.host}, which is not known: {error}") from error
        self._cameras = served_cameras(config, self._host)
        self._commands = Commands(track, seed, self._cameras)
        self._peer, self._clients, self._time_s = "127.0.0.1", 0, time.monotonic()
        self._counts = Counter(actions=0, requests=0, malformed_actions=0, refused_requests=0)

    def run(self, ready: Callable[[], None]) -> dict[str, int]:
        """Until SIGINT or SIGTERM. Gives what it counted."""

        async def until_signalled() -> None:
            task = asyncio.create_task(self.serve(ready))
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
            await task

        with suppress(asyncio.CancelledError):
            asyncio.run(until_signalled())
        return dict(self._counts, frames=sum(each.sent for each in self._cameras.values()))

    def datagram_received(self, data: bytes, addr: Any) -> None:
        if len(data) != wire.ACTION.size:
            return self._drop("malformed_actions", f"{len(data)} bytes, not {wire.ACTION.size}")
        steering, accel_mps2, gear = wire.ACTION.unpack(data)
        if not math.isfinite(steering + accel_mps2) or not wire.NEUTRAL <= gear <= wire.PARK:
            return self._drop("malformed_actions", f"{steering}, {accel_mps2} in gear {gear}")
        self._counts["actions"] += 1
        if self._commands.driver["bADModeInput"]:
            self._catch_up()
            self._commands.stage.request(steering, accel_mps2, gear)

    async def serve(self, ready: Callable[[], None]) -> None:
        """Until it is cancelled."""
        loop, config = asyncio.get_running_loop(), self._config
        async with AsyncExitStack() as stack:
            try:
                port = config.control_port
                options: dict[str, Any] = {"max_size": MAX_REQUEST_BYTES, "close_timeout": 0.2}
                # The client reads its socket only for a reply, and would miss a ping.
                control = serve(self._talk, self._host, port, ping_interval=None, **options)
                await stack.enter_async_context(control)
                port = config.action_port
                udp, _ = await loop.create_datagram_endpoint(lambda: self, (self._host, port))
            except OSError as error:
                raise ConfigError(
                    f"cannot listen on {self._host}:{port}: {os.strerror(error.errno or 0)}; stop "
                    "the simulator that runs, or set l2r.host or the port"
                ) from error
            stack.callback(udp.close)
            for camera in self._cameras.values():
                stack.callback(camera.close)
            ready()
            await self._broadcast(udp)

    async def _broadcast(self, udp: asyncio.DatagramTransport) -> None:
        frame_due_s = time.monotonic()
        while True:
            self._catch_up()
            stage = self._commands.stage
            udp.sendto(stage.pose(), (self._peer, self._config.pose_port))
            if self._time_s >= frame_due_s:
                frame_due_s = max(frame_due_s + FRAME_PERIOD_S, self._time_s)
                for camera in self._cameras.values():
                    camera.publish(stage)
            await asyncio.sleep(max(min(POSE_PERIOD_S, frame_due_s - time.monotonic()), 0.001))

    async def _talk(self, connection: ServerConnection) -> None:
        self._peer, self._clients = connection.remote_address[0], self._clients + 1
        try:
            async for text in connection:
                self._catch_up()
                self._counts["requests"] += 1
                if "error" in (reply := answer(self._commands, text)):
                    self._drop("refused_requests", reply["error"]["message"])
                await connection.send(json.dumps(reply))
        except ConnectionClosed as closed:
            if closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG:
                self._drop("refused_requests", f"over {MAX_REQUEST_BYTES} bytes")
        finally:
            self._clients -= 1
            if not self._clients:  # A car whose agent has died must not drive on.
                self._commands.stage.request(0.0, 0.0, wire.PARK)

    def _catch_up(self) -> None:
        last_s, self._time_s = self._time_s, time.monotonic()
        self._commands.stage.advance(min(self._time_s - last_s, _LONGEST_STEP_S))

    def _drop(self, kind: str, cause: str) -> None:
        self._counts[kind] += 1
        if self._counts[kind].bit_count() == 1:  # The 1st, 2nd, 4th and so on, lest they flood.
            _log.warning("%s: %d, the last of them %r", kind, self._counts[kind], cause[:200])
