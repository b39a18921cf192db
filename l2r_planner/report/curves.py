"""The paper's Fig. 5: success against training steps."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

Curve = Sequence[tuple[int, float]]
"""Steps and success in per cent, of one seed."""


def plot_success(curves: Mapping[str, Sequence[Curve]], title: str, path: Path) -> None:
    """A thin line for each seed and a thick one for their mean."""
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for number, (name, seeds) in enumerate(curves.items()):
        steps, success = np.array(seeds).T
        axes.plot(steps, success, color=f"C{number}", linewidth=0.7, alpha=0.4)
        axes.plot(steps.mean(1), success.mean(1), "o-", color=f"C{number}", label=name)
    axes.set(title=title, xlabel="Training steps", ylabel="Segments without a fault (%)")
    axes.set(xlim=(0, None), ylim=(0, 102))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path)
