"""Our packets, axes and places, against the real client and real laps."""

import io
import math
import tarfile
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from l2r import constants
from l2r.track import load_track as clients_map
from l2r.utils.space import convert_ll_to_enu
from support import outside_data

from l2r_planner.benchmarks.arrival_frames import front_iou
from l2r_planner.core.errors import CircuitError
from l2r_planner.core.types import Odometry
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.geodesy import Geo, from_map, to_map
from l2r_planner.sim.arrival.site import LEVELS, site_of
from l2r_planner.sim.arrival.stage import Stage
from l2r_planner.sim.car import Car
from l2r_planner.sim.tracks import L2R_MAPS, l2r_folder
from l2r_planner.store.run import STARTER_PATH, Run

METRES = st.floats(-5000, 5000)
PLACES = st.builds(Geo, st.floats(-80, 80), st.floats(-179, 179), st.floats(-50, 3000))


@given(METRES, METRES, PLACES)
def test_a_place_comes_back_from_wgs84_as_the_client_reads_it(east, north, reference):
    place = from_map(complex(east, north), reference)
    assert to_map(place, reference) == pytest.approx(complex(east, north), abs=1e-3)
    assert convert_ll_to_enu(place, reference) == pytest.approx((east, north, 0), abs=0.02)


@given(METRES, METRES, st.floats(-3, 3), st.floats(-5, 70), st.floats(-2, 2), PLACES)
def test_a_pose_gives_back_the_car(x, y, yaw, speed, turning, reference):
    packet = wire.pack_pose(Car(x, y, yaw), Odometry(speed, turning), 0, 0, wire.DRIVE, reference)
    assert len(packet) == constants.IN_MSG_HEADER_LENGTH
    car = wire.car_from_pose(np.array(wire.POSE.unpack(packet)), reference)
    found = car.x_m, car.y_m, car.yaw_rad, car.forward_mps, car.yaw_rate_rps
    assert found == pytest.approx((x, y, yaw, speed, turning), abs=1e-3)


@pytest.mark.parametrize("track", L2R_MAPS)
def test_our_map_is_the_clients_once_shifted_to_its_origin(track):
    site = site_of(track)
    theirs = clients_map(LEVELS[track]).kdtree
    gaps_m = theirs.query(site.circuit.centre + np.array([site.shift.real, site.shift.imag]))[0]
    assert np.median(gaps_m) < 0.6


def test_a_map_with_a_bad_reference_point_is_refused(tmp_path):
    text = (l2r_folder("anglesey") / L2R_MAPS["anglesey"]).read_text()
    (tmp_path / "map.json").write_text(text.replace("53.1906219", "531.9"))
    with pytest.raises(CircuitError, match="ReferencePoint"):
        site_of(str(tmp_path / "map.json"))


def test_the_road_goes_on_under_the_bonnet_and_nowhere_else():
    road, car, grass = wire.ROAD_RGB, wire.CAR_RGB, wire.OTHER_RGB
    colours = np.array([[grass, grass], [road, grass], [car, car], [car, car]], np.uint8)
    assert wire.road_in(colours, 3).tolist() == [[0, 0], [1, 0], [1, 0], [0, 0]]
    assert (wire.road_in(colours[..., ::-1], 3) == wire.road_in(colours, 3)).all()


def test_the_served_car_answers_steering_as_in_real_laps():
    with tarfile.open(outside_data("arrival/thruxton-laps.tar.xz"), "r|*") as archive:
        files = (archive.extractfile(each) for each in archive if each.name.endswith(".npz"))
        real = np.array(
            [np.load(io.BytesIO(f.read()))["multimodal_data"] for f in islice(files, 400)]
        )
    stage, served = Stage(site_of("thruxton"), 0), []
    for pose in real[np.abs(real[:, wire.STEERING]) > 0.02]:
        stage.car = Car(forward_mps=pose[wire.FORWARD])
        stage.request(pose[wire.STEERING], 0.2, wire.DRIVE)
        stage.advance(0.8)
        served.append([pose, wire.POSE.unpack(stage.pose())])
    theirs, ours = np.swapaxes(served, 0, 1)
    bends = [each[:, wire.YAW_RATE] / each[:, wire.FORWARD] for each in (ours, theirs)]
    assert np.median(bends[0] / bends[1]) == pytest.approx(1, abs=0.06)
    assert np.corrcoef(ours[:, 7], theirs[:, 7])[0, 1] > 0.8  # Sideways acceleration.
    assert math.isclose(ours[:, 8].mean(), theirs[:, 8].mean(), abs_tol=0.2)


def test_the_starter_finds_the_road_in_a_real_frame(tmp_path):
    segmenter = Run.open(STARTER_PATH).trained().segmenter()
    assert front_iou(segmenter, outside_data("arrival/frames"), tmp_path / "frames.png") >= 0.9
    assert (tmp_path / "frames.png").exists()
