import json
import subprocess
import sys

import h5py
import numpy as np
import pytest
from scipy import ndimage

import wrist_views
from act_dataset.cli.main import main
from act_dataset.evaluation.tracking import interpolate
from act_dataset.quality.camera_delay import Signal, estimate_delay
from act_dataset.quality.check import check_file
from episode_layouts import write_aloha, write_cr5, write_rm75
from wrist_episodes import WRIST, record

TEXTURE = 128 + 400 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 2.5)


def panning_views(seed, seconds=10, amplitude_rad=0.1):
    """A camera that two joints turn across a textured wall."""
    times_s = np.arange(seconds * 120) / 120
    hertz = np.random.default_rng(seed).uniform(0.2, 0.9, (3, 1, 2))
    joints = np.zeros((len(times_s), 7))
    joints[:, :2] = amplitude_rad * np.sin(2 * np.pi * hertz * times_s[:, None]).mean(axis=0)
    pictures = [
        ndimage.affine_transform(TEXTURE, (1, 1), 60 + 80 * angles, (60, 80), order=1) for angles in joints[::4, :2]
    ]
    return {"pictures": np.float32(pictures)[..., None].repeat(3, axis=3), "joints": joints, "times_s": times_s}


def wrist_delay(path):
    return check_file(path, deep=True).delays.cameras[WRIST.name]


@pytest.mark.slow
@pytest.mark.parametrize(("style", "seed", "must_tell"), [("hand", 12, True), ("straight", 11, False)])
def test_planted_delays_are_found_within_10_ms_in_rendered_wrist_views(tmp_path, style, seed, must_tell):
    """Perfectly smooth, straight moves say little about timing, so their delay may be unknown, but not wrong."""
    drawn = tmp_path / "views.npz"
    subprocess.run([sys.executable, wrist_views.__file__, drawn, style, str(seed), "20"], check=True, timeout=300)
    views = dict(np.load(drawn))
    for delay_ms in (20, 60, 120):
        delays = check_file(record(tmp_path / "episode_0.hdf5", views, delay_ms, seed=delay_ms), deep=True).delays
        delay = delays.cameras[WRIST.name]
        if must_tell or not delay.unknown:
            assert delay.ms == pytest.approx(delay_ms, abs=10)
        assert delays.arm_lag.ms == pytest.approx(150, abs=5)


def test_exposure_times_are_compared_with_the_measured_delay_and_do_not_steer_it(tmp_path):
    views = panning_views(1)
    for error_ms, warned in ((0, False), (40, True)):
        verdict = check_file(record(tmp_path / "episode_0.hdf5", views, 60, stamp_error_ms=error_ms), deep=True)
        delay = verdict.delays.cameras[WRIST.name]
        assert (delay.ms, delay.stamped_ms) == pytest.approx((60, 60 - error_ms), abs=5)
        assert ("exposure_time_mismatch" in [each.reason for each in verdict.warnings]) == warned


def test_arrival_times_given_as_exposure_times_are_no_claim(tmp_path):
    path = record(tmp_path / "episode_0.hdf5", panning_views(1), 60)
    with h5py.File(path, "r+") as file:
        file[WRIST.exposed_ns] = file[WRIST.host_ns][:]
    delay = wrist_delay(path)
    assert (delay.ms, delay.stamped_ms) == (pytest.approx(60, abs=5), None)


def test_a_delay_that_the_data_cannot_tell_is_unknown(tmp_path):
    views = panning_views(1)
    cases = {
        "still arm": panning_views(1, amplitude_rad=0),
        "short": panning_views(1, seconds=3),
        "blank wall": views | {"pictures": np.full_like(views["pictures"], 128)},
        "another motion": views | {"pictures": panning_views(2)["pictures"]},
        "later than any candidate": views | {"times_s": views["times_s"] - 0.7},
    }
    for name, case in cases.items():
        delay = wrist_delay(record(tmp_path / "episode_0.hdf5", case, 60))
        assert (delay.ms, bool(delay.unknown)) == (None, True), name


@pytest.mark.parametrize("delay_ms", [20, 60, 120])
def test_an_episode_that_begins_and_ends_in_motion_is_not_taken_for_one_with_no_delay(delay_ms):
    """On a circle at a steady speed, any delay fits as well as any other. Only the episode's two ends differ."""
    times_s = np.arange(300) / 30
    arm, seen = (np.column_stack([np.sin(each), np.cos(each)]) for each in (times_s, times_s - delay_ms / 1e3))
    random = np.random.default_rng(0)
    travel = seen @ random.normal(0, 20, (2, 40)) + random.normal(0, 0.02, (300, 40))
    arm = np.pad(arm, ((0, 0), (0, 4))) + random.normal(0, 1e-4, (300, 6))
    assert estimate_delay(Signal(times_s, travel), Signal(times_s, arm)).unknown


def test_a_jpeg_file_with_two_arms_uses_the_arm_that_carries_the_camera(tmp_path):
    left, right = panning_views(3), panning_views(4)
    state = np.hstack([each["joints"][::4] for each in (left, right)])

    def image(camera, index):
        return np.uint8((left, right)[camera]["pictures"][max(index - 1 - 2 * camera, 0)].clip(0, 255))

    cameras = ("cam_left_wrist", "cam_right_wrist")
    path = write_aloha(tmp_path / "episode_0.hdf5", 300, image=image, state=state, cameras=cameras, jpeg=True)
    delays = check_file(path, deep=True).delays
    assert [delays.cameras[name].ms for name in cameras] == pytest.approx([20, 60], abs=5)


def test_a_lag_is_unknown_at_constant_speed_and_for_an_arm_that_does_not_follow(tmp_path):
    ramp = np.arange(90.0)[:, None] * [1, 0, 0, 0, 0, 0, 0]
    wave = 50 * np.sin(ramp / 5)
    for state, action, reason in ((ramp, ramp + 5, "hardly change speed"), (0 * wave, wave, "does not follow")):
        lag = check_file(
            write_cr5(tmp_path / "episode_0.hdf5", 90, state=state, action=action), deep=True
        ).delays.arm_lag
        assert lag.ms is None
        assert reason in lag.unknown


def test_the_command_gives_each_episodes_delays_and_the_folders(tmp_path, capsys):
    for number, lag_ms in enumerate((100, 150, 160)):
        views = panning_views(number)
        state, action = (
            np.hstack([interpolate(np.arange(300) / 30 + lead_s, views["times_s"], views["joints"]), np.ones((300, 1))])
            for lead_s in (0, lag_ms / 1e3)
        )
        # healthy_rows has each picture arrive 8 ms before the feedback is read, so one row late is 25 ms.
        pictures = np.uint8(np.roll(views["pictures"], 1, axis=0).clip(0, 255))[: 300 if number else 1]
        image = lambda _, index, pictures=pictures: pictures[index % len(pictures)]  # noqa: E731
        write_rm75(tmp_path / f"episode_{number}.hdf5", 300, image=image, state=state, action=action)
    assert main(["check", str(tmp_path), "--deep", "--jobs", "1"]) == 0
    text = capsys.readouterr().out
    assert "cam_right_wrist delay unknown (too few pictures of a moving arm)" in text
    assert "arm lag 150 ms, the median of 3 of 3 episodes (100 to 160)" in text
    assert "export with --action-shift-ms 150" in text
    main(["check", str(tmp_path), "--deep", "--jobs", "1", "--json"])
    [dataset] = json.loads(capsys.readouterr().out)["datasets"]
    camera = dataset["delays"]["cameras"][WRIST.name]
    assert (camera["episodes"], camera["median_ms"]) == (2, pytest.approx(25, abs=3))
    assert dataset["delays"]["action_shift_ms"] == 150
    assert dataset["takes"][0]["delays"]["arm_lag"]["ms"] == pytest.approx(100, abs=1)
