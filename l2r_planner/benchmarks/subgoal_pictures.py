"""The pictures of `bench subgoals`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from l2r_planner.benchmarks.jobs import Row
from l2r_planner.subgoals.demonstrations import Trajectory
from l2r_planner.subgoals.discovery import Subgoals
from l2r_planner.subgoals.methods import METHODS
from l2r_planner.subgoals.tasks.task import Task

_MOST_POINTS = 20_000


def regions(task: Task, shown: Sequence[Trajectory], subgoals: Subgoals, path: Path) -> None:
    """The demonstrated states where they were, each in the colour of its sub-goal."""
    states = np.concatenate([each.states for each in shown])
    states = states[:: len(states) // _MOST_POINTS + 1]
    labels, (x_m, y_m) = subgoals.labels(states), task.places_m(states).T
    figure = Figure(figsize=(4.6, 3.8), layout="constrained")
    axes = figure.subplots()
    for wall in task.walls():
        axes.fill(*wall.T, color="0.35", linewidth=0)
    colours = ListedColormap(colormaps["turbo"](np.linspace(0.1, 0.9, subgoals.found)))
    scale: Row = {"cmap": colours, "vmin": -0.5, "vmax": subgoals.found - 0.5}
    dots = axes.scatter(x_m[labels >= 0], y_m[labels >= 0], 2, labels[labels >= 0], **scale)
    axes.scatter(x_m[labels < 0], y_m[labels < 0], 2, "black")
    axes.set(aspect="equal", title=f"{type(task).__name__}: {subgoals.found} found", xlabel="m")
    figure.colorbar(dots, label="Sub-goal (black is out of set)", ticks=MaxNLocator(integer=True))
    figure.savefig(path, dpi=100)


def curves(groups: Mapping[str, list[Row]], steps: int, path: Path) -> None:
    """A line for each seed, from the episodes that it learned from."""
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    titles = {"success_pct": "Success, %", "steps_to_goal": "Steps to the goal"}
    for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        axes.axhline(groups["demonstrator"][0][key], color="black", ls=":", label="demonstrator")
        for number, name in enumerate(METHODS):
            for seed, row in enumerate(groups[name]):
                values = np.array([each[key] for each in row["curve"] or [row] * 2], float)
                at = (np.arange(len(values)) + 0.5) / len(values) if row["curve"] else np.arange(2)
                axes.plot(at * steps, values, f"C{number}", lw=1, label=None if seed else name)
        axes.set(xlabel="Steps", ylabel=title, title=path.stem.removesuffix("-curves"))
    handles, names = axes.get_legend_handles_labels()
    figure.legend(handles, names, loc="outside right center")
    figure.savefig(path, dpi=100)
