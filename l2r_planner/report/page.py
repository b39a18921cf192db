"""Writes a report: one HTML file that loads nothing else."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from l2r_planner.evaluation.ticks import Tick
from l2r_planner.evaluation.verdicts import Judge, Names
from l2r_planner.report.album import PER_SHEET, Album
from l2r_planner.report.figures import figures
from l2r_planner.report.sheets import ACROSS, Tiler
from l2r_planner.report.viewer import PER_CHUNK, Viewer
from l2r_planner.store.files import replacing
from l2r_planner.store.run import Run

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("draw.js", "figures.js", "map.js", "viewer.js", "sectors.js", "main.js")


def write_report(
    run: Run,
    path: Path,
    names: Names,
    ticks: Iterable[Tick] | None = None,
) -> dict[str, Any]:
    """Returns the drive's steps and verdicts."""
    tiler, judge = Tiler(run.config.view), Judge(run, names)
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
        drive = None if ticks is None else viewer.summary()
        drawn = figures(run, mind, album, tiler)
        for number, sheet in enumerate(album.sheets()):
            write(f"album-{number}", sheet)
        if drive and album.unknown:
            drive["notes"].append(
                f"The drive cites {len(album.unknown)} episodes that this run does not hold; "
                "give the run as it was after the drive."
            )
        layout: dict[str, Any] = {"across": ACROSS, "perChunk": PER_CHUNK, "perSheet": PER_SHEET}
        layout |= {
            "mask": tiler.mask_size,
            "frame": tiler.frame_size,
            "aspect": tiler.aspect,
            "top": tiler.top,
            "bottom": tiler.bottom,
        }
        about = {"planner": run.config.planner.kind, "generation": mind.generation.number}
        write(
            "report", {"names": names, **about, "layout": layout, "figures": drawn, "drive": drive}
        )
        scripts = "\n".join((_ASSETS / name).read_text() for name in _SCRIPTS)
        file.write(after.replace("/* scripts */", scripts).encode())
    verdicts = (
        [{"time_s": float(drive["times"][each["step"]]), **each} for each in viewer.faults]
        if drive
        else []
    )
    return {"steps": len(viewer), "faults": verdicts, "bytes": path.stat().st_size}


def _plain(value: Any) -> Any:
    """For JSON, with few digits, and null for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return round(value, 3) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
