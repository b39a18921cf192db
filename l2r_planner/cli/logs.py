"""`l2r-planner inspect` and `import`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from l2r_planner.cli import log_options as log
from l2r_planner.cli import options
from l2r_planner.cli.output import answer, note, progress_bars, table


def inspect(
    path: log.LogPath,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Say what a log holds, and what is wrong with it."""
    from l2r_planner.logs.inspection import inspect_log

    controls, named = log.given_controls(config, assignments)
    reading = log.log_options(controls, None, 1.0, named)
    with progress_bars() as progress:
        found = inspect_log(path, reading, progress)
    rows = [["Topic", "Type", "Messages", "Use"]]
    for name, topic in found["topics"].items():
        r = topic.get("steer_yaw_r")
        use = (topic["role"] or "") + ("" if r is None else f"; r with the yaw rate {r:.2f}")
        rows.append([name, topic["type"], f"{topic['messages']:,}", use])
    span = "" if found["duration_s"] is None else f" over {found['duration_s']:.1f} s"
    lines = [f"{path}: {found['kind']}, {found['messages']:,} messages{span}", "", table(rows)]
    answer(found, as_json, "\n".join(lines + [f"note: {each}" for each in found["notes"]]))


def import_(
    path: log.LogPath,
    out: Annotated[Path, Option(metavar="DATASET", help="A new folder, or a dataset to add to.")],
    camera: log.Camera = None,
    command: log.Command = None,
    odometry: log.Odometry = None,
    mask: log.Mask = None,
    autonomy: log.Autonomy = None,
    rate: log.Rate = None,
    hold: log.Hold = 1.0,
    shift: log.Shift = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Turn a log into episodes that can be labelled and learned from."""
    from l2r_planner.logs.importing import import_log

    topics: dict[str, Any] = {"camera": camera, "command": command, "odometry": odometry}
    controls, named = log.given_controls(config, assignments)
    reading = log.log_options(
        controls, rate, hold, named, shift, **topics, mask=mask, autonomy=autonomy
    )
    with progress_bars() as progress:
        done = import_log(path, out, reading, progress)
    for each in done.notes:
        note(f"note: {each}")
    causes = "".join(f", {count:,} {cause}" for cause, count in done.skipped_by_cause.items())
    verb = "was replaced, with its labels and marks kept, and has" if done.replaced else "has"
    lines = [
        f"{out}: recording {done.recording} {verb} {done.frames:,} frames in {done.episodes} "
        f"episodes, {done.step_s:g} s apart, with {done.masks:,} masks",
        f"of {done.frames_in_log:,} frames in the log, {done.resampled_away:,} lay between steps; "
        f"{done.skipped:,} were skipped{causes.replace(',', ':', 1)}",
        *(f"{role:9} {topic}" for role, topic in done.topics.items()),
    ]
    answer(asdict(done) | {"dataset": str(out.absolute())}, as_json, "\n".join(lines))
