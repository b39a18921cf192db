import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import drive_through

from l2r_planner.core.config import MemoryConfig
from l2r_planner.core.errors import RunError
from l2r_planner.memory.grid import LatentGrid
from l2r_planner.memory.memory import Memory
from l2r_planner.memory.returns import best_ahead, crash_returns, discounted_returns

numbers = st.lists(st.floats(-100, 100), min_size=1, max_size=30).map(np.array)


def brute_force(drives, query, cells, radius, count):
    """The paper's `neighbors`, with loops and no index: (distance, point) pairs."""
    latents = [latent for drive in drives for latent in drive]
    low, high = np.min(latents, axis=0), np.max(latents, axis=0)

    def cell(latent):
        shares = [(e - a) / ((b - a) or 1) for e, a, b in zip(latent, low, high, strict=True)]
        return np.array([min(max(math.floor(cells * s), 0), cells - 1) for s in shares[:2]])

    found, places = [], [(drive, step) for drive in drives for step in range(len(drive))]
    for point, (drive, step) in enumerate(places):
        if np.abs(cell(drive[step]) - cell(query[-1])).max() <= radius:
            pairs = [(drive[max(step - back, 0)], query[-1 - back]) for back in range(len(query))]
            found.append((sum(math.dist(*pair) for pair in pairs), point))
    return sorted(found)[:count]


@given(
    seed=st.integers(0, 10**6),
    size=st.integers(1, 4),
    history=st.integers(1, 4),
    cells=st.sampled_from([1, 4, 16, 100]),
    radius=st.integers(0, 3),
    count=st.integers(1, 40),
    spread=st.sampled_from([0.01, 0.5, 10]),
)
def test_retrieval_equals_brute_force(seed, size, history, cells, radius, count, spread):
    rng = np.random.default_rng(seed)
    drives = [rng.normal(size=(rng.integers(1, 40), size)) for _ in range(rng.integers(1, 6))]
    drives.append(drives[0])  # Exact ties.
    config = MemoryConfig(grid_cells=cells, history_steps=history)
    memory = Memory([drive_through(drive) for drive in drives], config)
    query = drives[0][-1] + spread * rng.normal(size=(history, size))
    for matches, reach in (
        (memory.neighbours(query, radius, count), radius),
        (memory.nearest(query, count), math.inf),
    ):
        expected = brute_force(drives, query, cells, reach, count)
        assert matches.points.tolist() == [point for _, point in expected]
        assert matches.distances == pytest.approx([distance for distance, _ in expected])


@given(numbers, st.floats(0.1, 0.99), st.floats(-50, 50))
def test_returns_are_discounted_sums(rewards, discount, final):
    expected = [
        sum(discount**ahead * reward for ahead, reward in enumerate([*rewards[step:], final]))
        for step in range(len(rewards))
    ]
    assert discounted_returns(rewards, discount, final) == pytest.approx(expected, abs=1e-9)


@given(numbers, st.integers(0, 40))
def test_look_ahead_is_the_best_of_the_next_steps(values, steps):
    expected = [values[step : step + steps + 1].max() for step in range(len(values))]
    assert best_ahead(values, steps).tolist() == expected


def test_the_last_frames_before_a_crash_are_unsafe():
    rewards = np.array([2.0, 2, 2, 2, -40])
    assert crash_returns(rewards, 0.5, 3).tolist() == [-7, -18, -40, -40, -40]
    assert crash_returns(rewards, 0.5, 9).tolist() == [-40] * 5


def test_a_time_limit_is_no_crash_and_look_ahead_stays_in_its_episode():
    line = np.linspace([0, 0], [1, 1], 50)
    memory = Memory([drive_through(line + 9, crash=True), drive_through(line)], MemoryConfig())
    assert memory.returns[50:] == pytest.approx(1 / (1 - memory.config.discount))
    assert memory.values[49] == -50


def test_the_grid_spans_the_latents_and_holds_mean_returns():
    grid = LatentGrid(np.array([[-3.0, 5], [-2.999, 5], [7, 5]]), 100)
    assert grid.coordinates(np.array([[2.0, 5], [-99, 5], [99, 5]])).tolist() == [
        [50, 0],
        [0, 0],
        [99, 0],
    ]
    values = grid.cell_values(np.array([1.0, 3, 10]))
    assert (values[0, 0], values[99, 0], np.isnan(values).sum()) == (2, 10, 9998)


def test_cell_values_can_stand_in_for_point_returns():
    drives = [drive_through([[0, 0]], crash=True), drive_through([[0, 0]])]
    memory = Memory(drives, MemoryConfig(value="cell"))
    assert memory.values == pytest.approx([memory.returns.mean()] * 2)


def test_an_empty_memory_is_refused():
    with pytest.raises(RunError, match="empty"):
        Memory([], MemoryConfig())
