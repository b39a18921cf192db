"""Arrival's JSON-RPC methods, as `serve` answers them."""

import json
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, ValidationError, validate_call

from l2r_planner.sim.arrival.cameras import ServedCamera
from l2r_planner.sim.arrival.site import LEVELS, site_of
from l2r_planner.sim.arrival.stage import Stage
from l2r_planner.sim.tracks import L2R_MAPS, canonical_track

_DRIVER = "ArrivalVehicleDriver"
_CAR_CLASS = "DevBot"
_PARSE_ERROR, _BAD_REQUEST, _NO_METHOD, _BAD_PARAMS = -32700, -32600, -32601, -32602
_Metres = Annotated[float, Field(ge=-1e6, le=1e6)]


class Location(BaseModel):
    x: _Metres
    y: _Metres


class Rotation(BaseModel):
    yaw: FiniteFloat


class Parameter(BaseModel):
    name: str
    value: bool | int | FiniteFloat | str


class Commands:
    """Each public method is one of Arrival's. There is one car, whose `veh_id` is not looked at."""

    def __init__(self, track: str, seed: int, cameras: Mapping[str, ServedCamera]) -> None:
        self._has_levels, self._seed = canonical_track(track) in L2R_MAPS, seed
        self.stage, self._cameras = Stage(site_of(track), seed), cameras
        self.driver: dict[str, Any] = {
            "DriverAPIClass": "VApiUdp",
            "DriverAPI_UDP_SendAddress": "",
            "InputSource": "AI",
            "bADModeInput": True,
        }

    def open_level(self, level_name: str) -> int:
        """Thruxton and Anglesey are each other's levels; any other track stands for every level."""
        level = PurePosixPath(level_name).stem.lower().partition("_")[0]
        if self._has_levels and level != self.stage.site.level:
            if level not in L2R_MAPS:
                raise ValueError(f"there is no map of {level}; give one to `serve` with --track")
            self.stage = Stage(site_of(level), self._seed)
        return self.reset_level()

    def reset_level(self) -> int:
        self.stage.reset()
        return 0

    def get_level(self) -> str:
        return self.stage.site.level

    def get_levels(self) -> list[str]:
        return list(L2R_MAPS if self._has_levels else LEVELS)

    def set_vehicle_position(self, location: Location, rotation: Rotation) -> int:
        self.stage.teleport(location.x, location.y, rotation.yaw)
        return 0

    def get_vehicle_state(self) -> dict[str, Any]:
        x, y, yaw = self.stage.position
        return {"pos_xyz": [x, y, 0.0], "yaw": yaw}

    def get_level_vehicles(self) -> list[dict[str, Any]]:
        return [{"veh_id": 0, "vehicle_class_name": _CAR_CLASS}]

    def get_vehicle_classes(self) -> list[str]:
        return [_CAR_CLASS]

    def get_vehicle_params(self) -> dict[str, Any]:
        return {"parameters": []}

    def set_vehicle_params(self, parameters: list[Parameter]) -> int:
        if parameters:
            raise ValueError("the built-in car has no parameters")
        return 0

    def reset_default_vehicle_params(self) -> int:
        return 0

    def enable_sensor(self, sensor_name: str) -> int:
        if camera := self._camera(sensor_name):
            camera.configure({})
            camera.enabled = True
        return 0

    def disable_sensor(self, sensor_name: str) -> int:
        if camera := self._camera(sensor_name):
            camera.enabled = False
        return 0

    def set_sensor_params(self, sensor_name: str, parameters: list[Parameter]) -> int:
        changes = {each.name: each.value for each in parameters}
        if camera := self._camera(sensor_name):
            camera.configure(changes)
        else:
            self.driver |= {name: changes[name] for name in changes if name in self.driver}
        return 0

    def set_sensor_param(self, sensor_name: str, parameter_name: str, value: Any) -> int:
        return self.set_sensor_params(sensor_name, [Parameter(name=parameter_name, value=value)])

    def get_sensor_params(self, sensor_name: str) -> dict[str, Any]:
        camera, values = self._camera(sensor_name), self._parameters(sensor_name)
        pairs = [{"name": name, "value": value} for name, value in values.items()]
        return {"enabled": camera.enabled if camera else True, "parameters": pairs}

    def get_sensor_param(self, sensor_name: str, parameter_name: str) -> Any:
        if parameter_name not in (values := self._parameters(sensor_name)):
            raise ValueError(f"{sensor_name} has only {', '.join(values)}")
        return values[parameter_name]

    def get_sensors_params(self) -> list[dict[str, Any]]:
        names = [_DRIVER, *self._cameras]
        return [{"sensor_name": name} | self.get_sensor_params(name) for name in names]

    def _camera(self, name: str) -> ServedCamera | None:
        if name != _DRIVER and name not in self._cameras:
            raise ValueError(f"the sensors are {', '.join([_DRIVER, *self._cameras])}")
        return self._cameras.get(name)

    def _parameters(self, name: str) -> dict[str, Any]:
        return camera.parameters if (camera := self._camera(name)) else self.driver


def answer(commands: Commands, text: str | bytes) -> dict[str, Any]:
    """The reply to one request, with a `result` or an `error`."""

    def refusal(code: int, message: str) -> dict[str, Any]:
        return reply | {"error": {"code": code, "message": message}}

    reply: dict[str, Any] = {"jsonrpc": "2.0", "id": None}
    try:
        request = json.loads(text)
    except (ValueError, RecursionError):
        return refusal(_PARSE_ERROR, "a request must be JSON")
    if not isinstance(request, dict) or not isinstance(params := request.get("params", {}), dict):
        return refusal(_BAD_REQUEST, "a request must be an object, with named parameters")
    name, reply["id"] = str(request.get("method")), request.get("id")
    if name.startswith("_") or name not in vars(Commands):
        return refusal(_NO_METHOD, f"there is no method {name[:80]}")
    params.pop("veh_id", None)
    try:
        return reply | {"result": validate_call(getattr(commands, name))(**params)}
    except ValidationError as error:
        problem = error.errors()[0]
        return refusal(_BAD_PARAMS, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}")
    except ValueError as error:
        return refusal(_BAD_PARAMS, str(error))
