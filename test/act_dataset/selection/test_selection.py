"""One rule for what trains, through every command that applies it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from act_dataset.cli.main import main
from act_dataset.finding import DataError
from act_dataset.selection import marking
from act_dataset.selection.mark_index import mark_of
from act_dataset.selection.marks import Mark, mark_path
from act_dataset.training.act import ActDataset, split
from act_policy_lifecycle import serve_cli
from episode_layouts import numbered, selected, write_aloha, write_cr5, write_rm75
from episodes_model import CAMERAS

REJECTED = {"episode_status": "rejected", "reject_reason": "sample_gap"}


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        code = main(list(map(str, arguments)))
        said = "".join(capsys.readouterr())
        assert code == status, said
        return said

    return run


@pytest.fixture
def serve(capsys, monkeypatch):
    def serve(*arguments):
        """How many episodes `act serve` learns from, which here is always too few, and what it said."""
        monkeypatch.setattr(serve_cli.signal, "signal", lambda *_: None)
        parser = serve_cli.argparse.ArgumentParser()
        serve_cli.add_serve(parser.add_subparsers())
        parsed = parser.parse_args(["serve", *map(str, arguments)])
        assert parsed.run(parsed) == 2
        return "".join(capsys.readouterr())

    return serve


@pytest.fixture
def agree(run, serve, tmp_path, caplog):
    def agree(path, expected, reasons=(), *options, **keywords):
        """Check, report, export, serve and the loader use `expected`, and each gives the reasons for the rest."""
        checked = run("check", path, "--json", *options)
        rows = [row for dataset in json.loads(checked)["datasets"] for row in dataset["takes"]]
        assert [Path(row["path"]) for row in rows if row["status"] != "skip"] == expected
        reported = run("report", path, "--out", tmp_path / "pages", *options)
        assert sum(map(int, re.findall(r"(\d+) to train on", reported))) == len(expected)
        shutil.rmtree(out := tmp_path / "export", ignore_errors=True)
        exported = run("export", path, "--out", out, *options)
        origins = map(json.loads, (out / "meta/origins.jsonl").read_text().splitlines())
        assert [Path(each["source"]) for each in origins] == [each.resolve() for each in expected]
        served = serve(path, *options)
        assert f"found {len(expected)} " in served
        caplog.clear()
        assert ActDataset(path, **keywords).paths == expected
        for said in (checked, run("check", path, *options), reported, exported, served, caplog.text):
            assert all(reason in said.replace(str(tmp_path), "") for reason in reasons), said

    return agree


def record(folder, *numbers, **attributes):
    return [write_rm75(folder / f"episode_{number}.hdf5", 60 + number, **attributes) for number in numbers]


@pytest.mark.slow
def test_simulated_episodes_and_rollouts_train_only_when_asked(root, run, agree):
    # The folders' names say nothing: only the files do.
    real, simulated = record(root / "a", 0), record(root / "b", 1, sim=True)
    success, failure, unmarked = record(root / "c", 2, 3, 4, rollout=True)
    run("mark", success, "--outcome", "success")
    run("mark", failure, "--outcome", "failure")
    agree(root, real, ["simulated", "rollout"])
    agree(root / "b", simulated)
    agree(root, real + simulated, ["rollout"], "--mix-sim-and-real", mix_sim_and_real=True)
    agree(root, [*real, success], ["rollout"], "--rollouts", "successes", rollouts="successes")
    agree(root, [*real, success, failure, unmarked], ["simulated"], "--rollouts", "all", rollouts="all")
    assert sum(len(part.paths) for part in split(root, rollouts="all", mix_sim_and_real=True)) == 5
    with pytest.raises(ValueError, match="use one of none, successes, all"):
        ActDataset(root, rollouts="some")


def test_an_episode_counts_once_and_an_exclusion_on_any_copy_holds(root, run, agree):
    originals = record(root / "raw", 0, 1, 2, 3)
    run("compress", root / "raw", "--out", root / "jpeg", "--jobs", 1)
    run("mark", originals[0], "--exclude")
    run("mark", root / "jpeg/episode_1.hdf5", "--exclude")
    agree(root, originals[2:], ["excluded", "duplicate"])
    assert sorted(path for part in split(root) for path in part.paths) == originals[2:]
    said = run("compress", root, "--out", root.parent / "again", "--jobs", 1)
    assert ("4 written" in said, said.count("skip")) == (True, 4)
    assert [path.name for path in selected([root.parent / "again"])] == ["episode_2.hdf5", "episode_3.hdf5"]
    run("mark", root, "--restore")
    assert selected([root]) == originals


def test_marks_follow_renamed_and_renumbered_episodes(root, run, agree):
    first, second, third = record(root, 0, 1, 2)
    run("mark", first, "--exclude")
    run("mark", second, "--outcome", "success")
    bad = first.rename(root / "bad.hdf5")
    second.rename(first)
    agree(root, [first, third], ["excluded"])
    run("mark", first, "--outcome", "failure")  # its mark takes the name of the other's
    assert (mark_of(bad), mark_of(first)) == (Mark(excluded=True), Mark(outcome="failure"))
    run("mark", root, "--clear")
    assert sorted(root.iterdir()) == [bad, first, third]


@pytest.mark.parametrize("link", [os.symlink, os.link, os.rename])
def test_marks_follow_an_episode_into_another_folder(root, tmp_path, run, agree, link):
    episodes = record(tmp_path / "task", 0, 1)
    run("mark", episodes[0], "--exclude")
    root.mkdir()
    for episode, name in zip(episodes, "ab", strict=True):
        link(episode, root / f"{name}.hdf5")
    agree(root, [root / "b.hdf5"], ["excluded"])
    run("mark", root / "a.hdf5", "--restore")
    run("mark", root / "b.hdf5", "--exclude")
    assert selected([root]) == [root / "a.hdf5"]
    assert selected([tmp_path / "task"]) == ([] if link is os.rename else episodes[:1])


def test_linked_folders_are_followed_once_and_strays_are_named(root, tmp_path, run, agree):
    _, gone = record(tmp_path / "disk", 0, 1)
    record(tmp_path / "unrelated", 2)
    run("mark", gone, "--exclude")
    gone.unlink()
    root.mkdir()
    for name, target in (("a", tmp_path / "disk"), ("b", tmp_path / "disk"), ("up", tmp_path), ("usb", "absent")):
        (root / name).symlink_to(target)
    agree(root, [root / "a/episode_0.hdf5"], ["orphan_mark", "episode_1.mark.json", "broken_link"])
    assert "orphan_mark" in run("mark", root)
    assert "among the originals" in run("compress", root, "--out", tmp_path / "disk/small", status=2)
    assert "orphan_mark" in run("compress", root, "--out", tmp_path / "small")
    assert (tmp_path / "small/a/episode_0.hdf5").exists()


def test_a_damaged_mark_with_no_episode_of_its_name_is_a_failure(root, run):
    [episode] = record(root, 0)
    mark_path(episode).write_text("{")
    episode.rename(root / "renamed.hdf5")
    assert "bad_mark" in run("check", root, status=1)
    with pytest.raises(DataError, match=r"episode_0\.mark\.json"):
        ActDataset(root)


def test_marking_a_folder_reaches_the_episodes_that_train_from_it(root, run, agree):
    [saved], (accepted, rejected) = record(root, 0), record(root / "rejected", 1, 2, **REJECTED)
    run("mark", accepted, "--accept")
    assert "1 rejected and not accepted" in run("mark", root, "--prompt", "Pick it.")
    assert [mark_of(path).prompt for path in (saved, accepted, rejected)] == ["Pick it.", "Pick it.", None]
    agree(root, [saved, accepted], ["not_saved"])
    run("mark", root, "--exclude")
    assert selected([root]) == []
    run("mark", root, "--restore")
    assert selected([root]) == [saved, accepted]


def test_a_rejected_file_among_the_saved_is_left_out_until_it_is_accepted(root, tmp_path, run, agree):
    [saved], [rejected] = record(root, 0), record(root, 1, **REJECTED)
    agree(root, [saved], ["not_saved"])
    assert ActDataset([saved, rejected]).paths == [saved]
    assert f"skip  {rejected}: not_saved" in run("compress", root, "--out", tmp_path / "small")
    run("mark", rejected, "--accept")
    agree(root, [saved, rejected])


def test_only_a_whole_episode_can_be_accepted_whatever_its_mark_says(root, run):
    whole, cut = (
        write_rm75(root / f"{n}.hdf5", 60 + n, **REJECTED | {"reject_reason": "control_fault"}, complete=not n)
        for n in range(2)
    )
    run("mark", whole, "--accept")
    assert "cut short by control_fault" in run("mark", cut, "--accept", status=2)
    assert selected([root]) == [whole]
    marking.write_mark(cut, Mark(accepted=True))
    assert "not_saved" in run("check", root, status=1)


def test_another_recorders_episode_with_many_dropped_frames_trains_once_accepted(root, tmp_path, run):
    poor = write_cr5(root / "episode_0.hdf5", times_s=np.arange(60) / 20, prompt="Pick.")
    assert "frames_dropped" in run("export", root, "--out", tmp_path / "export", status=2)
    run("mark", poor, "--accept")
    assert "1 episodes" in run("export", root, "--out", tmp_path / "export")


def missing_chunks(file, name):
    file[name].resize(55, axis=0)
    file[name].resize(61, axis=0)


def unfilled_room(file, name):
    file.move(name, "whole")  # deleted, its room would be reused with the frames still in it
    file.create_dataset(name, file["whole"].shape, np.uint8)[:55] = file["whole"][:55]


@pytest.mark.parametrize("damage", [missing_chunks, unfilled_room])
def test_an_episode_whose_last_frames_were_never_written_fails_by_name(root, tmp_path, run, serve, damage):
    _, holed = record(root, 0, 1)
    with h5py.File(holed, "r+") as file:
        damage(file, CAMERAS[1].image)
    failure = r"episode_1\.hdf5.*\s*.*never written"
    assert re.search(failure, run("check", root, status=1))
    for command in ("export", "compress"):
        assert re.search(f"FAIL.*{failure}", run(command, root, "--out", tmp_path / command, status=1))
    assert len(list(tmp_path.glob("export/data/*/*"))) == len(list(tmp_path.glob("compress/*.hdf5"))) == 1
    assert "1 to train on" in run("report", root, "--out", tmp_path / "page.html")
    assert "never written" in (tmp_path / "page.html").read_text()
    assert re.search(failure, serve(root))
    with pytest.raises(DataError, match=failure):
        ActDataset(root)


def test_a_camera_that_is_blank_throughout_is_not_taken_for_unwritten(root):
    episode = write_aloha(
        root / "episode_0.hdf5", 9, image=lambda camera, index: numbered(camera, index) * bool(camera)
    )
    assert selected([root]) == [episode]


def test_two_mark_commands_at_once_both_hold(root):
    episodes = record(root, 0, 1, 2)
    # Each waits for the other to be ready, and is slow between reading and writing.
    code = """import sys, time
from act_dataset.cli.main import main
from act_dataset.selection import mark_command, marking
write = marking.write_mark_file
marking.write_mark_file = lambda stored: (time.sleep(0.05), write(stored))
print(flush=True), sys.stdin.read(), sys.exit(main(sys.argv[1:]))"""
    commands = [
        subprocess.Popen([sys.executable, "-c", code, "mark", root, *option], stdin=-1, stdout=-1)
        for option in (["--exclude"], ["--prompt", "Pick it."])
    ]
    for command in commands:
        command.stdout.readline()
    for command in commands:
        command.stdin.close()
    for command in commands:
        with command:
            assert command.wait(60) == 0
    assert {mark_of(path) for path in episodes} == {Mark(excluded=True, prompt="Pick it.")}


def test_a_writer_that_never_finishes_is_not_waited_for_without_end(root, run, monkeypatch):
    [episode] = record(root, 0)
    with marking._locked(root):
        monkeypatch.setattr(marking, "LOCK_TIMEOUT_S", 0.05)
        assert "another program has been marking" in run("mark", episode, "--exclude", status=2)
