"""Starts nodes as child processes, where there is no `ros2 launch`."""

import ctypes
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from l2r_planner.core.errors import GraphError

_PR_SET_PDEATHSIG = 1
_GRACE_S = 20


def parameter_arguments(parameters: Mapping[str, Any], folder: Path) -> list[str]:
    """Write a parameter file for every node, and give the arguments that load it."""

    class Quoting(yaml.SafeDumper):
        """ROS reads a bare `y` or `1e3` as a switch or a number."""

    Quoting.add_representer(
        str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"')
    )
    path = folder / "parameters.yaml"
    path.write_text(yaml.dump({"/**": {"ros__parameters": dict(parameters)}}, Dumper=Quoting))
    return ["--ros-args", "--params-file", str(path)]


class NodeProcesses:
    """One process for each node. They stop when this is closed, or when this process dies."""

    def __init__(self, nodes: Iterable[str], arguments: list[str], log_folder: Path) -> None:
        self._log_folder = log_folder
        self.children: dict[str, subprocess.Popen[bytes]] = {}
        prctl = ctypes.CDLL(None).prctl
        for name in nodes:
            with self._log(name).open("wb") as log:
                self.children[name] = subprocess.Popen(
                    [sys.executable, "-m", "l2r_planner.ros.main", name, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C is for the parent, which stops them in turn.
                    preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
                )

    def check(self, failed_only: bool = False) -> None:
        """Raise, with its last words, if a node has ended."""
        for name, child in self.children.items():
            if child.poll() is not None and (child.returncode == 2 or not failed_only):
                words = self._log(name).read_text(errors="replace").strip().rpartition("\n")[2]
                cause = f": {words.removeprefix('error: ')}" if child.returncode > 0 else ""
                raise GraphError(f"the {name} node ended with status {child.returncode}{cause}")

    def close(self) -> None:
        for child in self.children.values():
            child.terminate()
        for child in self.children.values():
            try:
                child.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

    def _log(self, name: str) -> Path:
        return self._log_folder / f"{name}.log"
