"""A run directory: its settings, its episodes, its generations and the pointer to one."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from l2r_planner.core.config import PRESETS, Config
from l2r_planner.core.episode import NO_EPISODE, Episode, Source
from l2r_planner.core.errors import ConfigError, DamageError, RunError
from l2r_planner.core.plan import Merit, Phase
from l2r_planner.core.presets import adjusted, differences, named
from l2r_planner.core.settings import flatten, override, validated
from l2r_planner.store import layout
from l2r_planner.store.episodes import read_episode, read_outline, read_source, write_episode
from l2r_planner.store.files import copy_file, locked, reading_json, replacing, write_json
from l2r_planner.store.generation import Generation, Networks, Remembered, rollback_remedy
from l2r_planner.store.layout import is_run as is_run
from l2r_planner.store.layout import is_unused as is_unused

KEPT_GENERATIONS = 3
STARTER = "starter"
STARTER_PATH = Path(__file__).absolute().parents[1] / STARTER
T = TypeVar("T")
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
# What `train --from` took from a run's logs, before runs recorded that.
_OF_LOGS = (
    "controls.",
    *(f"view.{name}" for name in ("lens", "aspect", "fov_deg", "horizon", "top", "bottom")),
)


def agent_path(name: str) -> Path:
    """`starter` is the run in the package; a folder of that name is `./starter`."""
    if name != STARTER:
        return Path(name).expanduser()
    if Path(name).resolve() != STARTER_PATH.resolve():
        check_unambiguous(name, "the run in the package", f"{STARTER_PATH} for the packaged one")
    return STARTER_PATH


def check_unambiguous(name: str, meaning: str, remedy: str) -> None:
    """Refuses a reserved name that a run in the current folder also has."""
    if is_run(Path(name)) or Path(name, layout.GENERATIONS).is_dir():
        raise ConfigError(
            f"{name} names both {meaning} and a run in this folder; give ./{name} for yours, "
            f"or {remedy}"
        )


@dataclass(eq=False)
class Run:
    """Anyone may read a run at any time. A writer holds `writing()`, which also creates it."""

    path: Path
    config: Config
    is_export: bool = False
    """It has no episodes, so it can drive but not learn."""
    chosen: frozenset[str] = frozenset()
    """The settings that a user named or a log measured. The rest are mere defaults."""
    logged: Mapping[str, Any] = field(default_factory=dict)
    """The settings that its logs gave, so that a correction of them can be told."""
    relearned: int = 0
    """How often it has been learned again from the start, since its inputs had changed."""
    is_logged_guessed: bool = False
    """Before format 6, a run did not record whether its logs or a user gave a setting."""

    def __post_init__(self) -> None:
        self.path = self.path.absolute()

    @classmethod
    def open(cls, path: Path, settings: Mapping[str, Any] | None = None) -> "Run":
        """An existing run, with `settings` over its saved ones."""
        if not (is_run(path) or (path / layout.SPARE_SETTINGS).is_file()):
            raise RunError(f"{path} is not a run; make one with `l2r-planner train --out {path}`")
        run = stored_run(path, layout.SETTINGS)
        saved, config = run.config, adjusted(run.config, settings or {})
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
        return replace(run, config=config, chosen=run.chosen | named(settings or {}, saved))

    @property
    def is_from_logs(self) -> bool:
        """Whether it was begun with `train --from`."""
        return bool(self.logged) or self.config.view.lens != "ideal"

    @property
    def inherited(self) -> frozenset[str]:
        """The settings that still have the values which its logs gave."""
        now = flatten(self.config)
        return frozenset(name for name, value in self.logged.items() if now.get(name) == value)

    def continued_in(self, path: Path) -> "Run":
        """This run if `path` is its folder, and otherwise a copy there."""
        return self if path.resolve() == self.path.resolve() else self.copy_to(path)

    def copy_to(self, path: Path, as_export: bool = False) -> "Run":
        """A new run that starts where this one stands, which is left as it is."""
        copy, generation = replace(self, path=path, is_export=as_export), self.trained().verified()
        marks = {"export": True, "sources": self.sources(generation)} if as_export else {}
        files = [generation.path]
        if not as_export:
            files += [self.generation_path(generation.number - 1)] if generation.to_beat else []
            self._read_all(read_outline, None)  # So that no copy is made that could not learn.
            files += layout.numbered(self.path / layout.EPISODES)
        sources = {path / file.relative_to(self.path): file for file in files}
        with locked(path, "writing to"):
            layout.clear_for_copy(path, sources)
            with replacing(path / layout.COPYING):
                pass
            for target, source in sources.items():
                copy_file(source, target)
            copy.point_to(generation.number)
            copy._save_config(**marks)  # Last, as this file is what makes a folder a run.
            (path / layout.COPYING).unlink()
        return copy

    def _save_config(self, **marks: Any) -> None:
        marks |= {"chosen": sorted(self.chosen), "logged": dict(self.logged)}
        marks |= {"relearned": self.relearned, "config": self.config.model_dump()}
        write_json(self.path / layout.SETTINGS, marks)
        self._keep_spare_settings()

    def _keep_spare_settings(self) -> None:
        if is_run(self.path) and (self.path / layout.POINTER).exists():
            copy_file(self.path / layout.SETTINGS, self.path / layout.SPARE_SETTINGS)

    def _check_has_episodes(self) -> None:
        if self.is_export:
            raise RunError(f"{self.path} is an export, without episodes; use the run it came from")

    def check_writable(self) -> None:
        self._check_has_episodes()
        if self.path.resolve() == STARTER_PATH.resolve():
            raise RunError(
                "the starter is part of the package and stays as it is; learn in a copy, "
                "such as `--out RUN` makes"
            )

    @contextmanager
    def writing(self, save_config: bool = True) -> Iterator[None]:
        """Keeps other writers out. The lock ends with its process, however that ends."""
        self.check_writable()
        with locked(self.path, "training"):
            # A copy that was killed at its very end is whole, and from here on more than a copy.
            (self.path / layout.COPYING).unlink(missing_ok=True)
            if save_config:
                self._save_config()
            yield

    def episodes(self, forgotten: frozenset[int] | None = None) -> Iterator[Episode]:
        """One that is forgotten may be damaged, and then reads as `NO_EPISODE`."""
        return self._read_each(read_episode, NO_EPISODE, forgotten)

    def episode(self, number: int) -> Episode:
        return read_episode(self._episode_path(number))

    def outlines(self) -> list[tuple[Phase, int, bool]]:
        """Each episode's phase, its steps and whether it failed, without reading its masks."""
        return self._read_all(read_outline, (NO_EPISODE.phase, 0, False))

    def episode_count(self) -> int:
        """With those whose files have been lost."""
        self._check_has_episodes()
        counts = [int(path.stem) + 1 for path in layout.numbered(self.path / layout.EPISODES)]
        return max([0, *counts, *(each.episodes for each in self.kept_generations())])

    def damaged_episodes(self) -> list[int]:
        everything = frozenset(range(self.episode_count()))
        return [n for n, each in enumerate(self.episodes(everything)) if each is NO_EPISODE]

    def _read_all(self, read: Callable[[Path], T], lost: T) -> list[T]:
        return list(self._read_each(read, lost, None))

    def _read_each(
        self, read: Callable[[Path], T], lost: T, forgotten: frozenset[int] | None
    ) -> Iterator[T]:
        count, generation = self.episode_count(), self.current()
        own = generation.forgotten if generation else frozenset()
        for number in range(count):
            try:
                yield read(self._episode_path(number))
            except DamageError as error:
                if number in (own if forgotten is None else forgotten):
                    yield lost
                elif generation is None:
                    raise
                else:
                    numbers = " ".join(map(str, sorted(set(self.damaged_episodes()) - own)))
                    remedy = f"l2r-planner episodes forget {shlex.quote(str(self.path))} {numbers}"
                    way_out = f", or run `{remedy}`" * bool(numbers)
                    raise DamageError(f"{error}{way_out}") from error

    def sources(self, generation: Generation) -> list[Source]:
        """The parts of logs that it remembers."""
        if self.is_export:
            with reading_json(self.path / layout.SETTINGS) as document:
                return [Source(*each) for each in document["sources"]]
        found = self._read_all(read_source, None)[: generation.episodes]
        return [each for n, each in enumerate(found) if each and n not in generation.forgotten]

    def add_episode(self, number: int, episode: Episode) -> None:
        write_episode(self._episode_path(number), episode)

    def drop_unlearned_logs(self) -> None:
        """Removes the episodes that a stopped command copied from datasets, and never learned.

        The datasets may have been corrected since, or be given no more.
        """
        if current := self.current():  # It may have been stopped before it switched the pointer.
            self.generation_path(current.number + 1).unlink(missing_ok=True)
        learned = max((each.episodes for each in self.kept_generations()), default=0)
        for path in reversed(layout.numbered(self.path / layout.EPISODES)):
            try:
                if int(path.stem) < learned or not read_source(path):
                    return
            except DamageError:
                return
            path.unlink()

    def current_number(self) -> int:
        with reading_json(self.path / layout.POINTER, rollback_remedy(self.path)) as pointer:
            return int(pointer["generation"])

    def current(self) -> Generation | None:
        """None until phase I has ended."""
        # The first generation is written before there is a pointer, and the spare settings after.
        has_lost_pointer = is_run(self.path) and (
            (self.path / layout.SPARE_SETTINGS).exists()
            or any(int(path.stem) > 1 for path in self._generation_paths())
        )
        is_begun = has_lost_pointer or (self.path / layout.POINTER).exists()
        return self.generation(self.current_number()) if is_begun else None

    def generation(self, number: int) -> Generation:
        """One of the last `KEPT_GENERATIONS`."""
        return Generation.open(self.generation_path(number))

    def kept_generations(self) -> list[Generation]:
        """Those that still open."""
        kept = []
        for path in self._generation_paths():
            with suppress(DamageError):
                kept.append(Generation.open(path))
        return kept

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
        path, view = self.generation_path(number), self.config.view
        generation = Generation(
            path, number, episodes, view, to_beat, undone, forgotten, self.relearned
        )
        generation.write(networks, memory)
        self._switch_to(number)
        return generation

    def adopt(self, generation: Generation) -> Generation:
        """Copy a whole generation's file into this run, and switch the pointer."""
        copy_file(generation.path, self.generation_path(generation.number))
        self._switch_to(generation.number)
        return self.trained()

    def point_to(self, number: int) -> None:
        write_json(self.path / layout.POINTER, {"generation": number})
        self._keep_spare_settings()

    def _switch_to(self, number: int) -> None:
        self.point_to(number)
        for old in self._generation_paths()[:-KEPT_GENERATIONS]:
            old.unlink()

    def _episode_path(self, number: int) -> Path:
        return self.path / layout.EPISODES / f"{number:06d}.npz"

    def generation_path(self, number: int) -> Path:
        return self.path / layout.GENERATIONS / f"{number:06d}.npz"

    def _generation_paths(self) -> list[Path]:
        return layout.numbered(self.path / layout.GENERATIONS)


def stored_run(path: Path, settings_file: str) -> Run:
    has_spare = settings_file == layout.SETTINGS and (path / layout.SPARE_SETTINGS).is_file()
    with reading_json(path / settings_file, rollback_remedy(path) * has_spare) as document:
        config = validated(Config, document["config"])
        if document["format"] < 5 and config.imitates:  # It did not record its camera.
            config = override(config, {"view.lens": "unknown"})
        run = Run(path, config, document.get("export", False))
        if "chosen" in document:
            chosen, logged = frozenset(document["chosen"]), dict(document.get("logged", {}))
            return replace(
                run, chosen=chosen, logged=logged, relearned=document.get("relearned", 0)
            )
    return _with_evident_choices(run)


def _with_evident_choices(run: Run) -> Run:
    """Guesses `chosen` and `logged` for a run that did not record them.

    The lock is the unit of steering that was logged in radians. Only a bag has that, and
    CameraInfo or odometry tell a bag from a tub.
    """
    config = run.config
    from_bag = config.view.lens == "logged"
    with suppress(RunError):  # A damaged run must still open, to be rolled back.
        if config.view.lens == "unknown" and (generation := run.current()):
            from_bag = generation.knows_speed()
    chosen = differences(config, PRESETS[config.planner.kind])
    chosen = chosen.union(["controls.lock_rad"] * from_bag)
    logged = {k: v for k, v in flatten(config).items() if k in chosen and k.startswith(_OF_LOGS)}
    logged = logged if run.is_from_logs else {}
    return replace(run, chosen=chosen, logged=logged, is_logged_guessed=True)
