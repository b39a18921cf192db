"""Feeds the live nodes from a log, in simulation time. It publishes none of the log's commands."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry as OdometryMsg
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from l2r_planner.core.errors import LogError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.types import NS_PER_S, Action
from l2r_planner.evaluation.agreement import r_squared
from l2r_planner.logs.log import LogOptions, Role
from l2r_planner.logs.sources import open_steps
from l2r_planner.logs.steps import Step
from l2r_planner.perception.lens import lens_for
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.conductor import Conductor

_RESEND_S, _LAST_ANSWER_S = 1.0, 0.5
_RACE = Plan(phase=Phase.RACE, track="", seed=0)


class PlayerNode(Conductor):
    def __init__(self, check: Callable[[], None]) -> None:
        super().__init__("player", check)
        self.recorded: dict[int, Action] = {}
        self.answers: dict[int, Action] = {}
        """Both by stamp."""
        self._ticks = self.create_publisher(Clock, names.CLOCK, qos.STREAM)
        self._frames = self.create_publisher(Image, names.CAMERA, qos.STREAM)
        self._odometry = self.create_publisher(OdometryMsg, names.ODOMETRY, qos.STREAM)
        self.listen(DiagnosticArray, names.DECISION, self._on_decision, qos.RECORD)

    def play(self) -> str:
        """Returns what came of it. The first frame of each episode waits for its answer."""
        replay, last = self.options.replay, None
        topics = {role: topic for role in Role if (topic := getattr(replay, role, ""))}
        run = self.run
        options = LogOptions(topics, run.config.controls, named=run.chosen, inherited=run.inherited)
        with open_steps(Path(replay.log).expanduser(), options) as steps:
            self.wait_for_graph()
            for step in steps:
                if step.plan or last is None or (last.ending and not steps.is_own):
                    self._await(last, _LAST_ANSWER_S)
                    self.announce(step.plan or _RACE, "planner")
                    self._send_until_answered(step)
                    origin_s = time.monotonic() - step.stamp_ns / NS_PER_S / (replay.rate or 1)
                elif replay.rate:
                    due_s = origin_s + step.stamp_ns / NS_PER_S / replay.rate
                    self.wait_until(due_s)
                    self._send(step)
                else:
                    self._send_until_answered(step)
                last = step
            self._await(last, _LAST_ANSWER_S)
        return self._summary()

    def _send_until_answered(self, step: Step) -> None:
        sent_s = -np.inf

        def answered() -> bool:
            nonlocal sent_s
            if time.monotonic() - sent_s > _RESEND_S:
                self._send(step)
                sent_s = time.monotonic()
            return step.stamp_ns in self.answers

        self.wait(
            answered, f"{', '.join(names.THINKERS)} to answer the frame at {step.time_s:.1f} s"
        )

    def _await(self, step: Step | None, span_s: float) -> None:
        until_s = time.monotonic() + span_s
        self.wait(
            lambda: not step or step.stamp_ns in self.answers or time.monotonic() > until_s, None
        )

    def _send(self, step: Step) -> None:
        if step.frame is None:
            raise LogError("the log has masks and no frames; use `l2r-planner replay` for it")
        header = messages.header_at(step.stamp_ns, messages.CAMERA_FRAME)
        self.recorded[step.stamp_ns] = step.action
        self._ticks.publish(Clock(clock=header.stamp))
        if np.isfinite(step.odometry).all():
            odometry = self.wiring.odometry(step.odometry)
            self._odometry.publish(messages.odometry_to_msg(odometry, step.stamp_ns))
        frame = lens_for(self.run.config, step.camera, *step.frame.shape[:2]).corrected(step.frame)
        self._frames.publish(messages.frame_to_msg(frame, header))

    def _on_decision(self, message: DiagnosticArray) -> None:
        self.answers.setdefault(
            messages.stamp_of(message), messages.decision_from_msg(message).action
        )

    def _summary(self) -> str:
        pairs = [
            (self.answers[at].steer, a.steer)
            for at, a in self.recorded.items()
            if at in self.answers
        ]
        steers, recorded = np.array(pairs).T
        known = np.isfinite(recorded)
        agreement = r_squared(steers[known], recorded[known])
        return (
            f"{len(self.recorded):,} frames, of which the nodes dropped "
            f"{len(self.recorded) - len(pairs):,}; steering R^2 "
            f"{'unknown' if agreement is None else format(agreement, '.3f')}"
        )
