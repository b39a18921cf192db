"""`bench logs`: learning from real laps, photographs and a tub, and from a bag of noisy laps."""

import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from l2r_planner.benchmarks import log_speed
from l2r_planner.benchmarks.demo_runs import fresh, imported, learned
from l2r_planner.benchmarks.jobs import Job, Measures, Row, measured
from l2r_planner.benchmarks.noisy_laps import dataset_of_laps
from l2r_planner.benchmarks.pool import Workers
from l2r_planner.core.config import PRESETS
from l2r_planner.core.errors import ConfigError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.progress import Progress, silent
from l2r_planner.core.settings import override
from l2r_planner.evaluation.agreement import figures
from l2r_planner.evaluation.evaluate import camera_driver, evaluate
from l2r_planner.evaluation.masks import iou
from l2r_planner.evaluation.replay import Moment, Replayer, replay
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.offer import road_band
from l2r_planner.learning.road_finder import networks_from_labels
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.marks import Mark
from l2r_planner.logs.mask_files import import_masks
from l2r_planner.logs.sources import DatasetSteps
from l2r_planner.perception.inference import Segmenter
from l2r_planner.perception.view import frame_mask
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import Run

PARTS = ("laps", "arrival", "camvid", "tub", "own-bag", "big-bag")
_INPUTS = {
    "arrival": "arrival/thruxton-laps.tar.xz",
    "camvid": "camvid",
    "tub": "donkeycar/tub-v2.tar.gz",
}
_FOLDS, _TUB_SPLIT_S, _CAMVID_ROAD = 4, 35.0, "3"
_AGREEMENT = (
    "frames",
    "steer_r2",
    "steer_r2_told_past_steering",
    "steer_r2_straight",
    "steer_r2_repeat_last",
    "familiar_pct",
)


def bench_logs(
    parts: Sequence[str],
    data: Path | None,
    terms: Row,
    out: Path,
    workers: Workers,
    progress: Progress,
) -> dict[str, list[Row]]:
    """`terms` has the `tracks`, `presets` and `seeds` of the laps, and the bag's `gigabytes`."""
    jobs = []
    for part in parts:
        if part not in PARTS:
            raise ConfigError(f"there is no part {part!r}; choose from {', '.join(PARTS)}")
        each: dict[str, Row] = {
            part: {"gigabytes": terms["gigabytes"]} if part == "big-bag" else {}
        }
        if part in _INPUTS:
            if not (data and (data / _INPUTS[part]).exists()):
                raise ConfigError(f"the part {part} needs --data, a folder with {_INPUTS[part]}")
            each = {part: {"path": str((data / _INPUTS[part]).resolve())}}
        elif part == "laps":
            each = {
                f"laps-{number}-{preset}": {
                    "track": track,
                    "preset": preset,
                    "seeds": terms["seeds"],
                }
                for number, track in enumerate(terms["tracks"])
                for preset in terms["presets"]
            }
        jobs += [
            Job(part, part, own, out / "results" / f"{name}.json") for name, own in each.items()
        ]
    # What is timed runs alone.
    timed = [job for job in jobs if job.measure.endswith("bag")]
    rest = [job for job in jobs if job not in timed]
    return measured(rest, _MEASURES, workers, progress) | measured(timed, _MEASURES, 1, progress)


def _laps(out: Path, track: str, preset: str, seeds: int) -> list[Row]:
    folder = fresh(out / f"laps-{Path(track).stem.replace(':', '-')}-{preset}")
    simulator = Simulator(load_track(track))
    dataset, shown = dataset_of_laps(simulator, folder)
    run, train_s = learned(dataset, folder / "run", preset)
    scores = [
        evaluate(
            camera_driver(Agent(run.trained(), run.config)),
            simulator,
            Plan(phase=Phase.RACE, track=track, seed=seed),
        )[0]
        for seed in range(seeds)
    ]
    return [
        {
            "track": Path(track).stem,
            "preset": preset,
            "steps": shown.steps,
            "train_s": train_s,
            "driver_kph": shown.speed_kph,
            "speed_kph": float(np.mean([each.speed_kph for each in scores])),
            "success_pct": float(np.mean([each.success_pct for each in scores])),
            "success_by_seed": [each.success_pct for each in scores],
        }
    ]


def _arrival(out: Path, path: str) -> list[Row]:
    """Each lap is held out once, by a run that learned from three quarters of them."""
    folder = fresh(out / "arrival")
    dataset = imported(Path(path), folder / "dataset")
    times_s, speeds = (
        dataset.recordings[0].table.times_s,
        dataset.recordings[0].table.odometry[:, 0],
    )
    driven_m = np.cumsum(speeds * np.diff(times_s, prepend=times_s[0]))
    laps = (driven_m // load_track("thruxton").length_m).astype(int)
    spans = [Mark("exclude", 0, *times_s[laps == lap][[0, -1]]) for lap in range(laps[-1] + 1)]
    rows: list[Moment] = []
    for fold in range(_FOLDS):
        dataset.marks = spans[fold::_FOLDS]
        run, _ = learned(dataset, folder / f"run-{fold}")
        dataset.marks = [each for each in spans if each not in dataset.marks]
        rows += _replayed(run, dataset)
    by_lap = [[row for row in rows if s.start_s <= row.time_s <= s.end_s] for s in spans]
    return [_agreement("all laps", rows)] + [
        _agreement(f"lap {number}", each) for number, each in enumerate(by_lap, 1)
    ]


def _tub(out: Path, path: str) -> list[Row]:
    folder = fresh(out / "tub")
    dataset = imported(Path(path), folder / "dataset")
    roads = json.loads(files(__package__).joinpath("tub_roads.json").read_bytes())["roads"]
    for index, polygon in roads.items():
        canvas = np.zeros(dataset.recordings[0].frame(0).shape[:2], np.uint8)
        cv2.fillPoly(canvas, [np.array(polygon, np.int32)], (1,))
        Labels(dataset).write(f"0-{int(index):06d}", canvas > 0)
    dataset.marks = [Mark("exclude", 0, _TUB_SPLIT_S, np.inf)]
    run, _ = learned(dataset, folder / "run")
    dataset.marks = [Mark("exclude", 0, 0, _TUB_SPLIT_S - 0.05)]
    return [_agreement("the last 15 s", _replayed(run, dataset))]


def _replayed(run: Run, dataset: Dataset) -> list[Moment]:
    steps = DatasetSteps(dataset, LogOptions(controls=run.config.controls))
    return [moment for (moment,) in replay([Replayer(run)], steps)]


def _agreement(name: str, moments: list[Moment]) -> Row:
    found = figures(moments)
    if found["trained_on_pct"]:
        raise ConfigError(f"{name} was not held out")
    return {"held_out": name} | {key: found[key] for key in _AGREEMENT}


def _camvid(out: Path, path: str) -> list[Row]:
    folder, labelled, pairs = fresh(out / "camvid"), {}, {}
    for part in ("train", "val"):
        labels = Labels(imported(Path(path, part), folder / part))
        import_masks(labels, Path(path, f"{part}annot"), _CAMVID_ROAD, None)
        labelled[part] = labels.labelled(0)
        pairs[part] = [(each.frame(), each.mask()) for each in labelled[part]]
    config = override(PRESETS["imitation"], road_band(mask for _, mask in pairs["train"]))
    segmenter = Segmenter(
        networks_from_labels(labelled["train"], config, silent).segmenter, config.view
    )
    found = [frame_mask(segmenter.road_mask(f), config.view, *m.shape) for f, m in pairs["val"]]
    truths, usual = [m for _, m in pairs["val"]], np.mean([m for _, m in pairs["train"]], 0) > 0.5
    tinted = [
        f * (1 - 0.5 * m[..., None] * [1, 0, 0])
        for (f, _), m in zip(pairs["val"], found, strict=True)
    ]
    cv2.imwrite(str(folder / "masks.jpg"), np.hstack(tinted)[..., ::-1].astype(np.uint8))
    return [
        {
            "trained_on": len(pairs["train"]),
            "photographs": len(truths),
            "iou": iou(np.array(found), np.array(truths)),
            "worst_iou": min(map(iou, found, truths)),
            "mean_mask_iou": iou(np.array([usual] * len(truths)), np.array(truths)),
        }
    ]


_MEASURES: Measures = {
    "laps": _laps,
    "arrival": _arrival,
    "tub": _tub,
    "camvid": _camvid,
    "own-bag": log_speed.own_bag,
    "big-bag": log_speed.big_bag,
}
