"""`serve`, as Learn-to-Race's own environment and a careless client meet it."""

import json
import math
import socket
import struct
import subprocess
import time

import l2r
import numpy as np
import pytest
import websocket
from support import command

from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.child import free_ports, serving

HOST = "127.0.0.1"


def camera(name, port, **more):
    return {"name": name, "Addr": f"tcp://{HOST}:{port}", "sim_addr": f"tcp://{HOST}:{port}"} | more


@pytest.mark.filterwarnings("ignore:Arrays of 2-dimensional vectors")
def test_the_clients_own_environment_drives_it(monkeypatch):
    monkeypatch.setattr(l2r.env.controller, "MEDIUM_DELAY", 0.1)
    ports, side_port = free_ports(), free_ports()["l2r.camera_port"]
    with serving("anglesey", ports):
        env = l2r.build_env(
            levels=["Thruxton"],
            controller_kwargs={"ip": HOST, "port": ports["l2r.control_port"]},
            camera_cfg=[
                camera("CameraFrontRGB", ports["l2r.camera_port"], Width=192, Height=144),
                camera("CameraFrontSegm", ports["l2r.mask_port"], Format="SegmBGR8"),
                camera("CameraLeftRGB", side_port),
            ],
            action_cfg={"ip": HOST, "port": ports["l2r.action_port"], "max_steer": 0.3},
            pose_cfg={"ip": HOST, "port": ports["l2r.pose_port"]},
            env_ip=HOST,
        )
        env.reset()
        env.controller.reset_level()  # Its reset leaves the car turning.
        steps = [env.step([0.0, 1.0]) for _ in range(15)]
        assert not any(done for _, _, done, _ in steps)
        assert sum(reward for _, reward, _, _ in steps) > 5
        before = steps[-1][0]["pose"]
        seen = [env.step([0.2, 0.0])[0] for _ in range(7)][-1]
        pose, images = seen["pose"], seen["images"]
        assert -pose[11] / pose[3] / pose[0] == pytest.approx(0.321, rel=0.08)
        assert math.remainder(pose[12] - before[12], math.tau) < 0
        moved = complex(pose[15] - before[15], pose[16] - before[16])  # North, east.
        assert math.remainder(np.angle(moved) - pose[12], math.tau) == pytest.approx(0, abs=0.2)
        assert images["CameraFrontRGB"].shape == (144, 192, 3)
        assert images["CameraLeftRGB"].std() > 5
        colours = images["CameraFrontSegm"][[0, 290, -1], 256].tolist()
        assert colours == [[13, 255, 13], [204, 80, 109], [65, 16, 149]]
        assert [env.step([0.0, -1.0])[0]["pose"][3] for _ in range(20)][-1] < -0.5
        env.controller.conn.close()
        time.sleep(1.5)
        assert abs(env.pose_interface.get_data()[3]) < 0.2


def test_malformed_packets_are_dropped_and_counted():
    ports = free_ports()
    actions = [
        b"",
        b"x" * 8,
        b"x" * 2000,
        struct.pack("=ffb", math.nan, 0, 1),
        wire.ACTION.pack(0, 0, 9),
    ]
    sensor = {"sensor_name": "CameraFrontRGB", "parameter_name": "Width"}
    requests = {
        "{": "must be JSON",
        json.dumps({"method": "get_level", "params": {"self": 1}}): "self",
        "[1]": "must be an object",
        json.dumps({"method": "_camera"}): "no method",
        json.dumps({"method": "open_level"}): "level_name: Missing",
        json.dumps({"method": "open_level", "params": {"level_name": "Vegas.umap"}}): "no map",
        json.dumps({"method": "enable_sensor", "params": {"sensor_name": "X"}}): "the sensors are",
        json.dumps({"method": "set_sensor_param", "params": sensor | {"value": 10**6}}): "Width",
        json.dumps(
            {
                "method": "set_vehicle_position",
                "params": {"location": {"x": math.nan, "y": 0}, "rotation": {"yaw": 0}},
            }
        ): "location.x",
    }
    with serving("thruxton", ports) as server, socket.socket(type=socket.SOCK_DGRAM) as udp:
        for packet in [*actions, wire.ACTION.pack(0, 6, wire.DRIVE)]:
            udp.sendto(packet, (HOST, ports["l2r.action_port"]))
        line = websocket.create_connection(f"ws://{HOST}:{ports['l2r.control_port']}", 10)
        for text, cause in requests.items():
            line.send(text)
            assert cause in json.loads(line.recv())["error"]["message"]
        line.send(json.dumps({"method": "get_sensor_param", "params": sensor, "id": 7}))
        assert json.loads(line.recv()) == {"jsonrpc": "2.0", "id": 7, "result": 512}
        line.close()

        port = f"--set=l2r.control_port={ports['l2r.control_port']}"
        second = subprocess.run(
            command("serve", "--track=thruxton", port), capture_output=True, text=True, timeout=60
        )
        assert second.returncode == 2
        assert f"cannot listen on {HOST}:{ports['l2r.control_port']}" in second.stderr
        server.terminate()
        counts = json.loads(server.communicate()[0])
    assert server.returncode == 0
    assert (counts["malformed_actions"], counts["actions"]) == (len(actions), 1)
    assert counts["refused_requests"] == len(requests)
