"""What several test files build on."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from l2r_planner.memory.memory import Trajectory
from l2r_planner.sim.circuit import Circuit

ROOT = Path(__file__).parents[1]
TRACK = "generated:1"
TINY_SETTINGS = {
    "planner.kind": "paper",
    "unet.width": 4,
    "unet.images": 100,
    "unet.epochs": 5,
    "vae.width": 4,
    "vae.images": 64,
    "vae.epochs": 10,
    "training.tracks": TRACK,
    "training.steps": 600,
    "training.straight_episodes": 4,
    "training.unsafe_episodes": 2,
    "training.episode_steps": 80,
}
TINY = [f"--set={name}={value}" for name, value in TINY_SETTINGS.items()]
TINY_RACING = {
    "unet.width": 4,
    "unet.images": 160,
    "unet.epochs": 8,
    "unet.learning_rate": 0.02,
    "vae.width": 8,
    "vae.images": 2560,
    "vae.epochs": 5,
    "training.tracks": TRACK,
    "training.steps": 1800,
    "training.straight_episodes": 32,
}
DEMO_SETTINGS = {
    "unet.width": 4,
    "unet.images": 160,
    "unet.epochs": 14,
    "vae.width": 4,
    "vae.epochs": 15,
}


def command(*arguments):
    return [sys.executable, "-m", "l2r_planner", *map(str, arguments)]


def cli(*arguments):
    """The command's JSON answer."""
    done = subprocess.run(
        command(*arguments, "--json"), capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def page_data(path):
    """A report's blocks of data, by name."""
    found = re.findall(
        r'<script type="application/json" id="([^"]+)">(.*)</script>', path.read_text()
    )
    return {name: json.loads(text) for name, text in found}


def outside_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the outside data {name} is not beside the checkout")
    return path


def ring_points(radius_m=100.0, count=80):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return radius_m * np.column_stack([np.cos(angles), np.sin(angles)])


def ring(radius_m=100.0, half_width_m=6.0):
    """Counter-clockwise, from (radius, 0)."""
    widths = np.full(80, half_width_m)
    return Circuit.from_points("ring", ring_points(radius_m), widths, widths)


def short_circuit(path, changed=False, half_width_m=5.5):
    """A file of about a kilometre, with unlike bends. `changed` moves a fifth of it."""
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    radii = 130 + 45 * np.cos(2 * angles) + 22 * np.sin(3 * angles + 1) + 7 * np.cos(5 * angles)
    radii += changed * 22 * np.exp(-(((angles - 3) / 0.25) ** 2))
    rows = [radii * np.cos(angles), radii * np.sin(angles), *np.full((2, 200), half_width_m)]
    np.savetxt(path, np.column_stack(rows), delimiter=",")
    return path


def drive_through(latents, steer=0.0, crash=False, episode=0):
    """A trajectory that earns 1 a step, and -50 at its end if it crashes."""
    rewards = np.ones(len(latents))
    rewards[-1] = -50 if crash else 1
    return Trajectory(
        episode, np.array(latents, float), np.full(len(latents), steer), rewards, crash
    )


def stored(run):
    """Every array of a run's episodes and of its current generation."""
    paths = [*sorted(run.glob("episodes/*.npz")), max(run.glob("generations/*.npz"))]
    return {str(path.relative_to(run)): dict(np.load(path)) for path in paths}
