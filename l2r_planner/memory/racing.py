"""All that the racing planner remembers, apart from its networks."""

from dataclasses import dataclass

from l2r_planner.memory.car_model import CarModel
from l2r_planner.memory.places import Place
from l2r_planner.memory.views import Views


@dataclass(frozen=True)
class RacingMemory:
    car: CarModel
    views: Views | None
    """None until the prior has driven."""
    places: tuple[Place, ...] = ()
