import json
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest

from act_dataset.cli.main import main
from act_dataset.finding import Finding
from act_dataset.layouts import joint
from act_dataset.quality.check import check_file
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark
from episode_layouts import WRITERS, cr5_motion, numbered, write_aloha, write_cr5, write_rm75
from episodes_model import CAMERAS, LAYOUT, write_episode


def check(capsys, *paths):
    return main(["check", *map(str, paths)]), capsys.readouterr().out.splitlines()


def reasons(findings):
    return [finding.reason for finding in findings]


def edit(change):
    def damage(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return damage


def claim_a_billion_samples(file):
    for column in (*LAYOUT.columns, *LAYOUT.images):
        file[column.path].resize(10**9, axis=0)


def widen_action(file):
    file["action"] = file.pop("action")[:].astype("float64")


def make_fifo(path):
    path.unlink()
    os.mkfifo(path)


def test_a_data_root_of_good_takes_passes_whatever_was_rejected(folder, capsys):
    write_episode(folder)
    rejected = write_episode(folder, finding=Finding("interrupted", "")).path
    write_episode(folder, 75)
    (folder.path / "evaluations").mkdir()
    (folder.path / "evaluations/evaluation_0.hdf5").write_text("not an episode")
    status, lines = check(capsys, folder.path.parent)
    assert (status, lines[0], lines[-1]) == (0, str(folder.path), "2 passed (2 with warnings), 0 failed")
    assert [" ".join(line.split()[1:9]) for line in lines if ".hdf5" in line] == [
        "episode_0.hdf5 60 2.0 30.0 0.0% excellent 33 ms",
        "episode_1.hdf5 75 2.5 30.0 0.0% excellent 33 ms",
    ]
    status, lines = check(capsys, rejected)
    assert (status, lines[3].strip(), lines[-1]) == (1, "not_saved (rejected: interrupted)", "0 passed, 1 failed")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(b""), "the file is empty"),
        (lambda path: path.write_text("notes"), "not an HDF5 file"),
        (lambda path: os.truncate(path, 100_000), "truncated"),
        (lambda path: path.rename(path.with_suffix(".partial.hdf5")), "partial_file"),
        (make_fifo, "not a regular file"),
        (edit(lambda file: file["observations/qpos"].resize(59, axis=0)), "/observations/qpos is float32 (59, 8)"),
        (edit(widen_action), "/action is float64 (60, 8), need float32"),
        (edit(lambda file: file.pop("debug/qp/success")), "no dataset /debug/qp/success"),
        (edit(lambda file: file["action"].__setitem__((5, 1), np.nan)), "not_finite (action[1] is nan)"),
        (edit(claim_a_billion_samples), "1000000000 samples cannot fit"),
        (edit(lambda file: file.attrs.pop("sim")), "no root attribute sim"),
        (edit(lambda file: file.attrs.modify("format_version", 3)), "upgrade act-data"),
        (edit(lambda file: file.attrs.modify("color_order", "\x1b[2JBGR")), r"color_order is \x1b[2JBGR, need RGB"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_the_rest_are_still_checked(folder, capsys, damage, cause):
    bad = write_episode(folder).path
    write_episode(folder)
    damage(bad)
    status, lines = check(capsys, folder.path)
    assert (status, lines[-1]) == (1, "1 passed (1 with warnings), 1 failed")
    assert lines[2].startswith("FAIL  episode_0.")
    assert cause in lines[3]


def test_nothing_to_check_is_a_failure(tmp_path, capsys):
    status, lines = check(capsys, tmp_path, tmp_path / "typo")
    assert status == 1
    assert "no_episodes" in lines[3]
    assert "no such file or folder" in lines[5]


def test_the_command_starts_without_numpy_and_checks_without_ros(folder):
    code = (
        "import sys; from act_dataset.cli.main import main; assert 'numpy' not in sys.modules\n"
        "status = main(['check', sys.argv[1]]); assert not {'rclpy', 'pydantic'} & set(sys.modules); sys.exit(status)"
    )
    subprocess.run([sys.executable, "-c", code, write_episode(folder).path], check=True, timeout=60)


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_healthy_take_of_any_layout_has_no_remark_though_rx_flips(tmp_path, write):
    verdict = check_file(write(tmp_path / "episode_0.hdf5"), deep=True)
    assert (verdict.findings, verdict.warnings, verdict.figures.gripper_closes) == ((), (), True)


@pytest.mark.parametrize(
    ("write", "change", "cause"),
    [
        (write_cr5, lambda file: file["observations/images/color"].resize(8, axis=0), "color is uint8 (8, 48, 64, 3)"),
        (write_cr5, lambda file: file["actions/robot_target"].__setitem__((5, 3), np.nan), "rx is nan at sample 5"),
        (write_cr5, lambda file: file["timestamp"].__setitem__(4, 0), "sample 4 is no later"),
        (write_cr5, lambda file: file["timestamp"].__setitem__(4, np.inf), "timestamp of sample 4"),
        (write_cr5, lambda file: file.attrs.modify("total_frames", 12), "total_frames is 12"),
        (write_cr5, lambda file: file.attrs.modify("camera_frequency_hz", 0), "camera_frequency_hz is 0"),
        (write_aloha, lambda file: file["observations/qpos"].__setitem__((2, 7), np.inf), "right_waist is inf"),
        (write_aloha, lambda file: file.pop("action"), "not an episode"),
    ],
)
def test_damage_in_the_other_layouts_is_named(tmp_path, write, change, cause):
    edit(change)(path := write(tmp_path / "episode_0.hdf5", 9))
    assert cause in str(*check_file(path).findings)


@pytest.mark.parametrize(
    ("dropped", "grade", "status"),
    [(0, "excellent", "ok"), (1, "good", "warn"), (5, "fair", "warn"), (10, "fair", "warn"), (11, "poor", "fail")],
)
def test_the_drop_rate_is_graded(tmp_path, dropped, grade, status):
    times_s = np.delete(np.arange(100) / 30, np.arange(1, dropped + 1) * 8)
    verdict = check_file(write_cr5(tmp_path / "episode_0.hdf5", len(times_s), times_s=times_s))
    figures = verdict.figures
    assert (figures.drop_rate, figures.gap_count, figures.grade, verdict.status) == (
        dropped / 100,
        dropped,
        grade,
        status,
    )


@pytest.mark.parametrize(
    ("dim", "step", "expected"),
    [
        (0, 60, ["position_jump", "tool_speed"]),
        (0, 15, ["tool_speed"]),
        (5, 12, ["rotation_jump"]),
        (6, 300, ["gripper_jump"]),
    ],
)
def test_a_jump_only_warns_and_says_where(tmp_path, dim, step, expected):
    state = cr5_motion(60)
    state[20:, dim] += step
    verdict = check_file(write_cr5(tmp_path / "episode_0.hdf5", state=state))
    assert (verdict.findings, reasons(verdict.warnings)) == ((), expected)
    assert "at sample 20" in verdict.warnings[0].detail


def test_limits_are_the_callers_else_the_rigs_else_the_defaults(tmp_path, capsys):
    state = cr5_motion(60)
    state[:, 1] -= 260
    assert reasons(check_file(write_cr5(tmp_path / "a.hdf5", state=state)).warnings) == ["outside_workspace"]
    path = write_cr5(tmp_path / "b.hdf5", state=state, workspace_min=[-1, -1, 0], workspace_max=[1, 1, 1])
    assert check_file(path).warnings == ()
    status, lines = check(capsys, path, "--workspace-mm", -900, 900, -500, 0, 0, 900)
    assert status == 0
    assert "outside_workspace (y -657 mm at sample 59, limits -500 to 0)" in lines[3]
    assert reasons(check_file(write_rm75(tmp_path / "c.hdf5", max_joint_speed=0.1)).warnings) == ["joint_speed"]


def test_causality_comes_from_the_timestamps_and_not_the_stored_ages(tmp_path):
    with h5py.File(path := write_rm75(tmp_path / "episode_0.hdf5"), "r+") as file:
        file[CAMERAS[0].host_ns][9] += 15_000_000
    assert reasons(check_file(path).findings) == ["camera_frame_not_causal"]


def test_an_accepted_take_passes_with_a_warning_and_an_excluded_one_does_not_count(tmp_path, capsys):
    path = write_rm75(tmp_path / "rejected/late.hdf5", episode_status="rejected", reject_reason="feedback_stale")
    edit(lambda file: file[joint.FEEDBACK_NS].__setitem__(0, 10**12 - 70_000_000))(path)
    assert reasons(check_file(path).findings) == ["not_saved", "feedback_stale"]
    write_mark(path, Mark(accepted=True))
    assert reasons(check_file(path).warnings) == ["accepted", "feedback_stale"]
    (broken := tmp_path / "episode_0.hdf5").touch()
    write_mark(broken, Mark(excluded=True))
    status, lines = check(capsys, tmp_path)
    assert (status, lines[-1]) == (0, "1 passed (1 with warnings), 0 failed, 1 left out")
    edit(lambda file: file["debug/control/control_fault"].__setitem__(3, 1))(path)
    assert reasons(check_file(path).findings) == ["control_fault"]


def test_only_a_deep_check_sees_into_the_images(tmp_path):
    frozen = write_cr5(tmp_path / "frozen.hdf5", image=lambda camera, index: numbered(camera, min(index, 30)))
    black = write_cr5(tmp_path / "black.hdf5", image=lambda camera, index: numbered(camera, index) * (index != 7))
    cut = write_aloha(tmp_path / "cut.hdf5", 9, jpeg=True)
    edit(lambda file: file["observations/images/cam_low"].__setitem__((4, slice(640, None)), 0))(cut)
    causes = {frozen: "top unchanged for 1.0 s", black: "top 1 of 60", cut: "cam_low frame 4"}
    for path, cause in causes.items():
        assert check_file(path).status == "ok"
        verdict = check_file(path, deep=True)
        assert cause in str(*verdict.findings, *verdict.warnings)


def test_json_holds_every_verdict_and_is_the_same_from_several_processes(tmp_path, capsys):
    write_cr5(tmp_path / "episode_0.hdf5")
    (tmp_path / "episode_1.hdf5").write_text("notes")
    status, lines = check(capsys, tmp_path, "--json", "--deep", "--jobs", 2)
    assert (status, lines) == check(capsys, tmp_path, "--json", "--deep", "--jobs", 1)
    result = json.loads(*lines)
    good, bad = result["datasets"][0]["takes"]
    assert (status, result["passed"], result["failed"]) == (1, 1, 1)
    assert (good["status"], good["figures"]["grade"], good["figures"]["count"]) == ("ok", "excellent", 60)
    assert bad["findings"] == [{"reason": "unreadable", "detail": "not an HDF5 file"}]
