"""What datasets offer a run: their episodes, and what they tell of the camera and the car."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from l2r_planner.core.config import Config, ControlsConfig
from l2r_planner.core.episode import Source
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.types import Mask
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.marks import Drive
from l2r_planner.logs.recording import Recording
from l2r_planner.perception.view import MASK_ROWS, resize_mask

_SAMPLE, _ROAD_SHARE, _LEAST_ROWS = 200, 0.001, 6
Part = tuple[Recording, Drive]


def check_usable(parts: Sequence[Part], config: Config) -> None:
    if not parts:
        raise DatasetError(
            "there is nothing to learn from: the logs have no commands, or all of them is excluded"
        )
    for recording in {each.path: each for each, _ in parts}.values():
        told, where = recording.agreement, f"{recording.log} in {recording.dataset}"
        if told.is_reversed:
            raise DatasetError(f"{where}: {'; '.join(told.notes)}, and import it again")
        if (recording.lock_rad or 0) > max(config.controls.lock_rad, recording.controls.lock_rad):
            raise DatasetError(
                f"{where} steers up to {recording.lock_rad} rad, past this run's controls.lock_rad "
                f"of {config.controls.lock_rad:g}; train a new run that fits it"
            )
        recording.check_scale(config.controls)
        if not recording.has_odometry and not config.imitates:
            raise DatasetError(
                f"{where} has no odometry, which the planner {config.planner.kind} needs; "
                "use --preset imitation"
            )
    if not np.ptp(np.concatenate([each.table.actions[drive.rows, 0] for each, drive in parts])):
        raise DatasetError("the steering never changes, so there is nothing to learn from")


def parts_of(datasets: Sequence[Dataset]) -> list[Part]:
    parts = [part for dataset in datasets for part in dataset.drives() if part[0].has_commands]
    return list({source_of(*part).span: part for part in parts}.values())


def source_of(recording: Recording, drive: Drive) -> Source:
    times_s = recording.table.times_s[[drive.rows[0], drive.rows[-1]]]
    return Source(recording.log, recording.fingerprint, *times_s.tolist())


def settings_from(datasets: Sequence[Dataset], base: Config) -> dict[str, Any]:
    recordings = [each for dataset in datasets for each in dataset.recordings]
    driven = [each for each in recordings if each.has_commands] or recordings
    labelled = [each for dataset in datasets for each in Labels(dataset).labelled(_SAMPLE)]
    if not labelled and any(each.has_frames for each in driven):
        raise DatasetError(
            f"no frame is labelled yet; draw the road with `l2r-planner label {datasets[0].path}`"
        )
    usual = ControlsConfig()
    settings = {f"controls.{k}": v for k, v in driven[0].controls if v != getattr(usual, k)}
    if locks_rad := [lock_rad for each in driven if (lock_rad := each.lock_rad)]:
        settings["controls.lock_rad"] = max(locks_rad)
    settings |= _camera(recordings)
    if base.is_racing:
        return settings
    masks = [each.mask() for each in labelled] + [
        each.mask(row)
        for each in recordings
        for row in range(0, len(each), len(each) // _SAMPLE + 1)
        if not each.has_frames
    ]
    return settings | road_band(masks)


def _camera(recordings: Sequence[Recording]) -> dict[str, Any]:
    optics = next((each.optics for each in recordings if each.optics), None)
    shapes = [each.frame(0).shape for each in recordings if each.has_frames]
    aspects = {round(columns / rows, 2) for rows, columns, _ in shapes}
    return {
        "view.lens": "logged" if optics else "unknown",
        "view.aspect": aspects.pop() if len(aspects) == 1 else 0.0,
        **{f"view.{k}": round(v, 3) for k, v in (optics._asdict() if optics else {}).items()},
    }


def road_band(masks: Iterable[Mask]) -> dict[str, float]:
    """The rows that have road in them, which leaves out the sky and the bonnet."""
    shares = np.mean([resize_mask(mask).mean(axis=1) for mask in masks], axis=0)
    if not len(rows := np.flatnonzero(shares > _ROAD_SHARE)):
        raise DatasetError("none of the masks has any road in it")
    bottom = max(int(rows[-1]) + 1, _LEAST_ROWS)
    top = max(min(int(rows[0]) - 1, bottom - _LEAST_ROWS), 0)
    return {"view.top": round(top / MASK_ROWS, 3), "view.bottom": round(bottom / MASK_ROWS, 3)}
