"""A running rig, seen as its operator and its owner see it."""

import contextlib
import threading
from pathlib import Path

from act_lifecycle_msgs.msg import ActControlSample

from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.names import RECORDER_NODE
from act_lifecycle.polling import PolledSubscription
from isolation import wait_for
from ros_peer import RosPeer
from status_text import StatusText
from xr_rm_bringup.rigs.table import find_rig
from xr_rm_sim.client import SimClient
from xr_rm_sim.operator.scripted import ScriptedOperator

# Teleop's input timeout, less what the receiver may add to a gap.
LONG_GAP_S = 0.19
_NEARLY_LONG_GAP_S = 0.15  # a busy computer can make such a stall a long one
_POLL_S = 0.005


class CarefulOperator(ScriptedOperator):
    """Teleop rightly ignores a press inside a long stall. A person presses again; a test presses only once."""

    def set_button(self, button, down, hand="right"):
        if down:
            self.wait_out_stalls(_NEARLY_LONG_GAP_S, within_s=0.5)
        super().set_button(button, down, hand)

    def press(self, button, hold_s=0.1, hand="right"):
        self.wait_out_stalls(_NEARLY_LONG_GAP_S, within_s=0.4 + hold_s)
        super().press(button, hold_s, hand)


class RigClient:
    """It closes `stack` when it ends."""

    def __init__(self, rig, domain_id, udp_port, sim_socket, camera_names=None, stack=None, namespace=""):
        self.rig, self.cameras = rig, camera_names or find_rig(rig).cameras
        self.domain_id, self.udp_port, self.socket = domain_id, udp_port, sim_socket
        self._stack = stack or contextlib.ExitStack()
        self.peer = self._stack.enter_context(RosPeer(domain_id, namespace))
        self.status = StatusText(self.peer.node)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def attach(self, recording=True):
        """Wait until the rig is up, and put the headset on."""
        self.sim = self._stack.enter_context(SimClient(self.socket, wait_s=60))
        self.operator = self._stack.enter_context(CarefulOperator(self.udp_port, self.sim))
        if recording:
            self.wait_until_idle(60)
            self.wait_until_heard()
        return self

    @contextlib.contextmanager
    def samples(self, side="right"):
        """The control samples published inside the block, from at least one on."""
        samples, done = [], threading.Event()
        topic = f"xr_rm/{side}_{self.rig}/act_control_sample"
        # The executor takes one message at a time, and on a busy computer it would fall behind.
        subscription = PolledSubscription(self.peer.node, ActControlSample, topic, qos.SAMPLES)

        def poll():
            last_turn = False
            while not last_turn:
                last_turn = done.wait(_POLL_S)
                samples.extend([sample for sample, _ in subscription.take()])

        poller = threading.Thread(target=poll)
        poller.start()
        try:
            wait_for(lambda: samples, f"a sample on {topic}", 60)
            yield samples
        finally:
            done.set()
            poller.join(10)
            self.peer.run_on_executor(subscription.close)

    def wait_until_idle(self, timeout_s=30.0):
        def idle():
            healthy = all(
                self.peer.state(name) == "active" and not self.peer.health[name].fault
                for name in (*self.cameras, RECORDER_NODE)
            )
            return healthy and self.status.current.startswith("IDLE")

        wait_for(idle, "the recorder to be idle", timeout_s)

    def wait_until_heard(self):
        """A new teleop can find the recorder before it finds the receiver, and until then no button counts."""

        def heard(sample):
            fresh = max(sample.left_input_age_s, sample.right_input_age_s) < sample.input_timeout_s
            return fresh and not sample.gripper_pending  # its set-up takes half a second

        with self.samples() as samples:
            wait_for(lambda: heard(samples[-1]), "teleop to hear both controllers")

    def start_episode(self):
        """B, then Grip."""
        self.status.skip_unread()
        self.operator.press("B")
        status = self.status.wait_for("ARMED", "IDLE:")
        assert status == "ARMED", status
        self.operator.grip()
        self._grip_again_after_a_long_stall()
        self.status.wait_for("RECORDING")

    def move(self, shift_m, duration_s):
        """With Grip held. If a long stall of the link stops the arm, press Grip again and repeat the movement."""
        self._grip_again_after_a_long_stall()
        self.operator.move(shift_m, duration_s)
        if self._grip_again_after_a_long_stall():
            self.operator.move(shift_m, duration_s)

    def _grip_again_after_a_long_stall(self):
        stalled = self.operator.longest_gap_s > LONG_GAP_S
        if stalled:
            self.operator.release()
            self.operator.grip()
        return stalled

    def sway(self, duration_s):
        """Move the hand out and back."""
        for direction in (1, -1):
            self.move((0, 0.04 * direction, 0), duration_s / 2)

    def end_episode(self):
        """Release Grip, then B. Returns the verdict."""
        self.operator.release()
        self.operator.press("B")
        return self.status.wait_for("SAVED", "REJECTED")

    def record_episode(self):
        """A short episode that must be saved. Returns its file."""
        self.start_episode()
        self.sway(2.1)
        verdict, _, path = self.end_episode().partition(": ")
        assert verdict == "SAVED", path
        return Path(path)
