"""MetaDrive behind Gymnasium's interface, drawing fast enough without a GPU."""

import logging
import math
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from itertools import pairwise
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from l2r_planner.core.types import Floats, Pixels
from l2r_planner.sim.camera import Camera
from l2r_planner.sim.outside.adapter import MAX_SEED

# Its reader of Waymo logs, which we never call, cannot load under the protobuf that ONNX needs.
_WAYMO = "metadrive.utils.waymo_utils.protos.scenario_pb2"
sys.modules.setdefault(_WAYMO, ModuleType(_WAYMO))
with redirect_stderr(StringIO()), redirect_stdout(StringIO()):  # Both it and gym print notices.
    import metadrive
    from metadrive.component.algorithm.blocks_prob_dist import PGBlockDistConfig
    from panda3d.core import loadPrcFileData

_SETTLING_STEPS = 5  # The car is dropped onto its springs.
_ORIGIN_M = 0.54  # The height of the car's origin when it has settled.


class MetaDriveEnv(gym.Env[Pixels, Floats]):
    """Observations are RGB frames of `camera`. Maps have none of the blocks in `left_out`."""

    def __init__(self, camera: Camera, left_out: Sequence[str]) -> None:
        usual = PGBlockDistConfig.BLOCK_TYPE_DISTRIBUTION_V2
        odds = {name: share for name, share in usual.items() if name not in left_out}
        odds = {name: share / sum(odds.values()) for name, share in odds.items()}
        blocks = type("Blocks", (PGBlockDistConfig,), {"BLOCK_TYPE_DISTRIBUTION_V2": odds})
        self._camera = camera
        self.action_space = gym.spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.observation_space = gym.spaces.Box(0, 255, (camera.rows, camera.columns, 3), np.uint8)
        loadPrcFileData("", "framebuffer-multisample 0\nmultisamples 0")
        logging.disable(logging.WARNING)
        try:
            self._env = metadrive.MetaDriveEnv(
                {
                    "environment_num": MAX_SEED + 1,
                    "block_dist_config": blocks if left_out else PGBlockDistConfig,
                    "traffic_density": 0.0,
                    "image_observation": True,
                    "rgb_clip": False,
                    "disable_model_compression": True,
                    "multi_thread_render": False,
                    "global_light": False,
                    "show_interface": False,
                    "show_fps": False,
                    "vehicle_config": {
                        "rgb_camera": (camera.columns, camera.rows),
                        "stack_size": 1,
                        "show_navi_mark": False,
                    },
                }
            )
            with redirect_stdout(sys.stderr):
                self._env.lazy_init()
                self._env.engine.pbrpipe.msaa_samples = 0
                self._env.engine.world_light.direction_np.node().setShadowCaster(False)
                self._env.reset(force_seed=0)
        finally:
            logging.disable(logging.NOTSET)

    @property
    def car(self) -> Any:
        return self._env.vehicle

    @property
    def pitch_rad(self) -> float:
        """Positive down."""
        return -math.radians(self.car.origin.getP())

    def route(self) -> tuple[tuple[Any, ...], ...]:
        """The lanes of each stretch from the start to the destination, the leftmost first."""
        graph = self._env.current_map.road_network.graph
        stretches = pairwise(self.car.navigation.checkpoints)
        return tuple(tuple(graph[start][end]) for start, end in stretches)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Pixels, dict[str, Any]]:
        self._env.reset(force_seed=seed)
        engine, camera = self._env.engine, self._camera
        for texture in engine.render.findAllTextures():
            texture.setAnisotropicDegree(1)
        sensor = self.car.image_sensors["rgb_camera"]
        for part in self.car.origin.getChildren():  # The car lies behind its camera.
            if not part.isAncestorOf(sensor.get_cam()):
                part.hide()
        sensor.get_cam().setPosHpr(0, camera.ahead_m, camera.height_m - _ORIGIN_M, 0, 0, 0)
        lens = sensor.get_lens()
        lens.setFilmSize(camera.columns, camera.rows)
        lens.setFocalLength(camera.focal_px)
        lens.setFilmOffset(0, (camera.axis - 0.5) * camera.rows)
        lens.setNear(0.3)
        for _ in range(_SETTLING_STEPS * self._env.config["decision_repeat"]):
            engine.step_physics_world()
        return self.look(), {}

    def step(self, action: Floats) -> tuple[Pixels, float, bool, bool, dict[str, Any]]:
        observation, reward, done, info = self._env.step(action)
        return _rgb(observation["image"][..., -1]), reward, done, False, info

    def look(self) -> Pixels:
        """A new picture, with no time passing."""
        self._env.engine.graphicsEngine.renderFrame()
        return _rgb(self.car.image_sensors["rgb_camera"].get_pixels_array(self.car, False))

    def close(self) -> None:
        self._env.close()


def _rgb(bgr: Floats) -> Pixels:
    return bgr[..., ::-1].astype(np.uint8)
