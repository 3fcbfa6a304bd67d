"""What a person does to a rig that is up."""

import json
import os
import subprocess
from datetime import datetime
from xml.etree import ElementTree

import h5py
import pytest

from commands import ACT
from events import SHORT_EPISODES, record_short_episode
from isolation import wait_for
from sim_rig import RECORDER, WARM_UP_S, SimRig
from source_tree import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rig():
    with SimRig(recorder=SHORT_EPISODES) as rig:
        yield rig.act_up("--sim").attach()


def act_status(domain_id):
    environment = {**os.environ, "ROS_DOMAIN_ID": str(domain_id)}
    return subprocess.run([*ACT, "status"], env=environment, capture_output=True, text=True, timeout=60)


def test_status_shows_states_rates_room_and_the_last_fault(rig):
    rig.sim.inject_camera("cam_high", unplugged=True)
    try:
        wait_for(lambda: "*** RECORDING UNAVAILABLE: cam_high" in rig.log, "the banner")
        shown = act_status(rig.domain_id)
    finally:
        rig.sim.clear_faults()
    assert shown.returncode == 1
    assert "UNAVAILABLE: cam_high" in shown.stdout

    rig.wait_until_idle()
    shown = act_status(rig.domain_id)
    print(shown.stdout)
    assert shown.returncode == 0
    for text in (
        "holding",
        " Hz; gripper open; its controller live",
        "active; fps ",
        "episodes left ",
        "last fault: cam_",
    ):
        assert text in shown.stdout


def test_each_episode_says_who_recorded_it_where_when_and_with_what(rig):
    def label(*arguments):
        environment = {**os.environ, "ROS_DOMAIN_ID": str(rig.domain_id)}
        return subprocess.run([*ACT, "label", *arguments], env=environment, capture_output=True, text=True, timeout=60)

    assert label("--operator", "007", "--scene", "第 2 行: 'wet'").stdout == "operator: 007\nscene: 第 2 行: 'wet'\n"
    assert "at most 100 characters" in label("--operator", "x" * 101).stderr
    before = datetime.now().astimezone()
    rig.start_episode()
    assert label("--operator", "night shift").returncode == 0
    rig.sway(0.6)
    first, second = rig.end_episode().removeprefix("SAVED: "), record_short_episode(rig)
    with h5py.File(first) as file, h5py.File(second) as later:
        assert (file.attrs["operator"], later.attrs["operator"]) == ("007", "night shift")
        assert file.attrs["scene"] == later.attrs["scene"] == "第 2 行: 'wet'"
        started = [datetime.fromisoformat(each.attrs["started_at"]) for each in (file, later)]
        assert before < started[0] < started[1] < datetime.now().astimezone()
        release = ElementTree.parse(ROOT / "xr_rm_bringup/package.xml").findtext("version")
        assert file.attrs["software_version"].startswith(release)
        configuration = json.loads(file.attrs["configuration"])
        assert configuration["arms"]["right"]["limits"]["tcp_speed_m_s"] == file.attrs["max_tcp_speed"]
        assert configuration["cameras"]["cam_high"]["warm_up_s"] == WARM_UP_S
        assert file.attrs["cam_high_intrinsics"][2:] == pytest.approx([320, 240], abs=1)
        assert not file.attrs["cam_right_wrist_exposure_locked"]


def act(rig, *words, status=0):
    environment = {**os.environ, "ROS_DOMAIN_ID": str(rig.domain_id)}
    done = subprocess.run([*ACT, *words], env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_manuals_recipes_work_with_no_ros2_command(rig):
    rig.wait_until_idle()
    assert act(rig, "lifecycle", "get").splitlines() == [
        "/act_episode_recorder: active [3]",
        "/act_policy: unconfigured [1]",
        "/cam_high: active [3]",
        "/cam_right_wrist: active [3]",
    ]
    assert "deactivate it first" in act(rig, "param", "set", RECORDER, "prompt", "007", status=2)
    assert "read-only" in act(rig, "param", "set", "right_arm_teleop", "limits.tcp_speed_m_s", "9", status=2)
    act(rig, "lifecycle", "set", RECORDER, "deactivate")
    act(rig, "param", "set", RECORDER, "prompt", "007")
    assert f"`act lifecycle set {RECORDER} activate` resumes" in act(rig, "status", status=1)
    assert "needs the recorder to be IDLE; it shows UNAVAILABLE" in act(rig, "record", "start", status=2)
    act(rig, "lifecycle", "set", RECORDER, "activate")

    rig.status.skip_unread()
    assert act(rig, "record", "start") == "ARMED\n"
    assert act(rig, "record", "discard").startswith("DISCARDED")
    assert act(rig, "record", "start") == "ARMED\n"
    rig.operator.grip()
    rig.sway(0.6)
    rig.operator.release()
    with h5py.File(act(rig, "record", "save").removeprefix("SAVED: ").strip()) as file:
        assert file.attrs["prompt"] == "007"


def test_a_task_name_changes_only_while_inactive_and_outlasts_a_respawn(rig):
    assert "deactivate it first" in rig.peer.set_parameter(RECORDER, "task_name", "2027").reason
    assert rig.peer.transition(RECORDER, "deactivate")
    assert not rig.peer.set_parameter(RECORDER, "task_name", "../up").successful
    assert rig.peer.set_parameter(RECORDER, "task_name", "2027").successful
    assert rig.peer.transition(RECORDER, "activate")
    wait_for(lambda: rig.peer.state(RECORDER) == "active" and rig.peer.details(RECORDER)["task"] == "2027", "the task")

    boot_id = rig.peer.health[RECORDER].boot_id
    rig.process("act_lifecycle.container").kill()
    wait_for(lambda: rig.peer.health[RECORDER].boot_id != boot_id, "the respawn")
    rig.wait_until_idle()
    assert record_short_episode(rig) == rig.task_folder.parent / "2027" / "episode_0.hdf5"
