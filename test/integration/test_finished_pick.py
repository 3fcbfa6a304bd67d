"""A finished pick is never lost, on both simulated rigs with their real drivers."""

from pathlib import Path

import pytest

from act_dataset.cli.main import main as act_data
from act_dataset.gripper import is_open
from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode
from sim_rig import SimRig

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["rm75", "cr5"])
def rig(request):
    with SimRig(rig=request.param) as rig:
        yield rig.act_up("--sim").attach()


def release_grip_and_then_open(rig):
    rig.wait_until_idle()
    rig.start_episode()
    rig.operator.press("trigger")
    rig.sway(2.1)
    rig.operator.release()
    rig.operator.rest(0.4)
    rig.operator.press("trigger")


def assert_ends_with_the_opening(path):
    with open_episode(path) as episode:
        dim, full = episode.robot.gripper_dims[0], episode.robot.gripper_open
        opened = is_open(episode.action[:, dim] / full, episode.state[:, dim] / full)
        assert not episode["debug/control/teleop_active"][-12:].any()
    assert opened[-1] and not opened[-12]


def test_b_straight_after_the_trigger_saves_the_opening(rig):
    release_grip_and_then_open(rig)
    rig.operator.press("B")
    verdict, _, path = rig.status.wait_for("SAVED", "REJECTED").partition(": ")
    assert verdict == "SAVED", path
    assert_ends_with_the_opening(Path(path))
    assert check_file(Path(path)).findings == ()


def test_a_in_place_of_b_leaves_an_episode_that_can_be_accepted(rig):
    release_grip_and_then_open(rig)
    rig.operator.rest(2.5)
    rig.operator.go_home()
    assert rig.status.wait_for("SAVED", "REJECTED").startswith("REJECTED: initial_pose_command_during_episode")
    (path,) = rig.task_folder.glob("rejected/*_initial_pose_*.hdf5")
    assert_ends_with_the_opening(path)
    assert act_data(["mark", str(path), "--accept"]) == 0
