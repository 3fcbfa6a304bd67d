"""The receiver and one teleop as real processes, with a headset that sends them real packets."""

import contextlib
import json
import socket
import subprocess
import sys
import threading
import time
from collections import deque

import numpy as np
import yaml
from act_lifecycle_msgs.msg import ActControlSample

from act_lifecycle.interfaces import qos
from isolation import free_port, wait_for
from ros_peer import RosPeer
from teleop_bench import RATE_HZ, RIG
from xr_rm_teleop.control.geometry import from_quaternion, from_rotation_vector, to_quaternion

TELEOP = ("-m", "xr_rm_teleop.nodes.single_arm_velocity_teleop")
RECEIVER = ("-m", "xr_rm_teleop.nodes.udp_controller_receiver")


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
        self._script = deque()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._stream)
        self._thread.start()

    def close(self):
        self._done.set()
        self._thread.join()
        self.udp.close()

    def play(self, changes):
        """Change the right hand once for each packet, so that a busy machine slows the hand but never makes it leap."""
        self._script.extend([*changes, {}])
        wait_for(lambda: not self._script, "the packets to be sent")

    def hold(self, seconds, **changes):
        self.play([changes] * round(seconds * RATE_HZ))

    def path(self, seconds, shift=(0, 0, 0), turn=(0, 0, 0)):
        """An even movement from where the hand is. Both vectors are in the headset's axes."""
        rotation, count = from_quaternion(self.right["quat"]), round(seconds * RATE_HZ)
        return [
            {
                "pos": (self.right["pos"] + np.multiply(shift, share)).tolist(),
                "quat": to_quaternion(from_rotation_vector(np.multiply(turn, share)) @ rotation),
            }
            for share in np.arange(1, count + 1) / count
        ]

    def move(self, seconds, **motion):
        self.play(self.path(seconds, **motion))

    def _stream(self):
        while not self._done.wait(1 / RATE_HZ):
            x, y, z = self.right["pos"]
            self.right["pos"] = [x - self.speed_m_s / RATE_HZ, y, z]
            self.right.update(self._script.popleft() if self._script else {})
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

    def cycles(self, count):
        """Let this many cycles pass, and return the last one's sample."""
        last = self.sample_where(lambda _: True, "a sample").control_seq + count
        return self.sample_where(lambda sample: sample.control_seq >= last, f"{count} cycles")

    def rest(self):
        """Wait until the arm is still, whether or not targets are being sent."""
        self.cycles(3)
        return self.sample_where(lambda sample: np.abs(sample.tcp_command_velocity).max() < 1e-6, "rest")

    def grip(self):
        """Release Grip and press it; returns once targets are being sent."""
        self.headset.right["grip"] = False
        self.sample_where(lambda s: s.right_input_age_s < 0.1 and not (s.right_grip or s.control_fault), "readiness")
        self.headset.right["grip"] = True
        self.sample_where(lambda sample: sample.teleop_active and sample.command_sent, "the clutch")

    def drive(self):
        """Grip, and keep the hand moving; returns once the arm is on its way."""
        self.grip()
        self.headset.speed_m_s = 0.03
        self.sample_where(lambda sample: sample.tcp_command_velocity[1] > 0.01, "motion")


@contextlib.contextmanager
def teleop_rig(folder, domain, python_arguments=TELEOP, **changes):
    with contextlib.ExitStack() as stack:
        yield TeleopRig(stack, folder, domain, python_arguments, changes)


def on_controller(port):
    return {"driver": "realman", "address": "127.0.0.1", "port": port, "feedback_port": free_port()}


def targets_deg(controller, since_ns=0, **which):
    """One row for each target that an emulated controller, or a simulator's, has received."""
    received = controller.received("movej_canfd", since_ns=since_ns, **which)
    return np.array([entry.joints_deg for entry in received]).reshape(-1, 7)


def assert_smooth(wire_deg, limits=RIG["limits"]):
    """Within the joints' speed and acceleration limits, allowing for the wire's thousandths of a degree."""
    assert np.abs(np.diff(wire_deg, axis=0)).max() <= limits["joint_speed_deg_s"] / RATE_HZ + 0.002
    assert np.abs(np.diff(wire_deg, 2, axis=0)).max() <= limits["joint_acceleration_deg_s2"] / RATE_HZ**2 + 0.004


def assert_usual_period(samples):
    """The median, which a busy machine leaves alone and a loop that waits for something does not."""
    assert set(np.diff([sample.control_seq for sample in samples])) == {1}
    assert np.median(np.diff([sample.control_monotonic_ns for sample in samples])) < 1.1e9 / RATE_HZ
