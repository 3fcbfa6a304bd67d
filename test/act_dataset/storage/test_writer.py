import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from act_dataset.storage.store import TaskFolder
from commands import support_environment
from episodes_model import LAYOUT, healthy_rows, images_of, start_episode, write_episode


def assert_holds_the_first_samples(path):
    with h5py.File(path) as file:
        count = len(file["action"])
        rows = healthy_rows(count)
        for column in LAYOUT.columns:
            np.testing.assert_array_equal(file[column.path], rows[column.path], column.path)
        for camera, image in enumerate(LAYOUT.images):
            expected = np.array([images_of(index)[camera] for index in range(count)]).reshape(count, *image.shape)
            np.testing.assert_array_equal(file[image.path], expected)
        return count, dict(file.attrs)


def run_writer_process(folder, code):
    folder.close()
    start = "from episodes_model import *; from act_dataset.storage.store import *\n"
    start += f"folder = TaskFolder(Path({str(folder.path)!r}))"
    environment = support_environment()
    return subprocess.run(
        [sys.executable, "-c", f"{start}\n{code}"], env=environment, timeout=60, capture_output=True, text=True
    )


def killed_after(count):
    return (
        f"import time; writer = start_episode(folder, {count})\n"
        f"while writer._file.count < {count}: time.sleep(0.01)\n"
        "os.kill(os.getpid(), 9)"
    )


@settings(max_examples=20)
@given(st.sampled_from([0, 1, 14, 15, 16, 239, 240, 241, 500]), st.integers(0, 300))
def test_a_file_holds_exactly_the_samples_that_were_kept(written, trimmed):
    with tempfile.TemporaryDirectory() as root:
        folder = TaskFolder(Path(root, "task"))
        writer = start_episode(folder, written)
        writer.finish(kept := max(written - trimmed, 0), {}, None)
        assert assert_holds_the_first_samples(writer.outcome.result(30).path)[0] == kept
        folder.close()


def test_a_discarded_take_leaves_nothing(folder):
    writer = start_episode(folder, 100)
    writer.discard()
    assert writer.outcome.result(30).path is None
    assert list(folder.path.iterdir()) == []


def test_a_killed_writer_leaves_all_but_its_last_half_second(folder):
    write_episode(folder)
    assert run_writer_process(folder, killed_after(100)).returncode == -9
    (recovered,) = TaskFolder(folder.path).recover()
    count, attributes = assert_holds_the_first_samples(recovered)
    assert count == 90
    assert (recovered.parent.name, recovered.name[:26]) == ("rejected", "episode_1_crash_recovered_")
    assert (attributes["episode_status"], attributes["reject_reason"]) == ("rejected", "crash_recovered")
    assert attributes["interrupted"]
    assert folder.next_number() == 1


def test_a_leftover_from_inside_a_flush_is_mended(folder):
    run_writer_process(folder, killed_after(100))
    with h5py.File(folder.partial_path(0), "r+") as file:
        file["action"].resize(75, axis=0)
    with folder.partial_path(0).open("r+b") as file:
        file.seek(40)  # where the superblock says that the file ends
        file.write((50_000).to_bytes(8, "little"))
    (recovered,) = folder.recover()
    assert assert_holds_the_first_samples(recovered)[0] == 75


@pytest.mark.parametrize("length", [0, 10, 3000])
def test_an_unreadable_leftover_is_kept_as_it_is_under_a_dated_name(folder, length):
    content = write_episode(folder).path.read_bytes()[:length]
    folder.partial_path(1).write_bytes(content)
    (kept,) = folder.recover()
    assert kept.match("tomato_pick/episode_1_????????T*.partial.hdf5")
    assert kept.read_bytes() == content
    assert list(folder.recover()) == []
    assert write_episode(folder).path.name == "episode_1.hdf5"


def test_a_failed_write_leaves_a_readable_rejected_file(folder):
    # The size limit stands for a full disk, so it is lifted from the scratch file in memory.
    limited = """
import resource
from act_dataset.storage.episode_file import EpisodeFile
def limit(size): resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
abandon = EpisodeFile.abandon
EpisodeFile.abandon = lambda file: (limit(resource.RLIM_INFINITY), abandon(file), limit(600_000))
limit(600_000)
print(write_episode(folder, 1000).finding)
"""
    process = run_writer_process(folder, limited)
    assert (process.returncode, process.stdout[:12]) == (0, "write_failed"), process.stderr
    (rejected,) = (folder.path / "rejected").iterdir()
    count, attributes = assert_holds_the_first_samples(rejected)
    assert (count > 60, attributes["reject_reason"]) == (True, "write_failed")
