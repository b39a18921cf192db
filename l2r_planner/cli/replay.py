"""`l2r-planner replay`."""

import math
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from l2r_planner.cli import log_options as log
from l2r_planner.cli import options
from l2r_planner.cli.output import answer, note, progress_bars, table
from l2r_planner.core.errors import ConfigError, LogError

_FIGURES = {
    "steer_r2": ("steering R^2, driving by itself", ".3f"),
    "steer_r2_told_past_steering": ("  told the driver's past steering", ".3f"),
    "steer_r2_straight": ("  always straight", ".3f"),
    "steer_r2_repeat_last": ("  repeat the last steering", ".3f"),
    "steer_mae": ("mean steering error", ".3f"),
    "accel_r2": ("pedal R^2", ".3f"),
    "identical_pct": ("identical actions, %", ".1f"),
    "familiar_pct": ("familiar frames, %", ".1f"),
    "trained_on_pct": ("frames that it trained on, %", ".1f"),
    "mask_iou": ("mask IoU", ".3f"),
    "latency_p50_ms": ("frame to command p50, ms", ".1f"),
    "latency_p99_ms": ("frame to command p99, ms", ".1f"),
}
_Limits = list[str] | None


def replay(
    agent: Annotated[str, Argument(help="A run's folder, or starter.")],
    path: Annotated[Path, Argument(metavar="LOG", help="A log, as for import, or a dataset.")],
    against: Annotated[str | None, Option(metavar="AGENT", help="Another run to compare.")] = None,
    least: Annotated[
        _Limits, Option("--min", metavar="KEY=VALUE", help="Exit with 1 below it, as steer_r2=0.8.")
    ] = None,
    most: Annotated[_Limits, Option("--max", metavar="KEY=VALUE", help="Or above it.")] = None,
    withhold: Annotated[
        bool, Option("--withhold-steering", hidden=True, help="As it always is.")
    ] = False,
    as_recorded: Annotated[
        bool, Option("--as-recorded", help="In our own bag, use the generations that drove.")
    ] = False,
    start: Annotated[float, Option(metavar="SECONDS", help="From the first frame.")] = 0.0,
    end: Annotated[float | None, Option(metavar="SECONDS", help="Likewise.")] = None,
    trace: Annotated[Path | None, Option(metavar="CSV", help="Write a row for each frame.")] = None,
    camera: log.Camera = None,
    command: log.Command = None,
    odometry: log.Odometry = None,
    mask: log.Mask = None,
    rate: log.Rate = None,
    hold: log.Hold = 1.0,
    shift: log.Shift = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Set an agent's decisions on a log against those of the recorded driver."""
    started_s = time.monotonic()
    from l2r_planner.cli.output_files import REPLAY_TRACE, check_output, write_csv
    from l2r_planner.evaluation import replay as replaying
    from l2r_planner.evaluation.agreement import differences, figures
    from l2r_planner.logs.sources import open_steps

    limits = [(1, *_limit(each)) for each in least or []] + [(-1, *_limit(e)) for e in most or []]
    settings = options.given_settings(config, assignments)
    runs = [options.trained_run(name, settings) for name in (agent, against) if name]
    if len({(run.config.controls.lock_rad, run.config.scale) for run in runs}) > 1:
        raise ConfigError(
            "the two runs differ in controls.lock_rad or scale, so their steering does"
        )
    topics: dict[str, Any] = {"camera": camera, "command": command, "odometry": odometry}
    run = runs[0]
    reading = log.log_options(
        run.config.controls, rate, hold, run.chosen, shift, run.inherited, **topics, mask=mask
    )
    check_output(trace, REPLAY_TRACE, log=path, settings=config)
    replayers, rows = [replaying.Replayer(run, as_recorded) for run in runs], []
    with progress_bars() as progress, open_steps(path, reading, progress) as steps:
        chosen = (s for s in steps.until(math.inf if end is None else end) if s.time_s >= start)
        for row in replaying.replay(replayers, chosen, steps.is_own):
            rows.append(row)
            progress("Frames", max(len(rows), min(row[0].frame + 1, len(steps))), len(steps))
    if not rows:
        raise LogError(f"{path} has no frame between --start and --end, or all are excluded")
    ours, *others = zip(*rows, strict=True)
    result = figures(ours)
    result |= {"skipped": steps.skipped.total(), "notes": steps.notes}
    result["assumed_speed_mps"] = replayers[0].assumed_mps
    result["notes"] += [told for each in replayers for told in each.notes]
    for theirs in others:
        result["against"] = figures(theirs) | differences(ours, theirs)
    if not as_recorded and len({each.generation for each in ours} - {None}) > 1:
        result["notes"].append("the memory was updated during this bag; see --as-recorded")
    failed = [
        f"{key} is {_shown(result[key], '.4g')}, and must be "
        f"at {'least' if sign > 0 else 'most'} {limit:g}"
        for sign, key, limit in limits
        if result[key] is None or sign * (result[key] - limit) < 0
    ]
    if trace:
        write_csv(trace, replaying.Moment._fields, ours)
    for each in result["notes"]:
        note(f"note: {each}")
    result |= {"failed": failed, "wall_s": time.monotonic() - started_s}
    answer(result, as_json, _text(result, [name for name in (agent, against) if name]))
    if failed:
        note("\n".join(f"failed: {each}" for each in failed))
        raise Exit(1)


def _limit(text: str) -> tuple[str, float]:
    key, _, value = (part.strip().lower() for part in text.partition("="))
    try:
        if key in (*_FIGURES, "frames", "skipped") and math.isfinite(float(value)):
            return key, float(value)
    except ValueError:
        pass
    raise ConfigError(f"{text!r} is not KEY=NUMBER, with frames, skipped, {', '.join(_FIGURES)}")


def _shown(value: float | None, form: str) -> str:
    return "unknown" if value is None else format(value, form)


def _text(result: dict[str, Any], names: list[str]) -> str:
    both = [result, result.get("against", {})][: len(names)]
    rows = [[f"{result['frames']:,} frames, {result['skipped']:,} skipped", *names]]
    rows += [
        [name, *(_shown(r[key], form) for r in both)] for key, (name, form) in _FIGURES.items()
    ]
    parts = [table(rows)]
    for title, moments, other in (
        ("Worst moments", result["worst"], "recorded_steer"),
        ("Where they differ most", both[-1].get("widest_gaps"), "other_steer"),
    ):
        form = ("{time_s:.2f} s", "{frame}", "{steer:+.2f}", f"{{{other}:+.2f}}", "{reason}")
        heading = [title, "Frame", "Steering", other.partition("_")[0].title(), "Why"]
        parts += (
            [table([heading, *([c.format(**m) for c in form] for m in moments)])] if moments else []
        )
    return "\n\n".join(parts)
