"""Keeps the last seconds of every topic, and saves them as a bag at each fault or takeover."""

import shutil
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, Joy
from std_msgs.msg import Bool

from l2r_planner.core.errors import OutputError
from l2r_planner.core.types import NS_PER_S
from l2r_planner.logs import rostypes
from l2r_planner.logs.writer import BagWriter
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import GateRecord, unpack
from l2r_planner.ros.tap import Tap
from l2r_planner.ros.topics import info_beside
from l2r_planner.vehicle.gate import State

BEFORE_S, AFTER_S = 10.0, 1.0
_SORTING_S, _TIDY_S = 0.4, 0.1
_MAX_FRAME_BYTES, _SPARE_BYTES, _MAX_WAITING = 1_000_000_000, 500_000_000, 2


class Kept(NamedTuple):
    at_s: float
    logged_ns: int
    topic: str
    kind: str
    data: bytes


class BlackBoxNode(GraphNode):
    usual_job = "car"

    def __init__(self) -> None:
        super().__init__("black_box")
        self.state |= {"saved": 0, "last_bag": None, "ready": not self.options.on_a_car}
        self._folder = self.options.black_box_path
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot make {self._folder}: {error.strerror}") from error
        self._rest, self._frames, self._unsorted = deque[Kept](), deque[Kept](), deque[Kept]()
        self._used: deque[int] = deque(maxlen=256)
        self._last: dict[str, Kept] = {}
        self._due: deque[tuple[float, str]] = deque()
        self._worker, self._begun, self._ended = ThreadPoolExecutor(1), 0, 0
        self._was: State | None = None
        self._sources: dict[str, Tap] = {}
        rostypes.typestore()
        camera = self._sources["camera"] = self.tap_camera(partial(self._keep, "camera"), 10, True)
        drive = DriveMessages(self.options.vehicle.message, self.run.config.controls).kind
        kinds = {
            **dict.fromkeys((names.MASK, names.LATENT), Image),
            **dict.fromkeys((names.COMMAND, names.APPLIED, names.DRIVE, self.topics.joy), Joy),
            **dict.fromkeys((names.DECISION, names.EPISODE, names.GATE), DiagnosticArray),
            **dict.fromkeys((self.topics.drive, self.topics.manual), drive),
            self.topics.odometry: Odometry,
            names.ENABLE: Bool,
            info_beside(camera.topic): CameraInfo,
        }
        for topic in filter(None, kinds):
            keep = partial(self._keep, topic)
            self._sources[topic] = self.tap(kinds[topic], topic, keep, 100, needed=False, raw=True)
        self.listen(DiagnosticArray, names.GATE, self._on_gate, qos.LATCHED)
        self.every(_TIDY_S, self._tidy)

    def close(self) -> None:
        while self._due:
            self._save(*self._due.popleft())
        self._worker.shutdown()

    def _keep(self, source: str, data: bytes) -> None:
        tap = self._sources[source]
        kept = Kept(time.monotonic(), self.now_ns(), tap.topic, tap.kind, data)
        (self._unsorted if source == "camera" else self._rest).append(kept)
        if source == names.MASK:
            self._used.append(messages.raw_stamp(data))
            self.tell_gate(ready=self._was is not None)
        elif tap.kind == rostypes.CAMERA_INFO:  # It may come only once.
            self._last[source] = kept

    def _on_gate(self, message: DiagnosticArray) -> None:
        gate = unpack(GateRecord, message)
        is_news = self._was not in (None, gate.state) and self.is_active
        if is_news and gate.state in (State.FAULT, State.TAKEOVER):
            name = f"{datetime.now():%Y-%m-%d_%H-%M-%S.%f}"[:-3] + f"_{gate.reason}"
            self._due.append((time.monotonic(), name.replace("/", "_")))
        self._was = gate.state

    def _tidy(self) -> None:
        """Of a fast camera it keeps the frames that were used, or else about one a step."""
        now_s = time.monotonic()
        while self._unsorted and now_s - self._unsorted[0].at_s > _SORTING_S:
            frame = self._unsorted.popleft()
            gap_s = frame.at_s - self._frames[-1].at_s if self._frames else BEFORE_S
            if messages.raw_stamp(frame.data) in self._used or gap_s > 1.5 * self.scale.step_s:
                self._frames.append(frame)
        while self._due and now_s - self._due[0][0] > AFTER_S:
            self._save(*self._due.popleft())
        for ring in (self._rest, self._frames):
            while ring and now_s - ring[0].at_s > BEFORE_S + AFTER_S + _SORTING_S:
                ring.popleft()
        while self._frames and len(self._frames) * len(self._frames[-1].data) > _MAX_FRAME_BYTES:
            self._frames.popleft()

    def _save(self, at_s: float, name: str) -> None:
        if self._begun - self._ended > _MAX_WAITING:
            return self.warn(f"{name} is not saved: the disk is still busy with the bags before it")
        first_s = at_s - BEFORE_S - self.scale.step_s
        kept = sorted(k for k in (*self._rest, *self._frames, *self._unsorted) if k.at_s >= first_s)
        start_ns = self.now_ns() - round((time.monotonic() - first_s) * NS_PER_S)
        kept[:0] = [k._replace(logged_ns=start_ns) for k in self._last.values() if k.at_s < first_s]
        self._begun += 1
        self._worker.submit(self._write, self._folder / name, kept)

    def _write(self, path: Path, kept: list[Kept]) -> None:
        try:
            if shutil.disk_usage(self._folder).free < sum(len(k.data) for k in kept) + _SPARE_BYTES:
                raise OutputError("the disk is nearly full, and the run needs what is left")
            with closing(BagWriter(path)) as bag:
                for topic, kind in {each.topic: each.kind for each in kept}.items():
                    bag.add_topic(topic, kind)
                for each in kept:
                    bag.write(each.topic, each.logged_ns, each.data)
            self.state |= {"saved": self.state["saved"] + 1, "last_bag": str(path)}
            self.get_logger().info(f"saved {path}")
        except (OutputError, OSError) as error:
            self.warn(f"{path.name} is not saved: {error}")
        finally:
            self._ended += 1
