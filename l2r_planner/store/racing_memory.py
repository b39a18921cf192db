"""The racing planner's memory as named arrays; docs/run-format.md describes them."""

from dataclasses import fields
from itertools import count, takewhile
from typing import Any

import numpy as np

from l2r_planner.memory.car_model import CarModel
from l2r_planner.memory.places import Place
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.memory.views import Views
from l2r_planner.store.files import Arrays


def racing_arrays(memory: RacingMemory) -> dict[str, Any]:
    parts: dict[str, Any] = {f"place{n}": place for n, place in enumerate(memory.places)}
    parts |= {"views": memory.views} if memory.views else {}
    arrays = {
        f"{name}.{f.name}": getattr(p, f.name) for name, p in parts.items() for f in fields(p)
    }
    return arrays | {f"car.{name}": np.array(value) for name, value in memory.car._asdict().items()}


def racing_memory(arrays: Arrays) -> RacingMemory:
    def part(name: str, kind: type) -> Any:
        return kind(*(arrays[f"{name}.{field.name}"][()] for field in fields(kind)))

    places = takewhile(lambda name: f"{name}.pace" in arrays, (f"place{n}" for n in count()))
    return RacingMemory(
        CarModel(*(float(arrays[f"car.{name}"]) for name in CarModel._fields)),
        part("views", Views) if "views.keys" in arrays else None,
        tuple(part(name, Place) for name in places),
    )
