"""`bench subgoals` in racing: sectors of real laps, sectors as the reward, and out-of-set views."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy
import torch

from l2r_planner.benchmarks.arrival import true_places
from l2r_planner.benchmarks.demo_runs import fresh, imported, learned
from l2r_planner.benchmarks.jobs import Measures, Row
from l2r_planner.benchmarks.noisy_laps import dataset_of_laps, noisy_laps
from l2r_planner.core.plan import PRACTICE_STEPS, Phase, Plan
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import CUES, Floats, Ints
from l2r_planner.evaluation.evaluate import camera_driver, evaluate
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.dataset_sectors import Eyes, every_drive, sectors_of
from l2r_planner.learning.local import local_rig
from l2r_planner.learning.practice import practise
from l2r_planner.logs.marks import Mark
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.memory.sectors import Follower, Sectors
from l2r_planner.memory.views import view_keys
from l2r_planner.perception.view import view_mask
from l2r_planner.sim.camera import Viewpoint
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.renderer import Renderer
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import STARTER_PATH, Run
from l2r_planner.subgoals.networks import seeded
from l2r_planner.subgoals.out_of_set import OutOfSet

COUNT, LAPS = 10, 5
_VIEWS, _OFF_ROAD_M, _ASKEW_RAD = 500, (1, 15), 0.5


def true_sectors(shown: Ints, shown_m: Floats, asked_m: Floats, lap_m: float) -> Ints:
    """By station. A sector begins where the demonstrated laps entered it, on average."""
    count, turns = shown.max() + 1, np.exp(2j * np.pi * shown_m / lap_m)
    entries = np.flatnonzero(np.diff(shown) % count == 1) + 1
    middles = turns[entries] + turns[entries - 1]
    starts = np.array([middles[shown[entries] == number].sum() for number in range(count)])
    return np.argmin((asked_m[:, None] - np.angle(starts) / 2 / np.pi * lap_m) % lap_m, axis=1)


def _arrival(out: Path, path: str, seed: int) -> list[Row]:
    """The log's resets cut it into three drives, and each seed holds out another.

    Each share that is out of set is given by neighbour distance, and then by the one-class model.
    """
    torch.set_num_threads(1)
    dataset = imported(Path(path), fresh(out / f"arrival-{seed}"))
    circuit, table = load_track("thruxton"), dataset.recordings[0].table
    stations_m, off_m = (part[table.numbers] for part in true_places(Path(path), circuit))
    drives = [drive.rows for _, drive in dataset.drives()]
    rows = drives[seed % len(drives)]
    dataset.marks = [Mark("exclude", 0, *table.times_s[[rows[0], rows[-1]]])]
    eyes = Eyes.learned(dataset, seed)
    sectors = sectors_of(dataset, eyes, COUNT, seed)
    shown, kept = list(every_drive(dataset, eyes)), np.delete(np.arange(len(stations_m)), rows)
    own = sectors.labels[sectors.nodes]
    truth = true_sectors(own, stations_m[kept], stations_m[rows], circuit.length_m)
    held, follower, is_off = shown[seed % len(drives)], Follower(sectors), off_m > 0
    labels = np.concatenate([sectors.along(*each)[0] for each in shown])
    live = np.array([follower.sector(*step) for step in zip(*held, strict=True)])
    truth[is_off[rows]] = -1
    renderer, rng = Renderer(circuit), stream("off", seed)
    on_road = (circuit.pose(at_m) for at_m in rng.uniform(0, circuit.length_m, _VIEWS))
    drawn = {
        name: np.array(
            [
                eyes.key(view_mask(renderer.mask(Viewpoint(*each)), eyes.config.view))
                for each in poses
            ]
        )
        for name, poses in (("drawn_on", on_road), ("drawn_off", _off_road(circuit, rng)))
    }
    with seeded(seed):
        one_class = _one_class(sectors.shown)
    strange = {
        f"{name}_out_pct": [
            100 * float(np.mean(each))
            for each in (sectors.is_strange(keys), one_class(keys / sectors.spread))
        ]
        for name, keys in ({"held": held.keys} | drawn).items()
    }
    told = {
        "held_out": f"drive {seed % len(drives) + 1}",
        "frames": len(rows),
        "found": sectors.found,
        "right_pct": 100 * float(np.mean(labels[rows] == truth)),
        "right_live_pct": 100 * float(np.mean(live == truth)),
        "off_road_labels": labels[is_off].tolist(),
    }
    return [told | strange]


def _off_road(circuit: Circuit, rng: np.random.Generator) -> Iterator[tuple[float, float, float]]:
    for station_m in rng.uniform(0, circuit.length_m, _VIEWS):
        side, at = rng.choice([1, -1]), circuit.index(station_m)
        edge_m = (circuit.left_m if side > 0 else circuit.right_m)[at]
        x_m, y_m, yaw_rad = circuit.pose(station_m, side * (edge_m + rng.uniform(*_OFF_ROAD_M)))
        yield x_m, y_m, yaw_rad + rng.uniform(-_ASKEW_RAD, _ASKEW_RAD)


def _one_class(keys: Floats) -> OutOfSet:
    is_held = np.arange(len(keys)) // 100 % 10 == 1
    return OutOfSet.of(*(keys[part].astype(np.float32) for part in (~is_held, is_held)))


def _from_laps(out: Path, track: str, seed: int) -> list[Row]:
    folder = fresh(out / f"laps-{seed}")
    dataset, score = dataset_of_laps(Simulator(load_track(track)), folder, LAPS, seed)
    settings = {"training.seed": seed, "subgoals.count": COUNT}
    run, train_s = learned(dataset, folder / "run", "racing", settings)
    return [{"driver_kph": score.speed_kph, "train_s": train_s} | _raced(run, track, seed)]


def _practised(out: Path, track: str, seed: int, reward: str) -> list[Row]:
    source = Run.open(out / f"laps-{seed}" / "run", {"subgoals.reward": reward})
    run, started_s = source.copy_to(fresh(out / f"laps-{seed}" / reward)), time.monotonic()
    with local_rig(run) as rig:
        scores = [score for _, score, _ in practise(rig, track, PRACTICE_STEPS // 2, seed)]
    told = {
        "steps": sum(each.steps for each in scores),
        "faults": sum(each.infractions for each in scores),
        "undone": run.trained().undone,
        "practice_s": time.monotonic() - started_s,
    }
    return [told | _raced(run, track, seed)]


def _raced(run: Run, track: str, seed: int) -> Row:
    simulator, agent = Simulator(load_track(track)), Agent(run.trained(), run.config)
    met: list[tuple[int | None, float]] = []
    driver = camera_driver(
        agent, lambda _, thought: met.append((thought.decision.sector, simulator.referee.station_m))
    )
    score, _ = evaluate(driver, simulator, Plan(phase=Phase.RACE, track=track, seed=seed))
    sectors, (labels, stations_m) = agent.mind.sectors, np.array(met).T
    assert isinstance(sectors, Sectors)
    shown_m = np.array([simulator.referee.station_m for _ in noisy_laps(simulator, seed, LAPS)])
    own = sectors.labels[sectors.nodes]
    truth = true_sectors(own, shown_m[: len(own)], stations_m, simulator.circuit.length_m)
    return {
        "success_pct": score.success_pct,
        "speed_kph": score.speed_kph,
        "right_live_pct": 100 * float(np.mean(labels == truth)),
        "out_pct": 100 * float(np.mean(labels < 0)),
    }


def _familiarity(out: Path, track: str, seed: int) -> list[Row]:
    """Which of the two better tells the starter's views on a new road from those beside it."""
    torch.set_num_threads(1)
    run, simulator, rng = Run.open(STARTER_PATH), Simulator(load_track(track)), stream("off", seed)
    agent, circuit = Agent(run.trained(), run.config), simulator.circuit
    memory = agent.memory
    assert isinstance(memory, RacingMemory)
    assert memory.views
    latents: list[Floats] = []
    plan = Plan(phase=Phase.RACE, track=track, seed=seed, laps=1)
    evaluate(
        camera_driver(agent, lambda _, thought: latents.append(thought.latent)), simulator, plan
    )
    is_off = np.arange(len(latents) + _VIEWS) >= len(latents)
    for x_m, y_m, yaw_rad in _off_road(circuit, rng):
        simulator.car = replace(simulator.car, x_m=x_m, y_m=y_m, yaw_rad=yaw_rad)
        latents.append(agent.encoder.latent(agent.segmenter.road_mask(simulator.observe().frame)))
    own = np.array(latents)[:, :-CUES]
    keys = view_keys(own, agent.mind.reader.read(own), memory.views.latent_sd)
    with seeded(seed):
        one_class = _one_class(memory.views.keys).distances(keys)
    neighbours = scipy.spatial.KDTree(memory.views.keys).query(keys)[0]
    return [
        {
            "measure": name,
            "auroc": float(np.mean(scores[is_off, None] > scores[~is_off])),
            "caught_pct": 100 * float(np.mean(scores[is_off] > np.percentile(scores[~is_off], 99))),
        }
        for name, scores in (("neighbour distance", neighbours), ("one-class", one_class))
    ]


MEASURES: Measures = {
    "train": _from_laps,
    "practice": _practised,
    "arrival": _arrival,
    "familiarity": _familiarity,
}
