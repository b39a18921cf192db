"""The topics that the trainer puts episodes together from."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from l2r_planner.core.types import Odometry
from l2r_planner.perception.view import fitted_mask, view_image, view_mask
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import StepRecord, unpack
from l2r_planner.ros.steps import Part, StepAssembler

_LATE_PARTS_S = 2.0


class StepInputs:
    """Calls `changed` whenever `steps` may have."""

    def __init__(self, node: GraphNode, changed: Callable[[], None]) -> None:
        self._node, self._changed, self._heard_s = node, changed, 0.0
        self.steps, view = StepAssembler(node.options.on_a_car), node.run.config.view
        self._hear(names.MASK, "mask", lambda m: fitted_mask(messages.mask_from_msg(m), view))
        if not node.options.on_a_car:
            node.tap_odometry(self._on_odometry, qos.RECORD.depth)
            self._hear(
                names.LABELLED_MASK, "label", lambda m: view_mask(messages.mask_from_msg(m), view)
            )
            self._hear(
                names.LABELLED_IMAGE,
                "image",
                lambda m: view_image(messages.frame_from_msg(m), view),
            )
        node.state["ready"] = not node.options.on_a_car
        node.listen(DiagnosticArray, names.EPISODE, self._on_step, qos.RECORD)
        node.every(_LATE_PARTS_S / 4, self._watch)

    def _hear(self, topic: str, part: Part, convert: Callable[[Image], Any]) -> None:
        def heard(message: Image) -> None:
            self.steps.add_part(part, messages.stamp_of(message), convert(message))
            if not self._node.state["ready"]:
                self._node.tell_gate(ready=self._node.hears_inputs)
            self._changed()

        self._node.listen(Image, topic, heard, qos.RECORD)

    def _on_odometry(self, stamp_ns: int, odometry: Odometry) -> None:
        self.steps.add_part("odometry", stamp_ns, self._node.scale.enlarged(odometry))
        self._changed()

    def _on_step(self, message: DiagnosticArray) -> None:
        self.steps.add_step(messages.stamp_of(message), unpack(StepRecord, message))
        self._heard_s = time.monotonic()
        if self.steps.open_ticket == self._node.state["recorded"] is not None:
            self._node.report(recorded=None)  # A simulator that was given up has come back.
        self._changed()

    def _watch(self) -> None:
        """An episode also ends when its last parts never come, or its source has gone."""
        options = self._node.options
        wait_s = _LATE_PARTS_S if self.steps.ending or options.on_a_car else options.patience_s
        if time.monotonic() - self._heard_s > wait_s:
            self.steps.close()
            self._changed()
