import os
import shutil
from pathlib import Path

import h5py
import pytest

from act_dataset.quality.check import check_file
from act_dataset.selection.mark_index import mark_of
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark
from act_dataset.storage import disk
from act_lifecycle.interfaces.codes import RecorderCommand, Source
from recorder_rig import Rig
from recorder_rig_cr5 import Cr5Rig

NO_HEADSET = {"right_input_age_s": float("inf"), "left_input_age_s": float("inf")}
POLICY = {"source": Source.POLICY, "teleop_active": False, "right_grip": False, "run_id": 7, **NO_HEADSET}


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path, max_duration_s=5)
    rig.activate()
    yield rig
    rig.close()


def roll_out(rig, seconds, **fields):
    rig.step(**NO_HEADSET)
    rig.recorder.on_command(RecorderCommand.START_ROLLOUT, rig.now_ns)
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


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        (RecorderCommand.SAVE, None),
        (RecorderCommand.SAVE_SUCCESS, "success"),
        (RecorderCommand.SAVE_FAILURE, "failure"),
    ],
)
def test_a_short_rollout_that_ends_closed_is_kept_apart_and_marked(rig, tmp_path, command, outcome):
    roll_out(rig, 1, gripper_target=0.0, gripper_state=0.0)
    rig.recorder.on_command(command, rig.now_ns)
    rig.step(3)
    assert saved_rollout(rig, tmp_path) == (outcome, [Source.POLICY] * 30)
    rig.release()
    assert rig.record() == f"SAVED: {tmp_path}/tomato_pick/episode_0.hdf5"


def test_a_takeover_is_kept_with_who_drove_each_sample(rig, tmp_path):
    roll_out(rig, 1)
    rig.grip(0.5)
    rig.recorder.on_command(RecorderCommand.SAVE_FAILURE, rig.now_ns)
    rig.step(3)
    assert saved_rollout(rig, tmp_path) == ("failure", [Source.POLICY] * 30 + [Source.OPERATOR] * 15)


@pytest.mark.parametrize("event", [{"control_fault": True, "fault": "collision"}, {"source": Source.HOMING}, POLICY])
def test_a_collision_homing_or_the_length_limit_saves_the_rollout_as_a_failure(rig, tmp_path, event):
    roll_out(rig, 1)
    (rig.grip if event is POLICY else rig.run)(5, **event)
    outcome, sources = saved_rollout(rig, tmp_path)
    assert (outcome, set(sources)) == ("failure", {Source.POLICY})


def test_a_policy_cannot_get_into_the_demonstrations(rig):
    rig.begin()
    rig.grip(0.1, **POLICY)
    assert rig.result.startswith("REJECTED: not_a_demonstration")


@pytest.fixture(params=[Rig, Cr5Rig])
def either_rig(request, tmp_path):
    rig = request.param(tmp_path).activate()
    yield rig
    rig.close()


KILLED = {"run_end": "its owner has been silent for 0.5 s"}


@pytest.mark.parametrize(
    "afterwards",
    [
        lambda rig: (rig.grip(2), rig.release(), rig.press_b()),
        lambda rig: rig.press_b(),
        lambda rig: rig.run(5.1, **KILLED),
        lambda rig: rig.run(5.1, source=Source.POLICY, run_id=8),
        lambda rig: rig.close(stopping=False),
    ],
    ids=["driving_by_hand", "b", "nothing", "another_run", "deactivate"],
)
def test_a_rollout_whose_command_is_killed_ends_with_its_run_as_a_failure(either_rig, tmp_path, afterwards):
    rig = either_rig
    roll_out(rig, 1)
    rig.release(0.3, **KILLED)
    afterwards(rig)
    rig.step(2)
    outcome, sources = saved_rollout(rig, tmp_path)
    assert (outcome, set(sources)) == ("failure", {Source.POLICY})
    assert len(sources) == pytest.approx(30, abs=4)
    assert not list(rig.folder.glob("episode_0.hdf5"))


def test_a_command_that_lives_gives_the_outcome_after_the_run_has_ended(either_rig, tmp_path):
    rig = either_rig
    roll_out(rig, 1)
    rig.release(4)
    rig.recorder.on_command(RecorderCommand.SAVE_SUCCESS, rig.now_ns)
    rig.step(2)
    assert saved_rollout(rig, tmp_path)[0] == "success"


def test_a_takeover_ends_when_grip_is_released_even_with_no_command(either_rig, tmp_path):
    rig = either_rig
    roll_out(rig, 1)
    rig.grip(6)
    rig.release()
    rig.grip(1)
    outcome, sources = saved_rollout(rig, tmp_path)
    assert (outcome, sources.count(Source.OPERATOR)) == ("failure", pytest.approx(180, abs=4))


@pytest.mark.parametrize(
    ("afterwards", "why"),
    [
        (lambda rig: rig.grip(3), "Grip was pressed before"),
        (lambda rig: (rig.run(12, run_id=7), rig.run(0.1, **KILLED)), "the run ended before"),
        (lambda rig: rig.run(10.1), "no policy run opened within 10 s"),
    ],
)
def test_a_rollout_that_no_policy_drives_is_cancelled(either_rig, tmp_path, afterwards, why):
    rig = either_rig
    rig.recorder.on_command(RecorderCommand.START_ROLLOUT, rig.now_ns)
    afterwards(rig)
    assert rig.states == ["ARMED", "IDLE"] and why in rig.statuses[-1]
    assert not list(tmp_path.rglob("*.hdf5"))


def test_at_no_step_of_saving_is_a_rollout_named_without_its_outcome(either_rig, tmp_path, monkeypatch):
    """A copy of the folder after each sync and rename is what a kill at that instant would leave."""
    rig, copies = either_rig, []
    folder = rig.settings.for_rollouts.task_folder

    def copying_after(call):
        def step(*arguments):
            result = call(*arguments)
            copies.append(shutil.copytree(folder, tmp_path / f"killed_{len(copies)}"))
            return result

        return step

    roll_out(rig, 1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", copying_after(os.fsync))
        patch.setattr(disk, "_rename_without_replacing", copying_after(disk._rename_without_replacing))
        rig.recorder.on_command(RecorderCommand.SAVE_FAILURE, rig.now_ns)
        rig.step(2)
    named = [copy / "episode_0.hdf5" for copy in copies if (copy / "episode_0.hdf5").exists()]
    assert 0 < len(named) < len(copies)
    assert {mark_of(path).outcome for path in named} == {"failure"}
