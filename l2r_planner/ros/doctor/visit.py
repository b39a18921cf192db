"""One visit to a namespace: find the graph, listen, and perhaps turn the wheels."""

import os
from collections.abc import Callable, Iterator

from std_srvs.srv import Trigger

from l2r_planner.core.config import Config
from l2r_planner.ros import names
from l2r_planner.ros.context import ros_context
from l2r_planner.ros.doctor.install import Finding, judged
from l2r_planner.ros.doctor.listener import Listener
from l2r_planner.ros.doctor.live import Examination
from l2r_planner.ros.options import GraphOptions
from l2r_planner.ros.topics import nodes_namespace
from l2r_planner.ros.transport import transport_variables


def visit(
    namespace: str,
    planned: tuple[GraphOptions, Config] | None,
    span_s: float,
    saw_left: Callable[[], bool] | None,
) -> Iterator[Finding]:
    """A running graph's own settings count; `planned` are for a vehicle that has none yet."""
    os.environ |= transport_variables()
    with ros_context([]):
        ears = Listener(_where(namespace))
        running = ears.settings()
        if not running:
            told = f"no {names.GATE_NODE} answers in {ears.get_namespace()}, in this ROS_DOMAIN_ID"
            yield Finding("graph", "unchecked", told)
        if settings := running or planned:
            ears.hear(*settings, span_s)
            yield from Examination(ears, *settings, bool(running)).findings()
        if saw_left:
            yield _wheels(ears, saw_left)
        ears.destroy_node()


def _where(namespace: str) -> str:
    """A simulation's nodes may be right in the namespace, and a car's are in `l2r` below it."""
    below, bare = nodes_namespace(namespace), "/" + namespace.strip("/")
    if below == bare:
        return bare
    scout = Listener(bare)

    def gates() -> set[str]:
        found = scout.get_node_names_and_namespaces()
        return {at for name, at in found if name == names.GATE_NODE} & {below, bare}

    scout.spin_until(gates, 3.0)
    found = max(gates(), default=below)
    scout.destroy_node()
    return found


def _wheels(ears: Listener, saw_left: Callable[[], bool]) -> Finding:
    answer = ears.call(Trigger, names.STEER_LEFT, Trigger.Request())
    if answer is None or not answer.success:
        return Finding("wheels", "failed", answer.message if answer else "no gate answers")
    problem = "flip controls.steer_sign; if they did not move, the vehicle does not heed the gate"
    return judged("wheels", "told to steer left", "" if saw_left() else problem)
