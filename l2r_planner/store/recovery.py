"""Going back to an earlier state of a run, whichever of its files are damaged."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from l2r_planner.core.errors import DamageError, RunError
from l2r_planner.store import layout
from l2r_planner.store.files import PARTIAL_SUFFIX, copy_file, locked
from l2r_planner.store.generation import Generation
from l2r_planner.store.run import Run, stored_run

_READY_SUFFIX = f".relearned{PARTIAL_SUFFIX}"


def roll_back(path: Path, number: int | None = None) -> tuple[Run, int]:
    """Makes a whole, earlier generation the next one. Returns the run, and which one that was.

    Where the settings or the pointer were damaged, the last whole generation counts as earlier.
    """
    was_whole = not finish_replacement(path)
    run, has_settings = _opened(path)
    was_whole &= has_settings
    with run.writing(save_config=False):
        numbers = [int(each.stem) for each in layout.numbered(run.path / layout.GENERATIONS)]
        newest = current = max(numbers, default=0)
        pointed = None
        with suppress(DamageError):
            pointed = run.current_number()
        if pointed and pointed in (*numbers, newest + 1):
            current = pointed
        else:
            was_whole = False
        whole = {n: found for n in numbers if (found := _whole(run, n))}
        earlier = [n for n in whole if n < current or (n == current and not was_whole)]
        number = max(earlier, default=None) if number is None else number
        if number not in earlier:
            raise RunError(_choices(run, earlier, sorted(set(numbers) - set(whole))))
        old, episodes = whole[number], run.episode_count()
        forgotten = old.forgotten | frozenset(range(old.episodes, episodes))
        last = max(newest, current) + 1
        new = replace(
            old,
            path=run.generation_path(last),
            number=last,
            episodes=max(episodes, old.episodes),
            to_beat=None,
            undone=whole[max(whole)].undone,
            forgotten=forgotten,
        )
        new.write(old.networks(), old.remembered())
        run.point_to(last)
    return run, number


def _opened(path: Path) -> tuple[Run, bool]:
    """The run, with its spare settings put back if need be, and whether there was no need."""
    try:
        return Run.open(path), True
    except RunError as error:
        is_lost = isinstance(error, DamageError) or not layout.is_run(path)
        if not (is_lost and (path / layout.SPARE_SETTINGS).is_file()):
            raise
    run = stored_run(path, layout.SPARE_SETTINGS)
    with run.writing(save_config=False):
        if layout.is_run(path):  # It may be a slip in an edit that took some work.
            names = (path / f"{layout.SETTINGS}.damaged.{n}" for n in count(1))
            copy_file(path / layout.SETTINGS, next(each for each in names if not each.exists()))
        copy_file(path / layout.SPARE_SETTINGS, path / layout.SETTINGS)
    return run, False


def _whole(run: Run, number: int) -> Generation | None:
    with suppress(DamageError):
        return run.generation(number).verified()
    return None


def _choices(run: Run, earlier: list[int], damaged: list[int]) -> str:
    told = [f"{run.path} has no such earlier generation"]
    told += [f"damaged: {', '.join(map(str, damaged))}"] * bool(damaged)
    told += [f"choose from {', '.join(map(str, earlier))}" if earlier else "it keeps none"]
    if run.relearned and (folder := run.path / layout.EARLIER).is_dir():
        told.append(f"the run as it was before it was learned again is in {folder}")
    return "; ".join(told)


@contextmanager
def replacement(run: Run) -> Iterator[Run]:
    """An empty run with the settings of `run`, which takes its place once the block has ended.

    Until then the stored run drives as it did. Then it moves, whole, to `earlier/N` in its folder.
    """
    new = replace(run, path=run.path / f"relearning{PARTIAL_SUFFIX}")
    with locked(run.path, "training"):
        shutil.rmtree(new.path, ignore_errors=True)
        try:
            yield new
        except BaseException:
            shutil.rmtree(new.path, ignore_errors=True)
            raise
        number = next(n for n in count(1) if not (run.path / layout.EARLIER / str(n)).exists())
        _swap_in(new.path.rename(run.path / f"{number}{_READY_SUFFIX}"))


def finish_replacement(path: Path) -> bool:
    """Completes a `replacement` that was killed while it moved files. Returns whether it had to."""
    for ready in path.glob(f"*{_READY_SUFFIX}"):
        with locked(path, "training"):
            _swap_in(ready)
        return True
    return False


def _swap_in(ready: Path) -> None:
    """May be repeated from any point. `ready` is named for the old run's number in `earlier`."""
    path = ready.parent
    kept = path / layout.EARLIER / ready.name.removesuffix(_READY_SUFFIX)
    if not layout.is_run(kept):
        kept.mkdir(parents=True, exist_ok=True)
        layout.move_contents(path, kept, pointer_first=True)
        copy_file(path / layout.SETTINGS, kept / layout.SETTINGS)
    if layout.is_run(ready):
        for name in (layout.SETTINGS, layout.SPARE_SETTINGS):
            copy_file(ready / layout.SETTINGS, path / name)
        layout.move_contents(ready, path, pointer_first=False)
    shutil.rmtree(ready)
