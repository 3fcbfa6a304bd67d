"""What happens between the last release of Grip and the saved file, on both robots."""

import h5py
import numpy as np
import pytest

from act_camera_lifecycle.feed import CameraProblem
from act_dataset.cli.main import main as act_data
from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode
from act_dataset.storage import disk
from act_lifecycle.interfaces.codes import RecorderCommand, Source
from isolation import wait_for
from recorder_rig import Rig
from recorder_rig_cr5 import Cr5Rig

TRAVEL_S = 0.6
TOMATO = 0.6


class Rm75(Rig):
    """Its gripper acknowledges TRAVEL_S after the request."""

    opened_ns = None
    """When it was told to open; None while it is closed."""

    def gripper(self, since_s):
        moving = 0 <= since_s < TRAVEL_S
        return {"gripper_state": float(since_s >= TRAVEL_S), "gripper_pending": moving}


class Cr5(Cr5Rig):
    """Its gripper acknowledges at once, and its measured fingers set off from the tomato a little later."""

    opened_ns = None

    def gripper(self, since_s):
        opening = np.interp(since_s - self.now_ns % self.gripper_period_ns / 1e9, (0.1, TRAVEL_S), (TOMATO, 0.99))
        return {"gripper_state": float(opening), "gripper_pending": 0 <= since_s < 0.04}


@pytest.fixture(params=[Rm75, Cr5])
def rig(request, tmp_path):
    rig = request.param(tmp_path, max_duration_s=8)
    next_sample = rig._next_sample

    def with_gripper(fields):
        sample = next_sample(fields)
        since_s = -1 if rig.opened_ns is None else (rig.now_ns - rig.opened_ns) / 1e9
        vars(sample).update({"gripper_target": float(since_s >= 0), **rig.gripper(since_s), **fields})
        return sample

    rig._next_sample, rig.opened_ns = with_gripper, 0
    yield rig.activate()
    rig.close()


def carry(rig):
    rig.begin(1)
    rig.opened_ns = None
    rig.grip(1.2)


def open_gripper(rig, seconds):
    rig.opened_ns = rig.now_ns
    rig.run(seconds)


def finish_pick(rig):
    carry(rig)
    open_gripper(rig, 1)
    rig.release(0.5)


def gripper_rows(path):
    """Seconds, and the requested and confirmed openings as shares of the travel."""
    with open_episode(path) as episode:
        dim, full = episode.robot.gripper_dims[0], episode.robot.gripper_open
        times_s = episode.sample_times_s
        return times_s - times_s[0], episode.action[:, dim] / full, episode.state[:, dim] / full


def saved(rig):
    rig.run(1.5)
    assert rig.result == f"SAVED: {rig.folder}/episode_0.hdf5"
    assert check_file(rig.folder / "episode_0.hdf5").findings == ()
    return rig.folder / "episode_0.hdf5"


def accepts(path):
    return act_data(["mark", str(path), "--accept"]) == 0


@pytest.mark.parametrize(("open_after_s", "b_after_s"), [(-0.2, 0.03), (1, 0.03), (1, TRAVEL_S + 0.01), (1, 2)])
def test_an_opening_after_the_last_release_is_saved_as_it_happened(rig, open_after_s, b_after_s):
    carry(rig)
    if open_after_s < 0:
        open_gripper(rig, -open_after_s)
        rig.release(b_after_s)
    else:
        rig.release(open_after_s)
        open_gripper(rig, b_after_s)
    rig.press_b()
    times_s, requested, confirmed = gripper_rows(path := saved(rig))

    requested_s = times_s[requested < 0.5][-1]
    assert requested_s == pytest.approx(2.2 + max(open_after_s, 0), abs=0.1)
    assert requested[-1] == 1 and confirmed[-1] > 0.97
    assert times_s[confirmed < 0.97][-1] - requested_s == pytest.approx(TRAVEL_S, abs=0.15), "it is not filled back"
    assert times_s[-1] - requested_s < TRAVEL_S + 0.3, "the wait after it is trimmed"
    with open_episode(path) as episode:
        assert len(np.unique(episode.action[-9:, :3], axis=0)) == 1, "the arm's last target is held"
        assert not episode["debug/control/teleop_active"][-9:].any()


def test_a_save_command_with_grip_held_waits_for_the_opening_and_no_longer(rig):
    carry(rig)
    open_gripper(rig, 0.1)
    rig.recorder.on_command(RecorderCommand.SAVE, rig.now_ns)
    times_s, _, confirmed = gripper_rows(saved(rig))
    assert confirmed[-1] > 0.97 and times_s[-1] < 2.2 + TRAVEL_S + 0.3


def test_closing_and_opening_again_after_a_finished_pick_is_trimmed(rig):
    finish_pick(rig)
    rig.opened_ns = None
    rig.run(1)
    open_gripper(rig, 1)
    rig.press_b()
    assert gripper_rows(saved(rig))[0][-1] == pytest.approx(3.2, abs=0.1)


def press_a(rig):
    rig.teleop.count("right_primary")
    rig.run(1, source=Source.HOMING)


def fail_camera(rig):
    camera = next(iter(rig.cameras.values()))
    camera.lose_next(1000)
    rig.run(0.5)
    camera.feed.problem = CameraProblem("camera_silent", "no frame")
    rig.run(0.4)


EVENTS = {
    "wait": ("too_long", lambda rig: rig.run(5)),
    "headset_lost": ("too_long", lambda rig: rig.run(5, right_input_age_s=np.inf, left_input_age_s=np.inf)),
    "a": ("initial_pose_command_during_episode", press_a),
    "arm_fault": ("control_fault", lambda rig: rig.run(0.2, control_fault=True, feedback_valid=False)),
    "gripper_fault": ("gripper_failed", lambda rig: rig.run(0.2, gripper_failure_count=1, gripper_failed=True)),
    "camera_fault": ("camera_silent", fail_camera),
    "teleop_restart": ("teleop_restarted", lambda rig: rig.run(0.2, boot_id=2)),
    "teleop_gone": ("samples_absent", lambda rig: rig.run(1, lost=True)),
    "replay": ("not_a_demonstration", lambda rig: rig.run(0.2, source=Source.POLICY)),
    "deactivate": ("deactivated", lambda rig: rig.close(stopping=False)),
    "ctrl_c": ("interrupted", lambda rig: rig.close(stopping=True)),
}


def rejected(rig):
    return wait_for(lambda: next(rig.folder.glob("rejected/*.hdf5"), None), "the rejected file")


@pytest.mark.parametrize("name", EVENTS)
def test_an_event_after_the_last_release_leaves_the_episode_whole_for_a_person_to_accept(rig, name):
    reason, event = EVENTS[name]
    finish_pick(rig)
    event(rig)
    assert rig.result.startswith(f"REJECTED: {reason}")
    with h5py.File(path := rejected(rig)) as file:
        sources = file["debug/control/source"][:].tolist()
        assert file.attrs["complete"]
    assert sources == [1] * (len(sources) - 1) + [0] and len(sources) == pytest.approx(3.2 * 30, abs=3)
    assert check_file(path).status == "fail"
    assert accepts(path)
    assert check_file(path).status == "warn"


@pytest.mark.parametrize("name", ["wait", "arm_fault", "teleop_restart", "deactivate"])
def test_the_same_event_with_grip_held_cuts_the_episode_short(rig, name):
    rig.begin(3.2)
    if name != "wait":
        rig.teleop.grip = False  # a fault opens the clutch in its own cycle
    EVENTS[name][1](rig)
    with h5py.File(path := rejected(rig)) as file:
        assert not file.attrs["complete"]
    assert not accepts(path)


def test_a_disk_that_fills_in_the_last_wait_leaves_the_episode_whole(rig, monkeypatch):
    finish_pick(rig)
    wait_for(rig.recorder._open.writer._queue.empty, "the writer")
    with monkeypatch.context() as patch:
        patch.setattr(disk, "free_bytes", lambda _place: disk.GIB // 10)
        rig.run(0.2)
        wait_for(lambda: rig.recorder._open is None or rig.recorder._open.writer.failure, "the writer")
        rig.step()
    assert rig.result.startswith("REJECTED: disk_full") and accepts(rejected(rig))


@pytest.mark.parametrize("b_first", [False, True])
@pytest.mark.parametrize("rig", [Rm75], indirect=True)
def test_a_pressed_while_the_opening_is_pending_keeps_the_opening_for_a_person_to_accept(rig, b_first):
    carry(rig)
    rig.release()
    open_gripper(rig, 0.2)
    if b_first:
        rig.press_b()
    press_a(rig)
    assert rig.result.startswith("REJECTED: initial_pose_command_during_episode")
    assert gripper_rows(rejected(rig))[2][-2:].tolist() == [0, 1]
    assert accepts(rejected(rig))


@pytest.mark.parametrize("rig", [Cr5], indirect=True)
def test_a_pressed_after_b_while_measured_fingers_still_open_saves_the_episode_without_homing(rig):
    carry(rig)
    rig.release()
    open_gripper(rig, 0.4)
    rig.press_b()
    press_a(rig)
    with open_episode(saved(rig)) as episode:
        assert Source.HOMING not in episode["debug/control/source"]


@pytest.mark.parametrize("rig", [Rm75], indirect=True)
def test_an_event_in_a_pause_with_the_gripper_closed_cannot_be_accepted(rig, capsys):
    carry(rig)
    rig.release()
    press_a(rig)
    assert not accepts(rejected(rig))
    assert "gripper_not_open" in capsys.readouterr().err
