"""How datasets differ from what a run has learned of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.episode import Episode, Source
from l2r_planner.learning.offer import (
    Part,
    episode_of,
    labels_of,
    logged_camera,
    logged_controls,
    parts_of,
)
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.recording import Recording
from l2r_planner.store.run import Run

_LEAST_SHARED_MASKS = 10


class Changes(NamedTuple):
    new: list[Part]
    """The parts that the run lacks, or holds in another form."""
    forgotten: dict[int, Part]
    """Those that it holds as they are, but has forgotten, by episode."""
    unmatched: dict[int, Source]
    """The episodes from logs that it remembers, and that the datasets do not have in that form."""
    labels_differ: bool


def changes_of(run: Run, datasets: Sequence[Dataset]) -> Changes:
    """The stored episodes themselves are compared, so no kind of correction can be missed."""
    generation = run.current()
    forgotten = generation.forgotten if generation else frozenset()
    learned = zip(range(generation.episodes if generation else 0), run.episodes(), strict=False)
    held = {n: (each.source, each.without_pictures()) for n, each in learned if each.source}
    unmatched = {n: source for n, (source, _) in held.items() if n not in forgotten}
    new, left_out = [], {}
    for part in parts_of(datasets):
        offered = episode_of(*part, run.config)
        same = [n for n, (_, each) in held.items() if _is_same(each, offered)]
        if not same:
            new.append(part)
        elif forgotten.issuperset(same):
            left_out[same[-1]] = part
        for number in same:
            unmatched.pop(number, None)
    trained_on = {each for source, _ in held.values() for each in source.labels.split()}
    return Changes(new, left_out, unmatched, trained_on != set(labels_of(datasets).split()))


def _is_same(held: Episode, offered: Episode) -> bool:
    old, new = held.source, offered.source
    if not (old and new and old.span == new.span and old.pictures in ("", new.pictures)):
        return False
    return (len(held), held.ending) == (len(offered), offered.ending) and all(
        np.allclose(getattr(held, name), getattr(offered, name), atol=1e-6, equal_nan=True)
        for name in ("actions", "odometry", "spans_s")
    )


def shows_same_frames(held: Episode, new: Episode) -> bool:
    """Whether two episodes are of one log, though its fingerprint has changed with its import."""
    if not (held.source and new.source and Path(held.source.log).name == Path(new.source.log).name):
        return False
    old, others = ({hash(bits.tobytes()) for bits in each.mask_bits} for each in (held, new))
    return len(old & others) >= max(min(len(old), len(others)) / 2, _LEAST_SHARED_MASKS)


def settled_logged(run: Run, recordings: Sequence[Recording]) -> dict[str, Any]:
    """Corrects a guess at `run.logged` by the logs that gave the run's episodes.

    A control that they leave alone came from a user or a simulator, as may the run's lock.
    """
    told = logged_controls(recordings)
    logged = {k: v for k, v in run.logged.items() if k in told or not k.startswith("controls.")}
    return logged | {k: v for k, v in told.items() if k == "controls.lock_rad"}


def has_camera_changed(run: Run, recordings: Sequence[Recording]) -> bool:
    """Whether their CameraInfo tells of another lens than the run's logs did."""
    if not any(each.camera for each in recordings):
        return False
    told = logged_camera(recordings, run.config.is_racing)
    return any(
        told[name] != run.logged[name]
        for name in {"view.lens", "view.fov_deg"} & told.keys() & run.logged.keys()
    )


def changed_controls(run: Run, recordings: Sequence[Recording]) -> list[str]:
    """The `controls.*` that these logs give otherwise than the run's logs did."""
    told, before = logged_controls(recordings), dict(run.logged)
    saved = {f"controls.{name}": value for name, value in run.config.controls}
    usual = {f"controls.{name}": value for name, value in ControlsConfig()}
    before.pop("controls.pitch_deg", None)  # Training may have measured it.
    return [
        name
        for name in saved
        if (name in told or name in before)
        and told.get(name, usual[name]) != before.get(name, saved[name])
    ]
