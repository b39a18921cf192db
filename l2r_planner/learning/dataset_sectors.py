"""The sectors of a dataset's laps, and each frame's sector in any dataset of that circuit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from l2r_planner.core.config import PRESETS, Config
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.progress import Progress, silent
from l2r_planner.core.seeds import stream
from l2r_planner.core.settings import override
from l2r_planner.core.types import CUES, Floats, Ints, Mask
from l2r_planner.learning.demonstrations import first_networks, seen_masks, segmenter_of
from l2r_planner.learning.offer import settings_from
from l2r_planner.learning.sectoring import Shown, find_sectors
from l2r_planner.learning.weights import seeded_torch, train_mask_vae
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.marks import drives
from l2r_planner.logs.recording import Recording
from l2r_planner.memory.sectors import Sectors
from l2r_planner.perception.inference import Encoder, OutlineEncoder, RoadReader, Segmenter
from l2r_planner.perception.vae import CheckingVae
from l2r_planner.perception.view import shrink_masks
from l2r_planner.planning.sectors import sector_keys
from l2r_planner.store.run import Run

MAX_FRAMES = 500_000
_EPOCHS = 30


class Eyes(NamedTuple):
    """The networks that turn a dataset's frames into the keys of sectors."""

    config: Config
    segmenter: Segmenter | None
    encoder: Encoder | OutlineEncoder
    reader: RoadReader | None = None

    @classmethod
    def of(cls, run: Run) -> "Eyes":
        generation, config = run.trained(), run.config
        segmenter = generation.segmenter() if generation.networks().segmenter else None
        reader = generation.reader() if config.is_racing else None
        return cls(config, segmenter, generation.encoder(), reader)

    @classmethod
    def learned(cls, dataset: Dataset, seed: int = 0, progress: Progress = silent) -> "Eyes":
        """As `train --from` learns them."""
        check_size(dataset)
        base = override(PRESETS["imitation"], {"training.seed": seed, "vae.epochs": _EPOCHS})
        config, rng = override(base, settings_from([dataset], base)), stream("sectors", seed)
        networks = first_networks([dataset], config, progress)
        segmenter = segmenter_of(networks, config)
        masks = (
            mask
            for recording, drive in dataset.drives()
            for mask in seen_masks(recording, drive.rows, segmenter, config)
        )
        with seeded_torch(config, rng):
            shrunk = shrink_masks(masks, config.view)
            networks = train_mask_vae(CheckingVae, networks, shrunk, config, rng, progress)
        return cls(config, segmenter, Encoder(networks.encoder, config.view))

    def shown(self, recording: Recording, rows: range, progress: Progress = silent) -> Shown:
        if recording.has_frames and not (self.segmenter or recording.table.has_mask[rows].all()):
            raise DatasetError(f"{recording.log} has no masks, and these networks read no camera")
        keys = []
        for done, mask in enumerate(seen_masks(recording, rows, self.segmenter, self.config), 1):
            keys.append(self.key(mask))
            progress("Frames", done, len(rows))
        return Shown(recording.table.times_s[rows], np.array(keys))

    def key(self, mask: Mask) -> Floats:
        latent = self.encoder.latent(mask)[None]
        return sector_keys(latent[:, :-CUES] if self.reader else latent, self.reader)[0]


def check_size(dataset: Dataset) -> None:
    if not any(True for _ in dataset.drives()):
        raise DatasetError(f"all of {dataset.path} is excluded")
    if sum(map(len, dataset.recordings)) > MAX_FRAMES:
        raise DatasetError(f"{dataset.path} is over the limit of {MAX_FRAMES:,} frames")


def sectors_of(
    dataset: Dataset, eyes: Eyes, count: int, seed: int = 0, progress: Progress = silent
) -> Sectors:
    """From the drives that its marks leave."""
    check_size(dataset)
    shown = [eyes.shown(recording, drive.rows, progress) for recording, drive in dataset.drives()]
    odometry = np.concatenate([each.table.odometry[drive.rows] for each, drive in dataset.drives()])
    return find_sectors(shown, count, seed, odometry)


def every_drive(dataset: Dataset, eyes: Eyes, progress: Progress = silent) -> Iterator[Shown]:
    """All of its frames in order, excluded or not."""
    for recording in dataset.recordings:
        for drive in drives(recording, []):
            yield eyes.shown(recording, drive.rows, progress)


def labels_of(dataset: Dataset, eyes: Eyes, sectors: Sectors, progress: Progress = silent) -> Ints:
    """One for each frame: its sector, or -1 for out of set."""
    return np.concatenate(
        [sectors.along(*each)[0] for each in every_drive(dataset, eyes, progress)]
    )
