"""A day's work on a host with a LAN address: the launch line of a real rig, and `ros2` in a plain second terminal."""

import sys
from pathlib import Path

import h5py
import pytest
import yaml

from act_lifecycle.environment.interpreter import remember_python
from commands import needs_ros2
from isolation import wait_for
from lan_rig import LanRig
from sim_rig import CAMERAS, RECORDER, SMALL_CAMERAS
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions

pytestmark = [pytest.mark.slow, needs_ros2]

# This file types what a person types, so its `act` and `act-data` are the scripts that colcon installed.
LAUNCH_LINE = "ros2 launch xr_rm_bringup arm_debug.launch.py arm:=right use_mock:=false record_act:=true"


def plug_in_devices(rig):
    """Start the simulator apart from the rig. Returns the settings of a real rig that has its arm and cameras."""
    options = RigOptions(use_mock=False, use_sim=True, record_act=True, config=rig.config)
    simulated = load_rig(options, rig.folder)
    (rig.folder / "sim.json").write_text(simulated.sim.model_dump_json())
    rig.host.start(sys.executable, "-m", "xr_rm_sim.server", "--settings", rig.folder / "sim.json")
    wait_for((rig.folder / "sim.sock").exists, "the simulator", 60)

    settings = yaml.safe_load(rig.config.read_text())
    arm = yaml.safe_load(options.description.simulation.settings_file.read_text())["arms"]["right"]
    link = simulated.arms["right"].model_dump(include={"address", "port", "feedback_port"})
    for name, camera in simulated.cameras.items():
        settings["cameras"][name] = camera.model_dump(mode="json", exclude_unset=True)
    return settings | {"arms": {"right": arm | link}, "bridge": {"enabled": False}}


@pytest.fixture(scope="module")
def rig():
    with LanRig(cameras=SMALL_CAMERAS) as rig:
        rig.config.write_text(yaml.safe_dump(plug_in_devices(rig)))
        remember_python(Path(sys.executable))  # all that `act setup --python` does to a complete environment
        rig.host.run("act", "setup", "--config", rig.config)
        rig.start(*LAUNCH_LINE.split())
        yield rig
        assert rig.launcher.stop() == 0
        assert "Traceback" not in rig.launcher.output


def test_ros2_lifecycle_lists_every_node_as_active(rig):
    states = rig.ros2("lifecycle", "get").splitlines()
    assert {f"/{name}: active [3]" for name in (*CAMERAS, RECORDER)} <= set(states)


def test_ros2_topic_echo_shows_the_status_and_a_control_sample(rig):
    assert "data: IDLE" in rig.ros2("topic", "echo", "--once", "/act/recording_status")
    printed = rig.ros2("topic", "echo", "--once", "/xr_rm/right_rm75/act_control_sample")
    assert "arm: right_rm75" in printed


def test_an_episode_is_recorded_under_the_task_name_from_ros2_param(rig):
    node = f"/{RECORDER}"
    assert "Transitioning successful" in rig.ros2("lifecycle", "set", node, "deactivate")
    assert "Set parameter successful" in rig.ros2("param", "set", node, "task_name", "cherry_pick")
    assert "Transitioning successful" in rig.ros2("lifecycle", "set", node, "activate")
    assert "String value is: cherry_pick" in rig.ros2("param", "get", node, "task_name")

    path = rig.record_episode()
    assert path == rig.task_folder.with_name("cherry_pick") / "episode_0.hdf5"
    with h5py.File(path) as episode:
        assert len(episode["action"]) >= 60
    assert "1 passed" in rig.host.run("act-data", "check", path)
