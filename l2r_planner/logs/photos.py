"""A folder of pictures as a log. It has no commands, and serves to label."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from l2r_planner.core.errors import LogError, MessageError
from l2r_planner.core.pictures import frame_from_compressed
from l2r_planner.core.types import STEP_S, Pixels
from l2r_planner.logs.log import Log, LogOptions, Role, Shot, Timeline, Topic, check_size, evenly

_CAMERA = "cam(?:era)?[_-]?[0-9](?![0-9])(?=.*[0-9])"
_NAME_PARTS = re.compile(f"{_CAMERA}|(?:(?!{_CAMERA})[a-z])+|[0-9]+")
_VIEW = re.compile(
    "(cam(era)?)?(left|right|cent(er|re)|middle|front|rear|back|side|wide|depth|l|r|[_-]?[0-9])"
    "(cam(era)?)?"
)
_MOST_CAMERAS, _TIME_DIGITS = 8, 9


class PhotoLog(Log):
    kind = "folder of pictures"

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        check_size(path, len(files))
        _check_one_camera(files)
        self._files, self.topics = files, [Topic("pictures", "image", len(files), Role.CAMERA)]

    def timeline(self, options: LogOptions) -> Timeline:
        self.choose(options)
        stamps_ns = evenly(np.arange(len(self._files)), options.rate_hz or 1 / STEP_S)
        return Timeline(stamps_ns, [path.stem for path in self._files])

    def shots(self, options: LogOptions) -> Iterator[Shot]:
        return (Shot(partial(read_picture, path)) for path in self._files)


def _check_one_camera(files: list[Path]) -> None:
    """Two cameras' series are named as left and right are, or have the same times."""
    series = defaultdict[tuple[str, ...], dict[tuple[str, ...], Path]](dict)
    for path in files:
        parts = _NAME_PARTS.findall(re.sub("(?<=[a-z])(?=[A-Z])", "_", path.stem).lower())
        words = tuple(part for part in parts if not part.isdecimal())
        series[words][tuple(filter(str.isdecimal, parts))] = path
    largest = sorted(series, key=lambda words: -len(series[words]))[:_MOST_CAMERAS]
    for one, other in combinations(largest, 2):
        fewer, shared = len(series[other]), series[one].keys() & series[other].keys()
        views = [
            any(_VIEW.fullmatch(word) for word in set(own) - set(rest))
            for own, rest in ((one, other), (other, one))
        ]
        # Two drives may both be numbered from 1, but share no time.
        is_timed = all(len("".join(numbers).lstrip("0")) >= _TIME_DIGITS for numbers in shared)
        is_named = any(views) or bool({"cam", "camera"} & set(one))
        if fewer > 1 and (all(views) or (len(shared) > fewer / 2 and (is_timed or is_named))):
            first, second = (next(iter(series[words].values())).name for words in (one, other))
            raise LogError(
                f"the pictures are from several cameras, as {first} and {second} are; give a "
                "folder that holds only the forward camera's"
            )


def read_picture(path: Path) -> Pixels:
    try:
        return frame_from_compressed(path.read_bytes())
    except (OSError, ValueError) as error:
        raise MessageError(f"cannot read {path.name}") from error
