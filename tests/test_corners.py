"""The report's corners: the same in every report of a circuit, and timed only when that is fair."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TRACK

from l2r_planner.core.scale import Scale
from l2r_planner.report.corners import Course, Trace, sections
from l2r_planner.report.lap_map import lap_map
from l2r_planner.sim import limit
from l2r_planner.sim.circuit import chord_lengths
from l2r_planner.sim.tracks import load_track

CIRCUIT = load_track(TRACK)
LINE = limit.minimum_curvature_line(CIRCUIT)
LIMITS = limit.speed_profile(LINE)
LAP = len(LINE)


def driven(speeds, faults=(), second_race=None):
    """The corners of a drive with these speeds at the nodes of the limit's line."""
    nodes = np.arange(len(speeds))
    spans_s = chord_lengths(LINE)[nodes % LAP] / speeds
    spots = np.column_stack([LINE[nodes % LAP], nodes * CIRCUIT.length_m / LAP])
    races, failed = (nodes >= (second_race or np.inf)).astype(int), np.isin(nodes, faults)
    lasts = failed | (np.diff(races, append=races[-1]) > 0)
    trace = Trace(np.cumsum(spans_s) - spans_s, speeds, 0 * speeds, spots, lasts, failed, races)
    return lap_map(trace, TRACK, 9.81, Scale())["corners"]


@cache
def at_the_limit():
    return driven(np.tile(LIMITS, 2))


def test_each_race_has_its_own_losses_and_they_add_up_to_the_laps():
    rows = driven(np.append(np.tile(LIMITS, 3), np.tile(0.8 * LIMITS, 3)), second_race=3 * LAP)
    lap_s = (chord_lengths(LINE) / LIMITS).sum()
    for race, lost_s in ((0, 0), (1, lap_s / 0.8 - lap_s)):
        assert sum(row["races"][race]["lost"] for row in rows) == pytest.approx(lost_s, abs=0.1)
    assert max(row["length"] for row in rows if not row["straight"]) < CIRCUIT.length_m / 6


def test_a_corner_with_a_crash_keeps_its_row_and_every_corner_its_number():
    whole = at_the_limit()
    at = next(at for at, row in enumerate(whole) if row["number"] == 3)
    node = whole[at]["races"][0]["step"] % LAP
    rows = driven(LIMITS[: node + 1], faults=[node])
    for key in ("number", "extent", "limit"):
        np.testing.assert_array_equal([row[key] for row in rows], [row[key] for row in whole])
    assert rows[at]["races"] == {0: {"passes": 0, "faults": 1, "step": node}}
    assert sum(race["faults"] for row in rows for race in row["races"].values()) == 1
    assert rows[at + 2]["races"] == {}


def test_a_pass_that_still_gains_speed_from_rest_is_not_timed():
    gaining = np.sqrt(0.25 + 2 * 0.5 * 1.5 * np.arange(2 * LAP))  # At 0.5 m/s^2, for many seconds.
    rows = driven(np.minimum(gaining, np.tile(LIMITS, 2)))
    passes = [row["races"][0]["passes"] for row in rows]
    assert sum(passes) < sum(row["races"][0]["passes"] for row in at_the_limit())
    reached_m = np.argmax(gaining[:LAP] > LIMITS) * CIRCUIT.length_m / LAP
    early = [n for row, n in zip(rows, passes, strict=True) if row["extent"][0] < reached_m]
    assert set(early) == {1}


@given(st.lists(st.tuples(st.integers(-20, 20), st.integers(5, 150)), min_size=2, max_size=12))
def test_sections_follow_on_and_cover_a_lap_once(pieces):
    bends = np.concatenate([np.full(nodes, bend / 500) for bend, nodes in pieces])
    bends, stations_m = np.append(bends, bends[0]), 2.0 * np.arange(len(bends) + 1)
    limits = np.sqrt(9.81 / (np.abs(bends) + 0.002))
    found = sections(Course(stations_m, bends, limits, np.cumsum(2 / limits), stations_m[-1]))
    assert [each.last for each in found[:-1]] == [each.first for each in found[1:]]
    assert not found or found[-1].last - found[0].first == len(bends) - 1
    assert all(each.first <= each.apex <= each.last for each in found if each.apex is not None)
