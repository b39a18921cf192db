"""A car and its trainer in two network namespaces, with no folder or memory in common.

Run as a script, this file is the car's host.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cars import PATIENT
from support import command

from l2r_planner.ros.faults import updates
from l2r_planner.ros.transport import transport_variables
from l2r_planner.store.run import Run

APART = ["unshare", "--net", "--mount"]
HOST = """
    echo {number:032} > {folder}/id{number}
    [ ! -e /etc/machine-id ] || mount --bind {folder}/id{number} /etc/machine-id
    mount -t tmpfs none /dev/shm && mount -t tmpfs none {folder}/{hidden} && ip link set lo up
    ip address add 10.77.0.{number}/24 dev wire{number} && ip link set wire{number} up
    tc qdisc add dev wire{number} root tbf rate 20mbit burst 32kb latency 2s || true
"""


def network(peer):
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": f"10.77.0.{peer}"}


def drive_the_car(folder):
    from l2r_planner.ros.context import ros_context
    from l2r_planner.ros.faults.rig import car_rig

    wired = "echo apart; until ip link show wire2 >/dev/null 2>&1; do sleep 0.05; done"
    script = f'{wired}\n{HOST.format(number=2, folder=folder, hidden="car")}\nexec "$@"'
    line = [*APART, "sh", "-ec", script, "sh", *command("trainer", folder / "desk/run")]
    with subprocess.Popen(line, env=os.environ | network(1), stdout=subprocess.PIPE) as desk:
        try:
            desk.stdout.readline()
            script = f"ip link add wire1 type veth peer name wire2 netns {desk.pid}"
            script += HOST.format(number=1, folder=folder, hidden="desk")
            subprocess.run(["sh", "-ec", script], check=True)
            os.environ |= network(2) | transport_variables()
            given = {"run": str(folder / "car/run"), "car.trainer": "remote", "one_process": True}
            with ros_context([]), car_rig(folder / "car", PATIENT | given) as rig:
                rig.wait(lambda: rig.state("trainer", "ready"), "the trainer")
                rig.wait(lambda: rig.car.count_publishers("/l2r/generation/offer"), "its topic")
                updates.short_drive(rig)
                started_s = time.monotonic()
                rig.wait(lambda: rig.state("planner", "generation") == 2, "a new generation")
                told = {"seconds": time.monotonic() - started_s, "steps": rig.finished[0].step + 1}
                rig.drive()
                rig.release()
                told["bytes"] = int(Path("/proc/net/dev").read_text().split("wire1:")[1].split()[0])
                return told | {"sees": os.listdir(folder / "desk"), "faults": rig.faults}
        finally:
            desk.terminate()


def test_a_drive_reaches_the_trainer_and_its_generation_reaches_the_car(tmp_path):
    own = [*APART, "--map-root-user"]
    trying = [*own, "sh", "-c", "ip link add wire1 type veth peer name wire2"]
    if subprocess.run(trying, capture_output=True).returncode:
        pytest.skip("this needs `ip`, and leave to make network namespaces")
    run = updates.small_run(tmp_path / "desk/run")
    car = run.copy_to(tmp_path / "car/run", as_export=True)
    done = subprocess.run(
        [*own, sys.executable, __file__, tmp_path],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "ROS_DOMAIN_ID": "9"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    told = json.loads(done.stdout)
    assert (told["sees"], told["faults"]) == ([], [])
    assert told["bytes"] > run.generation(2).path.stat().st_size
    assert len(list(run.episodes())[6]) == told["steps"]
    assert Run.open(car.path).generation(2).path.read_bytes() == run.generation(2).path.read_bytes()


if __name__ == "__main__":
    sys.stdout.write(json.dumps(drive_the_car(Path(sys.argv[1]))))
