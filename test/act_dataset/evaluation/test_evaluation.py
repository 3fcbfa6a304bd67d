"""Tracking figures, from tracks whose lag and errors are known."""

import dataclasses
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

from act_dataset.cli.main import main
from act_dataset.evaluation.file import load_evaluation, save_evaluation
from act_dataset.evaluation.tracking import Track, evaluate
from act_dataset.finding import DataError
from episode_layouts import write_rm75

CYCLE_S = 1 / 90


def make_track(lag_s=0.08, *, seed=0, size_m=0.1, turn_rad=0.5, gripper_lag_s=0.2):
    """An arm that is exactly `lag_s` behind a wandering target, each of which stands for one uneven cycle."""
    random = np.random.default_rng(seed)
    cycle_s = np.arange(900) * CYCLE_S + random.uniform(0, 0.002, 900)
    rates = random.uniform(0.5, 2, 4)

    def pose(times_s):
        waves = 1 - np.cos(np.clip(times_s - 0.2, 0, 7)[:, None] * rates)
        half = (3 + turn_rad * waves[:, 3]) / 2
        return np.column_stack([size_m * waves[:, :3], 0 * half, 0 * half, np.sin(half), np.cos(half)])

    def gripper(times_s):
        return 1.0 * ((times_s < 3) | (times_s > 6))

    target, measured_s = pose(cycle_s), cycle_s - 0.003
    measured = pose(measured_s - lag_s - CYCLE_S / 2)
    return Track(
        cycle_s, cycle_s, measured_s, target, target, measured, gripper(cycle_s), gripper(cycle_s - gripper_lag_s)
    )


def shifted(track, rows, shift_m):
    measured = track.measured_pose.copy()
    measured[rows, :3] += shift_m
    return dataclasses.replace(track, measured_pose=measured)


@pytest.mark.parametrize(("seed", "lag_s"), list(enumerate([0, 0.013, 0.08, 0.333, 0.7, 2.0])))
def test_the_lag_is_found_through_noise_and_sag(seed, lag_s):
    noise_m = np.random.default_rng(seed).normal([0, 0, -0.01], 0.0003, (900, 3))
    evaluation = evaluate(shifted(make_track(lag_s, seed=seed), slice(None), noise_m))
    assert evaluation.lag_s == pytest.approx(lag_s, abs=0.002)
    assert evaluation.figures("position_mm")["median"] == pytest.approx(10, abs=0.2)  # sag is still an error
    assert evaluation.grade == "fair"


def test_a_turn_alone_shows_the_lag_whatever_the_quaternions_signs():
    track = make_track(0.3, size_m=0)
    track.measured_pose[::3, 3:] *= -1
    track.sent_pose[100:, 3:] *= -1
    evaluation = evaluate(track)
    assert evaluation.lag_s == pytest.approx(0.3, abs=0.002)
    assert evaluation.figures("rotation_deg")["max"] < 0.05


def test_the_gripper_has_a_lag_of_its_own():
    evaluation = evaluate(make_track(0.7, gripper_lag_s=0.2))
    assert evaluation.gripper_lag_s == pytest.approx(0.2, abs=CYCLE_S)
    assert evaluation.grade == "excellent"


def test_a_gripper_that_never_closes_is_poor():
    evaluation = evaluate(dataclasses.replace(make_track(), gripper_measured=np.ones(900)))
    assert evaluation.figures("gripper_percent") == pytest.approx({"mean": 30, "median": 0, "p95": 100, "max": 100})
    assert (evaluation.gripper_lag_s, evaluation.grade) == (None, "poor")


@pytest.mark.parametrize("fruit", [0.56, 0.9])
def test_fingers_that_stop_on_the_fruit_are_no_error_unless_they_fail_to_let_go(fruit):
    track = make_track()
    grasping = dataclasses.replace(track, gripper_measured=track.gripper_measured.clip(fruit))
    assert evaluate(grasping).grade == "excellent"
    assert evaluate(grasping).gripper_lag_s == pytest.approx(0.2, abs=CYCLE_S)
    jammed = dataclasses.replace(track, gripper_measured=np.minimum.accumulate(grasping.gripper_measured))
    assert evaluate(jammed).figures("gripper_percent")["max"] == pytest.approx(100 * (1 - fruit))
    assert fruit > 0.6 or evaluate(jammed).grade == "poor"


def test_no_lag_is_claimed_for_a_still_arm_a_stuck_one_or_one_past_the_search():
    still = evaluate(make_track(size_m=0, turn_rad=0))
    assert (still.lag_s, still.grade) == (None, "excellent")
    track = make_track()
    stuck = dataclasses.replace(track, measured_pose=np.tile(track.measured_pose[0], (900, 1)))
    for failed in map(evaluate, (stuck, make_track(2.8))):
        assert (failed.lag_s, failed.grade) == (None, "poor")


def test_one_large_excursion_spoils_the_grade():
    evaluation = evaluate(shifted(make_track(), slice(400, 405), (0.07, 0, 0)), 0.08)
    figures = evaluation.figures("position_mm")
    assert figures["p95"] < 0.5
    assert (figures["max"], evaluation.grade) == (pytest.approx(70, abs=0.5), "poor")


def test_what_the_limiter_withholds_is_error_and_not_lag():
    track = make_track()
    asked = track.asked_pose + np.array([0.02, 0, 0, 0, 0, 0, 0])
    evaluation = evaluate(dataclasses.replace(track, asked_pose=asked))
    assert evaluation.lag_s == pytest.approx(0.08, abs=0.002)
    assert (evaluation.limiter_mm, evaluation.figures("position_mm")["mean"]) == pytest.approx((20, 20), abs=0.2)


def test_evaluations_are_numbered_on_and_read_back_alike(tmp_path):
    evaluation = evaluate(make_track(), 0.05)
    first = save_evaluation(tmp_path, evaluation, {"episode": "caf\udce9.hdf5"})
    first.rename(first.with_name("evaluation_9.hdf5"))
    path = save_evaluation(tmp_path, evaluation, {})
    assert path == tmp_path / "evaluations/evaluation_10.hdf5"
    assert len(list(path.parent.iterdir())) == 4
    assert load_evaluation(path).figures("position_mm") == evaluation.figures("position_mm")
    with h5py.File(path) as file:
        assert dict(file["errors/rotation_deg"].attrs) == evaluation.figures("rotation_deg")
        assert (file.attrs["grade"], file.attrs["time_offset_s"]) == (evaluation.grade, 0.05)
    curves = ElementTree.parse(path.with_suffix(".svg")).findall(".//{*}path[@stroke-width]")
    assert len(curves) == 4 * 2 + 3


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "evaluations").touch()
    with pytest.raises(DataError, match="cannot save the evaluation in"):
        save_evaluation(tmp_path, evaluate(make_track()), {})


def test_the_command_grades_again_under_another_offset_and_leaves_the_file(tmp_path, capsys):
    path = save_evaluation(tmp_path, evaluate(make_track(0.7)), {})
    before = path.read_bytes()
    for options, grade in (([], "excellent"), (["--time-offset", "0"], "poor"), (["--time-offset=700"], "excellent")):
        assert main(["evaluation", str(path), *options, "--plot", str(tmp_path / "again.svg")]) == 0
        shown = capsys.readouterr().out
        assert "motion measured: 700 ms" in shown
        assert f"Grade: {grade}" in shown
        assert f"Tracking: {grade}" in (tmp_path / "again.svg").read_text()
    assert main(["evaluation", str(path), "--plot", str(path)]) == 2
    assert path.read_bytes() == before


def test_the_command_names_what_is_wrong_with_a_file(tmp_path, capsys):
    def spoilt(name, value):
        path = save_evaluation(tmp_path, evaluate(make_track()), {})
        with h5py.File(path, "r+") as file:
            file[f"track/{name}"][5] = value
        return path

    (tmp_path / "text.hdf5").write_text("no")
    for path, words in (
        (tmp_path / "absent.hdf5", "no such file"),
        (tmp_path / "text.hdf5", "not an HDF5 file"),
        (write_rm75(tmp_path / "episode_0.hdf5"), "not an evaluation"),
        (spoilt("measured_s", np.nan), "not a finite number"),
        (spoilt("sent_s", 0), "does not increase"),
        (spoilt("asked_pose", 0), "quaternion"),
    ):
        assert main(["evaluation", str(path)]) == 2
        assert words in capsys.readouterr().err
