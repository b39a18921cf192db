"""`l2r-planner subgoals`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, note, progress_bars, table


def subgoals(
    path: Annotated[Path, Argument(metavar="DATASET", help="Laps that `import` has read.")],
    count: Annotated[int, Option(min=1, max=100, help="Sectors to seek; some may die out.")] = 10,
    apply: Annotated[
        Path | None, Option(metavar="DATASET", help="Label these frames [the laps' own].")
    ] = None,
    agent: Annotated[
        str | None,
        Option(metavar="RUN", help="Use this run's latents [learned from the dataset]."),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**63 - 1, help="Of the networks.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Split demonstration laps into ordered sectors, and give each frame its sector."""
    from l2r_planner.logs.dataset import Dataset
    from l2r_planner.logs.labels import Labels

    dataset, other = Dataset.open(path), Dataset.open(apply or path)
    if not agent and dataset.recordings[0].has_frames and not Labels(dataset).labelled(1):
        note(f"No frame of {path} is labelled, so the starter's networks look at it.")
        agent = "starter"
    run = options.trained_run(agent, {}) if agent else None

    from l2r_planner.learning.dataset_sectors import Eyes, check_size, labels_of, sectors_of

    check_size(other)
    with progress_bars() as progress:
        eyes = Eyes.of(run) if run else Eyes.learned(dataset, seed, progress)
        sectors = sectors_of(dataset, eyes, count, seed, progress)
        labels = labels_of(other, eyes, sectors, progress).tolist()
    times_s = (sectors.times_s / eyes.config.scale.time).tolist()
    rows = [[str(n), f"{time_s:.1f}", f"{labels.count(n):,}"] for n, time_s in enumerate(times_s)]
    answer(
        {"found": sectors.found, "times_s": times_s, "labels": labels},
        as_json,
        f"{sectors.found} sectors in a lap of {sum(times_s):.1f} s\n"
        f"{table([['Sector', 'Demonstrated, s', f'Frames in {other.path.name}'], *rows])}\n"
        f"out of set: {labels.count(-1):,} of {len(labels):,} frames",
    )
