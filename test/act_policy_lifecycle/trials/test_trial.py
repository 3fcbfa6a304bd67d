from pathlib import Path

import pytest

from act_lifecycle.interfaces.recorder_status import EpisodeOutcome, RecorderState, RecorderStatus
from act_policy_lifecycle.trials.sequence import Trial

RECORDER_ENDED = "the recorder ended the episode"


def finished(outcome, reason=""):
    return RecorderStatus(RecorderState.FINISHED, 0, outcome, reason, Path("episode_0.hdf5"))


def test_a_rollout_that_is_saved_at_its_length_limit_is_a_completed_trial():
    assert Trial(RECORDER_ENDED, recorded=finished(EpisodeOutcome.SAVED)).completed


@pytest.mark.parametrize("reason", ["camera_frame_stale", "write_backlog"])
def test_a_camera_or_disk_rejection_is_no_completed_trial_although_it_has_a_file(reason):
    trial = Trial(RECORDER_ENDED, recorded=finished(EpisodeOutcome.REJECTED, reason))
    assert not trial.completed
    assert trial.saved_path is None
