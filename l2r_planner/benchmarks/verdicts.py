"""How often a verdict names the cause that was injected."""

from collections import Counter
from pathlib import Path
from typing import Any

from l2r_planner.benchmarks.injections import INJECTIONS, NEED_PRACTICE, first_fault
from l2r_planner.benchmarks.jobs import Job, Row, measured
from l2r_planner.benchmarks.pool import Workers
from l2r_planner.core.errors import RunError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.progress import Progress
from l2r_planner.core.seeds import stream
from l2r_planner.evaluation.evidence import Evidence
from l2r_planner.evaluation.verdicts import Cause, weigh
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import STARTER_PATH, Run, is_run

_PRACTISED = ("generated:201", "generated:202")
_FIRST_SIGHT, _ATTEMPTS, _PRACTICES = 300, 12, 5


def practise(out: Path, track: str) -> list[Row]:
    """Two laps leave the circuit in memory, unless a fault cuts them in two."""
    from l2r_planner.learning.local import local_rig

    path = _practised(out, track)
    run = Run.open(path) if is_run(path) else Run.open(STARTER_PATH).copy_to(path)
    with local_rig(run, save_config=False) as rig:
        for seed in range(_PRACTICES):
            rig.run_episode(Plan(phase=Phase.PRACTICE, track=track, seed=seed, laps=2))
            rig.update()
            if run.trained().racing_memory().places:
                return []
    raise RunError(f"{_PRACTICES} practices did not leave {track} in memory")


def inject(out: Path, cause: str, way: int, trials: int) -> list[Row]:
    """Causes that need no practice get it in every third trial, so it tells no cause apart."""
    injection, rows, coped = INJECTIONS[Cause(cause)][way], list[Row](), 0
    changes_memory = Cause(cause) in (Cause.UNFAMILIAR, Cause.BAD_MEMORY)
    while len(rows) < trials:
        if coped > _ATTEMPTS * trials:
            raise RunError(f"{injection.__name__} caused {len(rows)} faults in {coped} drives")
        number = len(rows) + coped
        is_known = injection in NEED_PRACTICE or (len(rows) % 3 == 2 and not changes_memory)
        track = _PRACTISED[number % 2] if is_known else f"generated:{_FIRST_SIGHT + number}"
        run = Run.open(_practised(out, track) if is_known else STARTER_PATH)
        if found := first_fault(run, load_track(track), injection, stream(cause, way, number)):
            rows.append(
                {
                    "way": injection.__name__.strip("_"),
                    "verdict": weigh(Evidence(*found))[0],
                    "coped": coped,
                }
            )
        else:
            coped += 1
    return rows


def bench_verdicts(
    out: Path, faults: int, workers: Workers, progress: Progress
) -> dict[str, list[Row]]:
    def job(group: str, measure: str, name: str, **terms: Any) -> Job:
        return Job(group, measure, terms, out / "results" / f"{name.replace(' ', '-')}.json")

    jobs = [job("", "train", track.replace(":", "-"), track=track) for track in _PRACTISED]
    jobs += [
        job(cause, "inject", f"{cause}-{way}", cause=cause, way=way, trials=(faults + 1 - way) // 2)
        for cause in INJECTIONS
        for way in (0, 1)
    ]
    found = measured(jobs, {"train": practise, "inject": inject}, workers, progress)
    confusion, ways = [], []
    for cause in INJECTIONS:
        counts = Counter(row["verdict"] for row in found[cause])
        confusion.append(
            {"injected": cause, **{str(c): counts[c] for c in (*INJECTIONS, Cause.UNCLEAR)}}
        )
        for way in dict.fromkeys(row["way"] for row in found[cause]):
            rows = [row for row in found[cause] if row["way"] == way]
            right = sum(row["verdict"] == cause for row in rows)
            ways.append(
                {"way": way, "faults": len(rows), "right": right, "coped": rows[-1]["coped"]}
            )
    right_pct = 100 * sum(each["right"] for each in ways) / sum(each["faults"] for each in ways)
    return {"confusion": confusion, "ways": ways, "verdicts": [{"right_pct": right_pct}]}


def _practised(out: Path, track: str) -> Path:
    return out / track.replace(":", "-")
