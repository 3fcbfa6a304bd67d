"""The launched rig on a host with a LAN address, seen with the real `ros2` from that host and from another."""

import contextlib
import re
import shlex
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

from act_lifecycle.ros_build import ros_build
from isolation import wait_for
from lan import calling_profile, open_settings, two_hosts

pytest.importorskip("ros2launch", reason="needs a ROS install; test/act_lifecycle/test_discovery.py stands in")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(ros_build() == "pypi", reason="needs an installed rclpy")]

ROOT = Path(__file__).parents[2]
LAUNCH = ("ros2", "launch", "xr_rm_bringup", "arm_debug.launch.py", f"python:={sys.executable}")
ACT = (sys.executable, "-m", "xr_rm_bringup.cli")
RECORDER = "/act_episode_recorder"
needs_run_environment = pytest.mark.skipif(not (ROOT / ".venv").exists(), reason="needs the environment of ./run")

# Reads, publishes and calls a service, then prints which of them reached the rig.
VISITOR = """
import time, rclpy
from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.names import HEALTH_TOPIC
from act_lifecycle_msgs.msg import NodeHealth, XrController
from lifecycle_msgs.srv import GetState
rclpy.init()
node, heard = rclpy.create_node("visitor"), []
node.create_subscription(NodeHealth, HEALTH_TOPIC, lambda health: heard.append(health), qos.HEALTH)
controller = node.create_publisher(XrController, "/xr/right_controller", 10)
client, reply = node.create_client(GetState, "/act_episode_recorder/get_state"), None
end_s = time.monotonic() + 4
while time.monotonic() < end_s:
    rclpy.spin_once(node, timeout_sec=0.05)
    if reply is None and time.monotonic() > end_s - 2:
        reply = client.call_async(GetState.Request())
print(f"reads={bool(heard)} publishes={controller.get_subscription_count() > 0} calls={reply.done()}")
"""
REACHED, NOT_REACHED = "reads=True publishes=True calls=True", "reads=False publishes=False calls=False"


@pytest.fixture
def config(tmp_path, monkeypatch):
    for name in ("ROS_LOG_DIR", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    settings = {
        "cameras": {name: {"warm_up_s": 1.0} for name in ("cam_high", "cam_right_wrist")},
        "recorder": {"data_root": str(tmp_path / "data")},
    }
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(settings))
    return tmp_path / "rig.yaml"


@contextlib.contextmanager
def hosts(connected=True):
    with two_hosts(connected) as pair:
        try:
            yield pair
        finally:
            for host in pair:
                host.run("ros2", "daemon", "stop")


def launch(host, config, **variables):
    rig = host.start(*LAUNCH, "use_sim:=true", "record_act:=true", f"config:={config}", **variables)
    wait_for(lambda: host.start(*ACT, "status").process.wait(60) == 0, "a healthy rig", 90)
    return rig


def nodes_of(rig):
    """Its processes that run ROS."""
    children = psutil.Process(rig.process.pid).children()
    return [child for child in children if any("librmw" in region.path for region in child.memory_maps())]


def test_a_plain_terminal_commands_the_rig_and_another_host_reaches_nothing(config, tmp_path):
    with hosts() as (host, other):
        rig = launch(host, config)
        assert other.datagrams_received() == 0
        assert RECORDER in host.run("ros2", "node", "list").split()  # before there is a daemon
        assert "Transitioning successful" in host.run("ros2", "lifecycle", "set", RECORDER, "deactivate")
        assert "successful" in host.run("ros2", "param", "set", RECORDER, "task_name", "cherry_pick")
        assert "Transitioning successful" in host.run("ros2", "lifecycle", "set", RECORDER, "activate")
        assert REACHED in host.run(sys.executable, "-c", VISITOR)
        assert REACHED in host.run(sys.executable, "-c", VISITOR, ROS_LOCALHOST_ONLY=1)

        assert "/_ros2cli_daemon" in other.run("ros2", "node", "list", "--all", "--no-daemon", "--spin-time=3")
        assert other.run("ros2", "node", "list") == ""
        assert "Node not found" in other.run("ros2", "lifecycle", "set", RECORDER, "deactivate", status=1)
        assert NOT_REACHED in other.run(sys.executable, "-c", VISITOR, **calling_profile(tmp_path))
        assert len(nodes_of(rig)) == 4
        for node in nodes_of(rig):
            host.assert_closed(node.pid)


def test_no_setting_opens_the_rig(config, tmp_path):
    everything = {name: value for settings in reversed(open_settings(tmp_path)) for name, value in settings.items()}
    with hosts() as (host, other):
        rig = launch(host, config, **everything)
        assert re.search("ignores .*ROS_DISCOVERY_SERVER.*ros2 daemon stop", rig.output)
        assert other.datagrams_received() == 0
        assert NOT_REACHED in other.run(sys.executable, "-c", VISITOR, **calling_profile(tmp_path))
        assert REACHED in host.run(sys.executable, "-c", VISITOR)
        for node in nodes_of(rig):
            host.assert_closed(node.pid)


@pytest.mark.usefixtures("config")
def test_under_cyclone_dds_nothing_starts():
    packages = pytest.importorskip("ament_index_python").get_packages_with_prefixes()
    if "rmw_cyclonedds_cpp" not in packages:
        pytest.skip("needs rmw_cyclonedds_cpp")
    commands = [(LAUNCH, 1), ((*ACT, "up", "--mock"), 2), ((*ACT, "demo"), 2), ((*ACT, "status"), 2)]
    commands.append(((sys.executable, "-m", "xr_rm_teleop.nodes.udp_controller_receiver"), 2))
    with hosts() as (host, other):
        for command, status in commands:
            said = host.run(*command, status=status, RMW_IMPLEMENTATION="rmw_cyclonedds_cpp")
            assert "export RMW_IMPLEMENTATION=rmw_fastrtps_cpp" in said
            assert "started" not in said and "Traceback" not in said
        assert other.datagrams_received() == 0


@needs_run_environment
def test_run_beside_the_rig_gives_the_command_that_works(config):
    with hosts() as (host, _):
        rig = launch(host, config)
        advice = host.run(ROOT / "run", "act", "status", status=2).rpartition("run: ")[2]
        assert "already running" in host.run(ROOT / "run", "act", "up", "--mock", status=2)
        assert "active" in host.run(*shlex.split(advice))
        assert "Bad alloc" not in rig.output
        assert max(node.memory_info().rss for node in nodes_of(rig)) < 500e6


@needs_run_environment
@pytest.mark.usefixtures("config")
@pytest.mark.parametrize("connected", [True, False], ids=["lan", "no_network"])
def test_a_run_rig_beside_the_daemon_stays_apart_from_it(connected):
    with hosts(connected) as (host, _):
        host.run("ros2", "daemon", "start")
        rig = host.start(ROOT / "run", "act", "up", "--mock")
        rig.wait_for("an installed `ros2` cannot see this rig")
        advice = host.run(*ACT, "status", status=2).rpartition("run: ")[2]
        assert shlex.split(advice) == [str(ROOT / "run"), "act", "status"]
        wait_for(lambda: host.start(*shlex.split(advice)).process.wait(60) != 2, "the rig to answer", 60)
        assert "already running" in host.run(*LAUNCH, status=1)
        time.sleep(1)  # the rig announces itself three times
        assert host.run("ros2", "node", "list") == ""
        assert host.run("ros2", "node", "list", "--no-daemon", "--spin-time=2") == ""
        assert host.run("ros2", "topic", "list").split() == ["/parameter_events", "/rosout"]
