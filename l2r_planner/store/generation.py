"""A generation: the networks and the memory that they encoded, together in one file."""

import shlex
import zipfile
import zlib
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from l2r_planner.core.config import MemoryConfig, ViewConfig
from l2r_planner.core.errors import RunError
from l2r_planner.core.plan import Merit
from l2r_planner.core.types import Floats
from l2r_planner.memory.demos import Demos
from l2r_planner.memory.memory import Memory, Trajectory
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.memory.sectors import Sectors
from l2r_planner.perception.inference import Encoder, OutlineEncoder, RoadReader, Segmenter
from l2r_planner.store.files import (
    Arrays,
    fields_from_arrays,
    fields_to_arrays,
    reading_arrays,
    write_arrays,
)
from l2r_planner.store.racing_memory import racing_arrays, racing_memory


@dataclass(frozen=True)
class Networks:
    """Two ONNX models to drive with, and the VAE's weights to go on training from."""

    segmenter: bytes
    """Empty in a run that was learned from masks alone."""
    encoder: bytes
    vae_weights: dict[str, Floats]
    unet_losses: Floats
    """One per epoch."""
    vae_losses: Floats
    """Reconstruction and KL, (epochs, 2), of all training so far."""
    reader: bytes = b""
    """The racing planner's third ONNX model."""
    sectors: Sectors | None = None
    """They are read from this encoder's latents."""


Remembered = list[Trajectory] | RacingMemory | Demos


def rollback_remedy(run: Path) -> str:
    return f"run `l2r-planner rollback {shlex.quote(str(run))}`"


def _reading(path: Path) -> AbstractContextManager[tuple[dict[str, Any], Arrays]]:
    return reading_arrays(path, rollback_remedy(path.parent.parent))


@dataclass(frozen=True)
class Generation:
    """A handle on the file. Each node reads only the part that it needs."""

    path: Path
    number: int
    episodes: int
    """How many of the run's episodes came before it."""
    view: ViewConfig
    to_beat: Merit | None = None
    """That of the generation before, while this one is on trial."""
    undone: int = 0
    """How many updates so far drove worse, and were not kept."""
    forgotten: frozenset[int] = frozenset()
    """The episodes that are stored, but left out of what is learned."""
    relearned: int = 0
    """As its run's, which tells it from one of the same number that was learned before."""

    @classmethod
    def open(cls, path: Path) -> "Generation":
        with _reading(path) as (header, _):
            view, to_beat = ViewConfig(**header["view"]), header.get("to_beat")
            trial = (to_beat and Merit(**to_beat), header.get("undone", 0))
            forgotten = frozenset(header.get("forgotten", ()))
            number, relearned = header["number"], header.get("relearned", 0)
            return cls(path, number, header["episodes"], view, *trial, forgotten, relearned)

    def verified(self) -> "Generation":
        """Itself, once every byte has been checked. Opening it reads only the header."""
        with _reading(self.path), zipfile.ZipFile(self.path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
        self.networks(), self.remembered()  # A damaged directory can hide whole arrays.
        return self

    def write(self, networks: Networks, memory: Remembered) -> None:
        header = {
            "number": self.number,
            "episodes": self.episodes,
            "view": self.view.model_dump(),
            "to_beat": self.to_beat and self.to_beat.model_dump(),
            "undone": self.undone,
            "forgotten": sorted(self.forgotten),
            "relearned": self.relearned,
        }
        arrays: dict[str, Any] = {
            "segmenter": np.frombuffer(networks.segmenter, np.uint8),
            "encoder": np.frombuffer(networks.encoder, np.uint8),
            "unet_losses": networks.unet_losses,
            "vae_losses": networks.vae_losses,
            **{f"vae.{name}": weights for name, weights in networks.vae_weights.items()},
        }
        arrays |= fields_to_arrays("sectors", networks.sectors) if networks.sectors else {}
        if isinstance(memory, RacingMemory):
            arrays |= {"reader": np.frombuffer(networks.reader, np.uint8), **racing_arrays(memory)}
        elif isinstance(memory, Demos):
            arrays |= fields_to_arrays("demos", memory)
        else:
            rows = [(t.episode, len(t.steers), t.crashed, t.mirrored) for t in memory]
            arrays["trajectories"] = np.array(rows, np.int64)
            for name in ("latents", "steers", "rewards"):
                arrays[name] = np.concatenate([getattr(each, name) for each in memory])
        write_arrays(self.path, header, arrays, compress=True)

    def networks(self) -> Networks:
        with _reading(self.path) as (_, arrays):
            return Networks(
                arrays["segmenter"].tobytes(),
                arrays["encoder"].tobytes(),
                {name[4:]: arrays[name] for name in arrays if name.startswith("vae.")},
                arrays["unet_losses"],
                arrays["vae_losses"],
                arrays["reader"].tobytes() if "reader" in arrays else b"",
                self.sectors(),
            )

    def sectors(self) -> Sectors | None:
        with _reading(self.path) as (_, arrays):
            return (
                fields_from_arrays("sectors", Sectors, arrays)
                if "sectors.looks" in arrays
                else None
            )

    def segmenter(self) -> Segmenter:
        with _reading(self.path) as (_, arrays):
            model = arrays["segmenter"].tobytes()
        if not model:
            raise RunError(
                f"{self.path.parents[1]} was learned from masks alone, and cannot read a camera; "
                "train with a labelled dataset of that camera as a second --from"
            )
        return Segmenter(model, self.view)

    def encoder(self) -> Encoder | OutlineEncoder:
        with _reading(self.path) as (_, arrays):
            model = arrays["encoder"].tobytes()
            if "reader" in arrays:
                return OutlineEncoder(model, self.view)
            return Encoder(model, self.view if "demos.keys" in arrays else None)

    def fingerprint(self) -> int:
        """Of the encoder, which tells this generation from another run's of the same number."""
        with _reading(self.path) as (_, arrays):
            return zlib.crc32(arrays["encoder"].tobytes())

    def reader(self) -> RoadReader:
        with _reading(self.path) as (_, arrays):
            return RoadReader(arrays["reader"].tobytes())

    def racing_memory(self) -> RacingMemory:
        with _reading(self.path) as (_, arrays):
            return racing_memory(arrays)

    def demos(self) -> Demos:
        with _reading(self.path) as (_, arrays):
            return fields_from_arrays("demos", Demos, arrays)

    def knows_speed(self) -> bool:
        """False if it imitates a log without odometry, whose pedal is a throttle's position."""
        with _reading(self.path) as (_, arrays):
            return "demos.keys" not in arrays or bool(np.isfinite(arrays["demos.usual_mps"]))

    def memory(self, config: MemoryConfig) -> Memory:
        """The paper planner's."""
        return Memory([t for t in self._trajectories() if config.mirror or not t.mirrored], config)

    def remembered(self) -> Remembered:
        """What `write` was given."""
        with _reading(self.path) as (_, arrays):
            is_racing, imitates = "reader" in arrays, "demos.keys" in arrays
        return (
            self.racing_memory()
            if is_racing
            else self.demos()
            if imitates
            else self._trajectories()
        )

    def _trajectories(self) -> list[Trajectory]:
        with _reading(self.path) as (_, arrays):
            episodes, lengths, crashed, mirrored = arrays["trajectories"].T
            latents, steers, rewards = (
                np.split(arrays[name], lengths.cumsum()[:-1])
                for name in ("latents", "steers", "rewards")
            )
        flags = (column.astype(bool).tolist() for column in (crashed, mirrored))
        return list(map(Trajectory, episodes.tolist(), latents, steers, rewards, *flags))
