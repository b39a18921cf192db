import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import outside_data, ring, ring_points

from l2r_planner.core.errors import CircuitError
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.limit import limit_kph, speed_profile
from l2r_planner.sim.tracks import load_track

ROWS = [f"{x:.4f},{y:.4f},4.5,6.5" for x, y in ring_points()]
HEADER = "# x_m,y_m,w_tr_right_m,w_tr_left_m"
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
RING = ring()


def read(tmp_path, content, name="track.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_track(str(tmp_path / name))


def test_columns_are_right_width_then_left(tmp_path):
    circuit = read(tmp_path, CLEAN)
    assert circuit.length_m == pytest.approx(200 * np.pi, rel=1e-4)
    assert (circuit.right_m[0], circuit.left_m[0]) == (4.5, 6.5)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n\r\n") + ",,,\n",
        "\N{BYTE ORDER MARK}" + CLEAN.upper(),
        "My circuit 2,,,\n" + CLEAN.removeprefix("# "),
        "\n".join(ROWS),
        "\n".join([HEADER, *ROWS, ROWS[0]]),
        "\n".join(",".join(row.split(",")[::-1]) for row in [HEADER[2:], *ROWS]),
    ],
    ids=["semicolon", "tab", "space", "blank", "bom", "title", "bare", "closed", "reordered"],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, text):
    np.testing.assert_equal(vars(read(tmp_path, text)), vars(read(tmp_path, CLEAN)))


EIGHT = [f"{200 * np.cos(a)},{90 * np.sin(2 * a)},5,5" for a in np.linspace(0, 6.2, 90)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no points"),
        ("\n".join(ROWS[:50]), "is open"),
        ("\n".join(EIGHT), "crosses itself"),
        (CLEAN.replace(ROWS[5], "1,2,three,4"), "line 7"),
        (CLEAN.replace(ROWS[5], "#REF!,2,3,4"), "line 7"),
        (CLEAN.replace(ROWS[5], "1,2,nan,4"), "line 7: expected the four finite numbers"),
        (CLEAN.replace("4.5,6.5", "-4.5,16.5"), "negative width"),
        (CLEAN.replace("4.5,6.5", "450,650"), "in metres"),
        (CLEAN.replace(",w_tr_left_m", ""), "w_tr_left_m"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"0" * 20_000_001, "limit of 20 MB"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(CircuitError, match=cause):
        read(tmp_path, content)


def test_an_l2r_map_gives_both_widths_whichever_way_it_runs(tmp_path):
    for way, left_m in ((1, 4), (-1, 7)):
        lines = {"Centre": 100, "Inside": 96, "Outside": 107}
        text = json.dumps({key: ring_points(r)[::way].tolist() for key, r in lines.items()})
        circuit = read(tmp_path, text, "map.json")
        assert (circuit.left_m[9], circuit.right_m[9]) == pytest.approx((left_m, 11 - left_m))
    with pytest.raises(CircuitError, match="Centre, Inside and Outside"):
        read(tmp_path, "[]", "map.json")


def winding(places):
    """A lap of about a kilometre, at these shares of the way round."""
    angles = 2 * np.pi * places
    radii = 130 + 45 * np.cos(2 * angles) + 22 * np.sin(3 * angles + 1)
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]


def circuit_of(points, half_m=5.0):
    widths = np.full(len(points), half_m)
    return Circuit.from_points("winding", points, widths, widths)


@pytest.fixture(scope="module")
def clean():
    circuit = circuit_of(winding(np.arange(250) / 250))
    return circuit, limit_kph(circuit)


@settings(max_examples=12)
@given(st.integers(200, 4000), st.floats(0, 0.3), st.sampled_from([1e-3, 0.5, 1]), st.booleans())
def test_a_noisy_centre_line_gives_the_clean_circuit(clean, count, noise_m, grid_m, is_uneven):
    rng = np.random.default_rng(count)
    places = np.sort(rng.uniform(size=count)) if is_uneven else np.arange(count) / count
    points = winding(places) + rng.normal(0, noise_m, (count, 2))
    circuit = circuit_of(np.round(points / grid_m) * grid_m)
    assert limit_kph(circuit) == pytest.approx(clean[1], rel=0.04)
    assert circuit.length_m == pytest.approx(clean[0].length_m, rel=0.01)


def test_a_model_circuit_that_was_traced_from_pixels_is_smoothed_at_full_size(clean):
    points = np.round(winding(np.arange(6000) / 6000) / 10 / 0.05) * 0.05
    assert limit_kph(circuit_of(points, 0.5)) == pytest.approx(clean[1], rel=0.02)


@pytest.mark.parametrize("count", [12, 250, 3000])
def test_a_clean_centre_line_is_not_moved(count):
    points = winding(np.arange(count) / count)
    np.testing.assert_array_equal(circuit_of(points).centre[0], points[0])


def test_an_f1tenth_circuit_is_brought_to_full_size():
    small = load_track(str(outside_data("tracks/small/Spielberg_centerline.csv")))
    assert small.scale == 10
    assert small.left_m + small.right_m == pytest.approx(22)


@given(st.floats(-1000, 2000), st.floats(-9, 9))
def test_locate_undoes_pose(station_m, left_m):
    point = np.array([RING.pose(station_m, left_m)[:2]])
    found = [each[0] for each in RING.locate(point, station_m + 5)]
    assert found == pytest.approx([station_m, left_m, abs(left_m) - 6], abs=0.06)


def test_generated_circuits_repeat_and_are_as_varied_as_real_ones():
    circuits = [load_track(f"generated:{seed}") for seed in range(10)]
    np.testing.assert_array_equal(circuits[3].centre, load_track("Generated:3").centre)
    hairpins = chicanes = straights = 0
    for circuit in circuits:
        bend = circuit.curvature
        hairpins += np.abs(np.convolve(bend, np.ones(120))).max() > 2.4
        chicanes += ((bend > 1 / 70) & (np.roll(bend, 40) < -1 / 70)).any()
        straights += np.diff(np.flatnonzero(np.abs(bend) > 1 / 500)).max() > 300
        assert np.ptp(circuit.left_m + circuit.right_m) > 1.5
    assert min(hairpins, chicanes, straights) >= 4
    assert {np.sign(circuit.curvature.sum()) for circuit in circuits} == {-1, 1}
    assert np.ptp([circuit.length_m for circuit in circuits]) > 1000


@given(st.floats(20, 400))
def test_the_speed_on_a_circle_is_what_grip_allows(radius_m):
    speeds = speed_profile(ring_points(radius_m, 400))
    assert speeds == pytest.approx(np.sqrt(9.81 * radius_m), rel=0.02)


@pytest.mark.parametrize(
    ("track", "expected"),
    [
        ("thruxton", 146),
        ("anglesey", 101),
        ("BrandsHatch.csv", 136),
        ("Oschersleben.csv", 116),
        ("Spielberg.csv", 145),
        ("Zandvoort.csv", 125),
    ],
)
def test_limits_are_within_three_per_cent_of_the_reference(track, expected):
    track = str(outside_data(f"tracks/test/{track}")) if "." in track else track
    assert limit_kph(load_track(track)) == pytest.approx(expected, rel=0.03)
