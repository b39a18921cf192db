"""The measurements of `bench racing`. Each takes and gives plain JSON values."""

import resource
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from l2r_planner.benchmarks.jobs import Measures, Row
from l2r_planner.core.errors import OutputError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.evaluation.baselines import follower_driver
from l2r_planner.evaluation.evaluate import Driver, camera_driver, evaluate
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.start import run_to_train
from l2r_planner.sim.conditions import CONDITIONS
from l2r_planner.sim.limit import limit_kph
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import Run


def train(out: Path, run: str, preset: str, settings: dict[str, Any]) -> list[Row]:
    """Leaves the run in `out`, and for `racing` a copy of each generation that can drive."""
    from l2r_planner.learning import loop
    from l2r_planner.learning.local import local_rig

    if (out / run).exists():
        raise OutputError(f"{out / run} is in the way; move it, or give another --out")
    started_s, stages = time.monotonic(), list[int]()
    with TemporaryDirectory(prefix="training-", dir=out) as scratch:
        learned = run_to_train(Path(scratch) / run, settings, preset)
        with local_rig(learned) as rig:
            for _, _, tally in loop.train(rig, learned.config):
                if learned.config.is_racing and tally.generation > 1 + len(stages):
                    learned.copy_to(Path(scratch) / f"{run}.{len(stages)}")
                    stages.append(tally.steps)
        wall_s = time.monotonic() - started_s
        for each in Path(scratch).iterdir():
            each.rename(out / each.name)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [tally.model_dump() | {"wall_s": wall_s, "peak_mb": peak_mb, "stages": stages}]


def race(
    out: Path,
    run: str,
    tracks: list[str],
    laps: int,
    settings: dict[str, Any] | None = None,
    conditions: str = "reference",
) -> list[Row]:
    learned = Run.open(out / run, settings)
    agent, rules, rows = Agent(learned.trained(), learned.config), Counter[str](), []
    for track in tracks:
        rules.clear()
        driver = camera_driver(agent, lambda _, thought: rules.update([thought.decision.rule]))
        rows.append(_test(driver, learned, track, laps, conditions) | {"rules": dict(rules)})
    return rows


def follow(out: Path, run: str, tracks: list[str], laps: int) -> list[Row]:
    learned = Run.open(out / run)
    return [_test(follower_driver(learned), learned, track, laps) for track in tracks]


def practise(out: Path, run: str, track: str, laps: int, steps: int, other: str) -> list[Row]:
    """With `other`, it also races without the memory of place, and with it on that circuit."""
    from l2r_planner.learning import practice
    from l2r_planner.learning.local import local_rig

    with TemporaryDirectory(prefix="practice-", dir=out) as scratch:
        copy = Run.open(out / run).copy_to(Path(scratch) / run)
        with local_rig(copy) as rig:
            seed = copy.config.training.seed
            scores = [score for _, score, _ in practice.practise(rig, track, steps, seed)]
        rows = race(Path(scratch), run, [track, other] if other else [track], laps)
        rows += race(Path(scratch), run, [track] if other else [], laps, {"racing.places": False})
    cost = {"steps": sum(s.steps for s in scores), "crashes": sum(s.infractions for s in scores)}
    parts = ("practised", "elsewhere", "placeless")
    return [row | cost | {"part": part} for row, part in zip(rows, parts, strict=False)]


def deep_rl(
    out: Path, run: str, algorithm: str, marks: list[int], tracks: list[str], laps: int
) -> list[Row]:
    from l2r_planner.benchmarks.deep_rl import learn

    learned = Run.open(out / run)
    return [
        _test(driver(), learned, track, laps) | {"steps": mark}
        for mark, driver in zip(marks, learn(algorithm, learned, marks), strict=True)
        for track in tracks
    ]


def _test(driver: Driver, run: Run, track: str, laps: int, conditions: str = "reference") -> Row:
    circuit, seed = load_track(track), run.config.training.seed
    plan = Plan(phase=Phase.RACE, track=track, seed=seed, laps=laps)
    score, _ = evaluate(driver, Simulator(circuit, CONDITIONS[conditions]), plan)
    kept = score.model_dump(include={"segments", "clean_segments", "speed_kph"})
    return kept | {"track": Path(track).stem, "seed": seed, "limit_kph": limit_kph(circuit)}


MEASURES: Measures = {each.__name__: each for each in (train, deep_rl, practise, race, follow)}
