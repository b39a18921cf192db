"""Where a vehicle's topics are, for nodes in a given namespace."""

import re
from typing import NamedTuple

from l2r_planner.core.errors import ConfigError
from l2r_planner.ros import names
from l2r_planner.vehicle.options import VehicleOptions

COMPRESSED = "/compressed"


class Topics(NamedTuple):
    """Empty for one that the vehicle lacks."""

    camera: str
    odometry: str
    manual: str
    drive: str
    joy: str

    @classmethod
    def of(cls, vehicle: VehicleOptions, namespace: str) -> "Topics":
        """The vehicle's namespace is the one above `l2r`, so two cars never share a topic."""
        own = "/" + namespace.strip("/")
        car = own.removesuffix(f"/{names.NAMESPACE}").rstrip("/")

        def placed(topic: str, usual: str = "") -> str:
            return (topic if topic[0] == "/" else f"{car}/{topic}") if topic else usual

        if placed(vehicle.drive_topic) == f"{own.rstrip('/')}/{names.DRIVE}":
            raise ConfigError(
                f"vehicle.drive_topic is the gate's own topic {placed(vehicle.drive_topic)}; "
                f"run the nodes in the namespace {nodes_namespace(namespace)}, or name another"
            )
        return cls(
            placed(vehicle.camera_topic, names.CAMERA),
            placed(vehicle.odometry_topic, names.ODOMETRY) * vehicle.has_odometry,
            placed(vehicle.manual_topic, names.MANUAL),
            placed(vehicle.drive_topic),
            placed(vehicle.joy_topic),
        )


def info_beside(camera: str) -> str:
    return "".join(camera.removesuffix(COMPRESSED).rpartition("/")[:2]) + "camera_info"


def nodes_namespace(namespace: str) -> str:
    """`car1` and `car1/l2r` both give `/car1/l2r`."""
    parts = [part for part in namespace.split("/") if part]
    if not all(re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) for part in parts):
        raise ConfigError(f"the namespace is {namespace!r}; use letters, digits and _, as car1")
    return "/" + "/".join(parts + [names.NAMESPACE] * (parts[-1:] != [names.NAMESPACE]))
