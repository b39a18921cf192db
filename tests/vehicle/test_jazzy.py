"""A car's install: Jazzy's wheels, NumPy 1.26 and no torch. `make test` sets it up."""

import os
import subprocess

import pytest
from support import ROOT

PYTHON = ROOT / ".venv-jazzy/bin/python"
FACTS = "import numpy, importlib.util as u; print(numpy.__version__[:4], u.find_spec('torch'))"
CHOSEN = (
    "not (silent or hung or NaN or frozen or doctor or released or planner or kill or generation"
    " or odometry or new_press or simulation)"
)


@pytest.mark.skipif(not PYTHON.exists(), reason="`make jazzy` has not been run")
def test_the_car_drives_stops_and_saves_its_black_box_there():
    own = ("LD_LIBRARY_PATH", "AMENT_", "ROS_", "FAST", "PYTEST_", "_ROS")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    run = {"env": clean, "cwd": ROOT, "capture_output": True, "text": True, "timeout": 600}
    assert subprocess.run([PYTHON, "-c", FACTS], **run).stdout.split() == ["1.26", "None"]
    files = ["tests/vehicle/test_faults.py", "tests/vehicle/test_lens.py"]
    done = subprocess.run([PYTHON, "-m", "pytest", "-qx", *files, "-k", CHOSEN], **run)
    assert done.returncode == 0, done.stdout
