"""Serves the labelling page, to this host and its own page alone."""

import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock
from typing import Any, cast, get_args
from urllib.parse import unquote, urlsplit

import cv2

from l2r_planner.core import pictures
from l2r_planner.core.errors import ConfigError, DatasetError, PlannerError
from l2r_planner.labelling.desk import Desk
from l2r_planner.logs.labels import Frame
from l2r_planner.logs.marks import Kind
from l2r_planner.logs.recording import png

HOST = "127.0.0.1"
MAX_BODY_BYTES = 5 * 10**6
_FILES = {"": "text/html", "page.js": "text/javascript", "page.css": "text/css"}
_POLICY = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"
_Answer = tuple[str, bytes]


class LabelServer(ThreadingHTTPServer):
    def __init__(self, desk: Desk, port: int) -> None:
        self.desk, self.turn = desk, Lock()
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise ConfigError(f"cannot serve on port {port}: {error.strerror}") from error
        self.url = f"http://{HOST}:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: LabelServer
    timeout = 30

    def _answer(self) -> None:
        status, host = HTTPStatus.OK, self.headers.get("Host", "")
        # The port is free to differ, for a tunnel. Another name or origin is another site's page.
        if host.partition(":")[0] not in (HOST, "localhost") or (
            self.headers.get("Origin", f"http://{host}") != f"http://{host}"
        ):
            return self.send_error(HTTPStatus.FORBIDDEN)
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        parts, body = urlsplit(self.path).path.split("/")[1:], self.rfile.read(int(length))
        try:
            with self.server.turn:
                kind, data = self._route([self.command, *map(unquote, parts)], body)
        except PlannerError as error:
            status, (kind, data) = HTTPStatus.BAD_REQUEST, _json({"error": str(error)})
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_PUT = do_POST = do_DELETE = _answer

    def _route(self, request: list[str], body: bytes) -> _Answer:
        desk = self.server.desk
        match request:
            case ["GET", name] if name in _FILES:
                page = Path(__file__).with_name(name or "page.html")
                return f"{_FILES[name]}; charset=utf-8", page.read_bytes()
            case ["GET", "frames", name]:
                return _picture(desk.frame(name))
            case ["GET", "masks", name]:
                mask = desk.overlay(name)
                return "image/png", b"" if mask is None else png(mask)
            case ["GET", "steps", number, row, what] if number.isdecimal() and row.isdecimal():
                step = desk.step(int(number), int(row))
                time_s = step.recording.table.times_s[step.row]
                return _picture(step) if what == "picture" else _json({"time": f"{time_s:.2f}"})
            case ["PUT", "masks", name]:
                desk.draw(name, pictures.decoded(body, cv2.IMREAD_GRAYSCALE) > 127)
            case ["DELETE", "masks", name]:
                desk.draw(name, None)
            case ["PUT", "marks", kind, text] if kind in get_args(Kind):
                desk.mark(cast(Kind, kind), text)
            case ["DELETE", "marks", text]:
                desk.unmark(text)
            case ["POST", "train"]:
                desk.train()
            case _ if request != ["GET", "state"]:
                raise DatasetError("there is no such page")
        return _json(desk.state())

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is for the address."""


def _json(document: dict[str, Any]) -> _Answer:
    return "application/json", json.dumps(document).encode()


def _picture(frame: Frame) -> _Answer:
    recording, row = frame
    if recording.has_frames:
        return "image/jpeg", pictures.jpeg(recording.frame(row))
    return "image/png", png(recording.mask(row))
