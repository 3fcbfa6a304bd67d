"""`act keyboard` in a real terminal on the simulated rig, judged on what the controller received and what was saved."""

import contextlib
import os
import pty
import signal
import subprocess
import termios
import threading
import time

import h5py
import numpy as np
import pytest
from act_lifecycle_msgs.msg import ActControlSample

from commands import ACT
from isolation import free_port, wait_for
from sim_rig import SimRig
from stopped_runs import act
from teleop_processes import targets_deg
from terminal import STOPS, Terminal
from xr_rm_sim.client import SimClient
from xr_rm_teleop.input.keyboard.jog import HOLD_S

pytestmark = pytest.mark.slow

BRAKING_S = 0.35  # with room for a busy machine


class Keyboard:
    def __init__(self, rig, *arguments):
        self.master, self.slave = pty.openpty()
        command = [*ACT, "keyboard", "--udp-port", str(rig.udp_port), *arguments]
        environment = os.environ | {"ROS_DOMAIN_ID": str(rig.domain_id)}
        self.process = subprocess.Popen(
            command, stdin=self.slave, stdout=self.slave, stderr=self.slave, env=environment
        )
        self.output, self._open = "", True
        os.set_blocking(self.master, False)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.screen)
        self.process.kill()
        self.process.wait(10)
        self.hang_up()
        os.close(self.slave)

    def _read(self):
        while self._open:
            with contextlib.suppress(BlockingIOError):
                self.output += os.read(self.master, 65536).decode()
            time.sleep(0.02)

    @property
    def screen(self):
        return self.output.rpartition("\x1b[H")[2]

    def shows(self, text):
        wait_for(lambda: text in self.screen, f"{text!r} on the screen")

    def press(self, keys):
        os.write(self.master, keys.encode())
        time.sleep(0.033)

    def hold(self, key, duration_s):
        for _ in range(round(duration_s * 30)):
            self.press(key)

    def hang_up(self):
        if self._open:
            self._open = False
            self._reader.join()
            os.close(self.master)


@pytest.fixture(scope="module")
def rig():
    # Slower than the keyboard's top speed.
    with SimRig(arms={"right": {"limits": {"tcp_speed_m_s": 0.06}}}) as rig:
        rig.act_up("--sim")
        with SimClient(rig.socket, wait_s=60) as rig.sim:
            rig.wait_until_idle(60)
            yield rig


def arm(rig):
    return rig.sim.observe().arms["right"]


def assert_still_after(rig, delay_s):
    """The arm has been moving, and gets no target later than `delay_s` from now."""
    now_ns = time.monotonic_ns()
    time.sleep(delay_s + 0.4)
    assert np.ptp(targets_deg(rig.sim, now_ns - 400_000_000), axis=0).max() > 0.1
    assert len(targets_deg(rig.sim, now_ns + int(delay_s * 1e9))) == 0


def test_an_episode_is_saved_with_its_last_opening_and_without_the_homing(rig):
    with Keyboard(rig, "--home") as keyboard:
        keyboard.shows("100% open")
        home = arm(rig)
        keyboard.hold("r", 0.4)
        keyboard.press("b")
        keyboard.shows("ARMED")
        keyboard.hold("s", 0.7)
        keyboard.press("\x1b[<2;1;1M")
        keyboard.shows(" 0% open")
        keyboard.hold("a", 0.7)
        moved_m = np.subtract(arm(rig).tcp_m, home.tcp_m)
        keyboard.press(" ")
        keyboard.press("\r")
        verdict, _, path = rig.status.wait_for("SAVED", "REJECTED").partition(": ")
        assert verdict == "SAVED", path
        keyboard.shows("SAVED")
        wait_for(lambda: arm(rig).at_home, "the arm to go home")
        keyboard.press("\x03")
        assert keyboard.process.wait(10) == 0
        assert termios.tcgetattr(keyboard.slave)[3] & termios.ECHO

    assert moved_m[0] < -0.015 and moved_m[1] > 0.015 and abs(moved_m[2]) < 0.005
    with h5py.File(path) as episode:
        qpos = episode["observations/qpos"][:]
    assert (qpos[0, 7], qpos[:, 7].min(), qpos[-1, 7]) == (1, 0, 1)
    first_deg, last_deg = np.abs(np.degrees(qpos[[0, -1], :7]) - home.joints_deg).max(axis=1)
    assert first_deg < 0.5 and last_deg > 2


def test_motion_ends_with_the_keys_the_process_or_the_terminal(rig):
    with Keyboard(rig) as keyboard:
        keyboard.shows("100% open")
        keyboard.press("5")
        keyboard.hold("r", 1)
        assert_still_after(rig, HOLD_S + BRAKING_S)

        keyboard.hold("f", 0.5)
        keyboard.process.send_signal(signal.SIGSTOP)
        assert_still_after(rig, BRAKING_S)
        since_ns = time.monotonic_ns()
        keyboard.press("ff")
        keyboard.process.send_signal(signal.SIGCONT)
        for pasted in ("\x1b[200~w\x1b[201~", "w" * 300, "draw\r"):
            time.sleep(0.3)
            keyboard.press(pasted)
        time.sleep(0.4)
        assert len(targets_deg(rig.sim, since_ns)) == 0

        keyboard.hold("j", 0.5)
        keyboard.hang_up()
        assert_still_after(rig, BRAKING_S)
        assert keyboard.process.wait(10) == 0


@pytest.mark.parametrize("name", ["a plain key", "Ctrl+S", "Ctrl+C", "closing", "closing with a stalled screen"])
def test_a_homing_is_stopped_by_grip_and_not_left_to_the_input_timeout(rig, name):
    happen = {
        "Ctrl+C": lambda terminal: terminal.type("\x03"),
        "closing with a stalled screen": lambda terminal: terminal.stall().close(),
    }.get(name) or STOPS[name][2]
    with rig.samples() as samples, Terminal(act(rig, "keyboard", "--udp-port", rig.udp_port)) as terminal:
        terminal.expect("100% open")
        terminal.type("5")
        for _ in range(90):
            if abs(arm(rig).joints_deg[6]) > 40:
                break
            time.sleep(0.033)
            terminal.type("u")
            terminal.expect("")
        time.sleep(HOLD_S + BRAKING_S)
        terminal.type("h")
        wait_for(lambda: samples[-1].source == ActControlSample.SOURCE_HOMING, "the homing to begin")
        time.sleep(0.15)
        since, happened_ns = len(samples), time.monotonic_ns()
        happen(terminal)
        wait_for(lambda: samples[-1].source != ActControlSample.SOURCE_HOMING, "the homing to end")
    gripped_ns = [sample.control_monotonic_ns for sample in samples[since:] if sample.right_grip]
    assert gripped_ns and not arm(rig).at_home
    print(f"{name}: stopped after {(gripped_ns[0] - happened_ns) / 1e6:.0f} ms")


def test_the_wrong_port_is_refused_by_name(rig):
    with Keyboard(rig, "--udp-port", str(free_port())) as keyboard:
        assert keyboard.process.wait(30) == 2
        keyboard.shows("the rig does not hear UDP")
