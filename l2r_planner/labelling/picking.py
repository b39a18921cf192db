"""Which frames are worth a user's time."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from l2r_planner.core.errors import DatasetError, MessageError, OutputError
from l2r_planner.core.pictures import jpeg
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Pixels
from l2r_planner.logs.labels import Frame, Labels, same_picture
from l2r_planner.logs.photos import read_picture
from l2r_planner.perception.inference import Segmenter

_CANDIDATES, _ROUNDS, _SCORED = 4000, 20, 600
_APART_SHARE = 0.02


def diverse(frames: Mapping[str, Frame], count: int) -> list[str]:
    """The most typical frame of each of `count` groups of look-alikes, in order of time."""
    names = list(frames)[:: len(frames) // _CANDIDATES + 1]
    if len(names) <= count:
        return names
    looks = _looks(frames[name] for name in names)
    # The groups start as far apart as can be, so that a rare kind of view gets one of its own.
    picked, apart = [0], cdist(looks, looks[:1])[:, 0]
    for _ in range(count - 1):
        apart[picked] = -1
        picked.append(int(apart.argmax()))
        apart = np.minimum(apart, cdist(looks, looks[picked[-1:]])[:, 0])
    for _ in range(_ROUNDS):
        groups = cdist(looks, looks[picked]).argmin(axis=1)
        groups[picked] = range(count)
        for group in range(count):
            members = np.flatnonzero(groups == group)
            picked[group] = members[cdist(looks[members], [looks[members].mean(axis=0)]).argmin()]
    return [names[at] for at in sorted(picked)]


def unlike(names: list[str], frames: Mapping[str, Frame], held: Sequence[Frame]) -> list[str]:
    """What is left of `names` once each of `held` has taken the place of a look-alike."""
    if not (names and held):
        return names
    apart = cdist(_looks(frames[name] for name in names), _looks(held))
    replaced = set(linear_sum_assignment(apart)[0].tolist())
    return [name for at, name in enumerate(names) if at not in replaced]


def least_certain(
    frames: Mapping[str, Frame],
    done: Collection[str],
    segmenter: Segmenter,
    count: int,
    progress: Progress,
) -> list[str]:
    """Those with the most pixels in doubt, but no two from one moment."""
    names = [name for name in frames if name not in done]
    names, doubts = names[:: len(names) // _SCORED + 1], []
    for name in names:
        logits = segmenter.logits(frames[name].recording.frame(frames[name].row))
        doubts.append(float(np.mean(1 - np.tanh(logits / 2) ** 2)))
        progress("Checking frames", len(doubts), len(names))
    chosen: list[int] = []
    for at in np.argsort(doubts)[::-1].tolist():
        if all(abs(at - other) > _APART_SHARE * len(names) for other in chosen):
            chosen.append(at)
    return [names[at] for at in chosen[:count]]


def export_frames(labels: Labels, count: int, folder: Path) -> int:
    """Writes the diverse frames, under the names by which their masks can come back.

    Another dataset's frames have the same names, so no file is ever replaced.
    """
    frames = labels.frames()
    if not (names := diverse(frames, count)):
        raise DatasetError(f"{labels.dataset.path} has no pictures to label")
    with labels.batch:
        for name in names:
            path, picture = folder / f"{name}.jpg", labels.picture(name)
            if not os.path.lexists(path):
                labels.batch.write(path, jpeg(picture))
            elif not _holds(path, picture):
                raise OutputError(
                    f"{path} exists, and is not this dataset's frame; export into another folder"
                )
    return len(names)


def _looks(frames: Iterable[Frame]) -> Pixels:
    return np.array([recording.table.thumbnails[row].ravel() for recording, row in frames])


def _holds(path: Path, picture: Pixels) -> bool:
    try:
        return same_picture(read_picture(path), picture)
    except MessageError:
        return False
