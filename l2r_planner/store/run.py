"""A run directory: its settings, its episodes, its generations and the pointer to one."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from l2r_planner.core.config import Config
from l2r_planner.core.episode import Episode, Source
from l2r_planner.core.errors import ConfigError, RunError
from l2r_planner.core.plan import Merit
from l2r_planner.core.presets import adjusted
from l2r_planner.core.settings import flatten, validated
from l2r_planner.store.episodes import read_episode, read_source, write_episode
from l2r_planner.store.files import PARTIAL_SUFFIX, locked, reading_json, replacing, write_json
from l2r_planner.store.generation import Generation, Networks, Remembered

KEPT_GENERATIONS = 3
STARTER = "starter"
STARTER_PATH = Path(__file__).absolute().parents[1] / STARTER
_SETTINGS, _POINTER = "run.json", "current.json"
# The stored masks and networks have these built in.
_BUILT_IN = (
    "view.",
    "unet.width",
    "vae.width",
    "vae.latent_size",
    "memory.mirror",
    "racing.wheelbase_m",
)


def agent_path(name: str) -> Path:
    """`starter` is the run in the package; a folder of that name is `./starter`."""
    return STARTER_PATH if name == STARTER else Path(name).expanduser()


def is_run(path: Path) -> bool:
    return os.path.isfile(path / _SETTINGS)


def is_unused(path: Path) -> bool:
    try:
        return not path.exists() or all(entry.suffix == PARTIAL_SUFFIX for entry in path.iterdir())
    except OSError as error:
        raise RunError(f"cannot make a run in {path}: {error.strerror}") from error


class Run:
    """Anyone may read a run at any time. A writer holds `writing()`, which also creates it."""

    def __init__(self, path: Path, config: Config) -> None:
        self.path, self.config = path.absolute(), config

    @classmethod
    def open(cls, path: Path, settings: Mapping[str, Any] | None = None) -> "Run":
        """An existing run, with `settings` over its saved ones."""
        if not is_run(path):
            raise RunError(f"{path} is not a run; make one with `l2r-planner train --out {path}`")
        with reading_json(path / _SETTINGS) as document:
            saved = validated(Config, document["config"])
        config = adjusted(saved, settings or {})
        if config.sim.is_outside != saved.sim.is_outside:
            raise ConfigError(
                f"{path} was learned in {saved.sim.name}, and {config.sim.name} has another car "
                f"and camera; train a new run with --sim {config.sim.name}"
            )
        now = flatten(config)
        for name, value in flatten(saved).items():
            if name.startswith(_BUILT_IN) and now[name] != value:
                raise ConfigError(
                    f"{path} was learned with {name} = {value}; train a new run to change it"
                )
        return cls(path, config)

    def continued_in(self, path: Path) -> "Run":
        """This run if `path` is its folder, and otherwise a copy there."""
        return self if path.resolve() == self.path.resolve() else self.copy_to(path)

    def copy_to(self, path: Path) -> "Run":
        """A new run that starts where this one stands, which is left as it is."""
        if not is_unused(path):
            raise RunError(f"{path} is not empty; give a new or empty folder for the run")
        copy, generation = Run(path, self.config), self.trained()
        fallback = [self._generation_path(generation.number - 1)] if generation.to_beat else []
        for source in [*fallback, generation.path, *self._episode_paths()]:
            with source.open("rb") as old, replacing(path / source.relative_to(self.path)) as new:
                shutil.copyfileobj(old, new)
        write_json(path / _POINTER, {"generation": generation.number})
        copy._save_config()  # Last, as this file is what makes a folder a run.
        return copy

    def _save_config(self) -> None:
        write_json(self.path / _SETTINGS, {"config": self.config.model_dump()})

    def check_writable(self) -> None:
        if self.path.resolve() == STARTER_PATH.resolve():
            raise RunError(
                "the starter is part of the package and stays as it is; learn in a copy, "
                "such as `l2r-planner drive starter --out RUN` makes"
            )

    @contextmanager
    def writing(self, save_config: bool = True) -> Iterator[None]:
        """Keeps other writers out. The lock ends with its process, however that ends."""
        self.check_writable()
        with locked(self.path, "training"):
            if save_config:
                self._save_config()
            yield

    def episodes(self) -> Iterator[Episode]:
        return map(read_episode, self._episode_paths())

    def episode_count(self) -> int:
        return len(self._episode_paths())

    def sources(self, generation: Generation) -> list[Source]:
        """The parts of logs that it remembers."""
        numbers = set(range(generation.episodes)) - generation.forgotten
        return [found for n in sorted(numbers) if (found := read_source(self._episode_path(n)))]

    def add_episode(self, number: int, episode: Episode) -> None:
        write_episode(self._episode_path(number), episode)

    def current(self) -> Generation | None:
        """None until phase I has ended."""
        if not (self.path / _POINTER).exists():
            return None
        with reading_json(self.path / _POINTER) as pointer:
            return self.generation(pointer["generation"])

    def generation(self, number: int) -> Generation:
        """One of the last `KEPT_GENERATIONS`."""
        return Generation.open(self._generation_path(number))

    def kept_generations(self) -> list[Generation]:
        return [Generation.open(path) for path in _numbered(self.path / "generations")]

    def trained(self) -> Generation:
        generation = self.current()
        if generation is None:
            raise RunError(
                f"{self.path} has no memory yet; go on with `l2r-planner train --out {self.path}`"
            )
        return generation

    def repeat_generation(self, number: int, episodes: int) -> Generation:
        """End a trial: the current generation, or the one before it, goes on as the next."""
        old, undoes = self.generation(number), number != self.trained().number
        return self.add_generation(
            old.networks(), old.remembered(), episodes, None, undoes, old.forgotten
        )

    def roll_back(self, number: int) -> Generation:
        """An earlier generation goes on as the next, and forgets the episodes after it."""
        current, count = self.trained(), self.episode_count()
        earlier = {
            old.number: old for old in self.kept_generations() if old.number < current.number
        }
        if (old := earlier.get(number)) is None:
            kept = f"choose from {', '.join(map(str, earlier))}" if earlier else "it keeps none"
            raise RunError(f"{self.path} has no such earlier generation; {kept}")
        forgotten = old.forgotten | frozenset(range(old.episodes, count))
        return self.add_generation(old.networks(), old.remembered(), count, forgotten=forgotten)

    def add_generation(
        self,
        networks: Networks,
        memory: Remembered,
        episodes: int,
        to_beat: Merit | None = None,
        undoes: bool = False,
        forgotten: frozenset[int] = frozenset(),
    ) -> Generation:
        """Write the next generation beside the current one, then switch the pointer."""
        current = self.current()
        number, undone = (current.number + 1, current.undone + undoes) if current else (1, 0)
        path = self._generation_path(number)
        generation = Generation(
            path, number, episodes, self.config.view, to_beat, undone, forgotten
        )
        generation.write(networks, memory)
        write_json(self.path / _POINTER, {"generation": number})
        for old in _numbered(generation.path.parent)[:-KEPT_GENERATIONS]:
            old.unlink()
        return generation

    def _episode_paths(self) -> list[Path]:
        generation, found = self.current(), _numbered(self.path / "episodes")
        count = max(len(found), generation.episodes if generation else 0)
        for path in sorted({self._episode_path(number) for number in range(count)} - set(found)):
            raise RunError(f"{path} is missing; restore it from a copy")
        return found

    def _episode_path(self, number: int) -> Path:
        return self.path / "episodes" / f"{number:06d}.npz"

    def _generation_path(self, number: int) -> Path:
        return self.path / "generations" / f"{number:06d}.npz"


def _numbered(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]" * 6 + ".npz"))
