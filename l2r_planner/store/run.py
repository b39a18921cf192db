"""A run directory: its settings, its episodes, its generations and the pointer to one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from l2r_planner.core.config import PRESETS, Config
from l2r_planner.core.episode import Episode, Source
from l2r_planner.core.errors import ConfigError, RunError
from l2r_planner.core.plan import Merit, Phase
from l2r_planner.core.presets import adjusted, differences, named
from l2r_planner.core.settings import flatten, override, validated
from l2r_planner.store.episodes import read_episode, read_outline, read_source, write_episode
from l2r_planner.store.files import PARTIAL_SUFFIX, copy_file, locked, reading_json, write_json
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
    "controls.scale",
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

    def __init__(
        self,
        path: Path,
        config: Config,
        is_export: bool = False,
        chosen: frozenset[str] | None = None,
    ) -> None:
        self.path, self.config = path.absolute(), config
        self.is_export = is_export
        """It has no episodes, so it can drive but not learn."""
        self.chosen = self._evident_choices() if chosen is None else chosen
        """The settings that a user named or a log measured. The rest are mere defaults."""

    @classmethod
    def open(cls, path: Path, settings: Mapping[str, Any] | None = None) -> "Run":
        """An existing run, with `settings` over its saved ones."""
        if not is_run(path):
            raise RunError(f"{path} is not a run; make one with `l2r-planner train --out {path}`")
        with reading_json(path / _SETTINGS) as document:
            saved, is_export = _migrated(document), document.get("export", False)
            stored = frozenset(document["chosen"]) if "chosen" in document else None
        chosen = cls(path, saved, is_export, stored).chosen | named(settings or {}, saved)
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
        return cls(path, config, is_export, chosen)

    def _evident_choices(self) -> frozenset[str]:
        """For a run that has no record of them.

        The lock is the unit of steering that was logged in radians. Only a bag has that, and
        CameraInfo or odometry are what tells a bag from a tub.
        """
        lens = self.config.view.lens
        from_bag = lens == "logged"
        with suppress(RunError):  # A damaged run must still open, to be rolled back.
            if lens == "unknown" and (generation := self.current()):
                from_bag = generation.knows_speed()
        changed = differences(self.config, PRESETS[self.config.planner.kind])
        return changed | ({"controls.lock_rad"} if from_bag else set())

    def continued_in(self, path: Path) -> "Run":
        """This run if `path` is its folder, and otherwise a copy there."""
        return self if path.resolve() == self.path.resolve() else self.copy_to(path)

    def copy_to(self, path: Path, as_export: bool = False) -> "Run":
        """A new run that starts where this one stands, which is left as it is."""
        if not is_unused(path):
            raise RunError(f"{path} is not empty; give a new or empty folder for the run")
        copy, generation = Run(path, self.config, as_export, self.chosen), self.trained()
        fallback = [self._generation_path(generation.number - 1)] if generation.to_beat else []
        for source in [generation.path, *([] if as_export else fallback + self._episode_paths())]:
            copy_file(source, path / source.relative_to(self.path))
        write_json(path / _POINTER, {"generation": generation.number})
        # Last, as this file is what makes a folder a run.
        copy._save_config(
            **({"export": True, "sources": self.sources(generation)} if as_export else {})
        )
        return copy

    def _save_config(self, **marks: Any) -> None:
        settings = {"chosen": sorted(self.chosen), "config": self.config.model_dump()}
        write_json(self.path / _SETTINGS, marks | settings)

    def _check_has_episodes(self) -> None:
        if self.is_export:
            raise RunError(f"{self.path} is an export, without episodes; use the run it came from")

    def check_writable(self) -> None:
        self._check_has_episodes()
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

    def episode(self, number: int) -> Episode:
        return read_episode(self._episode_path(number))

    def outlines(self) -> list[tuple[Phase, int, bool]]:
        """Each episode's phase, its steps and whether it failed, without reading its masks."""
        return [read_outline(path) for path in self._episode_paths()]

    def episode_count(self) -> int:
        return len(self._episode_paths())

    def sources(self, generation: Generation) -> list[Source]:
        """The parts of logs that it remembers."""
        if self.is_export:
            with reading_json(self.path / _SETTINGS) as document:
                return [Source(*each) for each in document["sources"]]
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
        self._switch_to(number)
        return generation

    def adopt(self, generation: Generation) -> Generation:
        """Copy a whole generation's file into this run, and switch the pointer."""
        copy_file(generation.path, self._generation_path(generation.number))
        self._switch_to(generation.number)
        return self.trained()

    def _switch_to(self, number: int) -> None:
        write_json(self.path / _POINTER, {"generation": number})
        for old in _numbered(self.path / "generations")[:-KEPT_GENERATIONS]:
            old.unlink()

    def _episode_paths(self) -> list[Path]:
        self._check_has_episodes()
        generation, found = self.current(), _numbered(self.path / "episodes")
        count = max(len(found), generation.episodes if generation else 0)
        for path in sorted({self._episode_path(number) for number in range(count)} - set(found)):
            raise RunError(f"{path} is missing; restore it from a copy")
        return found

    def _episode_path(self, number: int) -> Path:
        return self.path / "episodes" / f"{number:06d}.npz"

    def _generation_path(self, number: int) -> Path:
        return self.path / "generations" / f"{number:06d}.npz"


def _migrated(document: Mapping[str, Any]) -> Config:
    """Before format 5, a run that imitates did not record its camera."""
    config = validated(Config, document["config"])
    is_blind = document["format"] < 5 and config.imitates
    return override(config, {"view.lens": "unknown"}) if is_blind else config


def _numbered(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]" * 6 + ".npz"))
