"""`ros2 launch xr_rm_bringup arm_debug.launch.py`, as a person runs it in a terminal."""

import contextlib
import http.client
import os
import pty
import re
import signal
import site
import socket
import subprocess
import sys
import venv
from pathlib import Path

import psutil
import pytest

import scenarios
from commands import ROS2_LAUNCH, needs_ros2
from isolation import free_port, wait_for
from sim_rig import SimRig

pytestmark = needs_ros2

ODD_NAME = "番茄 it's $(x) {0} 100%s"


class TerminalRig(SimRig):
    def ros2_launch(self, *arguments):
        self._log = self.folder / "terminal.log"
        own = {"ROS_DOMAIN_ID": self.domain_id, "ROS_LOG_DIR": self.folder, "XDG_STATE_HOME": self.folder}
        # With a terminal as its input, launch counts on Ctrl+C reaching its children without its help.
        keyboard, terminal = pty.openpty()
        self._stack.callback(os.close, keyboard)
        self._stack.callback(os.close, terminal)
        with self._log.open("w") as log:
            self.launcher = subprocess.Popen(
                [*ROS2_LAUNCH, f"config:={self.config}", *arguments],
                env={**os.environ, **{name: str(value) for name, value in own.items()}, "PYTHONUNBUFFERED": "1"},
                stdin=terminal,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self._stack.callback(lambda: print(self.log[-6000:]))
        self._stack.callback(self.interrupt)
        return self

    def interrupt(self):
        if self.launcher.poll() is None:
            os.killpg(self.launcher.pid, signal.SIGINT)
        return self.launcher.wait(60)

    def children(self):
        children = psutil.Process(self.launcher.pid).children()
        return [child for child in children if not child.cmdline()[-1].endswith("log_relay.py")]


@pytest.fixture
def rig():
    with TerminalRig() as rig:
        yield rig


def bare_python(folder):
    venv.create(folder, symlinks=True)
    return folder / "bin/python"


def ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *((arguments, cause) for arguments, _, cause in scenarios.ILLEGAL_COMBINATIONS),
        ("record_act:=true", "the mock arm cannot be recorded"),
        ("simulated:=true", "simulated is not a launch argument"),
        ("prompt:=Pick", "prompt is not a launch argument"),
        ("data_root:=$NO_SUCH_NAME/x", "uses $NO_SUCH_NAME, which is not set"),
        ("config:=～/no/such.yaml", f"{Path.home()}/no/such.yaml: cannot be read"),
        ("emulate_tty:=false use_sim:=yes", "use true or false"),
        ("python:=/no/such/python", "/no/such/python cannot be run"),
    ],
)
def test_an_illegal_combination_starts_nothing(rig, arguments, cause):
    assert rig.ros2_launch(*arguments.split()).launcher.wait(60) == 1
    assert cause in rig.log
    assert "process started" not in rig.log


def test_an_interpreter_without_the_dependencies_gets_one_line(rig, tmp_path):
    assert rig.ros2_launch(f"python:={bare_python(tmp_path)}").launcher.wait(60) == 1
    assert re.search("cannot run the nodes .*No module named.*act setup --python", rig.log)
    assert "Traceback" not in rig.log


def test_by_default_nothing_is_recorded_and_a_dead_teleop_waits_for_a_person(rig):
    with rig.ros2_launch().samples() as samples:
        assert samples[0].simulated
    started = re.findall(r"\[(\w+)-\d+\]: process started", rig.log)
    assert started == ["udp_controller_receiver", "right_arm_teleop", "visualization"]

    rig.process("right_arm_teleop").kill()
    hint = wait_for(lambda: re.search("To restart it: (.*)\n", rig.log), "the hint")[1]
    with subprocess.Popen(["bash", "-c", hint]) as by_hand:
        try:
            with rig.samples() as later:
                wait_for(lambda: later[-1].boot_id != samples[0].boot_id, "the new teleop's samples")
        finally:
            by_hand.send_signal(signal.SIGINT)
    assert by_hand.returncode == 0
    assert rig.log.count("process started") == 3
    assert rig.interrupt() == 0


def test_another_interpreter_records_under_odd_paths_and_ctrl_c_stops_it_in_order(rig, tmp_path, monkeypatch):
    odd = tmp_path / ODD_NAME
    python = bare_python(odd / "env")
    [packages] = (odd / "env").glob("lib/*/site-packages")
    (packages / "nodes.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    rig.config = Path(rig.config).rename(odd / "my rig.yaml")
    monkeypatch.setenv("TMPDIR", str(odd))
    rig.ros2_launch("use_sim:=true", "record_act:=true", f"python:={python}", f"data_root:={odd}/data").attach()

    children = rig.children()
    assert [child.cmdline()[0] for child in children] == [str(python)] * 6
    assert str(python) != sys.executable
    assert rig.record_episode() == odd / "data/picks/episode_0.hdf5"

    rig.start_episode()
    rig.sway(0.5)
    assert rig.interrupt() == 0
    stopped = re.findall(r"\[(\w+)-\d+\]: process has finished cleanly", rig.log)
    scenarios.the_processes_ended_in_order(stopped)
    assert all(map(ended, children))
    assert len(list(odd.glob("data/**/*interrupted*"))) == 1
    assert list(odd.glob("act-*")) == []


def test_the_cr5_rig_records_with_its_monitor():
    port = free_port(socket.SOCK_STREAM)
    with TerminalRig("cr5", monitor={"port": port}) as rig:
        rig.ros2_launch("rig:=cr5", "use_sim:=true", "record_act:=true", "monitor:=true").attach()
        assert rig.record_episode().is_file()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as page:
            page.request("GET", "/")
            assert page.getresponse().status == 200
        assert rig.interrupt() == 0
        assert "process has died" not in rig.log


def test_a_rig_that_cannot_start_reports_failure(rig):
    with socket.socket(type=socket.SOCK_DGRAM) as squatter:
        squatter.bind(("127.0.0.1", rig.udp_port))
        assert rig.ros2_launch().launcher.wait(60) == 1
    assert re.search("udp_controller_receiver ended with .*; stopping the rig", rig.log)
    assert "escalating" not in rig.log


def test_no_arm_is_left_live_when_launch_is_killed(rig):
    with rig.ros2_launch().samples():
        children = rig.children()
    rig.launcher.kill()
    wait_for(lambda: all(map(ended, children)), "the processes to end")
