"""The launched rig on a host with a LAN address, seen with the real `ros2` from that host and from another."""

import re
import shlex
import sys
import time

import psutil
import pytest

from act_lifecycle.ros_build import ros_build
from commands import ACT, ROS2_LAUNCH, RUN, needs_ros2
from isolation import wait_for
from lan import calling_profile, open_settings
from lan_rig import LanRig
from sim_rig import SMALL_CAMERAS

pytestmark = [
    pytest.mark.slow,
    needs_ros2,
    pytest.mark.skipif(ros_build() == "pypi", reason="needs a ROS install"),
]

RECORDER = "/act_episode_recorder"
needs_run_environment = pytest.mark.skipif(not RUN.with_name(".venv").exists(), reason="call ./run once first")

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


def nodes_of(rig):
    """Its processes that run ROS."""
    children = psutil.Process(rig.process.pid).children()
    return [child for child in children if any("librmw" in region.path for region in child.memory_maps())]


def test_a_plain_terminal_commands_the_rig_and_another_host_reaches_nothing(tmp_path):
    with LanRig(cameras=SMALL_CAMERAS) as lan:
        host, other, rig = lan.host, lan.other, lan.launch().launcher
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
        assert len(nodes_of(rig)) == 5
        for node in nodes_of(rig):
            host.assert_closed(node.pid)


def test_no_setting_opens_the_rig(tmp_path):
    everything = {name: value for settings in reversed(open_settings(tmp_path)) for name, value in settings.items()}
    with LanRig(cameras=SMALL_CAMERAS) as lan:
        host, other, rig = lan.host, lan.other, lan.launch(**everything).launcher
        assert re.search("ignores .*ROS_DISCOVERY_SERVER.*ros2 daemon stop", rig.output)
        assert other.datagrams_received() == 0
        assert NOT_REACHED in other.run(sys.executable, "-c", VISITOR, **calling_profile(tmp_path))
        assert REACHED in host.run(sys.executable, "-c", VISITOR)
        for node in nodes_of(rig):
            host.assert_closed(node.pid)


def test_under_cyclone_dds_nothing_starts():
    packages = pytest.importorskip("ament_index_python").get_packages_with_prefixes()
    if "rmw_cyclonedds_cpp" not in packages:
        pytest.skip("needs rmw_cyclonedds_cpp")
    commands = [(ROS2_LAUNCH, 1), ((*ACT, "up", "--mock"), 2), ((*ACT, "demo"), 2), ((*ACT, "status"), 2)]
    commands.append(((sys.executable, "-m", "xr_rm_teleop.nodes.udp_controller_receiver"), 2))
    with LanRig() as lan:
        for command, status in commands:
            said = lan.host.run(*command, status=status, RMW_IMPLEMENTATION="rmw_cyclonedds_cpp")
            assert "export RMW_IMPLEMENTATION=rmw_fastrtps_cpp" in said
            assert "started" not in said and "Traceback" not in said
        assert lan.other.datagrams_received() == 0


@needs_run_environment
def test_run_beside_the_rig_gives_the_command_that_works():
    with LanRig(cameras=SMALL_CAMERAS) as lan:
        host, rig = lan.host, lan.launch().launcher
        advice = host.run(RUN, "act", "status", status=2).rpartition("run: ")[2]
        assert "already running" in host.run(RUN, "act", "up", "--mock", status=2)
        assert "active" in host.run(*shlex.split(advice))
        assert "Bad alloc" not in rig.output
        assert max(node.memory_info().rss for node in nodes_of(rig)) < 500e6


@needs_run_environment
@pytest.mark.parametrize("connected", [True, False], ids=["lan", "no_network"])
def test_a_run_rig_beside_the_daemon_stays_apart_from_it(connected):
    with LanRig(connected=connected) as lan:
        host = lan.host
        host.run("ros2", "daemon", "start")
        rig = host.start(RUN, "act", "up", "--mock")
        rig.wait_for("an installed `ros2` cannot see this rig")
        advice = host.run(*ACT, "status", status=2).rpartition("run: ")[2]
        assert shlex.split(advice) == [str(RUN), "act", "status"]
        wait_for(lambda: host.start(*shlex.split(advice)).process.wait(60) != 2, "the rig to answer", 60)
        assert "already running" in host.run(*ROS2_LAUNCH, status=1)
        time.sleep(1)  # the rig announces itself three times
        assert host.run("ros2", "node", "list") == ""
        assert host.run("ros2", "node", "list", "--no-daemon", "--spin-time=2") == ""
        assert host.run("ros2", "topic", "list").split() == ["/parameter_events", "/rosout"]
