"""The rig as the keyboard sees it: teleop's samples and the recorder's status."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from act_lifecycle_msgs.msg import ActControlSample
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from act_lifecycle.interfaces.codes import Source
from act_lifecycle.interfaces.names import ArmNames
from act_lifecycle.interfaces.recorder_status import RecorderStatus
from act_lifecycle.interfaces.status_watcher import subscribe_to_status
from xr_rm_teleop.control.geometry import Pose, from_quaternion
from xr_rm_teleop.input.keyboard.operator import RigView
from xr_rm_teleop.nodes.arm_discovery import running_arms

_STALE_NS = 500_000_000
_DISCOVERY_PERIOD_S = 0.1
_HOME_M = 0.05  # teleop calls the arm home within 2 degrees of each joint
# Deep enough for a homing that lasts one cycle to be seen, and no deeper: old samples are of no use here.
_RECENT = QoSProfile(depth=16, reliability=ReliabilityPolicy.BEST_EFFORT)


class RigWatcher:
    """Another thread spins the node."""

    def __init__(self, node: Node, side: str) -> None:
        self.sample: ActControlSample | None = None
        self._view = RigView()
        self._node, self._side = node, side
        self._subscribed: set[ArmNames] = set()
        node.create_timer(_DISCOVERY_PERIOD_S, self._subscribe_to_new_arms)
        if side == "right":  # the only arm that is recorded
            subscribe_to_status(node, self._on_status)

    @property
    def hand_is_live(self) -> bool:
        sample = self.sample
        return sample is not None and bool(sample.right_input_age_s <= sample.input_timeout_s)

    def view(self) -> RigView:
        sample, view = self.sample, self._view
        if sample is None or _is_stale(sample):
            return replace(view, problem="teleop is silent; see the rig's terminal")
        if sample.control_fault:
            return replace(view, problem=f"FAULT: {sample.fault}")
        if not self.hand_is_live:
            return replace(view, problem="the rig does not hear this keyboard")
        tcp = _pose(sample.tcp_current)
        return replace(
            view,
            tcp_m=tuple(tcp.position.tolist()),
            lead=tcp.distance_to(_pose(sample.tcp_raw_target)) if sample.teleop_active else (0.0, 0.0),
            gripper=sample.gripper_state if sample.gripper_initialised else None,
            gripper_target=sample.gripper_target,
            gripper_pending=sample.gripper_pending,
            gripper_analog=sample.gripper_monotonic_ns > 0,
        )

    def _subscribe_to_new_arms(self) -> None:
        if self.sample is not None and not _is_stale(self.sample):
            return
        for arm in set(running_arms(self._node, self._side)) - self._subscribed:
            self._node.create_subscription(ActControlSample, arm.sample_topic, self._on_sample, _RECENT)
            self._subscribed.add(arm)

    def _on_sample(self, sample: ActControlSample) -> None:
        view, homing = self._view, sample.source == Source.HOMING
        if homing:
            off_m, _ = _pose(sample.tcp_current).distance_to(_pose(sample.tcp_raw_target))
            view = replace(view, homing_count=view.homing_count + (not view.homing), reached_home=off_m < _HOME_M)
        self._view, self.sample = replace(view, arm=sample.arm, homing=homing, running=bool(sample.run_id)), sample

    def _on_status(self, status: RecorderStatus) -> None:
        view = self._view
        result = status.text if status.outcome else view.result
        self._view = replace(view, status=status, status_count=view.status_count + 1, result=result)


def _is_stale(sample: ActControlSample) -> bool:
    return bool(time.monotonic_ns() - sample.control_monotonic_ns > _STALE_NS)


def _pose(message: Any) -> Pose:
    at, turn = message.position, message.orientation
    return Pose(np.array([at.x, at.y, at.z]), from_quaternion((turn.x, turn.y, turn.z, turn.w)))
