"""What `train --from` does: choose the planner, measure for it, and learn what has changed."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from l2r_planner.core.errors import DatasetError
from l2r_planner.core.plan import Phase
from l2r_planner.core.presets import implied_preset
from l2r_planner.core.progress import Progress
from l2r_planner.core.settings import flatten, override
from l2r_planner.learning.changes import (
    Changes,
    changed_controls,
    changes_of,
    has_camera_changed,
    settled_logged,
)
from l2r_planner.learning.coverage import is_at_limit
from l2r_planner.learning.demonstrations import learn_from
from l2r_planner.learning.geometry import geometry_of
from l2r_planner.learning.learner import Learner
from l2r_planner.learning.offer import check_usable, episode_of, parts_of, settings_from, source_of
from l2r_planner.learning.start import Start, check_folder, new_run, run_to_train
from l2r_planner.learning.weights import device_of
from l2r_planner.logs.dataset import Dataset
from l2r_planner.sim.worlds import check_tracks
from l2r_planner.store.recovery import finish_replacement, replacement
from l2r_planner.store.run import Run, is_run

_FULL_SIZE_WHEELBASE_M = (1.0, 10.0)


def start_from(
    path: Path,
    datasets: Sequence[Dataset],
    settings: Mapping[str, Any],
    preset: str | None,
    progress: Progress,
) -> Start:
    """A run that has learned just these datasets goes on. Any other is begun from the start."""
    check_folder(path)
    if not is_run(path):
        return _begun(path, datasets, settings, preset, progress)
    finish_replacement(path)
    (held := Run.open(path)).check_writable()
    changes = changes_of(held, datasets)
    recordings = [each for dataset in datasets for each in dataset.recordings]
    causes = ["episodes"] * bool(changes.new or changes.unmatched)
    if held.is_logged_guessed and not changes.unmatched:
        held = replace(held, logged=settled_logged(held, recordings))
    controls = [name for name in changed_controls(held, recordings) if name not in settings]
    causes += ["labels"] * changes.labels_differ + controls
    causes += ["camera"] * has_camera_changed(held, recordings)
    if (generation := held.current()) and not causes:
        generation.verified()
        run = run_to_train(path, settings, preset, partial(settings_from, datasets))
        check_usable(parts_of(datasets), run.config)
        return Start(replace(run, logged=held.logged))
    _check_replaceable(held, datasets, changes, causes)
    # Settings that were for another planner, or a simulator that it never drove in, lapse.
    lapsed = controls + ["training.steps", "training.tracks", "sim.name"] * (
        not held.config.training.steps
    )
    earlier = _named(held, lapsed) if preset in (None, held.config.planner.kind) else {}
    start = _begun(path, datasets, earlier | dict(settings), preset, progress)
    if held.kept_generations():
        left_out = {source_of(*part).span for part in changes.forgotten.values()}
        spans = [source_of(*part).span for part in parts_of(datasets)]
        start.forgotten = frozenset(n for n, span in enumerate(spans) if span in left_out)
        start.run, start.replaces = replace(start.run, relearned=held.relearned + 1), True
        start.notes.append(
            f"changed: {', '.join(causes)}; the run was learned again, and is kept as it was "
            f"in {path / 'earlier'}"
        )
    return start


def learn_again(start: Start, datasets: Sequence[Dataset], progress: Progress) -> None:
    with replacement(start.run) as run, run.writing():
        learner = Learner(run, progress, start.forgotten)
        learn_from(run, learner, datasets, progress, networks=start.networks)


def _named(run: Run, but: Sequence[str] = ()) -> dict[str, Any]:
    """The settings that were chosen, and not by its logs."""
    saved = flatten(run.config)
    names = (run.chosen & saved.keys()) - run.inherited - set(but)
    return {name: saved[name] for name in sorted(names)}


def _check_replaceable(
    run: Run, datasets: Sequence[Dataset], changes: Changes, causes: list[str]
) -> None:
    """Learning again must drop nothing but what this command makes anew."""
    recordings = [each for dataset in datasets for each in dataset.recordings]
    known = {name for each in recordings for name in (each.fingerprint, each.log)}
    others = {n: s for n, s in changes.unmatched.items() if not known & {s.fingerprint, s.log}}
    generation, quoted = run.current(), shlex.quote(str(run.path))
    add = f"`l2r-planner episodes add {quoted} DATASET`"
    if not run.is_from_logs:
        raise DatasetError(
            f"{run.path} was begun in a simulator; train into a new folder, or use {add}"
        )
    if others:
        logs = ", ".join(sorted({each.log for each in others.values()}))
        raise DatasetError(
            f"{run.path} was learned from other episodes, of {logs}; give their dataset too, train "
            f"into a new folder, or add these with {add}"
        )
    kinds = {Phase.DEMO} if run.config.imitates else set(Phase) - {Phase.EXPLORE}
    forgotten = generation.forgotten if generation else frozenset()
    driven = [n for n, e in enumerate(run.episodes()) if not e.source and e.phase in kinds]
    if count := len(set(driven) - forgotten):
        raise DatasetError(
            f"the datasets' {', '.join(causes)} have changed since {run.path} was learned, and it "
            f"has since learned from {count} drives of its own, which learning again would drop; "
            "train into a new folder" + f", or use {add}" * (causes == ["episodes"])
        )


def _begun(
    path: Path,
    datasets: Sequence[Dataset],
    settings: Mapping[str, Any],
    preset: str | None,
    progress: Progress,
) -> Start:
    settings = ({"planner.kind": preset} if preset else {}) | dict(settings)
    shown, parts = partial(settings_from, datasets), parts_of(datasets)
    run, notes = new_run(path, settings, preset, shown), []
    check_usable(parts, run.config)
    # A setting that only imitation has is a choice of that planner.
    may_race = run.config.imitates and implied_preset(settings, "racing") == "racing"
    may_race &= all(recording.has_odometry for recording, _ in parts)
    if may_race and is_at_limit([episode_of(*part, run.config) for part in parts]):
        notes.append("planner: racing, as the driver is too near the car's limit to be imitated")
        run = new_run(path, settings, "racing", shown)
        check_usable(parts, run.config)
    device_of(run.config)
    if run.config.training.steps:
        check_tracks(run.config, run.config.training.tracks)
    if not run.config.is_racing:
        return Start(run, notes)
    run = _told(run, _wheelbase(run, notes))
    named = frozenset(_named(run)) | settings.keys()
    found = geometry_of(datasets, run.config, named, progress)
    values = flatten(run.config) | found.measured
    for word, names in (("measured", list(found.measured)), ("assumed", found.assumed)):
        notes += [f"{word}: {', '.join(f'{n} = {values[n]:g}' for n in names)}"] * bool(names)
    return Start(_told(run, found.measured), notes, found.networks)


def _wheelbase(run: Run, notes: list[str]) -> dict[str, float]:
    """The planner's, which is at full size, follows the vehicle's."""
    controls = run.config.controls
    if "controls.wheelbase_m" not in run.chosen or "racing.wheelbase_m" in run.chosen:
        return {}
    wheelbase_m = round(controls.wheelbase_m * controls.scale, 3)
    least_m, most_m = _FULL_SIZE_WHEELBASE_M
    nearest_m = min(max(wheelbase_m, least_m), most_m)
    if nearest_m != wheelbase_m:
        notes.append(
            f"assumed: racing.wheelbase_m = {nearest_m:g}, as racing plans for a full-size car and "
            f"{wheelbase_m:g} m is none; import a model car's log with its controls.scale"
        )
    return {"racing.wheelbase_m": nearest_m}


def _told(run: Run, settings: Mapping[str, Any]) -> Run:
    config, logged = override(run.config, settings), {**run.logged, **settings}
    return replace(run, config=config, chosen=run.chosen.union(settings), logged=logged)
