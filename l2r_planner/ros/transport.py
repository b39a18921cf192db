"""The profiles that Fast DDS is given, unless the user has one."""

import os
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from xml.sax.saxutils import quoteattr

from l2r_planner.ros import names
from l2r_planner.ros.environment import LAUNCHER
from l2r_planner.ros.topics import Topics

_PROFILE = Path(__file__).with_name("fastdds.xml")
_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_BY_UDP = "<unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>"
_SMALL = (
    *(names.MASK, names.LATENT, names.COMMAND, names.APPLIED, names.DRIVE, names.DECISION),
    *(names.ENABLE, names.GATE, names.HEALTH, names.EPISODE, names.MOTION),
)


def transport_variables(profile: Path = _PROFILE) -> dict[str, str]:
    """By default, room for camera frames in shared memory."""
    if any(os.environ.get(name, str(_PROFILE)) != str(_PROFILE) for name in _VARIABLES):
        return {}
    # Jazzy knows only the old name, and later ones warn about it. Wheels set no ROS_DISTRO.
    wheels = list(metadata.distributions(name="ros-jazzy-rclpy"))
    return {_VARIABLES[bool(wheels) or os.environ.get("ROS_DISTRO") == "jazzy"]: str(profile)}


def car_variables(topics: Topics, namespace: str, folder: Path) -> dict[str, str]:
    """Keeps all but the frames out of shared memory, with a profile that is written in `folder`.

    A reader that is killed there may leave a lock held, and its publishers then stall for a second.
    """
    small = filter(None, {*_SMALL, *topics._replace(camera="")})
    readers = (name if name[0] == "/" else f"{namespace}/{name}" for name in small)
    (path := folder / _PROFILE.name).write_text(_with_udp(readers))
    return transport_variables(path) | {LAUNCHER: str(os.getpid())}


def _with_udp(topics: Iterable[str]) -> str:
    added = [
        f'<data_writer profile_name="writers" is_default_profile="true">{_BY_UDP}</data_writer>',
        *(f"<data_reader profile_name={quoteattr(t)}>{_BY_UDP}</data_reader>" for t in set(topics)),
    ]
    return _PROFILE.read_text().replace("</profiles>", "\n".join([*added, "</profiles>"]))
