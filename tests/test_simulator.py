import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from support import TRACK, outside_data, ring

from l2r_planner.benchmarks.arrival import compare_with_arrival
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.types import Action
from l2r_planner.evaluation.masks import iou
from l2r_planner.sim.camera import Camera, GroundPainter, Viewpoint
from l2r_planner.sim.env import ENV_ID
from l2r_planner.sim.renderer import Renderer
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track

RING = ring()
RENDERER = Renderer(RING)


def plan(number=0, phase=Phase.RACE):
    return Plan(phase=phase, track="", seed=0, number=number)


def test_gymnasiums_checker_has_no_complaint():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(ENV_ID, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize(("race", "ends"), [(False, (True, False)), (True, (False, True))])
def test_a_crash_terminates_training_and_a_race_goes_on(race, ends):
    env, faults = gym.make(ENV_ID, race=race, max_steps=200), 0
    env.reset(seed=1)
    while True:
        _, _, terminated, truncated, info = env.step(np.array([0.3, 0.5], np.float32))
        faults += info["fault"] is not None
        if terminated or truncated:
            break
    assert (terminated, truncated) == ends
    assert info["score"]["infractions"] == faults
    assert (faults > 1) is race


@given(st.floats(0, 600), st.floats(-9, 9), st.floats(-3, 3), st.floats(-0.02, 0.02))
def test_the_mask_is_what_a_ray_through_each_pixel_hits(station_m, left_m, turn, pitch):
    x, y, heading = RING.pose(station_m, left_m)
    rows, columns = np.mgrid[:384, :512] + 0.5
    down, right = (rows - 192) / 256, (columns - 256) / 256
    reach = 1.05 / (np.sin(pitch) + down * np.cos(pitch) + 1e-12)
    ground = 2.1 + reach * (np.cos(pitch) - down * np.sin(pitch)) - 1j * reach * right
    radius = np.abs(complex(x, y) + ground * np.exp(1j * (heading + turn)))
    expected = (np.abs(radius - 100) < 6) & (reach > 0) & (rows < 307)
    wrong = RENDERER.mask(Viewpoint(x, y, heading + turn, pitch)) != expected
    assert (np.abs(np.abs(radius[wrong] - 100) - 6) < 0.02).all()


def test_masks_match_those_of_the_arrival_simulator():
    found = compare_with_arrival(outside_data("arrival/thruxton-laps.tar.xz"), frames=600)
    assert found["road_iou"] >= 0.97
    assert found["off_road_iou"] >= 0.90


def test_no_band_of_brightness_finds_the_road():
    simulator, greys, masks = Simulator(load_track(TRACK)), [], []
    for number in range(30):
        simulator.reset(plan(number))
        greys.append(simulator.observe().frame[::4, ::4].mean(axis=2))
        masks.append(simulator.true_mask()[::4, ::4])
    grey, road, levels = np.array(greys), np.array(masks), range(0, 260, 15)
    assert max(iou((low <= grey) & (grey < high), road) for low in levels for high in levels) < 0.6


def test_odometry_has_the_reference_errors():
    simulator, scales, biases = Simulator(RING), [], []
    for number in range(60):
        simulator.reset(plan(number))
        simulator.car.forward_mps, seen = 10.0, []
        for _ in range(10):
            simulator.step(Action(0, 0))
            speed, yaw_rate = simulator.odometry
            seen.append((speed / simulator.car.forward_mps, yaw_rate))
        scale, bias = np.mean(seen, axis=0)
        scales.append(scale)
        biases.append(abs(bias))
    assert np.std(scales) == pytest.approx(0.01, rel=0.25)
    assert np.mean(biases) == pytest.approx(0.002, rel=0.15)


def test_an_action_is_clipped_and_nan_is_refused():
    simulator = Simulator(RING)
    simulator.reset(plan())
    assert simulator.step(Action(-7, 3)).action == (-1, 1)
    with pytest.raises(ValueError, match="not finite"):
        simulator.step(Action(float("nan"), 0))


@given(
    st.integers(16, 200),
    st.floats(20, 150),
    st.floats(0.5, 25),
    st.floats(-3, 3),
    st.floats(0, 1.57),
)
def test_any_camera_paints_the_ground_that_its_pixels_see(rows, fov_deg, height_m, yaw, pitch):
    camera = Camera(96, rows, fov_deg, 1.0, 0.4, height_m, yaw, pitch, bonnet=1)
    view, square = Viewpoint(3, -2, 0.5, 0, camera), np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]])
    painted = GroundPainter([[square * 12.0]]).paint(view)
    row, column = np.indices(painted.shape)
    x, y, w = np.tensordot(view.ground_from_pixel(), [column, row, 1 + 0 * row], 1)
    outside_m = np.maximum(abs(x / w), abs(y / w)) - 12
    assert (painted == (outside_m < 0))[abs(outside_m) > 0.01].all()


def test_a_varied_look_changes_the_picture_and_not_the_road():
    simulator, frames = Simulator(ring()), []
    for varied in (False, True):
        simulator.reset(Plan(phase=Phase.RACE, track="", seed=4, varied=varied))
        view = Viewpoint(simulator.car.x_m, simulator.car.y_m, simulator.car.yaw_rad)
        frames.append((simulator._renderer.frame(view), simulator._renderer.mask(view)))
    assert np.abs(frames[0][0].astype(int) - frames[1][0]).mean() > 10
    assert (frames[0][1] == frames[1][1]).all()
