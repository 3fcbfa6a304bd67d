import dataclasses
import shutil

import h5py
import numpy as np
import pytest

from act_camera_lifecycle.driver import Intrinsics
from act_dataset.cli.main import main as act_data
from act_dataset.finding import DataError
from act_dataset.layouts import cartesian
from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode
from act_dataset.rotations import fixed_xyz_deg, slerp
from act_dataset.selection.mark_index import mark_of
from act_lifecycle.interfaces.codes import RecorderCommand
from act_lifecycle.settings import validate
from act_recorder_lifecycle.settings import RecorderSettings
from isolation import wait_for
from recorder_rig import shade
from recorder_rig_cr5 import LEAD_MM, UNIX_START_S, Cr5Rig, quaternion, seconds, true_opening, true_pose


@pytest.fixture
def rig(tmp_path):
    rig = Cr5Rig(tmp_path / "data", size=(16, 16))
    rig.settings.data_root.mkdir()
    yield rig
    rig.close()


def read(path):
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}, dict(file.attrs)


def saved(rig):
    assert rig.result.startswith("SAVED"), rig.result
    return rig.result.removeprefix("SAVED: ")


def set_fps(rig, fps):
    rig.camera.fps = fps
    rig.camera.feed.info = dataclasses.replace(rig.camera.feed.info, fps=round(fps))


def assert_poses(stored, expected):
    error = stored - expected
    error[:, 3:] = (error[:, 3:] + 180) % 360 - 180
    assert abs(error).max() < 1e-3


@pytest.mark.parametrize("fps", [30, 60])
def test_every_frame_gets_the_true_state_and_target_of_its_instant_as_rx_crosses_180(rig, fps):
    set_fps(rig, fps)
    rig.camera.delay_ns = 45_000_000
    rig.activate().record()
    data, attributes = read(saved(rig))
    times_ns, numbers = data[cartesian.IMAGE_NS], data["debug/cameras/top_frame_number"]
    assert set(np.diff(numbers)) == {1}
    assert (set(times_ns - data[cartesian.EXPOSED_NS]), set(data[cartesian.TIME_SOURCE])) == ({45_000_000}, {2})
    assert len(numbers) == attributes["total_frames"] == pytest.approx(2.2 * fps, abs=3)
    assert list(data[cartesian.COLOR][:, 0, 0, 0]) == [shade(number) for number in numbers]
    assert abs(data["timestamp"] - UNIX_START_S - seconds(times_ns)).max() < 1e-6

    rx = data["observations/robot_current"][:, 3]
    assert rx.max() > 179 and rx.min() < -179 and abs(rx).max() <= 180
    assert_poses(data["observations/robot_current"], true_pose(times_ns))
    assert_poses(data["actions/robot_target"][:-3], true_pose(times_ns[:-3]) + np.array([LEAD_MM, 0, 0, 0, 0, 0]))
    past_the_corner = seconds(times_ns) > 0.3
    assert abs(data["observations/gripper_current"][:, 0] - 1000 * true_opening(times_ns))[past_the_corner].max() < 0.01
    assert (data["actions/gripper_target"] == 1000).all()
    assert data[cartesian.JOINTS][:, 5] == pytest.approx(0.01 * seconds(times_ns), abs=1e-6)
    assert list(data["debug/control/source"][-2:]) == [1, 0]
    assert (attributes["color_order"], attributes["camera_frequency_hz"]) == ("RGB", fps)
    assert attributes["robot_frequency_hz"] == 33.333
    assert cartesian.DEPTH not in data and cartesian.INTRINSICS not in data

    verdict = check_file(rig.folder / "episode_0.hdf5")
    assert (verdict.findings, verdict.warnings, verdict.figures.grade) == ((), (), "excellent")


def test_the_target_is_held_through_a_pause(rig):
    rig.activate().begin(1.2)
    rig.release(0.6)
    rig.grip(1)
    rig.end()
    data, _ = read(saved(rig))
    paused = data[cartesian.POSE_TARGET][:-1][data["debug/control/source"][:-1] == 0]
    assert len(paused) == 18
    assert np.ptp(paused, axis=0).max() < 1e-4


def test_an_episode_saved_in_motion_ends_on_the_last_frame_with_readings_on_both_sides(rig):
    rig.activate().begin(2.5)
    rig.recorder.on_command(RecorderCommand.SAVE, rig.now_ns)
    rig.step(2)  # the first waits for the disk, and the second reports
    data, _ = read(saved(rig))
    assert all((data[signal.after_ns] >= data[cartesian.IMAGE_NS]).all() for signal in cartesian.SIGNALS)
    assert rig.now_ns - data[cartesian.IMAGE_NS][-1] < 200e6


def test_depth_and_intrinsics_are_stored_and_survive_compression_and_export(rig, tmp_path):
    frames = rig.camera.feed.frames
    append = frames.append
    frames.append = lambda frame: append(
        dataclasses.replace(frame, depth=None if frame.number == 530 else np.full((16, 16), frame.number, np.uint16))
    )
    rig.camera.feed.info = dataclasses.replace(rig.camera.feed.info, intrinsics=Intrinsics(500, 501, 8, 7, (0.25,)))
    rig.activate().record()
    assert act_data(["compress", saved(rig), "--out", str(tmp_path / "small")]) == 0
    (copy,) = (tmp_path / "small").rglob("*.hdf5")
    data, _ = read(copy)
    assert list(data[cartesian.DEPTH][:, 3, 3]) == [
        0 if number == 530 else number for number in data["debug/cameras/top_frame_number"]
    ]
    assert data["camera/intrinsics"].tolist() == [[500, 0, 8], [0, 501, 7], [0, 0, 1]]
    assert data["camera/distortion"].tolist() == [0.25, *[0] * 7]
    assert check_file(copy).status == "ok"
    assert act_data(["export", str(copy), "--out", str(tmp_path / "set")]) == 0
    assert list((tmp_path / "set").rglob("*.mp4"))


def test_one_lost_frame_and_one_lost_cycle_cost_one_row_and_no_accuracy(rig):
    rig.activate().begin(2)
    rig.camera.lose_next(1)
    rig.step(lost=True)
    rig.grip(2)
    rig.end()
    data, _ = read(saved(rig))
    assert sorted(np.diff(data["debug/cameras/top_frame_number"]))[-2:] == [1, 2]
    assert_poses(data[cartesian.POSE], true_pose(data[cartesian.IMAGE_NS]))


def test_a_silent_camera_rejects_the_episode_without_waiting_for_its_next_frame(rig):
    rig.activate().begin(1)
    rig.camera.lose_next(100)
    rig.grip(0.3)
    assert rig.result.startswith("REJECTED: camera_frame_stale (top 2")


@pytest.mark.parametrize(
    ("reason", "slip"),
    [
        ("camera_frame_loss", lambda rig: setattr(rig.camera, "losing", lambda number: number % 20 == 0)),
        ("sample_gap", lambda rig: rig.camera.lose_next(4)),
        ("feedback_stale", lambda rig: rig.step(4, lost=True)),
        ("camera_slow", lambda rig: setattr(rig.camera, "fps", 20)),
    ],
)
def test_a_slip_in_timing_rejects_the_whole_take_and_a_person_can_accept_it(rig, tmp_path, reason, slip):
    rig.activate().begin(1)
    slip(rig)
    rig.grip(2)
    assert rig.end().startswith(f"REJECTED: {reason}")
    path = rig.rejected_file()
    assert reason in [finding.reason for finding in check_file(path).findings]
    assert act_data(["mark", str(path), "--accept"]) == 0
    assert check_file(path).status == "warn"


@pytest.mark.parametrize(
    ("reason", "field", "column"),
    [
        ("feedback_stale", "feedback_monotonic_ns", cartesian.POSE),
        ("gripper_stale", "gripper_monotonic_ns", cartesian.GRIPPER),
    ],
)
def test_a_signal_that_stops_is_not_extrapolated_and_cuts_the_episode_short(rig, reason, field, column):
    rig.activate().begin()
    rig.grip(1, **{field: 0})
    assert rig.result.startswith(f"REJECTED: {reason}")
    data, attributes = read(rig.rejected_file())
    assert (data[column][-4:] == data[column][-1]).all()
    assert not attributes["complete"]
    assert act_data(["mark", str(rig.rejected_file()), "--accept"]) != 0


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"gripper_state": np.nan, "gripper_monotonic_ns": -1}, "not_finite"),
        ({"q_target": [3.5] * 6}, "joint_out_of_limits"),
        ({"q_target": [0.0] * 7}, "bad_shape"),
    ],
)
def test_values_that_cannot_be_true_reject_the_episode(rig, fields, reason):
    rig.activate().begin(0.3)
    rig.grip(0.3, **fields)
    assert rig.result.startswith(f"REJECTED: {reason}")


@pytest.mark.parametrize(("target", "opening", "state"), [(1, 0.97, "ARMED"), (1, 0.8, "IDLE"), (0.5, 0.5, "IDLE")])
def test_an_episode_starts_only_with_the_gripper_near_its_open_target(rig, target, opening, state):
    rig.activate().teleop.press_b()
    rig.step(gripper_target=target, gripper_state=opening)
    assert rig.states == [state]


def test_a_slow_camera_is_refused_by_name(rig):
    set_fps(rig, 15)
    with pytest.raises(DataError, match="camera top gives 15 Hz, need 27"):
        rig.activate()


@pytest.mark.parametrize(("length_s", "outcome"), [(0.6, "success"), (3.5, "failure")])
def test_a_rollout_is_kept_however_short_and_up_to_the_length_limit(rig, length_s, outcome):
    rig.settings = rig.settings.model_copy(update={"max_duration_s": 3})
    set_fps(rig, 30.4)
    rig.activate().recorder.on_command(RecorderCommand.START_ROLLOUT, rig.now_ns)
    rig.grip(length_s, source=3, run_id=7, teleop_active=False, right_grip=False)
    rig.recorder.on_command(RecorderCommand.SAVE_SUCCESS, rig.now_ns)
    rig.step()
    path = rig.settings.for_rollouts.task_folder / "episode_0.hdf5"
    data, attributes = read(path)
    assert attributes["rollout"] and set(data["debug/control/source"]) == {3}
    assert (mark_of(path).outcome, check_file(path).findings) == (outcome, ())


def test_what_a_crash_leaves_is_recovered_with_its_true_length(rig, tmp_path):
    rig.camera.feed.info = dataclasses.replace(rig.camera.feed.info, intrinsics=Intrinsics(500, 501, 8, 7))
    rig.activate().begin(1.3)
    # The file as the disk holds it while the writer waits for more, with two syncs behind it.
    writer = rig.recorder._open.writer
    wait_for(lambda: writer._file.count == rig.recorder._open.rows.count, "the writer")
    later = Cr5Rig(tmp_path / "later")
    shutil.copytree(rig.folder, later.folder)
    later.activate().close()
    with open_episode(later.rejected_file()) as episode:
        assert episode.count == episode.attributes["total_frames"] == 30
        assert episode.attributes["reject_reason"] == "crash_recovered"
        assert episode[cartesian.INTRINSICS].shape == (3, 3)
        assert_poses(episode.state[:, :6], true_pose(episode[cartesian.IMAGE_NS]))


def test_angles_give_back_their_rotation_even_at_the_poles_and_slerp_turns_evenly():
    random = np.random.default_rng(7)
    for angles in [*random.uniform(-180, 180, (200, 3)), (30, 90, 10), (180, -90, 40), (180, 0, 0)]:
        start, end = quaternion(*angles), quaternion(*random.uniform(-180, 180, 3))
        assert abs(quaternion(*fixed_xyz_deg(start)) @ start) == pytest.approx(1, abs=1e-12)
        whole, part = np.arccos(abs(start @ end)), slerp(start, end, 0.25)
        assert np.arccos([abs(start @ part), abs(part @ end)]) == pytest.approx([whole / 4, whole * 3 / 4], abs=1e-6)


def test_the_sample_topic_follows_the_robot_unless_it_is_set():
    defaults = RecorderSettings().model_dump() | {"robot": "cr5"}
    assert validate(RecorderSettings, defaults).sample_topic == "/xr_rm/right_cr5/act_control_sample"
    assert validate(RecorderSettings, defaults | {"sample_topic": "/mine"}).sample_topic == "/mine"
