import os

import pytest
from hypothesis import settings
from support import TINY, TINY_RACING, cli

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["OMP_NUM_THREADS"] = os.environ["LP_NUM_THREADS"] = (
    "1"  # Two test processes run at once.
)
os.environ.pop("ROS_DOMAIN_ID", None)  # So that the tests claim a domain of their own.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """All three phases with toy networks. Tests must not change it."""
    path = tmp_path_factory.mktemp("runs") / "tiny"
    cli("train", "--out", path, *TINY)
    return path


@pytest.fixture(scope="session")
def tiny_racing(tmp_path_factory):
    """The same for the default preset."""
    path = tmp_path_factory.mktemp("runs") / "racing"
    cli("train", "--out", path, *(f"--set={name}={value}" for name, value in TINY_RACING.items()))
    return path
