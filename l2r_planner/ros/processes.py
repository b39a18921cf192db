"""Starts nodes as child processes, where there is no `ros2 launch`."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import yaml

from l2r_planner.core.errors import GraphError
from l2r_planner.ros.environment import DISMISSAL, DISMISSAL_S
from l2r_planner.ros.names import GATE_NODE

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


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def _dismiss_deputy(group: int) -> None:
    """It stays in its gate's process group, and would wait for that gate to come back."""
    until_s = time.monotonic() + DISMISSAL_S + 1
    with suppress(ProcessLookupError):
        os.killpg(group, DISMISSAL)
        while time.monotonic() < until_s:
            time.sleep(0.02)
            os.killpg(group, 0)


class NodeProcesses:
    """One process for each node. They stop when this is closed, or when this process dies.

    Without a `log_folder`, they write to this process's standard error.
    """

    def __init__(
        self,
        nodes: Iterable[str],
        arguments: list[str],
        log_folder: Path | None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._arguments, self._log_folder, self._variables = arguments, log_folder, variables or {}
        self.children = {name: self._start(name) for name in nodes}

    def restart(self) -> None:
        """Those that have ended."""
        for name, child in self.children.items():
            if child.poll() is not None:
                self.children[name] = self._start(name)

    def check(self, failed_only: bool = False) -> None:
        """Raise, with its last words, if a node has ended."""
        for name, child in self.children.items():
            if child.poll() is not None and (child.returncode == 2 or not failed_only):
                words = self.log(name).strip().rpartition("\n")[2].removeprefix("error: ")
                cause = f": {words}" if words and child.returncode > 0 else ""
                raise GraphError(f"the {name} node ended with status {child.returncode}{cause}")

    def log(self, name: str) -> str:
        folder = self._log_folder
        return (folder / f"{name}.log").read_text(errors="replace") if folder else ""

    def close(self) -> None:
        for child in self.children.values():
            child.terminate()
        for child in self.children.values():
            try:
                child.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
        if (gate := self.children.get(GATE_NODE)) and not gate.returncode:
            _dismiss_deputy(gate.pid)

    def _start(self, name: str) -> subprocess.Popen[bytes]:
        prctl, folder = ctypes.CDLL(None).prctl, self._log_folder
        with (folder / f"{name}.log").open("ab") if folder else nullcontext(2) as log:
            return subprocess.Popen(
                [sys.executable, "-m", "l2r_planner.ros.main", name, *self._arguments],
                env={**os.environ, **self._variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the parent, which stops them in turn.
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
            )
