"""Splits demonstration laps into sectors, from their views alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from l2r_planner.core.errors import DatasetError
from l2r_planner.core.types import Floats, Ints
from l2r_planner.learning.laps import likely_laps
from l2r_planner.learning.survey import dead_reckon
from l2r_planner.memory.demos import trail
from l2r_planner.memory.search import nearest
from l2r_planner.memory.sectors import Follower, Sectors
from l2r_planner.subgoals.discovery import check_count, discover
from l2r_planner.subgoals.ordering import equal_split, relabel

_NODE_S, _MOST_NODES, _MOST_SHOWN, _TRIED_STEPS = 0.2, 500, 20_000, 4000
_ROUNDS, _RIDGE, _FIRST_SPREAD = 3, 0.01, 0.5
_SAME_MOMENT_S, _RARE_PERCENTILE, _STRANGE, _LEAST_STRANGE = 3.0, 99, 1.3, 0.5
_ORDERLY_SHARE, _LEAST_SHARE, _TRIED_LAPS = 0.9, 0.15, 5
_NO_LAP = (
    "the demonstrations do not come round to the same views in the same order; sectors need a lap "
    "and some more, of one circuit and in one direction"
)


class Shown(NamedTuple):
    """One unbroken drive."""

    times_s: Floats
    keys: Floats


def find_sectors(
    drives: Sequence[Shown], count: int, seed: int, odometry: Floats | None = None
) -> Sectors:
    """There may be fewer than `count`. The `odometry` of all steps can only veto a false lap."""
    check_count(count)
    sectors = _first_ring(drives, odometry)
    for _ in range(_ROUNDS):
        nodes = [sectors.aligned(*drive)[1] for drive in drives]
        sectors = rekeyed(replace(sectors, nodes=np.concatenate(nodes)), drives)
    size = len(sectors.looks)
    moves = np.concatenate([(np.diff(each) + size // 2) % size - size // 2 for each in nodes])
    if np.mean(np.abs(moves) < max(size / 50, 8)) < _ORDERLY_SHARE or moves.sum() < size:
        raise DatasetError(_NO_LAP)
    return replace(sectors, labels=_settled(drives, nodes, size, count, seed), asked=count)


def rekeyed(old: Sectors, drives: Sequence[Shown]) -> Sectors:
    """The same steps at the same nodes, as another encoder sees them."""
    keys, at, size = np.concatenate([d.keys for d in drives]), old.nodes, len(old.labels)
    spread, sums = _spread(keys), np.zeros((size, keys.shape[1] + 1))
    np.add.at(sums, at, np.column_stack([keys / spread, np.ones(len(keys))]))
    sums = scipy.ndimage.gaussian_filter1d(sums, 0.7, axis=0, mode="wrap")
    known = np.flatnonzero(sums[:, -1] > 0.01)
    means = (sums[known, :-1] / sums[known, -1:]).T
    looks = np.column_stack(
        [np.interp(np.arange(size), known, each, period=size) for each in means]
    )
    scatter = np.atleast_2d(np.cov((keys / spread - looks[at]).T)) + _RIDGE * np.eye(len(spread))
    whitening = np.linalg.cholesky(np.linalg.inv(scatter))
    shown, strange_distance = _in_set(drives, spread)
    return replace(
        old,
        whitening=whitening / spread[:, None],
        looks=looks @ whitening,
        shown=shown,
        spread=spread,
        strange_distance=strange_distance,
    )


def _spread(keys: Floats) -> Floats:
    """A number of the latent that hardly varies is unused, and must not be blown up."""
    spread = keys.std(axis=0, dtype=float)
    return np.maximum(spread, 0.2 * spread.max()) + 1e-9


def _even_steps(drives: Sequence[Shown]) -> Ints:
    """Those of all drives in turn that lie `_NODE_S` apart."""
    firsts = np.cumsum([0, *(len(drive.times_s) for drive in drives[:-1])])
    steps = (
        np.searchsorted(t, np.arange(t[0], t[-1], _NODE_S)).clip(max=len(t) - 1) for t, _ in drives
    )
    return np.concatenate([first + each for first, each in zip(firsts, steps, strict=True)])


def _first_ring(drives: Sequence[Shown], odometry: Floats | None) -> Sectors:
    """Of the stretches that may be a lap, the one that best foretells the others' views."""
    keys, steps = np.concatenate([drive.keys for drive in drives]), _even_steps(drives)
    keys = keys[steps] / (spread := _spread(keys))
    moves = np.full((len(steps), 2), np.nan) if odometry is None else odometry[steps]
    poses = dead_reckon(moves, 0 * moves[:, 0], np.full(len(steps), _NODE_S))

    def ring(lap: range) -> Sectors:
        size = min(len(lap), _MOST_NODES)
        looks = keys[np.linspace(lap.start, lap.stop, size, endpoint=False).astype(int)]
        whitening, node_s = np.diag(1 / spread) / _FIRST_SPREAD, _NODE_S * len(lap) / size
        zeros = np.zeros(size, int)
        return Sectors(whitening, looks / _FIRST_SPREAD, node_s, zeros, looks, spread, 1, zeros)

    def surprise(lap: range) -> float:
        follower, others = Follower(ring(lap)), np.setdiff1d(np.arange(len(keys)), lap)
        for at in others[:_TRIED_STEPS].tolist():
            follower.odds(at * _NODE_S, keys[at] * spread)
        return follower.surprise / len(others[:_TRIED_STEPS])

    if not (laps := likely_laps(keys, poses)):
        raise DatasetError(_NO_LAP)
    lap = min(laps[:: len(laps) // _TRIED_LAPS + 1], key=surprise)
    # The lap begins where the first drive does.
    first = ring(lap).aligned(*(part[:_TRIED_STEPS] for part in drives[0]))[1][0]
    return replace(ring(lap), looks=np.roll(ring(lap).looks, -first, axis=0))


def _in_set(drives: Sequence[Shown], spread: Floats) -> tuple[Floats, float]:
    """Without the views that no other moment comes near, such as those of a crash."""
    keys = np.concatenate([drive.keys for drive in drives]) / spread
    gaps_s = [np.diff(d.times_s, prepend=d.times_s[0] - 2 * _SAME_MOMENT_S) for d in drives]
    some = slice(None, None, len(keys) // _MOST_SHOWN + 1)
    keys, times_s = keys[some], np.concatenate(gaps_s).cumsum()[some]
    distances, points = nearest(scipy.spatial.KDTree(keys), keys, 16, 0.5)
    same = np.abs(times_s[points] - times_s[:, None]) < _SAME_MOMENT_S
    apart = np.where(same, distances[:, -1:], distances).min(axis=1)
    strange = max(_STRANGE * float(np.percentile(apart, _RARE_PERCENTILE)), _LEAST_STRANGE)
    return keys[apart <= strange].astype(np.float32), strange


def _settled(
    drives: Sequence[Shown], nodes: Sequence[Ints], size: int, count: int, seed: int
) -> Ints:
    """Each node's label, from the paper's discovery on the whole laps."""
    laps: list[tuple[Floats, Ints]] = []
    for drive, at in zip(drives, nodes, strict=True):
        states, turns = (
            _with_history(drive),
            np.maximum.accumulate(np.unwrap(at, period=size)) // size,
        )
        for turn in np.unique(turns):
            if np.ptp(at[turns == turn]) > 0.9 * size and np.sum(turns == turn) >= count:
                laps.append((states[turns == turn], at[turns == turn]))
    if not laps:
        return equal_split(size, min(count, size))
    subgoals = discover([states for states, _ in laps], count, seed, gate=False)
    votes = np.zeros((size, subgoals.found))
    for states, at in laps:
        np.add.at(votes, (at, relabel(np.eye(subgoals.found)[subgoals.labels(states)])), 1)
    shares = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)
    # The alignment leaves a node or so to a sub-goal that has died.
    sizes = np.bincount(relabel(shares), minlength=subgoals.found)
    alive = shares[:, sizes >= _LEAST_SHARE * size / count]
    return np.unique(relabel(alive), return_inverse=True)[1]


def _with_history(drive: Shown) -> Floats:
    last, rows = None, []
    for elapsed_s, key in zip(np.diff(drive.times_s, prepend=0).tolist(), drive.keys, strict=True):
        rows.append(np.append(key, last := trail(last, key, elapsed_s)))
    return np.array(rows, np.float32)
