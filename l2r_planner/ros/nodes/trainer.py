"""Records episodes, stores each as it ends, and learns when `update_memory` is called."""

import os
import time
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing

import rclpy.task
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger

from l2r_planner.core.errors import PlannerError, RunError
from l2r_planner.learning.learner import Learner
from l2r_planner.learning.schedule import Tally
from l2r_planner.ros import heap, names, qos
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.parcels import Sender
from l2r_planner.ros.records import GateRecord, GenerationRecord, pack, unpack
from l2r_planner.ros.step_inputs import StepInputs
from l2r_planner.store.generation import Generation
from l2r_planner.store.reserve import Reserve
from l2r_planner.vehicle.gate import State, Trouble

_WATCH_S, _REST_S, _RETRY_S = 0.25, 0.5, 3.0
_NICENESS = 5


class TrainerNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("trainer")
        on_a_car = self.options.on_a_car
        self.state |= {"generation": 0, "recorded": None, "lost_steps": 0, "job": None}
        self.state |= {"updating": False}
        self._steps = StepInputs(self, self._catch_up).steps
        self._work: Future[Tally] | None = None
        self._updated: rclpy.task.Future | None = None
        self._closing = self._car_is_busy = False
        self._is_behind, self._update_s, self._write_s = on_a_car, 0.0, 0.0
        # On a car the worker gives way to the nodes that drive.
        self._worker = ThreadPoolExecutor(1, "", os.nice, (_NICENESS * on_a_car,))
        self._wake = self.create_guard_condition(self._on_worker_done)
        self._sender = Sender(self) if self.options.job == "trainer" else None
        if self._sender is None:
            self._generations = self.create_publisher(
                DiagnosticArray, names.GENERATION, qos.LATCHED
            )
        if on_a_car:
            self.listen(DiagnosticArray, names.GATE, self._on_gate, qos.LATCHED)
        # In a group of its own, so that other callbacks run while a call is waiting.
        group = ReentrantCallbackGroup()
        self.create_service(Trigger, names.UPDATE_MEMORY, self._on_update, callback_group=group)
        self.create_service(Trigger, names.SETTLE_MEMORY, self._on_settle, callback_group=group)
        self.every(_WATCH_S, self._watch)

        self._held = ExitStack()
        self._held.enter_context(self.run.writing(save_config=self.options.job == "train"))
        self._reserve = self._held.enter_context(closing(Reserve(self.run.path)))
        self._learner = Learner(self.run, self._on_progress)
        self._catch_up()

    def close(self) -> None:
        self._closing = True
        if self.options.realtime:  # In lock-step, a part of an episode is simply driven again.
            self._steps.close()
        with self._held, self._worker:
            self._write()

    def _write(self) -> None:
        try:
            self._learner.write(self._steps.episodes)
        except RunError:
            with self._reserve.lent():
                self._learner.write(self._steps.episodes)

    @property
    def _is_driving(self) -> bool:
        return self._steps.open_ticket is not None or self._car_is_busy

    def _on_gate(self, message: DiagnosticArray) -> None:
        self._car_is_busy = unpack(GateRecord, message).state in (State.DRIVING, State.TAKEOVER)
        self._update_s = time.monotonic() + _REST_S

    def _watch(self) -> None:
        """On a car, where no coach asks for it, an update follows each drive."""
        self._catch_up()
        is_free = self.is_active and not (self._is_driving or self._work or self._steps.episodes)
        if self._is_behind and is_free and time.monotonic() > self._update_s:
            self._begin(last=False)

    def _catch_up(self) -> None:
        """Store what has ended. Between episodes, announce that and any new generation."""
        is_final = self.options.realtime or not self._is_driving
        if self._steps.episodes and is_final and time.monotonic() > self._write_s:
            try:
                self._write()
                self._is_behind = self.options.on_a_car
                self.tell_gate(trouble=None)
            except RunError as error:
                self._write_s = time.monotonic() + _RETRY_S
                self.warn(f"{error}; {len(self._steps.episodes)} episodes wait in memory")
                self.tell_gate(trouble=Trouble("not_stored", str(error)))
        if self._is_driving:
            return
        generation = self._learner.generation
        if generation and generation.number != self.state["generation"]:
            self.report(generation=generation.number)
            self._announce(generation)
        if self._steps.closed_ticket != self.state["recorded"]:
            if self._steps.lost > self.state["lost_steps"]:
                self.warn(f"{self._steps.lost} steps so far came without their mask or odometry")
            self.report(recorded=self._steps.closed_ticket, lost_steps=self._steps.lost)

    def _announce(self, generation: Generation) -> None:
        if self.options.on_a_car:
            self.get_logger().info(
                f"generation {generation.number}: {generation.episodes} episodes"
            )
        if self._sender:
            return self._sender.offer(generation.path.read_bytes())
        record = GenerationRecord(number=generation.number, path=generation.path)
        self._generations.publish(pack(record, self.now_ns()))

    async def _on_update(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        return await self._update(response, last=False)

    async def _on_settle(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        return await self._update(response, last=True)

    async def _update(self, response: Trigger.Response, last: bool) -> Trigger.Response:
        if self._is_driving:
            response.message = "refused: an episode is running; call again when it has ended"
        elif self._work or not self.is_active:
            response.message = f"refused: {'an update is running' if self._work else 'inactive'}"
        else:
            try:
                self._write()
                self._updated = updated = rclpy.task.Future(executor=self.executor)
                work = self._begin(last)
                await updated
                response.message, response.success = work.result().model_dump_json(), True
            except PlannerError as error:
                response.message = str(error)
        return response

    def _begin(self, last: bool) -> Future[Tally]:
        self._reserve.fill()
        self._is_behind, self._work = False, self._worker.submit(self._learner.update, [], last)
        self._work.add_done_callback(lambda _: self._wake.trigger())
        self.report(updating=True)
        return self._work

    def _on_worker_done(self) -> None:
        if self._work is None or not self._work.done():
            return
        work, updated, self._work, self._updated = self._work, self._updated, None, None
        self._catch_up()
        heap.give_back()
        self.report(job=None, updating=False)
        if updated is not None:
            updated.set_result(None)
        elif isinstance(error := work.exception(), PlannerError):
            self._is_behind, self._update_s = True, time.monotonic() + _RETRY_S
            self.warn(f"the update failed, and will be tried again: {error}")
        else:
            work.result()

    def _on_progress(self, job: str, done: int, total: int) -> None:
        """Runs in the worker, once an epoch."""
        if self._closing:
            raise CancelledError  # The episodes are stored, so the next start learns again.
        self.state["job"] = [job, done, total]
