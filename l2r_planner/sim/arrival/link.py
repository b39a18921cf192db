"""A session with Arrival: its level, its sensors and its car."""

import math
import time
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from l2r_planner.core.config import L2rConfig
from l2r_planner.core.errors import SimulatorError
from l2r_planner.core.types import STEP_S, Action, Floats, Pixels
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.client import client
from l2r_planner.sim.arrival.control import connect
from l2r_planner.sim.arrival.feeds import CameraFeed, PoseFeed
from l2r_planner.sim.arrival.pedals import Pedals
from l2r_planner.sim.arrival.site import LEVELS
from l2r_planner.sim.camera import Camera
from l2r_planner.sim.car import MAX_STEER_RAD

_RGB, _MASK = "CameraFrontRGB", "CameraFrontSegm"
_PROBE = Action(0.15, 0.0)
_DROP_M = 1.5


class View(NamedTuple):
    time_s: float
    frame: Pixels
    pose: Floats
    mask_colours: Pixels | None


class Link:
    """Every method may raise a `SimulatorError`, after which `reconnect` starts afresh."""

    def __init__(self, config: L2rConfig, fov_deg: float, cancelled: Event) -> None:
        self._named, self.camera = config, Camera(fov_deg=fov_deg)
        self._held, self.cancelled = ExitStack(), cancelled
        self.has_driven = False
        """Whether the simulator has ever worked, and so is worth waiting for."""
        self.reconnect()

    def close(self) -> None:
        self._held.close()

    def rest(self, span_s: float) -> None:
        """Between attempts to reconnect. Raises `CancelledError` once `cancelled` is set."""
        if self.cancelled.wait(span_s):
            raise CancelledError

    def reconnect(self) -> None:
        self._held.close()
        self._level: str | None = None
        self._masks: CameraFeed | None = None
        with ExitStack() as held:
            self._controller = connect(self._named)
            held.callback(self._controller.conn.close)
            self._config = self._named.model_copy(update={"host": self._controller.conn.address})
            self._address = self._controller.conn.own_address
            self._poses = held.enter_context(closing(PoseFeed(self._config, self._address)))
            self._frames = CameraFeed(self._settings(_RGB), self.camera, self._poses)
            held.enter_context(closing(self._frames))
            held.callback(self._close_masks)
            self.pedals = held.enter_context(closing(Pedals(self._config, self._poses)))
            self._held = held.pop_all()

    def restart(self, level: str, masks: bool) -> Floats:
        """Put the car at the level's start, and give its pose there."""
        self.pedals.hold()
        loads, controller = level != self._level, self._controller
        if self._masks and (loads or not masks):
            self._close_masks()
            controller.disable_sensor(_MASK)
        controller.evaluation = not masks  # The client then refuses to set up a mask camera.
        if loads:
            self._load(level)
        if masks and not self._masks:
            self._switch_on(_MASK)
            self._masks = CameraFeed(self._settings(_MASK), self.camera, self._poses)
        controller.reset_level()
        self.pedals.apply(Action(0.0, 0.0))
        controller.set_mode_ai()
        if loads:
            self._check_actions_arrive()
        self.pedals.hold()
        self._level = level
        return self.pose()

    def teleport(self, place: complex, yaw_rad: float) -> Floats:
        """To a place in the level's coordinates. The client gives the car 3 s to land."""
        location = {"x": -place.real, "y": -place.imag, "z": self._drop_height_m(-place)}
        rotation = {"yaw": wire.compass_rad(yaw_rad), "pitch": 0.0, "roll": 0.0}
        self._controller.set_location(location, rotation)
        return self.pose()

    def pose(self) -> Floats:
        """The next one."""
        now_s = time.monotonic()
        return self._poses.after(now_s, now_s + self._config.timeout_s).value

    def view(self, due_s: float, until_s: float) -> View:
        """The frame that is nearest to `due_s` or later, with a pose and mask of its time."""
        while True:
            earliest_s = max(due_s, time.monotonic() - STEP_S / 2) - self._frames.period_s / 2
            time_s, frame = self._frames.after(earliest_s, until_s)
            mask = self._masks.after(time_s - STEP_S / 4, until_s).value if self._masks else None
            pose = self._poses.after(time_s - STEP_S / 2, until_s).value
            if time.monotonic() - time_s < STEP_S:  # Or the frame went stale in the wait for those.
                return View(time_s, np.ascontiguousarray(frame), pose, mask)
            if time.monotonic() > until_s:
                names = ", ".join(f.name for f in (self._frames, self._masks, self._poses) if f)
                raise SimulatorError(f"{names} never sent within {STEP_S} s of each other")

    def _load(self, level: str) -> None:
        self._controller.set_level(LEVELS[level])
        self._switch_on(_RGB)
        driver = {
            "DriverAPIClass": "VApiUdp",
            "DriverAPI_UDP_SendAddress": self._address,
            "InputSource": "AI",
        }
        self._controller.set_sensor_params("ArrivalVehicleDriver", driver)

    def _settings(self, name: str) -> Any:
        config, camera = self._config, self.camera
        address = f"tcp://{config.host}:{config.mask_port if name == _MASK else config.camera_port}"
        return client().core.CameraConfig(
            name=name,
            Addr=address,
            Format="SegmBGR8" if name == _MASK else "ColorBGR8",
            FOVAngle=round(camera.fov_deg),
            Width=camera.columns,
            Height=camera.rows,
            sim_addr=address,
        )

    def _switch_on(self, name: str) -> None:
        self._controller.enable_sensor(name)
        self._controller.set_sensor_params(name, self._settings(name).get_sim_param_dict())

    def _close_masks(self) -> None:
        if self._masks:
            self._masks.close()
        self._masks = None

    def _check_actions_arrive(self) -> None:
        """By the echo of a little steering, with no throttle."""
        config, until_s = self._config, time.monotonic() + self._config.timeout_s
        wanted = self.pedals.apply(_PROBE).steer * MAX_STEER_RAD
        while not math.isclose(self.pose()[wire.STEERING], wanted, rel_tol=0.5):
            self.pedals.apply(_PROBE)
            if time.monotonic() > until_s:
                raise SimulatorError(
                    f"Arrival's action port {config.host}:{config.action_port} (UDP) took no "
                    f"steering for {config.timeout_s:g} s"
                )

    def _drop_height_m(self, place: complex) -> float:
        """Above the client's spawn points nearby. Its one height for a level may be underground."""
        assert self._level
        _, *known = client().track.level_2_trackmap(LEVELS[self._level])
        x, y, z, _ = np.concatenate(known).T
        nearest = np.abs(x + 1j * y - place).argsort()[:3]
        return float(z[nearest].max()) + _DROP_M
