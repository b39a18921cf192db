"""Serves the labelling page, to this host and its own page alone."""

import json
import sys
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any, cast, get_args
from urllib.parse import unquote, urlsplit

import cv2

from l2r_planner.core import pictures
from l2r_planner.core.errors import ConfigError, DatasetError, MessageError, PlannerError
from l2r_planner.core.types import Pixels
from l2r_planner.labelling.desk import Desk, StaleLabelError, version
from l2r_planner.logs.labels import Frame
from l2r_planner.logs.marks import Kind
from l2r_planner.logs.recording import png

HOST = "127.0.0.1"
MAX_BODY_BYTES = 5 * 10**6
_POLL_S = 0.05
_KINDS = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_FILES = {path.name: path for path in Path(__file__).parent.glob("page.*")}
_POLICY = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"
_Answer = tuple[str, bytes]


class LabelServer(ThreadingHTTPServer):
    request_queue_size = 64  # A browser asks for many thumbnails at once.

    def __init__(self, desk: Desk, port: int) -> None:
        """Port 0 is the last one if that is free, as an open page may hold unsaved drawings."""
        self.desk = desk
        try:
            super().__init__((HOST, port or desk.worklist.port), _Handler)
        except OSError as error:
            if port or not desk.worklist.port:
                raise ConfigError(f"cannot serve on port {port}: {error.strerror}") from error
            super().__init__((HOST, 0), _Handler)
        desk.worklist.port = self.server_port
        self.url = f"http://{HOST}:{self.server_port}/"

    @contextmanager
    def serving(self) -> Iterator[None]:
        """In another thread, so that Ctrl-C cuts no request short. It closes the desk too."""
        with self, closing(self.desk):
            Thread(target=self.serve_forever, args=(_POLL_S,), daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser hangs up on pictures that it no longer needs."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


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
            with self.server.desk.turn:
                kind, data = self._route([self.command, *map(unquote, parts)], body)
        except PlannerError as error:
            status, (kind, data) = _status(error), _json({"error": str(error)})
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_PUT = do_POST = do_DELETE = _answer

    def _route(self, request: list[str], body: bytes) -> _Answer:
        desk, replaces = self.server.desk, self.headers.get("If-Match")
        if desk.is_closed:
            raise ConfigError("`l2r-planner label` has stopped; start it again")
        if self.headers.get("X-Dataset", desk.identity) != desk.identity:
            raise ConfigError("this port now serves another dataset; label this one on it again")
        match request:
            case ["GET", name] if page := _FILES.get(name or "page.html"):
                return f"{_KINDS[page.suffix]}; charset=utf-8", page.read_bytes()
            case ["GET", "frames", name]:
                return _jpeg(desk.picture(name))
            case ["GET", "thumbnails", name]:
                return _jpeg(desk.thumbnail(name))
            case ["GET", "masks", name]:
                label = desk.label(name)
                return _json({"version": version(label), "png": b64encode(label).decode()})
            case ["GET", "guesses", name]:
                guess = desk.guess(name)
                return _json({"png": "" if guess is None else b64encode(png(guess)).decode()})
            case ["GET", "times", number] if number.isdecimal():
                times_s = desk.step(int(number), 0).recording.table.times_s
                return _json({"times_s": times_s.round(2).tolist()})
            case ["GET", "steps", number, row, "picture"] if number.isdecimal() and row.isdecimal():
                return _picture(desk.step(int(number), int(row)))
            case ["PUT", "masks", name]:
                desk.draw(name, pictures.decoded(body, cv2.IMREAD_GRAYSCALE) > 127, replaces)
            case ["DELETE", "masks", name]:
                desk.draw(name, None, replaces)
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


def _status(error: PlannerError) -> HTTPStatus:
    """The page gives up a request that is bad, and tries the others again."""
    if isinstance(error, StaleLabelError):
        return HTTPStatus.PRECONDITION_FAILED
    is_bad = isinstance(error, DatasetError | MessageError)
    return HTTPStatus.BAD_REQUEST if is_bad else HTTPStatus.SERVICE_UNAVAILABLE


def _jpeg(picture: Pixels) -> _Answer:
    return "image/jpeg", pictures.jpeg(picture)


def _json(document: dict[str, Any]) -> _Answer:
    return "application/json", json.dumps(document).encode()


def _picture(frame: Frame) -> _Answer:
    recording, row = frame
    if recording.has_frames:
        return _jpeg(recording.frame(row))
    return "image/png", png(recording.mask(row))
