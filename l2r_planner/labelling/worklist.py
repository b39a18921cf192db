"""The frames that the page lists. They keep their order, whatever is labelled, marked or added."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from pydantic import BaseModel, Field, ValidationError

from l2r_planner.core.errors import RunError
from l2r_planner.labelling.picking import diverse, unlike
from l2r_planner.logs.labels import Frame, Labels
from l2r_planner.store.files import reading_json, write_json


class _Stored(BaseModel):
    names: list[str] = []
    offered: list[str] = []
    count: int = 0
    recordings: int = 0
    port: int = Field(0, ge=0, le=65_535)


class Worklist:
    """It holds no work of the user's, so one that cannot be read is picked again."""

    def __init__(self, labels: Labels, count: int) -> None:
        self._labels, self._path = labels, labels.dataset.path / "labelling" / "frames.json"
        self._stored = _Stored()
        with suppress(RunError, ValidationError), reading_json(self._path) as document:
            self._stored = _Stored.model_validate(document)
        self._saved = self._stored.model_copy(deep=True)
        self._must_pick = count != self._stored.count
        self._stored.count = count

    @property
    def port(self) -> int:
        """The one that the page was last served on."""
        return self._stored.port

    @port.setter
    def port(self, port: int) -> None:
        self._stored.port = port
        self._save()

    def listed(self, frames: Mapping[str, Frame]) -> dict[str, bool]:
        """Each name, and whether the U-Net offered it. `frames` are those that are not excluded.

        An exclusion hides only frames that have no label, and picks no others for them.
        """
        stored, labels = self._stored, self._labels
        drawn = dict.fromkeys(filter(labels.has_picture, labels.files()))
        stored.names = list(dict.fromkeys([*stored.names, *drawn]))
        if self._must_pick or not any(name in frames or name in drawn for name in stored.names):
            self._pick(frames, drawn)
        elif stored.recordings < len(labels.dataset.recordings):
            new = {n: each for n, each in frames.items() if each[0].number >= stored.recordings}
            share = -(-stored.count * len(new) // max(len(frames), 1))
            stored.names += [name for name in diverse(new, share) if name not in stored.names]
        self._must_pick, stored.recordings = False, len(labels.dataset.recordings)
        self._save()
        return {n: n in stored.offered for n in stored.names if n in frames or n in drawn}

    def offer(self, names: list[str]) -> None:
        """Earlier offers stay in the list, as the user may be at work on one."""
        stored = self._stored
        stored.names = list(dict.fromkeys([*stored.names, *names]))
        stored.offered = names
        self._save()

    def _pick(self, frames: Mapping[str, Frame], drawn: Collection[str]) -> None:
        """Frames that have a label count towards the number that was asked for."""
        stored = self._stored
        held = [frame for name in drawn if (frame := self._labels.frame(name))]
        picked = unlike(diverse(frames, stored.count), frames, held)
        offered = [name for name in stored.offered if name not in picked and name not in drawn]
        stored.names = [*sorted({*picked, *drawn}), *offered]

    def _save(self) -> None:
        if self._stored != self._saved:
            with suppress(RunError):  # A dataset that is read-only can still be looked at.
                write_json(self._path, self._stored.model_dump())
            self._saved = self._stored.model_copy(deep=True)
