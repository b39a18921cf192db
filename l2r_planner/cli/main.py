"""`l2r-planner`. Each command imports what it needs when it runs, so that `--help` is quick."""

import signal
import sys

import typer

from l2r_planner.cli import (
    bench,
    car,
    doctor,
    drive,
    evaluate,
    label,
    logs,
    memory,
    practice,
    replay,
    report,
    serve,
    subgoals,
    train,
)
from l2r_planner.core.errors import PlannerError

app = typer.Typer(
    help="Learn to race from one camera, with an episodic memory of earlier drives.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (train.train, practice.practice, evaluate.evaluate, drive.drive, serve.serve):
    app.command()(command)
for part in (car.car, car.trainer, car.export, doctor.doctor):
    app.command()(part)
app.command()(logs.inspect)
app.command("import")(logs.import_)
for step in (label.label, replay.replay, subgoals.subgoals, report.report, memory.rollback):
    app.command()(step)
app.add_typer(memory.app, name="episodes")
app.add_typer(bench.app, name="bench")


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a car is stopped first.
    try:
        app(prog_name="l2r-planner")
    except PlannerError as error:
        sys.stderr.write(f"error: {error}\n")
        return error.exit_status
    return 0
