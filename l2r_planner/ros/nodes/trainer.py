"""Records episodes, and learns from them when `update_memory` is called."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry as OdometryMsg
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from l2r_planner.core.episode import Episode
from l2r_planner.core.errors import PlannerError
from l2r_planner.learning.learner import Learner
from l2r_planner.perception.view import fitted_mask, view_image, view_mask
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import GenerationRecord, StepRecord, pack, unpack
from l2r_planner.ros.steps import Part, StepAssembler

_LATE_PARTS_S = 2.0


class TrainerNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("trainer")
        self.state |= {"generation": 0, "recorded": None, "lost_steps": 0, "job": None}
        self._steps, self._heard_s = StepAssembler(), 0.0
        self._unsaved: list[Episode] = []
        self._updated: Future | None = None
        self._closing = False
        self._worker = ThreadPoolExecutor(1)
        self._wake = self.create_guard_condition(self._on_worker_done)
        self._generations = self.create_publisher(DiagnosticArray, names.GENERATION, qos.LATCHED)

        view = self.run.config.view
        self._hear(OdometryMsg, names.ODOMETRY, "odometry", messages.odometry_from_msg)
        self._hear(
            Image, names.MASK, "mask", lambda m: fitted_mask(messages.mask_from_msg(m), view)
        )
        self._hear(
            Image,
            names.LABELLED_MASK,
            "label",
            lambda m: view_mask(messages.mask_from_msg(m), view),
        )
        self._hear(
            Image,
            names.LABELLED_IMAGE,
            "image",
            lambda m: view_image(messages.frame_from_msg(m), view),
        )
        self.listen(DiagnosticArray, names.EPISODE, self._on_step, qos.RECORD)
        # In a group of its own, so that other callbacks run while a call is waiting.
        group = ReentrantCallbackGroup()
        self.create_service(Trigger, names.UPDATE_MEMORY, self._on_update, callback_group=group)
        self.create_service(Trigger, names.SETTLE_MEMORY, self._on_settle, callback_group=group)
        self.every(_LATE_PARTS_S / 4, self._watch)

        self._held = ExitStack()
        self._held.enter_context(self.run.writing(save_config=self.options.job == "train"))
        self._learner = Learner(self.run, self._on_progress)
        self._announce()

    def close(self) -> None:
        self._closing = True
        self._worker.shutdown()
        if self.options.realtime:  # In lock-step, a part of an episode is simply driven again.
            self._steps.close()
        with self._held:
            self._learner.store(self._unsaved + self._steps.episodes)

    def _hear(self, kind: type, topic: str, part: Part, convert: Callable[[Any], Any]) -> None:
        def heard(message: Any) -> None:
            self._steps.add_part(part, messages.stamp_of(message), convert(message))
            self._announce()

        self.listen(kind, topic, heard, qos.RECORD)

    def _on_step(self, message: DiagnosticArray) -> None:
        self._steps.add_step(messages.stamp_of(message), unpack(StepRecord, message))
        self._heard_s = time.monotonic()
        if self._steps.open_ticket == self.state["recorded"] is not None:
            self.report(recorded=None)  # A simulator that was given up has come back.
        self._announce()

    def _watch(self) -> None:
        """An episode also ends when its last parts never come, or its simulator has gone."""
        wait_s = _LATE_PARTS_S if self._steps.ending else self.options.patience_s
        if time.monotonic() - self._heard_s > wait_s:
            self._steps.close()
            self._announce()

    def _announce(self) -> None:
        """Between episodes: publish a new generation, and say which episode is recorded."""
        if self._steps.open_ticket is not None:
            return
        generation = self._learner.generation
        if generation and generation.number != self.state["generation"]:
            record = GenerationRecord(number=generation.number, path=generation.path)
            self._generations.publish(pack(record, self.now_ns()))
            self.report(generation=generation.number)
        if self._steps.closed_ticket != self.state["recorded"]:
            if self._steps.lost > self.state["lost_steps"]:
                self.warn(f"{self._steps.lost} steps so far came without their mask or odometry")
            self.report(recorded=self._steps.closed_ticket, lost_steps=self._steps.lost)

    async def _on_update(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        return await self._update(response, last=False)

    async def _on_settle(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        return await self._update(response, last=True)

    async def _update(self, response: Trigger.Response, last: bool) -> Trigger.Response:
        if self._steps.open_ticket is not None:
            response.message = "refused: an episode is running; call again when it has ended"
            return response
        if self._updated is not None:
            response.message = "refused: an update is running"
            return response
        self._unsaved += self._steps.episodes
        self._steps.episodes.clear()
        self._updated = Future(executor=self.executor)
        work = self._worker.submit(self._learner.update, self._unsaved, last)
        work.add_done_callback(lambda _: self._wake.trigger())
        await self._updated
        self._updated, self.state["job"] = None, None
        try:
            response.message, response.success = work.result().model_dump_json(), True
        except PlannerError as error:
            response.message = str(error)
        self._announce()
        return response

    def _on_worker_done(self) -> None:
        if self._updated is not None:
            self._updated.set_result(None)

    def _on_progress(self, job: str, done: int, total: int) -> None:
        """Runs in the worker, once an epoch."""
        if self._closing:
            raise CancelledError  # The episodes are stored, so the next start learns again.
        self.state["job"] = [job, done, total]
