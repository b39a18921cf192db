"""The cameras of `serve`, each with its ZMQ publisher."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import zmq
from pydantic import BaseModel, Field, TypeAdapter

from l2r_planner.core.config import L2rConfig
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.stage import Stage
from l2r_planner.sim.camera import FRONT, Camera

_ADDRESS = "ColorPublisher : Addr"
_LEFT = Camera(ahead_m=1.28, left_m=0.38, height_m=0.9, pitch_rad=math.radians(20), bonnet=1)
_LEFT = _LEFT._replace(yaw_rad=math.radians(50))
_RIGHT = _LEFT._replace(left_m=-_LEFT.left_m, yaw_rad=-_LEFT.yaw_rad)
_ABOVE = Camera(ahead_m=0, height_m=25, pitch_rad=math.pi / 2, bonnet=1)
_PORT = TypeAdapter[int](Annotated[int, Field(ge=1, le=65_535)])


class Picture(BaseModel):
    """The parameters that change what a camera sends."""

    Format: Literal["ColorBGR8", "SegmBGR8"]
    FOVAngle: float = Field(90, ge=20, le=150)
    Width: int = Field(FRONT.columns, ge=16, le=1920)
    Height: int = Field(FRONT.rows, ge=16, le=1200)


class ServedCamera:
    def __init__(self, mount: Camera, port: int, of_classes: bool, host: str) -> None:
        self._mount, self._port, self._host = mount, port, host
        self._picture = Picture(Format="SegmBGR8" if of_classes else "ColorBGR8")
        self._socket: Any = None
        self._bound = 0
        self.enabled, self.sent = False, 0

    @property
    def parameters(self) -> dict[str, Any]:
        return self._picture.model_dump() | {_ADDRESS: f"tcp://{self._host}:{self._port}"}

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Of an address only the port counts: a client cannot open the server to other hosts."""
        picture = Picture(**self.parameters | dict(changes))
        port = re.search(":([0-9]+)$", str(changes.get(_ADDRESS, "")))
        self._bind(_PORT.validate_python(port[1]) if port else self._port)
        self._picture = picture

    def publish(self, stage: Stage) -> None:
        if self.enabled:
            picture = self._picture
            camera = self._mount._replace(
                columns=picture.Width, rows=picture.Height, fov_deg=picture.FOVAngle
            )
            self._socket.send(wire.pack_frame(stage.picture(camera, picture.Format == "SegmBGR8")))
            self.sent += 1

    def close(self) -> None:
        if self._socket:
            self._socket.close(linger=0)

    def _bind(self, port: int) -> None:
        if port == self._bound:
            return
        socket: Any = zmq.Context.instance().socket(zmq.PUB)
        socket.setsockopt(zmq.CONFLATE, 1)
        try:
            socket.bind(f"tcp://{self._host}:{port}")
        except zmq.ZMQError as error:
            socket.close()
            raise ValueError(f"cannot publish on {self._host}:{port}: {error.strerror}") from error
        self.close()
        self._socket, self._port, self._bound = socket, port, port


def served_cameras(config: L2rConfig, host: str) -> dict[str, ServedCamera]:
    """By Arrival's names, on its usual ports. All are off until a client enables them."""
    mounts = {
        "CameraFrontRGB": (FRONT, config.camera_port),
        "CameraLeftRGB": (_LEFT, 8009),
        "CameraRightRGB": (_RIGHT, 8010),
        "CameraFrontSegm": (FRONT, config.mask_port),
        "CameraLeftSegm": (_LEFT, 9009),
        "CameraRightSegm": (_RIGHT, 9010),
        "CameraBirdsEye": (_ABOVE, 10_008),
        "CameraBirdsEyeSegm": (_ABOVE, 10_009),
    }
    return {name: ServedCamera(*mount, "Segm" in name, host) for name, mount in mounts.items()}
