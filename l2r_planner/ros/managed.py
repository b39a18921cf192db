"""A lifecycle node with the graph's parameters."""

from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from l2r_planner.core.errors import PlannerError
from l2r_planner.core.settings import describe
from l2r_planner.ros import names
from l2r_planner.ros.options import check_isolation, resolve

ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class ManagedNode(LifecycleNode):
    usual_job = "race"
    """For a node that is started alone, with no `job`."""

    def __init__(self, name: str, **ros_options: Any) -> None:
        super().__init__(
            name,
            namespace=names.NAMESPACE,
            automatically_declare_parameters_from_overrides=True,
            **ros_options,
        )
        self.is_active = False
        self._failure: PlannerError | None = None
        self._declare_parameters()
        self._survive_bad_transitions()

    def start(self) -> None:
        """Configure and activate, as a lifecycle manager would."""
        self.trigger_configure()
        if self._failure:
            raise self._failure
        self.trigger_activate()

    def configure(self) -> None:
        """Load what the node needs."""

    def activity_changed(self) -> None:
        """Called when `is_active` has been set."""

    def set_active(self, is_active: bool) -> TransitionCallbackReturn:
        self.is_active = is_active
        self.activity_changed()
        return TransitionCallbackReturn.SUCCESS

    def close(self) -> None:
        """Called once at exit, while the node can still publish."""

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        try:
            self.configure()
        except Exception as error:  # rclpy would drop it without a word.
            is_ours = isinstance(error, PlannerError)
            self._failure = PlannerError(str(error) if is_ours else repr(error))
            self.get_logger().error(str(self._failure))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        return self.set_active(True)

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        return self.set_active(False)

    def on_shutdown(self, _: Any) -> TransitionCallbackReturn:
        return self.set_active(False)

    def _survive_bad_transitions(self) -> None:
        """Jazzy's rclpy ends the process when asked for a transition that does not apply."""
        service = next(each for each in self.services if each.srv_name.endswith("/change_state"))
        change = service.callback

        def guarded(request: Any, response: Any) -> Any:
            try:
                return change(request, response)
            except RuntimeError:
                return response

        service.callback = guarded

    def _declare_parameters(self) -> None:
        """Check what was given, then declare every parameter with the value that is in force."""
        given = {
            name: parameter.value
            for name, parameter in self.get_parameters_by_prefix("").items()
            if not name.startswith(ROS_OWN)
        }
        self.options, self.run = resolve({"job": self.usual_job} | given)
        check_isolation(self.options)
        for name in given:
            self.undeclare_parameter(name)
        for setting in [*describe(self.options), *describe(self.run.config)]:
            descriptor = ParameterDescriptor(
                description=setting.meaning, additional_constraints=setting.allowed, read_only=True
            )
            self.declare_parameter(setting.name, setting.value, descriptor, ignore_override=True)
