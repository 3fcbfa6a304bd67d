import shutil

import h5py
import pytest

from act_dataset.cli.main import main
from act_dataset.finding import DataError
from act_dataset.selection.mark_index import mark_of
from act_dataset.selection.marks import Mark, mark_path
from episode_layouts import selected
from recorder_rig import Rig


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    rig.activate()
    yield rig
    rig.close()


@pytest.fixture
def episodes(rig, tmp_path):
    assert all(rig.record(seconds).startswith("SAVED") for seconds in (2.2, 2.4))
    return sorted(tmp_path.glob("*/episode_*.hdf5"))


def mark(*arguments):
    return main(["mark", *map(str, arguments)])


def slip(rig, lost_frames):
    rig.begin()
    rig.cameras["cam_high"].lose_next(lost_frames)
    rig.grip(1.0)


def rejected(tmp_path):
    [path] = tmp_path.glob("*/rejected/*.hdf5")
    return path


def test_every_mark_is_reversible_and_no_episode_is_edited(episodes, tmp_path, capsys):
    first, second = episodes
    before = {path: path.read_bytes() for path in first.parent.iterdir()}
    for option, undo in ((["--exclude"], ["--restore"]), (["--outcome", "failure"], ["--outcome", "none"])):
        assert mark(first, *option) == 0
        assert selected([tmp_path]) == selected(episodes) == [second]
        assert mark(first, *undo) == 0
        assert selected([tmp_path, first]) == episodes

    assert mark(first.parent, "--prompt", '摘 "番茄" <b>') == mark(first, "--outcome", "success") == 0
    assert mark_of(first).prompt == '摘 "番茄" <b>'
    capsys.readouterr()
    assert mark(first) == 0
    assert capsys.readouterr().out == f"""{first}: success, prompt '摘 "番茄" <b>'\n"""
    assert mark(first, "--clear") == mark(second, "--prompt", "") == 0
    assert {path: path.read_bytes() for path in first.parent.iterdir()} == before


def test_one_late_frame_leaves_a_whole_take_that_a_person_can_accept(rig, tmp_path):
    slip(rig, lost_frames=2)
    assert rig.end().startswith("REJECTED: camera_frame_stale (cam_high")
    assert rig.states.count("RECORDING") == 2, "the slip is announced once, as it happens"
    with h5py.File(rejected(tmp_path)) as file:
        assert len(file["action"]) >= 3.2 * 30
    assert selected([tmp_path]) == selected([rejected(tmp_path)]) == []
    assert mark(rejected(tmp_path), "--accept") == 0
    assert selected([tmp_path]) == [rejected(tmp_path)]
    assert mark(rejected(tmp_path), "--unaccept") == 0
    assert selected([tmp_path]) == []


def test_a_long_stall_ends_the_episode_at_once_and_cannot_be_accepted(rig, tmp_path, capsys):
    slip(rig, lost_frames=9)
    assert rig.states[-2:] == ["REJECTED", "IDLE"]
    assert mark(rejected(tmp_path), "--accept") == 2
    assert "cannot be accepted: it was cut short by camera_frame_stale" in capsys.readouterr().err


def test_a_timing_reason_does_not_hide_another_flaw(rig, tmp_path, capsys):
    slip(rig, lost_frames=2)
    rig.teleop.held.update(gripper_target=0.0, gripper_state=0.0)
    rig.grip(0.5)
    assert rig.end().startswith("REJECTED: camera_frame_stale")
    assert mark(rejected(tmp_path), "--accept") == 2
    assert "a flaw that is not timing: gripper_not_open" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["absent.hdf5", "--exclude"], ["--prompt", "x" * 2001], ["--accept"]])
def test_a_refused_command_changes_no_episode(episodes, arguments, capsys):
    assert mark(*episodes, *arguments) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not any(mark_path(path).exists() for path in episodes)


def test_an_episode_that_reuses_a_number_does_not_inherit_its_mark(episodes):
    first, second = episodes
    mark(first, "--exclude")
    shutil.copy(second, first)
    assert mark_of(first) == Mark()


@pytest.mark.parametrize("content", ["", "[1]", '{"excluded": "no"}', '{"exclude": true}'])
def test_a_damaged_mark_is_named_rather_than_passed_over_and_can_be_cleared(episodes, tmp_path, content):
    mark_path(episodes[0]).write_text(content)
    with pytest.raises(DataError, match=r"episode_0\.mark\.json cannot be read"):
        selected([tmp_path])
    assert mark(episodes[0], "--clear") == 0
    assert selected([tmp_path]) == episodes
