"""The standard topics of a running rig."""

import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from act_lifecycle.interfaces import qos
from act_tools.calibration.transform import Transform, write_transform
from isolation import wait_for
from sim_rig import SimRig
from tf_tree import difference, lookup, matrix, stamp_ns
from xr_rm_sim.operator.hands import Hands

pytestmark = [pytest.mark.rig, pytest.mark.slow]

RVIZ = Path(__file__).parents[3] / "xr_rm_bringup/rviz/rig.rviz"
CAMERAS = {"fixed_eye": "base_link", "wrist_eye": "tcp"}
SAME_TIME_NS = 20_000  # two readings of the clocks' offset


def latched(rig, kind, topic):
    messages = rig.peer.collect(kind, topic, qos.LATCHED_READER)
    return wait_for(lambda: messages, topic, 60)[0]


class Listener:
    """Subscribed inside the block."""

    def __init__(self, rig, kind, topic):
        self._peer, self.messages = rig.peer, []
        self._subscription = rig.peer.node.create_subscription(kind, topic, lambda one: self.messages.append(one), 1000)

    def __enter__(self):
        return self.messages

    def __exit__(self, *_):
        self._peer.drop(self._subscription)


def measured_ns(sample):
    return sample.feedback_monotonic_ns + max(time.time_ns() - time.monotonic_ns() for _ in range(5))


def with_their_samples(tf, samples):
    """Each tf message that has the stamp of a sample's measurement, with that sample."""
    samples = [sample for sample in list(samples) if sample.feedback_valid]
    times_ns = np.array([measured_ns(sample) for sample in samples])
    for message in list(tf):
        gaps_ns = np.abs(times_ns - stamp_ns(message.transforms[0]))
        if gaps_ns.min() < SAME_TIME_NS:
            yield message, samples[gaps_ns.argmin()]


def tcp_error(transforms, sample, tcp="tcp"):
    measured = matrix(sample.tcp_current.position, sample.tcp_current.orientation)
    return difference(lookup(transforms, sample.header.frame_id, tcp), measured)


def reads_samples(rig):
    readers = rig.peer.node.get_subscriptions_info_by_topic(f"/xr_rm/right_{rig.rig}/act_control_sample")
    return "act_visualization" in [reader.node_name for reader in readers]


@pytest.mark.parametrize("robot", ["rm75", "cr5"], scope="class")
class TestSimulatedRig:
    @pytest.fixture(scope="class")
    @classmethod
    def rig(cls, robot):
        with SimRig(robot) as rig:
            files = [str(rig.folder / f"{camera}.yaml") for camera in CAMERAS]
            for file, (camera, parent) in zip(files, CAMERAS.items(), strict=True):
                pose = {"translation_m": (0.05, 0, -0.1), "quaternion_xyzw": (0, 0.6, 0, 0.8)}
                write_transform(Path(file), Transform(frame_id=parent, child_frame_id=camera, **pose), {})
            rig.config.write_text(yaml.safe_dump(yaml.safe_load(rig.config.read_text()) | {"transform": files}))
            rig.act_up("--sim").attach(recording=False).wait_until_heard()
            with rig.samples() as samples:
                wait_for(lambda: not samples[-1].control_fault, "the arm to be ready")
            rig.static = latched(rig, TFMessage, "/tf_static").transforms
            yield rig

    def test_samples_are_read_only_while_somebody_listens(self, rig):
        assert "<visual>" in latched(rig, String, "/robot_description").data
        scene = latched(rig, MarkerArray, "/visualization/scene").markers
        [workspace] = [marker for marker in scene if marker.ns == "right/workspace"]
        assert (workspace.type, len(workspace.points)) == (Marker.LINE_LIST, 24)
        time.sleep(0.5)  # it looks for listeners five times a second
        assert not reads_samples(rig)
        for topic in ((TFMessage, "/tf"), (JointState, "/joint_states"), (MarkerArray, "/visualization/target")):
            with Listener(rig, *topic):
                wait_for(lambda: reads_samples(rig), f"a reader of samples for {topic[1]}")
            wait_for(lambda: not reads_samples(rig), "the reader to leave")

    def test_the_rviz_file_names_these_topics_with_their_durability(self, rig):
        manager = yaml.safe_load(RVIZ.read_text())["Visualization Manager"]
        assert manager["Global Options"]["Fixed Frame"] in {each.header.frame_id for each in rig.static}
        topics = [value for display in manager["Displays"] for key, value in display.items() if key.endswith("Topic")]
        assert len(topics) == 3
        for topic in topics:
            [publisher] = wait_for(partial(rig.peer.node.get_publishers_info_by_topic, topic["Value"]), "a publisher")
            wanted = DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")]
            assert publisher.qos_profile.durability == wanted

    def test_tf_follows_the_moving_arm(self, rig):
        with (
            rig.samples() as samples,
            Listener(rig, TFMessage, "/tf") as tf,
            Listener(rig, JointState, "/joint_states") as states,
            Listener(rig, MarkerArray, "/visualization/target") as targets,
        ):
            wait_for(lambda: tf and states, "tf and joint states")
            assert not targets  # nobody drives
            rig.operator.grip()
            rig.move((0, 0.06, 0.04), 1.0)
            rig.operator.move((0, -0.06, -0.04), 1.0, turn_deg=(10, 0, 0))
            rig.operator.release()

        pairs = list(with_their_samples(tf, samples))
        assert len(pairs) > max(0.8 * len(tf), 30)
        assert np.ptp([sample.tcp_current.position.z for _, sample in pairs]) > 0.02
        error_m, error_rad = np.max([tcp_error([*rig.static, *each.transforms], sample) for each, sample in pairs], 0)
        print(f"{rig.rig}: {len(pairs)} of {len(tf)} messages, worst {error_m * 1000:.2g} mm, {error_rad:.2g} rad")
        assert error_m < 1e-4 and error_rad < 1e-4
        assert (np.diff([stamp_ns(message.transforms[0]) for message in tf]) > SAME_TIME_NS).all()

        message, sample = pairs[len(pairs) // 2]
        [state] = [state for state in states if state.header.stamp == message.transforms[0].header.stamp]
        assert (state.name, state.position) == (sample.joint_names, sample.q_actual)
        frames = [*rig.static, *message.transforms]
        for camera, parent in CAMERAS.items():
            expected = lookup(frames, "rig_origin", parent) @ (0.05, 0, -0.1, 1)
            assert lookup(frames, "rig_origin", camera)[:, 3] == pytest.approx(expected)

        asked = {stamp_ns(sample): sample.tcp_raw_target for sample in samples}
        drawn = [marker for each in targets for marker in each.markers if stamp_ns(marker) in asked]
        assert drawn and all(marker.pose == asked[stamp_ns(marker)] for marker in drawn)

    def test_nothing_is_published_from_lost_feedback(self, rig):
        with rig.samples() as samples, Listener(rig, TFMessage, "/tf") as tf:
            wait_for(lambda: tf, "tf")
            rig.sim.inject_arm(link_silent=True)
            wait_for(lambda: samples[-1].feedback_age_s > 0.6, "the feedback to be lost")
            lost_ns, silent_ns = measured_ns(samples[-1]), time.time_ns()
            rig.sim.clear_faults()
            wait_for(lambda: stamp_ns(tf[-1].transforms[0]) > silent_ns, "tf to resume")
        stamps_ns = np.array([stamp_ns(message.transforms[0]) for message in tf])
        assert np.count_nonzero((stamps_ns > lost_ns - SAME_TIME_NS) & (stamps_ns < silent_ns)) <= 1


def test_two_mock_arms_have_frames_of_their_own_and_go_on_without_the_visualization():
    def arms_pairs(samples, prefix):
        own = [each for each in list(tf) if each.transforms[0].child_frame_id == f"{prefix}link1"]
        return list(with_their_samples(own, samples))

    with SimRig() as rig, Listener(rig, TFMessage, "/tf") as tf:
        static = latched(rig.act_up("--mock", "--arm", "both"), TFMessage, "/tf_static").transforms
        with rig.samples("left") as left, rig.samples("right") as right, Hands(rig.udp_port) as hands:
            wait_for(lambda: left[-1].right_input_age_s < 0.1, "packets to reach teleop")
            hands.grip("left")
            hands.move((0, 0, 0.05), 0.5, hand="left")
            wait_for(lambda: left[-1].tcp_current.position.z > right[-1].tcp_current.position.z + 0.02, "a move")
            for samples, prefix in ((left, "left_"), (right, "")):
                assert samples[-1].header.frame_id == f"{prefix}base_link"
                for message, sample in wait_for(partial(arms_pairs, samples, prefix), f"tf of {prefix}link1"):
                    assert max(tcp_error([*static, *message.transforms], sample, f"{prefix}tcp")) < 1e-4
            assert lookup(static, "rig_origin", "left_base_link")[:3, 3] == pytest.approx((0, 0.6, 0))

            rig.process("act_tools.visualization").kill()
            wait_for(lambda: "visualization ended with signal 9; the rig goes on" in rig.log, "the notice")
            count = len(right)
            wait_for(lambda: len(right) > count + 30, "more samples")
        assert rig.interrupt() == 0


def test_a_left_arm_alone_under_a_namespace():
    with SimRig() as rig, Listener(rig, TFMessage, "/rig_a/tf") as tf:
        rig.act_up("--mock", "--arm", "left", "--namespace", "rig_a")
        static = latched(rig, TFMessage, "/rig_a/tf_static").transforms
        moving = wait_for(lambda: tf, "tf under the namespace", 60)[0].transforms
        assert lookup([*static, *moving], "rig_origin", "left_tcp")[1, 3] == pytest.approx(0.6)
