from pathlib import Path

import h5py
import pytest

from act_dataset.check import check_file
from act_dataset.selection.mark_index import mark_of
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark
from act_recorder_lifecycle.recorder import SAVE, SAVE_FAILURE, SAVE_SUCCESS, START_ROLLOUT
from act_recorder_lifecycle.samples import SOURCE_HOMING, SOURCE_OPERATOR, SOURCE_POLICY
from recorder_rig import Rig

NO_HEADSET = {"right_input_age_s": float("inf"), "left_input_age_s": float("inf")}
POLICY = {"source": SOURCE_POLICY, "teleop_active": False, **NO_HEADSET}


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path, max_duration_s=5)
    rig.activate()
    yield rig
    rig.close()


def roll_out(rig, seconds, **fields):
    rig.step(**NO_HEADSET)
    rig.recorder.on_command(START_ROLLOUT, rig.now_ns)
    rig.step(**NO_HEADSET)
    rig.grip(seconds, **POLICY, **fields)


def saved_rollout(rig, tmp_path):
    verdict, _, path = rig.result.partition(": ")
    assert (verdict, Path(path)) == ("SAVED", tmp_path / "tomato_pick_rollouts/episode_0.hdf5")
    mark = mark_of(Path(path))
    write_mark(Path(path), Mark())
    assert not check_file(Path(path)).findings
    with h5py.File(path) as file:
        return mark.outcome, file["debug/control/source"][:].tolist()


@pytest.mark.parametrize(("command", "outcome"), [(SAVE, None), (SAVE_SUCCESS, "success"), (SAVE_FAILURE, "failure")])
def test_a_short_rollout_that_ends_closed_is_kept_apart_and_marked(rig, tmp_path, command, outcome):
    roll_out(rig, 1, gripper_target=0.0, gripper_state=0.0)
    rig.recorder.on_command(command, rig.now_ns)
    rig.step(3)
    assert saved_rollout(rig, tmp_path) == (outcome, [SOURCE_POLICY] * 30)
    rig.release()
    assert rig.record() == f"SAVED: {tmp_path}/tomato_pick/episode_0.hdf5"


def test_a_takeover_is_kept_with_who_drove_each_sample(rig, tmp_path):
    roll_out(rig, 1)
    rig.grip(0.5)
    rig.recorder.on_command(SAVE_FAILURE, rig.now_ns)
    rig.step(3)
    assert saved_rollout(rig, tmp_path) == ("failure", [SOURCE_POLICY] * 30 + [SOURCE_OPERATOR] * 15)


@pytest.mark.parametrize("event", [{"control_fault": True, "fault": "collision"}, {"source": SOURCE_HOMING}, POLICY])
def test_a_collision_homing_or_the_length_limit_saves_the_rollout_as_a_failure(rig, tmp_path, event):
    roll_out(rig, 1)
    (rig.grip if event is POLICY else rig.run)(5, **event)
    outcome, sources = saved_rollout(rig, tmp_path)
    assert (outcome, set(sources)) == ("failure", {SOURCE_POLICY})


def test_a_policy_cannot_get_into_the_demonstrations(rig):
    rig.begin()
    rig.grip(0.1, **POLICY)
    assert rig.result.startswith("REJECTED: not_a_demonstration")
