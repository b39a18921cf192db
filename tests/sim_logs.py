"""A few seconds of the noisy driver, as the logs that users bring."""

import json
from contextlib import closing
from itertools import islice

from support import TRACK

from l2r_planner.benchmarks.noisy_laps import noisy_laps
from l2r_planner.core.pictures import jpeg
from l2r_planner.logs.scribe import Scribe
from l2r_planner.logs.writer import BagWriter
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track


def driven(steps):
    simulator = Simulator(load_track(TRACK))
    return ((simulator.observe(), action) for action in islice(noisy_laps(simulator, 0, 1), steps))


def write_bag(path, steps=60):
    with closing(BagWriter(path)) as bag:
        scribe = Scribe(bag)
        for seen, action in driven(steps):
            scribe.add(round((1.7e9 + seen.time_s) * 1e9), seen.frame, seen.odometry, action)
    return path


def write_tub(path, steps=40):
    path.mkdir()
    for at, (seen, action) in enumerate(driven(steps)):
        (path / f"{at}.jpg").write_bytes(jpeg(seen.frame[::3, ::3].copy()))
        record = {"cam/image_array": f"{at}.jpg", "user/mode": "user", "milliseconds": 100 * at}
        record |= {"user/angle": -action.steer, "user/throttle": 0.4}
        (path / f"record_{at}.json").write_text(json.dumps(record))
    return path
