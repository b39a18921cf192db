"""What the racing VAE and its reader train on: remembered views, and views imagined from memory.

A car that drives well is never askew in a hairpin, and no few circuits have every width. So
remembered roads are also bent, widened and looked at from anywhere on them.
"""

from typing import NamedTuple

import numpy as np

from l2r_planner.core.config import Config, ViewConfig
from l2r_planner.core.road import NODE_M, SEEN_NODES
from l2r_planner.core.types import Floats, Ints, Mask, Points
from l2r_planner.learning.hindsight import Hindsight
from l2r_planner.memory.views import SAFE_NODE
from l2r_planner.perception import outline
from l2r_planner.perception.horizon import COLUMNS, ROWS, ROWS_PX, focal_px
from l2r_planner.perception.outline_vae import Lessons

_MOVES = np.array([0.6, 0.025, 1.3])  # Standard deviations for `outline.seen_from`.
_TILT_PX, _TILTED_SHARE = 6.0, 0.35
_BEHIND, _AHEAD = 3, 56  # Nodes of an imagined road.
_LEAST_NODES = 60  # Of a road to imagine from.
_SIZE_RANGE, _BEND_RANGE, _WIDTH_RANGE = (0.55, 1.2), (0.85, 1.5), (0.65, 1.55)
_YAW_SD_RAD, _ASKEW_SD_RAD, _ASKEW_SHARE = 0.08, 0.35, 0.3
_PITCH_SD_PX, _JITTER_PX, _JITTER_SHARE = 1.0, 0.8, 0.012
_IMAGINED_SHARE, _CHUNK = 0.6, 500


class Examples(NamedTuple):
    """Outlines, and for each what `Hindsight` holds."""

    outlines: Floats
    middle: Points
    half_width_m: Floats
    safe_mps: Floats

    def rows(self, chosen: Ints) -> "Examples":
        return Examples._make(part[chosen] for part in self)


def draw_lessons(
    real: Examples, imagined: Examples | None, config: Config, rng: np.random.Generator
) -> Lessons:
    """One epoch: examples as they would have looked from a little aside, half of them mirrored."""
    count = config.vae.images
    dreamt = round(_IMAGINED_SHARE * count) if imagined else 0
    picks = [
        source.rows(rng.integers(len(source.outlines), size=size))
        for source, size in ((real, count - dreamt), (imagined or real, dreamt))
    ]
    outlines, middle, half_m, safe_mps = _joined(picks).rows(rng.permutation(count))
    moves = rng.normal(size=(count, 3)) * _MOVES
    moves[:, 2] += rng.uniform(-_TILT_PX, _TILT_PX, count) * (rng.random(count) < _TILTED_SHARE)
    moves[:, 2] *= config.view.sway
    outlines = outline.seen_from(outlines, config.view, moves.astype(np.float32))
    middle = (middle * np.exp(1j * moves[:, 1:2]) + 1j * moves[:, :1]).astype(np.complex64)
    if config.memory.mirror:
        outlines[::2], middle[::2] = outline.mirrored(outlines[::2]), middle[::2].conj()
    pairs = middle.view(np.float32).reshape(count, -1, 2)
    return Lessons(outline.features(outlines), pairs, half_m, safe_mps)


def _joined(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def imagine(
    hindsights: list[Hindsight], count: int, view: ViewConfig, rng: np.random.Generator
) -> Examples | None:
    """`count` examples or None if no surveyed road is long enough."""
    roads = [(seen, seen.survey) for seen in hindsights if seen.survey]
    roads = [(seen, survey) for seen, survey in roads if len(survey.road.middle) > _LEAST_NODES]
    if not roads or not count:
        return None
    turns, half_m, safe_mps, starts = [], [], [], []
    for seen, survey in roads:
        turns.append(np.diff(survey.road.headings, prepend=0, append=0))
        turns[-1][[0, -1]] = 0
        half_m.append(survey.road.half_width_m)
        safe_mps.append(
            np.interp(survey.nodes_m, np.maximum.accumulate(survey.station_m), seen.safe_mps)
        )
        nodes = np.arange(len(half_m[-1]))
        bends = np.convolve(turns[-1] ** 2, np.ones(SAFE_NODE + 1), "same")
        usable = (nodes > 2 * _BEHIND) & (nodes < len(nodes) - SEEN_NODES / _SIZE_RANGE[0])
        starts.append(usable * (0.02 + np.roll(bends, -1)))
    odds, table = (
        np.concatenate(starts),
        [np.concatenate(each) for each in (turns, half_m, safe_mps)],
    )
    table[0] = np.cumsum(table[0])
    firsts = rng.choice(len(odds), count, p=odds / odds.sum()) + rng.random(count)
    chunks = np.array_split(firsts, count // _CHUNK + 1)
    return _joined([_imagined(chunk, table, view, rng) for chunk in chunks])


def _imagined(
    firsts: Floats, table: list[Floats], view: ViewConfig, rng: np.random.Generator
) -> Examples:
    count, known = len(firsts), np.arange(len(table[0]))
    size, bend, widen = (
        np.exp(rng.uniform(np.log(low), np.log(high), (count, 1)))
        for low, high in (_SIZE_RANGE, _BEND_RANGE, _WIDTH_RANGE)
    )
    nodes = firsts[:, None] + np.arange(-_BEHIND, _AHEAD) / size
    headings = bend * np.interp(nodes, known, table[0])
    askew = np.where(rng.random((count, 1)) < _ASKEW_SHARE, _ASKEW_SD_RAD, _YAW_SD_RAD)
    yaw = headings[:, _BEHIND - 1 : _BEHIND + 1].mean(axis=1, keepdims=True)
    chords = NODE_M * np.exp(1j * (headings - yaw - askew * rng.normal(size=(count, 1))))
    middle = np.cumsum(chords, axis=1) - chords
    along = chords + np.hstack([chords[:, :1], chords[:, :-1]])
    normals = 1j * along / np.abs(along)

    half_m = np.interp(nodes, known, table[1])
    bends = np.abs(np.diff(headings[:, :SEEN_NODES])).max(axis=1, keepdims=True) / NODE_M
    half_m *= np.minimum(widen, 1.05 / (bends * half_m.max(axis=1, keepdims=True) + 1e-3))
    here = slice(_BEHIND, _BEHIND + 1)
    aside_m = np.sin(rng.uniform(-1.3, 1.3, (count, 1))) * half_m[:, here] * 0.9
    middle -= middle[:, here] + aside_m * normals[:, here]

    border = np.hstack([middle + half_m * normals, (middle - half_m * normals)[:, ::-1]])
    outlines = np.array([outline.trace(mask) for mask in _masks(border, view, rng)])
    jitter_px = (_JITTER_PX + _JITTER_SHARE * np.abs(outlines)) * rng.laplace(size=outlines.shape)
    outlines += (np.abs(outlines) < outline.BORDER_PX) * jitter_px * rng.random((count, 1, 1))
    seen = slice(_BEHIND, _BEHIND + SEEN_NODES)
    safe_mps = np.interp(firsts, known, table[2]) * np.sqrt(size / bend)[:, 0]
    return Examples(
        outlines.clip(-outline.BORDER_PX, outline.BORDER_PX),
        middle[:, seen].astype(np.complex64),
        half_m[:, seen].astype(np.float32),
        safe_mps.astype(np.float32),
    )


def _masks(borders: Points, view: ViewConfig, rng: np.random.Generator) -> Mask:
    """Each row of a mask sees a line across the ground, and changes where a border crosses it."""
    count, focal = len(borders), focal_px(view)
    below_px = ROWS_PX + _PITCH_SD_PX * view.sway * rng.normal(size=(count, 1))
    sight_px = rng.uniform(0.8, 2.5, (count, 1))  # A U-Net loses the farthest road.
    sight_px = np.maximum(sight_px, focal * view.height_m / view.sight_m)
    ahead_m = np.where(below_px > sight_px, focal * view.height_m / below_px, 1e9)
    ends = np.hstack([borders, borders[:, :1]]) - view.ahead_m
    beyond = ends.real[:, None].astype(np.float32) > ahead_m[..., None].astype(np.float32)
    example, row, side = np.nonzero(beyond[..., 1:] != beyond[..., :-1])
    start, end, at_m = ends[example, side], ends[example, side + 1], ahead_m[example, row]
    left_m = start.imag + (at_m - start.real) / (end - start).real * (end - start).imag
    column = np.clip(np.rint(COLUMNS / 2 - focal * left_m / at_m), 0, COLUMNS).astype(int)
    changes = np.zeros((count, ROWS, COLUMNS + 1), bool)
    np.logical_xor.at(changes, (example, row, column), True)
    return np.logical_xor.accumulate(changes, axis=2)[..., :COLUMNS]
