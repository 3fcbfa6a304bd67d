import fcntl
import io
import shutil
import tracemalloc

import h5py
import numpy as np
import PIL.Image
import pytest

from act_dataset.cli.main import main
from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode
from act_dataset.selection.mark_index import mark_of
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark
from act_dataset.storage import compress as compressing
from episode_layouts import WRITERS, numbered, red, selected, write_cr5, write_rm75


@pytest.fixture
def task(tmp_path):
    return tmp_path / "task"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "small"


@pytest.fixture
def compress(task, out, capsys):
    def run(*options, paths=(task,), to=out):
        status = main(["compress", *map(str, paths), "--out", str(to), "--jobs", "1", *options])
        return status, "".join(capsys.readouterr())

    return run


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*.hdf5")}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_copy_reads_like_its_original_and_red_stays_red(compress, task, out, write):
    path = write(task / "episode_0.hdf5", 5, image=lambda *at: (numbered if at[1] else red)(*at), prompt="Pick.")
    before = contents(task)
    assert (compress()[0], contents(task)) == (0, before)
    with open_episode(path) as original, open_episode(out / path.name) as copy:
        np.testing.assert_equal(
            (copy.state, copy.action, copy.times_s), (original.state, original.action, original.times_s)
        )
        assert (copy.robot, copy.prompt, copy.cameras) == (original.robot, "Pick.", original.cameras)
        for number, camera in enumerate(copy.cameras):
            np.testing.assert_allclose(copy.image(camera, 0), red(0, 0).astype(int), atol=2)
            np.testing.assert_allclose(copy.image(camera, 4), numbered(number, 4).astype(int), atol=3)


def test_a_copy_follows_alohas_convention_and_passes_the_check(compress, task, out):
    write_rm75(task / "episode_0.hdf5", image=red)
    compress()
    with h5py.File(out / "episode_0.hdf5") as file:
        assert (file.attrs["compress"], file["compress_len"].shape) == (True, (2, 60))
        data = file["observations/images/cam_high"][7, : int(file["compress_len"][0, 7])].tobytes()
    assert data.endswith(b"\xff\xd9")
    as_opencv_decodes = np.asarray(PIL.Image.open(io.BytesIO(data)))[..., ::-1]
    np.testing.assert_allclose(as_opencv_decodes, red(0, 0).astype(int), atol=2)
    assert check_file(out / "episode_0.hdf5").status == "ok"


def test_later_damage_to_a_copy_is_an_error_and_not_a_wrong_picture(compress, task, out):
    write_cr5(task / "episode_0.hdf5", 5)
    compress()
    with h5py.File(path := out / "episode_0.hdf5") as file:
        offset = file["observations/images/color"].id.get_chunk_info(3).byte_offset + 30
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)
    assert "color frame 3" in str(*check_file(path, deep=True).findings)


def test_a_second_run_writes_only_what_is_missing_and_a_bad_file_stops_no_other(compress, task, out):
    write_cr5(task / "episode_0.hdf5", 5)
    compress()
    first = contents(out)
    (task / "episode_1.hdf5").write_text("notes")
    write_cr5(task / "episode_2.hdf5", 6)
    (out / ".episode_2.hdf5.unfinished").write_text("left by a killed run")
    status, text = compress("--jobs", "2")
    assert status == 1
    assert "episode_1.hdf5: unreadable (not an HDF5 file)" in text
    assert "1 written, 1 copied before, 1 failed" in text
    assert first.items() < contents(out).items()
    assert sorted(path.name for path in out.glob("*episode*")) == ["episode_0.hdf5", "episode_2.hdf5"]


def test_nothing_is_ever_overwritten(compress, task, out, tmp_path):
    write_cr5(task / "episode_0.hdf5", 5)
    compress()
    write_cr5(task / "episode_0.hdf5", 6)
    shutil.copy(write_cr5(task / "episode_1.hdf5", 5), out)
    other = write_cr5(tmp_path / "other/episode_0.hdf5", 7)
    before = contents(tmp_path)
    status, text = compress()
    assert (status, text.count("is not a compressed copy of this episode")) == (1, 2)
    for place in (task, task / "small"):
        assert compress(to=place) == (
            2,
            f"act-data: copies in {place} would be among the originals in {task}; choose another\n",
        )
    assert "would both be" in compress(paths=[task / "episode_0.hdf5", other])[1]
    with (out / ".compress.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another compress" in compress()[1]
    assert contents(tmp_path) == before


def test_a_copy_that_fails_its_proof_or_finds_no_room_is_not_kept(compress, task, out, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    write_cr5(task / "episode_0.hdf5", 3, image=lambda *_: noise)
    assert "raise --quality" in compress("--quality", "20")[1]
    with monkeypatch.context() as patch:
        patch.setattr(compressing, "free_bytes", lambda _: 1000)
        assert "disk_full" in compress()[1]
    write = compressing._write

    def write_on_a_bad_disk(source, path, quality):
        result = write(source, path, quality)
        with h5py.File(path, "r+") as file:
            file["camera/intrinsics"][0, 0] = 7
        return result

    monkeypatch.setattr(compressing, "_write", write_on_a_bad_disk)
    assert "does not read back" in compress()[1]
    assert not list(out.glob("*episode*"))


def test_marks_follow_the_copies_but_never_replace_one_made_there(compress, task, out):
    kept, excluded = (write_cr5(task / f"episode_{number}.hdf5", 5 + number) for number in range(2))
    accepted, _ = (write_cr5(task / f"rejected/{name}.hdf5", 8 + n) for n, name in enumerate("ab"))
    write_mark(excluded, Mark(excluded=True))
    write_mark(accepted, Mark(accepted=True, prompt="Pick."))
    compress()
    assert selected([out]) == [out / kept.name, out / "rejected/a.hdf5"]
    assert mark_of(out / "rejected/a.hdf5").prompt == "Pick."
    write_mark(excluded, Mark())
    write_mark(out / kept.name, Mark(excluded=True))
    assert compress()[0] == 0
    assert selected([out]) == [out / excluded.name, out / "rejected/a.hdf5"]
    write_mark(kept, Mark(outcome="success"))
    assert "marks_differ" in compress()[1]
    assert mark_of(out / kept.name).excluded


def test_memory_does_not_grow_with_the_images_of_an_episode(compress, tmp_path):
    noise = np.random.default_rng(0).integers(100, 140, (96, 128, 3), np.uint8)

    def peak_bytes(count):
        path = write_cr5(tmp_path / f"episode_{count}.hdf5", count, image=lambda *_: noise)
        tracemalloc.start()
        try:
            assert compress(paths=[path])[0] == 0
            assert not check_file(path, deep=True).findings
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(3)  # pays for the imports
    assert peak_bytes(220) - peak_bytes(20) < 200 * noise.nbytes / 40
