"""The data of the paper's six figures, from a run."""

from typing import Any

import numpy as np

from l2r_planner.core.plan import Phase
from l2r_planner.core.types import Ints
from l2r_planner.learning.agent import Mind
from l2r_planner.report.album import Album, Point
from l2r_planner.report.atlas import Atlas, atlas
from l2r_planner.report.glimpses import frames_of
from l2r_planner.report.sheets import Tiler, frame_sheet
from l2r_planner.store.run import Run

RANKS = (1, 10, 100)
_QUERY_STEERS = (97, 50, 3)  # Percentiles: a left bend, a straight and a right bend.
_SAME_MOMENT_STEPS, _RANKED = 30, 12
_CELLS, _GRID = (10, 14), 40
_STRETCH_STEPS, _WINDOWS = 100, 24
_LATER = (Phase.EXPLORE, Phase.RACE, Phase.PRACTICE)


def figures(run: Run, mind: Mind, album: Album, tiler: Tiler) -> dict[str, Any]:
    networks, outlines = mind.generation.networks(), run.outlines()
    told: dict[str, Any] = {
        "losses": {"unet": networks.unet_losses, "vae": networks.vae_losses.T},
        "success": _success(outlines),
    }
    if (points := atlas(mind)) is None:
        return told
    phases = np.array([phase for phase, _, _ in outlines])[points.episodes]
    queries = _queries(points, ~np.isin(phases, [Phase.RACE, Phase.PRACTICE]))
    around = [_around(points, query) for query in queries]
    rows = [
        [query, *order[[min(r, len(order)) - 1 for r in RANKS]]]
        for query, order in zip(queries, around, strict=True)
    ]
    frames = frames_of(run, {_point(points, at) for row in rows for at in row})

    def card(at: int, query: int) -> dict[str, Any]:
        point = _point(points, at)
        return point._asdict() | {
            "mask": album.number(point),
            "frame": list(frames).index(point) if point in frames else None,
            "steer": points.steers[at],
            "value": points.values[at],
            "distance": points.distances(query)[at],
        }

    nearest = around[0][:_RANKED]
    low, high = np.percentile(points.plane, [0.2, 99.8], axis=0)
    shares = ((points.plane - low) / np.maximum(high - low, 1e-9)).clip(0, 0.9999)
    usual = np.percentile(points.values, [2, 98])
    return told | {
        "points": len(points.values),
        "valueName": points.value_name,
        "valueRange": usual if np.ptp(usual) else [points.values.min(), points.values.max()],
        "axes": points.axes,
        "neighbours": [[card(at, row[0]) for at in row] for row in rows],
        "ranks": [min(rank, len(around[0])) for rank in RANKS],
        "frames": frame_sheet([tiler.frame(each) for each in frames.values()], 80)
        if frames
        else None,
        "ranked": [
            card(at, queries[0])
            for at in (queries[0], *nearest[np.argsort(-points.values[nearest])])
        ],
        "cells": {"size": _CELLS, "masks": _cells(points, shares, album)},
        "population": [
            np.histogram2d(part[:, 0], part[:, 1], _GRID, ((0, 1), (0, 1)))[0].astype(int)
            for part in (shares[~np.isin(phases, _LATER)], shares)
        ],
    }


def _point(points: Atlas, at: int) -> Point:
    return Point(int(points.episodes[at]), int(points.steps[at]), bool(points.mirrored[at]))


def _queries(points: Atlas, preferred: np.ndarray) -> list[int]:
    among = np.flatnonzero(~points.mirrored & (preferred | ~preferred.any()))
    order = among[np.argsort(points.steers[among], kind="stable")]
    return [int(order[len(order) * share // 100]) for share in _QUERY_STEERS]


def _around(points: Atlas, query: int) -> Ints:
    """Nearest first. The moments just before and after the query would say nothing."""
    near = np.abs(points.steps - points.steps[query]) < _SAME_MOMENT_STEPS
    is_same = near & (points.episodes == points.episodes[query])
    order = np.argsort(points.distances(query), kind="stable")
    return order if is_same.all() else order[~is_same[order]]


def _cells(points: Atlas, shares: np.ndarray, album: Album) -> list[list[Any]]:
    """In each, the point nearest to its middle, and the mean value of all."""
    places = shares * _CELLS
    cells, off = places.astype(int), np.abs(places % 1 - 0.5).sum(axis=1)
    found = []
    for cell in np.unique(cells, axis=0):
        inside = np.flatnonzero((cells == cell).all(axis=1))
        number = album.number(_point(points, int(inside[off[inside].argmin()])))
        found.append([*cell, number, points.values[inside].mean()])
    return found


def _success(outlines: list[tuple[Phase, int, bool]]) -> list[dict[str, Any]]:
    """The share of stretches without a fault, in equal windows of steps within each phase."""
    window = max(sum(steps for _, steps, _ in outlines) // _WINDOWS, 1)
    found: list[dict[str, Any]] = []
    total = 0
    for phase, steps, failed in outlines:
        if not found or found[-1]["phase"] != phase or found[-1]["steps"] >= window:
            found.append({"phase": phase, "steps": 0, "stretches": 0, "faults": 0})
        total += steps
        for name, more in (
            ("steps", steps),
            ("stretches", -(-steps // _STRETCH_STEPS)),
            ("faults", failed),
        ):
            found[-1][name] += more
        found[-1]["end"] = total
    return found
