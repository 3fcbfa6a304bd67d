"""B, Y, A, Grip and commands."""

import math

import h5py
import pytest

from act_camera_lifecycle.feed import CameraProblem
from act_lifecycle.interfaces.codes import RecorderCommand


def hold_y(rig, seconds):
    rig.teleop.count("left_secondary")
    rig.run(seconds, left_secondary=True)


def test_an_episode_goes_through_every_state_and_the_next_can_follow_at_once(rig):
    rig.record()
    assert rig.statuses == ["ARMED", "RECORDING", "SAVING", f"SAVED: {rig.folder}/episode_0.hdf5", "IDLE"]
    rig.record()
    assert rig.files() == ["episode_0.hdf5", "episode_1.hdf5"]
    assert rig.recorder.storage.saved_count == 2


def test_grip_without_b_records_nothing_and_b_without_grip_stays_armed(rig):
    rig.grip(1)
    rig.press_b()
    rig.release()
    assert rig.statuses == []
    rig.press_b()
    rig.run(70, right_secondary=True)
    assert rig.statuses == ["ARMED"]


def test_b_counts_even_if_the_message_that_showed_it_is_lost(rig):
    rig.teleop.press_b()
    rig.step(2, lost=True)
    rig.step()
    assert rig.statuses == ["ARMED"]


@pytest.mark.parametrize("button", ["right_secondary", "right_primary"])
def test_b_or_a_cancels_an_armed_episode(rig, button):
    rig.press_b()
    rig.teleop.count(button)
    rig.step()
    assert (rig.states, rig.files()) == (["ARMED", "IDLE"], [])


@pytest.mark.parametrize("gripped_s", [0, 2.5])
def test_holding_y_for_a_second_discards_the_episode_but_never_a_saved_one(rig, gripped_s):
    rig.record()
    rig.begin(gripped_s)
    hold_y(rig, 0.98)
    assert "DISCARDED" not in rig.states
    rig.run(0.05, left_secondary=True)
    assert rig.states[-2:] == ["DISCARDED", "IDLE"]
    hold_y(rig, 3)
    assert (rig.states.count("DISCARDED"), rig.files()) == (1, ["episode_0.hdf5"])


def test_short_y_presses_do_not_add_up_even_if_their_release_is_missed(rig):
    rig.begin()
    for _ in range(3):
        hold_y(rig, 0.6)
    assert rig.end().startswith("SAVED")


def test_y_held_since_before_b_does_not_discard(rig):
    rig.teleop.held["left_secondary"] = True
    hold_y(rig, 0.5)
    assert rig.record().startswith("SAVED")


@pytest.mark.parametrize(
    ("count", "reason"),
    [
        ("right_primary", "initial_pose_command_during_episode"),
        ("send_failure", "action_send_failed"),
        ("gripper_failure", "gripper_failed"),
        ("control_fault", "control_fault"),
    ],
)
def test_an_event_rejects_the_episode_even_if_its_own_message_is_lost(rig, count, reason):
    rig.begin()
    rig.teleop.count(count)
    rig.step(lost=True)
    rig.step()
    assert rig.result.startswith(f"REJECTED: {reason} (")
    assert rig.rejected_file().name.startswith(f"episode_0_{reason}_")
    assert str(rig.rejected_file()) in rig.warnings[-1]
    with h5py.File(rig.rejected_file()) as file:
        assert (file.attrs["reject_reason"], file.attrs["interrupted"], file.attrs["complete"]) == (
            reason,
            False,
            False,
        )
    rig.release()
    assert (rig.record(), rig.faults) == (f"SAVED: {rig.folder}/episode_0.hdf5", [])


def test_a_restarted_teleop_rejects_the_episode_and_its_counts_are_no_presses(rig):
    rig.begin()
    rig.teleop.held.update(boot_id=2, right_secondary_count=0)
    rig.release()
    assert rig.result.startswith("REJECTED: teleop_restarted")
    rig.teleop.held.update(boot_id=3, right_secondary_count=5)
    rig.run(0.2)
    assert rig.states[-2:] == ["REJECTED", "IDLE"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"source": 4}, "homing"),
        ({"gripper_state": 0.0}, "not confirmed open"),
        ({"gripper_target": 0.0, "gripper_pending": True}, "not confirmed open"),
        ({"gripper_failed": True}, "last gripper command failed"),
        ({"gripper_initialised": False}, "not confirmed opening"),
        ({"left_input_age_s": math.inf}, "left controller has sent nothing"),
        ({"right_input_age_s": 1.5}, "right controller has been silent for 1.5 s, limit 0.2"),
        ({"feedback_age_s": 0.08}, "80 ms old, limit 50"),
        ({"feedback_valid": False}, "feedback is not valid"),
        ({"q_actual": [math.nan] * 7}, "feedback is not valid"),
        ({"q_actual": [0.0] * 6}, "6 joints, need 7"),
        ({"control_period_s": 0.02}, "stride 3 gives 16.667 Hz, need 27"),
        ({"control_period_s": 0.01}, "cam_high gives 30 fps, so 10.0% of samples would repeat an image, limit 1%"),
        ({"control_monotonic_ns": 0}, "no fresh control sample"),
    ],
)
def test_a_refused_b_says_why_and_makes_no_file(rig, fields, cause):
    rig.teleop.press_b()
    rig.step(**fields)
    assert (rig.states, rig.files(), rig.faults) == (["IDLE"], [], [])
    assert cause in rig.statuses[0]


def test_b_is_refused_while_a_camera_is_not_ready(rig):
    rig.cameras["cam_high"].feed.problem = CameraProblem("camera_inactive", "cam_high is warming up")
    rig.press_b()
    assert (rig.statuses, rig.files()) == (["IDLE: cam_high is warming up"], [])


def test_a_sleeping_headset_between_takes_is_no_fault(rig):
    rig.run(60, left_input_age_s=math.inf, right_input_age_s=math.inf)
    assert (rig.statuses, rig.faults) == ([], [])


def test_commands_drive_the_same_states_and_need_no_left_hand(rig):
    rig.teleop.held["left_input_age_s"] = math.inf
    for ending, result in ((RecorderCommand.DISCARD, "DISCARDED"), (RecorderCommand.SAVE, "SAVED")):
        rig.release()
        rig.recorder.on_command(RecorderCommand.START, rig.now_ns)
        rig.grip(2.2)
        rig.recorder.on_command(RecorderCommand.START, rig.now_ns)
        rig.recorder.on_command(ending, rig.now_ns)
        rig.step(2)
        assert rig.states[-2:] == [result, "IDLE"]
    for command in (RecorderCommand.SAVE, RecorderCommand.DISCARD, 7):
        rig.recorder.on_command(command, rig.now_ns)
    assert (rig.files(), len(rig.warnings)) == (["episode_0.hdf5"], 5)


def wait_for_gripper(rig):
    """End a good take, but with a gripper command that was made after Grip's release still running."""
    rig.begin()
    rig.release()
    rig.teleop.held.update(gripper_target=0.0, gripper_pending=True)
    rig.press_b()


def test_saving_waits_for_the_gripper_and_ignores_buttons_meanwhile(rig):
    wait_for_gripper(rig)
    rig.press_b()
    rig.teleop.count("right_primary")
    hold_y(rig, 2.9)
    assert rig.states[-1] == "SAVING"
    rig.step(2, gripper_state=0.0, gripper_pending=False)
    assert rig.states[-3:] == ["SAVING", "SAVED", "IDLE"]


def test_a_gripper_that_takes_over_three_seconds_rejects_the_episode(rig):
    wait_for_gripper(rig)
    rig.run(3.1)
    assert rig.result.startswith("REJECTED: gripper_timeout")


def test_a_gripper_that_fails_while_saving_rejects_the_episode(rig):
    wait_for_gripper(rig)
    rig.teleop.count("gripper_failure")
    rig.step(2, gripper_pending=False)
    assert rig.result.startswith("REJECTED: gripper_failed")


def test_an_episode_that_is_saving_is_saved_when_the_recorder_stops(rig):
    wait_for_gripper(rig)
    rig.close(stopping=True)
    assert (rig.states[-1], rig.files()) == ("SAVED", ["episode_0.hdf5"])


@pytest.mark.parametrize(("stopping", "reason"), [(True, "interrupted"), (False, "deactivated")])
def test_leaving_mid_take_keeps_a_readable_rejected_file(rig, stopping, reason):
    rig.begin(1)
    rig.close(stopping)
    assert rig.recorder.storage.released.wait(30)
    assert rig.result.startswith(f"REJECTED: {reason}")
    with h5py.File(rig.rejected_file()) as file:
        assert (file.attrs["reject_reason"], file.attrs["interrupted"], len(file["action"])) == (reason, stopping, 30)


def test_stopping_while_armed_leaves_no_file(rig):
    rig.press_b()
    rig.close()
    assert rig.files() == []


def test_an_episode_whose_first_actions_never_arrived_is_rejected(rig):
    rig.press_b()
    rig.teleop.grip = True
    rig.step(20, lost=True)
    rig.run(2.2)
    assert rig.end().startswith("REJECTED: control_sample_lost")


def test_messages_lost_while_armed_and_at_rest_do_not_count_against_the_episode(rig):
    rig.press_b()
    rig.step(20, lost=True)
    rig.grip(2.2)
    assert rig.end().startswith("SAVED")
