"""A video of the camera, the road mask and the latent among the remembered ones."""

from collections import deque
from pathlib import Path

import cv2
import numpy as np

from l2r_planner.core.errors import OutputError
from l2r_planner.core.types import STEP_S, Floats, Ints, Pixels
from l2r_planner.learning.agent import Mind, Thought
from l2r_planner.perception.view import frame_mask
from l2r_planner.report.chart import chart

_SIDE, _CAMERA_WIDTH, _BAR = 384, 512, 32
_SIZE = (_CAMERA_WIDTH + 2 * _SIDE, _SIDE + 2 * _BAR)
_TRAIL_STEPS = 15
_WHITE, _ROAD = (255, 255, 255), np.array([215, 215, 215], np.uint8)
_LOW, _HIGH = np.array([235, 130, 50]), np.array([50, 60, 200])  # Blue and red, as in the paper.


class Video:
    """One picture a step, so it plays in real time. Call `show_memory` before the first."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".mp4":
            raise OutputError(f"{path} must end in .mp4")
        self._path = path.absolute()
        self._writer: cv2.VideoWriter | None = None
        self._trail: deque[Floats] = deque(maxlen=_TRAIL_STEPS)

    def show_memory(self, mind: Mind) -> None:
        """Draw the points that the coming latents are matched against."""
        self._chart = memory = chart(mind)
        self._view = mind.config.view
        self._title = f"memory, generation {mind.generation.number}: {len(memory.values):,} points"
        self._low, high = np.percentile(memory.points, [0.1, 99.9], axis=0)
        self._span = np.maximum(high - self._low, 1e-6)
        least, most = np.percentile(memory.values, [0, 95])
        worth = np.clip((memory.values - least) / max(most - least, 1e-6), 0, 1)
        order = np.argsort(-worth)  # The few bad points go on top.
        self._map = np.full((_SIDE, _SIDE, 3), 24, np.uint8)
        columns, rows = self._place(memory.points[order]).T
        self._map[rows, columns] = _LOW + worth[order, None] * (_HIGH - _LOW)
        self._trail.clear()

    def add(self, frame: Pixels, thought: Thought) -> None:
        camera = cv2.cvtColor(cv2.resize(frame, (_CAMERA_WIDTH, _SIDE)), cv2.COLOR_RGB2BGR)
        laid = frame_mask(thought.mask, self._view, *frame.shape[:2])
        mask = cv2.resize(laid[..., None] * _ROAD, (_SIDE, _SIDE))
        self._trail.append(self._chart.place(thought.latent))
        latent, trail = self._map.copy(), self._place(np.array(self._trail))
        cv2.polylines(latent, [trail], False, _WHITE, 1, cv2.LINE_AA)
        cv2.circle(latent, trail[-1].tolist(), 6, _WHITE, 2, cv2.LINE_AA)
        picture = np.zeros((*_SIZE[::-1], 3), np.uint8)
        picture[_BAR:-_BAR] = np.hstack([camera, mask, latent])
        steer, accel = thought.decision.action
        for text, column, row in (
            ("camera", 0, 0),
            ("road mask", _CAMERA_WIDTH, 0),
            (self._title, _CAMERA_WIDTH + _SIDE, 0),
            (f"steer {steer:+.2f}   pedal {accel:+.2f}", 0, _BAR + _SIDE),
            (thought.decision.reason, _CAMERA_WIDTH // 2, _BAR + _SIDE),
            (self._chart.legend, _CAMERA_WIDTH + _SIDE, _BAR + _SIDE),
        ):
            place = (column + 8, row + 22)
            cv2.putText(
                picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.55, _WHITE, 1, cv2.LINE_AA
            )
        self._opened().write(picture)

    def close(self) -> None:
        if self._writer:
            self._writer.release()

    def _opened(self) -> cv2.VideoWriter:
        """Late, so that a job which is refused leaves an older video as it was."""
        if self._writer is None:
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self._writer = cv2.VideoWriter(str(self._path), codec, 1 / STEP_S, _SIZE)
        if not self._writer.isOpened():
            raise OutputError(f"cannot write the video {self._path}")
        return self._writer

    def _place(self, points: Floats) -> Ints:
        share = 0.05 + 0.9 * (points - self._low) / self._span
        return np.asarray(np.clip(share * _SIDE, 0, _SIDE - 1), np.int32)
