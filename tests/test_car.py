import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from l2r_planner.core.types import Action
from l2r_planner.sim.car import Car

unit = st.floats(-1, 1)


@pytest.mark.parametrize(("speed", "angle"), [(5, 0.05), (15, 0.02), (30, 0.005), (50, -0.002)])
def test_steady_yaw_rate_is_the_textbooks(speed, angle):
    car = Car(forward_mps=speed)
    for _ in range(100):
        pedal = (0.0006 * speed**2 + 4 * (speed - car.forward_mps)) / 6
        car.advance(Action(angle / 0.3, pedal), 0.1)
    understeer = 0.5 / 70 - 0.5 / 95
    expected = speed * angle / (2.9 + understeer * speed**2)
    assert car.yaw_rate_rps == pytest.approx(expected, rel=0.02)


@given(st.floats(0, 70), st.lists(st.tuples(unit, unit), min_size=1, max_size=12))
def test_the_path_never_shows_more_grip_than_the_tyres_have(speed, actions):
    def velocity():
        return complex(car.forward_mps, car.left_mps) * math.e ** (1j * car.yaw_rad)

    car = Car(forward_mps=speed)
    for action in actions:
        for _ in range(30):
            before = velocity()
            car.advance(Action(*action), 0.01)
            without_drag = (velocity() - before) / 0.01 + 0.0006 * abs(before) * before
            assert abs(without_drag) <= 9.81 * 1.04 + 1e-6  # The rear axle has 8% more.


def test_full_lock_at_speed_reaches_about_one_g():
    car = Car(forward_mps=25)
    car.advance(Action(1, 0), 1.0)
    assert 9 < car.tyre_accel_mps2 < 10.3
    assert car.y_m > 0


@given(st.floats(0, 60))
def test_braking_stops_the_car_and_never_reverses_it(speed):
    car = Car(forward_mps=speed)
    car.advance(Action(0, -1), 8.0)
    assert car.forward_mps == pytest.approx(0, abs=1e-3)
    assert speed**2 / 2 / 12 - 0.01 <= car.x_m <= speed**2 / 2 / 9.81 + 0.5


def test_power_and_drag_set_the_top_speed():
    car = Car()
    car.advance(Action(0, 1), 1.0)
    assert car.forward_mps == pytest.approx(6, rel=0.01)
    car.advance(Action(0, 1), 120.0)
    assert car.forward_mps == pytest.approx((225 / 0.0006) ** (1 / 3), rel=0.001)


def test_steering_lags_and_has_a_top_rate():
    small, large = Car(), Car()
    small.advance(Action(0.1, 0), 0.1)
    large.advance(Action(1, 0), 0.1)
    assert small.steer_rad == pytest.approx(0.03 * (1 - math.exp(-1)))
    assert large.steer_rad == pytest.approx(0.1)
