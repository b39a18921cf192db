"""Whether the other nodes are alive and well."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from l2r_planner.vehicle.gate import Trouble

_SILENCE_S = 3.0


class HealthRecord(BaseModel):
    node: str
    host: str
    pid: int
    active: bool
    ready: bool = True
    """False from a node that keeps data, until that has begun to reach it."""
    trouble: Trouble | None = None
    generation: int | None = None
    lost: bool = False
    """Whether the planner has no memory near this view."""
    gate: int | None = None
    """The last gate that this node saw driving or at fault."""


@cache
def this_host() -> str:
    """The same for all processes that can see each other's numbers."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{os.stat('/proc/self/ns/pid').st_ino}"


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] not in b"ZX"
    except OSError:
        return False


class Roll:
    """A death on this host is seen at once, from the process; any other by its silence."""

    def __init__(self, nodes: Iterable[str]) -> None:
        self.nodes = list(nodes)
        self.records: dict[str, HealthRecord] = {}
        self._heard_s: dict[str, float] = {}
        self._dead: set[str] = set()

    def add(self, record: HealthRecord, now_s: float) -> None:
        if record.node in self.nodes:
            self.records[record.node], self._heard_s[record.node] = record, now_s

    @property
    def is_complete(self) -> bool:
        return len(self.records) == len(self.nodes)

    def look(self, now_s: float) -> None:
        self._dead = {
            name
            for name, record in self.records.items()
            if now_s - self._heard_s[name] > _SILENCE_S
            or (record.host == this_host() and not is_alive(record.pid))
        }

    def trouble(self, ignored: str = "") -> Trouble | None:
        for name in self.nodes:
            if name not in self.records:
                return Trouble("node_missing", f"{name} has not reported yet")
            if name in self._dead:
                return Trouble("node_died", f"{name} has died")
            if not self.records[name].active:
                return Trouble("node_inactive", f"{name} is not active")
        troubles = (self.records[name].trouble for name in self.nodes)
        return next((each for each in troubles if each and each.reason != ignored), None)

    def not_ready(self) -> Trouble | None:
        for name in (name for name, record in self.records.items() if not record.ready):
            return Trouble("node_missing", f"{name} does not hear the masks yet")
        numbers = {record.generation for record in self.records.values()} - {None}
        return Trouble("switching", "a new generation is loading") if len(numbers) > 1 else None
