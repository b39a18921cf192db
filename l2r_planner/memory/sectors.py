"""The sectors of a lap, and where on it a stream of views has come to.

The lap is a ring of nodes, evenly spaced in the demonstrator's time. One straight looks like the
next, so the place is followed through time, at an unknown pace.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy

from l2r_planner.core.types import MAX_GAP_S, Floats, Ints
from l2r_planner.memory.recognition import Recognition, evidence_s, recognised

OUT_OF_SET = -1
_PACES = np.append(0, 1.15 ** np.arange(-6, 11))
"""Of the demonstrator's speed."""
_USUAL = np.exp(-(np.log(np.maximum(_PACES, 0.3)) ** 2))
_PACE_CHANGES_PER_S, _ANY_PACE_PER_S, _ELSEWHERE_PER_S = 0.1, 0.002, 1e-8
_EVIDENCE_PER_S = 2.0  # Views err alike for seconds on end, so each frame counts for little.
_WINDOW, _OVERLAP, _SURE = 4000, 500, 0.9


@dataclass(frozen=True)
class Sectors:
    """Views are keys here: rows of numbers that come from their latents."""

    whitening: Floats
    """Shrinks whatever differs between laps at one place."""
    looks: Floats
    """The mean whitened key at each node."""
    node_s: float
    labels: Ints
    """Each node's sector, from 0 in the order of driving."""
    shown: Floats
    """The demonstrated keys, over `spread`."""
    spread: Floats
    strange_distance: float
    nodes: Ints
    """Of each demonstrated step."""
    asked: int = 0
    episodes: Ints = field(default_factory=lambda: np.empty(0, int))
    """In a run, those that the steps are from."""

    @property
    def found(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def times_s(self) -> Floats:
        """The demonstrator's, in each sector."""
        return np.bincount(self.labels) * self.node_s

    @cached_property
    def tree(self) -> "scipy.spatial.KDTree":
        return scipy.spatial.KDTree(self.shown, leafsize=32)

    def is_strange(self, keys: Floats) -> np.ndarray:
        distances, _ = self.tree.query(
            keys / self.spread, distance_upper_bound=self.strange_distance
        )
        return np.isinf(distances)

    def summed(self, odds: Floats) -> Floats:
        """From those of each node to those of each sector."""
        return np.add.reduceat(odds, np.flatnonzero(np.diff(self.labels, prepend=-1)), axis=-1)

    def evidence_s(self, elapsed_s: Floats, keys: Floats, before: Ints, nodes: Ints) -> Floats:
        """That steps which lead from the nodes `before` to `nodes` are on this circuit."""
        size = len(self.looks)
        progress_s = ((nodes - before + size // 2) % size - size // 2) * self.node_s
        misses = np.square(keys @ self.whitening - self.looks[nodes]).mean(axis=-1)
        return evidence_s(elapsed_s, progress_s, misses)

    def along(self, times_s: Floats, keys: Floats) -> tuple[Ints, Ints]:
        """Each step's sector and node, in hindsight. Steps on another circuit are out of set."""
        sectors, nodes = self.aligned(times_s, keys)
        elapsed_s, before = np.diff(times_s, prepend=times_s[0]), np.append(nodes[0], nodes[:-1])
        is_here = recognised(elapsed_s, self.evidence_s(elapsed_s, keys, before, nodes))
        return np.where(is_here, sectors, OUT_OF_SET), nodes

    def aligned(self, times_s: Floats, keys: Floats) -> tuple[Ints, Ints]:
        """As `along`, for a drive known to be on this circuit, however short or slow."""
        sectors, nodes = np.zeros((2, len(keys)), int)
        for at in range(0, len(keys), _WINDOW):
            first, own = max(at - _OVERLAP, 0), slice(at, at + _WINDOW)
            wide = list(zip(times_s[first:], keys[first : own.stop + _OVERLAP], strict=False))
            onward, back = Follower(self), Follower(self, way=-1)
            odds = np.array([onward.odds(*step) for step in wide])
            odds *= np.array([back.odds(*step) for step in reversed(wide)])[::-1]
            odds = odds[at - first :][:_WINDOW]
            sectors[own], nodes[own] = self.summed(odds).argmax(axis=1), odds.argmax(axis=1)
        return np.where(self.is_strange(keys), OUT_OF_SET, sectors), nodes


class Follower:
    """A hidden Markov filter over node and pace. It starts anywhere, and again after a gap."""

    def __init__(self, sectors: Sectors, way: int = 1) -> None:
        self._sectors, self._way, self._time_s = sectors, way, np.nan
        self._prior = np.outer(_USUAL / _USUAL.sum(), np.ones(len(sectors.looks)))
        self._prior /= len(sectors.looks)
        self._belief, self._elapsed_s = self._prior, 0.0
        self._norms = np.square(sectors.looks).sum(axis=1)
        self._recognition, self._node = Recognition(), np.zeros((), int)
        self._is_located, self.surprise = False, 0.0
        """The sum of the views' negative log-likelihoods, but for a constant."""

    def sector(self, time_s: float, key: Floats) -> int:
        """None of them, as if out of set, until it is sure of the circuit and of the place."""
        if not np.isfinite(key).all():
            return OUT_OF_SET
        sectors, elapsed_s, before = self._sectors, time_s - self._time_s, self._node
        of_nodes = self.odds(time_s, key)
        odds, self._node = sectors.summed(of_nodes), np.asarray(of_nodes.argmax())
        if 0 < elapsed_s < MAX_GAP_S:
            evidence = sectors.evidence_s(np.asarray(elapsed_s), key, before, self._node)
            self._recognition.add(elapsed_s, float(evidence))
        self._is_located |= odds.max() > _SURE
        is_known = self._is_located and self._recognition.is_proven and not sectors.is_strange(key)
        return int(odds.argmax()) if is_known else OUT_OF_SET

    def odds(self, time_s: float, key: Floats) -> Floats:
        """Of each node."""
        sectors, elapsed_s = self._sectors, round(self._way * (time_s - self._time_s), 3)
        is_next, self._time_s = 0 < elapsed_s < MAX_GAP_S, time_s
        belief = self._moved(elapsed_s) if is_next else self._prior
        self._is_located &= is_next
        seen = key @ sectors.whitening
        misses = (self._norms - 2 * sectors.looks @ seen + seen @ seen) / len(seen)
        # A power law, as another line than the demonstrator's changes every view a little.
        belief = belief * (1 + misses) ** (
            -_EVIDENCE_PER_S * (elapsed_s if is_next else sectors.node_s)
        )
        self._belief = belief / (total := belief.sum())
        self.surprise -= np.log(total)
        return np.asarray(self._belief.sum(axis=0))

    def _moved(self, elapsed_s: float) -> Floats:
        if elapsed_s != self._elapsed_s:
            self._prepare(elapsed_s)
        belief = (self._changes @ self._belief).ravel()
        near, far = belief[self._from], belief[self._beyond]
        return near + self._share * (far - near) + _ELSEWHERE_PER_S * elapsed_s * self._prior

    def _prepare(self, elapsed_s: float) -> None:
        count, nodes = self._prior.shape
        whole, self._share = np.divmod(
            self._way * _PACES[:, None] * elapsed_s / self._sectors.node_s, 1
        )
        self._from, self._beyond = (
            (np.arange(nodes) - whole.astype(int) - more) % nodes
            + nodes * np.arange(count)[:, None]
            for more in (0, 1)
        )
        rates = _PACE_CHANGES_PER_S * (np.eye(count, k=1) + np.eye(count, k=-1))
        rates += _ANY_PACE_PER_S * _USUAL[:, None]
        self._changes = np.eye(count) + elapsed_s * (rates - np.diag(rates.sum(axis=0)))
        self._elapsed_s = elapsed_s
