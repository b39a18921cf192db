"""What a few seconds of a live graph say of it."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from rclpy.qos import QoSCompatibility, qos_check_compatible

from l2r_planner.core.config import Config
from l2r_planner.core.errors import MessageError
from l2r_planner.logs.agreement import agreement
from l2r_planner.perception.lens import Intrinsics, is_rectified, lens_for
from l2r_planner.ros import messages, names
from l2r_planner.ros.doctor.install import Finding, judged
from l2r_planner.ros.doctor.listener import Listener
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.options import GraphOptions
from l2r_planner.vehicle.stamps import camera_offset_s
from l2r_planner.vehicle.wiring import Wiring

_SLOW_SHARE, _LEAST_FAMILIAR = 0.8, 0.5


class Examination:
    """Without `has_graph`, only the vehicle's own topics are judged."""

    def __init__(self, ears: Listener, options: GraphOptions, config: Config, has_graph: bool):
        self._ears, self._heard, self._has_graph = ears, ears.heard, has_graph
        self._options, self._config = options, config

    def findings(self) -> Iterator[Finding]:
        parts = ["camera", "odometry", "enable"]
        if self._has_graph:
            yield from self._nodes()
            parts += ["mask", "command", *["drive"] * (self._options.gate.mode != "shadow")]
        yield from (self._topic(part) for part in parts if part in self._ears.taps)
        yield from (self._latency(), self._camera(), self._views(), self._steering())

    def _nodes(self) -> Iterator[Finding]:
        prefix = self._ears.get_namespace().rstrip("/") + "/"
        told = {s.name: s for each in self._heard["diagnostics"] for s in each.message.status}
        for name in self._options.nodes:
            if (status := told.get(prefix + name)) is None:
                yield Finding(name, "failed", "it does not report; is it running?")
                continue
            values = {pair.key: pair.value.strip('"') for pair in status.values}
            state = values.get("state", "active") if values["active"] == "true" else "inactive"
            level = "warning" if status.level == status.WARN else "failed"
            problem = status.message * (status.level != status.OK)
            yield judged(name, state, problem or "activate it" * (state == "inactive"), level)

    def _topic(self, part: str) -> Finding:
        tap, gaps_s = self._ears.taps[part], np.diff([each.at_s for each in self._heard[part]])
        if tap.problem or not len(gaps_s):
            if part == "enable" and tap.problem.startswith("no publisher"):
                return Finding(part, "warning", f"{tap.problem}, so the car stays disarmed")
            return Finding(part, "failed", tap.problem or f"{tap.topic} is silent")
        rate_hz, gate, problems = 1 / gaps_s.mean(), self._options.gate, self._miswired(part)
        reliability = tap.subscription.qos_profile.reliability.name.lower()
        text = f"{tap.topic}, {tap.kind}, {reliability}, {rate_hz:.1f} Hz"
        limit_s, name = (
            (gate.heartbeat_s, "gate.heartbeat_s")
            if part == "enable"
            else (self._options.timeout_s, "timeout_s")
        )
        if self._options.realtime and gaps_s.max() > limit_s:
            problems.append(f"a gap of {gaps_s.max():.2f} s is over {name}, and would stop the car")
        ages_s = [each.age_s for each in self._heard[part] if each.age_s is not None]
        is_timed = part in ("camera", "odometry") and ages_s and gate.max_age_s
        offset_s = self._offset_s() * (part == "camera")
        text += f"; its stamps are {offset_s:.2f} s early, which is allowed for" * bool(offset_s)
        if is_timed and abs((age_s := float(np.median(ages_s))) - offset_s) > gate.max_age_s:
            problems.append(f"its stamps are {age_s:.2f} s old, which is over gate.max_age_s")
        wanted_hz = 1 / self._config.scale.step_s
        if not problems and part == "camera" and rate_hz < _SLOW_SHARE * wanted_hz:
            return judged(part, text, f"the run decides at {wanted_hz:.0f} Hz", "warning")
        return judged(part, text, "; ".join(problems))

    def _offset_s(self) -> float:
        ages_s = (each.age_s for each in self._heard["camera"] if each.age_s is not None)
        return camera_offset_s(min(ages_s, default=0.0), self._options.gate.max_age_s)

    def _miswired(self, part: str) -> list[str]:
        topic, ears = self._ears.taps[part].topic, self._ears
        writers = ears.get_publishers_info_by_topic(topic)
        readers = [
            each
            for each in ears.get_subscriptions_info_by_topic(topic)
            if each.node_name != ears.get_name()
        ]
        problems = []
        for writer, reader in product(writers, readers):
            verdict, why = qos_check_compatible(writer.qos_profile, reader.qos_profile)
            if writer.topic_type != reader.topic_type:
                problems.append(f"{reader.node_name} reads it as {reader.topic_type}")
            elif verdict == QoSCompatibility.ERROR:
                problems.append(f"{reader.node_name} cannot hear {writer.node_name}: {why}")
        if part == "drive":
            rivals = {each.node_name for each in writers} - {names.GATE_NODE, names.DEPUTY_NODE}
            problems += [f"{name} publishes it too" for name in sorted(rivals)]
            if all(each.node_name in names.ONLOOKERS for each in readers):
                problems.append("no vehicle subscribes to it")
        return list(dict.fromkeys(problems))

    def _latency(self) -> Finding:
        """From a frame's stamp, which includes the camera's own delay, to its command."""
        firsts = {each.stamp_ns: each.age_s for each in reversed(self._heard["command"])}
        if not (firsts and self._options.realtime):
            return Finding("latency", "unchecked", "no commands came in real time")
        ages_s = np.array([age_s or 0 for age_s in firsts.values()]) - self._offset_s()
        p50, p99 = 1000 * np.percentile(ages_s, [50, 99])
        is_late = p99 > 1000 * self._config.scale.step_s
        text = f"frame to command: p50 {p50:.1f} ms, p99 {p99:.1f} ms"
        return judged("latency", text, "that is over a step" * bool(is_late), "warning")

    def _camera(self) -> Finding:
        if not self._heard["camera"]:
            return Finding("lens", "unchecked", "no frame came")
        try:
            rows, columns = messages.frame_from_msg(self._heard["camera"][-1].message).shape[:2]
        except MessageError as error:
            return Finding("lens", "failed", str(error))
        infos, rectified = self._heard["camera_info"], is_rectified(self._ears.taps["camera"].topic)
        camera = Intrinsics.of(infos[-1].message, rectified) if infos else None
        lens, view = lens_for(self._config, camera, rows, columns), self._config.view
        text = f"{columns} x {rows}"
        if not lens.mismatch and (camera is None or view.lens == "unknown"):
            lacks = "the run" if camera else "the camera"
            return Finding("lens", "unchecked", f"{text}; {lacks} has no CameraInfo to compare")
        fits = "as the run's" if lens.maps is None else f"redrawn as the run's {view.fov_deg:.0f}"
        told = f", {camera.fov_deg:.0f} degrees, {fits}" if camera and not lens.mismatch else ""
        return judged("lens", text + told, lens.mismatch)

    def _views(self) -> Finding:
        decisions = [messages.decision_from_msg(each.message) for each in self._heard["decision"]]
        if not decisions:
            return Finding("views", "unchecked", "no decision came")
        share = 1 - float(np.mean([each.is_lost for each in decisions]))
        problem = "is this the run's camera, mounted as it was, and on the road?"
        return judged("views", f"{share:.0%} are familiar", problem * (share < _LEAST_FAMILIAR))

    def _steering(self) -> Finding:
        """A person's commands if there were any, and else the gate's, against the yaw rate."""
        vehicle, controls = self._options.vehicle, self._config.controls
        drives, wiring = DriveMessages(vehicle.message, controls), Wiring(vehicle, controls)
        told = [
            [(h.at_s, drives.read(h.message)) for h in self._heard[p]] for p in ("manual", "drive")
        ]
        commands = next((each for each in told if any(not s.is_neutral for _, s in each)), None)
        found = agreement(np.empty(0), None, None)
        if commands and (readings := self._heard["odometry"]):
            times_s = np.array([each.at_s for each in readings])
            odometry = [wiring.odometry(messages.odometry_from_msg(h.message)) for h in readings]
            steers = [wiring.action(signals, np.nan, 1.0).steer for _, signals in commands]
            held = np.searchsorted([at_s for at_s, _ in commands], times_s).clip(1) - 1
            found = agreement(times_s, np.take(steers, held)[:, None], np.array(odometry), controls)
        if found.is_echo and not found.notes:
            hint = "the yaw rate is computed from the command, and proves no sign; use --wheels-up"
            return Finding("steering sign", "unchecked", hint)
        if found.steer_yaw_r is None and not found.notes:
            hint = "steer left and right while the car rolls, or use --wheels-up"
            return Finding("steering sign", "unchecked", hint)
        text = "" if found.notes else f"it agrees with the yaw rate (r = {found.steer_yaw_r:.2f})"
        level = "failed" if found.is_reversed or found.hides_yaw_sign else "warning"
        return judged("steering sign", text, "; ".join(found.notes), level)
