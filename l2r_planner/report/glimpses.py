"""The frames of remembered points. A run stores none, so they are found again where that can be."""

from collections.abc import Collection
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import numpy as np

from l2r_planner.core.episode import Episode
from l2r_planner.core.errors import PlannerError
from l2r_planner.core.plan import Phase
from l2r_planner.core.types import Action, Pixels
from l2r_planner.learning.schedule import training_plan
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.opening import open_log
from l2r_planner.logs.steps import Steps
from l2r_planner.report.album import Point
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.worlds import open_worlds
from l2r_planner.store.run import Run

_SAME_TIME_S = 0.005


def frames_of(run: Run, points: Collection[Point]) -> dict[Point, Pixels]:
    """Training in our simulator is driven again, and a demonstration's log is read again."""
    found: dict[Point, Pixels] = {}
    logged: dict[str, dict[Point, float]] = {}
    for number, group in groupby(sorted(points), lambda point: point.episode):
        episode, wanted = run.episode(number), list(group)
        if source := episode.source:
            times_s = source.start_s + np.cumsum(np.append(0.0, episode.spans_s))
            logged.setdefault(source.log, {}).update({p: float(times_s[p.step]) for p in wanted})
        elif run.config.sim.is_built_in and not (
            episode.phase.races or episode.phase is Phase.DEMO
        ):
            with suppress(PlannerError):
                found |= _driven_again(run, number, episode, wanted)
    for log, times in logged.items():
        with suppress(PlannerError):
            found |= _read_again(run, Path(log), times)
    return {
        point: frame[:, :: -1 if point.mirrored else 1].copy() for point, frame in found.items()
    }


def _driven_again(
    run: Run, number: int, episode: Episode, wanted: list[Point]
) -> dict[Point, Pixels]:
    """Only as long as the odometry comes out as it was stored."""
    plan = training_plan(run.config, episode.phase, number, len(episode))
    found: dict[Point, Pixels] = {}
    with open_worlds(run.config) as worlds:
        world = worlds(plan.track)
        assert isinstance(world, Simulator)
        world.reset(plan)
        for step in range(max(point.step for point in wanted) + 1):
            if not np.allclose(world.odometry, episode.odometry[step], atol=1e-3):
                break
            found |= {point: world.observe().frame for point in wanted if point.step == step}
            late_s = 0.0 if episode.timing_s is None else float(episode.timing_s[step, 1])
            world.step(Action(*episode.actions[step].tolist()), late_s)
    return found


def _read_again(run: Run, path: Path, times_s: dict[Point, float]) -> dict[Point, Pixels]:
    options = LogOptions(controls=run.config.controls, named=run.chosen, inherited=run.inherited)
    found: dict[Point, Pixels] = {}
    known = {each.fingerprint for each in run.sources(run.trained())}
    with open_log(path, options) as log:
        steps = Steps(log, options)
        if next(iter(steps)).log not in known:  # Another recording has taken its name.
            return {}
        rows = {
            point: int(np.abs(steps.times_s - at_s).argmin()) for point, at_s in times_s.items()
        }
        for row, shot in zip(range(max(rows.values()) + 1), log.shots(options), strict=False):
            for point in (point for point in rows if rows[point] == row):
                if shot.frame and abs(steps.times_s[row] - times_s[point]) < _SAME_TIME_S:
                    found[point] = shot.frame()
    return found
