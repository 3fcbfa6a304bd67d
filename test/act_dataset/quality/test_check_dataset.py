import numpy as np
import pytest

from act_dataset.quality.check import check_file
from act_dataset.quality.check_dataset import check_dataset
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark
from episode_layouts import cr5_motion, motion, write_aloha, write_cr5


def episode(path, values, **options):
    return write_aloha(path, len(values), state=values, action=values, **{"cameras": ["top"], **options})


def usual(count=30):
    return motion(count, 14, [6, 13])


def compared(paths):
    return check_dataset(map(check_file, paths))


@pytest.fixture(scope="module")
def even(tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    return [episode(folder / f"episode_{number}.hdf5", usual(30 + number)) for number in range(6)]


def test_an_even_dataset_has_no_remark(even):
    dataset = compared(even)
    assert ({each.status for each in dataset.verdicts}, dataset.warnings, dataset.outliers) == ({"ok"}, (), {})


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (usual(90), "outlier (duration 1.78 s"),
        (usual() + np.eye(14)[1], "outlier (starting left_shoulder"),
        (np.where(np.isin(range(14), [6, 13]), 1, usual()), "gripper_never_closes"),
        (np.pad(usual(), ((70, 0), (0, 0)), "edge"), "mostly_idle"),
    ],
)
def test_the_episode_that_stands_out_is_the_only_one_named_and_still_passes(even, tmp_path, values, expected):
    dataset = compared([*even, odd := episode(tmp_path / "odd.hdf5", values)])
    assert (list(dataset.outliers), dataset.verdicts[-1].status) == ([odd], "warn")
    assert any(str(each).startswith(expected) for each in dataset.outliers[odd])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"cameras": ["top", "wrist"]}, "mixed_cameras (top 64x48, wrist 64x48; 6 of 7 here: top 64x48)"),
        ({"image": lambda *_: np.zeros((24, 32, 3), np.uint8)}, "mixed_cameras (top 32x24; 6 of 7 here: top 64x48)"),
    ],
)
def test_an_episode_with_other_cameras_fails_until_it_is_excluded(even, tmp_path, options, expected):
    paths = [episode(tmp_path / "odd.hdf5", usual(29), **options), *even]
    dataset = compared(paths)
    assert [str(finding) for each in dataset.verdicts for finding in each.findings] == [expected]
    assert dataset.verdicts[0].status == "fail"
    write_mark(paths[0], Mark(excluded=True))
    assert [each.status for each in compared(paths).verdicts] == ["skip", *["ok"] * 6]


def test_another_robot_fails_and_a_simulated_take_warns(even, tmp_path):
    paths = [write_cr5(tmp_path / "cr5.hdf5"), episode(tmp_path / "sim.hdf5", usual(29), sim=True), *even]
    cr5, simulated, *_ = compared(paths).verdicts
    assert (cr5.findings[0].reason, simulated.warnings[0].reason) == ("mixed_robots", "mixed_sim_and_real")


def test_constant_dimensions_an_open_gripper_and_idle_time_are_said_of_the_whole_dataset(tmp_path):
    state = np.pad(cr5_motion(60), ((45, 15), (0, 0)), "edge")
    state[:, 6] = 1000
    dataset = compared([write_cr5(tmp_path / "episode_0.hdf5", 120, state=state, action=state)])
    assert [each.reason for each in dataset.warnings] == [*["near_constant"] * 2, "gripper_never_closes", "idle_time"]
    assert dataset.warnings[0].detail.startswith("state rx;")
    figures = dataset.verdicts[0].figures
    assert (figures.idle_start_s, figures.idle_end_s) == pytest.approx((1.5 - 0.25, 0.5 - 0.25), abs=0.1)
