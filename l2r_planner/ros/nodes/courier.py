"""On a car whose trainer is on another host: takes in its generations, while the car stands."""

import time

from diagnostic_msgs.msg import DiagnosticArray

from l2r_planner.core.errors import RunError
from l2r_planner.ros import names, qos
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.parcels import Receiver
from l2r_planner.ros.records import GateRecord, GenerationRecord, pack, unpack
from l2r_planner.store.exports import check_export, receive
from l2r_planner.vehicle.gate import State

_LOOK_S, _RETRY_S = 0.1, 10.0


class CourierNode(GraphNode):
    usual_job = "car"

    def __init__(self) -> None:
        super().__init__("courier")
        check_export(self.run)
        self._receiver = Receiver(self, self.run.trained().path.read_bytes())
        self._stands, self._retry_s = False, 0.0
        self._generations = self.create_publisher(DiagnosticArray, names.GENERATION, qos.LATCHED)
        self.listen(DiagnosticArray, names.GATE, self._on_gate, qos.LATCHED)
        self.every(_LOOK_S, self._deliver)
        self.every(_RETRY_S, self._look_for_trainer)
        self._announce()

    def _on_gate(self, message: DiagnosticArray) -> None:
        self._stands = unpack(GateRecord, message).state is not State.DRIVING

    def _look_for_trainer(self) -> None:
        if not self.count_publishers(self.resolve_topic_name(names.GENERATION_OFFER)):
            self.warn("the remote trainer is not there, so what is driven now is not kept")

    def _deliver(self) -> None:
        parcel = self._receiver.parcel
        if parcel and self._stands and self.is_active and time.monotonic() > self._retry_s:
            try:
                receive(self.run, parcel)
            except RunError as error:
                self._retry_s = time.monotonic() + _RETRY_S
                return self.warn(f"a generation was not taken in: {error}")
            self._receiver.parcel = None
            self._announce()

    def _announce(self) -> None:
        generation = self.run.trained()
        self.report(generation=generation.number)
        record = GenerationRecord(number=generation.number, path=generation.path)
        self._generations.publish(pack(record, self.now_ns()))
