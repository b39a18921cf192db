"""The ball-in-maze game: tilt a board of rings until the ball is in the middle."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import cv2
import mujoco
import numpy as np
from gymnasium import spaces

from l2r_planner.subgoals.demonstrations import Array
from l2r_planner.subgoals.tasks.task import Task

GATES_DEG = {
    0.01771: (180,),
    0.03802: (45, 135, 225, 315),
    0.05833: (0, 90, 180, 270),
    0.07864: (45, 135, 225, 315),
    0.09635: (),
}
"""By the inner radius of each wall, in metres."""
BALL_M, WALL_M, GATE_M = 0.00635, 0.0026, 0.016
_PIECE_RAD, _MASS_KG, _SUBSTEPS = math.radians(12), 0.008, 5
_MOST_TILT_DEG, _TILTS = 5, ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))
_PICTURE_PX, _FINE_BITS = 84, 4


def _pieces() -> Iterator[str]:
    for radius_m, gates_deg in GATES_DEG.items():
        gap = math.asin(GATE_M / 2 / radius_m) * bool(gates_deg)
        arc = math.tau / max(len(gates_deg), 1) - 2 * gap
        count, middle_m = math.ceil(arc / _PIECE_RAD), radius_m + WALL_M / 2
        for gate_deg in gates_deg or (0,):
            for angle in math.radians(gate_deg) + gap + (np.arange(count) + 0.5) * arc / count:
                yield (
                    f'<geom type="box" euler="0 0 {angle}" '
                    f'size="{WALL_M / 2} {middle_m * math.tan(arc / count / 2)} {2 * BALL_M}" '
                    f'pos="{middle_m * math.cos(angle)} {middle_m * math.sin(angle)} {BALL_M}"/>'
                )


@cache
def _model() -> Any:
    """In the board's own frame, where a tilt is a force along it."""
    pull = _MASS_KG * 9.81 * math.sin(math.radians(1))
    return mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <compiler angle="radian"/>
          <option timestep="{1 / 150}"/>
          <size memory="200K"/>
          <default><geom solref="0.0134 1" friction="0.01"/></default>
          <worldbody>
            <geom type="plane" size="1 1 1" friction="0.6"/>
            {"".join(_pieces())}
            <body pos="0 0 {BALL_M}">
              <joint name="ball" type="free"/>
              <geom size="{BALL_M}" mass="{_MASS_KG}"/>
            </body>
          </worldbody>
          <actuator>
            <motor joint="ball" gear="{pull} 0 0 0 0 0"/>
            <motor joint="ball" gear="0 {pull} 0 0 0 0"/>
          </actuator>
        </mujoco>""")


class BallMaze(Task):
    """30 steps a second. An action holds the tilt, or changes it by a degree about one axis."""

    limit_steps, reach_m, goal_m = 1000, max(GATES_DEG), min(GATES_DEG) - BALL_M

    def __init__(self) -> None:
        super().__init__(_model(), spaces.Discrete(len(_TILTS)))

    def start(self) -> None:
        angle, radius_m = self.np_random.uniform(0, math.tau), self.reach_m - 1.2 * BALL_M
        self.data.qpos[:2] = radius_m * math.cos(angle), radius_m * math.sin(angle)

    def advance(self, action: Any) -> None:
        tilts = self.data.ctrl
        for axis, change in enumerate(_TILTS[action]):
            if change and abs(tilts[axis] + change) <= _MOST_TILT_DEG:
                tilts[axis] += change
        mujoco.mj_step(self.model, self.data, _SUBSTEPS)

    def state(self) -> Array:
        """The ball's place and velocity, and the tilts."""
        data = self.data
        parts = [data.qpos[:2] / self.reach_m, data.qvel[:2] * 10, data.ctrl / _MOST_TILT_DEG]
        return np.concatenate(parts, dtype=np.float32)


class BallMazePictures(BallMaze):
    """As in the paper, the state is a picture: (1, 84, 84), from above."""

    def __init__(self) -> None:
        self._board = np.zeros((_PICTURE_PX, _PICTURE_PX), np.uint8)
        super().__init__()
        self.observation_space = spaces.Box(0, 255, (1, *self._board.shape), np.uint8)
        for wall in self.walls():
            cv2.fillPoly(self._board, [self._fine(wall)], (90,), cv2.LINE_AA, _FINE_BITS)

    def state(self) -> Array:
        centre, picture = self._fine(self.data.qpos[:2]), self._board.copy()
        radius = int(np.ptp(self._fine(np.array([0, BALL_M]))))
        return cv2.circle(picture, centre.tolist(), radius, (255,), -1, cv2.LINE_AA, _FINE_BITS)[
            None
        ]

    def places_m(self, states: Array) -> Array:
        balls = [np.argwhere(each[0] > 200).mean(axis=0)[::-1] for each in states]
        return (2 * np.array(balls) / (_PICTURE_PX - 1) - 1) * (self.reach_m + WALL_M)

    def _fine(self, places_m: Array) -> Array:
        pixels = (places_m / (self.reach_m + WALL_M) + 1) * (_PICTURE_PX - 1) / 2
        return np.rint(pixels * 2**_FINE_BITS).astype(np.int32)
