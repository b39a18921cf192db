"""Whether ROS is there, and the environment that its processes get."""

import os
import socket
from functools import cache

from l2r_planner.core.errors import GraphError, require

_PACKAGES = (
    "rclpy",
    "sensor_msgs",
    "nav_msgs",
    "diagnostic_msgs",
    "visualization_msgs",
    "std_srvs",
)
_DOMAINS = range(42, 100)


def require_ros() -> None:
    for package in _PACKAGES:
        require(
            package,
            "running the nodes",
            "source a ROS 2 installation, or run `pip install '.[ros]'` in the checkout",
        )


def require_ackermann() -> None:
    remedy = "install ros-$ROS_DISTRO-ackermann-msgs, or with the wheels run `make ackermann`"
    require("ackermann_msgs", "an Ackermann vehicle", remedy)


def simulation_variables(domain: int | None = None) -> dict[str, str]:
    """Keeps a simulation on this host, where it cannot command a car nearby."""
    given = os.environ.get("ROS_DOMAIN_ID") if domain is None else str(domain)
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DOMAIN_ID": given or str(_claim_domain()[0]),
    }


def replay_variables(domain: int) -> dict[str, str]:
    """A replay may run on the car itself, so it takes the shell's domain only when told to."""
    return simulation_variables(domain if domain >= 0 else _claim_domain()[0])


@cache
def _claim_domain() -> tuple[int, socket.socket]:
    """A domain that no other simulation has, for as long as this process lives."""
    claim = socket.socket(socket.AF_UNIX)
    for domain in (each for each in _DOMAINS if str(each) != os.environ.get("ROS_DOMAIN_ID")):
        try:
            claim.bind(f"\0l2r_planner/domain/{domain}")
        except OSError:
            continue
        return domain, claim
    raise GraphError(f"{len(_DOMAINS)} simulations are running; stop one, or set ROS_DOMAIN_ID")
