"""Our true masks against those that the Arrival simulator gave on laps of Thruxton."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import scipy

from l2r_planner.core.errors import ConfigError
from l2r_planner.core.types import Floats, Mask
from l2r_planner.evaluation.masks import iou
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.camera import Camera, Viewpoint
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.renderer import Renderer
from l2r_planner.sim.tracks import load_track

GROUND_ROWS = slice(196, 290)  # From below the hills to above Arrival's bonnet.
_NORTH, _EAST = wire.LONGITUDE, wire.LATITUDE  # The client puts metres in their place.


def compare_with_arrival(archive: Path, frames: int | None = None) -> dict[str, float]:
    """IoU of the road and of the ground beside it, over the archive's first `frames`."""
    renderer, rows = Renderer(load_track("thruxton")), []
    for _, view, theirs in islice(_frames(archive), frames):
        ours, theirs = renderer.mask(view)[GROUND_ROWS], theirs[GROUND_ROWS]
        rows.append((iou(ours, theirs), iou(~ours, ~theirs)))
    if not rows:
        raise ConfigError(f"{archive} holds no .npz steps")
    road, beside = np.array(rows).T
    return {
        "frames": len(rows),
        "road_iou": float(road.mean()),
        "off_road_iou": float(beside.mean()),
        "worst_road_iou": float(road.min()),
    }


def true_places(archive: Path, circuit: Circuit) -> tuple[Floats, Floats]:
    """Each step's station, and how far its camera is outside the road, in the order of driving."""
    steps = np.array(sorted((number, *view[:3]) for number, view, _ in _frames(archive)))
    places = steps[:, 1:3] + Camera().ahead_m * np.column_stack(
        [np.cos(steps[:, 3]), np.sin(steps[:, 3])]
    )
    nearest = scipy.spatial.KDTree(circuit.centre).query(places)[1]
    left_m = np.sum((places - circuit.centre[nearest]) * circuit.normals[nearest], axis=1)
    off_m = np.maximum(left_m - circuit.left_m[nearest], -left_m - circuit.right_m[nearest])
    return nearest * circuit.spacing_m, off_m


def _frames(archive: Path) -> Iterator[tuple[int, Viewpoint, Mask]]:
    try:
        with tarfile.open(archive, "r|*") as steps:
            for member in steps:
                if member.name.endswith(".npz") and (file := steps.extractfile(member)):
                    step = np.load(io.BytesIO(file.read()), allow_pickle=False)
                    pose = step["multimodal_data"].tolist()
                    view = Viewpoint(
                        pose[_EAST], pose[_NORTH], wire.compass_rad(pose[wire.COMPASS])
                    )
                    number = int(Path(member.name).stem.rpartition("_")[2])
                    yield number, view, step["img_front_seg"][..., 1] == wire.ROAD_RGB[1]
    except (OSError, tarfile.TarError, zipfile.BadZipFile, KeyError, ValueError) as error:
        raise ConfigError(f"{archive} is not a tar archive of recorded steps: {error}") from error
