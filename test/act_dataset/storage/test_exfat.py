"""The store on a real exFAT volume: no hard links, no rename that refuses to replace, and names that ignore case."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import h5py
import pytest

from act_dataset.finding import Finding
from act_dataset.quality.check import check_file
from act_dataset.storage.store import TaskFolder
from disks import mounted_disk
from episodes_model import start_episode, write_episode
from isolation import wait_for


@pytest.fixture(scope="module")
def exfat(tmp_path_factory):
    with mounted_disk(tmp_path_factory.mktemp("exfat"), "exfat", 1) as disk:
        yield disk


@pytest.fixture
def folder(exfat):
    with closing(TaskFolder(Path(tempfile.mkdtemp(dir=exfat.path), "picks"))) as folder:
        yield folder


def test_saved_and_rejected_takes_outlast_a_remount(exfat, folder):
    rejected = write_episode(folder, finding=Finding("too_short", "3 samples")).path
    saved = write_episode(folder).path
    with pytest.raises(OSError, match=r"not permitted|not implemented"):
        os.link(saved, folder.path / "link")
    folder.close()
    exfat.unmount()
    exfat.mount()
    assert (saved.name, check_file(saved).findings) == ("episode_0.hdf5", ())
    assert rejected.match("rejected/episode_0_too_short_*.hdf5")
    with h5py.File(rejected) as file:
        assert file.attrs["reject_reason"] == "too_short"


def record_until_killed(path):
    writer = start_episode(TaskFolder(path), 50)
    wait_for(lambda: writer._file.count == 50, "the writer")
    signal.raise_signal(signal.SIGKILL)


def test_a_killed_recorder_frees_the_folder_and_its_take_is_recovered(folder):
    folder.close()
    recorder = multiprocessing.get_context("fork").Process(target=record_until_killed, args=(folder.path,))
    recorder.start()
    recorder.join(30)
    assert recorder.exitcode == -signal.SIGKILL
    with closing(TaskFolder(folder.path)) as folder:
        (path,) = folder.recover()
        with h5py.File(path) as file:
            assert (file.attrs["reject_reason"], len(file["action"])) == ("crash_recovered", 45)
        assert write_episode(folder).path.name == "episode_0.hdf5"


@pytest.mark.parametrize("name", ["episode_0.hdf5", "Episode_0.HDF5"])
def test_a_file_that_takes_the_name_is_never_overwritten_and_the_next_episode_saves(folder, name):
    writer = start_episode(folder, 60)
    (folder.path / name).write_text("theirs")
    writer.finish(60, {}, None)
    outcome = writer.outcome.result(30)
    assert outcome.path.match("rejected/episode_0_file_conflict_*.hdf5")
    assert write_episode(folder).path.name == "episode_1.hdf5"
    assert (folder.path / name).read_text() == "theirs"


@pytest.mark.parametrize("name", ["picks", "PICKS"])
def test_a_second_recorder_is_refused(folder, name):
    code = "import sys, pathlib, act_dataset.storage.store as store; store.TaskFolder(pathlib.Path(sys.argv[1]))"
    command = [sys.executable, "-c", code, folder.path.with_name(name)]
    assert "another recorder holds" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert write_episode(folder).path.name == "episode_0.hdf5"
