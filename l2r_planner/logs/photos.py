"""A folder of pictures as a log. It has no commands, and serves to label."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from l2r_planner.core.errors import MessageError
from l2r_planner.core.pictures import frame_from_compressed
from l2r_planner.core.types import STEP_S, Pixels
from l2r_planner.logs.log import Log, LogOptions, Role, Shot, Timeline, Topic, check_size, evenly


class PhotoLog(Log):
    kind = "folder of pictures"

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        check_size(path, len(files))
        self._files, self.topics = files, [Topic("pictures", "image", len(files), Role.CAMERA)]

    def timeline(self, options: LogOptions) -> Timeline:
        self.choose(options)
        stamps_ns = evenly(np.arange(len(self._files)), options.rate_hz or 1 / STEP_S)
        return Timeline(stamps_ns, [path.stem for path in self._files])

    def shots(self, options: LogOptions) -> Iterator[Shot]:
        return (Shot(partial(read_picture, path)) for path in self._files)


def read_picture(path: Path) -> Pixels:
    try:
        return frame_from_compressed(path.read_bytes())
    except (OSError, ValueError) as error:
        raise MessageError(f"cannot read {path.name}") from error
