"""The simulator as a process: its cameras through their driver, its socket and its ending."""

import itertools
import json
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest

from act_camera_lifecycle.driver import TimeSource, make_driver
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal
from isolation import free_port, wait_for
from xr_rm_sim.client import SimClient
from xr_rm_sim.scene.world import World
from xr_rm_sim.settings import SimSettings

CAMERAS = {"cam_high": {"serial": "H", "model": "D455"}, "cam_right_wrist": {"serial": "W", "model": "D405"}}


def command(folder, **changes):
    arms = {side: {"port": free_port(socket.SOCK_STREAM)} for side in ("left", "right")}
    settings = {"socket": f"{folder}/sim", "arms": arms, "cameras": CAMERAS} | changes
    Path(folder, "sim.json").write_text(json.dumps(settings))
    return [sys.executable, "-m", "xr_rm_sim.server", "--settings", f"{folder}/sim.json"], settings


@contextmanager
def running(folder, **changes):
    words, settings = command(folder, **changes)
    with subprocess.Popen(words) as process:
        try:
            with SimClient(settings["socket"]) as client:
                client.observe()
                yield SimpleNamespace(process=process, client=client, **settings)
        finally:
            process.kill()


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as short_path:
        yield short_path


@pytest.fixture(scope="module")
def shared_sim():
    with tempfile.TemporaryDirectory() as folder, running(folder) as sim:
        yield sim


@pytest.fixture
def sim(shared_sim):
    shared_sim.client.clear_faults()
    return shared_sim


@contextmanager
def streaming(sim, name="cam_high", **changes):
    camera = make_driver(
        CameraSettings(driver="xr_rm_sim.cameras.driver:SimCamera", address=sim.socket, **sim.cameras[name] | changes)
    )
    try:
        assert camera.start().simulated
        yield camera
    finally:
        camera.stop()


def read(camera):
    return wait_for(lambda: camera.read(1), "a frame")


def period_ms(camera):
    first, last = read(camera), read(camera)
    return (last.hardware_ms - first.hardware_ms) / (last.number - first.number)


def tomato_pixel(camera):
    """Row and column of the middle of what is red."""
    red, green, _ = np.moveaxis(read(camera).image.astype(int), 2, 0)
    pixels = np.argwhere((red > 100) & (red > 4 * green))
    return pixels.mean(axis=0) if len(pixels) > 200 else np.full(2, np.nan)


@pytest.mark.parametrize("name", CAMERAS)
def test_each_camera_shows_the_tomato_upright_and_where_it_is(sim, name):
    with streaming(sim, name) as camera:
        frame = read(camera)
        assert (frame.image.shape, frame.image.flags.c_contiguous) == ((480, 640, 3), True)
        kept = frame.image.copy()
        sim.client.place_tomato((0.64, 0.1, 0.35))
        wait_for(lambda: tomato_pixel(camera)[0] < 240, "the tomato in the upper half")
        sim.client.place_tomato((0.64, -0.1, 0.2))
        wait_for(lambda: tomato_pixel(camera)[0] > 240, "the tomato in the lower half")
        assert np.array_equal(frame.image, kept)


def test_the_top_cameras_intrinsics_say_where_it_draws_the_tomato(folder):
    rig = {"arms": {"right": {"robot": "cr5", "port": free_port(socket.SOCK_STREAM)}}}
    rig["cameras"] = {"top": {"serial": "T", "model": "Astra 2"}}
    mount = World(SimSettings(socket="/unused", **rig)).model.camera("top")
    axes = np.zeros(9)
    mujoco.mju_quat2Mat(axes, mount.quat)
    with running(folder, **rig) as sim, streaming(sim, "top") as camera:
        lens = camera.start().intrinsics
        for tomato_m in ((0.65, -0.16, 0.36), (0.3, -0.3, 0.2)):
            right, up, back = (tomato_m - mount.pos) @ axes.reshape(3, 3)
            pixel = (lens.cy + lens.fy * up / back, lens.cx - lens.fx * right / back)
            sim.client.place_tomato(tomato_m)
            # The sepals hide a little of its top.
            wait_for(lambda pixel=pixel: np.abs(tomato_pixel(camera) - pixel).max() < 2, f"the tomato at {pixel}")


def test_a_typical_camera_is_noisy_and_shows_each_picture_only_after_its_delay(sim):
    with streaming(sim) as camera:
        frames = [read(camera) for _ in range(30)]
    assert {frame.time_source for frame in frames} == {TimeSource.SENSOR}
    # A busy host can only make a picture older, or its exposure late.
    assert max(frame.host_ns - frame.exposed_ns for frame in frames) > 50e6
    assert all(frame.exposed_ns < frame.host_ns for frame in frames)
    first, second = next(pair for pair in itertools.pairwise(frames) if pair[0].exposed_ns == pair[1].exposed_ns)
    difference = first.image.astype(int) - second.image
    assert difference.std() == pytest.approx(2 * 2**0.5, abs=0.1)
    assert np.abs(difference).max() <= 12


def test_a_camera_offers_30_fps_too_and_an_ideal_one_has_no_noise(sim, folder):
    with streaming(sim, fps=30) as camera:
        assert period_ms(camera) == pytest.approx(1000 / 30)
    with running(folder, realism="ideal") as ideal, streaming(ideal) as camera:
        assert period_ms(camera) == pytest.approx(1000 / 30)
        wait_for(lambda: np.array_equal(read(camera).image, read(camera).image), "a still scene")


def test_an_astra_offers_no_more_than_30_fps(folder):
    with running(folder, cameras={"top": {"serial": "T", "model": "Astra 2"}}) as sim:
        with streaming(sim, "top") as camera:
            assert period_ms(camera) == pytest.approx(1000 / 30)
        with pytest.raises(Refusal, match="use 640x480 at 30 fps"), streaming(sim, "top", fps=60):
            pass


def test_a_camera_has_no_depth(sim):
    with pytest.raises(Refusal, match="has no depth"), streaming(sim, depth=True):
        pass


def test_a_camera_can_fall_silent_slow_down_and_restart_its_counter(sim):
    with streaming(sim) as camera:
        assert period_ms(camera) == pytest.approx(1000 / 60)
        sim.client.inject_camera("cam_high", silent=True)
        assert camera.read(0.3) is None
        sim.client.inject_camera("cam_high", silent=False, fps=15)
        assert period_ms(camera) == pytest.approx(1000 / 15)
        before = wait_for(lambda: (frame := read(camera)).number > 20 and frame, "frame 20")
        sim.client.restart_counter("cam_high")
        after = read(camera)
        assert after.number < before.number and after.hardware_ms > before.hardware_ms


def test_a_hung_simulator_does_not_pass_for_live_video(sim):
    with streaming(sim) as camera:
        read(camera)
        sim.process.send_signal(signal.SIGSTOP)
        try:
            wait_for(lambda: camera.read(0.2) is None, "silence", 5)
        finally:
            sim.process.send_signal(signal.SIGCONT)
        assert read(camera)


def test_each_controller_moves_its_own_arm_and_keeps_its_own_log(sim):
    target = [3000, 15000, 0, 120000, 0, -45000, 0]
    sim.client.inject_arm("left", sag_rad=0.01)
    with socket.create_connection(("127.0.0.1", sim.arms["left"]["port"]), 5) as link:
        link.sendall(json.dumps({"command": "movej_canfd", "joint": target}).encode() + b"\r\n")
        wait_for(lambda: abs(sim.client.observe().arms["left"].joints_deg[0] - 3.573) < 0.01, "the left arm")
    assert [entry.request["joint"] for entry in sim.client.received("movej_canfd", side="left")] == [target]
    assert sim.client.received(side="right") == []
    assert sim.client.observe().arms["right"].at_home


def test_a_bad_request_is_refused_by_name_and_the_client_goes_on(sim):
    with pytest.raises(Refusal, match="did you mean link_silent"):
        sim.client.inject_arm(link_silnt=True)
    with pytest.raises(Refusal, match="no camera cam_low"):
        sim.client.inject_camera("cam_low", silent=True)
    assert sim.client.observe().on_plant


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly_even_where_one_was_killed_before(folder, signum):
    with socket.socket(socket.AF_UNIX) as leftover:
        leftover.bind(f"{folder}/sim")
    with running(folder) as sim, streaming(sim) as camera:
        sim.process.send_signal(signum)
        assert sim.process.wait(20) == 0
        assert not Path(sim.socket).exists()
        with pytest.raises(Refusal, match="is gone"):
            camera.read(1)


def test_a_taken_socket_or_port_and_an_unknown_view_each_give_one_line(sim, folder):
    for changes, words in [
        ({"socket": sim.socket}, "is in use"),
        ({"arms": sim.arms}, "cannot listen on port"),
        ({"cameras": {"cam_low": CAMERAS["cam_high"]}}, "no camera named cam_low"),
    ]:
        result = subprocess.run(command(folder, **changes)[0], capture_output=True, text=True, timeout=60)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert words in result.stderr
    with streaming(sim) as camera:
        assert read(camera)
