"""What a run costs as it grows: its updates, its size on disk, and opening it."""

import subprocess
import sys
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import median

from l2r_planner.benchmarks.jobs import Row
from l2r_planner.core.episode import Episode
from l2r_planner.core.plan import Phase
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.learner import Learner
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.store.run import KEPT_GENERATIONS, Run


def grown(source: Run, path: Path, points: int) -> Row:
    """A copy whose explored episodes are repeated until it remembers about `points` views.

    It is then updated after one more drive each time, until it has as many generations as it keeps.
    """
    run = source.copy_to(path)
    explored = [each for each in run.episodes() if each.phase is Phase.EXPLORE]
    steps, count = sum(steps for _, steps, _ in run.outlines()), run.episode_count()
    wanted_steps = steps * points / _points(run)
    with run.writing():
        for episode in cycle(explored):
            if steps >= wanted_steps:
                break
            run.add_episode(count, episode)
            steps, count = steps + len(episode), count + 1
        started_s, learner = time.monotonic(), Learner(run)
        race: Episode = replace(max(explored, key=len), phase=Phase.RACE)
        spans_s = []
        for _ in range(KEPT_GENERATIONS):
            learner.update([race])
            spans_s.append(time.monotonic() - started_s)
            steps, started_s = steps + len(race), time.monotonic()
    opened = Run.open(path)
    Agent(opened.trained(), opened.config).segmenter  # noqa: B018
    open_s = time.monotonic() - started_s
    return {
        "points": _points(run),
        "steps": steps,
        "first_update_s": spans_s[0],
        "update_s": max(spans_s[1:]),
        "open_s": open_s,
        "episode_bytes_a_step": _bytes(path / "episodes") / steps,
        "all_bytes_a_step": _bytes(path) / steps,
    }


def help_s() -> float:
    def once() -> float:
        started_s = time.monotonic()
        subprocess.run(
            [sys.executable, "-m", "l2r_planner", "--help"], capture_output=True, check=True
        )
        return time.monotonic() - started_s

    return median(once() for _ in range(5))


def _points(run: Run) -> int:
    memory = run.trained().remembered()
    assert isinstance(memory, RacingMemory)
    return len(memory.views or ())


def _bytes(folder: Path) -> int:
    return sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())
