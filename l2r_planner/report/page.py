"""Writes a report: one HTML file that loads nothing else."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from l2r_planner.core.settings import flatten
from l2r_planner.evaluation.next_steps import Adviser, Origin
from l2r_planner.evaluation.ticks import Tick
from l2r_planner.evaluation.verdicts import Judge
from l2r_planner.report.album import PER_SHEET, Album
from l2r_planner.report.figures import figures
from l2r_planner.report.sheets import ACROSS, Tiler
from l2r_planner.report.viewer import PER_CHUNK, Viewer
from l2r_planner.store.files import replacing
from l2r_planner.store.run import Run, agent_path

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = (
    "draw.js",
    "figures.js",
    "map.js",
    "viewer.js",
    "keys.js",
    "tables.js",
    "sectors.js",
    "main.js",
)


def write_report(
    run: Run,
    path: Path,
    origin: Origin,
    ticks: Iterable[Tick] | None = None,
) -> dict[str, Any]:
    """Returns the drive's steps and verdicts."""
    tiler, judge = Tiler(run.config.view), Judge(run)
    album = Album(run, tiler)
    viewer, mind = Viewer(run, judge, album, tiler), judge.mind()
    before, after = (_ASSETS / "page.html").read_text().split("<!-- data -->")
    with replacing(path.resolve()) as file:

        def write(name: str, value: Any) -> None:
            # With no "<" in it, no text of a user's can end the element.
            text = json.dumps(_plain(value), separators=(",", ":")).replace("<", "\\u003c")
            file.write(f'<script type="application/json" id="{name}">{text}</script>\n'.encode())

        file.write(before.replace("/* style */", (_ASSETS / "page.css").read_text()).encode())
        for number, chunk in enumerate(viewer.chunks(ticks or ())):
            write(f"chunk-{number}", chunk)
        drive = None if ticks is None else _drive(viewer, run, origin, path)
        drawn = figures(run, mind, album, tiler)
        for number, sheet in enumerate(album.sheets()):
            write(f"album-{number}", sheet)
        layout: dict[str, Any] = {"across": ACROSS, "perChunk": PER_CHUNK, "perSheet": PER_SHEET}
        layout |= {
            "mask": tiler.mask_size,
            "frame": tiler.frame_size,
            "far": tiler.far_size,
            "farRows": (tiler.far_top, tiler.far_bottom),
            "aspect": tiler.aspect,
            "top": tiler.top,
            "bottom": tiler.bottom,
        }
        about = _about(run, origin, mind.generation.number)
        write("report", about | {"layout": layout, "figures": drawn, "drive": drive})
        scripts = "\n".join((_ASSETS / name).read_text() for name in _SCRIPTS)
        file.write(after.replace("/* scripts */", scripts).encode())
    told = {"faults": drive["faults"], **drive["agreement"]} if drive else {"faults": []}
    return {"steps": len(viewer.overview), **told, "bytes": path.stat().st_size}


def _drive(viewer: Viewer, run: Run, origin: Origin, path: Path) -> dict[str, Any]:
    drive, adviser = (
        viewer.overview.summary(),
        Adviser(run, origin, viewer.overview.contents(), path),
    )
    drive["faults"] = [
        {
            "time_s": float(drive["times"][step]),
            "step": step,
            "fault": fault,
            "cause": verdict.cause,
            "evidence": verdict.evidence,
            **adviser.next_step(verdict)._asdict(),
        }
        for step, fault, verdict in viewer.verdicts
    ]
    drive["notes"] += sorted(viewer.rebuilder.lacks)
    if (count := sum(race["faults"] for race in drive["races"])) > len(viewer.verdicts):
        drive["notes"].append(f"Of {count} faults, the first {len(viewer.verdicts)} are judged.")
    return drive


def _about(run: Run, origin: Origin, generation: int) -> dict[str, Any]:
    """Settings are text, which keeps all of their digits."""
    config, named = run.config, agent_path(origin.agent).absolute()
    is_kept = named.resolve() == run.path.resolve()
    return {
        "names": (origin.agent or "a run that was not kept", origin.log, origin.track),
        "path": origin.agent and (str(named) if is_kept else f"a copy of {named}, not kept"),
        "planner": config.planner.kind,
        "generation": generation,
        "simulator": config.sim.name if origin.track else None,
        "conditions": origin.conditions if origin.track and config.sim.is_built_in else None,
        "topics": origin.reading.topics,
        "given": sorted(origin.settings),
        "settings": {name: str(value) for name, value in flatten(config).items()},
    }


def _plain(value: Any) -> Any:
    """For JSON, with few digits, and null for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return round(value, 3) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
