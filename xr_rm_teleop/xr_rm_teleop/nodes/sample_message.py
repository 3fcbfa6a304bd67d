"""A cycle as an ActControlSample."""

import math
import secrets
from array import array
from typing import Any

import numpy as np
from act_lifecycle_msgs.msg import ActControlSample

from act_lifecycle.interfaces.frames import BASE_LINK, arm_frame
from xr_rm_teleop.control.cycle import ControlCycle, Outcome
from xr_rm_teleop.control.geometry import Pose, to_quaternion
from xr_rm_teleop.nodes.controller_topic import set_pose
from xr_rm_teleop.robots.simulated import is_simulated


class SampleWriter:
    """Fills one message over and over: building one anew costs more than the QP."""

    def __init__(self, cycle: ControlCycle) -> None:
        self._cycle = cycle
        settings, kinematics = cycle.settings, cycle.kinematics
        self._sample = ActControlSample(
            boot_id=secrets.randbits(63),
            control_period_s=1 / settings.control_rate_hz,
            arm=settings.arm_name,
            simulated=is_simulated(settings),
            takes_poses=settings.description.takes_poses,
            measures_gripper=settings.description.measures_gripper,
            joint_names=kinematics.joint_names,
            joint_lower_limits=kinematics.lower.tolist(),
            joint_upper_limits=kinematics.upper.tolist(),
            max_joint_speed=math.radians(settings.limits.joint_speed_deg_s),
            max_tcp_speed=settings.limits.tcp_speed_m_s,
            workspace_min=np.array(settings.workspace.min_m),
            workspace_max=np.array(settings.workspace.max_m),
            input_timeout_s=settings.limits.input_timeout_s,
        )
        self._sample.header.frame_id = arm_frame(settings.side, BASE_LINK)

    def fill(self, outcome: Outcome, wall_ns: int) -> ActControlSample:
        """Call before the next cycle runs."""
        sample, cycle = self._sample, self._cycle
        sample.header.stamp.sec, sample.header.stamp.nanosec = divmod(wall_ns, 1_000_000_000)
        sample.control_seq = outcome.control_seq
        sample.control_monotonic_ns = outcome.control_monotonic_ns
        sample.source = int(outcome.source)

        sample.q_actual = array("d", outcome.q_actual.tolist())
        sample.feedback_monotonic_ns = outcome.feedback_monotonic_ns
        sample.feedback_age_s = cycle.guard.feedback_age_s
        if cycle.guard.feedback_valid and not sample.feedback_valid:  # another controller may be answering now
            sample.simulated = is_simulated(cycle.settings)
        sample.feedback_valid = cycle.guard.feedback_valid

        sample.q_qp_raw = array("d", outcome.q_qp_raw.tolist())
        sample.qp_attempted = outcome.qp_attempted
        sample.qp_success = outcome.qp_success
        sample.qp_duration_s = outcome.qp_duration_s

        sample.q_target = array("d", outcome.q_target.tolist())
        sample.action_monotonic_ns = outcome.action_monotonic_ns
        sample.command_sent = outcome.command_sent
        sample.action_valid = outcome.action_valid
        sample.send_failure_count = cycle.send_failure_count

        _set_tcp(sample.tcp_current, outcome.tcp_current)
        _set_tcp(sample.tcp_raw_target, outcome.tcp_raw_target)
        _set_tcp(sample.tcp_final_target, outcome.tcp_final_target)
        _set_tcp(sample.tcp_command, outcome.tcp_command)
        sample.tcp_command_velocity = outcome.tcp_command_velocity

        hand, other = cycle.hand, cycle.other_hand
        set_pose(sample.right_pose, hand.packet.position, hand.packet.quaternion)
        sample.right_grip = hand.gripping
        sample.right_trigger = hand.packet.trigger if hand.trigger.trusted else 0.0
        sample.right_primary = hand.primary.down
        sample.right_secondary = hand.secondary.down
        sample.right_axis = np.array(hand.packet.axis if hand.fresh else (0.0, 0.0))
        sample.left_secondary = other.secondary.down
        sample.right_input_age_s = hand.age_s
        sample.left_input_age_s = other.age_s
        sample.right_primary_count = hand.primary.count
        sample.right_secondary_count = hand.secondary.count
        sample.left_secondary_count = other.secondary.count

        sample.gripper_target = outcome.gripper.target
        sample.gripper_state = outcome.gripper.state
        sample.gripper_monotonic_ns = outcome.gripper.measured_ns
        sample.gripper_initialised = outcome.gripper.initialised
        sample.gripper_pending = outcome.gripper.pending
        sample.gripper_failed = outcome.gripper.failed
        sample.gripper_failure_count = outcome.gripper.failure_count

        runs = cycle.arbiter.runs
        sample.run_id, sample.ended_run_id, sample.run_end = runs.open_id, runs.ended_id, runs.end

        sample.teleop_active = cycle.arbiter.clutch_engaged
        sample.target_clamped = outcome.target_clamped
        sample.obstacle = outcome.obstacle
        sample.control_fault = bool(cycle.guard.fault)
        sample.fault = cycle.guard.fault
        sample.control_fault_count = cycle.guard.fault_count
        return sample


def _set_tcp(message: Any, pose: Pose) -> None:
    set_pose(message, pose.position.tolist(), to_quaternion(pose.rotation))
