"""How the imitating planner learns. Its own drives are stored, but it copies only others'."""

import math
from dataclasses import replace

import numpy as np
import scipy

from l2r_planner.core.config import Config
from l2r_planner.core.episode import Episode
from l2r_planner.core.errors import RunError
from l2r_planner.core.plan import Merit, Phase
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Floats, Ints, Mask, Pixels
from l2r_planner.learning.weights import train_mask_vae
from l2r_planner.memory.demos import CHECKS, EARLIER_STEPS, Demos, demo_keys, trail
from l2r_planner.memory.returns import crash_returns, discounted_returns
from l2r_planner.perception.inference import Encoder
from l2r_planner.perception.vae import CheckingVae
from l2r_planner.perception.view import shrink_masks
from l2r_planner.store.generation import Networks

_AHEAD_S, _STILL_S, _STILL_SHARE = (0.5, 1.0, 1.5), 1.0, 0.03
_LEAST_POINTS, _SAMPLE = 20, 1000
_SAME_MOMENT_S, _RARE_PERCENTILE, _STRANGE, _LEAST_STRANGE = 3.0, 95, 1.5, 0.3


class ImitationMethod:
    def __init__(self, config: Config, progress: Progress) -> None:
        self._config, self._progress = config, progress
        self._episodes: dict[int, Episode] = {}
        self._shrunk: list[Pixels] = []

    def remember(self, number: int, episode: Episode) -> None:
        if episode.phase is Phase.DEMO:
            self._shrunk.append(shrink_masks(episode.masks(), self._config.view))
            self._episodes[number] = episode.without_pictures()

    def latents(self, networks: Networks, number: int) -> Floats:
        return Encoder(networks.encoder).latents(self._shrunk[list(self._episodes).index(number)])

    def merit(self, first: int) -> Merit | None:
        return None

    def learn(self, networks: Networks, rng: np.random.Generator) -> tuple[Networks, Demos]:
        config, episodes = self._config, list(self._episodes.values())
        speeds = np.concatenate([each.odometry[:, 0] for each in episodes] or [np.empty(0)])
        known = speeds[np.isfinite(speeds)]
        usual_mps = max(float(np.percentile(known, 90)), 1e-3) if len(known) else math.nan
        values = [self._values(each) for each in episodes]
        worthy = [(v >= 0) & _moves(e, usual_mps) for e, v in zip(episodes, values, strict=True)]
        if (count := sum(map(np.count_nonzero, worthy))) < _LEAST_POINTS:
            raise RunError(
                f"only {count} steps show the car driving forward, away from a crash; "
                f"imitation needs {_LEAST_POINTS}, and does well from a few laps"
            )
        shrunk, sides = np.concatenate(self._shrunk), (1, -1)[: 1 + config.memory.mirror]
        networks = train_mask_vae(CheckingVae, networks, shrunk, config, rng, self._progress)
        latents = [Encoder(networks.encoder).latents(shrunk[..., ::side]) for side in sides]
        scales, kept = _scales(latents[0], shrunk), np.concatenate(worthy)
        keys = [demo_keys(each, scales) for each in latents]

        def column(*by_side: np.ndarray) -> np.ndarray:
            return np.concatenate([each[kept] for each in (by_side * 2)[: len(sides)]])

        steers, pedals = np.concatenate([each.actions for each in episodes]).T
        pacers = _pacers(keys[0], kept, np.isfinite(speeds))
        if np.isnan(speeds[pacers][kept]).any():
            usual_mps = math.nan
        pace = np.nan_to_num(speeds[pacers] / usual_mps)
        usual_steer = max(float(steers.std()), 1e-3)
        earlier = np.concatenate(list(map(_earlier, episodes))) / usual_steer
        demos = Demos(
            keys=column(*keys),
            context=column(*(np.column_stack([_trails(k, episodes), pace]) for k in keys)).astype(
                np.float16
            ),
            earlier=column(earlier, -earlier).astype(np.float16),
            episodes=column(
                np.repeat(list(self._episodes), list(map(len, episodes))).astype(np.int32)
            ),
            steps=column(np.concatenate([np.arange(len(e), dtype=np.int32) for e in episodes])),
            mirrored=column(kept & False, kept | True),
            steers=column(steers, 0 - steers),
            pedals=column(pedals[pacers]),
            wanted_mps=column(np.concatenate(list(map(_wanted_mps, episodes)))[pacers]),
            values=column(np.concatenate(values).astype(np.float32)),
            scales=scales,
            usual_mps=usual_mps,
            usual_steer=usual_steer,
        )
        step_s = float(np.median(np.concatenate([each.spans_s for each in episodes])))
        return networks, replace(demos, strange_distance=_strange_distance(demos, step_s))

    def _values(self, episode: Episode) -> Floats:
        """Negative shortly before a crash or a takeover. The end of a recording costs nothing."""
        memory, rewards = self._config.memory, episode.rewards
        if episode.failed:
            return crash_returns(rewards, memory.discount, memory.unsafe_offset_steps)
        onward = max(float(rewards.mean()), 0.0) / (1 - memory.discount)
        return discounted_returns(rewards, memory.discount, onward)


def _later(episode: Episode, ahead_s: float) -> Floats:
    times_s = episode.times_s
    return np.interp(times_s + ahead_s, times_s, episode.odometry[:, 0]).astype(np.float32)


def _wanted_mps(episode: Episode) -> Floats:
    """The least that soon followed, so that a car which sees a bend late still brakes in time."""
    return np.asarray(np.min([_later(episode, ahead_s) for ahead_s in _AHEAD_S], axis=0))


def _moves(episode: Episode, usual_mps: float) -> Mask:
    """A car that copied its driver's waiting would wait for ever."""
    if np.isfinite(episode.odometry[0, 0]):
        return _later(episode, _STILL_S) > _STILL_SHARE * usual_mps
    times_s, pushes = episode.times_s, np.cumsum(episode.actions[:, 1] > 0)
    return np.asarray(np.interp(times_s + _STILL_S, times_s, pushes) > np.append(0, pushes[:-1]))


def _pacers(keys: Floats, kept: Mask, has_speed: Mask) -> Ints:
    """The step that gives each its speed and pedal: itself, or the most alike one with odometry."""
    pacers, measured = np.arange(len(keys)), np.flatnonzero(kept & has_speed)
    if len(measured) and not has_speed.all():
        nearest = scipy.spatial.KDTree(keys[measured]).query(keys[~has_speed], eps=1)[1]
        pacers[~has_speed] = measured[nearest]
    return pacers


def _trails(keys: Floats, episodes: list[Episode]) -> Floats:
    trails, rows = [], iter(keys)
    for episode in episodes:
        last = None
        for elapsed_s, key in zip(np.roll(episode.spans_s, 1).tolist(), rows, strict=False):
            trails.append(last := trail(last, key, elapsed_s))
    return np.reshape(trails, (len(keys), -1))


def _scales(latents: Floats, shrunk: Pixels) -> Floats:
    """A VAE gives every dimension the same spread, however little of the mask it stands for."""
    some = slice(None, None, len(latents) // 5000 + 1)
    own = latents[some, :-CHECKS] - latents[some, :-CHECKS].mean(axis=0, dtype=float)
    spread = own.T @ own / len(own) + 0.01 * np.eye(own.shape[1])
    slopes = np.linalg.solve(spread, own.T @ shrunk[some].reshape(len(own), -1) / len(own))
    scales = np.sqrt(np.linalg.norm(slopes, axis=1))
    return np.asarray(scales / max(np.sqrt((own * scales).var(axis=0).mean()), 1e-6), np.float32)


def _earlier(episode: Episode) -> Floats:
    steps = np.arange(len(episode))[:, None] - np.arange(1, EARLIER_STEPS + 1)
    return episode.actions[steps.clip(0), 0]


def _strange_distance(demos: Demos, step_s: float) -> float:
    """Tries the memory on its own steps, each without those of the same moment."""
    own = np.flatnonzero(~demos.mirrored)
    sample, reach = (
        own[:: len(own) // _SAMPLE + 1],
        min(math.ceil(_SAME_MOMENT_S / step_s), len(own) // 8),
    )
    distances, points = demos.nearest(demos.keys[sample], 4 * reach + 3)
    same = np.abs(demos.steps[points] - demos.steps[sample, None]) <= reach
    same &= demos.episodes[points] == demos.episodes[sample, None]
    apart = np.where(same, distances[:, -1:], distances).min(axis=1)
    return max(_STRANGE * float(np.percentile(apart, _RARE_PERCENTILE)), _LEAST_STRANGE)
