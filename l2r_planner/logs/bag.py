"""A ROS 1 or ROS 2 bag as a log. One pass takes in all but the frames, and a second gives those."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from l2r_planner.core import pictures
from l2r_planner.core.ahead import ahead
from l2r_planner.core.config import ViewConfig
from l2r_planner.core.plan import Ending, Plan
from l2r_planner.core.progress import Progress
from l2r_planner.core.settings import validated
from l2r_planner.core.types import NS_PER_S, Mask, Pixels
from l2r_planner.logs import rostypes
from l2r_planner.logs.agreement import Agreement, agreement
from l2r_planner.logs.align import align, nearest
from l2r_planner.logs.clock import Clock
from l2r_planner.logs.containers.records import Message
from l2r_planner.logs.containers.storage import Storage
from l2r_planner.logs.log import Log, LogOptions, Optics, Role, Shot, Timeline, check_size, evenly
from l2r_planner.logs.streams import PackedMask, Stream
from l2r_planner.perception import horizon
from l2r_planner.perception.lens import Intrinsics, is_rectified

_SHOWN_EVERY, _BATCH = 2000, 24
_OWN_JOY = {"steer_axis": 0, "accel_axis": 1, "steer_sign": 1, "steer_gain": 1, "drive_sign": 1}


class BagLog(Log):
    def __init__(self, path: Path, storage: Storage, options: LogOptions, progress: Progress):
        super().__init__(path)
        self._storage, self.notes = storage, list(storage.notes)
        self._streams: dict[str, Stream] = {}
        self._scan(options.topics.get(Role.MASK, "").strip("/"), options.keeps_thoughts, progress)
        is_ros1 = any(each.channel.encoding == "ros1" for each in self._streams.values())
        self.kind = "ROS 1 bag" if is_ros1 else "ROS 2 bag"
        self.topics = [self._streams[name].topic for name in sorted(self._streams)]
        if storage.claimed not in (None, self.messages):
            self.note(f"its metadata counts {storage.claimed} messages; {self.messages} were read")
        for name, stream in self._streams.items():
            if stream.damaged:
                self.note(f"{stream.damaged} messages on {name} are of no use: {stream.cause}")

    def choices(self, role: Role) -> list[str]:
        """Leaves out a topic that only repeats another."""
        found = super().choices(role)
        for leaf in ("/applied", "/drive"):  # A vehicle's own topics only follow the gate's.
            if gated := [n for n in found if n.endswith(leaf) and self._beside(n, "decision")]:
                return gated
        twins = [("/compressed", ""), ("/labels/image_raw", "/camera/image_raw")]
        twins += [("/replayed_drive", "/command"), ("/mask", "/labels/mask")]
        return [
            name
            for name in found
            if not any(
                name.endswith(end) and name.removesuffix(end) + other in found
                for end, other in twins
                if role is Role.CAMERA or self._beside(name, "decision")
            )
        ]

    def timeline(self, options: LogOptions) -> Timeline:
        streams = {role: self._streams[name] for role, name in self.choose(options).items()}
        camera, command = streams[Role.CAMERA], streams.get(Role.COMMAND)
        check_size(self.path, len(camera))
        clock, (topic, kind, _) = Clock(camera.times), (command or camera).channel
        is_own = kind == rostypes.JOY and topic.endswith(("/applied", "/drive", "/command"))
        is_own = is_own and bool(self._beside(topic, "decision"))
        line = align(
            clock,
            streams,
            replace(options, controls=options.controls.model_copy(update=_OWN_JOY))
            if is_own
            else options,
            is_own,
        )
        line.camera = self._intrinsics(camera)
        if is_own:
            self._add_records(line, clock, topic, options.shifts_s.get(Role.COMMAND, 0.0))
        if not clock.is_stamped:
            line.notes.append("the camera has no stamps of use; the times of logging stand in")
        if options.rate_hz:
            line.stamps_ns = evenly(np.arange(len(camera)), options.rate_hz)
        return line

    def shots(self, options: LogOptions) -> Iterator[Shot]:
        chosen = self.choose(options)
        camera, masks = self._streams[chosen[Role.CAMERA]], {}
        if Role.MASK in chosen:
            stream = self._streams[chosen[Role.MASK]]
            rows = nearest(Clock(camera.times), stream, options.shifts_s.get(Role.MASK, 0.0))
            masks = {at: stream.items[row] for at, row in rows.items()}
        optics = Optics.of(self._intrinsics(camera))
        found = (
            each
            for each in self._storage.read(self.note)
            if isinstance(each, Message) and each.channel == camera.channel
        )
        for at, message in zip(range(len(camera)), found, strict=False):
            mask = partial(_mask, masks[at], message, optics) if at in masks else None
            yield Shot(partial(_frame, message), mask)

    def records(self, options: LogOptions, leaf: str) -> list[tuple[int, Any]]:
        """What one of our own topics holds, each with its time on the camera's clock."""
        if not any(name.endswith("/decision") for name in self._streams):
            return []
        chosen = self.choose(options)
        stream = self._beside(chosen.get(Role.COMMAND, ""), leaf)
        if not (stream and stream.items):
            return []
        clock = Clock(self._streams[chosen[Role.CAMERA]].times)
        at_ns = clock.read(stream.times, options.shifts_s.get(Role.COMMAND, 0.0))
        return list(zip(at_ns.tolist(), stream.items, strict=True))

    def agreements(self, options: LogOptions) -> dict[str, Agreement]:
        """Of each command topic with the odometry, if there is just one; it needs no camera."""
        if len(found := self.choices(Role.ODOMETRY)) != 1:
            return {}
        odometry, told = self._streams[found[0]], {}
        clock = Clock(odometry.times)
        for name in self.choices(Role.COMMAND):
            streams = dict.fromkeys((Role.CAMERA, Role.ODOMETRY), odometry)
            line = align(clock, streams | {Role.COMMAND: self._streams[name]}, options)
            told[name] = agreement(line.times_s, line.actions, line.odometry, options.controls)
        return told

    def _scan(self, mask_topic: str, thoughts: bool, progress: Progress) -> None:
        place, first_ns, last_ns = 0, 2**64, 0
        for record in ahead(self._storage.read(self.note), _BATCH):
            channel = record.channel if isinstance(record, Message) else record
            stream = self._streams.get(channel.topic)
            if stream is None or (stream.channel != channel and not stream.count):
                is_mask = channel.topic.strip("/") == mask_topic
                stream = self._streams[channel.topic] = Stream(channel, is_mask, thoughts)
            if not isinstance(record, Message):
                continue
            if stream.channel == channel:
                stream.add(place, record)
            else:
                stream.count += 1
                self.note(f"{channel.topic} also has {channel.type} messages, which were not used")
            place += 1
            first_ns, last_ns = min(first_ns, record.logged_ns), max(last_ns, record.logged_ns)
            if place % _SHOWN_EVERY == 0:
                progress("Messages", place, max(self._storage.claimed or 0, place))
        self.duration_s = max(last_ns - first_ns, 0) / NS_PER_S

    def _beside(self, topic: str, leaf: str) -> Stream | None:
        return self._streams.get(f"{topic.rpartition('/')[0]}/{leaf}")

    def _intrinsics(self, camera: Stream) -> Intrinsics | None:
        info = self._beside(camera.channel.topic.removesuffix("/compressed"), "camera_info")
        if not (info and info.channel.type == rostypes.CAMERA_INFO and len(info)):
            return None
        return Intrinsics.of(info.items[0], is_rectified(camera.channel.topic))

    def _add_records(self, line: Timeline, clock: Clock, topic: str, shift_s: float) -> None:
        """What our own graph told of its episodes."""
        tickets = {plan.pop("ticket", None): plan for _, plan in self._items(topic, "plan")}
        for at, record in self._items(topic, "episode", clock, shift_s):
            if record.get("end") in list(Ending):
                line.endings[at] = Ending(record["end"])
            if plan := tickets.pop(record.get("ticket"), None):
                line.plans[at] = validated(Plan, plan)
        for at, (number, _) in self._items(topic, "latent", clock, shift_s):
            if number is not None:
                line.generations[at] = number

    def _items(
        self, topic: str, leaf: str, clock: Clock | None = None, shift_s: float = 0.0
    ) -> list[tuple[int, Any]]:
        """Of the topic beside `topic`; with a clock, each with its frame."""
        if not ((stream := self._beside(topic, leaf)) and stream.items):
            return []
        rows = nearest(clock, stream, shift_s) if clock else dict(enumerate(range(len(stream))))
        return [(at, copy(stream.items[row])) for at, row in sorted(rows.items())]


def _frame(message: Message) -> Pixels:
    image = rostypes.decode(message)
    if message.channel.type == rostypes.IMAGE:
        return pictures.frame_from_raw(image)
    return pictures.frame_from_compressed(image.data, image.format)


def _mask(packed: PackedMask, frame: Message, optics: Optics | None) -> Mask:
    """The racing planner's own masks have rows that crowd at the horizon."""
    mask = packed.unpacked()
    if mask.shape != (horizon.ROWS, horizon.COLUMNS):
        return mask
    view = ViewConfig(horizon=optics.horizon) if optics else ViewConfig()
    rows, columns = _frame(frame).shape[:2]
    lowest = view.horizon + 1.08 * horizon.ROWS_PX[-1] * columns / horizon.COLUMNS / rows
    return horizon.lay_on_frame(mask, view.model_copy(update={"bottom": lowest}), rows, columns)
