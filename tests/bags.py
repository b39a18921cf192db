"""Bags as other people's tools write them: the `rosbags` library's, not our writer."""

import dataclasses
from contextlib import contextmanager

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype

from l2r_planner.logs import rostypes
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.opening import open_log
from l2r_planner.logs.steps import Steps

START_S = 1_700_000_000


def blank(store, kind):
    def value(node, detail):
        if node is Nodetype.NAME:
            return blank(store, detail)
        if node is Nodetype.BASE:
            return "" if detail[0] == "string" else 0
        return np.zeros(detail[1], detail[0][1][0])

    message = store.types[kind]
    return message(**{name: value(*field) for name, field in store.fielddefs[kind][1]})


class Bag:
    def __init__(self, writer, encoding):
        self.writer, self.store, self.connections = writer, rostypes.typestore(encoding), {}
        self.serialize = getattr(self.store, f"serialize_{encoding}")

    def add(self, topic, kind, logged_s, stamp_s=None, **fields):
        """A field's path has __ for its dots. The stamp is the log time unless it is given."""
        message = blank(self.store, kind)
        if "header" in {field.name for field in dataclasses.fields(message)}:
            stamp = divmod(nanoseconds(logged_s if stamp_s is None else stamp_s), 10**9)
            message.header.stamp.sec, message.header.stamp.nanosec = stamp
        for path, value in fields.items():
            *parents, last = path.split("__")
            target = message
            for parent in parents:
                target = getattr(target, parent)
            setattr(target, last, value)
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        self.writer.write(
            self.connections[topic], nanoseconds(logged_s), self.serialize(message, kind)
        )

    def frame(self, logged_s, stamp_s=None, shade=0, topic="/camera", pixels=None, encoding="rgb8"):
        pixels = np.full((6, 8, 3), shade % 256, np.uint8) if pixels is None else pixels
        shape = {"height": len(pixels), "width": pixels.shape[1], "step": pixels[0].nbytes}
        self.add(
            topic,
            rostypes.IMAGE,
            logged_s,
            stamp_s,
            encoding=encoding,
            data=pixels.ravel(),
            **shape,
        )

    def joy(self, logged_s, stamp_s=None, axes=(0, 0), topic="/joy"):
        self.add(topic, rostypes.JOY, logged_s, stamp_s, axes=np.array(axes, np.float32))

    def odometry(self, logged_s, stamp_s=None, speed=5.0, yaw=0.0, x=0.0):
        fields = {"twist__twist__linear__x": speed, "twist__twist__angular__z": yaw}
        self.add("/odom", rostypes.ODOMETRY, logged_s, stamp_s, pose__pose__position__x=x, **fields)


def nanoseconds(seconds):
    return round(seconds * 10**4) * 10**5


@contextmanager
def new_bag(path, storage="mcap", compression=None):
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 4000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(
            path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
        )
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    with writer:
        yield Bag(writer, "ros1" if storage == "ros1" else "cdr")


def read(path, **options):
    """The steps, and their account."""
    options = LogOptions(**options)
    with open_log(path, options) as log:
        steps = Steps(log, options, thorough=True)
        found = list(steps)
    assert steps.kept + steps.thinned + steps.skipped.total() == len(steps)
    return found, steps
