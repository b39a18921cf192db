"""A DonkeyCar tub, of version 1 or 2, as a log."""

import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from l2r_planner.core.errors import LogError
from l2r_planner.core.plan import Ending
from l2r_planner.core.types import MAX_GAP_S, NS_PER_S, Ints
from l2r_planner.logs.controls import signed_commands
from l2r_planner.logs.folders import listed
from l2r_planner.logs.log import Log, LogOptions, Role, Shot, Timeline, Topic, check_size, evenly
from l2r_planner.logs.photos import read_picture

USUAL_RATE_HZ = 20.0
_MANIFEST, _CAMERA, _ANGLE, _MODE = "manifest.json", "cam/image_array", "user/angle", "user/mode"
_PLAUSIBLE_MS = (10, 1000)  # Between frames. Less, and the times are those of a conversion.
_Record = dict[str, Any]


def is_tub(path: Path) -> bool:
    return (path / _MANIFEST).is_file() or any(path.glob("record_*.json"))


class TubLog(Log):
    """A record that cannot be read is held as an empty one."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._is_new = (path / _MANIFEST).is_file()
        self.kind = f"DonkeyCar tub v{1 + self._is_new}"
        self._records, self._deleted = self._read_v2() if self._is_new else self._read_v1()
        self._pictures = path / "images" if self._is_new else path
        if broken := sum(not record for record in self._records.values()):
            self.note(f"{broken} records are cut off or damaged")
        self.topics = []
        for key in sorted(
            {key for each in self._records.values() for key in each if key[:1] != "_"}
        ):
            values = [each[key] for each in self._records.values() if each.get(key) is not None]
            is_picture = key.endswith("image_array")
            kind = "image" if is_picture else type(values[0]).__name__ if values else "null"
            role = {_CAMERA: Role.CAMERA, _ANGLE: Role.COMMAND}.get(key)
            self.topics.append(Topic(key, kind, len(values), role, (Role.CAMERA,) * is_picture))

    @property
    def messages(self) -> int:
        return len(self._records)

    def timeline(self, options: LogOptions) -> Timeline:
        chosen, records = self.choose(options), list(self._records.values())
        numbers = np.array(list(self._records))
        line = Timeline(numbers, [_file(each, chosen[Role.CAMERA]).stem for each in records])
        line.stamps_ns = self._stamps(numbers, options.rate_hz, line.notes)
        if Role.COMMAND in chosen:
            # DonkeyCar steers right with a positive angle.
            commands = np.array([_action(each) for each in records]) * [-1, 1]
            line.actions = signed_commands(commands, options.controls)
        for at, (number, record) in enumerate(self._records.items()):
            after = records[min(at + 1, len(records) - 1)]
            if number in self._deleted:
                line.problems[at], line.endings[at] = "deleted in the tub", Ending.CUT
            elif not record:
                line.problems[at] = "bad record"
            elif line.actions is not None and not np.isfinite(line.actions[at]).all():
                line.problems[at] = "no command"
            elif after and after.get("_session_id") != record.get("_session_id"):
                line.endings[at] = Ending.CUT
            elif _is_piloted(record) and after.get(_MODE) == "user":
                line.endings[at] = Ending.TAKEOVER
        return line

    def shots(self, options: LogOptions) -> Iterator[Shot]:
        camera = self.choose(options)[Role.CAMERA]
        for record in self._records.values():
            yield Shot(partial(read_picture, self._pictures / _file(record, camera).name))

    def _stamps(self, numbers: Ints, rate_hz: float | None, notes: list[str]) -> Ints:
        key = "_timestamp_ms" if self._is_new else "milliseconds"
        times_ms = np.array([_number(record.get(key)) for record in self._records.values()])
        known = np.isfinite(times_ms)
        usual_ms = np.median(np.diff(times_ms[known])) if known.sum() > 1 else math.nan
        if not rate_hz and known.mean() > 0.5 and _PLAUSIBLE_MS[0] <= usual_ms <= _PLAUSIBLE_MS[1]:
            spans_ms = np.diff(np.interp(numbers, numbers[known], times_ms[known]))
            spans_ms[spans_ms < 0] = 2000 * MAX_GAP_S  # The clock was set back.
            return np.rint(np.append(0, spans_ms.cumsum()) * NS_PER_S / 1000).astype(np.int64)
        if not rate_hz:
            why = "are missing" if math.isnan(usual_ms) else f"are {usual_ms:g} ms apart"
            notes.append(
                f"its times {why}, so DonkeyCar's usual {USUAL_RATE_HZ:g} Hz is taken; see --rate"
            )
        return evenly(numbers, rate_hz or USUAL_RATE_HZ)

    def _read_v1(self) -> tuple[dict[int, _Record], set[Any]]:
        files = {
            int(number): path
            for path in listed(self.path)
            if path.suffix == ".json" and (number := path.stem.removeprefix("record_")).isdecimal()
        }
        check_size(self.path, len(files))
        excluded = self.path / "exclude.json"
        deleted = self._numbers(excluded, 0, None) if excluded.is_file() else set()
        return {number: _record(path.read_bytes()) for number, path in files.items()}, deleted

    def _read_v2(self) -> tuple[dict[int, _Record], set[Any]]:
        records: dict[int, _Record] = {}
        number = -1
        # A tub that was never closed has catalogs that its manifest does not name.
        for catalog in (path for path in listed(self.path) if path.suffix == ".catalog"):
            with catalog.open("rb") as lines:
                for record in map(_record, filter(bytes.strip, lines)):
                    given = record.get("_index")
                    number = given if isinstance(given, int) and given > number else number + 1
                    records[number] = record
            check_size(self.path, len(records))
        return records, self._numbers(self.path / _MANIFEST, 4, "deleted_indexes")

    def _numbers(self, path: Path, line: int, key: str | None) -> set[Any]:
        """Which records were deleted. Without that, they would be learned from."""
        try:
            text = path.read_text(encoding="utf-8-sig")
            found = json.loads([t for t in text.splitlines() if t.strip()][line] if key else text)
            return set(found.get(key, ()) if key else found)
        except (ValueError, IndexError, TypeError, AttributeError) as error:
            raise LogError(f"{path} is damaged; it tells which records were deleted") from error


def _record(text: bytes) -> _Record:
    try:
        record = json.loads(text)
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def _file(record: _Record, key: str) -> Path:
    return Path(str(record.get(key)))


def _number(value: Any) -> float:
    return float(value) if isinstance(value, int | float) else math.nan


def _is_piloted(record: _Record) -> bool:
    return str(record.get(_MODE)).startswith("local")


def _action(record: _Record) -> tuple[float, float]:
    """That of whoever drove; in the mode local_angle the user keeps the throttle."""
    steers = "pilot" if _is_piloted(record) else "user"
    pushes = "pilot" if record.get(_MODE) == "local" else "user"
    angle, throttle = record.get(f"{steers}/angle"), record.get(f"{pushes}/throttle")
    steer, pedal = np.clip([_number(angle), _number(throttle)], -1, 1).tolist()
    return steer, pedal
