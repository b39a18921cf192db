"""From datasets to a run's episodes, in place of phases I and II."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from l2r_planner.core.config import Config, ViewConfig
from l2r_planner.core.episode import Episode, Source
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.plan import Ending, Phase
from l2r_planner.core.progress import Progress
from l2r_planner.core.rewards import earned
from l2r_planner.core.types import STEP_S, Mask
from l2r_planner.learning.learner import Learner
from l2r_planner.learning.offer import Part, check_usable, parts_of, source_of
from l2r_planner.learning.road_finder import networks_from_labels
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.marks import Drive
from l2r_planner.logs.recording import Recording
from l2r_planner.perception.inference import Segmenter
from l2r_planner.perception.view import view_mask
from l2r_planner.store.generation import Networks
from l2r_planner.store.run import Run


def learn_from(
    run: Run, learner: Learner, datasets: Sequence[Dataset], progress: Progress, adds: bool = False
) -> int:
    """Stores and learns the episodes that the run lacks, and returns how many those were.

    A run that has learned takes more only if `adds`, as its U-Net then stays as it is.
    """
    parts, generation = parts_of(datasets), learner.generation
    check_usable(parts, run.config)
    held = {n: (e.source, e.ending) for n, e in enumerate(run.episodes()) if e.source}
    new = _new(run, held, parts, generation.forgotten if generation else frozenset())
    labels = {each.path: Labels(each).fingerprint() for each in datasets}
    if generation and not adds:
        if new:
            raise DatasetError(
                f"{run.path} was learned from other episodes; train into a new folder, or add "
                f"these with `l2r-planner episodes add {run.path} DATASET`"
            )
        learned = {source.labels for source, _ in held.values()}
        if {labels[recording.dataset] for recording, _ in parts} - learned:
            raise DatasetError(
                f"the labels have changed since {run.path} was learned; train into a new folder"
            )
    if generation and not new:
        return 0
    has_frames = any(recording.has_frames for recording, _ in parts)
    if generation:
        networks, segmenter = None, generation.segmenter() if has_frames else None
    else:
        networks = first_networks(datasets, run.config, progress)
        segmenter = Segmenter(networks.segmenter, run.config.view) if has_frames else None
    learner.store(list(_episodes(new, labels, segmenter, run.config, progress)))
    learner.relearn(networks)
    return len(new)


def _new(
    run: Run,
    held: Mapping[int, tuple[Source, Ending]],
    parts: Sequence[Part],
    forgotten: frozenset[int],
) -> list[Part]:
    known = {(source.span, ending) for source, ending in held.values()}
    new = [part for part in parts if (source_of(*part).span, part[1].ending) not in known]
    wanted = {(source_of(*part).span, part[1].ending) for part in parts}
    logs = {recording.fingerprint for recording, _ in parts}
    stale = [
        str(number)
        for number, (source, ending) in held.items()
        if source.fingerprint in logs
        and (source.span, ending) not in wanted
        and number not in forgotten
    ]
    if stale:
        raise DatasetError(
            f"the marks have changed since {run.path} was learned; train into a new folder, or "
            f"first run `l2r-planner episodes forget {run.path} {' '.join(stale)}`"
        )
    return new


def first_networks(datasets: Sequence[Dataset], config: Config, progress: Progress) -> Networks:
    most = config.unet.images // len(datasets)
    if labelled := [each for dataset in datasets for each in Labels(dataset).labelled(most)]:
        return networks_from_labels(labelled, config, progress)
    return Networks(b"", b"", {}, np.empty(0), np.empty((0, 2)))


def seen_mask(
    recording: Recording, row: int, segmenter: Segmenter | None, view: ViewConfig
) -> Mask:
    """The memory must hold masks as the car will see them, with the U-Net's own errors."""
    if segmenter and recording.has_frames:
        return segmenter.road_mask(recording.frame(row))
    return view_mask(recording.mask(row), view)


def _episodes(
    parts: Sequence[Part],
    labels: Mapping[Path, str],
    segmenter: Segmenter | None,
    config: Config,
    progress: Progress,
) -> Iterator[Episode]:
    done, total = 0, sum(len(drive.rows) for _, drive in parts)
    for recording, drive in parts:
        bits = []
        for row in drive.rows:
            bits.append(np.packbits(seen_mask(recording, row, segmenter, config.view), axis=-1))
            progress("Masks", done := done + 1, total)
        source = source_of(recording, drive)._replace(labels=labels[recording.dataset])
        yield replace(_episode(recording, drive, np.array(bits), config), source=source)


def _episode(recording: Recording, drive: Drive, bits: np.ndarray, config: Config) -> Episode:
    table, rows = recording.table, drive.rows
    spans_s = np.append(np.diff(table.times_s[rows]), recording.step_s)
    actions, odometry = table.actions[rows], table.odometry[rows]
    if recording.in_radians:
        actions[:, 0] *= recording.controls.lock_rad / config.controls.lock_rad
    episode = Episode(
        Phase.DEMO,
        drive.ending,
        bits,
        odometry.astype(np.float32),
        actions.clip(-1, 1).astype(np.float32),
        earned(odometry[:, 0], actions[:, 1], spans_s, drive.ending),
        step_s=recording.step_s,
    )
    if np.allclose(spans_s, STEP_S, atol=1e-4):
        return episode
    return replace(episode, timing_s=np.column_stack([spans_s, 0 * spans_s]).astype(np.float32))
