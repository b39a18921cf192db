"""How soon each of a car's nodes is active when it is started alone, and its memory then.

The worst of the starts also shows how long Fast DDS may take to find a node that has just ended.
"""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray

from l2r_planner.benchmarks.jobs import Row
from l2r_planner.ros import names, qos
from l2r_planner.ros.context import ros_context
from l2r_planner.ros.environment import simulation_variables
from l2r_planner.ros.options import node_parameters, resolve
from l2r_planner.ros.processes import NodeProcesses, parameter_arguments, resident_mb
from l2r_planner.ros.records import unpack
from l2r_planner.ros.transport import transport_variables
from l2r_planner.store.run import Run
from l2r_planner.vehicle.roll import HealthRecord

_STARTS = 5


def starts(run: Run) -> Iterator[Row]:
    os.environ |= simulation_variables() | transport_variables()
    with ros_context([]), TemporaryDirectory(prefix="l2r-planner-") as folder:
        options, run = resolve({"job": "car", "run": str(run.path), "black_box": folder})
        arguments = parameter_arguments(node_parameters(options, run), Path(folder))
        listener, active = rclpy.create_node("listener", namespace=names.NAMESPACE), set[int]()

        def heard(message: Any) -> None:
            record = unpack(HealthRecord, message)
            active.update([record.pid] * record.active)

        listener.create_subscription(DiagnosticArray, names.HEALTH, heard, qos.RECORD)

        def start(name: str) -> tuple[float, float]:
            started_s = time.monotonic()
            with closing(NodeProcesses([name], arguments, Path(folder))) as nodes:
                while nodes.children[name].pid not in active:
                    nodes.check()
                    rclpy.spin_once(listener, timeout_sec=0.01)
                return time.monotonic() - started_s, resident_mb(nodes.children[name].pid)

        for name in options.nodes:
            spans_s, sizes_mb = zip(*(start(name) for _ in range(_STARTS)), strict=True)
            yield {
                "what": name,
                "ready_s": min(spans_s),
                "worst_s": max(spans_s),
                "mb": max(sizes_mb),
            }
        listener.destroy_node()
