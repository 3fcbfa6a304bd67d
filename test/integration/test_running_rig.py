"""What a person does to a rig that is up."""

import os
import subprocess

import pytest

from isolation import wait_for
from sim_rig import RECORDER, SimRig


@pytest.fixture(scope="module")
def rig():
    with SimRig() as rig:
        yield rig.act_up("--sim").attach()


def act_status(domain_id):
    environment = {**os.environ, "ROS_DOMAIN_ID": str(domain_id)}
    return subprocess.run(["act", "status"], env=environment, capture_output=True, text=True, timeout=60)


def test_status_shows_states_rates_room_and_the_last_fault(rig):
    rig.sim.inject_camera("cam_high", unplugged=True)
    wait_for(lambda: "*** RECORDING UNAVAILABLE: cam_high" in rig.log, "the banner")
    shown = act_status(rig.domain_id)
    assert shown.returncode == 1
    assert "UNAVAILABLE: cam_high" in shown.stdout

    rig.sim.clear_faults()
    rig.wait_until_idle()
    shown = act_status(rig.domain_id)
    print(shown.stdout)
    assert shown.returncode == 0
    for text in (
        "holding",
        " Hz; gripper open; its controller live",
        "active; fps ",
        "takes left ",
        "last fault: cam_",
    ):
        assert text in shown.stdout


def test_status_says_when_there_is_no_rig(ros_domain):
    shown = act_status(ros_domain)
    assert shown.returncode == 2
    assert f"no rig answers in ROS domain {ros_domain}" in shown.stderr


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
    assert rig.record_take() == rig.task_folder.parent / "2027" / "episode_0.hdf5"
