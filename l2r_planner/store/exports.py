"""A run without its episodes, for a car; and the generations that reach it there."""

from pathlib import Path

from l2r_planner.core.errors import DamageError, RunError
from l2r_planner.store.files import PARTIAL_SUFFIX, replacing
from l2r_planner.store.generation import Generation
from l2r_planner.store.run import Run


def check_export(run: Run) -> None:
    if not run.is_export:
        raise RunError(
            f"a remote trainer's generations go into an export, and {run.path} is none; make one "
            "on the trainer's host with `l2r-planner export RUN --out FOLDER`, and copy it here"
        )


def receive(run: Run, data: bytes) -> Generation:
    """The current generation, once `data` has taken its place if it is a later one."""
    current, path = run.trained(), run.path / f"received{PARTIAL_SUFFIX}"
    try:
        with replacing(path) as file:
            file.write(data)
        new = _whole(path)
        if new.relearned != current.relearned:
            raise RunError(
                f"the trainer's run has been learned again since it was exported to {run.path}, "
                "and its settings may have changed; export it again"
            )
        # Otherwise a run keeps its U-Net for good, so that tells it from any other.
        if new.networks().segmenter != current.networks().segmenter:
            raise RunError(f"the trainer has another run than the one exported to {run.path}")
        if new.number < current.number:
            raise RunError(f"the trainer is at generation {new.number}, and {run.path} is past it")
        return current if new.number == current.number else run.adopt(new)
    finally:
        path.unlink(missing_ok=True)


def _whole(path: Path) -> Generation:
    try:
        return Generation.open(path).verified()
    except DamageError as error:
        raise RunError("a generation arrived damaged") from error
