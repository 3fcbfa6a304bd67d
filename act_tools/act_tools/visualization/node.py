"""The visualization process. It only reads control samples, and only while somebody listens to what it makes."""

import json
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from act_lifecycle_msgs.msg import ActControlSample
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.frames import arm_frame
from act_lifecycle.polling import PolledSubscription
from act_lifecycle.process import ros_process
from act_tools.visualization.joints import read_joints
from act_tools.visualization.markers import TARGET_LIFETIME_NS, scene_markers, target_markers, xyz
from act_tools.visualization.plan import Placement, Plan

_IDLE_PERIOD_S = 0.2
_LISTENED_PERIOD_S = 0.02
_DEPTH = 100  # as tf2_ros's broadcaster


class VisualizationNode(Node):
    """It is polled and never spun: an executor would cost more than all its work."""

    def __init__(self, plan: Plan) -> None:
        super().__init__("act_visualization", start_parameter_services=False)
        self._arms = plan["arms"]
        self._joints = read_joints(plan["urdf"], "revolute")
        self._samples: dict[str, PolledSubscription] = {}
        self._measured_ns: dict[str, int] = {}
        self._tf = self.create_publisher(TFMessage, "tf", _DEPTH)
        self._joint_states = self.create_publisher(JointState, "joint_states", _DEPTH)
        self._target = self.create_publisher(MarkerArray, "visualization/target", len(self._arms))

        now = self.get_clock().now().to_msg()
        fixed = {joint.child: joint.child_at() for joint in read_joints(plan["urdf"], "fixed").values()}
        for topic, message in (
            ("robot_description", String(data=plan["urdf"])),
            ("tf_static", _tf_message(fixed | plan["cameras"], now)),
            ("visualization/scene", scene_markers(plan["scene"], now)),
        ):
            self.create_publisher(type(message), topic, qos.LATCHED).publish(message)
        for warning in plan["warnings"]:
            self.get_logger().warning(warning)

    def poll(self) -> bool:
        """Publishes what has arrived. Returns whether somebody listens."""
        if not any(topic.get_subscription_count() for topic in (self._tf, self._joint_states, self._target)):
            while self._samples:
                self._samples.popitem()[1].close()
            return False
        if not self._samples:
            self._samples = {
                arm["side"]: PolledSubscription(self, ActControlSample, arm["sample_topic"], qos.SAMPLES)
                for arm in self._arms
            }
        for side, subscription in self._samples.items():
            samples = [sample for sample, _ in subscription.take() if sample.feedback_valid]
            for sample in samples:
                # A cycle with no new feedback repeats the last, and tf2 warns of a repeated stamp.
                if sample.feedback_monotonic_ns != self._measured_ns.get(side):
                    self._measured_ns[side] = sample.feedback_monotonic_ns
                    self._publish_measurement(side, sample)
            if samples and self._target.get_subscription_count() and _has_current_target(samples[-1]):
                self._target.publish(target_markers(side, samples[-1]))
        return True

    def _publish_measurement(self, side: str, sample: ActControlSample) -> None:
        stamp = _ros_time(sample.feedback_monotonic_ns)
        names = [arm_frame(side, name) for name in sample.joint_names]
        if self._joint_states.get_subscription_count():
            state = JointState(name=names, position=sample.q_actual)
            state.header.stamp = stamp
            self._joint_states.publish(state)
        if self._tf.get_subscription_count():
            angles = zip((self._joints[name] for name in names), sample.q_actual, strict=True)
            self._tf.publish(_tf_message({joint.child: joint.child_at(angle) for joint, angle in angles}, stamp))


def _has_current_target(sample: ActControlSample) -> bool:
    driven = sample.source != ActControlSample.SOURCE_NONE
    return bool(driven and time.monotonic_ns() - sample.control_monotonic_ns < TARGET_LIFETIME_NS)


def _ros_time(monotonic_ns: int) -> Time:
    """The rig never uses simulated time, so the ROS clock is the system's."""
    # A pause between the two readings makes their difference smaller, so the largest is the most exact.
    offset_ns = max(time.time_ns() - time.monotonic_ns() for _ in range(3))
    sec, nanosec = divmod(monotonic_ns + offset_ns, 1_000_000_000)
    return Time(sec=sec, nanosec=nanosec)


def _tf_message(frames: Mapping[str, Placement], stamp: Any) -> TFMessage:
    transforms = []
    for child, placement in frames.items():
        stamped = TransformStamped(child_frame_id=child)
        stamped.header.frame_id, stamped.header.stamp = placement["parent"], stamp
        stamped.transform.translation = xyz(Vector3, placement["position_m"])
        stamped.transform.rotation = xyz(Quaternion, placement["quaternion_xyzw"])
        transforms.append(stamped)
    return TFMessage(transforms=transforms)


def main() -> None:
    plan = json.loads(Path(sys.argv[1]).read_bytes())
    with ros_process() as stop:
        node = VisualizationNode(plan)
        while not stop.is_set():
            time.sleep(_LISTENED_PERIOD_S if node.poll() else _IDLE_PERIOD_S)
        node.destroy_node()


if __name__ == "__main__":
    main()
