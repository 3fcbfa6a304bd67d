"""The checks that come before a process joins a domain. test_discovery.py shows their effect on the network."""

import contextlib
import os
import socket
import subprocess
import sys

import pytest

from act_lifecycle import dds, ros_build
from act_lifecycle.errors import Refusal
from commands import ACT
from xr_rm_bringup.processes import domain
from xr_rm_bringup.processes.domain import DISCOVERY_PORTS, claim_domain, claim_unused_domain

pytestmark = pytest.mark.skipif(ros_build.ros_build() != "pypi", reason="these pretend to be the installed ROS")


@contextlib.contextmanager
def on_installed_ros():
    with pytest.MonkeyPatch.context() as patch:
        for module in (dds, domain, ros_build):
            patch.setattr(module, "ros_build", lambda: "installed")
        yield


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())


def act(*arguments):
    command = [*ACT, *arguments]
    return subprocess.run(command, env=os.environ, capture_output=True, text=True, timeout=60)


def test_the_build_is_that_of_the_rclpy_that_would_load(tmp_path):
    (tmp_path / "rclpy").mkdir()
    (tmp_path / "rclpy/__init__.py").touch()
    command = [sys.executable, "-c", "from act_lifecycle.ros_build import ros_build; print(ros_build())"]
    assert subprocess.check_output(command, env=os.environ | {"ROS_DISTRO": "humble"}) == b"pypi\n"
    assert subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}) == b"installed\n"


def test_act_beside_a_rig_on_the_installed_ros_gives_the_command_that_works(ros_domain):
    with on_installed_ros():
        claim = claim_domain(str(ros_domain), "/opt/番茄 env/python")
    with claim:
        done = act("label", "--scene", "row 2")
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert done.stderr.endswith("run: '/opt/番茄 env/python' -m xr_rm_bringup.cli label --scene 'row 2'\n")


@pytest.mark.parametrize(("script", "command"), [("/src/act/run", "/src/act/run"), ("/long" * 30 + "/run", "./run")])
def test_the_installed_ros_beside_a_run_rig_is_refused_until_that_rig_ends(ros_domain, monkeypatch, script, command):
    monkeypatch.setenv("ACT_RUN", script)
    monkeypatch.setattr(sys, "argv", ["xr_rm_bringup/cli.py", "status"])
    with claim_domain(str(ros_domain)):
        dds.prepare_to_join("rmw_fastrtps_cpp")
        with on_installed_ros():
            with pytest.raises(Refusal, match=f"run: {command} act status$"):
                dds.prepare_to_join("rmw_fastrtps_cpp")
            with pytest.raises(Refusal, match="already running"):
                claim_domain(str(ros_domain))
    with on_installed_ros():
        dds.prepare_to_join("rmw_fastrtps_cpp")


@pytest.mark.parametrize("middleware", ["rmw_cyclonedds_cpp", "rmw_zenoh_cpp", "rmw_connextdds"])
def test_another_middleware_starts_neither_a_rig_nor_a_node(ros_domain, monkeypatch, middleware):
    message = f"middleware is {middleware}.*export RMW_IMPLEMENTATION=rmw_fastrtps_cpp"
    with pytest.raises(Refusal, match=message):  # an install's default, which no variable names
        dds.prepare_to_join(middleware)
    monkeypatch.setenv("RMW_IMPLEMENTATION", middleware)
    for start in (claim_unused_domain, lambda: claim_domain(str(ros_domain))):
        with pytest.raises(Refusal, match=message):
            start()


def test_a_rig_says_which_settings_would_hide_it_from_ros2(monkeypatch):
    assert "ros2 launch" in dds.startup_notices()[0]
    with on_installed_ros():
        dds.use_loopback()
        assert dds.startup_notices() == []
        monkeypatch.setenv("ROS_DISCOVERY_SERVER", "127.0.0.1:11811")
        assert "`unset ROS_DISCOVERY_SERVER; ros2 daemon stop`" in dds.startup_notices()[0]


def test_a_domain_too_full_for_discovery_is_refused(ros_domain):
    with contextlib.ExitStack() as stack, on_installed_ros():
        for offset in DISCOVERY_PORTS[:49]:
            claim_domain(str(ros_domain)).close()
            process = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            process.bind(("127.0.0.1", 7400 + 250 * ros_domain + offset))
        with pytest.raises(Refusal, match=r"49 ROS processes .* more than 48"):
            claim_domain(str(ros_domain))
