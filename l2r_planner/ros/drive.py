"""The job behind `l2r-planner drive`."""

from dataclasses import dataclass

import numpy as np

from l2r_planner.core.plan import Phase, Score
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import KPH_PER_MPS
from l2r_planner.learning import loop
from l2r_planner.report.video import Video
from l2r_planner.ros.camcorder import Camcorder
from l2r_planner.ros.coaching import first_race
from l2r_planner.ros.graph import simulated_graph
from l2r_planner.ros.options import GraphOptions
from l2r_planner.store.run import Run


@dataclass(frozen=True)
class DriveResult:
    episodes: int
    updates: int
    success_pct: float
    speed_kph: float
    infractions: int
    latency_ms: dict[str, float | None]
    scores: list[Score]


def drive(run: Run, options: GraphOptions, video: Video | None, progress: Progress) -> DriveResult:
    """Race over the nodes, updating `run` after each episode. Job `train` first learns priors."""
    race, scores, latencies_ms, generations = options.race, [], [], set()
    with simulated_graph(run, options, progress) as coach:
        if options.job == "train":
            for _, _, held in loop.train(coach, run.config, until=Phase.EXPLORE):
                progress("Episodes of phases I and II", held.episodes, _prior_episodes(run))
        before = run.trained().number
        if video:
            Camcorder(coach, video)
        progress("Episodes", 0, race.episodes)
        for _, score, tally in loop.race(coach, first_race(race), race.episodes, learn=True):
            scores.append(score)
            latencies_ms += coach.latencies_ms
            generations.add(tally.generation if tally else before)
            progress("Episodes", len(scores), race.episodes)

    def total(field: str) -> float:
        return float(sum(getattr(score, field) for score in scores))

    return DriveResult(
        episodes=len(scores),
        updates=len(generations - {before}),
        success_pct=100 * total("clean_segments") / total("segments"),
        speed_kph=KPH_PER_MPS * total("distance_m") / total("time_s"),
        infractions=round(total("infractions")),
        latency_ms={
            f"p{rank}": float(np.percentile(latencies_ms, rank)) if latencies_ms else None
            for rank in (50, 99)
        },
        scores=scores,
    )


def _prior_episodes(run: Run) -> int:
    return run.config.training.straight_episodes + run.config.training.unsafe_episodes
