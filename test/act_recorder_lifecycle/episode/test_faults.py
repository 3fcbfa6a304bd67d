"""Events that end the episode and take the recorder out of use until their cause is gone."""

import os
import threading

import h5py
import pytest

from act_camera_lifecycle.feed import CameraProblem
from act_dataset.finding import DataError
from act_dataset.storage import disk
from isolation import wait_for


@pytest.fixture
def disk_running(monkeypatch):
    """Clear it to stall the disk."""
    running, fdatasync = threading.Event(), os.fdatasync
    running.set()
    monkeypatch.setattr(os, "fdatasync", lambda descriptor: running.wait(60) and fdatasync(descriptor))
    yield running
    running.set()


def run_until_fault(rig):
    wait_for(lambda: rig.step() or rig.faults, "a fault")


def assert_recovers(rig, reason):
    rig.press_b()
    assert (rig.states[-1], len(rig.faults)) == ("REJECTED", 1)
    assert rig.result.startswith(f"REJECTED: {reason} (")
    rig.close()
    rig.teleop.grip = False
    rig.activate()
    with h5py.File(rig.rejected_file()) as file:
        assert file.attrs["reject_reason"] == reason
        assert file["observations/images/cam_high"][-1].all()
    assert rig.record() == f"SAVED: {rig.folder}/episode_0.hdf5"


def test_a_camera_problem_is_a_fault_in_the_cameras_own_words(rig):
    rig.begin()
    rig.cameras["cam_high"].feed.problem = CameraProblem("camera_slow", "cam_high: 15 fps, need 27")
    rig.release(0.1)
    assert rig.faults == ["cam_high: 15 fps, need 27"]
    rig.cameras["cam_high"].feed.problem = None
    assert_recovers(rig, "camera_slow")


def test_absent_samples_are_a_fault(rig):
    rig.begin()
    rig.run(0.45, lost=True)
    assert rig.faults == []
    rig.run(0.2, lost=True)
    assert_recovers(rig, "samples_absent")


def test_a_pause_of_the_recorder_itself_is_not_blamed_on_teleop(rig):
    rig.now_ns += 3 * 10**9
    rig.recorder.tick(rig.now_ns)
    assert (rig.record()[:5], rig.faults) == ("SAVED", [])


def test_an_arm_fault_rejects_the_episode_and_bars_activation(rig):
    rig.begin()
    rig.teleop.held.update(control_fault=True, fault="joint 3 is disabled")
    rig.step()
    assert rig.result == "REJECTED: control_fault (arm fault: joint 3 is disabled)"
    assert rig.faults == ["arm fault: joint 3 is disabled"]
    rig.close()
    with pytest.raises(DataError, match="joint 3 is disabled"):
        rig.activate()


def test_a_disk_that_fills_leaves_a_readable_take(rig, monkeypatch):
    rig.begin()
    wait_for(lambda: rig.recorder._open.writer._file.count > 60, "the writer")
    with monkeypatch.context() as patch:
        patch.setattr(disk, "free_bytes", lambda _place: disk.GIB // 10)
        run_until_fault(rig)
        rig.close()
        with pytest.raises(DataError, match=r"has 0\.09 GiB free, need 0\.25"):
            rig.activate()
    assert_recovers(rig, "disk_full")


def test_too_little_room_for_an_episode_is_known_before_b_is_pressed(make_rig, monkeypatch):
    monkeypatch.setattr(disk, "free_bytes", lambda _place: 11 * disk.GIB)
    rig = make_rig(min_free_gib=4, size=(480, 640)).activate()
    assert rig.recorder.storage.episodes_left(rig.recorder.longest_episode_bytes) == 3
    monkeypatch.setattr(disk, "free_bytes", lambda _place: 3 * disk.GIB)
    rig.run(0.1)
    assert rig.faults == [f"{rig.folder} has 3 GiB free, need 4; make room"]


def test_a_disk_hiccup_loses_nothing(make_rig, disk_running):
    rig = make_rig(write_backlog_s=2).activate()
    disk_running.clear()
    rig.begin(1.5)
    disk_running.set()
    wait_for(rig.recorder._open.writer._queue.empty, "the writer")
    rig.run(1)
    assert (rig.end()[:5], rig.faults) == ("SAVED", [])


def test_a_stalled_disk_is_reported_at_once_and_its_file_is_left_alone_until_it_answers(make_rig, disk_running):
    rig = make_rig(write_backlog_s=2.5).activate()
    disk_running.clear()
    rig.paced = False
    rig.begin(0.6)
    wait_for(lambda: rig.recorder._open.writer._file.count == 15, "the stall")
    rig.run(4.4)
    assert rig.result.startswith("REJECTED: write_backlog")
    rig.close(stopping=False)
    with pytest.raises(DataError, match="another recorder holds"):
        rig.activate()
    disk_running.set()
    assert rig.recorder.storage.released.wait(30)
    assert str(rig.rejected_file()) in rig.warnings[-1]
    rig.settings, rig.paced = make_rig().settings, True
    assert_recovers(rig, "write_backlog")


def test_a_disk_that_stalls_while_saving_is_a_fault_yet_the_episode_is_saved_when_it_answers(rig, disk_running):
    disk_running.clear()
    rig.paced = False
    rig.begin()
    rig.release()
    rig.press_b()
    rig.run(10.2)
    assert (rig.states[-1], len(rig.faults)) == ("SAVING", 1)
    disk_running.set()
    wait_for(lambda: rig.warnings, "the log")
    assert rig.warnings == [f"the saved episode is at {rig.folder}/episode_0.hdf5"]


def test_a_data_root_that_goes_is_reported_and_not_made_anew(make_rig, tmp_path):
    root, away = tmp_path / "disk", tmp_path / "away"
    root.mkdir()
    rig = make_rig(data_root=root).activate()
    rig.begin()
    wait_for(lambda: rig.recorder._open.writer._file.count > 60, "the writer")
    root.rename(away)
    run_until_fault(rig)
    rig.close()
    assert "is gone" in rig.result
    assert "out of reach" in rig.warnings[-1]
    with pytest.raises(DataError, match="is gone"):
        rig.activate()
    assert not root.exists()
    away.rename(root)
    assert_recovers(rig, "storage_gone")
