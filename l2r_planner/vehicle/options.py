"""A vehicle's topics and the gate's limits. All values are the vehicle's own, never scaled."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from l2r_planner.core.config import ANY_CASE, Section

NONE = "none"
TIMEOUT_S = 0.24  # One frame may be lost at 10 Hz.
_NAME = r"^(/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*)?$"
_ROBORACER = BeforeValidator(lambda name: "f1tenth" if name == "roboracer" else name)


def _topic(meaning: str) -> Any:
    return Field("", pattern=_NAME, description=meaning)


class VehicleOptions(Section):
    preset: Annotated[
        Literal["none", "f1tenth", "twist", "twist_stamped", "joy"], _ROBORACER, ANY_CASE
    ] = Field("none", description="Fills in this section; roboracer is another name for f1tenth")
    message: Annotated[Literal["none", "ackermann", "twist", "twist_stamped", "joy"], ANY_CASE] = (
        Field("none", description="What the gate sends on drive_topic")
    )
    drive_topic: str = _topic("Where the vehicle takes commands")
    manual_topic: str = _topic("A person's commands, of the same type")
    odometry_topic: str = _topic("The vehicle's odometry, or none")
    camera_topic: str = _topic("Its camera, raw or compressed")
    joy_topic: str = _topic("A joystick, whose button stands in for `enable`")
    enable_button: int = Field(5, ge=0, le=63, description="Held while the planner may drive")
    takeover_button: int = Field(4, ge=0, le=63, description="Held while a person drives")
    steer_scale: float = Field(1.0, gt=0, le=1000, description="Multiplies the steering sent")
    drive_scale: float = Field(1.0, gt=0, le=1000, description="Multiplies the speed or pedal")
    reverses: bool = Field(True, description="For joy: a negative pedal reverses a standing car")
    accel_mps2: float = Field(
        6.0, ge=0.2, le=30, description="For joy: the most that a pedal of 1 gives"
    )
    brake_mps2: float = Field(
        16.0, ge=0.2, le=30, description="For joy: the most that a pedal of -1 asks of the tyres"
    )
    camera_qos: Annotated[Literal["auto", "best_effort", "reliable"], ANY_CASE] = Field(
        "auto", description="auto is reliable only while every publisher is"
    )
    drive_qos: Annotated[Literal["reliable", "best_effort"], ANY_CASE] = Field(
        "reliable", description="Of the publisher on drive_topic"
    )

    @property
    def has_odometry(self) -> bool:
        return self.odometry_topic.lower() != NONE

    @property
    def takes_speed(self) -> bool:
        """Or else a pedal."""
        return self.message not in ("joy", "none")

    @property
    def brakes_in_reverse(self) -> bool:
        return self.message == "joy" and self.reverses


class GateOptions(Section):
    """The defaults leave a simulation unhindered; `ON_A_CAR` takes their place on a vehicle."""

    mode: Annotated[Literal["shadow", "steering", "full"], ANY_CASE] = Field(
        "full", description="Decide but never drive, steer at set_mps, or drive; on a car, shadow"
    )
    top_mps: float = Field(150.0, gt=0, le=150, description="The cap on speed; on a car, 2")
    set_mps: float = Field(1.0, gt=0, le=150, description="The speed of the mode steering")
    steer_rps: float = Field(
        0.0, ge=0, le=100, description="The cap on steering, in rad/s; 0 is none; on a car, 1"
    )
    heartbeat_s: float = Field(0.2, ge=0.05, le=5, description="The longest silence of `enable`")
    max_age_s: float = Field(
        0.0, ge=0, le=5, description="Of a frame or odometry, by its stamp; 0 is any; on a car, 0.3"
    )
    lost_s: float = Field(
        0.0, ge=0, le=60, description="Of unfamiliar views until a stop; 0 is never; on a car, 2"
    )
    disagree_s: float = Field(
        0.15, ge=0.05, le=5, description="How long a car's commands and sensors may disagree"
    )


ON_A_CAR: dict[str, Any] = {
    "gate.mode": "shadow",
    "gate.top_mps": 2.0,
    "gate.steer_rps": 1.0,
    "gate.max_age_s": 0.3,
    "gate.lost_s": 2.0,
}

_SENSORS = {"vehicle.camera_topic": "camera/image_raw", "vehicle.odometry_topic": "odom"}
_TWIST = _SENSORS | {"vehicle.drive_topic": "nav_vel", "vehicle.manual_topic": "joy_vel"}
_SIGNS = {f"controls.{name}_sign": 1 for name in ("steer", "drive", "speed", "yaw")}
VEHICLES: dict[str, dict[str, Any]] = {
    "f1tenth": {
        "vehicle.message": "ackermann",
        "vehicle.drive_topic": "drive",
        "vehicle.manual_topic": "teleop",
        "vehicle.joy_topic": "joy",
        **_SENSORS,
        "gate.steer_rps": 3.2,
        "controls.lock_rad": 0.34,
        "controls.wheelbase_m": 0.33,
        **_SIGNS,
    },
    "twist": {"vehicle.message": "twist", **_TWIST, **_SIGNS},
    "twist_stamped": {"vehicle.message": "twist_stamped", **_TWIST, **_SIGNS},
    "joy": {
        "vehicle.message": "joy",
        "vehicle.drive_topic": "cmd_joy",
        "vehicle.manual_topic": "manual_joy",
        **_SENSORS,
        "controls.steer_axis": 0,
        "controls.accel_axis": 1,
        **_SIGNS,
    },
}
