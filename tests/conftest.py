import fcntl
import os
import shutil

import pytest
from hypothesis import settings
from support import DEMO_SETTINGS, TINY, TINY_RACING, cli, short_circuit

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["OMP_NUM_THREADS"] = os.environ["LP_NUM_THREADS"] = (
    "1"  # Several test processes run at once.
)
os.environ.pop("ROS_DOMAIN_ID", None)  # So that the tests claim a domain of their own.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def made_once(factory, name, make):
    """By whichever test process needs it first. Tests must not change it."""
    base = factory.getbasetemp()
    path = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with path.with_suffix(".lock").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.fstat(lock.fileno()).st_size:
            shutil.rmtree(path, ignore_errors=True)
            make(path)
            lock.write("made")
    return path


def assignments(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """All three phases with toy networks."""
    return made_once(tmp_path_factory, "tiny", lambda path: cli("train", "--out", path, *TINY))


@pytest.fixture(scope="session")
def tiny_racing(tmp_path_factory):
    """The same for the default preset."""
    settings = assignments(TINY_RACING)
    return made_once(
        tmp_path_factory, "racing", lambda path: cli("train", "--out", path, *settings)
    )


@pytest.fixture(scope="session")
def demo_data(tmp_path_factory):
    """Three noisy laps of `short_circuit`, with 20 labels."""

    def make(path):
        from l2r_planner.benchmarks.noisy_laps import dataset_of_laps
        from l2r_planner.sim.simulator import Simulator
        from l2r_planner.sim.tracks import load_track

        circuit = load_track(str(short_circuit(path.with_suffix(".csv"))))
        dataset_of_laps(Simulator(circuit), path, laps=3)

    return made_once(tmp_path_factory, "laps", make) / "dataset"


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory, demo_data):
    """Learned from their first 170 s."""

    def make(path):
        data = shutil.copytree(demo_data, path / "data")
        cli("label", data, "--exclude", "170-999")
        cli("train", "--out", path / "run", "--from", data, *assignments(DEMO_SETTINGS))

    return made_once(tmp_path_factory, "imitation", make) / "run"
