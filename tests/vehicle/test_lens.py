import cv2
import numpy as np
import pytest
from support import TRACK

from l2r_planner.core.config import PRESETS
from l2r_planner.core.settings import override
from l2r_planner.evaluation.masks import iou
from l2r_planner.perception.lens import Intrinsics, Lens, lens_for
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
