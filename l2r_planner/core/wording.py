"""A decision's rule and bound, as a reader is told them."""

_RULES = {
    "first_sight": "at first sight",
    "practised": "on a practised circuit",
    "prior": "by simple road following",
    "wander": "at random, to learn",
    "demonstration": "as demonstrated",
    "neighbour": "as its best neighbour did",
    "global": "as a distant memory did",
    "straight": "straight on",
    "unsafe": "in search of a way out",
    "random": "at random",
    "least_explored": "by the least tried action",
    "bad_input": "not at all, for a bad input",
}
_BOUNDS = {
    "bend": "a bend ahead",
    "unseen": "the unseen road ahead",
    "survived": "the best speed so far",
    "power": "the motor's power",
    "grip": "the tyres' grip",
    "easing": "a smooth change of pedal",
    "unfamiliar": "an unfamiliar view",
    "driver": "the driver's speed",
    "no_road": "no road in sight",
}


def spaced(name: str) -> str:
    return name.replace("_", " ")


def rule_words(rule: str) -> str:
    return _RULES.get(rule) or spaced(rule)


def bound_words(bound: str | None, pedal: float) -> str:
    """`power` means that the planner wanted more speed; without throttle, the motor held none."""
    bound = "easing" if bound == "power" and pedal <= 0 else bound
    return "cruise control" if bound is None else _BOUNDS.get(bound) or spaced(bound)


def source_words(source: str) -> str:
    """Of an action that was rejected."""
    return "simple road following" if source == "the prior" else source
