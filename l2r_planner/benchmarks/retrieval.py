"""The search of the memory of views at two sizes, beside SciPy's exact search and FAISS."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import scipy

from l2r_planner.benchmarks.jobs import Row
from l2r_planner.benchmarks.latency import spread_ms, timed
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import CUES, Floats, Ints
from l2r_planner.evaluation.evaluate import camera_driver, evaluate
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.hindsight import look_back
from l2r_planner.learning.lessons import imagine
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.memory.views import Views, view_keys
from l2r_planner.perception import outline
from l2r_planner.perception.inference import OutlineEncoder
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import Run

Search = Callable[[Floats], Ints]
_MOVES, _BATCH, _USES = np.array([0.6, 0.025, 1.3], np.float32), 20_000, 10
_CHECKED, _TRACK = 200, "anglesey"


def bench_retrieval(run: Run, sizes: Sequence[int]) -> list[Row]:
    """The queries are the views of a race on a circuit that the run has not seen."""
    agent = Agent(run.trained(), run.config)
    assert isinstance(agent.memory, RacingMemory)
    views, latents = agent.memory.views, list[Floats]()
    assert views
    driver = camera_driver(agent, lambda _, thought: latents.append(thought.latent[:-CUES]))
    evaluate(driver, Simulator(load_track(_TRACK)), Plan(phase=Phase.RACE, track=_TRACK, seed=0))
    queries = view_keys(
        np.array(latents), agent.mind.reader.read(np.array(latents)), views.latent_sd
    )
    keys, count = _many_keys(run, agent, max(sizes)), run.config.racing.neighbours
    return [row for size in sizes for row in rows(views, keys[:size], queries, count)]


def _many_keys(run: Run, agent: Agent, count: int) -> Floats:
    """Views that are imagined from the run's roads, as in training, each from a few places."""
    memory, encoder, view, rng = agent.memory, agent.encoder, run.config.view, stream("many keys")
    assert isinstance(memory, RacingMemory)
    assert isinstance(encoder, OutlineEncoder)
    assert memory.views
    roads = [
        look_back(each, np.array([outline.trace(m) for m in each.masks()]), memory.car, run.config)
        for each in run.episodes()
        if len(each) > 300
    ]
    examples, keys = imagine(roads, count // _USES, view, rng), []
    assert examples
    for at in range(0, count, _BATCH):
        drawn = examples.outlines[
            np.arange(at, min(at + _BATCH, count)) // _USES % (count // _USES)
        ]
        moves = rng.standard_normal((len(drawn), 3), np.float32) * _MOVES
        latents = encoder.latents(outline.seen_from(drawn, view, moves))
        keys.append(view_keys(latents, agent.mind.reader.read(latents), memory.views.latent_sd))
    return rng.permutation(np.concatenate(keys).astype(np.float16))


def rows(views: Views, keys: Floats, queries: Floats, count: int) -> Iterator[Row]:
    """Recall is the share of the true `count` nearest that were found."""
    wide, checked = keys.astype(np.float32), queries[:: len(queries) // _CHECKED + 1]
    norms = np.square(wide).sum(axis=1)
    truths = [np.argpartition(norms - 2 * wide @ each, count)[:count] for each in checked]
    makers: dict[str, Callable[[], Search]] = {
        "ours": lambda: _ours(views, keys, count),
        "SciPy, exact": lambda: _scipy(wide, count),
    }
    makers |= {"FAISS, HNSW": lambda: _faiss(wide, count)} if find_spec("faiss") else {}
    for name, make in makers.items():
        started_s, search = time.perf_counter(), make()
        build_s = time.perf_counter() - started_s
        found = [np.isin(truth, search(each)) for each, truth in zip(checked, truths, strict=True)]
        told = {"search": name, "points": len(keys), "build_s": build_s}
        yield told | spread_ms(timed(search, queries)) | {"recall": float(np.mean(found))}


def _ours(views: Views, keys: Floats, count: int) -> Search:
    (views := replace(views, keys=keys)).nearest(keys[0], count)
    return lambda key: views.nearest(key, count)[1]


def _scipy(keys: Floats, count: int) -> Search:
    tree = scipy.spatial.KDTree(keys)
    return lambda key: tree.query(key, count)[1]


def _faiss(keys: Floats, count: int) -> Search:
    import faiss

    faiss.omp_set_num_threads(1)
    index = faiss.IndexHNSWFlat(keys.shape[1], 16)
    index.hnsw.efSearch = 2 * count
    index.add(keys)
    return lambda key: index.search(key[None], count)[1][0]
