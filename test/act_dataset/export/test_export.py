import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import tracemalloc
from pathlib import Path

import av
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from act_dataset.cli.main import main
from act_dataset.export import clips
from act_dataset.export.folder import claim
from act_dataset.export.rows import resample
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark
from commands import ACT_DATA
from episode_layouts import WRITERS, cr5_motion, motion, numbered, red, write_aloha, write_cr5, write_rm75

VERSIONS = ("v3.0", "v2.1", "v2.0")


@pytest.fixture
def task(tmp_path):
    return tmp_path / "task"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def export(task, out, capsys):
    def run(*options, paths=(task,), status=0):
        code = main(["export", *map(str, paths), "--out", str(out), *options])
        said = "".join(capsys.readouterr())
        assert code == status, said
        return said

    return run


def record(task, *numbers):
    """Take n has 60 + n samples."""
    return [write_rm75(task / f"episode_{number}.hdf5", 60 + number) for number in numbers]


def column(out, name):
    return np.array([row for path in sorted(out.glob("data/*/*")) for row in pq.read_table(path)[name].to_pylist()])


def videos(out):
    for path in sorted(out.rglob("videos/**/*.mp4")):
        with av.open(path) as container:
            yield np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)], int)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and ".act-export" not in path.parts)
    return {path.relative_to(out): path.read_bytes() for path in files}


def same_content(name, one, other):
    """A Parquet file names the PyArrow that wrote it, and the last bit of a mean depends on NumPy's version."""
    if name.name == "stats.json":
        one, other = (json.loads(each, parse_float=lambda text: round(float(text), 12)) for each in (one, other))
    if name.suffix == ".parquet":
        return pq.read_table(io.BytesIO(one)).equals(pq.read_table(io.BytesIO(other)), check_metadata=True)
    return one == other


@pytest.mark.parametrize(("layout", "version"), list(zip(WRITERS, VERSIONS * 2, strict=False)))
def test_red_stays_red(export, task, out, layout, version):
    WRITERS[layout](task / "episode_0.hdf5", image=red)
    export("--prompt", "Pick.", "--format", version)
    assert max(abs(frames - [255, 0, 0]).max() for frames in videos(out)) <= 3
    stats = json.loads((out / "meta/stats.json").read_text())
    means = [np.ravel(stats[key]["mean"]) for key in stats if key.startswith("observation.images.")]
    assert np.mean(means, axis=0) == pytest.approx([1, 0, 0], abs=0.01)


def test_an_image_with_odd_sides_keeps_its_size(export, task, out):
    write_cr5(task / "episode_0.hdf5", 5, image=lambda *place: red(*place)[:47, :63])
    export("--prompt", "Pick.")
    assert next(videos(out)).shape == (5, 47, 63, 3)


def test_rx_that_flips_is_exported_continuous(export, task, out):
    write_cr5(task / "episode_0.hdf5")
    write_cr5(task / "episode_1.hdf5", state=cr5_motion(60)[1:], action=cr5_motion(60, 1)[1:], count=59)
    export("--prompt", "Pick.")
    for name in ("observation.state", "action"):
        assert column(out, name)[:, 3] == pytest.approx(180, abs=0.05)


def test_dropped_frames_are_filled_with_whole_samples_and_keep_their_true_times(export, task, out):
    def lit_column(_camera, index):
        image = np.zeros((48, 64, 3), np.uint8)
        image[:, index] = 255
        return image

    times_s = np.delete(np.arange(50), [10, 30, 31]) / 30
    write_cr5(task / "episode_0.hdf5", 47, times_s=times_s, image=lit_column)
    export("--prompt", "Pick.")
    samples = column(out, "source_frame")
    assert (len(samples), set(samples)) == (50, set(range(47)))
    assert column(out, "timestamp") == pytest.approx(np.arange(50) / 30, abs=1e-6)
    assert column(out, "capture_time") == pytest.approx(times_s[samples], abs=1e-5)
    assert np.array_equal(column(out, "observation.state")[:, 0], cr5_motion(47)[samples, 0])
    assert np.array_equal(next(videos(out)).sum((1, 3)).argmax(1), samples)


@given(st.lists(st.floats(0, 0.2), min_size=1, max_size=200))
def test_resampling_keeps_order_and_duration_and_stays_near_the_grid(gaps_s):
    times_s = np.cumsum([0, *gaps_s])
    samples = resample(times_s, 30)
    assert (np.diff(samples) >= 0).all()
    assert samples[-1] == len(gaps_s)
    assert abs(len(samples) - 1 - times_s[-1] * 30) <= max(max(gaps_s) * 15, 1) + 1e-9
    assert abs(times_s[samples] * 30 - np.arange(len(samples))).max() <= max(max(gaps_s) * 15, 0.75) + 1e-9


def test_a_slightly_slow_jittery_clock_costs_only_the_repeats_it_must():
    times_s = np.arange(3000) / 29.97 + np.random.default_rng(0).uniform(0, 0.004, 3000)
    steps = np.diff(resample(times_s, 30))
    assert ((steps == 0).sum(), (steps > 1).sum()) == (3, 0)


def test_trimming_cuts_only_the_idle_ends(export, task, out):
    moving = motion(40, 14, [6, 13]) * np.float32([*[1] * 6, 0] * 2)
    values = np.concatenate([np.repeat(moving[:1], 50, 0), moving, np.repeat(moving[-1:], 80, 0)])
    values[130:, 6] = 1  # the gripper opens long after the arm has stopped
    write_aloha(task / "episode_0.hdf5", 170, state=values, action=values, cameras=["cam_high"])
    export("--prompt", "Pick.", "--trim-idle")
    assert column(out, "source_frame").tolist() == list(range(50 - 12, 130 + 12 + 1))


def test_statistics_are_those_of_all_rows(export, task, out):
    record(task, 0)
    write_rm75(task / "episode_1.hdf5", 90, action=motion(90, 8, [7]) * np.float32([*[3] * 7, 1]))
    export()
    actions, stats = column(out, "action"), json.loads((out / "meta/stats.json").read_text())["action"]
    expected = {f"q{share:02}": np.quantile(actions, share / 100, axis=0) for share in (1, 10, 50, 90, 99)}
    expected |= {name: getattr(actions, name)(0) for name in ("min", "max", "mean", "std")} | {"count": [150]}
    assert stats == {name: pytest.approx(value, abs=2e-5) for name, value in expected.items()}


def test_folders_merge_with_their_origins_and_marks(export, tmp_path, out):
    first, excluded = record(tmp_path / "a", 0, 1)
    [second] = record(tmp_path / "b", 2)
    rejected = write_rm75(tmp_path / "b/rejected/late.hdf5", 64, episode_status="rejected", limit_max_sample_gap_ms=1)
    write_mark(excluded, Mark(excluded=True))
    write_mark(second, Mark(prompt="摘番茄 {x}"))
    write_mark(rejected, Mark(accepted=True))
    assert f"skip  {excluded}" in export("--format", "v2.1", paths=[tmp_path / "a", tmp_path / "b", first])
    assert [line["source"] for line in lines(out / "meta/origins.jsonl")] == list(map(str, (first, second, rejected)))
    assert lines(out / "meta/episodes.jsonl")[1] == {"episode_index": 1, "tasks": ["摘番茄 {x}"], "length": 62}
    assert column(out, "task_index").tolist() == [0] * 60 + [1] * 62 + [0] * 64
    assert column(out, "index").tolist() == list(range(186))


def test_bad_files_are_named_and_the_rest_exported(export, task, out):
    good, *_ = record(task, 0, 1)
    (task / "cut.hdf5").write_bytes(good.read_bytes()[:100_000])
    (task / "empty.hdf5").touch()
    (task / "text.hdf5").write_text("hello")
    shutil.copy(good, task / "episode_9.partial.hdf5")
    write_rm75(task / "nan.hdf5", state=np.full((60, 8), np.nan))
    write_rm75(task / "small.hdf5", 62, image=lambda *place: red(*place)[:32])
    write_rm75(task / "thrown_out.hdf5", episode_status="rejected")
    write_cr5(task / "silent.hdf5")
    write_cr5(task / "backwards.hdf5", 61, times_s=np.arange(61)[::-1] / 30, prompt="Pick.")
    write_mark(write_cr5(task / "paused.hdf5", 62, times_s=np.arange(62) * 1e6, prompt="Pick."), Mark(accepted=True))
    with h5py.File(write_rm75(task / "uneven.hdf5"), "r+") as file:
        file["observations/images/cam_high"].resize(59, axis=0)
    said = export(status=1).splitlines()
    causes = {"cut": "truncated", "empty": "is empty", "text": "not an HDF5", "episode_9.partial": "partial_file"}
    causes |= {"nan": "not_finite", "small": "mixed_cameras", "thrown_out": "not_saved", "silent": "no_prompt"}
    causes |= {"backwards": "time_not_increasing", "paused": "sample_gap", "uneven": "cam_high"}
    for name, cause in causes.items():
        assert any(cause in line.partition(f"/{name}.hdf5: ")[2] for line in said), name
    assert len(column(out, "index")) == 121


def test_an_episode_with_a_broken_image_is_left_out(export, task, out):
    write_aloha(task / "episode_1.hdf5", 12, jpeg=True)
    with h5py.File(write_aloha(task / "episode_0.hdf5", 10, jpeg=True), "r+") as file:
        file["observations/images/cam_low"][7] = 0
    assert f"FAIL  {task}/episode_0.hdf5" in export("--prompt", "Pick.", status=1)
    assert [len(frames) for frames in videos(out)] == [12] * 4


@pytest.mark.parametrize("links", [True, False])
def test_only_new_or_damaged_takes_are_encoded_and_the_result_is_a_fresh_export(export, task, out, monkeypatch, links):
    def refuse(*_):
        raise PermissionError

    if not links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    dropped, _, _ = record(task, 1, 3, 4)
    export()
    record(task, 0, 2)
    write_mark(dropped, Mark(excluded=True))
    assert "2 encoded, 2 reused" in export()
    os.truncate(next(out.glob("videos/*/*/*")), 100)
    assert "1 encoded, 3 reused" in export()
    updated = contents(out)
    assert not list(out.glob(".act-export/**/*.mp4"))
    shutil.rmtree(out)
    export()
    assert updated == contents(out)


def test_a_folder_that_is_not_an_export_is_left_alone(export, task, out):
    record(task, 0)
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    assert "not an earlier export" in export(status=2)
    assert [path.name for path in out.iterdir()] == ["notes.txt"]


def test_an_export_loses_no_episode_and_no_added_file(export, task, out):
    first, _ = record(task, 0, 1)
    export()
    (out / "README.md").write_text("mine")
    (out / "meta/modality.json").write_text("{}")
    before = contents(out)
    export()
    assert "holds v3.0" in export("--format", "v2.1", status=2)
    with claim(out, "v3.0"):
        assert "another export" in export(status=2)
    first.unlink()
    assert "kept  1 episodes" in export()
    assert contents(out) == before
    (out / "data/chunk-000/file-002.parquet").write_text("appended by lerobot")
    assert "file-002.parquet was not written by" in export(status=2)


def lengths(out):
    """Of the episodes, once their rows and videos are seen to be those that `record` wrote."""
    counts = np.bincount(column(out, "episode_index")).tolist()
    assert np.array_equal(column(out, "action"), np.concatenate([motion(count, 8, [7], 1) for count in counts]))
    assert column(out, "index").tolist() == list(range(sum(counts)))
    assert [len(frames) for frames in videos(out)] == counts * 2
    return counts


def mark(*arguments):
    assert main(["mark", *map(str, arguments)]) == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_episodes_outlive_their_files_though_others_take_their_names_and_are_excluded(export, task, out, version):
    record(task, 0, 1, 2)
    export("--format", version)
    shutil.rmtree(task)
    new = [write_rm75(task / f"episode_{number}.hdf5", 70 + number) for number in range(4)]
    mark(*new[:3], "--exclude")
    assert "1 encoded, 3 reused" in export("--format", version)
    assert lengths(out) == [60, 61, 62, 73]


def test_an_episode_leaves_an_export_only_by_a_persons_decision(export, task, out, tmp_path):
    excluded, failed, dropped, moved, cut = record(task, 0, 1, 2, 3, 4)
    accepted = write_rm75(task / "rejected/late.hdf5", 65, episode_status="rejected", reject_reason="sample_gap")
    mark(accepted, "--accept")
    export()
    identities = [line["take"] for line in lines(out / "meta/origins.jsonl")]
    assert "exclude that with" in export("--drop", identities[2], status=2)
    mark(excluded, "--exclude")
    mark(failed, "--outcome", "failure")
    mark(accepted, "--unaccept")
    excluded.unlink()
    dropped.unlink()
    moved.rename(tmp_path / "elsewhere.hdf5")
    os.truncate(cut, 9000)
    said = export("--drop", identities[2], status=1)
    assert (said.count("drop  episode"), f"FAIL  {cut}" in said, lengths(out)) == (4, True, [63, 64])


def test_an_export_that_cannot_keep_an_episode_whole_changes_nothing(export, task, out):
    first, second = record(task, 0, 1)
    export()
    first.unlink()
    for name, damage, cause in [
        ("data/chunk-000/file-000.parquet", b"", "is damaged"),
        ("videos/observation.images.cam_high/chunk-000/file-000.mp4", b"", "is damaged"),
        ("meta/origins.jsonl", (out / "meta/origins.jsonl").read_bytes().splitlines()[1], "does not list"),
    ]:
        whole = (out / name).read_bytes()
        (out / name).write_bytes(damage)
        before = contents(out)
        assert cause in export(status=2)
        assert contents(out) == before
        (out / name).write_bytes(whole)
    with h5py.File(second, "r+") as file:
        file["observations/images/cam_high"][-1] = 0
    assert "does not train: unreadable" in export(status=2)
    assert lengths(out) == [60, 61]


def test_what_an_export_holds_decides_what_may_be_added(export, task, out):
    [real] = record(task, 0)
    export()
    real.unlink()
    write_rm75(task / "simulated.hdf5", 61, sim=True)
    assert "simulated.hdf5: simulated" in export()
    write_cr5(task / "other_rig.hdf5", prompt="Pick.")
    assert "mixed_cameras" in export(status=1)
    assert lengths(out) == [60]
    (task / "other_rig.hdf5").unlink()
    shutil.rmtree(out)
    export()
    record(task, 2)
    assert "give --mix-sim-and-real" in export(status=2)
    assert lengths(out) == [61]


@pytest.fixture
def released(tmp_path):
    """Files, marks and exports as commit 99e358c wrote them. They are never regenerated.

    raw/pick has episodes of 60, 61 (excluded), 62 (a success, with a prompt) and 63 samples (accepted). The folder
    of each format is its export. `mixed` also has raw/pick_rollouts (65) and raw/pick_sim (64).
    """
    with tarfile.open(Path(__file__).parents[1] / "format_1" / "marks_and_exports.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released"


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_export_and_released_marks_are_kept_and_added_to(export, released, task, out, version):
    (released / version).rename(out)
    own_records = ("origins.jsonl", "act_export.json")
    before = {name: content for name, content in contents(out).items() if name.name not in own_records}
    if version == "v2.0":
        shutil.rmtree(out / ".act-export")
    task.mkdir()
    assert "0 encoded, 3 reused" in export("--format", version, status=1)
    # Without the hidden folder, the images' statistics come from the videos.
    changed = {name.name for name, content in before.items() if not same_content(name, content, contents(out)[name])}
    assert changed == ({"stats.json"} if version == "v2.0" else set())
    stats = [
        json.loads(each[Path("meta/stats.json")])["observation.images.cam_high"] for each in (before, contents(out))
    ]
    np.testing.assert_allclose(stats[0]["mean"], stats[1]["mean"], atol=0.01)

    record(task, 9)
    export("--format", version)
    assert lengths(out) == [60, 62, 63, 69]
    (released / "raw/pick/episode_1.hdf5").rename(released / "raw/pick/renamed.hdf5")
    mark(released / "raw/pick/episode_0.hdf5", "--exclude")
    export("--format", version, paths=[released / "raw/pick", task])
    assert lengths(out) == [62, 63, 69]
    assert column(out, "task_index").tolist() == [0] * 62 + [1] * 132
    assert [line["outcome"] for line in lines(out / "meta/origins.jsonl")] == ["success", None, None]


@pytest.mark.parametrize("files_remain", [True, False])
def test_a_released_export_of_mixed_kinds_goes_on_only_when_asked(export, released, task, out, files_remain):
    (released / "mixed").rename(out)
    record(task, 9)
    before, paths = contents(out), [released / "raw", task] if files_remain else [task]
    assert "give --rollouts" in export(paths=paths, status=2)
    assert "give --mix-sim-and-real" in export("--rollouts", "all", paths=paths, status=2)
    assert contents(out) == before
    export("--rollouts", "all", "--mix-sim-and-real", paths=paths)
    assert lengths(out) == [60, 62, 65, 64, 63, 69]


@pytest.mark.parametrize("renames", range(7))
def test_an_export_cut_off_while_swapping_is_never_a_mixture(export, task, out, monkeypatch, renames):
    record(task, 1)
    export()
    before, rename, allowed = contents(out), Path.rename, iter(range(renames))

    def cut_off(source, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return rename(source, target)

    record(task, 0)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", cut_off)
        export(status=130)
    assert contents(out) == before or not (out / "meta").exists()
    assert "0 encoded, 2 reused" in export()
    assert [len(frames) for frames in videos(out)] == [60, 61] * 2


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_export_resumes(export, task, out, signal_number):
    write_cr5(task / "episode_0.hdf5", 10, prompt="Pick.")
    export()
    before = contents(out)
    write_cr5(task / "episode_1.hdf5", 11, prompt="Pick.")
    long = write_cr5(task / "episode_2.hdf5", 120, times_s=np.arange(120) * 0.9, prompt="Pick.")
    write_mark(long, Mark(accepted=True))
    with subprocess.Popen([*ACT_DATA, "export", task, "--out", out, "--jobs", "1"], stderr=subprocess.PIPE) as process:
        deadline = time.monotonic() + 60
        while len(list(out.glob(".act-export/clips/*-top.mp4"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.005)
        process.send_signal(signal_number)
        assert process.communicate(timeout=60)[1] == b""
    assert contents(out) == before
    assert "1 encoded, 2 reused" in export()


def test_a_disk_that_takes_no_more_gets_one_line_and_keeps_the_old_export(export, task, out):
    record(task, 0)
    export()
    before, noise = contents(out), np.random.default_rng(0)
    write_rm75(task / "episode_1.hdf5", 61, image=lambda *_: noise.integers(256, size=(48, 64, 3), dtype=np.uint8))
    done = subprocess.run(
        ["prlimit", "--fsize=50000", *ACT_DATA, "export", task, "--out", out], capture_output=True, text=True
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert "File too large" in done.stderr
    assert contents(out) == before


def test_a_dask_cluster_gives_the_same_dataset(export, task, out, monkeypatch):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    from distributed import LocalCluster

    record(task, 0, 1)
    export()
    local = contents(out)
    shutil.rmtree(out)
    monkeypatch.setattr(clips, "encode", None)  # so that only another process can do it
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        assert "2 encoded" in export("--scheduler", cluster.scheduler_address)
    assert contents(out) == local


def test_memory_does_not_grow_with_the_length_or_number_of_takes(export, task, out, monkeypatch):
    # pathlib interns names, and the interpreter's table of them is megabytes each time that it is rebuilt.
    monkeypatch.setattr(sys, "intern", lambda text: text)

    def peak_bytes(episodes, count):
        for number in range(episodes):
            write_aloha(task / f"{episodes}/{number}.hdf5", count + number, image=big, cameras=["cam_high"])
        shutil.rmtree(out, ignore_errors=True)
        tracemalloc.start()
        export("--prompt", "Pick.", "--jobs", "1", paths=[task / str(episodes)])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    def big(*place):
        return np.tile(numbered(*place), (5, 5, 1))

    small = peak_bytes(2, 10)
    assert peak_bytes(1, 400) < small + 2**20  # its images are 92 MB
    assert peak_bytes(20, 10) < small + 2**20


def test_shifted_actions_are_the_states_reached_later_but_for_the_gripper_and_the_end(export, task, out):
    record(task, 0)
    state, sent = motion(60, 8, [7]), motion(60, 8, [7], 1)
    export("--action-shift-ms", "150")  # 4.5 samples
    action = column(out, "action")
    assert action[:55, :7] == pytest.approx((state[4:59, :7] + state[5:, :7]) / 2, abs=1e-6)
    assert np.array_equal(action[55:], sent[55:])
    assert np.array_equal(action[:, 7], sent[:, 7])
    assert np.array_equal(column(out, "observation.state"), state)


def test_a_shift_follows_the_real_times_and_keeps_a_flipping_angle_continuous(export, task, out):
    times_s = np.delete(np.arange(62), [10, 30]) / 30
    state = cr5_motion(60)
    state[:, 0] = 30 * times_s
    write_cr5(task / "episode_0.hdf5", state=state, times_s=times_s)
    export("--prompt", "Pick.", "--action-shift-ms", "50")
    action = column(out, "action")
    assert action[:-2, 0] == pytest.approx(column(out, "observation.state")[:-2, 0] + 1.5, abs=1e-3)
    assert action[:, 3] == pytest.approx(180, abs=0.05)


def test_an_export_holds_one_shift_and_a_kept_episode_is_not_shifted_twice(export, task, out):
    [first] = record(task, 0)
    export("--action-shift-ms", "100")
    before, actions = contents(out), column(out, "action")
    first.unlink()
    record(task, 1)
    for other in ((), ("--action-shift-ms", "120")):
        assert "give --action-shift-ms 100" in export(*other, status=2)
    assert contents(out) == before
    export("--action-shift-ms", "100")
    assert np.array_equal(column(out, "action")[:60], actions)


@pytest.mark.parametrize("shift_ms", ["-1", "2501"])
def test_a_shift_out_of_range_is_refused(export, task, out, shift_ms):
    record(task, 0)
    assert "need 0 to 2500" in export("--action-shift-ms", shift_ms, status=2)
    assert not out.exists()
