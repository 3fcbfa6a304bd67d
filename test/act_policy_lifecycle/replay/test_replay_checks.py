"""What is checked before a replay moves the arm."""

import math
import os
import re
import subprocess

import h5py
import numpy as np
import pytest
from act_lifecycle_msgs.msg import ActControlSample

from act_dataset.robots import RM75
from act_lifecycle.errors import Refusal
from act_policy_lifecycle.replay.episode import load_replay_episode, require_compatible
from act_policy_lifecycle.session.start_pose import gap_to_start
from commands import ACT
from episode_layouts import write_aloha, write_cr5, write_rm75

START = [0.0] * 7 + [1.0]
START_TCP = [0.4, 0, 0.3, 0, 0, 0, 1]


def write_footage_episode(folder, count=90, **attributes):
    path = write_rm75(folder / "episode_0.hdf5", count, **attributes)
    with h5py.File(path, "r+") as file:
        poses = np.tile(START_TCP, (count, 1))
        poses[:, 0] += np.arange(count) * 0.05 / 30  # 0.05 m/s
        file["debug/tcp/final_target_pose"][:] = file["debug/tcp/current_pose"][:] = poses
    return path


def rig_sample(*, shift_m=0.0, turn_deg=0.0, **fields):
    usual = {
        "arm": "right_rm75",
        "joint_names": list(RM75.state_names[:7]),
        "joint_lower_limits": [-3.0] * 7,
        "joint_upper_limits": [3.0] * 7,
        "max_joint_speed": 1.0,
        "max_tcp_speed": 0.1,
        "workspace_min": np.full(3, -1.0),
        "workspace_max": np.full(3, 1.0),
        "q_actual": [0.0] * 7,
        "feedback_valid": True,
    }
    sample = ActControlSample(**usual | fields)
    at, turn, half = sample.tcp_current.position, sample.tcp_current.orientation, math.radians(turn_deg) / 2
    at.x, at.y, at.z, turn.z, turn.w = 0.4, shift_m, 0.3, math.sin(half), math.cos(half)
    return sample


def test_a_simulated_episode_is_refused_on_a_real_arm_but_not_the_reverse(tmp_path):
    simulated = load_replay_episode(write_footage_episode(tmp_path, sim=True))
    with pytest.raises(Refusal, match="the episode is simulated and right_rm75 is real"):
        require_compatible(simulated, rig_sample(simulated=False), 1)
    require_compatible(simulated, rig_sample(simulated=True), 1)
    require_compatible(load_replay_episode(write_footage_episode(tmp_path, sim=False)), rig_sample(simulated=True), 1)


def test_another_robots_take_is_refused(tmp_path):
    with pytest.raises(Refusal, match="its robot is aloha"):
        load_replay_episode(write_aloha(tmp_path / "episode_0.hdf5"))
    with pytest.raises(Refusal, match="recorded on right_cr5, not on right_rm75"):
        require_compatible(load_replay_episode(write_cr5(tmp_path / "episode_1.hdf5")), rig_sample(), 1)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"arm": "left_rm75"}, "recorded on right_rm75, not on left_rm75"),
        ({"joint_upper_limits": [3.0, 0.1, *[3.0] * 5]}, "joint2 is 0.200 rad at sample"),
        ({"workspace_max": np.array([0.5, 1, 1])}, "the tool's x is 0.548 m at sample 89"),
        ({"max_joint_speed": 0.05}, "a joint would reach"),
    ],
)
def test_an_episode_that_this_rig_cannot_follow_is_refused(tmp_path, fields, words):
    with pytest.raises(Refusal, match=words):
        require_compatible(load_replay_episode(write_footage_episode(tmp_path)), rig_sample(**fields), 1)


def test_too_high_a_rate_is_refused_with_one_that_fits(tmp_path):
    episode = load_replay_episode(write_footage_episode(tmp_path))
    with pytest.raises(Refusal, match=r"the tool would reach 0\.15 m/s") as refusal:
        require_compatible(episode, rig_sample(), 3)
    [offered] = re.findall(r"--rate (\S+)", str(refusal.value))
    assert float(offered) == pytest.approx(2, abs=0.011)
    require_compatible(episode, rig_sample(), float(offered))


@pytest.mark.parametrize(
    ("dataset", "where", "value", "words"),
    [
        ("action", (40, 2), np.nan, "not_finite"),
        ("action", (40, 2), 1.0, "rotation_jump"),
        ("debug/tcp/final_target_pose", (40, 1), 0.2, "position_jump"),
        ("debug/tcp/final_target_pose", (0, 6), 0, "not a pose"),
        ("debug/timestamps/control_monotonic_ns", 40, 0, "cannot replay"),
    ],
)
def test_a_spoilt_take_is_refused(tmp_path, dataset, where, value, words):
    with h5py.File(path := write_footage_episode(tmp_path), "r+") as file:
        file[dataset][where] = value
    with pytest.raises(Refusal, match=words):
        load_replay_episode(path)


@pytest.mark.parametrize(
    ("apart", "near"),
    [
        ({"shift_m": 0.049, "turn_deg": 9.9, "q_actual": [0.17] * 7}, True),
        ({"turn_deg": 359}, True),
        ({"shift_m": 0.051}, False),
        ({"turn_deg": 10.1}, False),
        ({"q_actual": [0, 0, 0.18, 0, 0, 0, 0.0]}, False),  # the elbow alone
    ],
)
def test_each_limit_of_the_start_pose_counts(apart, near):
    assert gap_to_start(RM75, rig_sample(**apart), START, START_TCP).near is near


def test_with_no_tool_pose_the_worst_is_assumed():
    assert gap_to_start(RM75, rig_sample(q_actual=[0.005] * 7), START).near
    gap = gap_to_start(RM75, rig_sample(q_actual=[0.1, *[0.0] * 6]), START)
    assert (gap.near, str(gap)[:12]) == (False, "up to 100 mm")


def test_with_no_rig_a_dry_run_checks_the_file_and_says_so(tmp_path, ros_domain):
    done = subprocess.run(
        [*ACT, "replay", write_footage_episode(tmp_path), "--dry-run", "--rate", "0.5"],
        env={**os.environ, "ROS_DOMAIN_ID": str(ros_domain)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0
    assert "90 actions, 5.9 s at rate 0.5\nNo rig answers, so only the file was checked" in done.stdout
    assert not (tmp_path / "evaluations").exists()
