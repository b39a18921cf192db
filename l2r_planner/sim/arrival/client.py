"""The parts of the `l2r` package that the bridge uses, unmodified."""

from contextlib import redirect_stderr
from functools import cache
from importlib import import_module
from io import StringIO
from typing import Any

from l2r_planner.core.errors import require


def require_client() -> None:
    require("l2r", "reaching Arrival", "run `pip install --no-deps l2r==0.0.2`")
    for module in ("gym", "matplotlib", "websocket", "zmq"):
        require(module, "the l2r client", "run `pip install '.[l2r]'` in the checkout")


@cache
def client() -> Any:
    with redirect_stderr(StringIO()):  # The old gym prints a notice.
        return import_module("l2r")
