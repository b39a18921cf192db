"""A Learn-to-Race recording, with one .npz file for each step, as a log."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2r_planner.core.errors import MessageError
from l2r_planner.core.plan import Ending
from l2r_planner.core.types import NS_PER_S, STEP_S, Floats, Mask, Pixels
from l2r_planner.logs.controls import signed_commands, signed_odometry
from l2r_planner.logs.log import (
    Log,
    LogOptions,
    Role,
    Shot,
    Timeline,
    Topic,
    check_size,
    evenly,
    lacking,
)
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.camera import FRONT

_POSES, _ACTION, _POSE_VALUES = ("multimodal_data", "pose_data", "pose"), "action", 30
_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)
_ROLLING_MPS, _LONGEST_STEP_S, _JUMP_M, _STOP_MPS = 1.0, 1.0, 3.0, 5.0


class L2rLog(Log):
    kind = "L2R recording"

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        check_size(path, len(files))
        self._files, counts = files, Counter[str]()
        self._poses = np.full((len(files), _POSE_VALUES), np.nan)
        self._actions = np.full((len(files), 2), np.nan)
        self._broken: set[int] = set()
        shapes: dict[str, tuple[int, ...]] = {}
        for at, file in enumerate(files):
            try:
                with file.open("rb") as handle, np.load(handle, allow_pickle=False) as step:
                    shapes |= {key: step[key].shape for key in step if key not in shapes}
                    for key in (key for key in _POSES if key in step):
                        self._poses[at] = step[key]
                    self._actions[at] = step.get(_ACTION, np.nan)
                    counts.update(list(step))
            except (*_DAMAGE, TypeError):
                self._broken.add(at)
        if self._broken:
            self.note(f"{len(self._broken)} files are cut off, damaged or not steps")
        self.topics = [_topic(key, shapes[key], counts[key]) for key in sorted(counts)]

    @property
    def messages(self) -> int:
        return len(self._files)

    def can_do_without_camera(self, options: LogOptions) -> bool:
        return super().can_do_without_camera(options) or bool(self.choices(Role.MASK))

    def timeline(self, options: LogOptions) -> Timeline:
        chosen, count = self.choose(options), len(self._files)
        spans_s, resets = self._spans_s()
        stamps_ns = np.rint(np.append(0, spans_s.cumsum()) * NS_PER_S).astype(np.int64)
        line = Timeline(stamps_ns, [file.stem for file in self._files], in_radians=True)
        if options.rate_hz:
            line.stamps_ns = evenly(np.arange(count), options.rate_hz)
        elif count > 1:
            usual_s = np.median(spans_s)
            line.notes.append(f"it has no times; by its poses a step is about {usual_s:.2f} s")
        line.endings = dict.fromkeys(np.flatnonzero(resets).tolist(), Ending.CUT)
        if Role.ODOMETRY in chosen:
            odometry = self._poses[:, [wire.FORWARD, wire.YAW_RATE]] * [1, -1]
            line.odometry = signed_odometry(odometry, options.controls)
            line.problems |= lacking(line.odometry, "no odometry")
        if Role.COMMAND in chosen:
            # A file holds an action and what was seen after it, so the next file has the answer.
            answers = np.vstack([self._actions[1:], [np.nan, np.nan]])
            line.actions = signed_commands(answers, options.controls)
            line.actions[:-1][resets] = np.nan
            line.actions[:, 0] *= 1 / options.controls.lock_rad
            line.problems |= lacking(line.actions, "no command")
        line.problems |= dict.fromkeys(self._broken, "bad record")
        return line

    def shots(self, options: LogOptions) -> Iterator[Shot]:
        chosen = self.choose(options)
        camera, mask = chosen.get(Role.CAMERA), chosen.get(Role.MASK)
        for file in self._files:
            yield Shot(
                partial(_picture, file, camera) if camera else None,
                partial(_mask, file, mask) if mask else None,
            )

    def _spans_s(self) -> tuple[Floats, Mask]:
        """From each step to the next: distance over speed, and whether the car was reset."""
        places = self._poses[:, [wire.LONGITUDE, wire.LATITUDE]]  # The client puts metres there.
        speeds = np.hypot(self._poses[:, wire.FORWARD], self._poses[:, wire.LEFT])
        moves_m, mean_mps = np.hypot(*np.diff(places, axis=0).T), (speeds[1:] + speeds[:-1]) / 2
        resets = moves_m > _JUMP_M + _LONGEST_STEP_S * np.maximum(speeds[1:], speeds[:-1])
        resets |= (speeds[:-1] > _STOP_MPS) & (speeds[1:] < _ROLLING_MPS / 2)
        told = (mean_mps > _ROLLING_MPS) & (moves_m > 0) & ~resets
        spans_s = moves_m / np.maximum(mean_mps, _ROLLING_MPS)
        return np.where(told, spans_s, np.median(spans_s[told]) if told.any() else STEP_S), resets


def _topic(key: str, shape: tuple[int, ...], count: int) -> Topic:
    kind = f"array {' x '.join(map(str, shape))}"
    if len(shape) == 3 and shape[2] == 3:
        role = Role.MASK if "seg" in key.lower() else Role.CAMERA
        aside = any(word in key.lower() for word in ("bev", "bird", "left", "right"))
        return Topic(key, kind, count, None if aside else role, (role,))
    return Topic(
        key,
        kind,
        count,
        Role.ODOMETRY if key in _POSES else Role.COMMAND if key == _ACTION else None,
    )


def _picture(file: Path, key: str) -> Pixels:
    try:
        with file.open("rb") as handle, np.load(handle, allow_pickle=False) as step:
            pixels: NDArray[Any] = step[key]
    except _DAMAGE as error:
        raise MessageError(f"cannot read {key} in {file.name}") from error
    # Until its first frame comes, the client gives zeros of another type.
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise MessageError(f"{key} in {file.name} is not an RGB picture")
    return pixels


def _mask(file: Path, key: str) -> Mask:
    colours = _picture(file, key)
    return wire.road_in(colours, round(FRONT.bonnet * len(colours)))
