"""What programs are told: the fields beside the status text."""

from act_lifecycle.interfaces.codes import RecorderCommand, Source
from act_lifecycle.interfaces.recorder_status import REASON_CANCELLED, REASON_HOMING, EpisodeOutcome, RecorderState


def test_each_state_of_an_episode_carries_its_number_and_the_outcome_its_file(rig):
    rig.record()
    rig.structured_statuses.clear()
    rig.record()
    assert [(each.state, each.episode, each.outcome, each.reason, each.path) for each in rig.structured_statuses] == [
        (RecorderState.ARMED, 1, None, "", None),
        (RecorderState.RECORDING, 1, None, "", None),
        (RecorderState.SAVING, 1, None, "", None),
        (RecorderState.FINISHED, 1, EpisodeOutcome.SAVED, "", rig.folder / "episode_1.hdf5"),
        (RecorderState.IDLE, None, None, "", None),
    ]


def test_a_rejection_gives_its_reason_code_and_the_rejected_file(rig):
    rig.begin()
    rig.teleop.count("right_primary")
    rig.step()
    status = rig.structured_statuses[-2]
    assert (status.outcome, status.reason) == (EpisodeOutcome.REJECTED, "initial_pose_command_during_episode")
    assert (status.path.parent, status.path.is_file(), status.saved) == (rig.folder / "rejected", True, False)


def test_a_discarded_episode_has_no_file(rig):
    rig.begin()
    rig.recorder.on_command(RecorderCommand.DISCARD, rig.now_ns)
    status = rig.structured_statuses[-2]
    assert (status.outcome, status.episode, status.path) == (EpisodeOutcome.DISCARDED, 0, None)


def test_a_start_during_homing_is_refused_with_the_code_that_the_policy_command_retries_on(rig):
    rig.step(source=Source.HOMING)
    rig.recorder.on_command(RecorderCommand.START_ROLLOUT, rig.now_ns)
    [status] = rig.structured_statuses
    assert (status.start_failed, status.reason) == (True, REASON_HOMING)


def test_a_cancelled_start_has_a_code_of_its_own(rig):
    rig.press_b()
    rig.press_b()
    status = rig.structured_statuses[-1]
    assert (status.start_failed, status.reason, status.text) == (True, REASON_CANCELLED, "IDLE: cancelled")
