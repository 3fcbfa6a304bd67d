"""The control cycle on a handed clock, with an arm that lags, sags and fails on request."""

import dataclasses
import itertools
import math

import numpy as np

from act_lifecycle.settings import validate
from xr_rm_sim.robots.servo import Servo
from xr_rm_teleop.control.cycle import ControlCycle
from xr_rm_teleop.control.geometry import from_rotation_vector, to_quaternion
from xr_rm_teleop.control.gripper import GripperWorker
from xr_rm_teleop.input.packet import Packet
from xr_rm_teleop.robots.devices import Feedback, GripperError
from xr_rm_teleop.robots.drivers import arm_kinematics
from xr_rm_teleop.settings import TeleopSettings

HOME_DEG = [0.0, 10.0, 0.0, 90.0, 0.0, 50.0, 0.0]
RATE_HZ = 90
RIG = {
    "driver": "mock",
    "variant": "B",
    "mounting_rpy_deg": [0.0, 0.0, 0.0],
    "tool_length_m": 0.1,
    "home_deg": HOME_DEG,
    "workspace": {"min_m": [-0.9, -0.9, -0.5], "max_m": [0.9, 0.9, 1.2]},
    "gripper": {"model": "dh_ag95", "open_on_start": True},
    "limits": {
        "tcp_speed_m_s": 0.3,
        "tcp_angular_speed_deg_s": 90.0,
        "joint_speed_deg_s": 90.0,
        "joint_acceleration_deg_s2": 600.0,
        "homing_speed_deg_s": 30.0,
    },
}


def rig_settings(**changes):
    return validate(TeleopSettings, RIG | changes)


def headset(forward=0.0, left=0.0, up=0.0):
    """The operator's directions in the headset's axes."""
    return np.array([-left, up, -forward])


class LaggingArm:
    def __init__(self, q, clock):
        self.q, self.target, self._clock = q, None, clock
        self.link_problem = self.error = ""
        self.sag_rad, self.gain = 0.0, 0.3
        self.silent = self.send_fails = False
        self.received, self.stops = [], 0
        self._feedback = None

    def read(self):
        if self.target is not None:
            self.q = self.q + self.gain * (self.target + self.sag_rad - self.q)
        if not self.silent:
            self._feedback = Feedback(self.q, self._clock(), self.error)
        return self._feedback

    def send(self, command):
        if not self.send_fails:
            self.target = command.q
            self.received.append(command)
        return not self.send_fails

    def stop(self):
        self.stops += 1


class ServoArm(LaggingArm):
    """The emulators' servo, which keeps its target while it is blocked, read through noisy encoders.

    `smooth` makes the whole lag a first-order filter instead of a delay.
    """

    def __init__(self, q, clock, lag_s, noise_deg=0.015, smooth=False):
        super().__init__(q, clock)
        self.lag_s, self.blocked = lag_s, False
        self._servo, self._smooth, self._read_s = Servo(q, math.radians(180), clock() / 1e9), smooth, clock() / 1e9
        self._random, self._noise_rad = np.random.default_rng(0), math.radians(noise_deg)

    def read(self):
        now_s = self._clock() / 1e9
        self._servo.advance(now_s, 0 if self._smooth else self.lag_s, frozen=self.blocked)
        share = -math.expm1((self._read_s - now_s) / self.lag_s) if self._smooth else 1
        self.q, self._read_s = self.q + share * (np.add(self._servo.position, self.sag_rad) - self.q), now_s
        return Feedback(self.q + self._random.normal(0, self._noise_rad, len(self.q)), self._clock(), self.error)

    def send(self, command):
        self._servo.command(tuple(command.q), self._clock() / 1e9)
        return super().send(command)

    def stop(self):
        self._servo.stop()
        super().stop()


class FlakyGripper:
    def __init__(self):
        self.fails, self.moves = False, []

    def move(self, opening):
        self.moves.append(opening)
        if self.fails:
            raise GripperError("no acknowledgement")


class Bench:
    def __init__(self, start_deg=HOME_DEG, arm=LaggingArm, **changes):
        self.settings = rig_settings(**changes)
        self.rate_hz = self.settings.control_rate_hz
        self.now_ns = 10**9
        self.said, self.outcomes = [], []
        self.kinematics = arm_kinematics(self.settings)
        self.arm, self.fingers = arm(np.radians(start_deg), self.clock), FlakyGripper()
        self.gripper = GripperWorker(self.fingers, self.said.append)
        self.cycle = ControlCycle(self.settings, self.kinematics, self.arm, self.gripper, self.clock, self.said.append)
        self.packet = Packet()

    def clock(self):
        return self.now_ns

    def step(self, *packets):
        self.now_ns += int(10**9 / self.rate_hz)
        self.outcomes.append(self.cycle.run(packets))
        return self.outcomes[-1]

    def hold(self, seconds=0.0, **changes):
        """Send the same packet in every cycle, and at least once."""
        self.packet = dataclasses.replace(self.packet, **changes)
        return [self.step(self.packet) for _ in range(max(round(seconds * self.rate_hz), 1))]

    def silence(self, seconds):
        return [self.step() for _ in range(round(seconds * self.rate_hz))]

    def press(self, button):
        """Release it, then press it."""
        self.hold(**{button: 0.0 if button == "trigger" else False})
        return self.hold(**{button: 1.0 if button == "trigger" else True})[0]

    def move(self, seconds, shift=(0, 0, 0), turn=(0, 0, 0)):
        """Move the hand evenly. Both vectors are in the headset's axes."""
        count = round(seconds * self.rate_hz)
        start, rotation = np.array(self.packet.position), self.cycle.hand.pose.rotation
        return [
            self.hold(
                position=tuple((start + np.multiply(shift, index / count)).tolist()),
                quaternion=to_quaternion(from_rotation_vector(np.multiply(turn, index / count)) @ rotation),
            )[0]
            for index in range(1, count + 1)
        ]

    @property
    def tcp(self):
        return self.kinematics.forward(self.outcomes[-1].q_target)

    def has_said(self, text):
        return any(text in line for line in self.said)

    def assert_within_limits(self):
        """Judged on what the arm received, counting a cycle with no command as one at rest."""
        limits = self.settings.limits
        commands = iter(self.arm.received)
        held, stream = None, []
        for outcome in self.outcomes:
            if outcome.command_sent:
                held = next(commands).q
                assert np.array_equal(held, outcome.q_target)
            if held is not None:
                stream.append(held)
        assert next(commands, None) is None
        if len(stream) < 3:
            return
        q = np.array(stream)
        assert np.isfinite(q).all()
        assert (q >= self.kinematics.lower - 1e-9).all() and (q <= self.kinematics.upper + 1e-9).all()
        assert np.degrees(np.abs(np.diff(q, axis=0)).max()) * self.rate_hz <= limits.joint_speed_deg_s + 1e-6
        assert (
            np.degrees(np.abs(np.diff(q, 2, axis=0)).max()) * self.rate_hz**2 <= limits.joint_acceleration_deg_s2 + 1e-6
        )
        assert np.degrees(np.abs(np.diff(q, 3, axis=0)).max(initial=0)) * self.rate_hz**3 <= limits.jerk_deg_s3 + 1e-3
        poses = [self.kinematics.forward(row) for row in q]
        shift_m, turn_rad = np.max([a.distance_to(b) for a, b in itertools.pairwise(poses)], axis=0)
        assert shift_m * self.rate_hz <= limits.tcp_speed_m_s * 1.001
        assert math.degrees(turn_rad) * self.rate_hz <= limits.tcp_angular_speed_deg_s * 1.001
