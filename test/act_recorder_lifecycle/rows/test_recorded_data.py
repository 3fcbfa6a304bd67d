"""What ends up in the file."""

import h5py
import numpy as np
import pytest

from act_camera_lifecycle.driver import Frame
from act_dataset.quality.check import check_file
from recorder_rig import joints_at, shade

DEBUG = {
    ("int64", ()): "timestamps/control_monotonic_ns timestamps/feedback_monotonic_ns timestamps/action_monotonic_ns "
    "timestamps/cam_high_host_monotonic_ns timestamps/cam_wrist_host_monotonic_ns "
    "timestamps/cam_high_exposed_monotonic_ns timestamps/cam_wrist_exposed_monotonic_ns",
    ("float64", ()): "timestamps/cam_high_hardware_ms timestamps/cam_wrist_hardware_ms",
    (
        "float32",
        (),
    ): "timestamps/cam_high_age_ms timestamps/cam_wrist_age_ms timestamps/inter_camera_skew_ms qp/duration_ms",
    ("uint64", ()): "cameras/cam_high_frame_number cameras/cam_wrist_frame_number control/control_seq "
    "cameras/cam_high_received_count cameras/cam_wrist_received_count",
    ("uint8", ()): "control/source control/teleop_active control/action_valid control/command_sent "
    "control/target_clamped control/control_fault qp/attempted qp/success pico/left_secondary "
    "cameras/cam_high_time_source cameras/cam_wrist_time_source "
    "gripper/target_open gripper/state_open gripper/command_pending gripper/command_failed",
    ("float32", (7,)): "qp/raw_target tcp/current_pose tcp/raw_target_pose tcp/final_target_pose pico/right_pose",
    ("float32", (6,)): "tcp/command_velocity pico/right_inputs",
}


def read(path):
    """Every dataset by its path, and every attribute by its name."""
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][:] for name in names if isinstance(file[name], h5py.Dataset)}, dict(file.attrs)


def saved(rig):
    assert rig.end() == f"SAVED: {rig.folder}/episode_0.hdf5"
    assert check_file(rig.folder / "episode_0.hdf5").findings == ()
    return read(rig.folder / "episode_0.hdf5")


def test_the_file_has_the_documented_datasets_and_attributes_and_no_dead_space(make_rig):
    rig = make_rig(size=(480, 640), prompt="摘番茄 <b>").activate()
    rig.begin(2.1)
    rig.release(2)
    data, attributes = saved(rig)
    expected = {
        f"debug/{name}": (dtype, (64, *shape)) for (dtype, shape), names in DEBUG.items() for name in names.split()
    }
    expected |= dict.fromkeys(("observations/qpos", "action"), ("float32", (64, 8)))
    expected |= {f"observations/images/{name}": ("uint8", (64, 480, 640, 3)) for name in rig.cameras}
    assert {name: (values.dtype.name, values.shape) for name, values in data.items()} == expected
    stated = {
        "format_version": 1, "sim": False, "task_name": "tomato_pick", "prompt": "摘番茄 <b>", "sample_rate_hz": 30,
        "action_alignment": "same_step_causal", "arm": "right_rm75", "episode_status": "saved", "interrupted": False,
        "camera_high_serial": "234222303366", "camera_right_wrist_serial": "412622272532",
        "joint_names": [*(f"joint{n}" for n in range(1, 8)), "gripper"],
        "joint_lower_limits": [-3] * 7, "joint_upper_limits": [3] * 7, "max_joint_speed": 1.5,
        "workspace_min": [-1, -1, 0], "cam_high_frame_loss_ratio": 0, "cam_right_wrist_fps": pytest.approx(30),
        "right_inputs_order": ["grip", "trigger", "primary", "secondary", "axis_x", "axis_y"],
    }  # fmt: skip
    assert {name: np.asarray(attributes[name]).tolist() for name in stated} == stated
    assert "reject_reason" not in attributes
    first = {name: values[0].tolist() for name, values in data.items() if name.startswith("debug")}
    assert first["debug/tcp/raw_target_pose"] == pytest.approx([0.42, 0.2, 0.3, 0.5, -0.5, 0.1, 0.7])
    assert first["debug/pico/right_inputs"] == [1, 0.25, 0, 0, 0.5, -0.5]
    assert first["debug/qp/duration_ms"] == pytest.approx(0.4)
    path = rig.folder / "episode_0.hdf5"
    with h5py.File(path) as file:
        images = file["observations/images/cam_high"]
        assert (images.chunks, images.compression) == ((1, 480, 640, 3), None)
    # 123 samples were written. A node of the chunk index may pin the one after the 64 that are kept.
    assert path.stat().st_size < 66 * 2 * 480 * 640 * 3
    path.unlink()


@pytest.mark.parametrize("phase", range(3))
def test_every_third_cycle_is_kept_whole_from_the_first_sent_action(rig, phase):
    rig.press_b()
    rig.step(phase)
    reference_seq = rig.teleop.control_seq + 1
    rig.grip(2.2)
    data, _ = saved(rig)
    sequence = data["debug/control/control_seq"].tolist()
    assert sequence == list(range(reference_seq + 1, sequence[-1] + 1, 3))
    for path, offset in (("observations/qpos", 0), ("action", 0.01), ("debug/qp/raw_target", 0.02)):
        np.testing.assert_array_equal(data[path][:-1, :7], np.float32([joints_at(n, offset) for n in sequence[:-1]]))


def test_a_late_sample_gets_the_newest_frame_of_its_own_time_not_of_its_arrival(rig):
    rig.press_b()
    for _ in range(24):
        for camera in rig.cameras.values():
            camera.run_until(rig.now_ns + 300_000_000)
        rig.grip(0.1)
    data, _ = saved(rig)
    for name, prefix in (("cam_high", "cam_high"), ("cam_right_wrist", "cam_wrist")):
        ages_ms = (
            data["debug/timestamps/control_monotonic_ns"] - data[f"debug/timestamps/{prefix}_host_monotonic_ns"]
        ) / 1e6
        assert ((ages_ms >= 0) & (ages_ms < 1000 / 30)).all()
        np.testing.assert_allclose(data[f"debug/timestamps/{prefix}_age_ms"], ages_ms, atol=1e-4)
        numbers = data[f"debug/cameras/{prefix}_frame_number"]
        np.testing.assert_array_equal(data[f"observations/images/{name}"][:, 5, 5, 0], shade(numbers))


def test_each_frames_exposure_time_is_stored_with_its_source_or_else_its_arrival(rig):
    rig.cameras["cam_right_wrist"].delay_ns = 45_000_000
    rig.begin()
    data, _ = saved(rig)
    for name, delay_ns, source in (("cam_wrist", 45_000_000, 2), ("cam_high", 0, 0)):
        host_ns, exposed_ns = (data[f"debug/timestamps/{name}_{time}_monotonic_ns"] for time in ("host", "exposed"))
        assert set(host_ns - exposed_ns) == {delay_ns}
        assert set(data[f"debug/cameras/{name}_time_source"]) == {source}


def test_a_frame_still_being_copied_when_its_cycle_arrives_is_chosen(rig):
    camera = rig.cameras["cam_high"]
    deliver = camera.run_until
    camera.run_until = lambda now_ns: deliver(now_ns - 11_000_000)
    rig.begin()  # the kept cycles come 8 ms after this camera's frames
    assert saved(rig)[0]["debug/timestamps/cam_high_age_ms"].max() < 11


def test_a_pause_is_kept_with_the_target_held_and_the_last_wait_is_trimmed(rig):
    rig.begin(1)
    rig.release(1)
    rig.grip(1)
    rig.release(5)
    data, _ = saved(rig)
    assert data["debug/control/teleop_active"].tolist() == [1] * 30 + [0] * 30 + [1] * 30 + [0]
    assert len(np.unique(data["action"][30:60], axis=0)) == 1
    assert len(np.unique(data["observations/qpos"][30:60], axis=0)) == 30
    assert (data["debug/timestamps/action_monotonic_ns"][30:60] == -1).all()


@pytest.mark.parametrize("resumed", [False, True])
def test_a_late_frame_in_a_pause_matters_only_if_the_pause_is_kept(rig, resumed):
    rig.begin()
    rig.release(0.5)
    rig.cameras["cam_high"].lose_next(3)
    rig.run(0.5)
    rig.grip(0.1 * resumed)
    assert rig.end().startswith("REJECTED: camera_frame_stale (cam_high" if resumed else "SAVED")


def test_the_gripper_request_shows_at_once_and_its_state_only_when_confirmed(rig):
    rig.begin(1)
    rig.run(0.3, gripper_target=0.0, gripper_pending=True)
    rig.run(0.3, gripper_target=0.0, gripper_state=0.0)
    rig.run(0.3, gripper_state=0.0, gripper_pending=True)
    rig.run(0.3)
    data, _ = saved(rig)
    assert data["action"][:, 7].tolist() == [1] * 30 + [0] * 18 + [1] * 19
    assert data["observations/qpos"][:, 7].tolist() == [1] * 39 + [0] * 18 + [1] * 10


def test_qp_failures_and_limits_are_counted_and_reject_nothing(rig):
    rig.begin(1)
    rig.teleop.held["qp_success"] = False
    rig.run(0.2)
    del rig.teleop.held["qp_success"]
    rig.run(1, target_clamped=True)
    data, attributes = saved(rig)
    assert [attributes[name] for name in ("qp_failure_count", "qp_longest_failure_run", "target_clamped_count")] == [
        6,
        6,
        30,
    ]
    assert len(np.unique(data["action"][30:36], axis=0)) == 1


@pytest.mark.parametrize(("cycles", "result"), [(175, "REJECTED: too_short (59 samples, need 60)"), (178, "SAVED")])
def test_an_episode_needs_60_samples_not_counting_the_last_wait(rig, cycles, result):
    rig.begin(cycles / 90)
    rig.release(3)
    assert rig.end().startswith(result)


def test_an_episode_is_rejected_the_moment_it_reaches_60_seconds(rig):
    rig.begin(59.9)
    assert rig.states[-1] == "RECORDING"
    rig.run(0.2)
    assert rig.result.startswith("REJECTED: too_long")
    assert len(read(rig.rejected_file())[0]["action"]) == 1800


@pytest.mark.parametrize(("skipped", "result"), [(0, "SAVED"), (1, "REJECTED: control_sample_lost"), (2, "SAVED")])
def test_only_the_loss_of_a_cycle_that_is_kept_rejects_the_episode(rig, skipped, result):
    rig.begin(1)
    rig.step(skipped)
    rig.step(lost=True)
    rig.run(1.2)
    assert rig.end().startswith(result)


@pytest.mark.parametrize("image", [np.ones((12, 16, 4), np.uint8), np.ones((12, 16, 3), np.uint16)])
def test_an_image_of_the_wrong_form_rejects_the_episode(rig, image):
    rig.begin(1)
    rig.cameras["cam_high"].lose_next(9)
    rig.cameras["cam_high"].feed.frames.append(Frame(image, 999, 0.0, rig.now_ns))
    rig.run(0.1)
    assert rig.result.startswith("REJECTED: image_format (cam_high gave")


def test_a_frame_counter_that_restarts_rejects_the_episode(rig):
    rig.begin(1)
    rig.cameras["cam_right_wrist"].number = 0
    rig.run(0.1)
    assert rig.result.startswith("REJECTED: camera_restarted (cam_right_wrist frame 1 follows")


def test_a_simulated_take_says_so_and_closes_the_folder_to_real_ones(rig):
    rig.teleop.held["simulated"] = True
    rig.begin()
    assert saved(rig)[1]["sim"]
    rig.teleop.held["simulated"] = False
    rig.press_b()
    assert "holds simulated episodes" in rig.statuses[-1]


def test_an_episode_that_ends_on_a_request_to_close_is_rejected(rig):
    rig.begin()
    rig.teleop.held.update(gripper_target=0.0, gripper_pending=True)
    rig.grip(0.1)
    rig.release()
    rig.teleop.held.update(gripper_state=0.0, gripper_pending=False)
    assert rig.end().startswith("REJECTED: gripper_not_open")
