"""What datasets offer a run: their episodes, and what they tell of the camera and the car."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from l2r_planner.core.config import MODEL_CAR, Config
from l2r_planner.core.episode import NO_EPISODE, Episode, Source
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.plan import Phase
from l2r_planner.core.rewards import earned
from l2r_planner.core.settings import override
from l2r_planner.core.types import STEP_S, Mask, Pixels
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labelled, Labels
from l2r_planner.logs.marks import Drive
from l2r_planner.logs.recording import Recording
from l2r_planner.perception.lens import corrected_mask, lens_for, pinhole_settings
from l2r_planner.perception.view import MASK_ROWS, resize_mask
from l2r_planner.sim.car import F1TENTH

_LEVEL_SHARE = 0.04  # A road that ends this near the frame's middle is that of a level camera.
_SAMPLE, _ROAD_SHARE, _LEAST_ROWS = 200, 0.001, 6
_OF_THE_CAR = {"controls.wheelbase_m", "controls.lock_rad", "controls.pitch_deg"}
_IMPORT_AGAIN = "import the log again, which puts that right or says what to set"
Part = tuple[Recording, Drive]


def check_usable(parts: Sequence[Part], config: Config) -> None:
    if not parts:
        raise DatasetError(
            "there is nothing to learn from: the logs have no commands, or all of them is excluded"
        )
    for recording in {each.path: each for each, _ in parts}.values():
        told, where = recording.agreement, f"{recording.log} in {recording.dataset}"
        if told.is_reversed:
            findings = " and ".join(note.partition(";")[0] for note in told.notes)
            raise DatasetError(f"{where}: {findings}; {_IMPORT_AGAIN}")
        if recording.has_odometry and not recording.table.odometry[:, 0].any():
            raise DatasetError(f"{where}: the odometry's speed is always 0; {_IMPORT_AGAIN}")
        if (recording.lock_rad or 0) > max(config.controls.lock_rad, recording.controls.lock_rad):
            raise DatasetError(
                f"{where} steers up to {recording.lock_rad} rad, past this run's controls.lock_rad "
                f"of {config.controls.lock_rad:g}; train a new run that fits it"
            )
        recording.check_scale(config.controls)
        if recording.camera and recording.has_frames:
            lens = lens_for(config, recording.camera, *recording.frame(0).shape[:2])
            if lens.mismatch:
                raise DatasetError(f"{where}: {lens.mismatch}")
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


def source_of(recording: Recording, drive: Drive, labels: str = "") -> Source:
    table, rows = recording.table, slice(drive.rows.start, drive.rows.stop)
    start_s, end_s = table.times_s[rows][[0, -1]].tolist()
    pictures = hashlib.sha256(table.thumbnails[rows].tobytes() + table.has_mask[rows].tobytes())
    return Source(
        recording.log, recording.fingerprint, start_s, end_s, labels, pictures.hexdigest()[:16]
    )


def labels_of(datasets: Sequence[Dataset]) -> str:
    return " ".join(sorted({Labels(each).fingerprint() for each in datasets}))


def episode_of(recording: Recording, drive: Drive, config: Config, labels: str = "") -> Episode:
    """As a run with these settings stores it, but without its masks."""
    table, rows = recording.table, drive.rows
    spans_s = np.append(np.diff(table.times_s[rows]), recording.step_s)
    actions, odometry = table.actions[rows], table.odometry[rows]
    if recording.in_radians:
        actions[:, 0] *= recording.controls.lock_rad / config.controls.lock_rad
    episode = Episode(
        Phase.DEMO,
        drive.ending,
        NO_EPISODE.mask_bits,
        odometry.astype(np.float32),
        actions.clip(-1, 1).astype(np.float32),
        earned(odometry[:, 0], actions[:, 1], spans_s, drive.ending),
        step_s=recording.step_s,
        source=source_of(recording, drive, labels),
    )
    if np.allclose(spans_s, STEP_S, atol=1e-4):
        return episode
    return replace(episode, timing_s=np.column_stack([spans_s, 0 * spans_s]).astype(np.float32))


def redrawn(labelled: Labelled, config: Config) -> Labelled:
    """As the run's own camera would have shown it."""
    if (camera := labelled.camera) is None:
        return labelled

    def frame() -> Pixels:
        raw = labelled.frame()
        return lens_for(config, camera, *raw.shape[:2]).corrected(raw)

    def mask() -> Mask:
        return corrected_mask(config, camera, labelled.mask(), *labelled.frame().shape[:2])

    return Labelled(frame, mask)


def logged_controls(recordings: Sequence[Recording]) -> dict[str, Any]:
    """Those that were named or measured at import. A default there says nothing of the car.

    Signs and axes belong to one log's messages, so only the first log gives them.
    """
    driven = [each for each in recordings if each.has_commands] or recordings
    settings: dict[str, Any] = {}
    for recording in reversed(driven):
        values = {f"controls.{name}": value for name, value in recording.controls}
        names = recording.chosen if recording is driven[0] else recording.chosen & _OF_THE_CAR
        settings |= {name: values[name] for name in sorted(names)}
    if locks_rad := [lock_rad for each in driven if (lock_rad := each.lock_rad)]:
        settings["controls.lock_rad"] = max(locks_rad)
    return settings


def settings_from(datasets: Sequence[Dataset], base: Config) -> dict[str, Any]:
    recordings = [each for dataset in datasets for each in dataset.recordings]
    driven = [each for each in recordings if each.has_commands] or recordings
    labelled = [each for dataset in datasets for each in Labels(dataset).labelled(_SAMPLE)]
    if not labelled and any(each.has_frames for each in driven):
        raise DatasetError(
            f"no frame is labelled yet; draw the road with `l2r-planner label {datasets[0].path}`"
        )
    settings = logged_controls(recordings) | logged_camera(recordings, base.is_racing)
    if settings.get("controls.scale") == F1TENTH.scale.length:
        settings["sim.name"] = MODEL_CAR  # The only simulated car that the run could drive.
    if base.is_racing and "view.horizon" in settings:
        return settings
    config = override(base, settings)
    masks = [redrawn(each, config).mask() for each in labelled] + [
        each.mask(row)
        for each in recordings
        for row in range(0, len(each), len(each) // _SAMPLE + 1)
        if not each.has_frames
    ]
    band = road_band(masks)
    if not base.is_racing:
        return settings | band
    horizon = min(max(round(band["view.top"] + 1 / MASK_ROWS, 3), 0.05), 0.9)
    is_level = abs(horizon - base.view.horizon) < _LEVEL_SHARE
    return settings | ({} if is_level else {"view.horizon": horizon})


def logged_camera(recordings: Sequence[Recording], is_racing: bool) -> dict[str, Any]:
    filmed = [each for each in recordings if each.has_frames]
    for each in filmed if is_racing else []:
        if each.camera:
            return pinhole_settings(each.camera, *each.frame(0).shape[:2])
    optics = next((each.optics for each in recordings if each.optics), None)
    shapes = [each.frame(0).shape for each in filmed]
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
