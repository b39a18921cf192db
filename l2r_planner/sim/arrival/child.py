"""`serve` as a child process, on ports that nothing else uses."""

import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from l2r_planner.core.config import L2rConfig
from l2r_planner.core.errors import SimulatorError


def free_ports() -> dict[str, int]:
    """As settings."""
    ports = {}
    with ExitStack() as stack:
        for name in (name for name in L2rConfig.model_fields if name.endswith("_port")):
            probe = stack.enter_context(socket.socket())
            probe.bind(("127.0.0.1", 0))
            ports[f"l2r.{name}"] = probe.getsockname()[1]
    return ports


@contextmanager
def serving(track: str, ports: Mapping[str, int], seed: int = 0) -> Iterator[subprocess.Popen[str]]:
    """The process, once it listens. When it has ended, its output is what it counted, in JSON."""
    arguments = ["serve", "--json", f"--track={track}", f"--seed={seed}"]
    arguments += [f"--set={name}={port}" for name, port in ports.items()]
    command, pipe = [sys.executable, "-m", "l2r_planner", *arguments], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as child:
        try:
            assert child.stderr
            if not (said := child.stderr.readline()).startswith("Serving"):
                raise SimulatorError(f"`serve` did not start: {said.strip()}")
            yield child
        finally:
            child.terminate()
            child.wait()
