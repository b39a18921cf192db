"""Whether ROS is there, and the environment that its processes get."""

import os
import signal
import socket
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from l2r_planner.core.errors import GraphError, require

_PACKAGES = (
    "rclpy",
    "sensor_msgs",
    "nav_msgs",
    "diagnostic_msgs",
    "visualization_msgs",
    "std_srvs",
)
LAUNCHER = "L2R_PLANNER_LAUNCHER"
"""Names the process that starts a car's nodes again when they end."""
DISMISSAL, DISMISSAL_S = signal.SIGUSR1, 2
"""Tells the gate's deputy that no gate will come back; it has that long to end."""
# The ports of these stay clear of Linux's ephemeral ones. Those that cars seldom have come first.
_DOMAINS = (*range(216, 232), *range(98, 42, -1))
_FIRST_PORT, _PORTS_PER_DOMAIN = 7400, 250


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


def simulation_variables(domain: int = -1) -> dict[str, str]:
    """Keeps a simulation or a replay on this host, and in a domain of its own unless one is named.

    The shell's domain is never taken, as it may be a car's.
    """
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",  # Its clients find each other whatever their domains.
        "ROS_DOMAIN_ID": str(private_domain(domain)),
    }


def private_domain(named: int = -1) -> int:
    return named if named >= 0 else _claim_domain()[0]


def shell_domain() -> int:
    given = os.environ.get("ROS_DOMAIN_ID", "").strip()
    return int(given) if given.isdecimal() else 0


@cache
def _claim_domain() -> tuple[int, socket.socket]:
    """A domain in which nothing runs on this host, for as long as this process lives."""
    claim, taken = socket.socket(socket.AF_UNIX), {shell_domain(), *_domains_in_use()}
    for domain in (each for each in _DOMAINS if each not in taken):
        try:
            claim.bind(f"\0l2r_planner/domain/{domain}")
        except OSError:
            continue
        return domain, claim
    raise GraphError("no ROS domain is free; stop another simulation, or name one with --domain")


def _domains_in_use() -> Iterator[int]:
    """DDS gives each domain a range of UDP ports of its own."""
    for line in Path("/proc/net/udp").read_text().splitlines()[1:]:
        port = int(line.split()[1].partition(":")[2], 16)
        yield (port - _FIRST_PORT) // _PORTS_PER_DOMAIN
