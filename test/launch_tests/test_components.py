"""`ros2 component` on a launched rig, from a plain second terminal."""

import h5py
import psutil
import pytest

from commands import ACT, needs_ros2, support_environment
from events import SHORT_EPISODES
from isolation import wait_for
from lan_rig import LanRig
from scripted_policy import read_steps
from sim_rig import RECORDER, SMALL_CAMERAS

pytestmark = [pytest.mark.slow, needs_ros2]
pytest.importorskip("ros2component", reason="needs a ROS install's `ros2 component`, which the PyPI builds lack")

CONTAINER = "/act_container"
CAMERA = ("act_camera_lifecycle", "act_camera_lifecycle::CameraNode")
RECORDER_PLUGIN = ("act_recorder_lifecycle", "act_recorder_lifecycle::RecorderNode")
POLICY = ("act_policy_lifecycle", "act_policy_lifecycle::PolicyNode")
ALL = ["1  /cam_high", "2  /cam_right_wrist", f"3  /{RECORDER}", "4  /act_policy"]
# Runs a shell command while an episode is being recorded, and prints that episode's verdict.
DURING_AN_EPISODE = """
import subprocess, sys
from pathlib import Path
from rig_client import RigClient
with RigClient("rm75", 0, 15000, Path(sys.argv[1])) as client:
    client.attach().start_episode()
    client.sway(0.6)
    subprocess.run(sys.argv[2], shell=True, check=True, timeout=40)
    client.operator.release()
    if client.status.current.startswith("RECORDING"):
        client.operator.press("B")
    print("verdict", client.status.wait_for("SAVED", "REJECTED", "DISCARDED"))
"""
DRY_RUN = """
import subprocess, sys
from commands import ACT
from scripted_policy import ScriptedPolicy, creep
with ScriptedPolicy(lambda _number, state: creep(state)) as server:
    words = ["policy", "--port", str(server.port), "--dry-run", "--max-steps", "10", "--out", sys.argv[1]]
    subprocess.run([*ACT, *words], check=True, timeout=40)
"""


@pytest.fixture(scope="module")
def rig():
    with LanRig(cameras=SMALL_CAMERAS, recorder=SHORT_EPISODES) as rig:
        rig.launch()
        wait_for(lambda: CONTAINER in rig.ros2("component", "list"), "the daemon to find the container", 60)
        yield rig
        assert rig.launcher.stop() == 0
        assert "Traceback" not in rig.launcher.output


def listed(rig):
    return rig.ros2("component", "list", CONTAINER).splitlines()


def load(rig, *words, status=0):
    return rig.ros2("component", "load", CONTAINER, *words, status=status)


def wait_for_status(rig, text):
    def shown():
        program = rig.host.start(*ACT, "status")
        program.process.wait(60)
        return text in program.output and program.output

    return wait_for(shown, f"`act status` to show {text!r}", 60)


def during_an_episode(rig, command):
    path = support_environment()["PYTHONPATH"]
    return rig.python(DURING_AN_EPISODE, rig.folder / "sim.sock", command, PYTHONPATH=path)


def process(rig, module):
    children = psutil.Process(rig.launcher.process.pid).children()
    return next(child for child in children if module in child.cmdline())


def test_our_components_are_listed_and_a_wrong_request_gets_one_line(rig):
    assert listed(rig) == ALL
    assert {CAMERA[1], RECORDER_PLUGIN[1], POLICY[1]} <= set(rig.ros2("component", "types").split())
    for words, error in {
        (*CAMERA, "-n", "cam_high"): "Cam_high is already loaded",
        ("demo_nodes_cpp", "demo_nodes_cpp::Talker"): "This container cannot load",
        (*CAMERA, "-n", "cam_side"): "Serial: is not set",
        (*CAMERA, "-n", "cam_side", "--node-namespace", "/elsewhere"): "leave out --node-namespace",
    }.items():
        [line] = load(rig, *words, status=1).splitlines()
        assert error in line
    assert "No loaded node has the id 9" in rig.ros2("component", "unload", CONTAINER, "9", status=1)
    assert listed(rig) == ALL


def test_loading_and_unloading_another_node_does_not_harm_an_episode(rig):
    command = f"ros2 component unload {CONTAINER} 4 && ros2 component load {CONTAINER} {' '.join(POLICY)}"
    assert "verdict SAVED" in during_an_episode(rig, command)
    assert listed(rig) == ALL


def test_a_reloaded_policy_node_infers(rig):
    rig.ros2("component", "unload", CONTAINER, "4")
    assert "shows it as unloaded" in rig.host.run(*ACT, "policy", "--dry-run", status=2)
    load(rig, *POLICY)
    rig.python(DRY_RUN, rig.folder, PYTHONPATH=support_environment()["PYTHONPATH"])
    assert len(read_steps(rig.folder)["step"]) == 10


def test_unloading_ends_an_episode_outlasts_respawns_and_is_undone_by_loading(rig):
    rig.host.run(*ACT, "label", "--operator", "Li")
    assert "verdict REJECTED" in during_an_episode(rig, f"ros2 component unload {CONTAINER} 3")
    assert list(rig.task_folder.glob("rejected/episode_*_deactivated_*.hdf5"))
    assert RECORDER not in rig.ros2("node", "list")
    rig.ros2("component", "unload", CONTAINER, "1", "2", "4")

    container, manager = process(rig, "act_lifecycle.container"), process(rig, "act_lifecycle.management.manager")
    container.kill()
    manager.kill()
    wait_for(lambda: not container.is_running(), "the container to end")
    shown = wait_for_status(rig, "UNAVAILABLE: cam_high was unloaded by hand")
    respawned = process(rig, "act_lifecycle.container")
    assert listed(rig) == []

    command = f"ros2 component load {CONTAINER} {' '.join(CAMERA)} -n cam_high"
    assert command in shown
    assert "Loaded component 1 " in rig.host.run(*command.split())
    load(rig, *CAMERA)
    load(rig, *RECORDER_PLUGIN, "-p", "task_name:=reloaded")
    load(rig, *POLICY)
    assert listed(rig) == ALL
    with h5py.File(episode := rig.record_episode()) as file:
        assert (episode.parent.name, file.attrs["operator"]) == ("reloaded", "Li")
    assert respawned.is_running()


def test_a_running_recorder_finds_a_reloaded_camera(rig):
    rig.ros2("component", "unload", CONTAINER, "2")
    wait_for_status(rig, "cam_right_wrist was unloaded by hand")
    load(rig, *CAMERA, "-p", "width:=320", "-p", "height:=240")
    assert rig.host.run(*ACT, "param", "get", "cam_right_wrist", "width") == "320\n"
    rig.ros2("component", "unload", CONTAINER, "2")
    load(rig, *CAMERA, "-p", "width:=160", "-p", "height:=120")
    assert rig.record_episode().exists()


def test_the_manuals_ros2_recipes_have_the_same_effect_as_act(rig):
    wait_for_status(rig, "status IDLE")
    rig.ros2("lifecycle", "set", f"/{RECORDER}", "deactivate")
    assert rig.host.run(*ACT, "lifecycle", "get", RECORDER) == rig.ros2("lifecycle", "get", f"/{RECORDER}")
    rig.host.run(*ACT, "param", "set", RECORDER, "task_name", "007")
    assert rig.ros2("param", "get", f"/{RECORDER}", "task_name") == "String value is: 007\n"
    rig.host.run(*ACT, "lifecycle", "set", RECORDER, "activate")
    publish = 'ros2 topic pub --once /recorder/command std_msgs/msg/Int32 "data: 0"'
    assert "verdict DISCARDED" in during_an_episode(rig, publish)
