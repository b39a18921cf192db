"""`l2r-planner label`."""

import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, note, table
from l2r_planner.core.errors import ConfigError

if TYPE_CHECKING:
    from l2r_planner.logs.dataset import Dataset


def _marks(metavar: str, meaning: str) -> Any:
    return Option(metavar=metavar, help=f"{meaning} May be repeated.")


def label(
    path: Annotated[Path, Argument(metavar="DATASET", help="A folder that `import` made.")],
    frames: Annotated[int, Option(min=1, max=500, help="How many diverse frames to pick.")] = 20,
    port: Annotated[
        int, Option(min=0, max=65_535, help="On 127.0.0.1; 0 takes the last one, or a free one.")
    ] = 0,
    export: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write the picked frames, for another tool.")
    ] = None,
    masks: Annotated[Path | None, Option(metavar="FOLDER", help="Import mask pictures.")] = None,
    labelme: Annotated[Path | None, Option(metavar="FOLDER", help="Import LabelMe files.")] = None,
    road: Annotated[
        str | None, Option(help="The road's value or R,G,B in the masks, or its LabelMe label.")
    ] = None,
    pictures: Annotated[
        Path | None, Option(metavar="FOLDER", help="The pictures that masks were drawn on.")
    ] = None,
    crash: Annotated[list[str] | None, _marks("SECONDS[@N]", "The car crashed then.")] = None,
    takeover: Annotated[list[str] | None, _marks("SECONDS[@N]", "A person took over.")] = None,
    exclude: Annotated[list[str] | None, _marks("FROM-TO[@N]", "Leave these seconds out.")] = None,
    unmark: Annotated[list[str] | None, _marks("MARK", "Take one back, as listed; or all.")] = None,
    listing: Annotated[bool, Option("--list", help="Only say what the dataset holds.")] = False,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Draw or correct road masks in a browser; or import them, or mark what happened."""
    from l2r_planner.logs.dataset import Dataset
    from l2r_planner.logs.labels import Labels
    from l2r_planner.logs.marks import parse_mark
    from l2r_planner.logs.mask_files import import_labelme, import_masks

    if (masks and labelme) or (road and not (masks or labelme)) or (pictures and not masks):
        raise ConfigError("give --masks [--road] [--pictures], or --labelme [--road]")
    dataset = Dataset.open(path)
    asked: dict[Any, list[str] | None] = {"crash": crash, "takeover": takeover, "exclude": exclude}
    added = [parse_mark(k, text, dataset.recordings) for k in asked for text in asked[k] or []]
    labels, done = Labels(dataset), []
    marking = dataset.changing_marks(added, unmark or []) if added or unmark else nullcontext()
    with labels.batch, marking:  # So that a call that fails changes nothing.
        if masks:
            done.append(f"imported {import_masks(labels, masks, road, pictures)} masks")
        if labelme:
            done.append(f"imported {import_labelme(labels, labelme, road)} LabelMe files")
        if export:
            from l2r_planner.labelling.picking import export_frames

            done.append(f"wrote {export_frames(labels, frames, export)} frames to {export}")
    for line in done:
        note(line)
    if not (added or unmark or done or listing):
        _serve(dataset, frames, port, options.given_settings(None, assignments))
        dataset.reload()
    _list(dataset, as_json)


def _serve(dataset: "Dataset", frames: int, port: int, settings: dict[str, Any]) -> None:
    from l2r_planner.labelling.desk import Desk
    from l2r_planner.labelling.server import LabelServer

    server = LabelServer(Desk(dataset, frames, settings), port)
    with server.serving(), suppress(KeyboardInterrupt):
        note(f"Open {server.url} in a browser. Each change is saved at once; Ctrl-C ends.")
        while True:
            time.sleep(1)


def _list(dataset: "Dataset", as_json: bool) -> None:
    from l2r_planner.logs.labels import BONNET, Labels
    from l2r_planner.logs.marks import remarks

    labels, marks = Labels(dataset), [str(mark) for mark in dataset.marks]
    names = set(labels.names())
    unused = [name for name in labels.files() if name not in names]
    told = {str(mark): text for mark, text in remarks(dataset.recordings, dataset.marks).items()}
    episodes = [
        {
            "recording": recording.number,
            "log": recording.log,
            "start_s": float(recording.table.times_s[rows[0]]),
            "end_s": float(recording.table.times_s[rows[-1]]),
            "frames": len(rows),
            "ending": str(ending),
        }
        for recording, (rows, ending) in dataset.drives()
    ]
    result = {
        "labels": len(names),
        "unused_labels": unused,
        "logged_masks": sum(int(each.table.has_mask.sum()) for each in dataset.recordings),
        "bonnet": labels.read(BONNET) is not None,
        "marks": marks,
        "remarks": told,
        "episodes": episodes,
    }
    form = ("{recording}", "{log}", "{start_s:.2f} to {end_s:.2f}", "{frames:,}", "{ending}")
    rows = [[cell.format(**each) for cell in form] for each in episodes]
    lines = [
        table([["Recording", "Log", "Seconds", "Frames", "Ending"], *rows]),
        f"\nlabels: {result['labels']}, and {result['logged_masks']:,} masks from the logs",
        f"marks: {', '.join(map(repr, marks)) or 'none'}",
        *(f"{mark!r} {text}" for mark, text in told.items()),
    ]
    if unused:
        lines.append(f"not trained on, as they are blank or have no frame: {', '.join(unused)}")
    answer(result, as_json, "\n".join(lines))
