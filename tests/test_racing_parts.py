"""The racing planner's geometry, models and memories, one at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from l2r_planner.core.config import PRESETS
from l2r_planner.core.episode import Recorder
from l2r_planner.core.plan import Merit, Outcome, Phase, Plan
from l2r_planner.core.road import NODE_M, SEEN_NODES, Reading, Road, walk
from l2r_planner.core.types import STEP_S, Action, Odometry
from l2r_planner.learning.hindsight import Hindsight, look_back
from l2r_planner.learning.lessons import imagine
from l2r_planner.learning.mapping import close_lap, map_places
from l2r_planner.learning.survey import Survey, dead_reckon
from l2r_planner.memory.car_model import CarModel, fit_car
from l2r_planner.memory.places import Fix
from l2r_planner.perception import horizon, outline
from l2r_planner.perception.view import frame_mask, view_image, view_mask
from l2r_planner.planning.chassis import Chassis
from l2r_planner.planning.layout_check import LayoutCheck
from l2r_planner.planning.line import Start, braking_speeds, racing_line
from l2r_planner.planning.outlook import onward
from l2r_planner.planning.prior import Wanderer
from l2r_planner.sim import car as true_car
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.episodes import read_episode, write_episode

CONFIG = PRESETS["racing"]
VIEW = CONFIG.view
seeds = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def wandering():
    """The prior's episodes on true masks, and where the car really was."""
    simulator, episodes, truths = Simulator(load_track("generated:2")), [], []
    for number in range(4):
        simulator.reset(Plan(phase=Phase.UNSAFE, track="", seed=0, number=number, max_steps=400))
        wanderer, recorder = Wanderer(np.random.default_rng(number)), Recorder("unsafe", episodes)
        truths.append([])
        while len(episodes) == number:
            car, odometry = simulator.car, simulator.odometry
            truths[-1].append((complex(car.x_m, car.y_m), car.yaw_rad, simulator.referee.station_m))
            mask = view_mask(simulator.true_mask(), VIEW)
            action = wanderer.act(outline.cues(outline.trace(mask), VIEW), odometry.speed_mps)
            recorder.add(mask, odometry, simulator.step(action), None)
    return simulator.circuit, episodes, truths


@pytest.fixture(scope="module")
def car(wandering):
    return fit_car(wandering[1], CarModel(true_car.WHEELBASE_M))


@pytest.fixture(scope="module")
def hindsights(wandering, car):
    return [
        look_back(each, np.array([outline.trace(mask) for mask in each.masks()]), car, CONFIG)
        for each in wandering[1]
    ]


def straight_mask(left_m, half_m):
    ahead = np.maximum(horizon.ROWS_PX, 1e-9)[:, None] / VIEW.height_m
    sideways_px = horizon.COLUMNS / 2 - np.arange(horizon.COLUMNS) - 0.5
    return np.abs(sideways_px - left_m * ahead) < half_m * ahead


def winding_road(seed, nodes, most_bend=0.03):
    turns = np.repeat(np.random.default_rng(seed).uniform(-1, 1, nodes // 8 + 1), 8)[: nodes - 1]
    return Road(walk(0j, np.cumsum(turns) * most_bend * NODE_M), np.full(nodes, 6.0))


def lap_of(track, laps, start_m=0.0, scale=1.0):
    circuit = load_track(track)
    along_m = start_m + np.arange(0, laps * circuit.length_m, NODE_M * scale)
    places_m = np.arange(len(circuit)) * circuit.spacing_m
    middle, half_m = (
        np.interp(along_m, places_m, each, period=circuit.length_m)
        for each in (circuit.centre @ [1, 1j], circuit.left_m)
    )
    return Road(middle / scale, half_m), circuit.length_m


@given(st.floats(-3, 3), st.floats(3.5, 8))
def test_an_outline_gives_the_edges_in_metres_and_ignores_another_road(left_m, half_m):
    mask = straight_mask(left_m, half_m)
    mask[10:12, :20] = True
    edges = outline.trace(mask)
    points = outline.ground_points(edges[None], VIEW, np.zeros(1), slice(11, 20))[0]
    assert points.imag == pytest.approx(np.tile([half_m, -half_m], (9, 1)) + left_m, abs=0.16)
    np.testing.assert_array_equal(outline.trace(mask[:, ::-1]), outline.mirrored(edges))


@given(st.floats(-1.5, 1.5), st.floats(3.5, 8))
def test_a_view_from_aside_is_what_the_camera_would_have_seen(left_m, half_m):
    centred = outline.trace(straight_mask(0, half_m))[None]
    moved = outline.seen_from(centred, VIEW, np.array([[left_m, 0, 0]]))[0]
    assert moved[9:20] == pytest.approx(outline.trace(straight_mask(left_m, half_m))[9:20], abs=1)


@given(st.integers(1, 900), st.integers(1, 1500))
def test_a_frame_of_any_size_gives_the_same_shapes(rows, columns):
    assert view_image(np.zeros((rows, columns, 3), np.uint8), VIEW).shape == (32, 128, 3)
    mask = view_mask(np.ones((rows, columns), bool), VIEW)
    assert mask.shape == (32, 512)
    assert frame_mask(mask, VIEW, rows, columns).shape == (rows, columns)


def test_the_fit_finds_the_car_from_odometry_alone(car):
    assert car.grip_mps2 == pytest.approx(true_car.GRIP_MPS2, rel=0.05)
    assert car.lock_rad == pytest.approx(true_car.MAX_STEER_RAD, rel=0.05)
    assert car.motor_mps2 == pytest.approx(true_car.MAX_ACCEL_MPS2, rel=0.05)


def test_a_car_whose_rear_lets_go_first_is_planned_for_by_its_rear():
    assert CarModel(3, grip_mps2=10, rear_grip=0.8).usable_grip_mps2 == 8
    assert CarModel(3, grip_mps2=10, rear_grip=1.2).usable_grip_mps2 == 10


def test_uneven_and_late_steps_are_reckoned_at_their_real_times(tmp_path):
    rng, car, recorder = np.random.default_rng(0), true_car.Car(forward_mps=8), Recorder("race")
    places, last = [], Action(0, 0)
    for step in range(200):
        action = Action(0.3 * np.sin(step / 7), 0.2 * np.sin(step / 3) + 0.05)
        span_s, late_s = rng.uniform(0.1, 0.2), rng.uniform(0.01, 0.08)
        told = {"reward": 0, "fault": None, "done": step == 199, "lap": 0, "segments": 0}
        outcome = Outcome(action=action, span_s=span_s, late_s=late_s, **told)
        recorder.add(np.zeros((1, 8), bool), (car.forward_mps, car.yaw_rate_rps), outcome, None)
        places.append(complex(car.x_m, car.y_m))
        car.advance(last, late_s)
        car.advance(last := action, span_s - late_s)
    write_episode(tmp_path / "episode.npz", recorder.episodes[0])
    episode = read_episode(tmp_path / "episode.npz")
    model = fit_car([episode], CarModel(true_car.WHEELBASE_M))
    assert model.motor_mps2 == pytest.approx(true_car.MAX_ACCEL_MPS2, rel=0.1)
    reckoned, _ = dead_reckon(episode.odometry, model.sideways_mps(episode), episode.spans_s)
    assert np.abs(reckoned - places).max() < 1.5


def test_hindsight_finds_the_road_that_followed_each_view(wandering, hindsights):
    circuit, episodes, truths = wandering
    misses_m = []
    for episode, seen, truth in zip(episodes, hindsights, truths, strict=True):
        for step in np.flatnonzero(np.isfinite(seen.half_width_m[:, 10]))[::5]:
            place, yaw_rad, station_m = truth[step]
            point = place + seen.middle[step, 10] * np.exp(1j * yaw_rad)
            misses_m += [*circuit.locate(np.array([[point.real, point.imag]]), station_m + 40)[1]]
        assert (seen.survived_mps[-1] == 0) == (episode.ending == "crash")
    assert len(misses_m) > 100
    assert np.percentile(np.abs(misses_m), 95) < 0.7


def test_an_imagined_outline_lies_on_its_imagined_road(hindsights):
    examples = imagine(hindsights, 200, VIEW, np.random.default_rng(0))
    points = outline.ground_points(examples.outlines, VIEW, np.zeros(200), slice(22, None))
    misses_m = []
    for edges, middle, half_m in zip(points, *examples[1:3], strict=True):
        fine = np.interp(np.linspace(0, 12, 200), np.arange(len(middle)), middle)
        apart_m = np.abs(edges[np.isfinite(edges)][:, None] - fine).min(axis=1)
        misses_m += [*np.abs(apart_m - half_m[2])]
    assert np.median(misses_m) < 0.25


@pytest.mark.parametrize(("grip", "delay"), [(1.0, 0), (0.8, 0), (1.0, 1), (0.68, 2)])
def test_the_chassis_learns_the_days_grip_and_delay(car, grip, delay):
    chassis, body = Chassis(car), true_car.Car(grip_mps2=grip * true_car.GRIP_MPS2)
    under_way = [Action(0, -1)] * delay
    assert chassis.grip <= grip
    for step in range(120):
        action = Action(0.15 * np.sin(step / 4), -0.7 if 80 < step < 90 else 0.6)
        chassis.commanded(action)
        under_way.append(action)
        body.advance(under_way.pop(0), STEP_S)
        chassis.observe(STEP_S, Odometry(body.forward_mps, body.yaw_rate_rps))
    assert chassis.grip == pytest.approx(grip, abs=0.051)
    assert chassis.delay_s == chassis.proven_delay_s == delay * STEP_S


@given(seeds)
def test_the_line_keeps_to_the_road_and_bends_less_than_its_middle(seed):
    road, room_m = winding_road(seed, 40), np.full(40, 4.0)
    start = Start(0, road.headings[0], 0, 0)
    line = racing_line(road, room_m, start, 0 * room_m, np.ones(40), rounds=3)
    assert np.abs(line.offsets_m[:-3]).max() < 4.4  # Bounds give a little, most at the free end.
    assert (line.bends**2).sum() <= ((np.diff(road.headings) / NODE_M) ** 2).sum()


@given(seeds, st.floats(3, 12))
def test_planned_speeds_never_ask_for_more_than_the_grip(seed, grip):
    bends, ones = np.diff(winding_road(seed, 42, 0.06).headings) / NODE_M, np.ones(40)
    speeds = braking_speeds(bends, NODE_M * ones, grip * ones, 60 * ones, 0.0)
    assert (speeds**2 * np.abs(bends)).max() <= grip * (1 + 1e-9)
    assert (-np.diff(speeds**2) / (2 * NODE_M)).max() <= grip * (1 + 1e-9)
    assert speeds.min() == pytest.approx(min(np.sqrt(grip / np.abs(bends).max()), 60))


@given(st.floats(12, 100), st.floats(0.3, 3.7))
def test_carrying_a_bend_along_step_after_step_does_not_cut_it(radius_m, stride_m):
    road = Road(radius_m * np.exp(1j * np.arange(28) * NODE_M / radius_m), np.ones(28))
    for step in range(1, 11):
        road, _ = onward(road, radius_m * np.exp(1j * step * stride_m / radius_m), 28)
    assert np.abs(road.middle[1:6]) == pytest.approx(radius_m, abs=0.1)


@pytest.fixture(scope="module")
def place():
    return close_lap(lap_of("generated:1", 1.4)[0])


def test_a_lap_is_closed_only_once_the_road_repeats(place):
    road, length_m = lap_of("generated:1", 1.02)
    assert close_lap(road) is None
    assert place.length_m == pytest.approx(length_m, abs=NODE_M)
    assert abs(place.turns_rad.sum()) == pytest.approx(2 * np.pi)


@given(st.floats(0, 5000), st.floats(0.98, 1.02), st.floats(-3, 3))
def test_a_stretch_is_found_from_any_start_with_any_odometer(place, start_m, scale, yaw_rad):
    road, length_m = lap_of("generated:1", 0.6, start_m, scale)
    fix = place.find(road.headings[:250] + yaw_rad, road.half_width_m[:250])
    if fix:
        true_m = start_m + 250 * NODE_M * scale - 30 * NODE_M  # A place starts 30 nodes in.
        assert abs((fix.station_m - true_m + 50) % length_m - 50) < 12
    else:
        assert np.abs(np.diff(road.headings[:250])).sum() < 4


@given(st.integers(2, 40), st.floats(0, 5000), st.integers(90, 250))
def test_a_stretch_of_another_circuit_is_not_found(place, other, start_m, nodes):
    road, _ = lap_of(f"generated:{other}", 0.7, start_m)
    assert place.find(road.headings[:nodes], road.half_width_m[:nodes]) is None


def test_only_like_drives_are_compared_and_chance_is_allowed_for():
    def merit(worth, circuit=7, phase=Phase.RACE):
        return Merit(worth=worth, phase=phase, circuit=circuit)

    assert merit(29).falls_short_of(merit(30))
    assert not merit(29.7).falls_short_of(merit(30))
    assert not merit(20, circuit=8).falls_short_of(merit(30))
    assert not merit(20, phase=Phase.PRACTICE).falls_short_of(merit(30))
    assert merit(0.7, None).falls_short_of(merit(0.8, None))


def changed_road(road, kind, node):
    """With a chicane or a narrow stretch of 80 m from `node`, or with a bend moved 32 m."""
    headings, half_m = road.headings, road.half_width_m.copy()
    if kind == "chicane":
        headings[node : node + 20] += 0.4 * np.sin(np.linspace(0, 2 * np.pi, 20))
    if kind == "narrow":
        half_m[node : node + 20] *= 0.55
    if kind == "moved":
        headings[node:-8] = headings[node + 8 :]
    return Road(walk(0j, headings), half_m)


@given(st.sampled_from(["same", "chicane", "narrow"]), st.integers(0, 800), st.integers(30, 140))
def test_only_road_that_was_passed_and_found_the_same_is_checked(place, kind, first, node):
    station_m, check = first * NODE_M, LayoutCheck(place)
    trail = changed_road(place.road(station_m, 201), kind, node)
    assert not check.is_checked(station_m)
    drifted = trail.headings + np.linspace(1, 1.2, 200)
    check.compare_trail(Fix(station_m + 200 * NODE_M, 1.0), drifted, trail.half_width_m[:-1])
    assert check.is_checked(station_m + (node - 25) * NODE_M) == (kind == "same")
    assert not check.is_checked(station_m + 190 * NODE_M)


@pytest.mark.parametrize(("slip_m", "is_checked"), [(4, True), (-18, False)])
def test_distances_that_stop_fitting_undo_every_check(place, slip_m, is_checked):
    check, trail = LayoutCheck(place), place.road(0.0, 201)
    check.compare_trail(Fix(200 * NODE_M, 1.0), trail.headings, trail.half_width_m[:-1])
    check.compare_distance(slip_m)
    assert check.is_checked(300) == is_checked


@pytest.mark.parametrize("kind", ["same", "chicane", "narrow"])
def test_a_change_that_was_seen_is_expected_on_the_next_lap(place, kind):
    station_m, check = 2000.0, LayoutCheck(place)
    road = place.road(station_m, 60)
    seen = Road(*(part[:SEEN_NODES] for part in changed_road(road, kind, 4)))
    check.compare_view(station_m, road, Reading(seen, np.full(SEEN_NODES, 0.3)))
    assert check.is_changed(station_m + place.length_m - 150) == (kind != "same")
    assert not check.is_changed(station_m + 100)


def drive_of(place, kind, first):
    """Two laps without a fault, as hindsight has them."""
    lap = changed_road(place.road(0.0, len(place) + 1), kind, 500)
    turns = np.diff(lap.headings, append=lap.headings[0] + place.turns_rad.sum())
    nodes = (first + np.arange(2 * len(place))) % len(place)
    road = Road(walk(0j, np.cumsum(turns[nodes - 1]))[:-1], lap.half_width_m[nodes])
    along_m, ones = NODE_M * np.arange(len(nodes)), np.ones(len(nodes))
    survey = Survey(road, road.middle, 0 * ones, along_m, 0 * ones, along_m / 30)
    return Hindsight(survey, None, ones[:, None], ones, 30 * ones, 0.0), False


@pytest.mark.parametrize("kind", ["chicane", "narrow", "moved"])
def test_each_layout_is_a_place_of_its_own_and_the_last_one_driven_comes_last(place, kind):
    kinds = ["same", "same", kind, kind, "same"]
    drives = {n: drive_of(place, each, 170 * n) for n, each in enumerate(kinds)}
    places = map_places(drives, CONFIG.racing)
    assert [[each.episode for each in passes] for _, passes in places] == [[2, 3], [0, 1, 4]]
