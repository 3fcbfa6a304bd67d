import errno
import os
import re
import shutil

import h5py
import pytest

from act_dataset.finding import DataError, Finding
from act_dataset.storage import disk
from act_dataset.storage.store import TaskFolder
from episodes_model import start_episode, write_episode


def test_numbering_follows_the_highest_saved_episode_and_fills_no_gap(folder):
    for name in ("episode_2.hdf5", "episode_9.hdf5", "episode_50.hdf5.bak", "episode_x.hdf5", "old/episode_70.hdf5"):
        (folder.path / name).parent.mkdir(exist_ok=True)
        (folder.path / name).write_text(name)
    assert [write_episode(folder).path.name for _ in range(2)] == ["episode_10.hdf5", "episode_11.hdf5"]
    assert (folder.path / "episode_9.hdf5").read_text() == "episode_9.hdf5"


def test_a_rejected_take_uses_no_number_and_carries_its_reason(folder):
    rejected = write_episode(folder, finding=Finding("too_short", "3 samples")).path
    assert re.fullmatch(r"rejected/episode_0_too_short_\d{8}T\d+\.hdf5", str(rejected.relative_to(folder.path)))
    with h5py.File(rejected) as file:
        assert (file.attrs["episode_status"], file.attrs["reject_reason"]) == ("rejected", "too_short")
    assert write_episode(folder).path.name == "episode_0.hdf5"


@pytest.mark.parametrize("has_noreplace", [True, False])
def test_a_file_that_takes_the_name_meanwhile_is_never_overwritten(folder, monkeypatch, has_noreplace):
    if not has_noreplace:
        monkeypatch.setattr(disk, "_rename_without_replacing", lambda *_: errno.EINVAL)
    writer = start_episode(folder, 60)
    (folder.path / "episode_0.hdf5").write_text("theirs")
    writer.finish(60, {}, None)
    outcome = writer.outcome.result(30)
    assert (folder.path / "episode_0.hdf5").read_text() == "theirs"
    with h5py.File(outcome.path) as file:
        assert (outcome.finding.reason, file.attrs["reject_reason"]) == ("file_conflict", "file_conflict")
        assert (file.attrs["episode_status"], len(file["action"])) == ("rejected", 60)
    assert write_episode(folder).path.name == "episode_1.hdf5"


def test_the_file_is_synced_before_it_is_named_and_the_folder_after(folder, monkeypatch):
    synced, fsync = [], os.fsync

    def note(file):
        synced.append((os.fstat(file if isinstance(file, int) else file.fileno()).st_ino, folder.next_number()))
        fsync(file)

    monkeypatch.setattr(os, "fsync", note)
    path = write_episode(folder).path
    assert synced == [(path.stat().st_ino, 0), (folder.path.stat().st_ino, 1)]


def test_one_recorder_at_a_time_holds_a_folder(folder):
    with pytest.raises(DataError, match="another recorder holds"):
        TaskFolder(folder.path)
    folder.close()
    TaskFolder(folder.path).close()


@pytest.mark.parametrize("finding", [None, Finding("too_short", "")])
def test_simulated_and_real_takes_never_share_a_folder(folder, finding):
    folder.require_kind(simulated=False)
    write_episode(folder, finding=finding, sim=True)
    (folder.path / "episode_5.hdf5").write_text("not an episode")
    folder.require_kind(simulated=True)
    with pytest.raises(DataError, match="holds simulated episodes and this rig is real"):
        folder.require_kind(simulated=False)


@pytest.mark.parametrize("below", ["", "ACT_Data"])
def test_nothing_is_made_on_the_bare_mount_point_of_a_data_disk(tmp_path, monkeypatch, below):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    mount_point, ismount = tmp_path / "disk", os.path.ismount
    mount_point.mkdir()
    mounted = [mount_point]
    monkeypatch.setattr(os.path, "ismount", lambda path: path in mounted or ismount(path))
    disk.prepare_root(mount_point / below)

    mounted.clear()
    shutil.rmtree(mount_point)
    mount_point.mkdir()
    with pytest.raises(DataError, match=f"not mounted at {mount_point}"):
        disk.prepare_root(mount_point / below)
    assert list(mount_point.iterdir()) == []

    mounted.append(mount_point)
    disk.prepare_root(mount_point / below)
    assert (mount_point / below).is_dir()
