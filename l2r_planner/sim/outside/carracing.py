"""Gymnasium's CarRacing-v3. Its unit of length is taken for a metre."""

import math
from collections.abc import Mapping
from typing import Any

import cv2
import gymnasium as gym
import numpy as np

from l2r_planner.core.errors import require
from l2r_planner.core.types import Action, Floats, Mask, Pixels
from l2r_planner.sim.camera import Camera, GroundPainter, Viewpoint
from l2r_planner.sim.outside.adapter import Adapter

_LOCK_RAD = 0.4
_MOTOR_MPS2, _POWER_W_PER_KG, _IDLE_MPS = 30.0, 2730.0, 2.7
_BRAKE = 0.7  # More locks the wheels.
_PICTURE_ROWS = 84  # Its instruments lie below.
_HALF_WIDTH_M = 40 / 6


class CarRacing(Adapter):
    """The picture from above is redrawn as a camera behind the car would see the same ground.

    The car corners at 20 g, so each of the 50 frames a second is one of the agent's steps.
    """

    camera = Camera(rows=128, fov_deg=120, ahead_m=-3, height_m=1.47, axis=0.125, bonnet=1)
    sight_m, sway, step_s = 40.0, 0.0, 0.02
    wheelbase_m, width_m = 3.24, 2.4

    def check_install(self) -> None:
        for module in ("Box2D", "pygame"):
            require(module, "CarRacing", "run `pip install '.[carracing]'` in the checkout")

    def make(self) -> gym.Env[Any, Any]:
        return gym.make("CarRacing-v3")

    def controls(self, env: Any, action: Action) -> Floats:
        """Its throttle sets a power, where ours sets an acceleration."""
        speed = abs(self.speed_mps(env, None)) + _IDLE_MPS
        gas = min(max(action.accel, 0) * _MOTOR_MPS2 * speed / _POWER_W_PER_KG, 1)
        return np.array([-_LOCK_RAD * action.steer, gas, _BRAKE * max(-action.accel, 0)], "f4")

    def speed_mps(self, env: Any, observation: Any) -> float:
        hull = env.car.hull
        return float(hull.GetLocalVector(hull.linearVelocity)[1])

    def yaw_rate_rps(self, env: Any, observation: Any) -> float:
        return float(env.car.hull.angularVelocity)

    def frame(self, env: Any, observation: Pixels) -> Pixels:
        return self._redrawn(env, observation[:_PICTURE_ROWS])

    def road(self, env: Any, frame: Pixels) -> Mask:
        _, headings, x, y = np.array(env.track).T
        right = _HALF_WIDTH_M * np.column_stack([np.cos(headings), np.sin(headings)])
        centre, hull = np.column_stack([x, y]), env.car.hull
        painter = GroundPainter([[centre + right, (centre - right)[::-1]]])
        view = Viewpoint(
            hull.position.x, hull.position.y, hull.angle + math.pi / 2, 0.0, self.camera
        )
        shown = self._redrawn(env, np.full((_PICTURE_ROWS, 96), 255, np.uint8)) > 127
        return painter.mask(view) & shown

    def completed(self, env: Any, info: Mapping[str, Any]) -> bool:
        return bool(info.get("lap_finished"))

    def off_road(self, env: Any) -> bool:
        return sum(not wheel.tiles for wheel in env.car.wheels) >= 2

    def scatter(self, env: Any, rng: np.random.Generator, yaw_rad: float) -> Pixels:
        _, heading, x, y = env.track[rng.integers(len(env.track))]
        right_m = (_HALF_WIDTH_M - self.width_m) * rng.uniform(-1, 1)
        env.car.destroy()
        place = x + right_m * math.cos(heading), y + right_m * math.sin(heading)
        env.car = type(env.car)(env.world, heading + yaw_rad, *place)
        env.t = rng.uniform(0, 5)  # Mostly past the first second, in which the picture zooms in.
        return np.asarray(env.step(None)[0])

    def _redrawn(self, env: Any, picture: Pixels) -> Pixels:
        zoom = 0.6 * max(1 - env.t, 0) + 16.2 * min(env.t, 1)  # In a window of 1000 x 800.
        from_ground = np.array([[0, -0.096 * zoom, 47.5], [-0.12 * zoom, 0, 71.5], [0, 0, 1]])
        view = Viewpoint(0, 0, 0, 0, self.camera)
        frame = np.zeros((self.camera.rows, self.camera.columns, *picture.shape[2:]), np.uint8)
        ground = frame[view.first_ground_row :]
        ground[:] = cv2.warpPerspective(
            np.ascontiguousarray(picture),
            from_ground @ view.ground_from_pixel(),
            ground.shape[1::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        return frame
