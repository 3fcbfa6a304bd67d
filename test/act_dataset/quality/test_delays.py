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
from act_dataset.layouts import joint
from act_dataset.quality.check import check_file
from episode_layouts import numbered, write_aloha, write_cr5, write_rm75
from episodes_model import CAMERAS

WRIST = CAMERAS[1]
START_NS = 10**12  # of healthy_rows
TEXTURE = 128 + 400 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 2.5)


def record(path, views, delay_ms, *, lag_ms=150, stamp_error_ms=None, seed=0):
    """An RM75 file whose wrist pictures arrive `delay_ms` after they were taken, as from an imperfect camera.

    Arrivals jitter, frames are lost and so repeated, the exposure flickers, and a dark patch moves by itself.
    """
    random = np.random.default_rng(seed)
    taken_s = np.arange(len(views["pictures"])) / wrist_views.FPS
    arrival_s = taken_s + delay_ms / 1e3 + random.normal(0, 0.004, len(taken_s))
    delivered = np.flatnonzero(random.random(len(taken_s)) > 0.01)
    start_s = 0.3 + random.uniform(0, 1 / 30)
    row_s = start_s + np.arange(len(taken_s) - 15) / 30
    shown = delivered[np.searchsorted(arrival_s[delivered], row_s) - 1]
    noise = random.normal(0, 3, (11, *views["pictures"].shape[1:])).astype(np.float32)
    gains = random.normal(1, 0.02, len(taken_s)).astype(np.float32)

    def image(camera, row):
        if not camera:
            return numbered(camera, row)
        picture = views["pictures"][frame := shown[row]] * gains[frame]
        side = len(picture) // 6
        left = round(side * (2 + 2 * np.sin(frame / 11)))
        picture[side : 2 * side, left : left + side] = 40
        return (picture + noise[frame % len(noise)]).clip(0, 255).astype(np.uint8)

    def at(times_s, name):
        return interpolate(times_s, views["times_s"], views[name])

    def host_ns(times_s):
        return START_NS + np.int64((times_s - start_s) * 1e9)

    measured_s = row_s - 0.002 + random.normal(0, 0.001, len(row_s))
    gripper = np.ones((len(row_s), 1))
    state, action = (np.hstack([at(times_s, "joints"), gripper]) for times_s in (measured_s, row_s + lag_ms / 1e3))
    write_rm75(path, len(row_s), image=image, state=state, action=action)
    with h5py.File(path, "r+") as file:
        file[WRIST.host_ns][:] = host_ns(arrival_s[shown])
        file[WRIST.hardware_ms][:] = 5e6 + 1001 * taken_s[shown]
        if "poses" in views:
            file[joint.TOOL_POSE][:] = at(measured_s, "poses")
        if stamp_error_ms is not None:
            file[WRIST.exposed_ns] = host_ns(taken_s[shown] + stamp_error_ms / 1e3)
    return path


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
