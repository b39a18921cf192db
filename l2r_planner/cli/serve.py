"""`l2r-planner serve`."""

from typing import Annotated

from typer import Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, note
from l2r_planner.core.errors import require


def serve(
    track: options.Track,
    seed: Annotated[
        int, Option(min=0, max=2**63 - 1, help="Draws the light and the sensor errors.")
    ] = 0,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Put the built-in simulator behind Arrival's ports, for any Learn-to-Race agent."""
    for module in ("websockets", "zmq"):
        require(module, "serving", "run `pip install '.[l2r]'` in the checkout")
    from l2r_planner.core.config import Config
    from l2r_planner.core.settings import override
    from l2r_planner.sim.arrival.server import Server

    ports = override(Config(), options.given_settings(config, assignments)).l2r
    counts = Server(track, ports, seed).run(
        lambda: note(f"Serving {track} at ws://{ports.host}:{ports.control_port}; Ctrl-C ends it.")
    )
    answer(counts, as_json, "\n".join(f"{k.replace('_', ' ')}: {n:,}" for k, n in counts.items()))
