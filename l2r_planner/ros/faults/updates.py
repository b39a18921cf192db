"""What a run is left with when its trainer is killed, or its disk is full."""

import math
import os
import shutil
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from l2r_planner.core.errors import ConfigError, RunError
from l2r_planner.core.plan import Phase
from l2r_planner.core.progress import Progress
from l2r_planner.core.seeds import stream
from l2r_planner.learning.agent import Agent
from l2r_planner.ros.faults.rig import Rig, car_rig
from l2r_planner.store.files import PARTIAL_SUFFIX
from l2r_planner.store.run import STARTER_PATH, Run

_EPISODES, _DRIVE_S = 6, 0.6
_MOST_FILLED = 2 * 10**9


def small_run(path: Path) -> Run:
    """The starter with few of its episodes, so that a trainer starts and updates quickly."""
    starter = Run.open(STARTER_PATH, {"vae.images": 2560, "vae.epochs": 2})
    run, generation = Run(path, starter.config), starter.trained()
    explored = [each for each in starter.episodes() if each.phase is Phase.EXPLORE]
    with run.writing():
        for number, episode in enumerate(explored[-_EPISODES:]):
            run.add_episode(number, episode)
        run.add_generation(generation.networks(), generation.remembered(), _EPISODES)
    return run


def short_drive(rig: Rig) -> None:
    """Until the gate has told the episode's last step, and the trainer has heard it."""
    rig.drive()
    before = len(rig.finished)
    rig.pause(_DRIVE_S)
    rig.release()
    rig.wait(lambda: len(rig.finished) > before, "the episode to end")
    rig.wait(lambda: rig.state("trainer", "recorded") == rig.finished[-1].ticket, "the trainer")


def verdict(rig: Rig) -> dict[str, int]:
    """From the files alone."""
    try:
        run = Run.open(rig.run.path)
        Agent(run.trained(), run.config).segmenter  # noqa: B018
        stored = sum(map(len, list(run.episodes())[_EPISODES:]))
    except RunError:
        return {"trials": 1}
    return {"trials": 1, "opens": 1, "whole": stored == sum(s.step + 1 for s in rig.finished)}


def bench_kills(
    folder: Path, given: Mapping[str, Any], kills: int, progress: Progress
) -> list[dict[str, Any]]:
    """Every other kill is aimed at the few milliseconds in which a file is being written."""
    run, rng = small_run(folder / "kills"), stream("kills")
    counts = Counter(trials=0, opens=0, whole=0, before_switch=0, in_write=0)
    with car_rig(folder, {**given, **_learning(run)}) as rig:
        short_drive(rig)
        rig.wait(lambda: rig.state("trainer", "updating"), "an update")
        started_s = time.monotonic()
        rig.wait(lambda: not rig.state("trainer", "updating"), "its end")
        update_s = time.monotonic() - started_s
        while counts["trials"] < kills:
            short_drive(rig)
            rig.wait(lambda: rig.state("trainer", "updating") or _is_current(run), "an update")
            delay_s = rng.uniform(0, update_s) if counts["trials"] % 2 else math.inf
            with ThreadPoolExecutor(1) as sniper:
                shot = sniper.submit(_kill, rig, delay_s)
                rig.wait(shot.done, "the kill")
            if not shot.result():
                continue
            counts.update(
                verdict(rig),
                before_switch=not _is_current(run),
                in_write=_is_fresh(_next_partial(run)),
            )
            progress("Kills", counts["trials"], kills)
            rig.nodes.restart()
            rig.pause(0.1)
            del rig.states["trainer"]
            rig.wait(lambda: rig.state("trainer", "connected"), "the trainer to come back")
    return [dict(counts) | {"episodes": len(rig.finished), "generation": run.trained().number}]


def check_disk(disk: Path) -> None:
    if not disk.is_dir() or shutil.disk_usage(disk).total > _MOST_FILLED:
        raise ConfigError(f"{disk} would be filled; give a file system of its own, of 2 GB at most")


def bench_disk(
    folder: Path, given: Mapping[str, Any], disk: Path, repeats: int, progress: Progress
) -> list[dict[str, Any]]:
    """Each time the disk is filled, the car drives, and the update fails until there is room."""
    run, filler = small_run(disk / f"run-{os.getpid()}"), disk / f"filler-{os.getpid()}"
    counts = Counter(trials=0, opens=0, whole=0, recovered=0)
    try:
        with car_rig(folder, {**given, **_learning(run)}) as rig:
            for number in range(repeats):
                rig.drive()
                with filler.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free)
                short_drive(rig)
                rig.wait(lambda: "update failed" in rig.state("trainer", "problem"), "a failure")
                counts.update(verdict(rig))
                filler.unlink()
                rig.wait(lambda: _is_current(run), "the update")
                rig.wait(lambda: rig.state("trainer", "problem") == "ok", "the warning to end")
                counts["recovered"] += verdict(rig).get("whole", 0)
                progress("Full disks", number + 1, repeats)
    finally:
        filler.unlink(missing_ok=True)
        shutil.rmtree(run.path)
    return [dict(counts)]


def _learning(run: Run) -> dict[str, Any]:
    """A memory of so few drives knows little, and the car must drive all the same."""
    return {"run": str(run.path), "car.trainer": "local", "gate.lost_s": 0.0}


def _is_current(run: Run) -> bool:
    return run.trained().episodes == run.episode_count()


def _kill(rig: Rig, delay_s: float) -> bool:
    """After the delay, or in the write of the generation if that is sooner. False if too late."""
    until_s, partial = time.monotonic() + delay_s, _next_partial(rig.run)
    while time.monotonic() < until_s and not _is_fresh(partial):
        if not rig.state("trainer", "updating"):
            return False
        time.sleep(0.001)
    rig.nodes.children["trainer"].kill()
    rig.nodes.children["trainer"].wait()
    return True


def _next_partial(run: Run) -> Path:
    return run.path / f"generations/{run.trained().number + 1:06d}.npz{PARTIAL_SUFFIX}"


def _is_fresh(path: Path) -> bool:
    """An earlier kill may have left one."""
    try:
        return time.time() - path.stat().st_mtime < 1.0
    except FileNotFoundError:
        return False
