"""The receiver and one teleop as real processes, with a headset that sends them real packets."""

import contextlib
import json
import socket
import subprocess
import sys
import threading
import time

import yaml
from act_lifecycle_msgs.msg import ActControlSample

from act_lifecycle import qos
from isolation import free_port, wait_for
from ros_peer import RosPeer
from teleop_bench import RIG

TELEOP = ("-m", "xr_rm_teleop.single_arm_velocity_teleop")
RECEIVER = ("-m", "xr_rm_teleop.udp_controller_receiver")


@contextlib.contextmanager
def node_process(folder, name, python_arguments, parameters):
    """The process's `log` is the file that it writes to."""
    file, log = folder / f"{name}.yaml", folder / f"{name}.log"
    file.write_text(yaml.safe_dump({name: {"ros__parameters": json.loads(json.dumps(parameters))}}))
    arguments = [sys.executable, *python_arguments, "--ros-args", "-r", f"__node:={name}", "--params-file", file]
    with log.open("w") as output, subprocess.Popen(arguments, stdout=output, stderr=output) as process:
        process.log = log
        try:
            yield process
        finally:
            process.kill()
            print(log.read_text()[-3000:])


class Headset:
    """Sends both controllers 90 times a second. `speed_m_s` moves the right hand to the left."""

    def __init__(self, port):
        self.address = ("127.0.0.1", port)
        self.right = {"grip": False, "trigger": 0.0, "pos": [0.0, 1.0, 0.0], "quat": [0, 0, 0, 1]}
        self.left = self.right | {"hand": "left"}
        self.speed_m_s, self.awake = 0.0, True
        self.udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._stream)
        self._thread.start()

    def close(self):
        self._done.set()
        self._thread.join()
        self.udp.close()

    def _stream(self):
        while not self._done.wait(1 / 90):
            self.right["pos"] = [self.right["pos"][0] - self.speed_m_s / 90, 1.0, 0.0]
            for hand in (self.right, self.left) if self.awake else ():
                self.udp.sendto(json.dumps(hand).encode(), self.address)


class TeleopRig:
    def __init__(self, stack, folder, domain, python_arguments, changes):
        port = free_port()
        self.peer = stack.enter_context(RosPeer(domain))
        self.samples = self.collect(ActControlSample, "/xr_rm/right_rm75/act_control_sample", qos.SAMPLES)
        self.receiver = stack.enter_context(node_process(folder, "udp_controller_receiver", RECEIVER, {"port": port}))
        self.teleop = stack.enter_context(node_process(folder, "right_arm_teleop", python_arguments, RIG | changes))
        self.headset = stack.enter_context(contextlib.closing(Headset(port)))

    def collect(self, message_type, topic, profile):
        messages = []
        self.peer.node.create_subscription(message_type, topic, lambda message: messages.append(message), profile)
        return messages

    def sample_where(self, condition, what):
        """The first such sample of a cycle that begins after this call."""
        since_ns, index = time.monotonic_ns(), len(self.samples)

        def found():
            nonlocal index
            while index < len(self.samples):
                sample, index = self.samples[index], index + 1
                if sample.control_monotonic_ns > since_ns and condition(sample):
                    return sample

        return wait_for(found, what)

    def drive(self):
        """Release Grip, press it and move the hand; returns once the arm is on its way."""
        self.headset.right["grip"] = False
        self.sample_where(lambda s: s.right_input_age_s < 0.1 and not (s.right_grip or s.control_fault), "readiness")
        self.headset.right["grip"], self.headset.speed_m_s = True, 0.03
        self.sample_where(lambda sample: sample.tcp_command_velocity[1] > 0.01, "motion")


@contextlib.contextmanager
def teleop_rig(folder, domain, python_arguments=TELEOP, **changes):
    with contextlib.ExitStack() as stack:
        yield TeleopRig(stack, folder, domain, python_arguments, changes)


def on_controller(port):
    return {"driver": "realman", "address": "127.0.0.1", "port": port, "feedback_port": free_port()}
