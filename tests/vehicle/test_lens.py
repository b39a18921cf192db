import cv2
import numpy as np
import pytest
from bags import START_S, new_bag
from support import TRACK

from l2r_planner.core.config import PRESETS
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.settings import override
from l2r_planner.evaluation.masks import iou
from l2r_planner.logs import rostypes
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.importing import import_log
from l2r_planner.logs.log import LogOptions
from l2r_planner.perception.lens import Intrinsics, Lens, corrected_mask, lens_for, pinhole_settings
from l2r_planner.sim.camera import FRONT, Camera, Viewpoint
from l2r_planner.sim.renderer import Renderer
from l2r_planner.sim.tracks import load_track

CONFIG, CIRCUIT = PRESETS["racing"], load_track(TRACK)
RENDERER, PLACE = Renderer(CIRCUIT), CIRCUIT.pose(300, 1.5)


def seen(camera):
    return RENDERER.mask(Viewpoint(*PLACE, 0.0, camera)) * np.uint8(255)


def calibration(camera, *lens):
    centre = (camera.columns - 1) / 2, camera.axis * camera.rows - 0.5
    return Intrinsics(camera.columns, camera.rows, camera.focal_px, camera.focal_px, *centre, *lens)


def overlap(picture):
    return iou(picture[:290] > 127, seen(FRONT)[:290] > 127)


@pytest.mark.parametrize("pitch_deg", [0, 8])
def test_a_wider_tilted_camera_of_another_shape_is_redrawn_as_the_runs(pitch_deg):
    camera = Camera(1280, 720, 110, pitch_rad=np.radians(pitch_deg), axis=0.45, bonnet=1)
    config = override(CONFIG, {"controls.pitch_deg": pitch_deg})
    lens = lens_for(config, calibration(camera), 720, 1280)
    assert overlap(lens.corrected(seen(camera))) > 0.98
    assert overlap(cv2.resize(seen(camera), (512, 384))) < 0.9


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_distortion_is_undone(model):
    camera, terms = Camera(640, 480, 100, bonnet=1), (-0.12, 0.01, 0.0, 0.0)
    told = calibration(camera, model, terms)
    matrix, pixels = told.matrix(480, 640), np.indices((640, 480), np.float32).T.reshape(-1, 1, 2)
    undo = (cv2.fisheye if model == "equidistant" else cv2).undistortPoints
    places = undo(pixels, matrix, np.array(terms), P=matrix).reshape(480, 640, 2)
    bent = cv2.remap(seen(camera), places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    assert overlap(lens_for(CONFIG, told, 480, 640).corrected(bent)) > 0.98


def test_the_runs_own_camera_is_left_alone_at_any_size():
    assert lens_for(CONFIG, calibration(FRONT), 384, 512) == Lens()
    assert lens_for(CONFIG, calibration(FRONT), 768, 1024) == Lens()
    logged = override(CONFIG, {"view.lens": "logged", "view.aspect": 1.33})
    assert lens_for(logged, calibration(FRONT, "plumb_bob", (-0.2,)), 384, 512) == Lens()


def test_a_camera_that_cannot_stand_in_is_named():
    assert "sees 60 degrees" in lens_for(CONFIG, calibration(Camera(fov_deg=60)), 384, 512).mismatch
    assert "'omni'" in lens_for(CONFIG, calibration(FRONT, "omni", (1.0,)), 384, 512).mismatch
    tub = override(CONFIG, {"view.lens": "unknown", "view.aspect": 1.33})
    assert "1.78 times" in lens_for(tub, None, 720, 1280).mismatch


def info(model="plumb_bob", d=(), focal=400.0, roi=(0, 0, 0, 0)):
    """Of a 640 x 480 sensor, whose rectified picture has a longer focal length."""
    k = [focal, 0, 319.5, 0, focal, 239.5, 0, 0, 1]
    p = [500, 0, 319.5, 0, 0, 500, 239.5, 0, 0, 0, 1, 0]
    fields = dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
    fields = {f"roi__{name}": value for name, value in fields.items()}
    arrays = {name: np.array(each, float) for name, each in {"k": k, "p": p, "d": d}.items()}
    return {"width": 640, "height": 480, "distortion_model": model, **arrays, **fields}


def logged(folder, topic="/cam/image_raw", **told):
    with new_bag(folder / "bag") as bag:
        bag.frame(START_S, topic=topic, pixels=np.zeros((48, 64, 3), np.uint8))
        bag.add("/cam/camera_info", rostypes.CAMERA_INFO, START_S, **info(**told))
    import_log(folder / "bag", folder / "data", LogOptions())
    return Dataset.open(folder / "data").recordings[0]


@pytest.mark.parametrize(
    ("told", "fov_deg"),
    [
        ({}, 77.32),
        ({"topic": "/cam/image_rect_color", "d": (-0.3, 0.1, 0, 0, 0)}, 65.24),
        ({"roi": (80, 60, 480, 360)}, 61.93),
        ({"model": "equidistant", "d": (0, 0, 0, 0), "focal": 229.183}, 160),
        ({"model": "equidistant", "d": (0, 0, 0, 0), "focal": 183.346}, 200),
        ({"d": (0, 0, 0, 0, 0, 0.2, 0, 0)}, 86.58),  # x / (1 + 0.2 x^2) = 0.8 at x = 0.942.
    ],
)
def test_a_log_tells_the_true_angle_of_view_and_the_same_camera_fits_live(told, fov_deg, tmp_path):
    recording = logged(tmp_path, **told)
    assert recording.optics == pytest.approx((fov_deg, 0.5), abs=0.02)
    view = {"view.lens": "logged", "view.fov_deg": recording.optics.fov_deg, "view.aspect": 1.33}
    assert lens_for(override(PRESETS["imitation"], view), recording.camera, 48, 64) == Lens()
    racing = override(CONFIG, pinhole_settings(recording.camera, 48, 64))
    assert not lens_for(racing, recording.camera, 48, 64).mismatch


def test_a_fisheye_with_no_terms_is_undistorted_for_racing_with_its_labels():
    fisheye = Intrinsics(640, 480, 229.183, 229.183, 319.5, 239.5, "equidistant")
    config = override(CONFIG, pinhole_settings(fisheye, 480, 640))
    assert (config.view.lens, config.view.fov_deg) == ("ideal", 120)
    left_of_30_deg = np.indices((120, 160))[1] < 80 + 30
    edge = corrected_mask(config, fisheye, left_of_30_deg, 480, 640)[192].sum()
    assert edge == pytest.approx(256 + 256 * np.tan(np.pi / 6) / np.tan(np.pi / 3), abs=1)
    with pytest.raises(DatasetError, match="sees 18 degrees"):
        pinhole_settings(fisheye._replace(model="", focal_x=2000), 480, 640)


def test_a_run_that_knows_a_fisheye_by_a_pinholes_angle_still_takes_its_frames_as_they_are():
    fisheye = Intrinsics(640, 480, 229.183, 229.183, 319.5, 239.5, "equidistant")
    old = override(PRESETS["imitation"], {"view.lens": "logged", "view.fov_deg": 108.78})
    assert lens_for(old, fisheye, 480, 640) == Lens()
