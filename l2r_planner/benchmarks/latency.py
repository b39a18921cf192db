"""From frame to command in one process, beside the paper's networks at their published size."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import cv2
import numpy as np

from l2r_planner.benchmarks.jobs import Row
from l2r_planner.core.config import VaeConfig, ViewConfig
from l2r_planner.core.plan import MAX_LAPS, Phase, Plan
from l2r_planner.core.types import Observation
from l2r_planner.learning.agent import Agent
from l2r_planner.perception.view import mask_from_logits, shrink_masks, vae_input, view_image
from l2r_planner.sim.world import World

_WARM_UP, _PAPER_FRAMES, _LARGE_FRAMES, _LARGE = 10, 30, 300, (1620, 1215)


def race(agent: Agent, world: World, track: str, frames: int) -> list[Observation]:
    """What the agent sees in its first steps."""
    agent.begin()
    world.reset(Plan(phase=Phase.RACE, track=track, seed=0, laps=MAX_LAPS))
    seen: list[Observation] = []
    while len(seen) < frames:
        seen.append(world.observe())
        if world.step(agent.think(seen[-1]).decision.action).done:
            break
    return seen


def spread_ms(times_s: Iterable[float]) -> Row:
    p50, p99 = 1000 * np.percentile(list(times_s), [50, 99])
    return {"p50_ms": float(p50), "p99_ms": float(p99)}


def timed(call: Callable[[Any], Any], inputs: Iterable[Any]) -> Iterator[float]:
    """The seconds of each call but the first few."""

    def once(each: Any) -> float:
        started_s = time.perf_counter()
        call(each)
        return time.perf_counter() - started_s

    return islice(map(once, inputs), _WARM_UP, None)


def in_process(agent: Agent, seen: list[Observation]) -> list[Row]:
    """The first row is the paper's, and the second the agent's on the same frames."""
    cv2.setNumThreads(1)
    large = (
        replace(each, frame=np.asarray(cv2.resize(each.frame, _LARGE), np.uint8))
        for each in seen[:_LARGE_FRAMES]
    )
    rows: list[Row] = []
    for name, call, inputs in (
        ("the paper's networks", _published(), seen[: _WARM_UP + _PAPER_FRAMES]),
        ("this agent", agent.think, seen),
        ("this agent, 10x the pixels", agent.think, large),
    ):
        agent.begin()
        rows.append({"what": name} | spread_ms(timed(call, inputs)))
    return [row | {"speedup": rows[0]["p50_ms"] / row["p50_ms"]} for row in rows]


def _published() -> Callable[[Observation], Any]:
    """In eager torch, with no planner. Weights do not change the time, so they are random."""
    import torch

    from l2r_planner.perception.unet import UNet
    from l2r_planner.perception.vae import SigmaVae

    torch.set_num_threads(1)
    unet, vae, view = UNet(64).eval(), SigmaVae(VaeConfig(width=32)).eval(), ViewConfig()

    @torch.inference_mode()
    def encode(seen: Observation) -> Any:
        image = torch.from_numpy(view_image(seen.frame, view)).permute(2, 0, 1)[None] / 255
        mask = mask_from_logits(unet(image)[0, 0].numpy(), view)
        return vae(torch.from_numpy(vae_input(shrink_masks([mask]))))

    return encode
