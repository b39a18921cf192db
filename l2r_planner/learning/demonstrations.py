"""From datasets to a run's episodes, in place of phases I and II."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from l2r_planner.core.config import Config
from l2r_planner.core.episode import Episode, Source
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Mask
from l2r_planner.learning.changes import Changes, changed_controls, changes_of, shows_same_frames
from l2r_planner.learning.learner import Learner
from l2r_planner.learning.mount import check_same_camera, measure_mount
from l2r_planner.learning.offer import (
    Part,
    check_usable,
    episode_of,
    labels_of,
    parts_of,
    redrawn,
)
from l2r_planner.learning.road_finder import networks_from_labels
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.recording import Recording
from l2r_planner.perception.inference import Segmenter
from l2r_planner.perception.lens import corrected_mask, lens_for
from l2r_planner.perception.view import view_mask
from l2r_planner.store.generation import Generation, Networks
from l2r_planner.store.run import Run


def learn_from(
    run: Run,
    learner: Learner,
    datasets: Sequence[Dataset],
    progress: Progress,
    adds: bool = False,
    networks: Networks | None = None,
) -> int:
    """Stores and learns the episodes that the run lacks, and returns how many those were.

    A run that has learned takes more only if `adds`, as its U-Net then stays as it is.
    `networks` has the U-Net of `first_networks`, if that has been trained already.
    """
    parts = parts_of(datasets)
    check_usable(parts, run.config)
    if learner.generation is None:
        networks = networks or first_networks(datasets, run.config, progress)
        segmenter = segmenter_of(networks, run.config)
        learner.store(episodes_of(parts, segmenter, run.config, progress, labels_of(datasets)))
        learner.relearn(networks)
        return len(parts)
    changes = changes_of(run, datasets)
    if adds:
        return _add(run, learner, learner.generation, datasets, changes, progress)
    if changes.new or changes.unmatched or changes.labels_differ:
        what = "episodes" if changes.new or changes.unmatched else "labels"
        raise DatasetError(f"the {what} have changed since {run.path} was learned")
    return 0


def _add(
    run: Run,
    learner: Learner,
    generation: Generation,
    datasets: Sequence[Dataset],
    changes: Changes,
    progress: Progress,
) -> int:
    """A corrected log takes the place of the episodes that it gave before."""
    recordings = [each for dataset in datasets for each in dataset.recordings]
    has_frames = any(recording.has_frames for recording, _ in changes.new)
    new = episodes_of(
        changes.new, generation.segmenter() if has_frames else None, run.config, progress
    )
    if new and run.config.is_racing:
        remedy = "train a new run from these logs"
        check_same_camera(measure_mount(new, run.config), run.config.view, str(run.path), remedy)
    logs = {each.fingerprint for each in recordings}
    stale = {
        number: source
        for number, source in changes.unmatched.items()
        if source.fingerprint in logs or any(shows_same_frames(run.episode(number), e) for e in new)
    }
    again = " ".join(f"--from {shlex.quote(str(each.path))}" for each in datasets)
    again = f"`l2r-planner train {again} --out {shlex.quote(str(run.path))}`"
    controls = set(changed_controls(run, recordings)) - {"controls.lock_rad"}
    if stale and controls and run.is_from_logs:
        raise DatasetError(
            f"{', '.join(sorted(controls))} of a log that {run.path} holds has changed, and the "
            f"run drives by the old value; learn it again with {again}"
        )
    if not (new or stale):
        if run.is_from_logs and _has_new_labels(run, generation, datasets):
            raise DatasetError(
                f"only the labels are new to {run.path}, and adding episodes leaves its U-Net as "
                f"it is; learn it again with {again}"
            )
        return 0
    # A correction may have been taken back, to episodes that it had replaced.
    back = {
        n for n in changes.forgotten if any(_overlap(run.episode(n), s) for s in stale.values())
    }
    if stale:
        learner.forget((generation.forgotten | stale.keys()) - back)
    added = len(new) + len(back)
    learner.store(new)
    learner.relearn()
    return added


def _has_new_labels(run: Run, generation: Generation, datasets: Sequence[Dataset]) -> bool:
    """Whether a dataset that the U-Net was trained on has other labels now."""
    sources = [each for each in run.sources(generation) if each.labels]
    return any(
        labels_of([dataset]) not in source.labels.split()
        for dataset in datasets
        for source in sources
        if source.fingerprint in {each.fingerprint for each in dataset.recordings}
    )


def _overlap(episode: Episode, other: Source) -> bool:
    own = episode.source
    return bool(
        own
        and own.fingerprint == other.fingerprint
        and max(own.start_s, other.start_s) <= min(own.end_s, other.end_s)
    )


def first_networks(datasets: Sequence[Dataset], config: Config, progress: Progress) -> Networks:
    most = config.unet.images // len(datasets)
    labelled = [each for dataset in datasets for each in Labels(dataset).labelled(most)]
    if labelled:
        return networks_from_labels([redrawn(each, config) for each in labelled], config, progress)
    return Networks(b"", b"", {}, np.empty(0), np.empty((0, 2)))


def segmenter_of(networks: Networks, config: Config) -> Segmenter | None:
    return Segmenter(networks.segmenter, config.view) if networks.segmenter else None


def seen_masks(
    recording: Recording, rows: Sequence[int], segmenter: Segmenter | None, config: Config
) -> Iterator[Mask]:
    """The memory must hold masks as the car will see them, with the U-Net's own errors."""
    shape = recording.frame(0).shape[:2] if recording.has_frames else recording.mask(0).shape
    lens = lens_for(config, recording.camera, *shape)
    for row in rows:
        if segmenter and recording.has_frames:
            yield segmenter.road_mask(lens.corrected(recording.frame(row)))
        else:
            mask = corrected_mask(config, recording.camera, recording.mask(row), *shape)
            yield view_mask(mask, config.view)


def episodes_of(
    parts: Sequence[Part],
    segmenter: Segmenter | None,
    config: Config,
    progress: Progress,
    labels: str = "",
) -> list[Episode]:
    """`labels` is what `labels_of` gives for the datasets that the U-Net was trained on."""
    episodes, done, total = [], 0, sum(len(drive.rows) for _, drive in parts)
    for recording, drive in parts:
        bits = []
        for mask in seen_masks(recording, drive.rows, segmenter, config):
            bits.append(np.packbits(mask, axis=-1))
            progress("Masks", done := done + 1, total)
        episodes.append(
            replace(episode_of(recording, drive, config, labels), mask_bits=np.array(bits))
        )
    return episodes
