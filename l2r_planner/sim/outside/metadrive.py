"""MetaDrive 0.3.0.1, without traffic. Its y axis and its headings run the other way from ours."""

import math
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from l2r_planner.core.errors import MissingDependencyError, require
from l2r_planner.core.types import Action, Floats, Mask, Pixels
from l2r_planner.sim.camera import Camera, GroundPainter, Viewpoint
from l2r_planner.sim.outside.adapter import Adapter

_LOCK_RAD, _STEER = math.radians(40), 0.5
_CORNERING_MPS2 = 7.5  # Its tyres give no warning before the rear lets go, at 0.9 g.
_BRAKE_FORCE = 65.0  # About as much again. Each map draws a full brake of 80 to 180.
_GUIDE_SHARE, _GUIDE_RGB = 0.1, (40, 110, 240)
_FORKS = ("StdInterSection", "StdTInterSection", "Roundabout")


class MetaDrive(Adapter):
    """Maps of three blocks: curves, straights and ramps. The road is the route's carriageway."""

    camera = Camera(rows=128, height_m=1.2, axis=0.125, bonnet=1)
    wheelbase_m, width_m = 2.47, 1.85
    left_out: tuple[str, ...] = _FORKS

    def check_install(self) -> None:
        for module in ("metadrive", "panda3d"):
            require(module, "MetaDrive", "docs/outside.md says how to install it")
        if not os.environ.get("DISPLAY"):
            raise MissingDependencyError("MetaDrive needs a display; put `xvfb-run -a` in front")

    def make(self) -> gym.Env[Any, Any]:
        from l2r_planner.sim.outside.metadrive_env import MetaDriveEnv

        return MetaDriveEnv(self.camera, self.left_out)

    def controls(self, env: Any, action: Action) -> Floats:
        speed = max(self.speed_mps(env, None), 1.0)
        most = _CORNERING_MPS2 * self.wheelbase_m / speed**2 / _LOCK_RAD
        brake = _BRAKE_FORCE / env.car.config["max_brake_force"]
        pedal = action.accel * (brake if action.accel < 0 else 1)
        return np.array([max(-most, min(most, _STEER * action.steer)), pedal], np.float32)

    def speed_mps(self, env: Any, observation: Any) -> float:
        return float(np.dot(env.car.velocity, env.car.heading))

    def yaw_rate_rps(self, env: Any, observation: Any) -> float:
        return float(env.car.body.getAngularVelocity()[2])

    def road(self, env: Any, frame: Pixels) -> Mask:
        return _band(env.route(), 1.0).mask(self._viewpoint(env))

    def completed(self, env: Any, info: Mapping[str, Any]) -> bool:
        return bool(info["arrive_dest"] and not info["out_of_road"])

    def scatter(self, env: Any, rng: np.random.Generator, yaw_rad: float) -> Pixels:
        lanes = [lane for stretch in env.route() for lane in stretch]
        lengths_m = np.array([lane.length for lane in lanes])
        lane = lanes[rng.choice(len(lanes), p=lengths_m / lengths_m.sum())]
        along_m = rng.uniform(0, lane.length)
        env.car.set_position(lane.position(along_m, rng.uniform(-0.5, 0.5)))
        env.car.set_heading_theta(lane.heading_theta_at(along_m) - yaw_rad)
        return np.asarray(env.look())

    def _viewpoint(self, env: Any) -> Viewpoint:
        x, y = env.car.position
        return Viewpoint(x, -y, -env.car.heading_theta, env.pitch_rad, self.camera)


class MetaDriveJunctions(MetaDrive):
    """Its default maps. At a junction, nothing in the picture tells which way the route goes."""

    left_out = ()


class MetaDriveGuided(MetaDriveJunctions):
    """The same, with the route drawn on the picture as a satellite navigator would draw it."""

    def frame(self, env: Any, observation: Pixels) -> Pixels:
        frame = observation.copy()
        frame[_band(env.route(), _GUIDE_SHARE).mask(self._viewpoint(env))] = _GUIDE_RGB
        return frame


@lru_cache(2)
def _band(route: tuple[tuple[Any, ...], ...], share: float) -> GroundPainter:
    """The middle `share` of the carriageway's width, all along the route."""
    left, right = np.array(
        [
            [
                lane.position(at * lane.length, side * lane.width / 2)
                for lane, side in ((lanes[0], -1), (lanes[-1], 1))
            ]
            for lanes in route
            for at in np.linspace(0, 1, math.ceil(lanes[-1].length) + 1)
        ]
    ).swapaxes(0, 1)
    inset = (left - right) * (1 - share) / 2
    return GroundPainter([[np.vstack([right + inset, (left - inset)[::-1]]) * [1, -1]]])
