"""`bench racing`: which measurements it makes, and keeping those that are done."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from l2r_planner.benchmarks.jobs import Job, Row, measured
from l2r_planner.benchmarks.pool import Workers
from l2r_planner.benchmarks.racing_jobs import MEASURES
from l2r_planner.core.config import PRESETS
from l2r_planner.core.errors import ConfigError, require
from l2r_planner.core.progress import Progress
from l2r_planner.sim.conditions import CONDITIONS

PARTS = ("first-sight", "practice", "paper", "deep-rl", "ablations", "robustness")
PAPER_CRUISE_KPH = 40.0  # The most at which it keeps 95% success on the training circuits.


@dataclass(frozen=True)
class Programme:
    """Seed n races all the circuits. Ablations and robustness race it on `spread` of them."""

    out: Path
    tracks: list[str]
    seeds: int
    costly_seeds: int
    """For what needs a training of its own: the deep RL peers and the 2-D latent."""
    spread: int
    laps: int
    practice_steps: int
    rl_steps: int
    settings: dict[str, Any]
    parts: list[str]


def bench_racing(
    programme: Programme, workers: Workers, progress: Progress
) -> dict[str, list[Row]]:
    """Each group's rows. A result is saved as it comes, and is not measured again."""
    if unknown := set(programme.parts) - set(PARTS):
        raise ConfigError(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    if "deep-rl" in programme.parts:
        require("sb3_contrib", "the deep RL peers", "run `pip install '.[bench]'` in the checkout")
    jobs = [job for seed in range(programme.seeds) for job in _jobs(programme, seed)]
    return measured(jobs, MEASURES, workers, progress)


def _jobs(programme: Programme, seed: int) -> Iterator[Job]:
    tracks, laps, parts = programme.tracks, programme.laps, programme.parts
    few = [tracks[(seed + n) % len(tracks)] for n in range(min(programme.spread, len(tracks)))]
    own, costly = f"racing-{seed}", seed < programme.costly_seeds
    settings = programme.settings | {"training.seed": seed}

    def job(group: str, measure: str, suffix: str = "", /, **terms: Any) -> Job:
        path = programme.out / "results" / f"{group}-{seed}{suffix}.json"
        return Job(group, measure, {"run": own} | terms, path)

    def race(group: str, tracks: list[str], **terms: Any) -> Job:
        return job(group, "race", tracks=tracks, laps=laps, **terms)

    if parts != ["paper"]:
        yield job("training", "train", preset="racing", settings=settings)
    if "first-sight" in parts:
        yield race("racing", tracks)
        yield job("follower", "follow", tracks=tracks, laps=laps)
    if "practice" in parts:
        for n, track in enumerate(tracks):
            other = tracks[n - 1] if track == few[0] and len(tracks) > 1 else ""
            terms = {"track": track, "laps": laps, "steps": programme.practice_steps}
            yield job("practice", "practise", f"-{n}", other=other, **terms)
    if "paper" in parts:
        paper: dict[str, Any] = {"training.tracks": PRESETS["racing"].training.tracks}
        paper |= {name: value for name, value in settings.items() if name.startswith("training.")}
        terms = {"preset": "paper", "settings": paper | {"planner.cruise_kph": PAPER_CRUISE_KPH}}
        yield job("paper-training", "train", run=f"paper-{seed}", **terms)
        yield race("paper", tracks, run=f"paper-{seed}")
    if "deep-rl" in parts and costly:
        marks = [programme.rl_steps * quarters // 4 for quarters in (1, 2, 3, 4)]
        for name in ("sac", "tqc"):
            yield job(name, "deep_rl", algorithm=name, marks=marks, tracks=tracks, laps=laps)
        for stage in (0, 1):
            yield race(f"early-{stage}", tracks, run=f"{own}.{stage}")
    if "ablations" in parts:
        yield race("no-retrieval", few, settings={"racing.retrieval": False})
        if costly:
            flat = {"run": f"flat-{seed}", "settings": settings | {"vae.latent_size": 2}}
            yield job("flat-training", "train", preset="racing", **flat)
            yield race("flat", tracks, run=f"flat-{seed}")
    if "robustness" in parts:
        for name in list(CONDITIONS)[1:]:
            yield race(name, few, conditions=name)
