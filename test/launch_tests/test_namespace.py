"""Two rigs under the real `ros2 launch` in one domain, seen from a plain second terminal."""

import json
import sys

import pytest

import graph_names
from commands import ACT, ROS2_LAUNCH, needs_ros2, support_environment
from lan_rig import LanRig
from sim_rig import SMALL_CAMERAS

pytestmark = [pytest.mark.slow, needs_ros2]

SAMPLES = "xr_rm/right_rm75/act_control_sample"
PARENT = """
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import PushRosNamespace
from launch_ros.substitutions import FindPackageShare

def generate_launch_description():
    rig = PythonLaunchDescriptionSource([FindPackageShare("xr_rm_bringup"), "/launch/arm_debug.launch.py"])
    included = IncludeLaunchDescription(rig, launch_arguments={"udp_port": "15001"}.items())
    return LaunchDescription([GroupAction([PushRosNamespace("rig_b"), included])])
"""


def test_a_namespace_argument_and_a_pushed_namespace_keep_two_rigs_apart():
    with LanRig(cameras=SMALL_CAMERAS) as rig:
        rig.launch("namespace:=rig_a")
        assert "another rig already uses UDP port 15000" in rig.host.run(*ROS2_LAUNCH, "namespace:=rig_b", status=1)
        assert "namespace is 'rig-b'" in rig.host.run(*ROS2_LAUNCH, "namespace:=rig-b", status=1)
        (rig.folder / "lab.launch.py").write_text(PARENT)
        mock = rig.host.start("ros2", "launch", rig.folder / "lab.launch.py", f"python:={sys.executable}")
        mock.wait_for("listening on UDP 127.0.0.1:15001", 60)

        expected = ("/rig_a/diagnostics", "/rig_a/cam_high/color/image_raw", f"/rig_a/{SAMPLES}", f"/rig_b/{SAMPLES}")
        printed = rig.host.run(
            sys.executable, graph_names.__file__, *expected, PYTHONPATH=support_environment()["PYTHONPATH"]
        )
        graph = json.loads(printed.rpartition("graph ")[2].splitlines()[0])
        assert {node.split("/")[1] for node in graph} == {"rig_a", "rig_b"}
        for namespace in ("/rig_a", "/rig_b"):
            graph_names.assert_kept_apart(graph, namespace)

        assert rig.record_episode("/rig_a").parent == rig.task_folder
        assert "active" in rig.ros2("lifecycle", "get", "/rig_a/act_episode_recorder")
        assert "15001" in rig.ros2("param", "get", "/rig_b/udp_controller_receiver", "port")
        assert "--namespace rig_a or --namespace rig_b" in rig.host.run(*ACT, "status", status=2)
        assert "controller silent" in rig.host.run(*ACT, "status", ACT_NAMESPACE="rig_b")
        assert mock.stop() == 0
        assert "using the rig in namespace /rig_a" in rig.host.run(*ACT, "status")
