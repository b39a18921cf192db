"""`l2r-planner episodes` and `rollback`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, progress_bars, table
from l2r_planner.core.errors import ConfigError

if TYPE_CHECKING:
    from l2r_planner.store.run import Run

app = typer.Typer(help="List, add, forget or restore the episodes of a run.", no_args_is_help=True)
RunPath = Annotated[str, Argument(metavar="RUN", help="A run's folder.")]
Copy = Annotated[
    Path | None, Option(metavar="RUN", help="Learn in a copy in this new folder; starter needs it.")
]
Numbers = Annotated[list[str], Argument(help="Episodes as they are listed, such as 3 or 10-14.")]


@app.command("list")
def list_(agent: RunPath, as_json: options.AsJson = False) -> None:
    """Each episode, where it came from, and whether it is forgotten."""
    from l2r_planner.core.episode import NO_EPISODE

    run = options.trained_run(agent, {})
    generation = run.trained()
    episodes = [
        {
            "episode": number,
            "phase": str(episode.phase),
            "steps": len(episode),
            "ending": str(episode.ending),
            "damaged": episode is NO_EPISODE,
            "forgotten": number in generation.forgotten,
            "source": episode.source and episode.source._asdict(),
        }
        for number, episode in enumerate(run.episodes(frozenset(range(run.episode_count()))))
    ]
    rows = [["Episode", "Phase", "Steps", "Ending", "Memory", "From"]]
    rows += [_row(each) for each in episodes]
    kept = [each.number for each in run.kept_generations()]
    answer(
        {"episodes": episodes, "generation": generation.number, "generations": kept},
        as_json,
        f"{table(rows)}\n\ngeneration {generation.number}; kept: {', '.join(map(str, kept))}",
    )


@app.command()
def add(
    agent: RunPath,
    datasets: Annotated[list[Path], Argument(help="Folders that `import` made.")],
    out: Copy = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn what is new or corrected in these datasets. The run's U-Net stays as it is."""
    from l2r_planner.learning.offer import check_usable, parts_of
    from l2r_planner.logs.dataset import Dataset

    run, opened = options.trained_run(agent, {}), [Dataset.open(path) for path in datasets]
    check_usable(parts_of(opened), run.config)
    from l2r_planner.learning.demonstrations import learn_from
    from l2r_planner.learning.learner import Learner

    run = run.continued_in(out or run.path)
    with progress_bars() as progress, run.writing(save_config=False):
        before = run.trained().forgotten
        added = learn_from(run, Learner(run, progress), opened, progress, adds=True)
    replaced = len(run.trained().forgotten - before)
    text = f"added {added} episodes" + f" in place of {replaced}" * bool(replaced)
    _tell(run, text + ", and left the U-Net as it was" * bool(added), as_json, added=added)


@app.command()
def forget(
    agent: RunPath, episodes: Numbers, out: Copy = None, as_json: options.AsJson = False
) -> None:
    """Learn again without these episodes. Their files stay."""
    _revise(agent, episodes, True, as_json, out)


@app.command()
def restore(agent: RunPath, episodes: Numbers, as_json: options.AsJson = False) -> None:
    """Learn again with episodes that were forgotten."""
    _revise(agent, episodes, False, as_json)


def rollback(
    agent: RunPath,
    to: Annotated[int | None, Option(help="One of the kept generations [the one before].")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Go back to an earlier generation, and forget the episodes that came after it."""
    from l2r_planner.store.recovery import roll_back
    from l2r_planner.store.run import agent_path

    run, number = roll_back(agent_path(agent), to)
    _tell(run, f"it drives as generation {number} did", as_json, restored=number)


def _revise(
    agent: str, texts: list[str], forgets: bool, as_json: bool, out: Path | None = None
) -> None:
    run = options.trained_run(agent, {})
    numbers = _numbers(texts, run.episode_count())
    run = run.continued_in(out or run.path)
    with progress_bars() as progress, run.writing(save_config=False):
        before = run.trained().forgotten
        after = before | numbers if forgets else before - numbers
        if len(after) == run.episode_count():
            raise ConfigError("that would leave the run no episode at all")
        if after != before:
            from l2r_planner.learning.learner import Learner

            Learner(run, progress, after).relearn()
    _tell(run, f"{'forgot' if forgets else 'restored'} {len(after ^ before)} episodes", as_json)


def _numbers(texts: list[str], count: int) -> frozenset[int]:
    numbers: set[int] = set()
    for text in " ".join(texts).replace(",", " ").split():
        found = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text)
        if not found or not int(found[1]) <= int(found[2] or found[1]) < count:
            raise ConfigError(f"{text!r} is none of the run's episodes, which are 0-{count - 1}")
        numbers.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return frozenset(numbers)


def _row(told: dict[str, Any]) -> list[str]:
    source = (
        "{log}, {start_s:.1f} to {end_s:.1f} s".format(**told["source"]) if told["source"] else ""
    )
    state = "forgotten" if told["forgotten"] else "kept"
    if told["damaged"]:
        return [str(told["episode"]), "", "", "damaged", state, ""]
    return [
        str(told["episode"]),
        told["phase"],
        f"{told['steps']:,}",
        told["ending"],
        state,
        source,
    ]


def _tell(run: "Run", text: str, as_json: bool, **more: int) -> None:
    generation = run.trained()
    result = {"generation": generation.number, "forgotten": sorted(generation.forgotten), **more}
    answer(result, as_json, f"{text}; {run.path} is at generation {generation.number}")
