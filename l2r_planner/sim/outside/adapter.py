"""What has to be said of a Gymnasium environment for the learner to drive in it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from l2r_planner.core.config import ADAPTERS
from l2r_planner.core.errors import CircuitError, ConfigError
from l2r_planner.core.types import STEP_S, Action, Mask, Pixels
from l2r_planner.sim.camera import FRONT, SIGHT_M, Camera

if TYPE_CHECKING:
    import gymnasium as gym

MAX_SEED = 99_999


class Adapter(ABC):
    """`env` is the unwrapped environment. Left and counter-clockwise are positive."""

    camera: Camera = FRONT
    """The level pinhole camera that `frame` is a picture from."""
    sight_m = SIGHT_M
    sway = 1.0
    step_s = STEP_S
    """The environment's time for one action. The agent takes it for 0.1 s, and speeds to suit."""
    wheelbase_m, width_m = 2.9, 1.68
    lock_bend = 0.1
    """The curvature at full steering, for an environment that tells no yaw rate."""

    @abstractmethod
    def make(self) -> "gym.Env[Any, Any]":
        """`reset(seed=N)` must give the road that is called `generated:N`."""

    @abstractmethod
    def controls(self, env: Any, action: Action) -> Any:
        """The environment's action for ours."""

    @abstractmethod
    def speed_mps(self, env: Any, observation: Any) -> float: ...

    @abstractmethod
    def road(self, env: Any, frame: Pixels) -> Mask:
        """True where `frame` shows road. Asked only in phase I of training."""

    def frame(self, env: Any, observation: Any) -> Pixels:
        """RGB."""
        return np.asarray(observation)

    def yaw_rate_rps(self, env: Any, observation: Any) -> float | None:
        return None

    def completed(self, env: Any, info: Mapping[str, Any]) -> bool:
        """Whether an episode that has terminated did so at its goal. Otherwise it is a crash."""
        return False

    def off_road(self, env: Any) -> bool:
        """For an environment that goes on off the road. It ends a training episode."""
        return False

    def scatter(self, env: Any, rng: np.random.Generator, yaw_rad: float) -> Any:
        """Put the car anywhere on the road, turned by `yaw_rad`, and give the new observation.

        For phase I. With None, each of its episodes begins where the environment starts.
        """
        return None

    def check_install(self) -> None:  # noqa: B027 (Most adapters have nothing to check.)
        """Raise a `MissingDependencyError` if `make` cannot work."""

    def view(self) -> dict[str, float]:
        """The camera, as the section `view` of the settings."""
        camera = self.camera
        return {
            "horizon": camera.axis,
            "fov_deg": camera.fov_deg,
            "height_m": camera.height_m,
            "ahead_m": camera.ahead_m,
        }

    def defaults(self) -> dict[str, Any]:
        """What a new run changes in its preset. The training is the same for every adapter."""
        band = {"top": self.camera.axis - 0.01, "bottom": self.camera.bonnet}
        view = self.view() | band | {"sight_m": self.sight_m, "sway": self.sway}
        return {f"view.{name}": value for name, value in view.items()} | {
            "racing.wheelbase_m": self.wheelbase_m,
            "racing.width_m": self.width_m,
            "training.tracks": [f"generated:{seed}" for seed in range(1000, 1060)],
            "training.episode_steps": 1000,
            "training.varied_share": 0.0,
        }


def adapter_named(name: str) -> Adapter:
    """One that ships, or `MODULE:CLASS`."""
    module, _, member = ADAPTERS.get(name, name).partition(":")
    try:
        kind = getattr(import_module(module), member)
    except (ImportError, AttributeError) as error:
        raise ConfigError(f"cannot load the adapter {name}: {error}; check PYTHONPATH") from error
    if not (isinstance(kind, type) and issubclass(kind, Adapter)):
        raise ConfigError(f"{name} is not a subclass of {__name__}.Adapter")
    if kind.__abstractmethods__:
        raise ConfigError(f"{name} must define {', '.join(sorted(kind.__abstractmethods__))}")
    return kind()


def track_seed(track: str) -> int:
    seed = re.fullmatch("generated:([0-9]{1,18})", track.lower())
    if not seed or int(seed[1]) > MAX_SEED:
        raise CircuitError(
            f"this simulator makes its own roads, and has no {track!r}; "
            f"give generated:SEED, from 0 to {MAX_SEED}"
        )
    return int(seed[1])
