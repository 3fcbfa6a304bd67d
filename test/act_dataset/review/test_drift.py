"""Moved cameras and drifted start poses, on pictures of the simulator's scene; and output by operator and day."""

import contextlib
import re

import h5py
import mujoco
import numpy as np
import pytest

from act_dataset.layouts.joint import TOOL_POSE
from act_dataset.review.command import write_reports
from act_dataset.review.drift.camera import CameraWatch
from act_dataset.review.drift.episode_start import Start
from act_dataset.review.drift.view_match import View
from act_dataset.robots import RM75
from episode_layouts import cr5_motion, motion, write_cr5, write_rm75
from xr_rm_sim.cameras.device import CameraDevice
from xr_rm_sim.cameras.renderer import Renderer
from xr_rm_sim.scene.world import World
from xr_rm_sim.settings import SimSettings

CAMERAS = ("cam_high", "cam_right_wrist", "top")
SIZE = {"width": 320, "height": 240}


class Studio:
    """Each picture has a new tomato, its own light and its own noise."""

    def __init__(self, stack, robot, names):
        cameras = {name: {"serial": name, "model": "D", **SIZE} for name in names}
        settings = SimSettings(socket="/unused", arms={"right": {"port": 1, "robot": robot}}, cameras=cameras)
        self.world, self.random = World(settings), np.random.default_rng(0)
        self.home = np.radians(settings.arms["right"].home_deg)
        self.devices = {
            name: CameraDevice(name, camera, 0, self.world.model.camera(name).fovy.item())
            for name, camera in settings.cameras.items()
        }
        self.renderer = stack.enter_context(contextlib.closing(Renderer(self.world, [])))

    def pinhole(self, camera):
        return np.array(self.devices[camera]._pinhole)

    def shoot(self, camera, turned_deg=(0, 0, 0), joints_off_deg=0):
        """(picture, state, tool pose)"""
        device, random, data = self.devices[camera], self.random, self.world._data
        joints = self.home + np.radians(joints_off_deg)
        self.world._arms["right"].position[: len(joints)] = joints
        self.world.place_tomato()
        self.world.model.light_dir[0] = (*random.uniform(-0.4, 0.4, 2), -1)
        device.inject(turned_deg=turned_deg)
        self.renderer.draw(device)
        light = random.uniform(0.5, 1.2) * np.linspace(*random.uniform(0.7, 1.1, 2), SIZE["width"])[:, None]
        picture = 255 * (device.pictures.copy_newest() / 255) ** random.uniform(0.8, 1.25) * light
        picture += random.normal(0, 4, (*picture.shape[:2], 1))
        mujoco.mju_mat2Quat(quaternion := np.empty(4), data.site("right_tcp").xmat)
        tool = np.append(data.site("right_tcp").xpos, np.roll(quaternion, -1))
        return picture.clip(0, 255).astype(np.uint8), np.append(joints, 1), tool

    def changes(self, camera, shots, calibrated=True):
        self.watch, found = CameraWatch(camera), []
        for number, (picture, state, tool) in enumerate(shots):
            view = View.of(picture, self.pinhole(camera) if calibrated else None)
            found += self.watch.see(str(number), view, Start(RM75, state, tool, {}))
        return [(int(episode), str(change)) for episode, change in found]


@pytest.fixture(scope="module")
def studios():
    with contextlib.ExitStack() as stack:
        yield dict.fromkeys(CAMERAS[:2], Studio(stack, "rm75", CAMERAS[:2])) | {"top": Studio(stack, "cr5", ["top"])}


def angles(text):
    return [float(each) for each in re.findall(r"([-+\d.]+)°", text)]


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("turn", [(3, 0, 0), (0, -3, 0), (0, 0, 3)])
def test_a_camera_turned_by_3_degrees_is_flagged_once_with_its_episode_and_size(studios, camera, turn):
    studio = studios[camera]
    shots = [studio.shoot(camera, np.multiply(turn, number > 1).tolist()) for number in range(4)]
    [(episode, text)] = studio.changes(camera, shots)
    assert (episode, angles(text)) == (2, pytest.approx([3, *turn], abs=0.35))
    [(episode, text)] = studio.changes(camera, shots[1:3], calibrated=False)
    expected_px = np.radians(3) * (110 if turn[2] else studio.pinhole(camera)[0])
    assert (episode, int(re.search(r"(\d+) px", text)[1])) == (1, pytest.approx(expected_px, rel=0.4))


@pytest.mark.parametrize("camera", CAMERAS)
def test_tomato_light_noise_and_start_pose_do_not_move_a_camera(studios, camera):
    studio = studios[camera]
    spreads_deg = [0, 0.02, 0.05, 0.1, 0.3, 1, 3, 0]
    shots = [studio.shoot(camera, joints_off_deg=studio.random.normal(0, deg, len(studio.home))) for deg in spreads_deg]
    assert studio.changes(camera, shots) == []
    assert studio.watch.compared >= (4 if "wrist" in camera else len(shots))


@pytest.mark.parametrize(("camera", "step"), [("cam_high", (0, 0, 0.2)), ("cam_right_wrist", (0.2, 0, 0))])
def test_creep_adds_up(studios, camera, step):
    shots = [studios[camera].shoot(camera, np.multiply(step, number).tolist()) for number in range(8)]
    [(episode, text)] = studios[camera].changes(camera, shots)
    assert episode in (5, 6)
    assert re.search("crept 1.* since 0", text)


def test_a_covered_lens_is_passed_over_and_a_view_that_stays_lost_is_named(studios):
    studio = studios["cam_high"]
    usual, away = (studio.shoot("cam_high", (pan, 0, 0)) for pan in (0, 25))
    covered = (np.zeros_like(usual[0]), *usual[1:])
    assert studio.changes("cam_high", [covered, usual, covered, away, usual]) == []
    [(episode, text)] = studio.changes("cam_high", [usual, away, away, away])
    assert (episode, text.split()[0]) == (1, "view_changed")


def test_the_page_follows_the_clock_through_rejected_episodes_and_counts_them(studios, tmp_path):
    studio = studios["cam_high"]
    for name, count, operator, started_at, pan in [
        ("episode_0", 4, None, None, 0),
        ("episode_1", 4, "<b>A", "2026-03-01T23:50:00+08:00", 0),
        ("rejected/a", 2, " <B>a", "2026-03-02T00:10:00+08:00", 3),
        ("episode_2", 7, "B", "2026-03-02T09:00:00+08:00", 3),
    ]:
        shots = [studio.shoot("cam_high", (pan, 0, 0)), studio.shoot("cam_right_wrist")]
        labels = {"operator": operator, "started_at": started_at} if operator else {}
        labels["cam_high_intrinsics"] = studio.pinhole("cam_high")
        labels["action"] = np.full((count, 8), bool(operator))  # or two would be copies of one episode
        path = write_rm75(tmp_path / f"{name}.hdf5", count, image=lambda camera, _, s=shots: s[camera][0], **labels)
        with h5py.File(path, "r+") as file:
            file[TOOL_POSE][0] = shots[1][2]
    [(page, task)] = write_reports([tmp_path], tmp_path)
    [(number, change)] = task.steadiness.changes
    assert task.episodes[number].name == "rejected/a.hdf5"
    assert angles(change.detail) == pytest.approx([3, 3, 0, 0], abs=0.35)
    assert task.steadiness.compared == {"cam_high": 4, "cam_right_wrist": 4, "start pose": 4}
    operators, days = (
        [(row.label, row.saved_share, round(row.median_s * 30), round(row.recorded_s * 30)) for row in rows]
        for _, rows in task.outputs
    )
    assert operators == [("<b>A", 0.5, 3, 4), ("B", 1, 6, 6), ("(not recorded)", 1, 3, 3)]
    assert days == [("2026-03-01", 1, 3, 3), ("2026-03-02", 0.5, 6, 7), ("(not recorded)", 1, 3, 3)]
    html = page.read_text()
    assert (html.count(change.detail), "<b>A" in html, "&lt;b&gt;A" in html) == (2, False, True)


@pytest.mark.parametrize(
    ("write", "state", "step", "words"),
    [
        (
            write_rm75,
            motion(2, 8, [7]),
            np.radians(0.6),
            "joint2 starts +2.4° from episode_2.hdf5, limit 2; 2 episodes",
        ),
        (write_cr5, cr5_motion(2), 3, "y starts +12.0 mm from episode_2.hdf5, limit 10; 2 episodes"),
    ],
)
def test_a_start_pose_that_creeps_is_named_where_it_passes_the_limit(tmp_path, write, state, step, words):
    for number in range(8):
        moved = state + np.eye(state.shape[1], dtype=np.float32)[1] * np.float32(step * number)
        write(tmp_path / f"episode_{number}.hdf5", 2, state=moved, started_at="yesterday")
    [(_, task)] = write_reports([tmp_path], tmp_path)
    [(number, change)] = task.steadiness.changes
    assert (number, change.reason) == (6, "start_pose_drifted")
    assert words in change.detail
    assert change in task.episodes[6].warnings
