"""The arm in standard message types, for plotting and RViz. Only the sample promises that values share a cycle."""

import contextlib
import queue
import time
from collections.abc import Callable, Sequence
from typing import Any

from geometry_msgs.msg import PointStamped, PoseStamped, TwistStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState

from act_lifecycle.interfaces.frames import BASE_LINK, arm_frame
from act_lifecycle.process import Stop
from xr_rm_teleop.control.cycle import Outcome
from xr_rm_teleop.control.geometry import Array, Pose, to_quaternion
from xr_rm_teleop.nodes.controller_topic import set_pose
from xr_rm_teleop.settings import TeleopSettings

_LOOK_S = 0.2
_GRIPPER_UNITS = 1000


class DebugTopics:
    """Published from a thread of their own, and only while someone subscribes: the cycle pays nothing for them."""

    def __init__(self, node: Node, settings: TeleopSettings, joint_names: Sequence[str]) -> None:
        def joints(q: Array) -> JointState:
            return JointState(name=joint_names, position=q.tolist())

        topics: dict[str, tuple[type, Callable[[Outcome], Any]]] = {
            "joint_states": (JointState, lambda outcome: joints(outcome.q_actual)),
            "joint_target": (JointState, lambda outcome: outcome.action_valid and joints(outcome.q_target)),
            "tcp_current": (PoseStamped, lambda outcome: _pose(outcome.tcp_current)),
            "tcp_raw_target": (PoseStamped, lambda outcome: _pose(outcome.tcp_raw_target)),
            "tcp_final_target": (PoseStamped, lambda outcome: _pose(outcome.tcp_final_target)),
            "tcp_command_velocity": (TwistStamped, lambda outcome: _twist(outcome.tcp_command_velocity)),
        }
        topics = {settings.names.resolve(name): topic for name, topic in topics.items()}
        if settings.description.has_unprefixed_topics and settings.side == "right":  # only one arm can have them
            topics |= {
                "robot/target_pose": (PoseStamped, lambda now: now.command_sent and _pose(now.tcp_command)),
                "gripper/command_update": (
                    PointStamped,
                    lambda now: now.gripper.initialised and _x(now.gripper.target),
                ),
                "gripper/state_feedback": (PointStamped, self._new_measurement),
            }
        self._topics = [(node.create_publisher(kind, name, 10), build) for name, (kind, build) in topics.items()]
        self._frame_id = arm_frame(settings.side, BASE_LINK)
        self._measured_ns = -1
        self._watched: list[tuple[Any, Callable[[Outcome], Any]]] = []
        self._waiting: queue.Queue[tuple[Outcome, int]] = queue.Queue(maxsize=16)

    def offer(self, outcome: Outcome, wall_ns: int) -> None:
        """Never waits."""
        if self._watched:
            with contextlib.suppress(queue.Full):
                self._waiting.put_nowait((outcome, wall_ns))

    def serve(self, stop: Stop) -> None:
        while not stop.is_set():
            self._watched = [topic for topic in self._topics if topic[0].get_subscription_count()]
            look_again_s = time.monotonic() + _LOOK_S
            # RuntimeError: a failed publish, which must not end teleop.
            with contextlib.suppress(queue.Empty, RuntimeError):
                while time.monotonic() < look_again_s:
                    self._publish(*self._waiting.get(timeout=_LOOK_S))

    def _publish(self, outcome: Outcome, wall_ns: int) -> None:
        for publisher, build in self._watched:
            if message := build(outcome):
                message.header.frame_id = self._frame_id
                stamp_ns = wall_ns
                if build == self._new_measurement:  # stamped with when it was measured
                    stamp_ns -= outcome.control_monotonic_ns - outcome.gripper.measured_ns
                message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 1_000_000_000)
                publisher.publish(message)

    def _new_measurement(self, outcome: Outcome) -> PointStamped | None:
        last_ns, self._measured_ns = self._measured_ns, outcome.gripper.measured_ns
        return _x(outcome.gripper.state) if self._measured_ns != last_ns else None


def _x(opening: float) -> PointStamped:
    message = PointStamped()
    message.point.x = float(round(opening * _GRIPPER_UNITS))
    return message


def _pose(pose: Pose) -> PoseStamped:
    message = PoseStamped()
    set_pose(message.pose, pose.position.tolist(), to_quaternion(pose.rotation))
    return message


def _twist(velocity: Array) -> TwistStamped:
    message = TwistStamped()
    linear, angular = message.twist.linear, message.twist.angular
    linear.x, linear.y, linear.z, angular.x, angular.y, angular.z = velocity.tolist()
    return message
