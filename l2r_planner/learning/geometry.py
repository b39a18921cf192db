"""What the racing planner must know of a log's camera, and no simulator's default can say."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from l2r_planner.core.config import MODEL_CAR, PINHOLE_FOV_DEG, Config
from l2r_planner.core.errors import ConfigError, DatasetError
from l2r_planner.core.progress import Progress
from l2r_planner.core.settings import override
from l2r_planner.learning.demonstrations import episodes_of, first_networks, segmenter_of
from l2r_planner.learning.mount import Measurement, check_same_camera, measure_mount
from l2r_planner.learning.offer import Part, parts_of
from l2r_planner.logs.dataset import Dataset
from l2r_planner.perception.horizon import COLUMNS
from l2r_planner.store.generation import Networks

_STRETCH_STEPS, _STRETCHES = 300, 10
_LEVEL_PX = 2.0  # The planner is trained to allow for a horizon that is this far out.
_MOUNT = {"view.height_m": "height_m", "view.ahead_m": "ahead_m"}
_USUAL_ASPECT = 4 / 3


class Geometry(NamedTuple):
    measured: dict[str, Any]
    assumed: list[str]
    """The settings that could not be measured, and that a run can be made without."""
    networks: Networks | None
    """The U-Net that was trained to measure with, if it suits the run."""


def geometry_of(
    datasets: Sequence[Dataset], config: Config, named: frozenset[str], progress: Progress
) -> Geometry:
    """`named` are the settings that a user gave, or the simulator that the run goes on in."""
    parts, drives = parts_of(datasets), config.training.steps > 0
    if drives and config.sim.is_outside:
        return Geometry({}, [], None)
    has_info = any(recording.optics for recording, _ in parts)
    wanted = {*_MOUNT, "view.horizon", *["view.fov_deg"] * (not has_info)} - named
    if config.controls.pitch_deg or "controls.pitch_deg" in named:
        wanted -= {"view.horizon"}
    if not wanted:
        return Geometry({}, [], None)
    is_masked = all(recording.table.has_mask.all() for recording, _ in parts)
    networks = None if is_masked else first_networks(datasets, config, progress)
    found = _measured(parts, networks, config, wanted, progress)
    if drives and config.sim.name != MODEL_CAR:  # Only that simulator takes the run's camera.
        check_same_camera(
            found, config.view, config.sim.name, "leave out --track, --steps and --sim"
        )
        return Geometry({}, [], networks)
    if found is None:
        if (missing := sorted(wanted & _MOUNT.keys())) and not drives:
            raise DatasetError(_what_to_give(missing, config))
        return Geometry({}, sorted(wanted - {"view.horizon"} if has_info else wanted), networks)
    measured = {
        name: round(getattr(found.mount, _MOUNT[name]), 2) for name in wanted & _MOUNT.keys()
    }
    measured |= {"view.fov_deg": round(found.mount.fov_deg, 1)} if "view.fov_deg" in wanted else {}
    level = _levelled(found, config)
    return Geometry(dict(sorted((measured | level).items())), [], None if level else networks)


def _measured(
    parts: Sequence[Part],
    networks: Networks | None,
    config: Config,
    wanted: set[str],
    progress: Progress,
) -> Measurement | None:
    stretches = [
        (recording, drive._replace(rows=drive.rows[at : at + _STRETCH_STEPS]))
        for recording, drive in parts
        for at in range(0, len(drive.rows), _STRETCH_STEPS)
    ]
    stretches = stretches[:: math.ceil(len(stretches) / _STRETCHES)]
    segmenter = segmenter_of(networks, config) if networks else None
    episodes = episodes_of(stretches, segmenter, config, progress)
    fields = _MOUNT | {"view.fov_deg": "focal_px", "view.horizon": "lift_px"}
    known = [field for name, field in fields.items() if name not in wanted]
    found = measure_mount(episodes, config, known)
    if found is None or not found.is_reliable:
        return None
    least_deg, most_deg = PINHOLE_FOV_DEG
    mount = found.mount
    try:
        override(config, {name: getattr(mount, field) for name, field in _MOUNT.items()})
    except ConfigError:
        return None
    return found if least_deg <= round(mount.fov_deg, 3) <= most_deg else None


def _levelled(found: Measurement, config: Config) -> dict[str, float]:
    """Frames that are redrawn as a pinhole's are also turned level; others are cut elsewhere."""
    view, mount = config.view, found.mount
    if abs(mount.lift_px) < _LEVEL_PX:
        return {}
    if view.lens == "ideal":
        pitch_deg = math.degrees(math.atan2(mount.lift_px, mount.focal_px))
        return {"controls.pitch_deg": round(pitch_deg, 2)}
    rows = COLUMNS / (view.aspect or _USUAL_ASPECT)
    return {"view.horizon": round(view.horizon - mount.lift_px / rows, 3)}


def _what_to_give(missing: list[str], config: Config) -> str:
    scale = config.controls.scale
    size = (
        f"multiplied by controls.scale = {scale:g}"
        if scale > 1
        else "and import a model car's log with its controls.scale"
    )
    return (
        "the planner racing needs the camera's height above the road and its lead on the car's "
        "centre, and the logs show too little of the road's edges in bends to measure them; give "
        f"{' '.join(f'--set {name}=METRES' for name in missing)}, {size}. For a driver who keeps "
        "well below the car's limit, --preset imitation needs neither"
    )
