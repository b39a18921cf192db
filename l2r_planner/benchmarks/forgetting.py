"""Whether the episodes that a decision cites are the ones that it depends on."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import fields, replace
from typing import Any

import numpy as np

from l2r_planner.core.errors import ConfigError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.progress import Progress
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Floats
from l2r_planner.evaluation.ticks import Tick, evaluated
from l2r_planner.learning.agent import Agent, Mind
from l2r_planner.memory.memory import Memory
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.sim.worlds import open_worlds
from l2r_planner.store.run import Run

_LEAD_STEPS, _SPACING, _DRAWS = 10, 20, 2
_CHANGED = 0.05


def without(mind: Mind, episodes: Collection[int]) -> Mind:
    """Their points leave the memory. The networks stay, so nothing else can change a decision."""
    other, memory = copy(mind), mind.memory
    if isinstance(memory, RacingMemory) and (views := memory.views):
        kept = ~np.isin(views.episodes, list(episodes))
        columns = {
            f.name: getattr(views, f.name)[kept] for f in fields(views) if f.name != "latent_sd"
        }
        fewer = replace(views, **columns)
        vars(fewer)["strange_distance"] = views.strange_distance
        other.memory = replace(memory, views=fewer)
    elif isinstance(memory, Memory):
        drives = mind.generation.remembered()
        assert isinstance(drives, list)
        other.memory = Memory([t for t in drives if t.episode not in episodes], memory.config)
    else:
        raise ConfigError("this takes a run of racing or paper, which has many episodes")
    return other


def _decided(mind: Mind, ticks: Sequence[Tick]) -> tuple[Floats, set[int]]:
    """The last action, and what it cites, from a pilot that has seen the steps before it."""
    pilot = mind.pilot(None)
    for tick in ticks:
        assert tick.latent is not None
        decision = pilot.decide(tick.time_s, tick.latent, tick.odometry)
        pilot.overruled(tick.applied)
    return np.array(decision.action), {point.episode for point in decision.support}


def bench_forgetting(
    run: Run, track: str, decisions: int, progress: Progress
) -> list[dict[str, Any]]:
    agent, rng = Agent(run.trained(), run.config), stream("forgetting")
    plan = Plan(phase=Phase.RACE, track=track, seed=0, laps=100, max_steps=_SPACING * decisions)
    with open_worlds(run.config) as worlds:
        ticks = [replace(t, frame=None) for t in evaluated(agent, worlds(track), plan)]
    mind, memory = agent.mind, agent.memory
    points = memory.views if isinstance(memory, RacingMemory) else memory
    held, sizes = np.unique(points.episodes if points else [], return_counts=True)
    changes: dict[str, list[float]] = {"cited": [], "at random": []}
    counts = []
    for end in range(_SPACING, len(ticks) + 1, _SPACING):
        action, cited = _decided(mind, lead := ticks[end - _LEAD_STEPS : end])
        # Drawn by their size, as the cited ones are, and from the others.
        weights = sizes * ~np.isin(held, list(cited))
        others = [
            rng.choice(held, len(cited), False, weights / weights.sum()).tolist()
            for _ in range(_DRAWS)
        ]
        for name, gone in (("cited", cited), *(("at random", each) for each in others)):
            changes[name].append(
                float(np.abs(_decided(without(mind, gone), lead)[0] - action).sum())
            )
        counts.append(len(cited))
        progress("Decisions", len(counts), decisions)
    return [
        {
            "forgotten": name,
            "decisions": len(counts),
            "episodes": float(np.mean(counts)),
            "mean_change": float(np.mean(values)),
            "changed_pct": 100 * float(np.mean(np.array(values) > _CHANGED)),
        }
        for name, values in changes.items()
    ]
