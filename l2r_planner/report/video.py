"""A video of the camera, the road mask and the latent among the remembered ones."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from l2r_planner.core.errors import OutputError, require
from l2r_planner.core.types import STEP_S, Floats, Ints, Pixels
from l2r_planner.learning.agent import Mind, Thought
from l2r_planner.perception.view import frame_mask
from l2r_planner.report.chart import chart
from l2r_planner.store.files import copy_file

_SIDE, _CAMERA_WIDTH, _BAR = 384, 512, 32
_SIZE = (_CAMERA_WIDTH + 2 * _SIDE, _SIDE + 2 * _BAR)
_TRAIL_STEPS = 15
_ENCODER = {"preset": "veryfast", "crf": "30", "threads": "1"}
_WHITE, _ROAD = (255, 255, 255), np.array([215, 215, 215], np.uint8)
_LOW, _HIGH = np.array([235, 130, 50]), np.array([50, 60, 200])  # Blue and red, as in the paper.


class Video:
    """One picture a step, so it plays in real time. Call `show_memory` before the first."""

    def __init__(self, write: Callable[[Pixels], None]) -> None:
        self._write = write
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
            (f"steer {steer:+.2f}  pedal {accel:+.2f}  {thought.decision.reason}", 0, _BAR + _SIDE),
            (self._chart.legend, _CAMERA_WIDTH + _SIDE, _BAR + _SIDE),
        ):
            place = (column + 8, row + 22)
            cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, _WHITE, 1, cv2.LINE_AA)
        self._write(picture)

    def _place(self, points: Floats) -> Ints:
        share = 0.05 + 0.9 * (points - self._low) / self._span
        return np.asarray(np.clip(share * _SIDE, 0, _SIDE - 1), np.int32)


@contextmanager
def filming(path: Path) -> Iterator[Video]:
    """H.264 that browsers play. It takes the place of `path` only if the block ends well."""
    _require_av()
    import av

    def write(picture: Pixels | None) -> None:
        """None ends the file."""
        try:
            if picture is None:
                movie.mux(stream.encode())
                movie.close()
            else:
                movie.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        except av.FFmpegError as error:
            raise OutputError(f"cannot write {path} by way of {draft}: {error.strerror}") from error

    with TemporaryDirectory(prefix="l2r-planner-") as folder:
        draft = Path(folder, "video.mp4")
        # With its index at the front, it plays while it loads.
        movie = av.open(draft, "w", options={"movflags": "faststart"})
        stream = movie.add_stream("libx264", round(1 / STEP_S), _ENCODER)
        (stream.cctx.width, stream.cctx.height), stream.cctx.pix_fmt = _SIZE, "yuv420p"
        movie.start_encoding()
        yield Video(write)
        write(None)
        copy_file(draft, path.resolve())


def is_video(path: Path) -> bool:
    """Whether it is one of ours, by the size of its pictures, which no camera has."""
    _require_av()
    import av

    try:
        with av.open(path, format="mp4") as movie:
            return [(s.cctx.width, s.cctx.height) for s in movie.streams.video] == [_SIZE]
    except av.FFmpegError:
        return False


def _require_av() -> None:
    require("av", "a video", "run `pip install av`")
