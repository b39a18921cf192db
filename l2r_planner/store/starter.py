"""The trained run that ships in the package. `make starter` rebuilds it through this module."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

from l2r_planner.store.run import STARTER_PATH, Run


def pack(source: Run, path: Path) -> None:
    """Copy a run without the frames of phase I, which served only to train its U-Net."""
    shutil.rmtree(path, ignore_errors=True)
    copy = source.copy_to(path)
    for number, episode in enumerate(source.episodes()):
        if episode.images is not None:
            copy.add_episode(number, replace(episode, images=None))


if __name__ == "__main__":
    pack(Run.open(Path(sys.argv[1])), STARTER_PATH)
