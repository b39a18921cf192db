"""An episode as a file; docs/run-format.md describes it."""

from pathlib import Path
from typing import Any

import numpy as np

from l2r_planner.core.episode import Episode, Source
from l2r_planner.core.plan import Ending, Phase
from l2r_planner.store.files import reading_arrays, write_arrays


def write_episode(path: Path, episode: Episode) -> None:
    header = {"phase": episode.phase, "ending": episode.ending, "step_s": episode.step_s}
    source = {"source": episode.source._asdict()} if episode.source else {}
    arrays = {
        # A pixel changes little from step to step, so this order packs better.
        "mask_bits": np.asfortranarray(episode.mask_bits),
        "odometry": episode.odometry,
        "actions": episode.actions,
        "rewards": episode.rewards,
        **({} if episode.images is None else {"images": episode.images}),
        **({} if episode.timing_s is None else {"timing_s": episode.timing_s}),
    }
    write_arrays(path, header | source, arrays, compress=True)


def read_episode(path: Path) -> Episode:
    with reading_arrays(path) as (header, arrays):
        return Episode(
            Phase(header["phase"]),
            Ending(header["ending"]),
            np.ascontiguousarray(arrays["mask_bits"]),
            arrays["odometry"],
            arrays["actions"],
            arrays["rewards"],
            arrays.get("images"),
            header["step_s"],
            arrays.get("timing_s"),
            _source(header),
        )


def read_outline(path: Path) -> tuple[Phase, int, bool]:
    with reading_arrays(path) as (header, arrays):
        return Phase(header["phase"]), len(arrays["rewards"]), header["ending"] != Ending.CUT


def read_source(path: Path) -> Source | None:
    with reading_arrays(path) as (header, _):
        return _source(header)


def _source(header: dict[str, Any]) -> Source | None:
    return Source(**header["source"]) if "source" in header else None
