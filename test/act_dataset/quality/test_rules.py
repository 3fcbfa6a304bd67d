import numpy as np
import pytest

from act_dataset.layouts import joint
from act_dataset.layouts.common import CONTROL_SEQ
from act_dataset.quality.figures import summary
from act_dataset.quality.joint_rules import JointRules
from act_dataset.robots import RM75
from episodes_model import ATTRIBUTES, CAMERAS, healthy_rows

HIGH, WRIST = CAMERAS
MS = 1_000_000
TIMES = (joint.CONTROL_NS, joint.FEEDBACK_NS, joint.ACTION_NS, HIGH.host_ns, WRIST.host_ns)


def findings(rows, **attributes):
    return [str(finding) for finding in JointRules(RM75, ATTRIBUTES | attributes).findings(rows)]


@pytest.mark.parametrize(
    ("count", "reason"), [(0, "too_short"), (59, "too_short"), (60, ""), (1800, ""), (1801, "too_long")]
)
def test_an_episode_has_60_to_1800_samples(count, reason):
    assert "".join(finding.split()[0] for finding in findings(healthy_rows(count))) == reason


@pytest.mark.parametrize(
    ("path", "index", "change", "expected"),
    [
        (joint.QPOS, (30, 2), np.nan, "not_finite (qpos[2] is nan)"),
        (joint.ACTION, (30, 7), np.inf, "not_finite (action[7] is inf)"),
        (joint.ACTION, (0, 4), -3.01, "joint_out_of_limits (action[4] -3.010 rad, limits -3.000 to 3.000)"),
        (joint.QPOS, (30, 7), -0.25, "gripper_not_binary (qpos[7] is 0.75, need 0 or 1)"),
        (joint.QPOS, (-1, 7), -1, "gripper_not_open"),
        (CONTROL_SEQ, slice(30, None), 3, "control_sample_lost (cycle 100 follows 94, need a step of 3)"),
        (joint.FEEDBACK_NS, 30, -48 * MS - 1, "feedback_stale (joint feedback 51 ms, limit 50)"),
        (joint.FEEDBACK_NS, 30, 3 * MS, "cycle_mismatch (cycle 97"),
        (joint.ACTION_NS, 30, -11 * MS, "cycle_mismatch (cycle 97"),
        (joint.ACTION_NS, 30, 40 * MS, "cycle_mismatch (cycle 97"),
        (HIGH.host_ns, 30, -41 * MS, "camera_frame_stale (cam_high 51 ms, limit 50)"),
        (WRIST.host_ns, 30, 11 * MS, "camera_frame_not_causal (cam_right_wrist 1 ms after its cycle"),
        (WRIST.frame_number, slice(None, 30), 900, "camera_restarted (cam_right_wrist frame 130 follows 1029)"),
        ("debug/control/control_fault", 30, 1, "control_fault"),
        ("debug/gripper/command_failed", 30, 1, "gripper_failed"),
    ],
)
def test_each_flaw_is_named_with_its_figure(path, index, change, expected):
    rows = healthy_rows(90)
    rows[path][index] += change
    assert findings(rows)[0].startswith(expected)


def test_a_value_on_its_limit_passes():
    rows = healthy_rows(90)
    rows[HIGH.host_ns][30] -= 40 * MS
    rows[joint.FEEDBACK_NS][30] -= 48 * MS
    rows[joint.QPOS][30, 0] = 3.0005
    assert findings(rows) == []


def test_a_long_gap_and_a_low_rate_are_found():
    rows = healthy_rows(900)
    for path in TIMES:
        rows[path][30:] += 70 * MS
    assert findings(rows) == ["sample_gap (samples apart by 104 ms, limit 100)"]
    rows = healthy_rows(90)
    for path in TIMES:
        rows[path] += np.arange(90) * 5 * MS
    assert findings(rows)[0] == "sample_rate_low (samples 26 Hz, need 27)"


def test_skew_is_held_to_the_limit_that_the_file_states():
    rows = healthy_rows(90)
    rows[HIGH.host_ns] -= 25 * MS
    assert findings(rows) == []
    assert findings(rows, limit_max_camera_skew_ms=20) == ["camera_skew (cameras apart by 25 ms, limit 20)"]


def test_the_summary_counts_qp_failures_and_their_longest_run():
    rows = healthy_rows(100)
    rows["debug/qp/attempted"][:90] = rows["debug/qp/success"][:90] = 1
    rows["debug/qp/success"][[0, 1, 40, 41, 42, 89]] = 0
    figures = summary(rows, CAMERAS)
    assert (figures["qp_failure_count"], figures["qp_failure_ratio"], figures["qp_longest_failure_run"]) == (6, 0.06, 3)
    assert findings(rows) == []
