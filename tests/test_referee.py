import math

import pytest
from support import ring

from l2r_planner.sim.car import Car
from l2r_planner.sim.referee import Referee

RING = ring()


def at(station_m, left_m=0.0, speed=10.0):
    return Car(*RING.pose(station_m, left_m), speed, yaw_rate_rps=speed / 100)


def test_clean_laps_from_any_start():
    referee, rewards = Referee(RING, 600, laps=2), []
    while not referee.finished:
        rewards.append(referee.judge(at(601 + len(rewards)), 0.1))
    score = referee.score()
    assert rewards == [(pytest.approx(2, abs=0.01), None)] * math.ceil(2 * RING.length_m)
    assert (score.segments, score.success_pct, score.infractions) == (20, 100, 0)
    assert score.speed_kph == pytest.approx(36, rel=1e-4)
    assert score.lap_times_s == pytest.approx([RING.length_m / 10] * 2, abs=0.001)
    assert score.displacement_error_m < 0.01
    assert score.trajectory_admissibility == 1
    assert score.trajectory_efficiency == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(("speed", "penalty"), [(2, 25), (20, 100)])
def test_leaving_the_road_costs_and_moves_on_to_the_next_segment(speed, penalty):
    referee = Referee(RING, 0, laps=1)
    assert referee.judge(at(0, 5.0), 0.1)[1] is None
    assert referee.judge(at(0, 5.3, speed), 0.1) == (pytest.approx(-penalty, abs=0.01), "off_road")
    assert referee.station_m == pytest.approx(RING.length_m / 10)
    while not referee.finished:
        referee.judge(at(referee.station_m + 1), 0.1)
    score = referee.score()
    assert (score.success_pct, score.infractions, score.lap_times_s) == (90, 1, [])
    assert score.distance_m == pytest.approx(0.9 * RING.length_m, abs=1)  # No credit for the jump.


def test_one_corner_outside_is_allowed():
    car, referee = at(0, 4.8), Referee(RING, 0, laps=1)
    car.yaw_rad += 0.5
    assert referee.judge(car, 0.1)[1] is None
    assert referee.score().trajectory_admissibility == 0


def test_going_backwards_and_standing_still_are_faults():
    referee = Referee(RING, 0, laps=1)
    assert [referee.judge(at(-back), 0.1)[1] for back in (1, 2, 4)] == [None, None, "wrong_way"]
    still = at(referee.station_m, speed=0)
    assert [referee.judge(still, 0.1)[1] for _ in range(100)] == [None] * 99 + ["no_progress"]


def test_a_race_cut_short_counts_the_segment_it_is_in():
    referee = Referee(RING, 0, laps=1)
    referee.judge(at(1), 0.1)
    assert (referee.score().segments, referee.score().success_pct) == (1, 100)
    referee.judge(at(2, 9), 0.1)
    assert (referee.score().segments, referee.score().success_pct) == (1, 0)
