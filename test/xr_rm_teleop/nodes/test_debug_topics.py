import pytest
from geometry_msgs.msg import PoseStamped, TwistStamped
from sensor_msgs.msg import JointState

from isolation import wait_for
from teleop_processes import teleop_rig

TOPICS = {
    "joint_states": JointState,
    "joint_target": JointState,
    "tcp_current": PoseStamped,
    "tcp_raw_target": PoseStamped,
    "tcp_final_target": PoseStamped,
    "tcp_command_velocity": TwistStamped,
}


@pytest.mark.rig
def test_the_standard_topics_carry_the_samples_values_under_its_stamp(tmp_path, ros_domain):
    with teleop_rig(tmp_path, ros_domain) as rig:
        seen = {name: rig.peer.collect(kind, f"/xr_rm/right_rm75/{name}", 100) for name, kind in TOPICS.items()}
        rig.drive()
        wait_for(lambda: all(seen.values()), "every topic")
        sample = rig.sample_where(lambda sample: sample.tcp_command_velocity[1] > 0.01, "motion")

        def of_that_cycle(name):
            return wait_for(lambda: [each for each in seen[name].copy() if each.header == sample.header], name)[0]

        assert of_that_cycle("joint_states").name == sample.joint_names
        assert of_that_cycle("joint_states").position == sample.q_actual
        assert of_that_cycle("joint_target").position == sample.q_target != sample.q_actual
        for name in ("tcp_current", "tcp_raw_target", "tcp_final_target"):
            assert of_that_cycle(name).pose == getattr(sample, name)
        assert of_that_cycle("tcp_command_velocity").twist.linear.y == sample.tcp_command_velocity[1]
