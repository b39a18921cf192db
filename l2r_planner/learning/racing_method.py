"""How the racing planner learns. Everything is rebuilt from the stored episodes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from l2r_planner.core.config import Config
from l2r_planner.core.episode import Episode
from l2r_planner.core.plan import Merit, Phase
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Floats, Ints
from l2r_planner.learning.hindsight import Hindsight, look_back
from l2r_planner.learning.lessons import Examples, draw_lessons, imagine
from l2r_planner.learning.mapping import Pass, map_places
from l2r_planner.learning.merit import merit_of
from l2r_planner.learning.weights import device_of, load_weights, with_training
from l2r_planner.memory.car_model import CarModel, fit_car
from l2r_planner.memory.places import Place
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.memory.views import Views, view_keys
from l2r_planner.perception import outline
from l2r_planner.perception.export import to_onnx
from l2r_planner.perception.inference import OutlineEncoder, RoadReader
from l2r_planner.perception.outline_vae import OutlineVae, train_outline_vae
from l2r_planner.store.generation import Networks

_IMAGINED_USES = 16  # Lessons drawn for each example that is imagined.
_FINETUNE_RATE = 0.1


class RacingMethod:
    def __init__(self, config: Config, progress: Progress) -> None:
        self._config, self._progress = config, progress
        self._car = CarModel(config.racing.wheelbase_m)
        self._numbers: list[int] = []
        """Of the episodes, which skip those that are forgotten."""
        self._episodes: list[Episode] = []
        self._outlines: list[Floats] = []
        self._hindsights: list[Hindsight] = []
        self._places: list[tuple[Place, list[Pass]]] = []

    def remember(self, number: int, episode: Episode) -> None:
        self._numbers.append(number)
        self._outlines.append(np.array([outline.trace(mask) for mask in episode.masks()]))
        self._episodes.append(episode.without_pictures())

    def latents(self, networks: Networks, number: int) -> Floats:
        outlines = self._outlines[self._numbers.index(number)]
        return OutlineEncoder(networks.encoder, self._config.view).latents(outlines)

    def merit(self, first: int) -> Merit | None:
        """How the episodes from `first` on were driven, if that shows a generation's worth."""
        phase = self._episodes[-1].phase
        if phase in (Phase.STRAIGHT, Phase.UNSAFE, Phase.DEMO):
            return None
        self._look_back()
        drives = {n: each for n, each in self._drives() if n >= first and each[0].phase is phase}
        return merit_of(drives, phase, self._places)

    def learn(self, networks: Networks, rng: np.random.Generator) -> tuple[Networks, RacingMemory]:
        finetunes = self._episodes[-1].phase.races and len(networks.vae_losses) > 0
        self._look_back()
        chosen = self._chosen_steps()
        vae, config = load_weights(OutlineVae(self._config.vae), networks), self._config.vae
        real = Examples(
            _gathered(self._outlines, chosen),
            _gathered([seen.middle for seen in self._hindsights], chosen),
            _gathered([seen.half_width_m for seen in self._hindsights], chosen),
            _gathered([seen.safe_mps for seen in self._hindsights], chosen),
        )
        losses, knows_speeds = [], bool(np.isfinite(real.safe_mps).any())
        if knows_speeds:
            if finetunes:
                rate, epochs = config.learning_rate * _FINETUNE_RATE, config.finetune_epochs
                config = config.model_copy(update={"learning_rate": rate, "epochs": epochs})
            count = config.epochs * config.images // _IMAGINED_USES
            imagined = imagine(self._hindsights, count, self._config.view, rng)
            draw = partial(draw_lessons, real, imagined, self._config, rng)
            losses = train_outline_vae(
                vae.to(device_of(self._config)), draw, config.epochs, config, self._progress
            )
        networks = replace(
            with_training(networks, vae, (outline.FEATURES,), losses),
            reader=to_onnx(vae.reader, (config.latent_size + 1,)),
        )
        views = (
            self._views(networks, chosen, real.outlines, real.safe_mps) if knows_speeds else None
        )
        return networks, RacingMemory(self._car, views, tuple(place for place, _ in self._places))

    def _drives(self) -> Iterator[tuple[int, tuple[Episode, Hindsight]]]:
        return zip(self._numbers, zip(self._episodes, self._hindsights, strict=True), strict=True)

    def _look_back(self) -> None:
        done = len(self._hindsights)
        if done == len(self._episodes):
            return
        # Races are left out of the car's fit: the day's grip and delay are no part of the car.
        if not all(episode.phase.races for episode in self._episodes[done:]):
            training = [episode for episode in self._episodes if not episode.phase.races]
            self._car = fit_car(training, CarModel(self._config.racing.wheelbase_m))
            self._hindsights, done = [], 0
        self._hindsights += [
            look_back(episode, outlines, self._car, self._config)
            for episode, outlines in zip(self._episodes[done:], self._outlines[done:], strict=True)
        ]
        drives = {
            number: (seen, episode.failed)
            for number, (episode, seen) in self._drives()
            if episode.phase.races or episode.phase is Phase.DEMO
        }
        self._places = map_places(drives, self._config.racing)

    def _chosen_steps(self) -> list[Ints]:
        """A circuit counts for about two laps, or its roads would pass for those of all others."""
        chosen: list[Ints] = [
            np.flatnonzero(np.isfinite(seen.half_width_m[:, 0])) for seen in self._hindsights
        ]
        for place, passes in self._places:
            laps = sum(each.survey.length_m for each in passes) / place.length_m
            for each in passes:
                at = self._numbers.index(each.episode)
                chosen[at] = chosen[at][:: max(round(laps / 2), 1)]
        return chosen

    def _views(
        self, networks: Networks, chosen: list[Ints], outlines: Floats, safe_mps: Floats
    ) -> Views:
        known, sides = np.isfinite(safe_mps), 1 + self._config.memory.mirror
        seen = np.concatenate([outlines[known], outline.mirrored(outlines[known])][:sides])
        latents = OutlineEncoder(networks.encoder, self._config.view).latents(seen)
        latent_sd = float(np.sqrt(latents[:, :-1].var(axis=0).mean()))
        mirrored = np.repeat([False, True][:sides], known.sum())

        def column(values: np.ndarray) -> np.ndarray:
            return np.tile(values[known], sides)

        steers = column(_gathered([episode.actions[:, 0] for episode in self._episodes], chosen))
        keys = view_keys(latents, RoadReader(networks.reader).read(latents), latent_sd)
        numbers = np.repeat(np.array(self._numbers, np.int32), list(map(len, chosen)))
        return Views(
            keys=keys.astype(np.float16),
            episodes=column(numbers),
            steps=column(np.concatenate(chosen).astype(np.int32)),
            mirrored=mirrored,
            steers=np.where(mirrored, -steers, steers),
            safe_mps=column(safe_mps),
            survived_mps=column(_gathered([s.survived_mps for s in self._hindsights], chosen)),
            latent_sd=latent_sd,
        )


def _gathered(by_episode: list[np.ndarray], chosen: list[Ints]) -> np.ndarray:
    return np.concatenate([rows[steps] for rows, steps in zip(by_episode, chosen, strict=True)])
