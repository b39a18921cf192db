"""The racing planner's memory as named arrays; docs/run-format.md describes them."""

from itertools import count, takewhile
from typing import Any

import numpy as np

from l2r_planner.memory.car_model import CarModel
from l2r_planner.memory.places import Place
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.memory.views import Views
from l2r_planner.store.files import Arrays, fields_from_arrays, fields_to_arrays


def racing_arrays(memory: RacingMemory) -> dict[str, Any]:
    parts: dict[str, Any] = {f"place{n}": place for n, place in enumerate(memory.places)}
    parts |= {"views": memory.views} if memory.views else {}
    arrays = {k: v for name, part in parts.items() for k, v in fields_to_arrays(name, part).items()}
    return arrays | {f"car.{name}": np.array(value) for name, value in memory.car._asdict().items()}


def racing_memory(arrays: Arrays) -> RacingMemory:
    places = takewhile(lambda name: f"{name}.pace" in arrays, (f"place{n}" for n in count()))
    return RacingMemory(
        CarModel(*(float(arrays[f"car.{name}"]) for name in CarModel._fields)),
        fields_from_arrays("views", Views, arrays) if "views.keys" in arrays else None,
        tuple(fields_from_arrays(name, Place, arrays) for name in places),
    )
