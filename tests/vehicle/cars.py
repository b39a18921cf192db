"""What the tests of a car's graph share. They have generous timeouts: timings are for `bench`."""

import subprocess

from support import command

PATIENT = {"timeout_s": 1.0, "gate.heartbeat_s": 1.0, "gate.max_age_s": 3.0, "gate.lost_s": 0.0}
PATIENT |= {"gate.disagree_s": 1.5}


def call(rig, kind, service, **fields):
    client = rig.car.create_client(kind, service)
    rig.wait(client.service_is_ready, service)
    answer = client.call_async(kind.Request(**fields))
    rig.wait(answer.done, service)
    return answer.result()


def hear(rig, kind, topic):
    heard = []
    rig.car.create_subscription(kind, topic, heard.append, 100)
    return heard


def beside(rig, *arguments, says=""):
    """A command's exit status and output, while the stand-in goes on."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(*arguments), **pipes) as child:
        child.stdin.write(says)
        child.stdin.close()
        rig.wait(lambda: child.poll() is not None, "the command")
        return child.returncode, child.stdout.read()
