"""The client's controller, with a timeout on every call and errors that say what failed."""

import json
import socket
from typing import Any

import websocket

from l2r_planner.core.config import L2rConfig
from l2r_planner.core.errors import SimulatorError
from l2r_planner.sim.arrival.client import client


class _Line:
    """Stands between the controller and its websocket."""

    def __init__(self, config: L2rConfig) -> None:
        self._where = f"Arrival's control port {config.host}:{config.control_port}"
        self._timeout_s, self._asked = config.timeout_s, ""
        try:
            # A socket of our own, so that no proxy in the environment is asked.
            address = socket.gethostbyname(config.host), config.control_port
            plain = socket.create_connection(address, config.timeout_s)
            self.address, self.own_address = address[0], str(plain.getsockname()[0])
            self._socket = websocket.create_connection(
                f"ws://{config.host}:{config.control_port}", config.timeout_s, socket=plain
            )
        except (OSError, ValueError, websocket.WebSocketException) as error:
            raise SimulatorError(
                f"cannot reach {self._where}: {error}; start Arrival or `l2r-planner serve`, "
                "or set l2r.host"
            ) from error

    def send(self, text: str) -> None:
        request = json.loads(text)
        self._asked = f"{request['method']} {request['params'].get('sensor_name', '')}".strip()
        self._guarded(self._socket.send, text)

    def recv(self) -> str:
        text = self._guarded(self._socket.recv)
        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or "result" not in answer:
            cause = answer.get("error") if isinstance(answer, dict) else text or "it hung up"
            raise SimulatorError(f"{self._where} refused {self._asked}: {str(cause)[:300]}")
        return str(json.dumps(answer))

    def close(self) -> None:
        self._socket.close(timeout=0.2)

    def _guarded(self, call: Any, *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except websocket.WebSocketTimeoutException as error:
            raise SimulatorError(
                f"{self._where} did not answer {self._asked} in {self._timeout_s:g} s"
            ) from error
        except (OSError, websocket.WebSocketException) as error:
            raise SimulatorError(f"{self._where} was lost in {self._asked}: {error}") from error


def connect(config: L2rConfig) -> Any:
    """An `l2r.env.SimulatorController`. Its `conn` is the caller's to close."""
    controller = client().env.SimulatorController(
        config.host, str(config.control_port), quiet=True, auto_connect=False
    )
    controller.conn = _Line(config)
    return controller
