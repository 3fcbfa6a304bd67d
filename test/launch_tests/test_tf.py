"""A real tf2_ros listener in a plain second terminal."""

import json
from pathlib import Path

import pytest

from act_tools.calibration.transform import Transform, write_transform
from commands import needs_ros2
from lan_rig import LanRig
from sim_rig import SMALL_CAMERAS

pytestmark = [pytest.mark.slow, needs_ros2]

# Moves the arm, then looks the tool up at the time of each sample's measurement.
LISTENER = """
import json, sys, time
from pathlib import Path
support, robot, udp_port, sim_socket = sys.argv[1:]
sys.path.append(support)
import numpy as np
from rclpy.duration import Duration
from rclpy.time import Time
from tf2_ros import Buffer, TransformListener
from isolation import wait_for
from rig_client import RigClient
from tf_tree import difference, matrix

with RigClient(robot, 0, int(udp_port), Path(sim_socket)) as rig:
    buffer = Buffer(cache_time=Duration(seconds=120))
    listener = TransformListener(buffer, rig.peer.node)
    rig.attach()
    wait_for(lambda: buffer.can_transform("rig_origin", "wrist_eye", Time()), "tf to the wrist camera")
    time.sleep(0.2)  # so that the first sample is measured after the first transform
    with rig.samples() as samples:
        rig.operator.grip()
        rig.sway(2.0)
        rig.operator.release()
    offset_ns = max(time.time_ns() - time.monotonic_ns() for _ in range(5))
    errors = []
    for sample in filter(lambda sample: sample.feedback_valid, samples):
        query = (sample.header.frame_id, "tcp", Time(nanoseconds=sample.feedback_monotonic_ns + offset_ns))
        wait_for(lambda: buffer.can_transform(*query), "tf at the time of a sample")
        found, tcp = buffer.lookup_transform(*query).transform, sample.tcp_current
        errors.append(difference(matrix(found.translation, found.rotation), matrix(tcp.position, tcp.orientation)))
    places_m = [[getattr(sample.tcp_current.position, axis) for axis in "xyz"] for sample in samples]
    camera = buffer.lookup_transform("tcp", "wrist_eye", Time()).transform.translation
    result = {"worst": np.max(errors, 0).tolist(), "count": len(errors), "moved_m": np.ptp(places_m, axis=0).max()}
    print("result", json.dumps(result | {"camera_m": [camera.x, camera.y, camera.z]}))
"""


def test_a_tf2_listener_agrees_with_the_samples(tmp_path):
    pytest.importorskip("tf2_ros")
    pose = {"translation_m": (0.05, 0, -0.1), "quaternion_xyzw": (0, 0.6, 0, 0.8)}
    write_transform(tmp_path / "wrist.yaml", Transform(frame_id="tcp", child_frame_id="wrist_eye", **pose), {})
    with LanRig(cameras=SMALL_CAMERAS) as rig:
        with rig.config.open("a") as config:
            config.write(f"transform: {json.dumps(str(tmp_path / 'wrist.yaml'))}\n")
        rig.launch()
        printed = rig.python(LISTENER, Path(__file__).parents[1] / "support", rig.rig, 15000, rig.folder / "sim.sock")
        description = rig.ros2("topic", "echo", "--once", "--full-length", "--field", "data", "/robot_description")
    result = json.loads(printed.rpartition("result ")[2].splitlines()[0])
    print(result)
    assert result["count"] > 30 and result["moved_m"] > 0.02
    assert max(result["worst"]) < 1e-4  # metres and radians
    assert result["camera_m"] == pytest.approx(pose["translation_m"])
    assert "TF_" not in printed  # tf2's warnings, such as TF_REPEATED_DATA
    assert '<link name="tcp">' in description
